//! Bandwidth and latency over reliable connections, through libibverbs.
//!
//! Each port is opened once as an [`Adapter`]. For each partner it makes an [`Endpoint`], whose
//! [`Address`] reaches the partner by other means. Both then call [`Endpoint::measure`].

mod adapter;
mod address;
mod bandwidth;
mod connection;
mod endpoint;
mod error;
mod ffi;
mod latency;
mod library;
mod memory;
mod numa;
mod pattern;
mod ports;
mod queues;
mod requests;
mod session;
mod workload;

pub use adapter::Adapter;
pub use address::{Address, Gid, GidKind};
pub use endpoint::Endpoint;
pub use error::VerbsError;
pub use ports::{LocalPorts, SkipReason, SkippedPort, UsablePort, local_ports, usable_ports};
pub use workload::{Direction, Outcome, Turn, Workload};
