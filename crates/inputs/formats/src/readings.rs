//! Counters as files give them, port by port, and their arrangement into frames.

use fabtop_model::{
    Counter, CounterSet, Frame, Layout, Nanos, PortId, Subject, Topology, catalogue,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

struct Row {
    port: PortId,
    time: Option<Nanos>,
    cells: Range<usize>,
}

#[derive(Default)]
pub struct Readings {
    counters: Vec<Counter>,
    spellings: FxHashMap<String, u32>,
    rows: Vec<Row>,
    cells: Vec<(u32, u64)>,
}

impl Readings {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn define(&mut self, counter: Counter) -> u32 {
        self.counters.push(counter);
        self.counters.len() as u32 - 1
    }

    /// A counter whose width the file does not state, unless its name does.
    pub fn column(&mut self, name: &str) -> u32 {
        self.spellings.get(name).copied().unwrap_or_else(|| {
            let column = self.define(catalogue::counter(name).of_unknown_width());
            self.spellings.insert(name.into(), column);
            column
        })
    }

    pub fn start_row(&mut self, port: PortId, time: Option<Nanos>) {
        self.rows.push(Row {
            port,
            time,
            cells: self.cells.len()..self.cells.len(),
        });
    }

    /// Adds to the row that was started last.
    pub fn add(&mut self, column: u32, raw: u64) {
        if let Some(row) = self.rows.last_mut() {
            self.cells.push((column, raw));
            row.cells.end += 1;
        }
    }

    pub fn append(&mut self, other: Readings, ports: &[PortId]) {
        let (columns, cells) = (self.counters.len() as u32, self.cells.len());
        self.counters.extend(other.counters);
        self.cells.extend(
            other
                .cells
                .into_iter()
                .map(|(column, raw)| (column + columns, raw)),
        );
        self.rows.extend(other.rows.into_iter().map(|row| Row {
            port: ports[row.port.index()],
            cells: row.cells.start + cells..row.cells.end + cells,
            ..row
        }));
    }
}

/// Readings in order of time. A frame ends where a port's counter comes again with a later time.
pub struct Frames {
    readings: Readings,
    layout: Arc<Layout>,
    /// By port: its owner, and which of `places` it uses.
    owners: FxHashMap<PortId, (usize, usize)>,
    /// For each kind of owner, each column's place among its counters.
    places: Vec<FxHashMap<u32, usize>>,
    next: usize,
    /// The time given to rows that have none.
    undated: Nanos,
}

impl Frames {
    pub fn new(mut readings: Readings, topology: Arc<Topology>, undated: Nanos) -> Frames {
        readings
            .rows
            .sort_by_key(|row| row.time.unwrap_or(Nanos::MAX));
        let mut columns: BTreeMap<PortId, Vec<u32>> = BTreeMap::new();
        for row in readings.rows.iter().filter(|row| !row.cells.is_empty()) {
            let known = columns.entry(row.port).or_default();
            for &(column, _) in &readings.cells[row.cells.clone()] {
                known
                    .binary_search(&column)
                    .err()
                    .into_iter()
                    .for_each(|at| known.insert(at, column));
            }
        }
        let (mut kinds, mut places, mut owners, mut subjects) = (
            FxHashMap::default(),
            Vec::new(),
            FxHashMap::default(),
            Vec::new(),
        );
        for (port, columns) in columns {
            let (kind, set) = kinds.entry(columns).or_insert_with_key(|columns| {
                let (set, of_columns) = arrange(&readings.counters, columns);
                places.push(of_columns);
                (places.len() - 1, set)
            });
            owners.insert(port, (subjects.len(), *kind));
            subjects.push((Subject::Port(port), set.clone()));
        }
        Frames {
            readings,
            layout: Layout::new(topology, subjects),
            owners,
            places,
            next: 0,
            undated,
        }
    }

    pub fn read(&mut self, frame: &mut Frame) -> bool {
        let Some(first) = self
            .readings
            .rows
            .get(self.next)
            .filter(|_| !self.readings.is_empty())
        else {
            return false;
        };
        frame.reset(&self.layout, first.time.unwrap_or(self.undated));
        while let Some(row) = self.readings.rows.get(self.next) {
            if let Some(&(owner, kind)) = self.owners.get(&row.port) {
                let cells = self.readings.cells[row.cells.clone()].iter();
                let slots = cells.filter_map(|(column, raw)| {
                    Some((
                        self.layout.owners[owner].first + self.places[kind].get(column)?,
                        *raw,
                    ))
                });
                if row.time.is_some_and(|time| time != frame.times[owner])
                    && slots.clone().any(|(slot, _)| frame.present[slot])
                {
                    break;
                }
                frame.times[owner] = row.time.unwrap_or(frame.times[owner]);
                for (slot, raw) in slots {
                    if !frame.present[slot] {
                        frame.set(slot, raw);
                    }
                }
            }
            self.next += 1;
        }
        true
    }
}

/// One counter for each name. Where a port has both forms of a counter, the narrow one is dropped.
fn arrange(all: &[Counter], columns: &[u32]) -> (Arc<CounterSet>, FxHashMap<u32, usize>) {
    let (mut counters, mut by_name) = (Vec::<Counter>::new(), FxHashMap::default());
    for counter in columns.iter().map(|&column| &all[column as usize]) {
        let at = *by_name.entry(&counter.name).or_insert(counters.len());
        match counters.get_mut(at) {
            Some(known) if known.ceiling() < counter.ceiling() => *known = counter.clone(),
            Some(_) => {}
            None => counters.push(counter.clone()),
        }
    }
    let place = |&column: &u32| {
        Some((column, by_name[&all[column as usize].name]))
            .filter(|&(_, at)| counters[at].ceiling() == all[column as usize].ceiling())
    };
    let places = columns.iter().filter_map(place).collect();
    (CounterSet::new(counters), places)
}
