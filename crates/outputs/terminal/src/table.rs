//! Text in aligned columns.

use fabtop_model::text::printable;
use std::io::{self, Write};

/// One long cell may push its own row out of line, but does not widen every row beyond this.
const MAX_COLUMN_WIDTH: usize = 200;

const COLUMN_GAP: &str = "  ";

/// Rows of text under headings, safe for a terminal.
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
}

struct Column {
    heading: String,
    aligns_right: bool,
}

impl Column {
    fn pad(&self, cell: &str, width: usize) -> String {
        if self.aligns_right {
            format!("{cell:>width$}")
        } else {
            format!("{cell:width$}")
        }
    }
}

impl Table {
    /// Takes headings that are split by `|`. One that starts with `>` is aligned to the right.
    pub fn new(headings: &str) -> Table {
        let mut columns = Vec::new();

        for heading in headings.split('|') {
            columns.push(Column {
                heading: heading.trim_start_matches('>').to_owned(),
                aligns_right: heading.starts_with('>'),
            });
        }

        Table {
            columns,
            rows: Vec::new(),
        }
    }

    /// Adds a row, which may stop short of the last columns.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let cells = cells.into_iter().map(|cell| printable(&cell).into_owned());
        self.rows.push(cells.collect());
    }

    /// Writes the table. One with no rows writes nothing, and a column with no values is left out.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }

        let indices = 0..self.columns.len();
        let widths: Vec<Option<usize>> = indices.map(|index| self.width(index)).collect();

        let headings = self.columns.iter().map(|column| &column.heading);
        writeln!(out, "{}", self.line(headings, &widths))?;

        for row in &self.rows {
            writeln!(out, "{}", self.line(row.iter(), &widths))?;
        }

        Ok(())
    }

    /// The width of a column, or `None` if it has no values.
    fn width(&self, index: usize) -> Option<usize> {
        let cells = self.rows.iter().filter_map(|row| row.get(index));
        let widest = cells.map(|cell| cell.chars().count()).max()?;
        if widest == 0 {
            return None;
        }

        let heading = self.columns[index].heading.chars().count();
        Some(widest.max(heading).min(MAX_COLUMN_WIDTH))
    }

    fn line<'a>(
        &self,
        cells: impl Iterator<Item = &'a String>,
        widths: &[Option<usize>],
    ) -> String {
        let mut padded = Vec::new();

        for (index, cell) in cells.enumerate() {
            if let Some(&Some(width)) = widths.get(index) {
                padded.push(self.columns[index].pad(cell, width));
            }
        }

        padded.join(COLUMN_GAP).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(headings: &str, rows: &[&str]) -> String {
        let mut table = Table::new(headings);
        for row in rows {
            table.row(row.split('|').map(String::from));
        }

        let mut out = Vec::new();
        table.write(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn columns_are_aligned_to_either_side() {
        insta::assert_snapshot!(text("PORT|>LID|STATE", &["leaf01[1]|7|active", "é|1024"]), @r"
        PORT        LID  STATE
        leaf01[1]     7  active
        é          1024
        ");
    }

    #[test]
    fn a_column_with_no_values_is_left_out() {
        assert_eq!(text("A|B|C", &["1||3"]), "A  C\n1  3\n");
    }

    #[test]
    fn a_table_with_no_rows_writes_nothing() {
        assert_eq!(text("A|B", &[]), "");
    }

    #[test]
    fn a_cell_cannot_steer_the_terminal() {
        assert_eq!(text("A", &["\x1b[2J"]), "A\n\u{fffd}[2J\n");
    }

    #[test]
    fn one_huge_cell_does_not_widen_the_other_rows_without_limit() {
        let huge = format!("{}|2", "x".repeat(100_000));

        let text = text("A|B", &[&huge]);

        assert_eq!(text.find('B'), Some(MAX_COLUMN_WIDTH + COLUMN_GAP.len()));
    }
}
