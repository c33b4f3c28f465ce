//! Adding one topology's knowledge to another.

mod interfaces;
mod managers;
#[cfg(test)]
mod tests;

pub use interfaces::cabled_interface;

use crate::fill::{fill, fill_node, fill_port};
use crate::probes;
use fabtop_model::{Identity, Lid, Node, NodeId, Port, PortId, Rate, Topology};
use interfaces::{Interfaces, Joins};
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
    Merger::default().merge(ours, theirs, conflicts)
}

/// Adds many topologies to one and the same, without searching all of that for each.
#[derive(Default)]
pub struct Merger {
    /// It is made when the first of Ethernet's ports is added.
    interfaces: Option<Interfaces>,
}

impl Merger {
    /// Does what [`merge`] does.
    pub fn merge(
        &mut self,
        ours: &mut Topology,
        theirs: &Topology,
        conflicts: &mut Vec<Conflict>,
    ) -> Vec<PortId> {
        if !interfaces::has_any(theirs) {
            return merge_joined(ours, theirs, &Joins::default(), conflicts);
        }

        let interfaces = self.interfaces.get_or_insert_with(|| Interfaces::of(ours));
        let joins = interfaces.join(ours, theirs);
        let ports = merge_joined(ours, theirs, &joins, conflicts);

        interfaces.enter(ours, ports.iter().copied());
        ports
    }
}

fn merge_joined(
    ours: &mut Topology,
    theirs: &Topology,
    joins: &Joins,
    conflicts: &mut Vec<Conflict>,
) -> Vec<PortId> {
    ours.unmanaged_subnets = managers::unmanaged_subnets(ours);

    let nodes = merge_nodes(ours, theirs, joins);

    let mut ports = Vec::with_capacity(theirs.ports().len());
    for their_port in theirs.ports() {
        let port = match joins.stand_ins.get(&their_port.node) {
            Some(&port) => port,
            None => ours.keyed_port(nodes[their_port.node.index()], &their_port.key()),
        };
        merge_port(ours, port, their_port, conflicts);
        ports.push(port);
    }

    for (near, far) in theirs.links() {
        let near = ports[near.index()];
        let far = ports[far.index()];
        let has_bond = interfaces::is_bond(&ours[near]) || interfaces::is_bond(&ours[far]);

        if !ours.connect(near, far) && !has_bond {
            conflicts.push(Conflict::Cable([ours.label(near), ours.label(far)]));
        }
    }

    managers::merge(ours, theirs);
    ours.manager_files.add(&theirs.manager_files);
    ours.nccl.add(&theirs.nccl);
    probes::merge(ours, theirs, &ports);
    // Static routes rule stalls out, which is safe only if no subnet routes adaptively.
    ours.adaptive = ours.adaptive.max(theirs.adaptive);
    fill(&mut ours.extent, &theirs.extent);
    ours.simulated |= theirs.simulated;
    ours.damaged |= theirs.damaged;

    for (host, absent) in &theirs.local_hosts {
        let entry = ours.local_hosts.entry(host.clone());
        entry.or_insert_with(|| absent.clone());
    }

    ports
}

/// Returns the id in `ours` of each node of `theirs`.
fn merge_nodes(ours: &mut Topology, theirs: &Topology, joins: &Joins) -> Vec<NodeId> {
    let mut by_lid = FxHashMap::default();
    if theirs.nodes().iter().any(|node| lid_alone(node).is_some()) {
        by_lid = nodes_by_lid(ours);
    }

    let mut nodes = Vec::new();
    let mut seen = FxHashSet::default();

    for (id, their_node) in theirs.node_ids().zip(theirs.nodes()) {
        if let Some(&port) = joins.stand_ins.get(&id) {
            nodes.push(ours[port].node);
            continue;
        }

        let is_repeated = !seen.insert(&their_node.id);

        let known = if let Some(lid) = lid_alone(their_node) {
            by_lid.get(&lid).copied().or(ours.find(&their_node.id))
        } else if is_repeated {
            // A GUID that a fabric repeats stays two nodes.
            None
        } else {
            counterpart(ours, theirs, their_node).or(joins.switches.get(&id).copied())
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

/// The node that answers to each LID. A LID that several subnets use names no node.
fn nodes_by_lid(topology: &Topology) -> FxHashMap<Lid, NodeId> {
    let mut nodes = FxHashMap::default();
    let mut ambiguous = FxHashSet::default();

    for port in topology.ports() {
        if lid_alone(&topology[port.node]).is_some() {
            continue;
        }

        for lid in port.lids() {
            let previous = nodes.insert(lid, port.node);
            if previous.is_some_and(|node| node != port.node) {
                ambiguous.insert(lid);
            }
        }
    }

    nodes.retain(|lid, _| !ambiguous.contains(lid));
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
