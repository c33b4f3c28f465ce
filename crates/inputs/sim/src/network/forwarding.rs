//! Where a switch sends a packet: by its table, by a hash, or adaptively.

use super::ecmp::Ecmp;
use super::parts::{Mechanics, NONE, Packet};
use crate::ethernet::is_ethernet;
use fabtop_model::{NodeId, PortId, Topology};
use fabtop_topology::shape::{Levels, neighbours};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// How all switches choose their outputs.
pub enum Forwarding {
    /// By InfiniBand's forwarding tables.
    Tables(Tables),
    /// By a hash of the flow, among the shortest paths.
    Hashed(Ecmp),
    /// For each packet anew, among the shortest paths.
    Balanced(Ecmp),
}

impl Forwarding {
    /// The forwarding to `hosts` that the topology's kind of fabric has.
    pub fn new(topology: &Topology, hosts: &[PortId], mechanics: &Mechanics) -> Forwarding {
        let chooses_uplinks = mechanics.adaptive || mechanics.sprayed;
        if !is_ethernet(topology) {
            return Forwarding::Tables(Tables::new(topology, hosts, chooses_uplinks));
        }

        let ecmp = Ecmp::new(topology, hosts, mechanics.seed);
        if chooses_uplinks {
            Forwarding::Balanced(ecmp)
        } else {
            Forwarding::Hashed(ecmp)
        }
    }

    /// The port by which a switch sends a packet, or [`NONE`].
    ///
    /// An adaptive switch takes the suitable port with the least `backlog`.
    #[inline]
    pub fn output(&self, switch: u32, packet: &Packet, backlog: impl FnMut(u32) -> u32) -> u32 {
        let host = packet.destination;

        match self {
            Forwarding::Tables(tables) => tables.output(switch, host, backlog),
            Forwarding::Hashed(ecmp) => ecmp.hashed_output(switch, packet.source, host),
            Forwarding::Balanced(ecmp) => ecmp.output(switch, host, backlog),
        }
    }
}

/// All switches' tables, by host in place of LID and by port id in place of number.
pub struct Tables {
    /// For each switch, a row with the port that leads to each host, or [`NONE`].
    outputs: Vec<u32>,
    /// Where each switch's row starts, indexed by node.
    row_starts: Vec<usize>,
    adaptive: Option<Adaptive>,
}

impl Tables {
    /// Reads the routes to `hosts` out of the topology.
    fn new(topology: &Topology, hosts: &[PortId], adaptive: bool) -> Tables {
        let mut outputs = Vec::new();
        let mut row_starts = vec![0; topology.nodes().len()];

        for switch in topology.switches() {
            row_starts[switch.index()] = outputs.len();

            for &host in hosts {
                let output = listed_output(topology, switch, host);
                outputs.push(output.map_or(NONE, |port| port.0));
            }
        }

        Tables {
            outputs,
            row_starts,
            adaptive: adaptive.then(|| Adaptive::new(topology, hosts)),
        }
    }

    #[inline]
    fn output(&self, switch: u32, host: u32, backlog: impl FnMut(u32) -> u32) -> u32 {
        let listed = self.outputs[self.row_starts[switch as usize] + host as usize];

        match &self.adaptive {
            Some(adaptive) if listed != NONE => adaptive.choose(listed, host, backlog),
            _ => listed,
        }
    }
}

fn listed_output(topology: &Topology, switch: NodeId, host: PortId) -> Option<PortId> {
    let lft = topology[switch].lft.as_ref()?;
    let port = topology[switch].port(lft.get(topology[host].lid?))?;

    topology[port].peer.is_some().then_some(port)
}

/// Lets any uplink stand in for the listed one, unless it leads farther from the destination.
struct Adaptive {
    /// For each port that is an uplink, all uplinks of its switch.
    alternatives: Vec<Vec<u32>>,
    /// The node at the far end of each port, or [`NONE`].
    far_nodes: Vec<u32>,
    /// For each host, the hops from each node to the host's leaf.
    distances: Vec<Arc<[u8]>>,
}

impl Adaptive {
    fn new(topology: &Topology, hosts: &[PortId]) -> Adaptive {
        let levels = Levels::of(topology);
        let mut alternatives = vec![Vec::new(); topology.ports().len()];
        let mut far_nodes = Vec::new();

        for port in topology.port_ids() {
            far_nodes.push(topology.far_node(port).map_or(NONE, |node| node.0));

            if levels.goes_up(topology, port) {
                let ports = topology.node_of(port).ports();
                let uplinks = ports.filter(|&other| levels.goes_up(topology, other));
                alternatives[port.index()] = uplinks.map(|uplink| uplink.0).collect();
            }
        }

        Adaptive {
            alternatives,
            far_nodes,
            distances: distances_by_host(topology, hosts),
        }
    }

    #[inline]
    fn choose(&self, listed: u32, host: u32, mut backlog: impl FnMut(u32) -> u32) -> u32 {
        let distances = &self.distances[host as usize];
        let distance_after = |port: u32| distances[self.far_nodes[port as usize] as usize];

        self.alternatives[listed as usize]
            .iter()
            .copied()
            .filter(|&port| distance_after(port) <= distance_after(listed))
            .min_by_key(|&port| backlog(port))
            .unwrap_or(listed)
    }
}

/// For each host, the hops from each node to the host's leaf.
pub fn distances_by_host(topology: &Topology, hosts: &[PortId]) -> Vec<Arc<[u8]>> {
    let mut distances_by_leaf = HashMap::new();
    let mut distances = Vec::new();

    for &host in hosts {
        let leaf = topology.far_node(host).unwrap_or_default();
        let shared = distances_by_leaf
            .entry(leaf)
            .or_insert_with(|| distances_from(topology, leaf));
        distances.push(shared.clone());
    }

    distances
}

/// The hops from `start` to each switch, indexed by node.
fn distances_from(topology: &Topology, start: NodeId) -> Arc<[u8]> {
    let mut distances = vec![u8::MAX; topology.nodes().len()];
    distances[start.index()] = 0;

    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        let next_distance = distances[node.index()].saturating_add(1);

        for neighbour in neighbours(topology, node) {
            if next_distance < distances[neighbour.index()] {
                distances[neighbour.index()] = next_distance;
                queue.push_back(neighbour);
            }
        }
    }

    distances.into()
}
