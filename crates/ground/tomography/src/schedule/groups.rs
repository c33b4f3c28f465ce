//! The ports that take part, by group and by leaf.

use crate::parts::leaf;
use fabtop_model::{NodeId, PortId, Topology};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Ports that can reach each other. There are at least two.
pub(super) struct Group {
    /// Those of one leaf are side by side, and otherwise in the order in which they were given.
    pub ports: Vec<PortId>,
    /// The stretches of `ports` that share a leaf. Those with no known leaf are one stretch.
    pub leaves: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
struct Seat {
    group: usize,
    leaf: usize,
}

pub(super) struct Groups {
    pub all: Vec<Group>,
    seats: FxHashMap<PortId, Seat>,
}

impl Groups {
    pub fn new(topology: &Topology, given: Vec<Vec<PortId>>) -> Groups {
        let mut is_seated = vec![false; topology.ports().len()];
        let mut all = Vec::new();
        let mut seats = FxHashMap::default();

        for members in given {
            let mut ports = Vec::new();
            for port in members {
                if !is_seated[port.index()] {
                    is_seated[port.index()] = true;
                    ports.push(port);
                }
            }
            if ports.len() < 2 {
                continue;
            }

            let leaf_of = |port: &PortId| -> Option<NodeId> { leaf(topology, *port) };
            ports.sort_by_key(leaf_of);

            let mut leaves: Vec<Range<usize>> = Vec::new();
            for neighbours in ports.chunk_by(|a, b| leaf_of(a) == leaf_of(b)) {
                let seat = Seat {
                    group: all.len(),
                    leaf: leaves.len(),
                };
                seats.extend(neighbours.iter().map(|&port| (port, seat)));

                let start = leaves.last().map_or(0, |last| last.end);
                leaves.push(start..start + neighbours.len());
            }

            all.push(Group { ports, leaves });
        }

        Groups { all, seats }
    }

    /// The ports of this one's group, with itself.
    pub fn reachable(&self, port: PortId) -> &[PortId] {
        let seat = self.seats.get(&port);
        seat.map_or(&[], |seat| &self.all[seat.group].ports)
    }

    /// Those of them that are on its leaf.
    pub fn neighbours(&self, port: PortId) -> &[PortId] {
        let Some(seat) = self.seats.get(&port) else {
            return &[];
        };

        let group = &self.all[seat.group];
        &group.ports[group.leaves[seat.leaf].clone()]
    }
}
