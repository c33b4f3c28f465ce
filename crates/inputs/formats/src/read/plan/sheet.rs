//! A plan with a row for each cable.

use super::columns::{Columns, EndColumns, is_upper_row};
use super::rates::{planned_rate, rate_of_lanes};
use crate::part::Part;
use crate::read::reader::{Outcome, Reader};
use crate::text::numbers::exact_count;
use crate::text::words::cells;
use crate::workbook::UNSAVED;
use fabtop_model::{Cable, CableEnd};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// A longer line is no plan's header.
const MAX_HEADER_BYTES: usize = 4096;

/// What sheets write where a port has no cable.
const NO_DEVICE: [&str; 11] = [
    "-",
    "tbd",
    "n/c",
    "not connected",
    "n/a",
    "nc",
    "none",
    "spare",
    "unused",
    "empty",
    "reserved",
];

/// What a spreadsheet shows for a formula that has failed.
const FORMULA_ERRORS: [&str; 4] = ["#REF!", "#N/A", "#VALUE!", "#NAME?"];

const UNSAVED_FORMULA: &str = "a formula in the row has no saved value, so it may be a cable or a \
    spare port; open the workbook in a spreadsheet and save it";

/// The types of link that are no part of the fabric.
const OTHER_LINKS: [&str; 5] = ["mgmt", "management", "power", "console", "serial"];

/// Whether the line is a plan's header, or the upper row of one.
pub fn opens(line: &str) -> bool {
    splits(line).any(|row| Columns::find(&row.cells).is_some() || is_upper_row(&row.cells))
}

#[derive(Clone)]
struct Row {
    separator: u8,
    cells: Vec<String>,
}

impl Row {
    fn split(line: &str, separator: u8) -> Row {
        // The mark that keeps a spreadsheet from running a name is no part of the name.
        let unmarked = |cell: &str| match cell.strip_prefix('\'') {
            Some(rest) if rest.starts_with(['=', '+', '-', '@']) => rest.to_owned(),
            _ => cell.to_owned(),
        };
        let cells = cells(line, separator)
            .iter()
            .map(|cell| unmarked(cell))
            .collect();

        Row { separator, cells }
    }

    fn cell(&self, index: Option<usize>) -> &str {
        let cell = index.and_then(|index| self.cells.get(index));
        cell.map_or("", String::as_str)
    }

    /// The different texts in these columns.
    fn joined(&self, columns: impl IntoIterator<Item = usize>) -> Option<String> {
        let mut texts = Vec::new();
        for text in columns.into_iter().map(|index| self.cell(Some(index))) {
            if !text.is_empty() && !texts.contains(&text) {
                texts.push(text);
            }
        }

        (!texts.is_empty()).then(|| texts.join(", "))
    }

    /// Gives an empty cell the text above it, which is how a merged cell is saved as CSV.
    fn inherit(&mut self, above: &Row, index: usize) {
        if let Some(cell) = self.cells.get_mut(index)
            && cell.is_empty()
        {
            *cell = above.cell(Some(index)).to_owned();
        }
    }
}

/// The line split at each separator that it holds.
fn splits(line: &str) -> impl Iterator<Item = Row> {
    let is_held =
        |separator: &u8| line.len() <= MAX_HEADER_BYTES && line.as_bytes().contains(separator);
    SEPARATORS
        .into_iter()
        .filter(is_held)
        .map(|separator| Row::split(line, separator))
}

/// Reads plans. Each header begins a new one.
#[derive(Default)]
pub struct SheetReader {
    upper_row: Option<Row>,
    sheet: Option<Sheet>,
}

struct Sheet {
    separator: u8,
    columns: Columns,
    /// For each end, the latest row that had a device there, even if only for a spare port.
    above: [Option<Row>; 2],
}

impl Reader for SheetReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if self.read_header(line) {
            return Outcome::Taken;
        }

        match &mut self.sheet {
            Some(sheet) => sheet.read_row(line, part),
            None => Outcome::Foreign,
        }
    }

    /// Any text with a separator in it passes for a cable.
    fn is_unsure_of(&self, _: &str) -> bool {
        true
    }

    fn keeps_tabs(&self) -> bool {
        true
    }

    fn note_lost_line(&mut self, part: &mut Part) {
        part.lost_plan_lines += 1;
    }
}

impl SheetReader {
    fn read_header(&mut self, line: &str) -> bool {
        let upper_row = self.upper_row.take();

        for mut row in splits(line) {
            if let Some(upper_row) = &upper_row {
                row.cells
                    .resize(row.cells.len().max(upper_row.cells.len()), String::new());
                for index in 0..row.cells.len() {
                    row.inherit(upper_row, index);
                }
            }

            if let Some(columns) = Columns::find(&row.cells) {
                self.sheet = Some(Sheet {
                    separator: row.separator,
                    columns,
                    above: [None, None],
                });
                return true;
            }
            if is_upper_row(&row.cells) {
                self.upper_row = Some(row);
                return true;
            }
        }

        // The parser gives a line that opens the format until it is taken.
        upper_row.is_some() && self.read_header(line)
    }
}

impl Sheet {
    fn read_row(&mut self, line: &str, part: &mut Part) -> Outcome {
        let mut row = Row::split(line, self.separator);
        let has_failed = |index| FORMULA_ERRORS.contains(&row.cell(index));
        let is_comment = line.starts_with('#') && !has_failed(Some(0));
        if row.cells.len() < 2 || is_comment {
            return Outcome::Foreign;
        }

        let ends = &self.columns.ends;
        let mut needed = ends
            .iter()
            .flat_map(|end| [Some(end.device), end.adapter, end.port]);
        if needed.clone().any(has_failed) {
            return Outcome::Invalid("a formula in the row has failed".into());
        }
        if needed.any(|index| row.cell(index) == UNSAVED) {
            return Outcome::Invalid(UNSAVED_FORMULA.into());
        }

        // The cable is known without its rack or its label. A rate that is lost is complained of.
        for (index, cell) in row.cells.iter_mut().enumerate() {
            if cell == UNSAVED && Some(index) != self.columns.rate {
                cell.clear();
            }
        }

        let link_type = row.cell(self.columns.link_type).to_lowercase();
        let is_cut = ends.iter().any(|end| end.device >= row.cells.len());
        let is_spare = !is_cut && ends.iter().any(|end| is_unused(end, &row));

        let mut repeats_port = false;
        for (end, above) in ends.iter().zip(&mut self.above) {
            if is_unused(end, &row) {
                continue;
            }
            if let Some(above) = above {
                repeats_port |= is_port_above(end, &row, above);
                inherit_end(end, &mut row, above);
            }
            *above = Some(row.clone());
        }

        if is_spare || OTHER_LINKS.contains(&link_type.as_str()) {
            return Outcome::Taken;
        }

        if repeats_port {
            return Outcome::Invalid("the row lacks a device".into());
        }

        let [Some(from), Some(to)] = ends.each_ref().map(|end| read_end(end, &row)) else {
            return Outcome::Invalid("the row lacks a device or a port".into());
        };
        if [&from, &to].into_iter().any(|end| is_date(&end.port)) {
            return Outcome::Invalid("a spreadsheet has turned the row's port into a date".into());
        }

        let rate_cell = row.cell(self.columns.rate);
        let rate = rate_of_lanes(row.cell(self.columns.width), rate_cell);
        let rate = rate.or_else(|| planned_rate(rate_cell));
        if rate.is_none() && !rate_cell.is_empty() {
            part.complain("the rate is not one such as 4xHDR or 200G, and is not checked");
        }

        part.planned_cables.push(Cable {
            ends: [from, to],
            rate,
            label: row.joined(self.columns.labels.iter().copied()),
            is_of_whole_fabric: false,
        });
        Outcome::Taken
    }
}

fn is_unused(end: &EndColumns, row: &Row) -> bool {
    let device = row.cell(Some(end.device)).to_lowercase();
    let has_port = !row.cell(end.port).is_empty() || !row.cell(end.adapter).is_empty();

    NO_DEVICE.contains(&device.as_str()) || (device.is_empty() && !has_port)
}

/// An empty device is no merged cell if it would give one port two cables.
fn is_port_above(end: &EndColumns, row: &Row, above: &Row) -> bool {
    let is_same = |index| row.cell(index) == above.cell(index);
    row.cell(Some(end.device)).is_empty() && is_same(end.port) && is_same(end.adapter)
}

fn inherit_end(end: &EndColumns, row: &mut Row, above: &Row) {
    row.inherit(above, end.device);

    // Another device may well stand in a rack that the sheet does not give.
    if row.cell(Some(end.device)) == above.cell(Some(end.device)) {
        for index in [end.rack, end.location, end.unit].into_iter().flatten() {
            row.inherit(above, index);
        }
    }
}

/// Whether a port such as `1/5/1` has become a date such as `1/5/2001`, `5-Jan` or `36896`.
fn is_date(port: &str) -> bool {
    let is_year_or_serial = |word: &str| word.parse::<u32>().is_ok_and(|number| number > 1900);
    port.split(['/', '-', '.', ' ']).any(is_year_or_serial) && !port.contains(char::is_alphabetic)
}

fn read_end(end: &EndColumns, row: &Row) -> Option<CableEnd> {
    let device = row.cell(Some(end.device));
    let adapter = row.cell(end.adapter);

    // A spreadsheet may have turned port 12 into `12.0`.
    let port = row.cell(end.port);
    let port = exact_count(port).map_or(port.to_owned(), |number| number.to_string());

    let lacks_port = end.port.or(end.adapter).is_some() && port.is_empty() && adapter.is_empty();
    if device.is_empty() || lacks_port {
        return None;
    }

    let names = [row.cell(end.guid), device]
        .into_iter()
        .filter(|name| !name.is_empty());
    let steps = [adapter, &port].into_iter().filter(|step| !step.is_empty());

    let unit = match row.cell(end.unit) {
        "" => None,
        unit if exact_count(unit).is_some() => Some(format!("U{unit}")),
        unit => Some(unit.to_owned()),
    };
    let mut rack = Vec::from_iter(row.joined(end.rack.into_iter().chain(end.location)));
    rack.extend(unit.filter(|unit| unit != row.cell(end.location)));

    Some(CableEnd {
        names: names.map(str::to_owned).collect(),
        port: steps.collect::<Vec<_>>().join("/"),
        kind: None,
        rack: (!rack.is_empty()).then(|| rack.join(", ")),
    })
}
