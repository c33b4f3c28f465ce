//! Adding one topology's knowledge to another.

use fabtop_model::{
    Identity, Lid, LinkLayer, Node, NodeId, NodeKind, Port, PortId, Rate, Topology,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;

/// Something that the added topology says, and that the first contradicts.
#[derive(Clone, Debug, PartialEq)]
pub enum Conflict {
    /// A port has another rate.
    Rate {
        /// The port's label.
        port: String,
        /// The rate that was kept.
        kept: Rate,
        /// The rate in the added topology.
        other: Rate,
    },
    /// A port has another LID.
    Lid {
        /// The port's label.
        port: String,
        /// The LID that was kept.
        kept: Lid,
        /// The LID in the added topology.
        other: Lid,
    },
    /// A cable, given by the labels of its ends, joins ports of which one is cabled elsewhere.
    Cable([String; 2]),
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Conflict::Rate { port, kept, other } => write!(f, "{port} runs at {other}, not {kept}"),
            Conflict::Lid { port, kept, other } => write!(f, "{port} has LID {other}, not {kept}"),
            Conflict::Cable([near, far]) => write!(f, "{near} is cabled to {far}"),
        }
    }
}

/// Adds `theirs` to `ours`, and returns the id that each of its ports has there.
///
/// What is already known wins, and each disagreement is added to `conflicts`.
pub fn merge(ours: &mut Topology, theirs: &Topology, conflicts: &mut Vec<Conflict>) -> Vec<PortId> {
    note_unmanaged_subnet(ours);

    let nodes = merge_nodes(ours, theirs);

    let mut ports = Vec::with_capacity(theirs.ports().len());
    for their_port in theirs.ports() {
        let port = ours.keyed_port(nodes[their_port.node.index()], &their_port.key());
        merge_port(ours, port, their_port, conflicts);
        ports.push(port);
    }

    for (near, far) in theirs.links() {
        let near = ports[near.index()];
        let far = ports[far.index()];
        if !ours.connect(near, far) {
            conflicts.push(Conflict::Cable([ours.label(near), ours.label(far)]));
        }
    }

    merge_managers(ours, theirs);
    fill(&mut ours.adaptive, &theirs.adaptive);
    fill(&mut ours.extent, &theirs.extent);
    ours.simulated |= theirs.simulated;
    ours.damaged |= theirs.damaged;

    ports
}

/// Returns the id in `ours` of each node of `theirs`.
fn merge_nodes(ours: &mut Topology, theirs: &Topology) -> Vec<NodeId> {
    let mut by_lid: FxHashMap<Lid, NodeId> = FxHashMap::default();
    if theirs.nodes().iter().any(|node| lid_alone(node).is_some()) {
        for port in ours.ports() {
            by_lid.extend(port.lids().map(|lid| (lid, port.node)));
        }
    }

    let mut nodes = Vec::new();
    let mut seen = FxHashSet::default();

    for their_node in theirs.nodes() {
        let is_repeated = !seen.insert(&their_node.id);

        let known = if let Some(lid) = lid_alone(their_node) {
            by_lid.get(&lid).copied().or(ours.find(&their_node.id))
        } else if is_repeated {
            // A GUID that a fabric repeats stays two nodes.
            None
        } else {
            counterpart(ours, theirs, their_node)
        };

        let node = known.unwrap_or_else(|| {
            let node = ours.add_node(their_node.id.clone(), their_node.kind);
            ours[node].known_by_port = their_node.known_by_port;
            node
        });
        fill_node(&mut ours[node], their_node);
        nodes.push(node);
    }

    nodes
}

/// The node of `ours` that is the same device. Either side may know it only by a port's GUID.
fn counterpart(ours: &Topology, theirs: &Topology, their_node: &Node) -> Option<NodeId> {
    let by_port_guid = || {
        let guids = their_node.ports().filter_map(|port| theirs[port].guid);
        let port = guids.filter_map(|guid| ours.find_port_guid(guid)).next()?;
        Some(ours[port].node)
    };

    if their_node.known_by_port
        && let Some(guid) = their_node.id.guid()
    {
        return by_port_guid().or(ours.find_guid(guid));
    }

    if let Some(node) = ours.find(&their_node.id) {
        return Some(node);
    }
    by_port_guid().filter(|&node| ours[node].known_by_port)
}

/// The LID of a node of which nothing else is known.
fn lid_alone(node: &Node) -> Option<Lid> {
    let Identity::Named(name) = &node.id else {
        return None;
    };

    let number = name.strip_prefix("lid:")?.parse().ok()?;
    Lid::assigned(number)
}

fn merge_port(ours: &mut Topology, port: PortId, theirs: &Port, conflicts: &mut Vec<Conflict>) {
    if let Some(kept) = ours[port].rate
        && let Some(other) = theirs.rate
        && (kept.slower_than(other) || other.slower_than(kept))
    {
        let port = ours.label(port);
        conflicts.push(Conflict::Rate { port, kept, other });
    }

    if let Some(kept) = ours[port].lid
        && let Some(other) = theirs.lid
        && kept != other
    {
        let port = ours.label(port);
        conflicts.push(Conflict::Lid { port, kept, other });
    }

    if ours[port].guid.is_none()
        && let Some(guid) = theirs.guid
    {
        ours.set_port_guid(port, guid);
    }

    fill_port(&mut ours[port], theirs);
}

/// A switch of a topology in which managers were looked for, and none was found.
fn unmanaged_switch(topology: &Topology) -> Option<Identity> {
    if !topology.managers.as_ref()?.is_empty() {
        return None;
    }

    let switch = topology.switches().next()?;
    Some(topology[switch].id.clone())
}

/// An empty list of managers speaks of one subnet, and must not spread to those that are added.
fn note_unmanaged_subnet(topology: &mut Topology) {
    if topology.unmanaged_subnets.is_empty() {
        topology
            .unmanaged_subnets
            .extend(unmanaged_switch(topology));
    }
}

fn merge_managers(ours: &mut Topology, theirs: &Topology) {
    if theirs.unmanaged_subnets.is_empty() {
        ours.unmanaged_subnets.extend(unmanaged_switch(theirs));
    } else {
        ours.unmanaged_subnets
            .extend_from_slice(&theirs.unmanaged_subnets);
    }

    let Some(their_managers) = &theirs.managers else {
        return;
    };

    let managers = ours.managers.get_or_insert_default();
    for manager in their_managers {
        if managers
            .iter()
            .all(|known| known.port_guid != manager.port_guid)
        {
            managers.push(manager.clone());
        }
    }
}

/// Takes their value where ours is not known.
fn fill<T: Clone>(ours: &mut Option<T>, theirs: &Option<T>) {
    if ours.is_none() {
        ours.clone_from(theirs);
    }
}

/// Gives a node what only `theirs` knows of it.
pub(crate) fn fill_node(ours: &mut Node, theirs: &Node) {
    fill(&mut ours.alias, &theirs.alias);
    fill(&mut ours.system, &theirs.system);
    fill(&mut ours.local, &theirs.local);
    fill(&mut ours.firmware, &theirs.firmware);
    fill(&mut ours.board, &theirs.board);
    fill(&mut ours.model, &theirs.model);
    fill(&mut ours.pcie, &theirs.pcie);
    fill(&mut ours.sl2vl, &theirs.sl2vl);
    fill(&mut ours.path_sls, &theirs.path_sls);

    let lacks_whole_lft = ours.lft.as_ref().is_none_or(|lft| lft.damaged);
    if lacks_whole_lft && theirs.lft.is_some() {
        ours.lft = theirs.lft.clone();
    }

    if ours.description.is_empty() {
        ours.description = theirs.description.clone();
    }

    if ours.device_id == 0 {
        ours.vendor_id = ours.vendor_id.max(theirs.vendor_id);
        ours.device_id = theirs.device_id;
    }

    // An input that does not say what a node is calls it an adapter.
    if ours.kind == NodeKind::Adapter && !ours.has_ports() {
        ours.kind = theirs.kind;
    }

    ours.port_count = ours.port_count.max(theirs.port_count);
    ours.enhanced_port0 |= theirs.enhanced_port0;
}

/// Gives a port what only `theirs` knows of it, apart from its GUID and its cable.
pub(crate) fn fill_port(ours: &mut Port, theirs: &Port) {
    if ours.rate.is_none() {
        fill(&mut ours.stated_gbps, &theirs.stated_gbps);
    }

    fill(&mut ours.lid, &theirs.lid);
    fill(&mut ours.rate, &theirs.rate);
    fill(&mut ours.max_enabled_rate, &theirs.max_enabled_rate);
    fill(&mut ours.state, &theirs.state);
    fill(&mut ours.physical_state, &theirs.physical_state);
    fill(&mut ours.mtu, &theirs.mtu);
    fill(&mut ours.operational_vls, &theirs.operational_vls);
    fill(&mut ours.tick, &theirs.tick);
    fill(&mut ours.sm_lid, &theirs.sm_lid);
    fill(&mut ours.capability_mask, &theirs.capability_mask);
    fill(&mut ours.label, &theirs.label);
    fill(&mut ours.pkeys, &theirs.pkeys);
    fill(&mut ours.vl_arbitration, &theirs.vl_arbitration);

    ours.lmc = ours.lmc.max(theirs.lmc);
    ours.silent_peer |= theirs.silent_peer;

    if ours.link_layer == LinkLayer::default() {
        ours.link_layer = theirs.link_layer;
    }

    if ours.gids.is_empty() {
        ours.gids = theirs.gids.clone();
    }
}
