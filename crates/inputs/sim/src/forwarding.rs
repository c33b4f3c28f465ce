//! Where a switch sends a packet: by its table, or adaptively.

use fabtop_model::{NodeId, PortId, Topology};
use fabtop_topology::shape::{Levels, neighbours};
use std::collections::VecDeque;
use std::sync::Arc;

pub const NONE: u32 = u32::MAX;

pub struct Forwarding {
    /// By node: where its row of `exits` starts.
    rows: Vec<usize>,
    /// For each switch and host, the port to leave by.
    exits: Vec<u32>,
    /// By port: the uplinks that may stand in for it. Empty unless routing is adaptive.
    siblings: Vec<Vec<u32>>,
    /// By host, then by node: hops to the host's leaf.
    distances: Vec<Arc<[u8]>>,
    far: Vec<u32>,
}

impl Forwarding {
    pub fn new(topology: &Topology, hosts: &[PortId], adaptive: bool) -> Forwarding {
        let (mut rows, mut exits) = (vec![0; topology.nodes().len()], Vec::new());
        for node in topology.switches() {
            rows[node.index()] = exits.len();
            let exit = |&host: &PortId| {
                topology[node].port(topology[node].lft.as_ref()?.get(topology[host].lid?))
            };
            exits.extend(hosts.iter().map(|host| {
                exit(host)
                    .filter(|&port| topology[port].peer.is_some())
                    .map_or(NONE, |port| port.0)
            }));
        }
        let far = topology
            .port_ids()
            .map(|port| topology.far_node(port).map_or(NONE, |node| node.0))
            .collect();
        let mut forwarding = Forwarding {
            rows,
            exits,
            siblings: Vec::new(),
            distances: Vec::new(),
            far,
        };
        if adaptive {
            let levels = Levels::of(topology);
            let uplinks = |port| {
                topology
                    .node_of(port)
                    .ports()
                    .filter(|&other| {
                        levels.goes_up(topology, port) && levels.goes_up(topology, other)
                    })
                    .map(|other| other.0)
                    .collect()
            };
            forwarding.siblings = topology.port_ids().map(uplinks).collect();
            let mut by_leaf = std::collections::HashMap::new();
            let of_host = |&host: &PortId| {
                let leaf = topology.far_node(host).unwrap_or_default();
                by_leaf
                    .entry(leaf)
                    .or_insert_with(|| distances(topology, leaf))
                    .clone()
            };
            forwarding.distances = hosts.iter().map(of_host).collect();
        }
        forwarding
    }

    /// `backlog` ranks the ports among which an adaptive switch chooses.
    #[inline]
    pub fn exit(&self, switch: u32, host: u32, mut backlog: impl FnMut(u32) -> u32) -> u32 {
        let listed = self.exits[self.rows[switch as usize] + host as usize];
        let Some(siblings) = self.siblings.get(listed as usize) else {
            return listed;
        };
        let distance = |port: u32| self.distances[host as usize][self.far[port as usize] as usize];
        siblings
            .iter()
            .copied()
            .filter(|&port| distance(port) <= distance(listed))
            .min_by_key(|&port| backlog(port))
            .unwrap_or(listed)
    }
}

fn distances(topology: &Topology, from: NodeId) -> Arc<[u8]> {
    let mut distance = vec![u8::MAX; topology.nodes().len()];
    let mut queue = VecDeque::from([(from, 0u8)]);
    while let Some((node, hops)) = queue.pop_front() {
        if hops < distance[node.index()] {
            distance[node.index()] = hops;
            queue.extend(neighbours(topology, node).map(|far| (far, hops + 1)));
        }
    }
    distance.into()
}
