//! The subnet administrator (SA), which answers hosts' questions about paths and groups.
//!
//! An [`Administrator`] takes a request's bytes and gives those of its reply. It has no port and
//! no clock of its own. Any host can send any bytes, so all that a request can cost is bounded.

mod administrator;
mod allowance;
mod events;
mod groups;
mod records;
mod request;
mod selection;
#[cfg(test)]
mod tests;
mod totals;
mod view;
mod wire;

pub use administrator::{Administrator, Answer};
pub use events::{REPORT_TIMEOUT, Report};
pub use records::TableRead;
pub use request::Peer;
pub use totals::Totals;
pub use wire::{CLASS_VERSION, REQUEST_METHODS};

use fabtop_model::Manager;
use fabtop_opensm::{Options, Partitions};
use fabtop_subnet::Subnet;
use std::sync::Arc;

/// The subnet as a sweep left it, from which the administrator answers until the next.
pub struct Snapshot {
    /// Its nodes, ports and planned routes.
    pub subnet: Subnet,
    /// The options of `opensm.conf`.
    pub options: Arc<Options>,
    /// Its partitions.
    pub partitions: Arc<Partitions>,
    /// Its managers, with this one first.
    pub managers: Vec<Manager>,
}
