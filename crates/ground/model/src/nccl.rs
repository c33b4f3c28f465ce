//! What the files of a job that uses NCCL say: its log, and the timings of NCCL Inspector.

use crate::Nanos;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The files of NCCL that came with an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NcclFiles {
    /// Each log.
    pub logs: Vec<Arc<NcclLog>>,
    /// What each of Inspector's files holds.
    pub timings: Vec<Arc<[NcclTimings]>>,
}

impl NcclFiles {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.logs.is_empty() && self.timings.is_empty()
    }

    /// Adds the files of another input.
    pub fn add(&mut self, other: &NcclFiles) {
        self.logs.extend_from_slice(&other.logs);
        self.timings.extend_from_slice(&other.timings);
    }
}

/// What is worth keeping of one log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NcclLog {
    /// The path of its file.
    pub file: String,
    /// Each host that wrote to it.
    pub hosts: BTreeMap<String, NcclHost>,
    /// Its warnings, in the order in which each first came.
    pub warnings: Vec<NcclWarning>,
}

/// What a host's lines of information say of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NcclHost {
    /// The IP addresses of its sockets, by which other hosts' warnings name it.
    pub addresses: BTreeSet<String>,
    /// The adapters that NCCL found on it.
    pub adapters: BTreeSet<String>,
    /// The adapters over which each process made connections, by its pid.
    pub used_adapters: BTreeMap<u32, BTreeSet<String>>,
}

/// A warning, with its repetitions by the same process.
#[derive(Clone, Debug, PartialEq)]
pub struct NcclWarning {
    /// The host that it is of. It is empty if the line was torn.
    pub host: String,
    /// The process that wrote it.
    pub pid: Option<u32>,
    /// Where it first came.
    pub first: NcclLine,
    /// Where it last came.
    pub last: NcclLine,
    /// How often it came.
    pub times: u64,
    /// What it tells of.
    pub what: NcclTrouble,
}

/// A place in a log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NcclLine {
    /// The line's number.
    pub number: usize,
    /// Its time. The zone is not known, so it is good only for comparing lines.
    pub time: Option<Nanos>,
}

/// What a warning tells of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NcclTrouble {
    /// A work request failed.
    Completion(NcclCompletion),
    /// An adapter reported an event.
    Event {
        /// The adapter, which NCCL names from 2.20.
        adapter: Option<String>,
        /// The number of its port.
        port: Option<u8>,
        /// What happened.
        event: NcclEvent,
    },
    /// A peer closed its socket, as it does when its process ends.
    PeerClosed {
        /// Its address or its name.
        peer: String,
    },
    /// The launcher says that the host failed, or that a task on it was killed.
    Died {
        /// The launcher's words.
        how: String,
    },
    /// Any other warning.
    Other {
        /// Its beginning.
        text: String,
        /// Whether it is of the network, or so torn that it may be.
        is_of_network: bool,
    },
}

/// A work request that failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NcclCompletion {
    /// The IP address of the peer's socket, which need not be on the fabric.
    pub peer: Option<String>,
    /// Its `ibv_wc_status`.
    pub status: u32,
    /// The adapter at this end, which NCCL names from 2.22.
    pub adapter: Option<String>,
    /// On RoCE, the GID of this end, written as an IP address.
    pub local_gid: Option<String>,
    /// The same for the peer.
    pub remote_gid: Option<String>,
}

/// An asynchronous event of an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NcclEvent {
    /// The port left the state Active.
    PortError,
    /// The port became active.
    PortActive,
    /// The adapter has failed as a whole.
    DeviceFatal,
    /// A queue was misused or overrun.
    QueueError,
    /// It does no harm by itself, such as a new subnet manager.
    Harmless,
}

/// How long one rank took over one kind of collective in one communicator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NcclTimings {
    /// The communicator's hash, which is the same on all its ranks.
    pub communicator: String,
    /// The name that the program gave the communicator.
    pub name: Option<String>,
    /// How many ranks it has.
    pub ranks: u32,
    /// The kind, such as `AllReduce`. Each kind has sequence numbers of its own.
    pub collective: String,
    /// The rank within the communicator.
    pub rank: u32,
    /// The rank's host.
    pub host: String,
    /// The rank's process.
    pub pid: u32,
    /// How many such collectives the rank logged.
    pub logged: u64,
    /// Some or all of them. Every rank that logged a collective makes the same choice about it,
    /// except that one which logged fewer keeps more.
    pub samples: Vec<NcclSample>,
}

/// One rank's part in one collective.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NcclSample {
    /// The low bits of the collective's sequence number.
    pub sequence: u32,
    /// How long the rank's kernel ran, which includes waiting for the other ranks.
    pub microseconds: u32,
}
