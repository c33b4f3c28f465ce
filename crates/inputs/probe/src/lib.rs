//! Sends RDMA traffic between pairs of adapters and measures it, and lets ranks meet to do so.

pub mod meeting;
mod verbs;

pub use verbs::{
    Adapter, Address, Direction, Endpoint, Gid, GidKind, LocalPorts, Outcome, SkipReason,
    SkippedPort, Turn, UsablePort, VerbsError, Workload, local_ports, usable_ports,
};
