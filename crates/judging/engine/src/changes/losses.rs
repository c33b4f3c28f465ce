//! Links that a topology lacks, gathered by their cause.
//!
//! A switch that goes takes its links with it, and every node that was reached only through it.
//! That is one loss. So are the adapters of one host.

use crate::detection::cable_ends;
use fabtop_model::text::{count, listed};
use fabtop_model::{LinkLayer, NodeId, PortId, PortState, Topology, hostlist};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

const MAX_NAMED: usize = 4;

/// The PortPhysicalState of a port that was switched off.
const DISABLED: u8 = 3;

/// What is at the root of a loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossKind {
    /// One link, whose ends are both still there.
    Link,
    /// Adapters of one host.
    Adapters,
    /// Switches that were cabled to each other.
    Switches,
}

/// Links that are missing for one cause. Its ids are those of the topology that has them.
#[derive(Clone, Debug)]
pub struct Loss {
    /// What is at its root.
    pub kind: LossKind,
    /// The missing switches or adapters at its root, in the order of their ids.
    pub nodes: Vec<NodeId>,
    /// One end of each missing link.
    pub links: Vec<PortId>,
    /// The ends of those links whose nodes are still there.
    pub edge: Vec<PortId>,
}

/// One end of each link. An active port whose far end is not known is a link too, as on a host.
pub fn links(topology: &Topology) -> impl Iterator<Item = PortId> + '_ {
    topology.port_ids().filter(|&id| {
        let port = &topology[id];
        let is_active = port.state == Some(PortState::Active);

        match port.peer {
            Some(peer) => id < peer,
            None => is_active && !port.is_management() && !port.silent_peer,
        }
    })
}

/// Gathers `missing`, which are links of `full` that `other` lacks.
///
/// Switches that border on no switch of `other` are left out. They are a subnet that was not read.
pub fn losses(full: &Topology, missing: &[PortId], other: &Topology) -> Vec<Loss> {
    let is_gone = gone_nodes(full, missing, other);
    let mut untaken: FxHashSet<PortId> = missing.iter().copied().collect();
    let mut seen = vec![false; is_gone.len()];
    let mut losses = Vec::new();

    for switch in full.switches() {
        if is_gone[switch.index()] && !seen[switch.index()] {
            let nodes = gone_with(full, switch, &is_gone, &mut seen);
            let loss = gather(full, LossKind::Switches, nodes, &is_gone, &mut untaken);

            if loss.edge.iter().any(|&end| full.node_of(end).is_switch()) {
                losses.push(loss);
            }
        }
    }

    let mut by_host: BTreeMap<String, Vec<NodeId>> = BTreeMap::new();
    for node in full.node_ids() {
        if is_gone[node.index()] && !seen[node.index()] {
            by_host.entry(full[node].host()).or_default().push(node);
        }
    }
    for nodes in by_host.into_values() {
        let loss = gather(full, LossKind::Adapters, nodes, &is_gone, &mut untaken);
        losses.push(loss);
    }

    for &port in missing.iter().filter(|port| untaken.contains(port)) {
        losses.push(Loss {
            kind: LossKind::Link,
            nodes: Vec::new(),
            links: vec![port],
            edge: cable_ends(full, port),
        });
    }

    losses
}

/// By node of `full`, whether it has a missing link and is out of sight in `other`.
fn gone_nodes(full: &Topology, missing: &[PortId], other: &Topology) -> Vec<bool> {
    let mut is_gone = vec![false; full.nodes().len()];

    for &port in missing {
        let was_cabled = full[port].peer.is_some();

        for end in cable_ends(full, port) {
            is_gone[full[end].node.index()] = match other.find(&full.node_of(end).id) {
                Some(node) => was_cabled && other[node].ports().all(|p| other[p].peer.is_none()),
                None => true,
            };
        }
    }

    is_gone
}

/// `first` and every gone node that gone nodes connect it to.
fn gone_with(full: &Topology, first: NodeId, is_gone: &[bool], seen: &mut [bool]) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    let mut waiting = vec![first];
    seen[first.index()] = true;

    while let Some(node) = waiting.pop() {
        nodes.push(node);

        for far in full[node].ports().filter_map(|port| full.far_node(port)) {
            if is_gone[far.index()] && !seen[far.index()] {
                seen[far.index()] = true;
                waiting.push(far);
            }
        }
    }

    nodes
}

/// The loss of these nodes, whose links it takes out of `untaken`.
fn gather(
    full: &Topology,
    kind: LossKind,
    mut nodes: Vec<NodeId>,
    is_gone: &[bool],
    untaken: &mut FxHashSet<PortId>,
) -> Loss {
    let mut links = Vec::new();
    let mut edge = Vec::new();

    for port in nodes.iter().flat_map(|&node| full[node].ports()) {
        let ends = cable_ends(full, port);
        let Some(link) = ends.iter().find_map(|end| untaken.take(end)) else {
            continue;
        };

        links.push(link);
        edge.extend(ends.iter().filter(|&&end| !is_gone[full[end].node.index()]));
    }

    nodes.retain(|&node| kind == LossKind::Adapters || full[node].is_switch());
    nodes.sort_by_key(|&node| &full[node].id);

    Loss {
        kind,
        nodes,
        links,
        edge,
    }
}

/// Whether in `other` this port of `full` has a link, though nothing is known of its far end.
pub fn is_silent(full: &Topology, end: PortId, other: &Topology) -> bool {
    other.find_port(&full.reference(end)).is_some_and(|port| {
        let port = &other[port];
        port.peer.is_none() && (port.silent_peer || port.state > Some(PortState::Down))
    })
}

/// Whether in `other` somebody has switched this port of `full` off.
pub fn is_disabled(full: &Topology, end: PortId, other: &Topology) -> bool {
    let port = other.find_port(&full.reference(end));
    port.is_some_and(|port| {
        let port = &other[port];

        // RoCE says "disabled" also when there is no signal.
        let is_meant = port.link_layer != LinkLayer::Ethernet || port.is_switched_on == Some(false);
        port.physical_state == Some(DISABLED) && is_meant
    })
}

impl Loss {
    /// What is missing, in words.
    pub fn location(&self, full: &Topology) -> String {
        match (self.kind, &self.links[..]) {
            (LossKind::Link | LossKind::Adapters, &[only]) => {
                full.link_label(cable_ends(full, only)[0], "<->")
            }
            (LossKind::Adapters, _) if self.nodes.len() > 1 => full[self.nodes[0]].host(),
            _ => listed(self.nodes.iter().map(|&node| full[node].name()), MAX_NAMED),
        }
    }

    /// The hosts that have one of the links.
    pub fn hosts(&self, full: &Topology) -> Vec<String> {
        let mut hosts = BTreeSet::new();

        for end in self.links.iter().flat_map(|&link| cable_ends(full, link)) {
            if full.is_on_host(full[end].node) {
                hosts.insert(full.node_of(end).host());
            }
        }

        hosts.into_iter().collect()
    }

    /// The subject of a sentence about it, with "is" or "are".
    pub fn subject(&self) -> String {
        match (self.kind, self.nodes.len()) {
            (LossKind::Link, _) => "The link is".into(),
            (LossKind::Adapters, 1) => "The adapter is".into(),
            (LossKind::Adapters, many) => format!("{many} adapters are"),
            (LossKind::Switches, 1) => "The switch is".into(),
            (LossKind::Switches, many) => format!("{many} switches are"),
        }
    }

    /// For switches, a clause about what they take with them.
    pub fn extent(&self, full: &Topology) -> String {
        if self.kind != LossKind::Switches {
            return String::new();
        }

        let links = count(self.links.len(), "link");
        let hosts = self.hosts(full);
        if hosts.is_empty() {
            return format!(", with {links}");
        }

        let hosts = listed(hostlist::ranges(hosts), MAX_NAMED);
        format!(", with {links}, among them those of {hosts}")
    }
}
