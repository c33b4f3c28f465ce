//! One quantity of a matrix, laid out to fit a screen.

use fabtop_model::text::{count, printable};
use fabtop_tomography::matrix::{Axes, Cell, Layer, Matrix, Position};
use std::cmp::Reverse;
use std::io::{self, Write};

const MAX_WIDTH: usize = 100;
const MAX_ROWS: usize = 16;
const MAX_COLUMNS: usize = 16;

/// With eight rails of three-figure cells, this fills the width.
const MAX_NAME_WIDTH: usize = 20;

const UNMEASURED: &str = "-";
const STANDS_OUT: char = '*';
const FAILED: char = '!';

pub(super) struct Grid<'a> {
    matrix: &'a Matrix,
    layer: &'a Layer,
    /// What 1 in a cell is worth.
    unit: f64,
    rows: Choice,
    columns: Choice,
}

/// The rows or the columns that are shown.
struct Choice {
    shown: Vec<usize>,
    left_out: usize,
    marked_and_left_out: usize,
}

/// A column's heading and cells, padded to one width.
struct Column {
    heading: String,
    cells: Vec<String>,
}

impl Choice {
    /// Keeps the worst. A bad leaf marks its partners too, but only in a few of their pairs.
    fn of(layer: &Layer, total: usize, max: usize, axis: fn(&Position) -> usize) -> Choice {
        let mut failures = vec![0; total];
        let mut slow = vec![0; total];
        let mut mostly_bad = vec![0; total];

        for (position, cell) in &layer.cells {
            let index = axis(position);
            failures[index] += usize::from(cell.has_failure);
            slow[index] += usize::from(cell.stands_out);
            mostly_bad[index] += usize::from(cell.is_mostly_bad);
        }

        let mut shown: Vec<usize> = (0..total).collect();
        shown.sort_by_key(|&index| Reverse((mostly_bad[index], failures[index], slow[index])));
        let left_out = shown.split_off(max.min(total));
        shown.sort();

        let marked = left_out
            .iter()
            .filter(|&&index| failures[index] + slow[index] > 0);
        Choice {
            shown,
            left_out: left_out.len(),
            marked_and_left_out: marked.count(),
        }
    }

    fn remark(&self, noun: &str) -> Option<String> {
        let marked = match self.marked_and_left_out {
            0 => "none".to_owned(),
            marked => marked.to_string(),
        };
        let left_out = count(self.left_out, noun);

        (self.left_out > 0)
            .then(|| format!("Left out: {left_out}, {marked} with a mark (--all shows them)."))
    }
}

impl<'a> Grid<'a> {
    pub fn new(matrix: &'a Matrix, layer: &'a Layer, unit: f64, everything: bool) -> Grid<'a> {
        let limit = |max| if everything { usize::MAX } else { max };

        Grid {
            matrix,
            layer,
            unit,
            rows: Choice::of(layer, matrix.rows.len(), limit(MAX_ROWS), |position| {
                position.row
            }),
            columns: Choice::of(
                layer,
                matrix.columns.len(),
                limit(MAX_COLUMNS),
                |position| position.column,
            ),
        }
    }

    /// Writes the cells, what their marks mean, and what was left out.
    pub fn write(&self, meaning_of_star: &str, out: &mut dyn Write) -> io::Result<()> {
        let corner = match self.matrix.axes {
            Axes::LeafByRail => "LEAF",
            Axes::HostByRail => "HOST",
            Axes::SenderByReceiver => "FROM",
        };
        let mut names: Vec<String> = self
            .rows
            .shown
            .iter()
            .map(|&row| shortened(&self.matrix.rows[row]))
            .collect();
        if self.rows.left_out > 0 {
            names.push(format!("all {}", self.matrix.rows.len()));
        }
        let name_width = widest(&names).max(corner.len());

        for (number, block) in self.blocks(MAX_WIDTH - name_width).iter().enumerate() {
            if number > 0 {
                writeln!(out)?;
            }

            let headings: String = block.iter().map(|column| column.heading.as_str()).collect();
            writeln!(out, "{corner:name_width$}{}", headings.trim_end())?;

            for (line, name) in names.iter().enumerate() {
                let cells: String = block
                    .iter()
                    .map(|column| column.cells[line].as_str())
                    .collect();
                writeln!(out, "{name:name_width$}{}", cells.trim_end())?;
            }
        }

        let remarks = [
            self.legend(meaning_of_star),
            self.rows.remark("row"),
            self.columns.remark("column"),
        ];
        for remark in remarks.into_iter().flatten() {
            writeln!(out, "{remark}")?;
        }

        Ok(())
    }

    /// The columns, in as many groups as it takes for each to fit.
    fn blocks(&self, room: usize) -> Vec<Vec<Column>> {
        let mut blocks = Vec::new();
        let mut block = Vec::new();
        let mut used = 0;

        for &index in &self.columns.shown {
            let column = self.column(index);
            let width = column.heading.chars().count();

            if used + width > room && !block.is_empty() {
                blocks.push(std::mem::take(&mut block));
                used = 0;
            }
            used += width;
            block.push(column);
        }

        blocks.push(block);
        blocks
    }

    fn column(&self, column: usize) -> Column {
        let heading = format!("{} ", shortened(&self.matrix.columns[column]));
        let mut cells: Vec<String> = self
            .rows
            .shown
            .iter()
            .map(|&row| self.text(self.layer.cells.get(&Position { row, column })))
            .collect();
        if self.rows.left_out > 0 {
            cells.push(self.text(self.layer.totals.get(&column)));
        }

        let width = widest(&cells).max(heading.chars().count());
        let pad = |text: &String| format!("  {text:>width$}");
        Column {
            heading: pad(&heading),
            cells: cells.iter().map(pad).collect(),
        }
    }

    /// A cell's figures, and then its mark or a space.
    fn text(&self, cell: Option<&Cell>) -> String {
        let Some(cell) = cell else {
            return format!("{UNMEASURED} ");
        };
        let Some(spread) = cell.spread else {
            return format!("failed{FAILED}");
        };

        let median = figure(spread.median / self.unit);
        let worst = figure(spread.worst / self.unit);
        let mark = mark(cell);

        if self.matrix.axes == Axes::SenderByReceiver && median == worst {
            format!("{median}{mark}")
        } else {
            format!("{median}/{worst}{mark}")
        }
    }

    fn legend(&self, meaning_of_star: &str) -> Option<String> {
        let cells = || self.layer.cells.values();
        let mut parts = Vec::new();

        // The other matrices' headings explain their two figures.
        let is_square = self.matrix.axes == Axes::SenderByReceiver;
        if is_square && cells().any(|cell| self.text(Some(cell)).contains('/')) {
            parts.push("a/b median/worst round".to_owned());
        }
        if cells().any(|cell| mark(cell) == STANDS_OUT) {
            parts.push(format!("{STANDS_OUT} {meaning_of_star}"));
        }
        if cells().any(|cell| cell.has_failure) {
            parts.push(format!("{FAILED} a pair failed"));
        }

        // No port is paired with itself.
        let rows = self.matrix.rows.len();
        let diagonal = if is_square { rows } else { 0 };
        if cells().len() + diagonal < rows * self.matrix.columns.len() {
            parts.push(format!("{UNMEASURED} not measured"));
        }

        (!parts.is_empty()).then(|| parts.join("   "))
    }
}

fn mark(cell: &Cell) -> char {
    if cell.has_failure {
        FAILED
    } else if cell.stands_out {
        STANDS_OUT
    } else {
        ' '
    }
}

fn figure(value: f64) -> String {
    if value >= 9.95 {
        format!("{value:.0}")
    } else if value >= 0.05 || value == 0.0 {
        format!("{value:.1}")
    } else {
        "<0.1".into()
    }
}

/// A long name loses its middle, since names differ at their ends.
fn shortened(name: &str) -> String {
    let letters: Vec<char> = printable(name).chars().collect();
    if letters.len() <= MAX_NAME_WIDTH {
        return letters.into_iter().collect();
    }

    let head_length = MAX_NAME_WIDTH / 3;
    let tail_length = MAX_NAME_WIDTH - head_length - 1;
    let head: String = letters[..head_length].iter().collect();
    let tail: String = letters[letters.len() - tail_length..].iter().collect();
    format!("{head}~{tail}")
}

fn widest(texts: &[String]) -> usize {
    texts
        .iter()
        .map(|text| text.chars().count())
        .max()
        .unwrap_or(0)
}
