//! A list of series as documents: one for each set of counters, and one for each owner.

use crate::error::FileError;
use crate::schema::real::Real;
use crate::schema::words::{Fault, Unit};
use fabtop_model::{
    Bucket, Counter, CounterSet, Layout, PortId, Process, Role, SeriesKind, Subject, Topology,
    catalogue, limits,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// One row of a list of series. A set comes before the first owner that has it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeriesDocument {
    /// The next set of counters.
    Set(Vec<StoredCounter>),
    /// The next owner.
    Owner(StoredOwner),
}

/// Format 1 wrote it as a list of two, which serde reads in the order of these fields.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredOwner {
    subject: StoredSubject,
    /// It counts the sets from 0.
    set: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredSubject {
    /// It counts the inventory's ports from 0.
    Port(u32),
    Device {
        host: String,
        name: String,
    },
    Block {
        host: String,
        name: String,
    },
    Process(Box<StoredProcess>),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredProcess {
    host: String,
    pid: u32,
    started: u64,
    command: String,
    job: Option<String>,
    rank: Option<u32>,
}

/// The stored form of [`Counter`], whose documentation explains the fields.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredCounter {
    name: String,
    role: StoredRole,
    unit: Unit,
    scale: Real,
    bits: u8,
    wraps: bool,
    gauge: bool,
    /// The gauge's raw value is the bits of an `f64`.
    float: bool,
    bucket: Option<StoredBucket>,
    maybe_bits: Option<u8>,
    help: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredRole {
    SentBytes,
    ReceivedBytes,
    SentPackets,
    ReceivedPackets,
    Stall,
    LaneStall(u8),
    Error(Fault),
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
struct StoredBucket {
    histogram: String,
    upper_bound: Real,
}

impl From<Subject> for StoredSubject {
    fn from(subject: Subject) -> StoredSubject {
        match subject {
            Subject::Port(port) => StoredSubject::Port(port.0),
            Subject::Device { host, name } => StoredSubject::Device { host, name },
            Subject::Block { host, name } => StoredSubject::Block { host, name },
            Subject::Process(process) => StoredSubject::Process(Box::new(StoredProcess {
                host: process.host,
                pid: process.pid,
                started: process.started,
                command: process.command,
                job: process.job,
                rank: process.rank,
            })),
        }
    }
}

impl From<StoredSubject> for Subject {
    fn from(subject: StoredSubject) -> Subject {
        match subject {
            StoredSubject::Port(port) => Subject::Port(PortId(port)),
            StoredSubject::Device { host, name } => Subject::Device { host, name },
            StoredSubject::Block { host, name } => Subject::Block { host, name },
            StoredSubject::Process(process) => Subject::Process(Box::new(Process {
                host: process.host,
                pid: process.pid,
                started: process.started,
                command: process.command,
                job: process.job,
                rank: process.rank,
            })),
        }
    }
}

impl From<Role> for StoredRole {
    fn from(role: Role) -> StoredRole {
        match role {
            Role::SentBytes => StoredRole::SentBytes,
            Role::ReceivedBytes => StoredRole::ReceivedBytes,
            Role::SentPackets => StoredRole::SentPackets,
            Role::ReceivedPackets => StoredRole::ReceivedPackets,
            Role::Stall => StoredRole::Stall,
            Role::LaneStall(lane) => StoredRole::LaneStall(lane),
            Role::Error(fault) => StoredRole::Error(fault.into()),
            Role::Flow(_) | Role::Physical(_) | Role::Other => StoredRole::Other,
        }
    }
}

impl From<StoredRole> for Role {
    fn from(role: StoredRole) -> Role {
        match role {
            StoredRole::SentBytes => Role::SentBytes,
            StoredRole::ReceivedBytes => Role::ReceivedBytes,
            StoredRole::SentPackets => Role::SentPackets,
            StoredRole::ReceivedPackets => Role::ReceivedPackets,
            StoredRole::Stall => Role::Stall,
            StoredRole::LaneStall(lane) => Role::LaneStall(lane),
            StoredRole::Error(fault) => Role::Error(fault.into()),
            StoredRole::Other => Role::Other,
        }
    }
}

impl Default for StoredCounter {
    fn default() -> StoredCounter {
        StoredCounter::from(&Counter::default())
    }
}

impl From<&Counter> for StoredCounter {
    fn from(counter: &Counter) -> StoredCounter {
        StoredCounter {
            name: counter.name.clone(),
            role: counter.role.into(),
            unit: counter.unit.into(),
            scale: Real(counter.scale),
            bits: counter.bits,
            wraps: counter.wraps,
            gauge: counter.is_gauge(),
            float: counter.kind == SeriesKind::FloatGauge,
            bucket: counter.bucket.as_ref().map(|bucket| StoredBucket {
                histogram: bucket.histogram.clone(),
                upper_bound: Real(bucket.upper_bound),
            }),
            maybe_bits: counter.maybe_bits,
            help: counter.help.clone(),
        }
    }
}

impl From<StoredCounter> for Counter {
    fn from(counter: StoredCounter) -> Counter {
        let kind = if counter.float {
            SeriesKind::FloatGauge
        } else if counter.gauge {
            SeriesKind::IntegerGauge
        } else {
            SeriesKind::Count
        };

        let role = match catalogue::find(&counter.name) {
            Some(known) if goes_by_name(known.role) && known.kind == kind => known.role,
            _ => counter.role.into(),
        };

        Counter {
            name: counter.name,
            role,
            unit: counter.unit.into(),
            scale: counter.scale.0,
            bits: counter.bits,
            wraps: counter.wraps,
            kind,
            bucket: counter.bucket.map(|bucket| Bucket {
                histogram: bucket.histogram,
                upper_bound: bucket.upper_bound.0,
            }),
            maybe_bits: counter.maybe_bits,
            help: counter.help,
        }
    }
}

/// These roles are taken from the catalogue, so that recordings from before them are judged too.
fn goes_by_name(role: Role) -> bool {
    match role {
        Role::Physical(_) | Role::Flow(_) => true,
        Role::Error(fault) => fault.is_of_transport(),
        _ => false,
    }
}

/// Describes a layout's owners and their counters. A set that owners share is described once.
pub fn describe(layout: &Layout) -> Vec<SeriesDocument> {
    let mut documents = Vec::new();
    let mut set_numbers = FxHashMap::default();

    for owner in &layout.owners {
        let next_number = set_numbers.len();
        let address = Arc::as_ptr(&owner.set);
        let set = *set_numbers.entry(address).or_insert(next_number);

        if set == next_number {
            let counters = owner.set.counters.iter().map(Into::into);
            documents.push(SeriesDocument::Set(counters.collect()));
        }

        let subject = owner.subject.clone().into();
        documents.push(SeriesDocument::Owner(StoredOwner { subject, set }));
    }

    documents
}

/// Builds a layout from its documents, and trusts none of their numbers.
pub struct LayoutBuilder {
    topology: Arc<Topology>,
    sets: Vec<Arc<CounterSet>>,
    owners: Vec<(Subject, Arc<CounterSet>)>,
}

impl LayoutBuilder {
    /// Begins a layout on this topology.
    pub fn new(topology: Arc<Topology>) -> LayoutBuilder {
        LayoutBuilder {
            topology,
            sets: Vec::new(),
            owners: Vec::new(),
        }
    }

    /// Takes the next document.
    pub fn add(&mut self, document: SeriesDocument) -> Result<(), FileError> {
        match document {
            SeriesDocument::Set(counters) => {
                let counters = counters.into_iter().map(Into::into).collect();
                self.sets.push(CounterSet::new(counters));
                Ok(())
            }
            SeriesDocument::Owner(owner) => self.add_owner(owner),
        }
    }

    fn add_owner(&mut self, owner: StoredOwner) -> Result<(), FileError> {
        let subject = Subject::from(owner.subject);
        if let Subject::Port(port) = subject
            && port.index() >= self.topology.ports().len()
        {
            return Err(FileError::Inconsistent("owners"));
        }

        let set = self.sets.get(owner.set);
        let set = set.ok_or(FileError::Inconsistent("sets of counters"))?;
        self.owners.push((subject, set.clone()));
        Ok(())
    }

    /// Returns the layout, unless its frames would be too large.
    pub fn finish(self) -> Result<Arc<Layout>, FileError> {
        let layout = Layout::new(self.topology, self.owners);
        if layout.series() > limits::SERIES {
            return Err(FileError::Inconsistent("series"));
        }

        Ok(layout)
    }
}
