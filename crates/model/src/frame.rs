//! One reading of raw counters, and the layout that says what each value is.

use crate::{Counter, CounterSet, LinkLayer, Nanos, PortId, Topology};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub host: String,
    pub pid: u32,
    /// Tells it from an earlier process with the same pid.
    pub started: u64,
    pub command: String,
    pub job: Option<String>,
    pub rank: Option<u32>,
}

/// Recordings store this type by its names: add to them, never rename one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Port(PortId),
    /// An RDMA device's counters that belong to no port.
    Device {
        host: String,
        name: String,
    },
    /// A BlueField block.
    Block {
        host: String,
        name: String,
    },
    Process(Box<Process>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub subject: Subject,
    pub set: Arc<CounterSet>,
    /// Where its values start in a frame.
    pub first: usize,
}

impl Owner {
    #[inline]
    pub fn slots(&self) -> Range<usize> {
        self.first..self.first + self.set.counters.len()
    }

    /// Each counter with its place in a frame.
    pub fn series(&self) -> impl Iterator<Item = (usize, &Counter)> {
        self.slots().zip(&self.set.counters)
    }

    #[inline]
    pub fn port(&self) -> Option<PortId> {
        match self.subject {
            Subject::Port(port) => Some(port),
            _ => None,
        }
    }
}

/// Frames share one layout for as long as neither the topology nor the set of counters changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub topology: Arc<Topology>,
    pub owners: Vec<Owner>,
}

impl Layout {
    pub fn new(
        topology: Arc<Topology>,
        owners: impl IntoIterator<Item = (Subject, Arc<CounterSet>)>,
    ) -> Arc<Layout> {
        let mut end = 0;
        let place = |(subject, set): (Subject, Arc<CounterSet>)| {
            let first = end;
            end += set.counters.len();
            Owner { subject, set, first }
        };
        Arc::new(Layout { topology, owners: owners.into_iter().map(place).collect() })
    }

    pub fn series(&self) -> usize {
        self.owners.last().map_or(0, |owner| owner.slots().end)
    }

    /// The owners that are ports, with their places among the owners.
    pub fn ports(&self) -> impl Iterator<Item = (usize, PortId)> + '_ {
        self.owners.iter().enumerate().filter_map(|(at, owner)| Some((at, owner.port()?)))
    }

    /// The `source` field of output.
    pub fn source(&self, owner: &Owner) -> &'static str {
        match owner.subject {
            Subject::Port(port) if self.topology[port].link_layer == LinkLayer::Tofu => "tofu",
            Subject::Port(_) | Subject::Device { .. } => "infiniband",
            Subject::Block { .. } => "bluefield",
            Subject::Process(_) => "app",
        }
    }

    /// The name to print, safe for a terminal.
    pub fn label(&self, owner: &Owner) -> String {
        let label = match &owner.subject {
            Subject::Port(port) => self.topology.label(*port),
            Subject::Device { host, name } | Subject::Block { host, name } => format!("{host} {name}"),
            Subject::Process(process) => {
                let rank = process.rank.map(|rank| format!(" rank {rank}")).unwrap_or_default();
                format!("{} {}({}){rank}", process.host, process.command, process.pid)
            }
        };
        crate::text::printable(&label).into_owned()
    }

    /// What names an owner across layouts.
    pub fn key(&self, owner: &Owner) -> String {
        match &owner.subject {
            Subject::Port(port) => self.topology.reference(*port).to_string(),
            Subject::Device { host, name } | Subject::Block { host, name } => format!("{host}/{name}"),
            Subject::Process(process) => format!("{}/{}@{}", process.host, process.pid, process.started),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub layout: Arc<Layout>,
    /// When the reading began.
    pub time: Nanos,
    /// When each owner was read.
    pub times: Vec<Nanos>,
    pub values: Vec<u64>,
    /// False for a value that could not be read.
    pub present: Vec<bool>,
}

impl Frame {
    /// A frame in which every value is missing.
    pub fn empty(layout: Arc<Layout>, time: Nanos) -> Frame {
        let series = layout.series();
        Frame {
            time,
            times: vec![time; layout.owners.len()],
            values: vec![0; series],
            present: vec![false; series],
            layout,
        }
    }

    /// Makes every value missing, keeping the memory if the layout is the same.
    pub fn reset(&mut self, layout: &Arc<Layout>, time: Nanos) {
        if !Arc::ptr_eq(&self.layout, layout) {
            *self = Frame::empty(layout.clone(), time);
        }
        self.time = time;
        self.times.fill(time);
        self.values.fill(0);
        self.present.fill(false);
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Option<u64> {
        self.present[slot].then(|| self.values[slot])
    }

    #[inline]
    pub fn set(&mut self, slot: usize, raw: u64) {
        (self.values[slot], self.present[slot]) = (raw, true);
    }

    #[inline]
    pub fn was_read(&self, owner: usize) -> bool {
        self.present[self.layout.owners[owner].slots()].contains(&true)
    }

    /// This frame's values in another layout. What that layout lacks is dropped.
    pub fn rearranged(&self, layout: &Arc<Layout>) -> Frame {
        use std::collections::HashMap;
        let places: HashMap<String, usize> =
            self.layout.owners.iter().map(|owner| self.layout.key(owner)).zip(0..).collect();
        let mut frame = Frame::empty(layout.clone(), self.time);
        for (at, owner) in layout.owners.iter().enumerate() {
            let Some(&old) = places.get(&layout.key(owner)) else { continue };
            frame.times[at] = self.times[old];
            let old = &self.layout.owners[old];
            let slots: HashMap<&str, usize> =
                old.series().map(|(slot, counter)| (counter.name.as_str(), slot)).collect();
            for (slot, counter) in owner.series() {
                // The narrow and the wide form of a counter are separate registers.
                let comparable = |&&from: &&usize| {
                    counter.maybe_bits.is_some() || {
                        let before = &old.set.counters[from - old.first];
                        before.bits == counter.bits || before.maybe_bits.is_some()
                    }
                };
                if let Some(raw) =
                    slots.get(counter.name.as_str()).filter(comparable).and_then(|&from| self.get(from))
                {
                    frame.set(slot, raw);
                }
            }
        }
        frame
    }
}
