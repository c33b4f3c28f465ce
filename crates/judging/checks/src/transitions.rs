//! The links that go and come while a check watches.

use fabtop_model::{PortId, PortState, Topology};
use std::sync::Arc;

/// The last whole topology that a check was shown.
#[derive(Default)]
pub struct LastTopology(Option<Arc<Topology>>);

impl LastTopology {
    /// Takes the topology of the next window, and returns the one before it if that differs.
    pub fn replace(&mut self, now: &Arc<Topology>) -> Option<Arc<Topology>> {
        if now.damaged {
            return None;
        }

        let before = self.0.replace(now.clone())?;
        (!Arc::ptr_eq(&before, now)).then_some(before)
    }
}

/// Whether the link at a port of `known` is gone `now`.
///
/// A cable that was moved, or whose device was replaced, is not missing: one end has another.
pub fn is_missing(known: &Topology, port: PortId, now: &Topology) -> bool {
    let counterpart = |end| Some(&now[now.find_port(&known.reference(end))?]);
    let is_cabled = |end| counterpart(end).is_some_and(|end| end.peer.is_some());

    match known[port].peer {
        Some(peer) => !is_cabled(port) && !is_cabled(peer),
        None => counterpart(port).is_some_and(|port| port.state == Some(PortState::Down)),
    }
}

/// One end of each cable of `full` that has neither of its ends cabled in `other`.
pub fn cables_lacking(full: &Topology, other: &Topology) -> Vec<PortId> {
    // An input without cables, such as one host's own, says nothing of them.
    if other.links().next().is_none() {
        return Vec::new();
    }

    full.links()
        .map(|(near, _)| near)
        .filter(|&near| is_missing(full, near, other))
        .collect()
}
