//! `minhop`: go to any neighbour that is one hop nearer.

use super::rule::Rule;
use crate::graph::Graph;
use rayon::prelude::*;

/// The shortest paths between all switches.
pub struct Minhop<'a> {
    graph: &'a Graph,
    /// Indexed by destination, and then by switch.
    distances: Vec<Vec<u8>>,
}

impl<'a> Minhop<'a> {
    /// Measures the distance between each two switches.
    pub fn new(graph: &'a Graph) -> Minhop<'a> {
        let distances = (0..graph.len())
            .into_par_iter()
            .map(|to| graph.distances(to))
            .collect();

        Minhop { graph, distances }
    }

    /// The hops between two switches, which are the same both ways.
    #[inline]
    pub fn distance(&self, from: usize, to: usize) -> u8 {
        self.distances[to][from]
    }
}

impl Rule for Minhop<'_> {
    fn allowed_ports(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        let distances = &self.distances[to];
        let own_distance = distances[from];

        for edge in &self.graph.edges[from] {
            if distances[edge.far] < own_distance {
                ports.push(edge.port);
            }
        }
    }
}
