//! What a subnet manager's own files say: its settings, and its log.

use crate::{Guid, Lid, Nanos, PortId, Topology};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::Arc;

/// The files of subnet managers that came with an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ManagerFiles {
    /// Each `opensm.conf`.
    pub options: Vec<SettingsFile>,
    /// Each `partitions.conf`.
    pub partitions: Vec<SettingsFile>,
    /// All logs as one.
    pub log: Option<Arc<ManagerLog>>,
}

/// A file of settings, as it was written.
#[derive(Clone, PartialEq)]
pub struct SettingsFile {
    /// Its path.
    pub name: String,
    /// Its lines, each under its own number. They may hold keys, and are never printed.
    pub text: Arc<str>,
}

impl fmt::Debug for SettingsFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SettingsFile({:?})", self.name)
    }
}

/// What is worth keeping of a log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ManagerLog {
    /// The entries, oldest first.
    pub entries: Vec<LogEntry>,
    /// The time of its last line.
    pub end: Nanos,
}

/// One line of a log.
#[derive(Clone, Debug, PartialEq)]
pub struct LogEntry {
    /// When it was written.
    pub time: Nanos,
    /// The path of its file.
    pub file: Arc<str>,
    /// Its number.
    pub line: usize,
    /// What it tells of.
    pub what: Logged,
}

/// A device or a port, as far as a log names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoggedPort {
    /// The GUID of the port, or of its node.
    pub guid: Option<Guid>,
    /// Its LID at the time.
    pub lid: Option<u16>,
    /// The port's number.
    pub number: Option<u8>,
}

/// What a line of a log tells of.
#[derive(Clone, Debug, PartialEq)]
pub enum Logged {
    /// The manager was started.
    Started,
    /// It was stopped.
    Stopped,
    /// It became master as it started.
    BecameMaster,
    /// It became master after it had stood by.
    TookOver,
    /// It was master, and now stands by.
    SteppedDown,
    /// It has configured the whole subnet.
    SubnetUp,
    /// A sweep could not configure the whole subnet.
    SweepFailed,
    /// Its own link went down.
    OwnPortDown,
    /// Another manager has another SM_Key.
    ForeignManager,
    /// It could not read `partitions.conf`, and uses the default partition alone.
    PartitionsRefused,
    /// It computed routes.
    Routed {
        /// The engine that did so.
        engine: Box<str>,
        /// The first engine that was tried before it.
        failed: Option<Box<str>>,
    },
    /// No engine could route the fabric.
    NotRouted,
    /// Two devices have this GUID.
    DuplicateGuid(Guid),
    /// A device sent a trap.
    Trap {
        /// The trap's number.
        number: u16,
        /// Its sender.
        from: LoggedPort,
    },
    /// An end port left the subnet.
    PortGone(LoggedPort),
    /// An end port joined the subnet.
    PortAdded(LoggedPort),
    /// A switch's port went down. Only NVIDIA's manager logs this.
    LinkDown(LoggedPort),
    /// A switch's port became active. Only NVIDIA's manager logs this.
    LinkUp(LoggedPort),
    /// Any other error, with its repetitions in the next few minutes.
    Error {
        /// OpenSM's code for it.
        code: u16,
        /// Its text, up to the first mention of a key.
        text: Box<str>,
        /// How often it came.
        times: u64,
    },
}

impl ManagerFiles {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.options.is_empty() && self.partitions.is_empty() && self.log.is_none()
    }

    /// Adds the files of another input.
    pub fn add(&mut self, other: &ManagerFiles) {
        self.options.extend_from_slice(&other.options);
        self.partitions.extend_from_slice(&other.partitions);

        let Some(theirs) = &other.log else {
            return;
        };
        let Some(ours) = &mut self.log else {
            self.log = Some(theirs.clone());
            return;
        };

        let ours = Arc::make_mut(ours);
        ours.end = ours.end.max(theirs.end);
        ours.entries.extend_from_slice(&theirs.entries);

        // A log and a copy of it must not double each count.
        ours.entries.sort_by_key(|entry| entry.time);
        ours.entries
            .dedup_by(|a, b| a.time == b.time && a.what == b.what);
    }
}

/// Finds the ports that a log names in a topology.
pub struct LogLocator<'a> {
    topology: &'a Topology,
    /// `None` stands for a LID that several ports have, as in several subnets.
    by_lid: FxHashMap<Lid, Option<PortId>>,
}

impl<'a> LogLocator<'a> {
    /// A locator for this topology, which may be empty.
    pub fn new(topology: &'a Topology) -> LogLocator<'a> {
        let mut by_lid = FxHashMap::default();

        for port in topology.port_ids() {
            for lid in topology[port].lids() {
                let holder = by_lid.entry(lid).or_insert(Some(port));
                if *holder != Some(port) {
                    *holder = None;
                }
            }
        }

        LogLocator { topology, by_lid }
    }

    /// The port. A switch without a port's number gives its port 0.
    pub fn find(&self, logged: LoggedPort) -> Option<PortId> {
        let topology = self.topology;

        // LIDs may have changed since, so they count only where the log has no GUID.
        let addressed = match logged.guid {
            Some(guid) => topology.find_port_guid(guid).or_else(|| {
                let node = &topology[topology.find_guid(guid)?];
                node.port(logged.number.unwrap_or(0))
            }),
            None => *self.by_lid.get(&Lid(logged.lid?))?,
        }?;

        let node = topology.node_of(addressed);
        match logged.number {
            Some(number) if node.is_switch() => node.port(number),
            _ => Some(addressed),
        }
    }

    /// The best name that the port has.
    pub fn label(&self, logged: LoggedPort) -> String {
        let topology = self.topology;

        match self.find(logged) {
            Some(port) if topology[port].is_management() => topology.node_of(port).name(),
            Some(port) => topology.link_label(port, "<->"),
            None => logged.to_string(),
        }
    }
}

impl fmt::Display for LoggedPort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.guid, self.lid) {
            (Some(guid), _) => write!(f, "{guid}")?,
            (None, Some(lid)) => write!(f, "LID {lid}")?,
            (None, None) => f.write_str("a device")?,
        }

        match self.number {
            Some(number) => write!(f, " port {number}"),
            None => Ok(()),
        }
    }
}

/// The numbers of the traps that tell of trouble.
pub mod trap {
    /// The state of one of a switch's ports has changed.
    pub const LINK_STATE: u16 = 128;
    /// A port has passed its threshold of physical errors.
    pub const LINK_INTEGRITY: u16 = 129;
    /// A port has passed its threshold of buffer overruns.
    pub const BUFFER_OVERRUN: u16 = 130;
    /// A port's peer has stopped sending flow control packets.
    pub const FLOW_CONTROL: u16 = 131;
    /// A management packet had the wrong M_Key.
    pub const BAD_M_KEY: u16 = 256;
    /// A packet had a P_Key that its receiver lacks.
    pub const BAD_P_KEY: u16 = 257;
    /// A datagram had the wrong Q_Key.
    pub const BAD_Q_KEY: u16 = 258;
    /// A switch's port filtered out a packet for its P_Key.
    pub const BAD_P_KEY_AT_SWITCH: u16 = 259;

    /// What the trap means, or `None` for one that tells of no trouble.
    pub fn meaning(number: u16) -> Option<&'static str> {
        Some(match number {
            LINK_STATE => "a link changed its state",
            LINK_INTEGRITY => "too many physical errors",
            BUFFER_OVERRUN => "too many buffer overruns",
            FLOW_CONTROL => "flow control updates stopped",
            BAD_M_KEY => "bad M_Key",
            BAD_P_KEY | BAD_P_KEY_AT_SWITCH => "bad P_Key",
            BAD_Q_KEY => "bad Q_Key",
            _ => return None,
        })
    }
}
