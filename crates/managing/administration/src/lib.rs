//! The subnet administrator (SA), which answers hosts' questions about paths and groups.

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
