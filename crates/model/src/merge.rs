//! Adding one topology's knowledge to another.

use crate::{Identity, Kind, Lid, LinkLayer, Node, NodeId, Port, PortId, Topology};
use rustc_hash::{FxHashMap, FxHashSet};

/// Fills what `$ours` does not know from `$theirs`.
macro_rules! fill {
    ($ours:expr, $theirs:expr, $($field:ident),+) => {
        $(if $ours.$field.is_none() { $ours.$field = $theirs.$field.clone(); })+
    };
}

impl Topology {
    /// Adds `other` and returns the new id of each of its ports.
    ///
    /// What is already known wins; each disagreement is described in `conflicts`.
    pub fn merge(&mut self, other: &Topology, conflicts: &mut Vec<String>) -> Vec<PortId> {
        let by_lid: FxHashMap<Lid, NodeId> = match other.nodes().iter().any(|node| lid_alone(node).is_some()) {
            true => self.ports().iter().flat_map(|port| port.lids().map(|lid| (lid, port.node))).collect(),
            false => FxHashMap::default(),
        };
        let mut nodes = Vec::new();
        let mut seen = FxHashSet::default();
        for theirs in other.nodes() {
            let known = match lid_alone(theirs) {
                Some(lid) => by_lid.get(&lid).copied().or(self.find(&theirs.id)),
                // A repeated GUID stays two nodes.
                None if !seen.insert(&theirs.id) => None,
                None => self.counterpart(theirs, other),
            };
            let node = known.unwrap_or_else(|| self.add_node(theirs.id.clone(), theirs.kind));
            self[node].known_by_port |= known.is_none() && theirs.known_by_port;
            fill_node(&mut self[node], theirs);
            nodes.push(node);
        }
        let ports: Vec<PortId> =
            other.ports().iter().map(|port| self.port(nodes[port.node.index()], port.number)).collect();
        for (&port, theirs) in ports.iter().zip(other.ports()) {
            if let (Some(ours), Some(rate)) = (self[port].rate, theirs.rate)
                && (ours.slower_than(rate) || rate.slower_than(ours))
            {
                conflicts.push(format!("{} runs at {rate}, not {ours}", self.label(port)));
            }
            if let (Some(ours), Some(lid)) = (self[port].lid, theirs.lid)
                && ours != lid
            {
                conflicts.push(format!("{} has LID {lid}, not {ours}", self.label(port)));
            }
            if let (None, Some(guid)) = (self[port].guid, theirs.guid) {
                self.set_port_guid(port, guid);
            }
            fill_port(&mut self[port], theirs);
        }
        for (a, b) in other.links().map(|(a, b)| (ports[a.index()], ports[b.index()])) {
            if !self.connect(a, b) {
                conflicts.push(format!("{} is cabled to {}", self.label(a), self.label(b)));
            }
        }
        fill!(self, other, managers, adaptive, tofu_extent);
        self.simulated |= other.simulated;
        self.damaged |= other.damaged;
        ports
    }

    fn counterpart(&self, theirs: &Node, other: &Topology) -> Option<NodeId> {
        let by_port =
            || theirs.ports().find_map(|port| self.find_port_guid(other[port].guid?)).map(|port| self[port].node);
        match theirs.id {
            Identity::Guid(guid) if theirs.known_by_port => by_port().or(self.find_guid(guid)),
            _ => self.find(&theirs.id).or_else(|| by_port().filter(|&node| self[node].known_by_port)),
        }
    }
}

fn lid_alone(node: &Node) -> Option<Lid> {
    let Identity::Named(name) = &node.id else { return None };
    Lid::assigned(name.strip_prefix("lid:")?.parse().ok()?)
}

fn fill_node(ours: &mut Node, theirs: &Node) {
    fill!(ours, theirs, alias, system, local, firmware, board, model, pcie, lane_map, path_levels);
    if ours.table.as_ref().is_none_or(|table| table.damaged) && theirs.table.is_some() {
        ours.table = theirs.table.clone();
    }
    if ours.description.is_empty() {
        ours.description = theirs.description.clone();
    }
    if ours.device_id == 0 {
        (ours.vendor_id, ours.device_id) = (ours.vendor_id.max(theirs.vendor_id), theirs.device_id);
    }
    // An input that does not say what a node is calls it an adapter.
    if ours.kind == Kind::Adapter && ours.ports.iter().flatten().next().is_none() {
        ours.kind = theirs.kind;
    }
    ours.port_count = ours.port_count.max(theirs.port_count);
    ours.enhanced_port0 |= theirs.enhanced_port0;
}

fn fill_port(ours: &mut Port, theirs: &Port) {
    if ours.rate.is_none() {
        fill!(ours, theirs, stated_gbps);
    }
    fill!(
        ours,
        theirs,
        lid,
        rate,
        best,
        state,
        physical,
        mtu,
        lanes,
        tick,
        manager_lid,
        capabilities,
        label,
        partitions,
        weights
    );
    ours.lmc = ours.lmc.max(theirs.lmc);
    ours.silent_peer |= theirs.silent_peer;
    if ours.link_layer == LinkLayer::Infiniband {
        ours.link_layer = theirs.link_layer;
    }
    if ours.gids.is_empty() {
        ours.gids = theirs.gids.clone();
    }
}
