//! The switches alone, densely numbered, for work that is quadratic in their number.
//!
//! Within this crate, a switch that is a `usize` is an index into [`Graph::switches`].

use fabtop_model::{NodeId, PortId, Topology};
use std::collections::VecDeque;

/// The distance to a switch that cannot be reached.
pub const UNREACHABLE: u8 = u8::MAX;

/// The index of a node that is not a switch.
const NOT_A_SWITCH: u32 = u32::MAX;

/// One direction of a cable between two different switches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The number of the port by which it leaves.
    pub port: u8,
    /// The switch to which it leads.
    pub far: usize,
}

/// The switches of a topology, and the cables between them.
pub struct Graph {
    /// The node of each switch.
    pub switches: Vec<NodeId>,
    /// The edges of each switch, in the order of its ports.
    pub edges: Vec<Vec<Edge>>,
    index_by_node: Vec<u32>,
}

impl Graph {
    /// Numbers the switches in the order of their node ids.
    pub fn of(topology: &Topology) -> Graph {
        let switches: Vec<NodeId> = topology.switches().collect();

        let mut index_by_node = vec![NOT_A_SWITCH; topology.nodes().len()];
        for (index, node) in switches.iter().enumerate() {
            index_by_node[node.index()] = index as u32;
        }

        let mut graph = Graph {
            switches,
            edges: Vec::new(),
            index_by_node,
        };
        graph.edges = (0..graph.len())
            .map(|switch| graph.edges_of(topology, switch))
            .collect();
        graph
    }

    fn edges_of(&self, topology: &Topology, switch: usize) -> Vec<Edge> {
        let mut edges = Vec::new();

        for port in topology[self.switches[switch]].ports() {
            if let Some(far) = self.far_switch(topology, port)
                && far != switch
            {
                let port = topology[port].number;
                edges.push(Edge { port, far });
            }
        }

        edges
    }

    /// How many switches there are.
    pub fn len(&self) -> usize {
        self.switches.len()
    }

    /// The node's index, if it is a switch.
    #[inline]
    pub fn switch(&self, node: NodeId) -> Option<usize> {
        let index = self.index_by_node[node.index()];
        (index != NOT_A_SWITCH).then_some(index as usize)
    }

    /// The switch at the other end of the port's cable.
    pub fn far_switch(&self, topology: &Topology, port: PortId) -> Option<usize> {
        self.switch(topology.far_node(port)?)
    }

    /// The switch's name, for a message.
    pub fn name(&self, topology: &Topology, switch: usize) -> String {
        topology[self.switches[switch]].name()
    }

    /// The hops from `start` to each switch.
    pub fn distances(&self, start: usize) -> Vec<u8> {
        self.distances_by(&[start], |_, _| true)
    }

    /// The hops from the nearest of `starts`, along only the steps that `allows(from, to)`.
    pub fn distances_by(&self, starts: &[usize], allows: impl Fn(usize, usize) -> bool) -> Vec<u8> {
        let mut distances = vec![UNREACHABLE; self.len()];
        for &start in starts {
            distances[start] = 0;
        }

        let mut queue: VecDeque<usize> = starts.iter().copied().collect();
        while let Some(switch) = queue.pop_front() {
            let next_distance = distances[switch] + 1;
            if next_distance == UNREACHABLE {
                break;
            }

            for edge in &self.edges[switch] {
                if distances[edge.far] == UNREACHABLE && allows(switch, edge.far) {
                    distances[edge.far] = next_distance;
                    queue.push_back(edge.far);
                }
            }
        }

        distances
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::unrouted;

    #[test]
    fn distances_go_the_shorter_way_round_a_ring() {
        let graph = Graph::of(&unrouted("ring:6"));

        assert_eq!(graph.distances(0), [0, 1, 2, 3, 2, 1]);
    }

    #[test]
    fn a_switch_behind_forbidden_steps_is_unreachable() {
        let graph = Graph::of(&unrouted("ring:4"));

        let distances = graph.distances_by(&[1], |from, to| to == from + 1);

        assert_eq!(distances, [UNREACHABLE, 0, 1, 2]);
    }

    #[test]
    fn cables_to_hosts_are_not_edges() {
        let graph = Graph::of(&unrouted("fat-tree:2,2,1"));

        assert_eq!(graph.edges[0], [Edge { port: 3, far: 2 }]);
    }
}
