//! Arranging rows of counters into frames.

use crate::readings::{Column, Readings, Row};
use fabtop_model::{Counter, CounterSet, Frame, Layout, Nanos, PortId, Subject, Topology};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Readings in order of time. A frame ends where a port's counter comes again with a later time.
pub struct Frames {
    readings: Readings<PortId>,
    layout: Arc<Layout>,
    by_port: FxHashMap<PortId, PortEntry>,
    next_row: usize,
    /// The time given to rows that have none.
    undated: Nanos,
}

/// Where the values of one port go.
struct PortEntry {
    /// The port's index among the layout's owners.
    owner: usize,
    arrangement: Arc<Arrangement>,
}

/// The counters of the ports that have the same columns.
struct Arrangement {
    set: Arc<CounterSet>,
    /// The index in `set` of each column that is kept.
    positions: FxHashMap<Column, usize>,
}

impl Frames {
    /// Gives every port that has a value its place in one layout.
    pub fn new(mut readings: Readings<PortId>, topology: Arc<Topology>, undated: Nanos) -> Frames {
        readings.sort_by_time();

        let mut arrangements = FxHashMap::default();
        let mut by_port = FxHashMap::default();
        let mut subjects = Vec::new();

        for (port, columns) in columns_by_port(&readings) {
            let arrangement = arrangements
                .entry(columns)
                .or_insert_with_key(|columns| Arc::new(arrange(&readings, columns)))
                .clone();

            let owner = subjects.len();
            subjects.push((Subject::Port(port), arrangement.set.clone()));
            by_port.insert(port, PortEntry { owner, arrangement });
        }

        Frames {
            readings,
            layout: Layout::new(topology, subjects),
            by_port,
            next_row: 0,
            undated,
        }
    }

    /// Overwrites `frame` with the next one, and returns false at the end.
    pub fn read(&mut self, frame: &mut Frame) -> bool {
        let rows = &self.readings.rows()[self.next_row..];
        if rows.is_empty() || self.readings.is_empty() {
            return false;
        }

        frame.reset(&self.layout, rows[0].time.unwrap_or(self.undated));
        for row in rows {
            if let Some(entry) = self.by_port.get(&row.port) {
                if self.starts_next_frame(row, entry, frame) {
                    break;
                }
                self.enter(row, entry, frame);
            }
            self.next_row += 1;
        }

        true
    }

    fn starts_next_frame(&self, row: &Row<PortId>, entry: &PortEntry, frame: &Frame) -> bool {
        let is_later = row
            .time
            .is_some_and(|time| time != frame.times[entry.owner]);

        is_later && self.slots(row, entry).any(|(slot, _)| frame.present[slot])
    }

    /// Where two rows give one value for one time, the first wins.
    fn enter(&self, row: &Row<PortId>, entry: &PortEntry, frame: &mut Frame) {
        if let Some(time) = row.time {
            frame.times[entry.owner] = time;
        }

        for (slot, raw) in self.slots(row, entry) {
            if !frame.present[slot] {
                frame.set(slot, raw);
            }
        }
    }

    /// The slot and the value of each of the row's cells that is kept.
    fn slots(&self, row: &Row<PortId>, entry: &PortEntry) -> impl Iterator<Item = (usize, u64)> {
        let first_slot = self.layout.owners[entry.owner].first;

        self.readings.cells(row).iter().filter_map(move |cell| {
            let position = entry.arrangement.positions.get(&cell.column)?;
            Some((first_slot + position, cell.raw))
        })
    }
}

/// The columns in which each port has a value, in order.
fn columns_by_port(readings: &Readings<PortId>) -> BTreeMap<PortId, Vec<Column>> {
    let mut by_port: BTreeMap<PortId, Vec<Column>> = BTreeMap::new();

    for row in readings.rows() {
        let cells = readings.cells(row);
        if cells.is_empty() {
            continue;
        }

        let columns = by_port.entry(row.port).or_default();
        for cell in cells {
            if let Err(index) = columns.binary_search(&cell.column) {
                columns.insert(index, cell.column);
            }
        }
    }

    by_port
}

/// Keeps one counter for each name. Where a port has both forms of one, the narrow is dropped.
fn arrange(readings: &Readings<PortId>, columns: &[Column]) -> Arrangement {
    let mut counters: Vec<Counter> = Vec::new();
    let mut by_name = FxHashMap::default();

    for &column in columns {
        let counter = readings.counter(column);
        let position = *by_name.entry(&counter.name).or_insert(counters.len());

        if position == counters.len() {
            counters.push(counter.clone());
        } else if counters[position].ceiling() < counter.ceiling() {
            counters[position] = counter.clone();
        }
    }

    let mut positions = FxHashMap::default();
    for &column in columns {
        let counter = readings.counter(column);
        let position = by_name[&counter.name];

        if counters[position].ceiling() == counter.ceiling() {
            positions.insert(column, position);
        }
    }

    Arrangement {
        set: CounterSet::new(counters),
        positions,
    }
}
