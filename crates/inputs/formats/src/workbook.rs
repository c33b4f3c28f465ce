//! Excel's workbooks, each of whose sheets is read as the CSV that it would be saved as.

mod formulas;

pub(crate) use formulas::UNSAVED;

use crate::{Content, parse};
use calamine::{Data, Reader, Xlsx};
use fabtop_model::Problem;
use fabtop_model::text::printable;
use formulas::Members;
use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::io::{self, Cursor, Read};

/// How far a workbook may expand. A plan of 100,000 cables takes about half of this.
const MAX_BYTES: usize = 128 << 20;

/// What a cell costs in memory besides its text.
const CELL_BYTES: usize = 48;

/// The last row that Excel has.
const MAX_ROW: u32 = 1 << 20;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;
type Rows = BTreeMap<u32, Vec<String>>;
type Fallible<T> = Result<T, Box<dyn Error>>;

/// Reads an xlsx file, whose `name` is for messages. Returns `None` if no sheet is recognised.
pub fn workbook(name: &str, bytes: &[u8]) -> Result<Option<Content>, Problem> {
    let refuse = |error| Problem::new(name, format!("cannot read the workbook: {error}"));

    check_expansion(bytes).map_err(refuse)?;
    let mut book = Book::new(Cursor::new(bytes)).map_err(|error| refuse(error.into()))?;
    let mut members = Members::open(bytes).map_err(refuse)?;

    let mut whole = Content {
        name: name.into(),
        ..Content::default()
    };
    let mut budget = Budget(MAX_BYTES);

    let sheets = book.sheets_metadata().to_vec();
    for (index, sheet) in sheets.into_iter().enumerate() {
        if sheet.typ != calamine::SheetType::WorkSheet {
            continue;
        }

        // A hidden sheet is often an earlier revision, which the sender no longer sees.
        let subject = format!("{name}[{}]", printable(&sheet.name));
        if sheet.visible != calamine::SheetVisible::Visible {
            whole
                .problems
                .push(Problem::new(subject, "passed over, since it is hidden"));
            continue;
        }

        let formulas = members.formulas_without_text(index).map_err(refuse)?;
        let rows = read_rows(&mut book, &sheet.name, &formulas, &mut budget).map_err(refuse)?;
        let text = as_csv(&rows, &mut budget).map_err(refuse)?;

        match parse(&subject, text.as_bytes()) {
            Ok(Some(content)) => whole.append(content),
            Ok(None) if rows.is_empty() => {}
            Ok(None) => {
                let message = "passed over, since no row of it is a known header";
                whole.problems.push(Problem::new(subject, message));
            }
            Err(problem) => whole
                .problems
                .push(Problem::unusable(problem.subject, problem.message)),
        }
    }

    if !whole.formats.is_empty() {
        return Ok(Some(whole));
    }

    let cause = whole
        .problems
        .into_iter()
        .find(|problem| problem.voids_verdict);
    cause.map_or(Ok(None), Err)
}

/// The bytes that may still be spent.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, bytes: usize) -> Fallible<()> {
        let Some(left) = self.0.checked_sub(bytes) else {
            let megabytes = MAX_BYTES >> 20;
            return Err(format!("it expands past {megabytes} MiB; save its sheets as CSV").into());
        };

        self.0 = left;
        Ok(())
    }
}

/// The library holds all shared strings in memory, and the sizes that a zip file states may lie.
fn check_expansion(bytes: &[u8]) -> Fallible<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut budget = Budget(MAX_BYTES);

    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?.take(budget.0 as u64 + 1);
        budget.spend(io::copy(&mut member, &mut io::sink())? as usize)?;
    }
    Ok(())
}

fn read_rows(
    book: &mut Book,
    sheet: &str,
    formulas: &BTreeSet<usize>,
    budget: &mut Budget,
) -> Fallible<Rows> {
    let merges = book.worksheet_merge_cells(sheet).transpose()?;
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let mut rows = Rows::new();
    let mut cell_count = 0;

    while let Some(cell) = cells.next_cell()? {
        let (row, column) = cell.get_position();
        let mut text = Data::from(cell.get_value().clone()).to_string();

        cell_count += 1;
        if text.is_empty() && formulas.contains(&cell_count) {
            text = UNSAVED.into();
        }

        if row > MAX_ROW {
            return Err("it has more rows than a sheet can have".into());
        }
        if !text.is_empty() {
            set(rows.entry(row).or_default(), column, &text, budget)?;
        }
    }

    // A cell that is merged downwards speaks of each of its rows. One merged across is a title.
    for merge in merges.unwrap_or_default() {
        let (top, column) = merge.start;
        let first = rows.get(&top).and_then(|row| row.get(column as usize));

        if let Some(text) = first.cloned() {
            for (_, row) in rows.range_mut(top..=merge.end.0.max(top)) {
                set(row, column, &text, budget)?;
            }
        }
    }

    Ok(rows)
}

fn set(row: &mut Vec<String>, column: u32, text: &str, budget: &mut Budget) -> Fallible<()> {
    let column = column as usize;
    let new_cells = (column + 1).saturating_sub(row.len());
    budget.spend(text.len() + new_cells.max(1) * CELL_BYTES)?;

    row.resize(row.len() + new_cells, String::new());
    row[column] = text.replace(['\r', '\n'], " ");
    Ok(())
}

/// Each row keeps its number as a line, so that messages point at it.
fn as_csv(rows: &Rows, budget: &mut Budget) -> Fallible<String> {
    // No header of a table lies further right, and padding to a stray cell would cost much.
    const MAX_PADDED_WIDTH: usize = 512;

    let width = rows
        .values()
        .map(Vec::len)
        .max()
        .unwrap_or(0)
        .min(MAX_PADDED_WIDTH);
    let mut text = String::new();
    let mut line = 0;

    for (&number, row) in rows {
        budget.spend((number - line) as usize + width)?;
        text += &"\n".repeat((number - line) as usize);
        line = number;

        let quoted = |cell: &String| format!("\"{}\"", cell.replace('"', "\"\""));
        text += &row.iter().map(quoted).collect::<Vec<_>>().join(",");
        text += &",".repeat(width.saturating_sub(row.len()));
    }

    Ok(text + "\n")
}

#[cfg(test)]
mod tests;
