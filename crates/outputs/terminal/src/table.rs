//! Aligned columns.

use fabtop_model::text::printable;
use std::io::{Result, Write};

pub struct Table {
    /// Whether each column is aligned to the right.
    right: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// Headings split by `|`. One that starts with `>` is aligned to the right.
    pub fn new(headings: &str) -> Table {
        let (right, headings) = headings
            .split('|')
            .map(|heading| {
                (
                    heading.starts_with('>'),
                    heading.trim_start_matches('>').to_owned(),
                )
            })
            .unzip();
        Table {
            right,
            rows: vec![headings],
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(
            cells
                .into_iter()
                .map(|cell| printable(&cell).into_owned())
                .collect(),
        );
    }

    /// A table with no rows prints nothing, and a column with no values is left out.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let width = |column: usize| {
            let lengths = || {
                self.rows
                    .iter()
                    .filter_map(|row| Some(row.get(column)?.chars().count()))
            };
            lengths()
                .max()
                .filter(|_| lengths().skip(1).any(|length| length > 0))
        };
        let widths: Vec<Option<usize>> = (0..self.right.len()).map(width).collect();
        for row in self.rows.iter().filter(|_| self.rows.len() > 1) {
            let cells =
                row.iter()
                    .zip(&widths)
                    .zip(&self.right)
                    .filter_map(|((cell, width), right)| {
                        let width = (*width)?.min(200);
                        Some(if *right {
                            format!("{cell:>width$}")
                        } else {
                            format!("{cell:width$}")
                        })
                    });
            writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
