//! `multicast`: a group's forwarding tree has a loop, does not join its members, or uses dead ports.
//!
//! A switch sends a group's packet out of every listed port but the one by which it came. So a
//! member that only sends needs no entry, and a branch without receivers may lead one way.

use crate::advice::{SWEEP_AGAIN, about_the_manager};
use crate::per_subnet::{self, SubnetName};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Skip, Verdict, View, require,
};
use fabtop_model::text::{count, listed};
use fabtop_model::{Mft, Needs, NodeId, PortId, PortState, Severity, Topology};
use fabtop_routing::cycles;
use fabtop_topology::Subnet;
use std::collections::{BTreeMap, BTreeSet};

pub const CHECK: Definition = Definition::of_topology("multicast", NEEDS, judge);

const NEEDS: Needs = Needs {
    routes: true,
    ..Needs::TOPOLOGY
};

/// How many groups or places a sentence names.
const MAX_NAMED: usize = 4;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    /// Packets go round by these output ports.
    Loop(Vec<PortId>),
    /// These ports lack the entry that the far ends of their cables have.
    OneWay(Vec<PortId>),
    /// The members on the `others` exchange no packets with those on the `first` switch.
    Split { first: NodeId, others: Vec<NodeId> },
    /// This switch lists these ports, which have no link.
    DeadPorts { switch: NodeId, numbers: Vec<u8> },
}

struct BrokenTree {
    subnet: SubnetName,
    fault: Fault,
    groups: Vec<u16>,
}

/// The entries of one group.
#[derive(Default)]
struct Tree {
    /// The output ports that lead to other switches.
    branches: BTreeMap<NodeId, Vec<PortId>>,
    /// The switches that deliver to a receiver.
    members: BTreeSet<NodeId>,
    dead_ports: BTreeMap<NodeId, Vec<u8>>,
    /// It may go on where the input does not show it.
    leads_out_of_sight: bool,
}

fn judge(view: &View) -> Verdict {
    let mut judgement = per_subnet::judge(view, "Multicast tables", detect)?;

    let subnets = view.subnets();
    let mut unknown = 0;
    for Subnet { topology, .. } in subnets.iter() {
        let is_known = known_tables(topology);
        unknown += topology.switches().filter(|&node| !is_known(node)).count();
    }

    if unknown > 0 {
        let note = format!("No multicast table for {}.", count(unknown, "switch"));
        judgement.gaps.push(Box::new(note));
    }
    Ok(judgement)
}

/// Tells for each switch whether all of its entries are known.
fn known_tables(topology: &Topology) -> impl Fn(NodeId) -> bool {
    let mut tables = topology.nodes().iter().flat_map(|node| &node.mft);
    let omits_empty_tables = tables.any(|mft| mft.is_from_whole_subnet);

    move |switch| match &topology[switch].mft {
        Some(mft) => !mft.damaged,
        None => omits_empty_tables,
    }
}

fn detect(subnet: &Subnet) -> Result<Vec<Detection>, Skip> {
    let topology = &subnet.topology;
    let is_cabled = |switch: NodeId| {
        topology[switch]
            .ports()
            .any(|port| topology[port].peer.is_some())
    };

    let mut tables: Vec<(NodeId, &Mft)> = Vec::new();
    for switch in topology.switches() {
        if let Some(mft) = topology[switch].mft.as_deref().filter(|mft| !mft.damaged) {
            tables.push((switch, mft));
        }
    }
    require(!tables.is_empty(), "the input has no multicast tables")?;
    tables.retain(|&(switch, _)| is_cabled(switch));
    require(
        !tables.is_empty(),
        "the input has no links for its multicast tables",
    )?;

    let is_known = known_tables(topology);
    let mut trees: BTreeMap<u16, Tree> = BTreeMap::new();
    for (switch, mft) in tables {
        for (&group, numbers) in &mft.groups {
            let tree = trees.entry(group).or_default();
            for &number in numbers {
                tree.add(topology, switch, number, &is_known);
            }
        }
    }

    // Each plane has a tree of its own, and a damaged dump may hold several subnets.
    let is_one_piece =
        !topology.damaged && !topology.nodes().iter().any(|node| node.is_plane_chip());

    let mut groups_by_fault: BTreeMap<Fault, Vec<u16>> = BTreeMap::new();
    for (group, tree) in trees {
        let mut faults = tree.loops(topology);
        if is_one_piece && !tree.leads_out_of_sight {
            faults.extend(tree.gap(topology));
        }
        for (switch, numbers) in tree.dead_ports {
            faults.push(Fault::DeadPorts { switch, numbers });
        }

        for fault in faults {
            groups_by_fault.entry(fault).or_default().push(group);
        }
    }

    let faults = groups_by_fault.into_iter();
    Ok(faults
        .map(|(fault, groups)| detection(subnet, fault, groups))
        .collect())
}

fn detection(subnet: &Subnet, fault: Fault, groups: Vec<u16>) -> Detection {
    let topology = &subnet.topology;
    let (severity, place, ports) = match &fault {
        Fault::Loop(ports) => (Severity::Critical, topology[ports[0]].node, ports.clone()),
        Fault::OneWay(ports) => (Severity::Warning, topology[ports[0]].node, ports.clone()),
        Fault::Split { first, .. } => (Severity::Warning, *first, Vec::new()),
        Fault::DeadPorts { switch, .. } => (Severity::Warning, *switch, Vec::new()),
    };

    let key = format!("{}:{:#06x}:{}", fault.kind(), groups[0], topology[place].id);
    let evidence = BrokenTree {
        subnet: SubnetName::of(subnet),
        fault,
        groups,
    };
    Detection::new(topology, key, severity, evidence).blaming(ports)
}

impl Tree {
    fn add(
        &mut self,
        topology: &Topology,
        switch: NodeId,
        number: u8,
        is_known: impl Fn(NodeId) -> bool,
    ) {
        let port = topology[switch].port(number);
        let has_link = port.is_some_and(|port| {
            topology[port].silent_peer || topology[port].state > Some(PortState::Down)
        });

        match port.zip(port.and_then(|port| topology.far_node(port))) {
            Some((port, far)) if topology[far].is_switch() => {
                self.branches.entry(switch).or_default().push(port);
                self.leads_out_of_sight |= !is_known(far);
            }
            None if number > 0 && (has_link || topology.damaged) => self.leads_out_of_sight = true,
            None if number > 0 => self.dead_ports.entry(switch).or_default().push(number),
            _ => {
                self.members.insert(switch);
            }
        }
    }

    fn branches_of(&self, switch: Option<NodeId>) -> impl Iterator<Item = PortId> + '_ {
        let branches = switch.and_then(|switch| self.branches.get(&switch));
        branches.into_iter().flatten().copied()
    }

    /// One loop is enough to tell, and it is usually found once in each direction.
    fn loops(&self, topology: &Topology) -> Vec<Fault> {
        let mut ports: Vec<PortId> = self.branches.values().flatten().copied().collect();
        ports.sort_unstable();

        let ports = &ports;
        let next = |index: usize| {
            let arrival = topology[ports[index]].peer;
            let onward = self.branches_of(topology.far_node(ports[index]));
            onward
                .filter(move |&port| Some(port) != arrival)
                .filter_map(move |port| ports.binary_search(&port).ok())
        };

        let first = cycles(ports.len(), next).into_iter().take(1);
        first
            .map(|cycle| Fault::Loop(cycle.into_iter().map(|index| ports[index]).collect()))
            .collect()
    }

    /// Finds the members that do not both hear the first and reach it.
    fn gap(&self, topology: &Topology) -> Option<Fault> {
        let first = *self.members.first()?;

        let mut steps = Vec::new();
        let mut missing = Vec::new();
        for &port in self.branches.values().flatten() {
            let peer = topology[port].peer?;
            let far = topology[peer].node;

            steps.push((topology[port].node, far));
            if !self.branches_of(Some(far)).any(|back| back == peer) {
                missing.push(peer);
            }
        }
        let reversed: Vec<_> = steps.iter().map(|&(from, to)| (to, from)).collect();

        let hearing = reached(first, steps.iter());
        let heard = reached(first, reversed.iter());
        let joined = reached(first, steps.iter().chain(&reversed));

        let others: Vec<NodeId> = self.members.difference(&joined).copied().collect();
        if !others.is_empty() {
            return Some(Fault::Split { first, others });
        }

        let is_whole = self.members.is_subset(&hearing) && self.members.is_subset(&heard);
        (!is_whole && !missing.is_empty()).then_some(Fault::OneWay(missing))
    }
}

fn reached<'a>(
    start: NodeId,
    steps: impl Iterator<Item = &'a (NodeId, NodeId)>,
) -> BTreeSet<NodeId> {
    let mut next: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
    for &(from, to) in steps {
        next.entry(from).or_default().push(to);
    }

    let mut reached = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(switch) = waiting.pop() {
        reached.insert(switch);
        waiting.extend(next.remove(&switch).unwrap_or_default());
    }

    reached
}

impl Fault {
    fn kind(&self) -> &'static str {
        match self {
            Fault::Loop(_) => "loop",
            Fault::OneWay(_) => "one-way",
            Fault::Split { .. } => "split",
            Fault::DeadPorts { .. } => "dead-port",
        }
    }
}

impl Evidence for BrokenTree {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let ports = listed(
            context.ports.iter().map(|&port| topology.label(port)),
            MAX_NAMED,
        );

        let summary = match &self.fault {
            Fault::Loop(_) => format!("Packets go round for ever, and multiply, by {ports}."),
            Fault::OneWay(_) => {
                format!("Some members are not heard by others, as the entry is missing at {ports}.")
            }
            Fault::Split { first, others } => format!(
                "The tree is split: members on {} exchange no packets with those on {}.",
                topology[*first].name(),
                listed(others.iter().map(|&node| topology[node].name()), MAX_NAMED)
            ),
            Fault::DeadPorts { switch, numbers } => format!(
                "{} forwards to port {}, where there is no link.",
                topology[*switch].name(),
                listed(numbers, MAX_NAMED)
            ),
        };

        let groups: Vec<String> = self
            .groups
            .iter()
            .map(|lid| format!("{lid:#06x}"))
            .collect();
        let location = self
            .subnet
            .locate(format!("multicast LID {}", listed(&groups, MAX_NAMED)));
        let advice = format!("If the tables and the links are of one moment, {SWEEP_AGAIN}.");

        about_the_manager(Description::new(location, summary, advice))
            .with("kind", self.fault.kind())
            .with("groups", groups)
    }
}

#[cfg(test)]
mod tests;
