//! The switches alone, densely numbered, for work that is quadratic in their number.

use fabtop_model::{NodeId, PortId, Topology};
use std::collections::VecDeque;

pub const FAR: u8 = u8::MAX;

pub struct Graph {
    pub switches: Vec<NodeId>,
    /// By node.
    index: Vec<u32>,
    /// For each switch, its ports to other switches in order, and where they lead.
    pub edges: Vec<Vec<(u8, usize)>>,
}

impl Graph {
    pub fn of(topology: &Topology) -> Graph {
        let switches: Vec<NodeId> = topology.switches().collect();
        let mut index = vec![u32::MAX; topology.nodes().len()];
        switches
            .iter()
            .zip(0..)
            .for_each(|(node, at)| index[node.index()] = at);
        let mut graph = Graph {
            switches,
            index,
            edges: Vec::new(),
        };
        let edge = |port: PortId| {
            Some((
                topology[port].number,
                graph.switch(
                    topology
                        .far_node(port)
                        .filter(|&far| far != topology[port].node)?,
                )?,
            ))
        };
        graph.edges = graph
            .switches
            .iter()
            .map(|&node| topology[node].ports().filter_map(edge).collect())
            .collect();
        graph
    }

    pub fn len(&self) -> usize {
        self.switches.len()
    }

    #[inline]
    pub fn switch(&self, node: NodeId) -> Option<usize> {
        Some(self.index[node.index()])
            .filter(|&at| at != u32::MAX)
            .map(|at| at as usize)
    }

    /// The switch that an adapter's port is cabled to, and that switch's port.
    pub fn leaf(&self, topology: &Topology, port: PortId) -> Option<(usize, PortId)> {
        let peer = topology[port].peer?;
        Some((self.switch(topology[peer].node)?, peer))
    }

    /// Hops from the nearest of `starts`, along the steps that `allowed` accepts.
    pub fn distances_by(
        &self,
        starts: &[usize],
        allowed: impl Fn(usize, usize) -> bool,
    ) -> Vec<u8> {
        let mut distance = vec![FAR; self.len()];
        starts.iter().for_each(|&start| distance[start] = 0);
        let mut queue: VecDeque<usize> = starts.iter().copied().collect();
        while let Some(at) = queue.pop_front() {
            for &(_, far) in &self.edges[at] {
                if distance[far] == FAR && distance[at] < FAR - 1 && allowed(at, far) {
                    distance[far] = distance[at] + 1;
                    queue.push_back(far);
                }
            }
        }
        distance
    }

    pub fn distances(&self, start: usize) -> Vec<u8> {
        self.distances_by(&[start], |_, _| true)
    }
}
