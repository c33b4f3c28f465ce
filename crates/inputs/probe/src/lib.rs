//! Sends RDMA traffic between pairs of adapters, and measures it.

mod verbs;

pub use verbs::{
    Adapter, Address, Direction, Endpoint, Gid, GidKind, LocalPorts, Outcome, SkipReason,
    SkippedPort, Turn, UsablePort, VerbsError, Workload, local_ports, usable_ports,
};
