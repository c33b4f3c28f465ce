//! How far above the hosts each switch stands.

use crate::switches::{distinct_neighbours, neighbours};
use fabtop_model::{NodeId, PortId, Topology};
use std::collections::VecDeque;

const NO_LEVEL: u32 = 0;
const LEAF: u32 = 1;
const SPINE: u32 = 2;
const CORE: u32 = 3;

/// A switch is no leaf if a neighbour has more than this many times its hosts.
const MAX_HOST_RATIO: usize = 3;

/// Each switch's place above the hosts.
pub struct Levels {
    by_node: Vec<u32>,
}

impl Levels {
    /// Finds the leaves, and counts the hops from them to every other switch.
    pub fn of(topology: &Topology) -> Levels {
        let mut levels = Levels {
            by_node: vec![NO_LEVEL; topology.nodes().len()],
        };

        let mut pending = leaves(topology);
        for leaf in &pending {
            levels.by_node[leaf.index()] = LEAF;
        }

        while let Some(switch) = pending.pop_front() {
            for neighbour in neighbours(topology, switch) {
                if levels.level(neighbour) == NO_LEVEL {
                    levels.by_node[neighbour.index()] = levels.level(switch) + 1;
                    pending.push_back(neighbour);
                }
            }
        }

        for switch in topology.switches() {
            if levels.level(switch) == CORE && levels.is_leaf_without_hosts(topology, switch) {
                levels.by_node[switch.index()] = LEAF;
            }
        }

        levels
    }

    /// A core switch joins different pods, while the spines of an empty leaf all serve one.
    fn is_leaf_without_hosts(&self, topology: &Topology, switch: NodeId) -> bool {
        let spines = distinct_neighbours(topology, switch);
        if spines.len() < 2 {
            return false;
        }

        let first_leaf_below = |spine: NodeId| {
            let leaves = neighbours(topology, spine).filter(|&far| self.level(far) == LEAF);
            leaves.min()
        };

        let leaf = first_leaf_below(spines[0]);
        leaf.is_some() && spines.iter().all(|&spine| first_leaf_below(spine) == leaf)
    }

    /// The node's level: 1 for a leaf, and 0 for what is not a switch or cannot reach a host.
    #[inline]
    pub fn level(&self, node: NodeId) -> u32 {
        self.by_node[node.index()]
    }

    /// The highest level of any switch.
    pub fn top(&self) -> u32 {
        self.by_node.iter().copied().max().unwrap_or(NO_LEVEL)
    }

    /// Whether the port's cable leads to a higher level.
    pub fn goes_up(&self, topology: &Topology, port: PortId) -> bool {
        topology
            .far_node(port)
            .is_some_and(|far| self.level(far) > self.level(topology[port].node))
    }

    /// For each node, the number of its pod or Dragonfly+ group, counted from 0.
    ///
    /// A group is a set of leaves and spines that are cabled to each other. Other nodes have none.
    pub fn groups(&self, topology: &Topology) -> Vec<Option<usize>> {
        let mut groups = vec![None; self.by_node.len()];
        let mut group_count = 0;

        for start in topology.switches() {
            if self.level(start) != LEAF || groups[start.index()].is_some() {
                continue;
            }

            let mut pending = vec![start];
            groups[start.index()] = Some(group_count);

            while let Some(switch) = pending.pop() {
                for far in neighbours(topology, switch) {
                    if self.are_leaf_and_spine(switch, far) && groups[far.index()].is_none() {
                        groups[far.index()] = Some(group_count);
                        pending.push(far);
                    }
                }
            }

            group_count += 1;
        }

        groups
    }

    fn are_leaf_and_spine(&self, a: NodeId, b: NodeId) -> bool {
        matches!(
            [self.level(a), self.level(b)],
            [LEAF, SPINE] | [SPINE, LEAF]
        )
    }
}

/// The switches with hosts. A manager or a storage server on a spine does not make it a leaf.
fn leaves(topology: &Topology) -> VecDeque<NodeId> {
    let mut host_counts = vec![0; topology.nodes().len()];
    for port in topology.host_ports() {
        if let Some(far) = topology.far_node(port) {
            host_counts[far.index()] += 1;
        }
    }

    let is_leaf = |&switch: &NodeId| {
        let hosts = host_counts[switch.index()];
        let has_far_more = |far: NodeId| host_counts[far.index()] > MAX_HOST_RATIO * hosts;

        hosts > 0 && !neighbours(topology, switch).any(has_far_more)
    };

    topology.switches().filter(is_leaf).collect()
}
