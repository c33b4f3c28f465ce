//! Checking every adapter-to-adapter route, one destination at a time.
//!
//! All routes to one LID form a tree, so each switch is visited once for each LID and never for each pair.

use crate::graph::{FAR, Graph};
use crate::walk::{self, End, Exits};
use fabtop_model::{Lid, NodeId, PortId, Topology};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Routes that fail at one switch in one way.
#[derive(Clone, Debug)]
pub struct Break {
    pub pairs: u64,
    pub destinations: Vec<PortId>,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// The sending ports and their lanes, each waiting for the next.
    pub hops: Vec<(PortId, u8)>,
}

#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// Pairs that arrive, by the number of switches crossed. With LMC, each LID makes a pair.
    pub histogram: BTreeMap<usize, u64>,
    pub breaks: BTreeMap<(NodeId, End), Break>,
    /// Pairs that cross more switches than the shortest path does.
    pub detours: u64,
    /// By sending port: the pairs that cross it, and the destinations that they have.
    pub pairs: Vec<u64>,
    pub destinations: Vec<u32>,
    pub loops: Vec<Loop>,
    /// Whether SL2VL tables and the paths' service levels were known.
    pub lanes_known: bool,
    pub levels_known: bool,
}

/// Where a switch's route to the current LID ends, and after how many switches.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Unseen,
    OnPath,
    Arrives(u16),
    Fails(usize, End),
}

struct Shared<'a> {
    topology: &'a Topology,
    graph: Graph,
    /// Each leaf with the hosts' ports that are cabled to it.
    leaves: Vec<(usize, Vec<PortId>)>,
    /// For each switch, by port number: the port, and the switch beyond it if there is one.
    exits: Vec<Vec<Option<(PortId, usize)>>>,
    tables: Vec<&'a [u8]>,
    by_lane: bool,
}

#[derive(Default)]
struct Part {
    audit: Audit,
    /// For each sending port, the ports of the next switch that its traffic leaves by.
    turns: Vec<Exits>,
    lane_turns: HashSet<(PortId, u8, PortId, u8)>,
}

impl Audit {
    pub fn of(topology: &Topology) -> Audit {
        let graph = Graph::of(topology);
        let mut leaves: BTreeMap<usize, Vec<PortId>> = BTreeMap::new();
        for port in topology
            .host_ports()
            .filter(|&port| topology[port].lid.is_some())
        {
            graph
                .leaf(topology, port)
                .into_iter()
                .for_each(|(leaf, _)| leaves.entry(leaf).or_default().push(port));
        }
        let exit = |node: NodeId, number| {
            topology[node]
                .port(number)
                .and_then(|port| Some((port, graph.switch(topology.far_node(port)?)?)))
        };
        let exits = graph
            .switches
            .iter()
            .map(|&node| {
                (0..=topology[node].port_count)
                    .map(|number| exit(node, number))
                    .collect()
            })
            .collect();
        let tables = graph
            .switches
            .iter()
            .map(|&node| {
                topology[node]
                    .lft
                    .as_ref()
                    .map_or(&[][..], |table| &table.ports)
            })
            .collect();
        let lanes_known = topology
            .switches()
            .any(|node| topology[node].sl2vl.is_some());
        let shared = Shared {
            topology,
            graph,
            leaves: leaves.into_iter().collect(),
            exits,
            tables,
            by_lane: lanes_known,
        };
        let share = shared
            .leaves
            .len()
            .div_ceil(rayon::current_num_threads().min(16))
            .max(1);
        let parts: Vec<Part> = shared
            .leaves
            .par_chunks(share)
            .map(|leaves| shared.audit(leaves))
            .collect();
        let whole = parts.into_iter().fold(shared.audit(&[]), Part::plus);
        let levels_known = topology.nodes().iter().any(|node| node.path_sls.is_some());
        Audit {
            loops: whole.loops(topology),
            lanes_known,
            levels_known,
            ..whole.audit
        }
    }

    pub fn arrived(&self) -> u64 {
        self.histogram.values().sum()
    }

    /// Pairs that fail, leaving out those whose tables are not known.
    pub fn broken(&self) -> u64 {
        self.breaks
            .iter()
            .filter(|((_, end), _)| *end != End::Unknown)
            .map(|(_, broken)| broken.pairs)
            .sum()
    }
}

impl Shared<'_> {
    fn audit(&self, targets: &[(usize, Vec<PortId>)]) -> Part {
        let (ports, switches) = (self.topology.ports().len(), self.graph.len());
        let audit = Audit {
            pairs: vec![0; ports],
            destinations: vec![0; ports],
            ..Audit::default()
        };
        let mut part = Part {
            audit,
            turns: vec![Exits::default(); ports],
            ..Part::default()
        };
        let (mut fate, mut flow, mut out) = (
            vec![Fate::Unseen; switches],
            vec![0; switches],
            vec![(PortId(0), 0, 0u8); switches],
        );
        let (mut order, mut stack, mut histogram) = (Vec::new(), Vec::new(), vec![0; switches + 1]);
        for (target, hosts) in targets {
            let shortest = self.graph.distances(*target);
            for (to, lid) in hosts
                .iter()
                .flat_map(|&to| self.topology[to].lids().map(move |lid| (to, lid)))
            {
                fate.fill(Fate::Unseen);
                order.clear();
                for (leaf, hosts) in &self.leaves {
                    let senders = (hosts.len() - usize::from(leaf == target)) as u64;
                    let mut at = *leaf;
                    let mut ending = loop {
                        match fate[at] {
                            Fate::Unseen => fate[at] = Fate::OnPath,
                            Fate::OnPath => break Fate::Fails(at, End::Loop),
                            known => break known,
                        }
                        stack.push(at);
                        let number = self.tables[at]
                            .get(usize::from(lid.0))
                            .copied()
                            .unwrap_or(0);
                        if let Some(&Some((port, far))) = self.exits[at].get(usize::from(number)) {
                            (out[at], at) = ((port, far, number), far);
                            continue;
                        }
                        break match walk::next(self.topology, self.graph.switches[at], lid) {
                            Ok(port) if self.topology[port].peer == Some(to) => {
                                out[at] = (port, usize::MAX, number);
                                Fate::Arrives(0)
                            }
                            other => Fate::Fails(at, other.err().unwrap_or(End::WrongNode)),
                        };
                    };
                    while let Some(at) = stack.pop() {
                        if let Fate::Arrives(crossed) = &mut ending {
                            *crossed = crossed.saturating_add(1);
                            order.push(at);
                        }
                        (fate[at], flow[at]) = (ending, 0);
                    }
                    match fate[*leaf] {
                        Fate::Arrives(crossed) => {
                            flow[*leaf] += senders;
                            histogram[usize::from(crossed)] += senders;
                            part.audit.detours += if shortest[*leaf] != FAR
                                && crossed > u16::from(shortest[*leaf]) + 1
                            {
                                senders
                            } else {
                                0
                            };
                        }
                        Fate::Fails(at, end) if senders > 0 => {
                            part.add_break((self.graph.switches[at], end), senders, &[to])
                        }
                        _ => {}
                    }
                }
                // Each switch comes after the one that it sends to, so in reverse the flows add up downstream.
                for &at in order.iter().rev() {
                    let (port, far, _) = out[at];
                    part.audit.pairs[port.index()] += flow[at];
                    part.audit.destinations[port.index()] += u32::from(flow[at] > 0);
                    if far != usize::MAX {
                        flow[far] += flow[at];
                        part.turns[port.index()].add(out[far].2);
                    }
                }
                if self.by_lane {
                    self.follow_lanes(&mut part, to, lid, &fate, &out);
                }
            }
        }
        part.audit.histogram = histogram
            .into_iter()
            .enumerate()
            .filter(|&(_, pairs)| pairs > 0)
            .collect();
        part
    }

    fn follow_lanes(
        &self,
        part: &mut Part,
        to: PortId,
        lid: Lid,
        fate: &[Fate],
        out: &[(PortId, usize, u8)],
    ) {
        let (topology, mut seen) = (self.topology, HashSet::new());
        for (leaf, hosts) in self
            .leaves
            .iter()
            .filter(|(leaf, _)| matches!(fate[*leaf], Fate::Arrives(_)))
        {
            for &from in hosts.iter().filter(|&&from| from != to) {
                let level = topology
                    .node_of(from)
                    .path_sls
                    .as_ref()
                    .and_then(|levels| levels.get(usize::from(lid.0)).copied())
                    .unwrap_or(0);
                let (mut at, mut sender, mut held) = (*leaf, from, None);
                while at != usize::MAX {
                    let (port, far, number) = out[at];
                    let input = topology[sender]
                        .peer
                        .map_or(0, |input| topology[input].number);
                    let lane = topology
                        .node_of(port)
                        .sl2vl
                        .as_ref()
                        .map_or(0, |map| map.lane(input, number, level));
                    part.lane_turns
                        .extend(held.map(|before| (sender, before, port, lane)));
                    if !seen.insert((port, lane, level)) {
                        break;
                    }
                    (at, sender, held) = (far, port, Some(lane));
                }
            }
        }
    }
}

impl Part {
    fn add_break(&mut self, key: (NodeId, End), pairs: u64, destinations: &[PortId]) {
        let broken = self.audit.breaks.entry(key).or_insert(Break {
            pairs: 0,
            destinations: Vec::new(),
        });
        broken.pairs += pairs;
        if broken.destinations.last() != destinations.last() {
            broken.destinations.extend(destinations);
        }
    }

    fn plus(mut self, other: Part) -> Part {
        other
            .audit
            .histogram
            .into_iter()
            .for_each(|(crossed, pairs)| {
                *self.audit.histogram.entry(crossed).or_default() += pairs
            });
        other
            .audit
            .breaks
            .into_iter()
            .for_each(|(key, broken)| self.add_break(key, broken.pairs, &broken.destinations));
        self.audit.detours += other.audit.detours;
        for port in 0..self.turns.len() {
            self.audit.pairs[port] += other.audit.pairs[port];
            self.audit.destinations[port] += other.audit.destinations[port];
            self.turns[port] = self.turns[port].union(other.turns[port]);
        }
        self.lane_turns.extend(other.lane_turns);
        self
    }

    fn loops(&self, topology: &Topology) -> Vec<Loop> {
        let lanes = self
            .lane_turns
            .iter()
            .map(|turn| usize::from(turn.1.max(turn.3)) + 1)
            .max()
            .unwrap_or(1);
        let cycles = if self.lane_turns.is_empty() {
            crate::cycles(self.turns.len(), |port| {
                let outputs = topology.far_ports(PortId(port as u32));
                outputs
                    .filter(move |&next| self.turns[port].has(topology[next].number))
                    .map(PortId::index)
            })
        } else {
            let vertex = |port: PortId, lane: u8| port.index() * lanes + usize::from(lane);
            let edges: BTreeSet<(usize, usize)> = self
                .lane_turns
                .iter()
                .map(|&(from, held, to, wanted)| (vertex(from, held), vertex(to, wanted)))
                .collect();
            crate::cycles(self.turns.len() * lanes, |from| {
                edges.range((from, 0)..(from + 1, 0)).map(|edge| edge.1)
            })
        };
        let hops = |cycle: Vec<usize>| {
            cycle
                .into_iter()
                .map(|vertex| (PortId((vertex / lanes) as u32), (vertex % lanes) as u8))
                .collect()
        };
        cycles
            .into_iter()
            .map(|cycle| Loop { hops: hops(cycle) })
            .collect()
    }
}
