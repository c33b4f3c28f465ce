//! The things that a pair's traffic depends on, any of which may be at fault.

use fabtop_model::{NodeId, PortId, Topology};
use fabtop_routing::{End, path};

/// Something that traffic crosses. A trunk is a link between two switches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// An adapter's port and its cable, for the data that it sends.
    Send(PortId),
    /// An adapter's port and its cable, for the data that it receives.
    Receive(PortId),
    /// An adapter's port and its cable, in either direction.
    Adapter(PortId),
    /// A trunk, for the data that this port sends.
    Trunk(PortId),
    /// A trunk in either direction, by the end with the lower id.
    Cable(PortId),
    /// All the trunks of a leaf, for the data that leaves it.
    OutOf(NodeId),
    /// All the trunks of a leaf, for the data that enters it.
    Into(NodeId),
    /// A whole switch.
    Switch(NodeId),
}

impl Part {
    /// The adapter's port, if this is part of an adapter.
    pub fn adapter(self) -> Option<PortId> {
        match self {
            Part::Send(port) | Part::Receive(port) | Part::Adapter(port) => Some(port),
            _ => None,
        }
    }

    /// The switch, if this stands for many of its links.
    pub fn switch(self) -> Option<NodeId> {
        match self {
            Part::OutOf(node) | Part::Into(node) | Part::Switch(node) => Some(node),
            _ => None,
        }
    }

    /// The same thing without a direction.
    pub fn undirected(self, topology: &Topology) -> Part {
        match self {
            Part::Send(port) | Part::Receive(port) => Part::Adapter(port),
            Part::Trunk(port) => Part::Cable(port.min(topology[port].peer.unwrap_or(port))),
            Part::Into(leaf) => Part::OutOf(leaf),
            other => other,
        }
    }
}

/// The switch to which an adapter's port is cabled.
pub fn leaf(topology: &Topology, port: PortId) -> Option<NodeId> {
    let far_node = topology.far_node(port);
    far_node.filter(|&node| topology[node].is_switch())
}

/// The sending ports of the trunks from one adapter to another, if they are known.
pub(crate) fn trunks(topology: &Topology, from: PortId, to: PortId) -> Option<Vec<PortId>> {
    let first_leaf = leaf(topology, from);
    let share_a_leaf = first_leaf.is_some() && first_leaf == leaf(topology, to);
    if share_a_leaf || topology[from].peer == Some(to) {
        return Some(Vec::new());
    }

    // Adaptive switches keep tables too, and do not follow them.
    if first_leaf.is_none() || topology.adaptive == Some(true) {
        return None;
    }

    let mut route = path(topology, from, to, topology[to].lid?);
    if route.end != End::Arrived {
        return None;
    }

    route.hops.pop();
    route.hops.retain(|&hop| hop != from);
    Some(route.hops)
}

/// All that the data from one adapter to another is known to cross.
pub(crate) fn one_way(topology: &Topology, from: PortId, to: PortId) -> Vec<Part> {
    let mut parts = vec![Part::Send(from), Part::Receive(to)];
    let (Some(first), Some(last)) = (leaf(topology, from), leaf(topology, to)) else {
        return parts;
    };

    parts.push(Part::Switch(first));
    if first == last {
        return parts;
    }

    parts.extend([Part::OutOf(first), Part::Into(last), Part::Switch(last)]);
    for trunk in trunks(topology, from, to).unwrap_or_default() {
        parts.push(Part::Trunk(trunk));

        let switch = topology[trunk].node;
        if switch != first {
            parts.push(Part::Switch(switch));
        }
    }

    parts
}

/// All that a message and its answer are known to cross.
pub(crate) fn round_trip(topology: &Topology, from: PortId, to: PortId) -> Vec<Part> {
    let mut parts = one_way(topology, from, to);
    parts.extend(one_way(topology, to, from));

    for part in &mut parts {
        *part = part.undirected(topology);
    }

    parts.sort_unstable();
    parts.dedup();
    parts
}
