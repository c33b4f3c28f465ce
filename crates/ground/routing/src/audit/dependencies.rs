//! The channel dependency graph, whose cycles are credit loops.
//!
//! A packet that has crossed one link holds that link's credit while it waits for the next. So
//! each turn that a route takes at a switch makes one link depend on another.

use super::report::{Hop, Loop};
use super::route_tree::{Fate, RouteTree};
use super::tables::{Destination, Tables};
use crate::cycles::cycles;
use crate::exits::Exits;
use fabtop_model::{Lid, PortId, Topology};
use std::collections::{BTreeSet, HashSet};

/// A dependency between the lanes of two successive links.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LaneTurn {
    held: Hop,
    wanted: Hop,
}

/// The turns that routes take.
pub struct Dependencies {
    /// For each sending port, the ports by which its traffic leaves the next switch.
    turns: Vec<Exits>,
    /// The same turns with their lanes. It stays empty unless SL2VL tables are known.
    lane_turns: HashSet<LaneTurn>,
}

impl Dependencies {
    /// No turns yet, among this many ports.
    pub fn new(ports: usize) -> Dependencies {
        Dependencies {
            turns: vec![Exits::default(); ports],
            lane_turns: HashSet::new(),
        }
    }

    /// Notes that traffic from `sender` leaves the next switch by the port with this number.
    #[inline]
    pub fn add_turn(&mut self, sender: PortId, number: u8) {
        self.turns[sender.index()].add(number);
    }

    /// Notes the lanes of all routes to one destination.
    ///
    /// A lane depends on the input port and on the service level, so each host is followed alone.
    pub fn add_lanes(&mut self, tables: &Tables, tree: &RouteTree, destination: Destination) {
        let mut followed = HashSet::new();

        for leaf in &tables.leaves {
            if !matches!(tree.fates[leaf.switch], Fate::Arrives { .. }) {
                continue;
            }

            for &host in leaf.hosts.iter().filter(|&&host| host != destination.port) {
                let sl = path_sl(tables.topology, host, destination.lid);
                let mut held: Option<Hop> = None;
                let mut next_switch = Some(leaf.switch);

                while let Some(switch) = next_switch {
                    let output = tree.outputs[switch];
                    let sender = held.map_or(host, |hop| hop.port);
                    let wanted = next_hop(tables.topology, sender, output.port, sl);
                    if let Some(held) = held {
                        self.lane_turns.insert(LaneTurn { held, wanted });
                    }

                    // From here on, an earlier route of the same service level took the same lanes.
                    let is_new = followed.insert((wanted, sl));
                    if !is_new {
                        break;
                    }

                    held = Some(wanted);
                    next_switch = output.next_switch();
                }
            }
        }
    }

    /// Adds the turns of other routes.
    pub fn merge(&mut self, other: Dependencies) {
        for (exits, other_exits) in self.turns.iter_mut().zip(other.turns) {
            exits.add_all(other_exits);
        }

        self.lane_turns.extend(other.lane_turns);
    }

    /// The credit loops, among lanes where those are known, and else among whole links.
    pub fn loops(&self, topology: &Topology) -> Vec<Loop> {
        if self.lane_turns.is_empty() {
            self.loops_of_links(topology)
        } else {
            self.loops_of_lanes()
        }
    }

    fn loops_of_links(&self, topology: &Topology) -> Vec<Loop> {
        let successors = |sender: usize| {
            let exits = &self.turns[sender];
            topology
                .far_ports(PortId(sender as u32))
                .filter(move |&output| exits.has(topology[output].number))
                .map(PortId::index)
        };

        let found = cycles(self.turns.len(), successors);
        let numbering = Numbering { lanes: 1 };
        found.iter().map(|cycle| numbering.to_loop(cycle)).collect()
    }

    fn loops_of_lanes(&self) -> Vec<Loop> {
        let mut highest_lane = 0;
        for turn in &self.lane_turns {
            highest_lane = highest_lane.max(turn.held.lane).max(turn.wanted.lane);
        }
        let lanes = usize::from(highest_lane) + 1;
        let numbering = Numbering { lanes };

        // In a sorted set, the edges that leave one vertex are a range.
        let edges: BTreeSet<(usize, usize)> = self
            .lane_turns
            .iter()
            .map(|turn| (numbering.vertex(turn.held), numbering.vertex(turn.wanted)))
            .collect();
        let successors = |from: usize| edges.range((from, 0)..(from + 1, 0)).map(|&(_, to)| to);

        let found = cycles(self.turns.len() * lanes, successors);
        found.iter().map(|cycle| numbering.to_loop(cycle)).collect()
    }
}

/// Numbers every lane of every port, as the vertices of the search for cycles.
struct Numbering {
    lanes: usize,
}

impl Numbering {
    fn vertex(&self, hop: Hop) -> usize {
        hop.port.index() * self.lanes + usize::from(hop.lane)
    }

    fn to_loop(&self, cycle: &[usize]) -> Loop {
        let hop = |&vertex: &usize| Hop {
            port: PortId((vertex / self.lanes) as u32),
            lane: (vertex % self.lanes) as u8,
        };

        Loop {
            hops: cycle.iter().map(hop).collect(),
        }
    }
}

/// The service level of the host's path to `lid`, or 0 if it is not known.
fn path_sl(topology: &Topology, host: PortId, lid: Lid) -> u8 {
    let Some(path_sls) = &topology.node_of(host).path_sls else {
        return 0;
    };

    path_sls.get(usize::from(lid.0)).copied().unwrap_or(0)
}

/// The lane of `output` that a packet takes, when `sender` sent it to the switch.
fn next_hop(topology: &Topology, sender: PortId, output: PortId, sl: u8) -> Hop {
    let mut lane = 0;

    if let Some(sl2vl) = &topology.node_of(output).sl2vl
        && let Some(input) = topology[sender].peer
    {
        lane = sl2vl.lane(topology[input].number, topology[output].number, sl);
    }

    Hop { port: output, lane }
}
