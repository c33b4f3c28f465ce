//! A part's table as frames again. It stays in columns, and each frame takes the next row of every series.

use crate::parts::{PORT_KEYS, port_columns};
use crate::tables::{Numbers, Table};
use fabtop_model::{Frame, Layout, Nanos};
use parquet::errors::{ParquetError, Result};
use std::ops::Range;

/// The columns that both tables start with, and the values of the one that is not of ports.
const FRAME_TIME: usize = 0;
const TIME: usize = 1;
const SERIES: usize = 2;
const RAW: usize = 3;

/// The rows of one series that are still to be read, in order of time.
struct Run {
    rows: Range<usize>,
    owner: usize,
    /// Each column with its place in a frame.
    slots: Vec<(usize, usize)>,
}

/// Its memory serves again for the next part.
#[derive(Default)]
pub struct Rows {
    columns: Vec<Numbers>,
    runs: Vec<Run>,
}

impl Rows {
    /// After an error it has no rows.
    pub fn load(&mut self, table: &Table, of_ports: bool, layout: &Layout) -> Result<()> {
        let odd = || ParquetError::General("its rows do not fit its layout".into());
        let counters = if of_ports {
            port_columns(layout)
        } else {
            Vec::new()
        };
        let of_values = if of_ports {
            PORT_KEYS.len()..PORT_KEYS.len() + counters.len()
        } else {
            RAW..RAW + 1
        };
        self.runs.clear();
        self.columns.resize_with(of_values.end, Numbers::default);
        for column in [FRAME_TIME, TIME, SERIES]
            .into_iter()
            .chain(of_values.clone())
        {
            table.read(column, &mut self.columns[column])?;
            let (own, rows) = (&self.columns[column], self.columns[FRAME_TIME].values.len());
            if own.values.len() != rows || column <= SERIES && !own.whole {
                return Err(odd());
            }
        }
        let (frame_times, series) = (
            &self.columns[FRAME_TIME].values,
            &self.columns[SERIES].values,
        );
        let (mut runs, mut start) = (Vec::new(), 0);
        let ends = |&row: &usize| {
            series.get(row) != Some(&series[row - 1]) || frame_times[row] <= frame_times[row - 1]
        };
        for end in (1..=series.len()).filter(ends) {
            let series = series[start] as usize;
            let owner = if of_ports {
                series
            } else {
                layout
                    .owners
                    .partition_point(|owner| owner.slots().end <= series)
            };
            layout.owners.get(owner).ok_or_else(odd)?;
            let slots = match of_ports {
                true => of_values
                    .clone()
                    .zip(&counters)
                    .filter_map(|(at, (_, slots))| Some((at, slots[owner]?)))
                    .collect(),
                false => vec![(RAW, series)],
            };
            runs.push(Run {
                rows: start..end,
                owner,
                slots,
            });
            start = end;
        }
        self.runs = runs;
        Ok(())
    }

    pub fn next_time(&self) -> Option<Nanos> {
        self.runs
            .iter()
            .map(|run| self.columns[FRAME_TIME].values[run.rows.start])
            .min()
    }

    /// Takes the rows of the frame's time.
    pub fn fill(&mut self, frame: &mut Frame) {
        let columns = &self.columns;
        self.runs.retain_mut(|run| {
            let row = run.rows.start;
            if columns[FRAME_TIME].values[row] == frame.time {
                frame.times[run.owner] = columns[TIME].values[row];
                for &(column, slot) in &run.slots {
                    columns[column]
                        .get(row)
                        .into_iter()
                        .for_each(|raw| frame.set(slot, raw as u64));
                }
                run.rows.start += 1;
            }
            !run.rows.is_empty()
        });
    }
}
