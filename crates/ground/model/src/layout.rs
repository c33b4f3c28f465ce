//! The list of series, which says what each value of a frame is.

use crate::text::printable;
use crate::{Counter, CounterSet, PortId, Topology};
use serde::Serialize;
use std::ops::Range;
use std::sync::Arc;

/// A process that has counters of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Process {
    /// The host on which it runs.
    pub host: String,
    /// Its process id.
    pub pid: u32,
    /// Its start time, which tells it from an earlier process with the same id.
    pub started: u64,
    /// The name of its program.
    pub command: String,
    /// The scheduler's id of its job.
    pub job: Option<String>,
    /// Its rank in that job.
    pub rank: Option<u32>,
}

/// Something that has counters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A port of the layout's topology.
    Port(PortId),
    /// An RDMA device, for the counters that belong to none of its ports.
    Device {
        /// The host that has it.
        host: String,
        /// Its name on that host.
        name: String,
    },
    /// A block of a BlueField.
    Block {
        /// The host that has it.
        host: String,
        /// Its name on that host.
        name: String,
    },
    /// An instrumented process.
    Process(Box<Process>),
}

/// A subject with its counters, and the place of their values in a frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// Whose counters they are.
    pub subject: Subject,
    /// The counters.
    pub set: Arc<CounterSet>,
    /// The slot of the first counter's value. The others follow it.
    pub first: usize,
}

impl Owner {
    /// The slots of its values in a frame.
    #[inline]
    pub fn slots(&self) -> Range<usize> {
        self.first..self.first + self.set.counters.len()
    }

    /// Each slot with its counter.
    pub fn series(&self) -> impl Iterator<Item = (usize, &Counter)> {
        self.slots().zip(&self.set.counters)
    }

    /// The port, if the subject is one.
    #[inline]
    pub fn port(&self) -> Option<PortId> {
        match self.subject {
            Subject::Port(port) => Some(port),
            _ => None,
        }
    }
}

/// A topology, and every series that is read on it.
///
/// Frames share one layout for as long as neither changes, so whatever is derived from a layout
/// can be kept while its `Arc` is the same.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The topology to which the owners' ports belong.
    pub topology: Arc<Topology>,
    /// Everything that has counters, in the order of a frame's values.
    pub owners: Vec<Owner>,
}

impl Layout {
    /// Gives each subject's counters the next slots.
    pub fn new(
        topology: Arc<Topology>,
        subjects: impl IntoIterator<Item = (Subject, Arc<CounterSet>)>,
    ) -> Arc<Layout> {
        let subjects = subjects.into_iter();
        let mut owners = Vec::with_capacity(subjects.size_hint().0);
        let mut next_slot = 0;

        for (subject, set) in subjects {
            let first = next_slot;
            next_slot += set.counters.len();
            owners.push(Owner {
                subject,
                set,
                first,
            });
        }

        Arc::new(Layout { topology, owners })
    }

    /// How many values a frame has.
    pub fn series(&self) -> usize {
        self.owners.last().map_or(0, |owner| owner.slots().end)
    }

    /// The index and the port of each owner that is a port.
    #[inline]
    pub fn ports(&self) -> impl Iterator<Item = (usize, PortId)> + '_ {
        let owners = self.owners.iter().enumerate();
        owners.filter_map(|(index, owner)| Some((index, owner.port()?)))
    }

    /// The `source` field of output.
    pub fn source(&self, owner: &Owner) -> &'static str {
        match owner.subject {
            Subject::Port(port) => self.topology.fabric(port).source_name(),
            Subject::Device { .. } => "infiniband",
            Subject::Block { .. } => "bluefield",
            Subject::Process(_) => "app",
        }
    }

    /// The name to print, safe for a terminal.
    pub fn label(&self, owner: &Owner) -> String {
        let label = match &owner.subject {
            Subject::Port(port) => self.topology.label(*port),
            Subject::Device { host, name } | Subject::Block { host, name } => {
                format!("{host} {name}")
            }
            Subject::Process(process) => {
                let mut label = format!("{} {}({})", process.host, process.command, process.pid);
                if let Some(rank) = process.rank {
                    label += &format!(" rank {rank}");
                }
                label
            }
        };

        printable(&label).into_owned()
    }

    /// What names an owner across layouts.
    pub fn key(&self, owner: &Owner) -> String {
        match &owner.subject {
            Subject::Port(port) => self.topology.reference(*port).to_string(),
            Subject::Device { host, name } | Subject::Block { host, name } => {
                format!("{host}/{name}")
            }
            Subject::Process(process) => {
                format!("{}/{}@{}", process.host, process.pid, process.started)
            }
        }
    }
}
