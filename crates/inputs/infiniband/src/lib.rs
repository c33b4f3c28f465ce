//! The live subnet, read by management datagrams (MADs).
//!
//! [`umad`] opens a local port, a [`client::Client`] sends requests through it, and a [`Fabric`]
//! discovers the subnet, sweeps its counters and follows its changes. Nothing here writes to a
//! device, except [`Fabric::reset`].

pub mod client;
mod discovery;
mod error;
mod fabric;
mod follow;
mod own_port;
pub mod performance;
pub mod port_info;
mod queries;
mod sweep;
#[cfg(test)]
mod testing;
pub mod umad;
mod vendor;
pub mod wire;

pub use discovery::own_port_guid;
pub use error::{Error, PortError};
pub use fabric::{DiscoveryOptions, Fabric};
pub use own_port::OwnPort;
