//! The terms that every other crate speaks: topology, counters, frames, windows and findings.
//!
//! Nothing here reads or writes anything.

pub mod amounts;
mod attachment;
mod cabling;
pub mod catalogue;
mod collector;
mod counter;
mod event;
pub mod fabric;
mod finding;
mod forwarding;
mod frame;
pub mod hostlist;
mod ids;
mod labels;
mod layout;
pub mod limits;
mod manager;
mod manager_files;
mod measures;
mod nccl;
mod netdev;
mod node;
mod physical;
mod planes;
mod port;
mod probe;
mod rate;
mod repair;
mod report;
pub mod text;
pub mod time;
mod topology;
mod window;
mod windower;

pub use attachment::{AbsentAdapter, Attachment, PcieHop, Purpose, pci_card};
pub use cabling::{Cable, CableEnd};
pub use collector::{Collector, Needs, Problem};
pub use counter::{Bucket, Counter, CounterSet, Fault, Role, SeriesKind, Signal, Unit};
pub use event::{Event, EventKind};
pub use fabric::tofu;
pub use finding::{Branch, Confidence, Episode, Finding, FindingState, Severity};
pub use forwarding::{Lft, Mft, NO_ROUTE, Sl2Vl};
pub use frame::Frame;
pub use ids::{Guid, Identity, Lid, MELLANOX_VENDOR_ID, NodeId, PortId, PortKey, PortRef};
pub use layout::{Layout, Owner, Process, Subject};
pub use manager::Manager;
pub use manager_files::{
    LogEntry, LogLocator, Logged, LoggedPort, ManagerFiles, ManagerLog, SettingsFile, trap,
};
pub use nccl::{
    NcclCompletion, NcclEvent, NcclFiles, NcclHost, NcclLine, NcclLog, NcclSample, NcclTimings,
    NcclTrouble, NcclWarning,
};
pub use netdev::{Neighbour, Netdev, roce_mtu};
pub use node::{LocalDevice, Node, NodeKind, Pcie};
pub use physical::{
    Fec, LastDrop, Limits, Measure, Medium, Module, ModuleFaults, Physical, Side, Trouble,
};
pub use port::{LinkLayer, Port, PortState, physical_state};
pub use probe::{AbsentRank, Latency, Operation, Pair, PairFailure, PortActivity, Probe};
pub use rate::{Rate, Speed};
pub use repair::{Place, Repair};
pub use report::{Coverage, Family, Report, Shape, Skipped};
pub use time::{Nanos, Span};
pub use topology::{TooLarge, Topology};
pub use window::{Change, Load, Queue, Window};
pub use windower::Windower;
