//! A node's health, from what its own sysfs or `ibstat` says of its adapters.
//!
//! No cable is in view, so a port is held to the host's other ports, or to what the user expects.

mod absent;
mod adapter_missing;
mod down;
mod elsewhere;
mod expected;
mod host_setup;
mod hosts;
mod pcie;
mod rate;
mod roce_settings;
#[cfg(test)]
mod tests;

pub use absent::VANISHED;
pub use adapter_missing::{ADAPTERS, ports_accounted_for};
pub use host_setup::HOST_SETUP;
pub use hosts::{is_seen_from_host, virtual_and_management_ports};
pub use pcie::slow_pcie_links;
pub use rate::slow_ports;
