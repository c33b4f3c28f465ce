//! A scenario from a table with one flow in each row.

use super::definition::{Pattern, Scenario, Traffic};
use super::error::ScenarioError;

impl Scenario {
    /// Reads the columns `from` and `to`, and perhaps `rate`, `start`, `end` and `level`.
    ///
    /// Each row is given as its line number and its cells.
    pub fn of_flows(
        header: &[String],
        rows: impl IntoIterator<Item = (usize, Vec<String>)>,
    ) -> Result<Scenario, ScenarioError> {
        let mut scenario = Scenario::default();

        for (line, cells) in rows {
            let row = Row {
                header,
                line,
                cells,
            };
            scenario.traffic.push(row.traffic()?);
        }

        Ok(scenario)
    }
}

struct Row<'a> {
    header: &'a [String],
    line: usize,
    cells: Vec<String>,
}

impl Row<'_> {
    /// A row is an incast, so that `from` may be a host list.
    fn traffic(&self) -> Result<Traffic, ScenarioError> {
        let line = self.line;

        let traffic = Traffic {
            pattern: Pattern::Incast,
            hosts: Some(self.host("from")?),
            to: Some(self.host("to")?),
            count: usize::MAX,
            start: self.number("start")?.map_or(0, |start| start as u32),
            end: self.number("end")?.map_or(u32::MAX, |end| end as u32),
            level: self.number("level")?.map_or(0, |level| level as u8),
            rate: self.number("rate")?.unwrap_or(1.0),
            ..Traffic::default()
        };

        match traffic.validate() {
            Ok(()) => Ok(traffic),
            Err(rule) => Err(ScenarioError::RowOutOfRange { line, rule }),
        }
    }

    fn host(&self, column: &str) -> Result<String, ScenarioError> {
        match self.cell(column) {
            Some(cell) => Ok(cell.to_owned()),
            None => Err(ScenarioError::MissingHost { line: self.line }),
        }
    }

    fn number(&self, column: &'static str) -> Result<Option<f64>, ScenarioError> {
        let Some(cell) = self.cell(column) else {
            return Ok(None);
        };

        // Spreadsheets in many languages write a decimal comma.
        match cell.replace(',', ".").parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(ScenarioError::NotANumber {
                line: self.line,
                column,
                cell: cell.to_owned(),
            }),
        }
    }

    /// The cell in a column, unless the column is absent or the cell is empty.
    fn cell(&self, column: &str) -> Option<&str> {
        let mut names = self.header.iter();
        let index = names.position(|name| name.eq_ignore_ascii_case(column))?;

        let cell = self.cells.get(index)?;
        (!cell.is_empty()).then_some(cell)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: [&str; 3]) -> Result<Scenario, ScenarioError> {
        let header = ["To", "From", "Rate"].map(String::from);
        Scenario::of_flows(&header, [(2, cells.map(String::from).into())])
    }

    #[test]
    fn columns_are_found_in_any_order_and_case() {
        let scenario = read(["b", "a", "0,5"]).unwrap();

        let traffic = &scenario.traffic[0];
        assert_eq!(traffic.hosts.as_deref(), Some("a"));
        assert_eq!(traffic.to.as_deref(), Some("b"));
        assert_eq!(traffic.rate, 0.5);
    }

    #[test]
    fn a_bad_row_is_refused_with_its_line() {
        let refusal = |cells| read(cells).unwrap_err().to_string();

        assert_eq!(
            refusal(["b", "", "1"]),
            "line 2: a flow needs the columns from and to"
        );
        assert_eq!(
            refusal(["b", "a", "fast"]),
            "line 2: rate \"fast\" is not a number"
        );
        assert_eq!(
            refusal(["b", "a", "2"]),
            "line 2: rate and duty must be above 0 and at most 1"
        );
    }
}
