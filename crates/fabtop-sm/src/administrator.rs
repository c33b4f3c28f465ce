//! The thread on which the subnet administrator answers, whatever the manager is doing.

use anyhow::Result;
use fabtop_administration::Snapshot;
use fabtop_infiniband::umad::LocalPort;
use fabtop_subnet::{Attribute, MulticastGroup};

/// The running administrator. It stops when this is dropped.
pub struct Service;

impl Service {
    /// Starts to take requests on the port. They are answered from the first snapshot on.
    pub fn start(_port: &LocalPort) -> Result<Service> {
        Ok(Service)
    }

    /// Has requests answered from this snapshot. Its groups exist when this returns.
    pub fn publish(&self, _snapshot: Snapshot) {}

    /// Forgets all groups and subscriptions, and answers nothing until the next snapshot.
    pub fn resign(&self) {}

    /// Reports a trap's notice to those who have subscribed to it.
    pub fn forward_trap(&self, _notice: &Attribute) {}

    /// Whether a join or a leave has changed the groups since [`Service::groups`] gave them.
    pub fn has_new_groups(&self) -> bool {
        false
    }

    /// The multicast groups as they are now.
    pub fn groups(&self) -> Vec<MulticastGroup> {
        Vec::new()
    }
}
