//! The recent past of every port and application counter, small enough to keep for a whole fabric.

use fabtop_model::{Load, Nanos, PortId, Report, Subject, Topology, Window};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

const COLUMNS: usize = 120;
const MOST_APP_COUNTERS: usize = 200;

/// Use and stall in percent, and errors up to 254, each plus one. Zero means unknown.
type Sample = [u8; 3];

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Use,
    Stall,
    Errors,
}

pub struct Column {
    pub time: Nanos,
    ports: Vec<Sample>,
    /// Over all processes: a rate, or a gauge's level.
    pub apps: BTreeMap<String, f64>,
    windows: usize,
}

impl Column {
    /// Peaks survive, so that a burst is not averaged away.
    fn absorb(&mut self, later: Column) {
        self.ports
            .iter_mut()
            .flatten()
            .zip(later.ports.iter().flatten())
            .for_each(|(own, other)| *own = *other.max(own));
        let share = later.windows as f64 / (self.windows + later.windows) as f64;
        later.apps.into_iter().for_each(|(name, value)| {
            _ = self
                .apps
                .entry(name)
                .and_modify(|own| *own += (value - *own) * share)
                .or_insert(value)
        });
        (self.time, self.windows) = (later.time, self.windows + later.windows);
    }
}

#[derive(Default)]
pub struct RecentHistory {
    pub title: String,
    pub topology: Arc<Topology>,
    pub report: Arc<Report>,
    /// Keep the whole past at falling resolution, where otherwise the oldest column goes.
    pub whole_past: bool,
    pub columns: VecDeque<Column>,
    /// By port, of the last window.
    pub latest: Vec<Load>,
}

impl RecentHistory {
    pub fn set_topology(&mut self, topology: &Arc<Topology>) {
        if !Arc::ptr_eq(topology, &self.topology) {
            let places: Vec<Option<PortId>> = topology
                .port_ids()
                .map(|port| self.topology.find_port(&topology.reference(port)))
                .collect();
            for column in &mut self.columns {
                column.ports = places
                    .iter()
                    .map(|old| old.map_or([0; 3], |old| column.ports[old.index()]))
                    .collect();
            }
            self.latest = places
                .iter()
                .map(|old| old.map_or(Load::default(), |old| self.latest[old.index()]))
                .collect();
            self.topology = topology.clone();
        }
    }

    pub fn push(&mut self, window: &Window, tick: Option<f64>) {
        self.set_topology(&window.layout.topology);
        let mut column = Column {
            time: window.end,
            ports: vec![[0; 3]; self.latest.len()],
            apps: BTreeMap::new(),
            windows: 1,
        };
        for (at, port) in window.layout.ports() {
            let (load, percent) = (window.load(at, tick), |share: Option<f64>| {
                share.map_or(0, |share| (share.min(1.0) * 100.0).round() as u8 + 1)
            });
            let errors = window
                .errors(at)
                .fold(0u64, |sum, (_, rise)| sum.saturating_add(rise));
            (self.latest[port.index()], column.ports[port.index()]) = (
                load,
                [
                    percent(load.used),
                    percent(load.stall),
                    errors.min(254) as u8 + 1,
                ],
            );
        }
        for (at, owner) in window
            .layout
            .owners
            .iter()
            .enumerate()
            .filter(|(_, owner)| matches!(owner.subject, Subject::Process(_)))
        {
            for (slot, counter) in owner.series() {
                let value = if counter.is_gauge() {
                    window.delta(slot).map(|raw| counter.value(raw))
                } else {
                    window.rate(at, slot - owner.first)
                };
                if let Some(value) = value.filter(|_| column.apps.len() < MOST_APP_COUNTERS) {
                    *column
                        .apps
                        .entry(format!(
                            "{}{}",
                            counter.name,
                            if counter.is_gauge() { "" } else { "/s" }
                        ))
                        .or_default() += value;
                }
            }
        }
        let width = self.columns.front().map_or(1, |first| first.windows);
        match self.columns.back_mut().filter(|last| last.windows < width) {
            Some(last) => last.absorb(column),
            None => self.columns.push_back(column),
        }
        if self.columns.len() > COLUMNS && !self.whole_past {
            self.columns.pop_front();
        } else if self.columns.len() > COLUMNS {
            let mut old = std::mem::take(&mut self.columns).into_iter();
            while let Some(mut first) = old.next() {
                old.next()
                    .into_iter()
                    .for_each(|second| first.absorb(second));
                self.columns.push_back(first);
            }
        }
    }

    pub fn time(&self) -> Option<Nanos> {
        Some(self.columns.back()?.time)
    }

    /// Oldest first.
    pub fn history(
        &self,
        port: PortId,
        figure: Figure,
    ) -> impl DoubleEndedIterator<Item = Option<u8>> + '_ {
        self.columns
            .iter()
            .map(move |column| column.ports[port.index()][figure as usize].checked_sub(1))
    }

    /// The latest value, or with the whole past kept, the peak.
    pub fn figure(&self, port: PortId, figure: Figure) -> Option<u8> {
        if self.whole_past {
            self.history(port, figure).max()?
        } else {
            self.history(port, figure).next_back()?
        }
    }

    pub fn apps(&self) -> BTreeMap<&str, Vec<Option<f64>>> {
        let names = self
            .columns
            .iter()
            .rev()
            .flat_map(|column| column.apps.keys())
            .map(String::as_str)
            .collect::<std::collections::BTreeSet<_>>();
        names
            .into_iter()
            .take(MOST_APP_COUNTERS)
            .map(|name| {
                (
                    name,
                    self.columns
                        .iter()
                        .map(|column| column.apps.get(name).copied())
                        .collect(),
                )
            })
            .collect()
    }
}
