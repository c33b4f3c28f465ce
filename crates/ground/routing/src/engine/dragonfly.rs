//! `dragonfly+`: groups of leaves and spines, joined by global links between the spines.
//!
//! A path takes one global link where it can, and else two. In the last group it may go down to a
//! leaf and up again, to get round a failed link.
//!
//! The second global link and the climb after such a turn take lane 1, and so does every descent
//! that follows a climb. So nothing on lane 1 ever waits for a climb or a global link on lane 0.

use super::error::RouteError;
use super::rule::Rule;
use super::targets::Targets;
use crate::graph::{Edge, Graph, UNREACHABLE};
use fabtop_model::{Family, Sl2Vl, Topology};
use fabtop_topology::shape::{self, Levels};
use rayon::prelude::*;
use std::sync::Arc;

/// Within the last group, a path from a leaf goes up and down.
const MAX_LOCAL_HOPS_FROM_LEAF: u8 = 2;

/// Within the last group, a path from a spine may go down, up and down again.
const MAX_LOCAL_HOPS_FROM_SPINE: u8 = 3;

/// The cost of a path's last global link, which is more than that of any path within a group.
const LAST_GLOBAL_LINK_COST: u8 = MAX_LOCAL_HOPS_FROM_SPINE + 1;

/// The cost of the global link before that, which is more than that of any path with only one.
///
/// A step to the cheapest neighbour therefore never adds a third global link.
const EARLIER_GLOBAL_LINK_COST: u8 = LAST_GLOBAL_LINK_COST + MAX_LOCAL_HOPS_FROM_SPINE + 1;

/// The cost of the hop from a leaf to a spine of its group.
const CLIMB_COST: u8 = 1;

#[derive(Clone, Copy, PartialEq)]
enum Tier {
    Leaf,
    Spine,
}

/// The routes of a Dragonfly+.
pub struct Dragonfly<'a> {
    graph: &'a Graph,
    groups: Vec<Option<usize>>,
    tiers: Vec<Tier>,
    /// Indexed by destination, and then by switch. A destination that is no leaf has no costs.
    costs: Vec<Vec<u8>>,
}

impl<'a> Dragonfly<'a> {
    /// Finds the groups in the cabling, and checks that each leaf can reach all others.
    pub fn new(
        topology: &Topology,
        graph: &'a Graph,
        targets: &Targets,
    ) -> Result<Dragonfly<'a>, RouteError> {
        match shape::recognise(topology) {
            Some(shape) if shape.kind == Family::Dragonfly => {}
            Some(shape) => return Err(RouteError::NoDragonfly(shape.summary)),
            None => return Err(RouteError::NoDragonfly("one switch".into())),
        }

        let levels = Levels::of(topology);
        let group_by_node = levels.groups(topology);
        let mut routes = Dragonfly {
            graph,
            groups: Vec::new(),
            tiers: Vec::new(),
            costs: Vec::new(),
        };

        for &node in &graph.switches {
            routes.groups.push(group_by_node[node.index()]);
            routes.tiers.push(match levels.level(node) {
                1 => Tier::Leaf,
                _ => Tier::Spine,
            });
        }
        routes.costs = (0..graph.len())
            .into_par_iter()
            .map(|to| routes.costs_to(to))
            .collect();

        if let Some(cut) = targets.find_cut(|from, to| routes.is_cut(from, to)) {
            return Err(RouteError::TooFewLinks {
                from: graph.name(topology, cut.from),
                to: graph.name(topology, cut.to),
            });
        }

        Ok(routes)
    }

    fn is_cut(&self, from: usize, to: usize) -> bool {
        let are_leaves = self.tiers[from] == Tier::Leaf && self.tiers[to] == Tier::Leaf;
        are_leaves && self.costs[to][from] == UNREACHABLE
    }

    fn costs_to(&self, to: usize) -> Vec<u8> {
        if self.tiers[to] != Tier::Leaf {
            return Vec::new();
        }

        let stays_in_group = |_, next: usize| self.groups[next] == self.groups[to];
        let mut costs = self.graph.distances_by(&[to], stays_in_group);

        for (cost, tier) in costs.iter_mut().zip(&self.tiers) {
            let max_hops = match tier {
                Tier::Leaf => MAX_LOCAL_HOPS_FROM_LEAF,
                Tier::Spine => MAX_LOCAL_HOPS_FROM_SPINE,
            };
            if *cost > max_hops {
                *cost = UNREACHABLE;
            }
        }

        self.extend_costs(&mut costs, to, Tier::Spine, LAST_GLOBAL_LINK_COST);
        self.extend_costs(&mut costs, to, Tier::Spine, EARLIER_GLOBAL_LINK_COST);
        self.extend_costs(&mut costs, to, Tier::Leaf, CLIMB_COST);
        costs
    }

    /// Gives a cost to the other groups' switches of `tier` that are one hop from a spine with one.
    fn extend_costs(&self, costs: &mut [u8], to: usize, tier: Tier, hop_cost: u8) {
        let known = costs.to_vec();

        for (switch, cost) in costs.iter_mut().enumerate() {
            let is_remote = self.groups[switch] != self.groups[to];
            if self.tiers[switch] != tier || !is_remote || *cost != UNREACHABLE {
                continue;
            }

            let cheapest_spine = self.graph.edges[switch]
                .iter()
                .filter(|edge| self.tiers[edge.far] == Tier::Spine)
                .map(|edge| known[edge.far])
                .min();
            if let Some(spine_cost) = cheapest_spine {
                *cost = spine_cost.saturating_add(hop_cost);
            }
        }
    }

    /// Traffic stays in its last group once it is there, and until then goes only to spines.
    fn allows_hop(&self, from: usize, next: usize, to: usize) -> bool {
        if self.groups[from] == self.groups[to] {
            self.groups[next] == self.groups[to]
        } else {
            self.tiers[next] == Tier::Spine
        }
    }

    /// Gives the switches their SL2VL tables. Every path has service level 0.
    pub fn assign_lanes(&self, topology: &mut Topology) {
        for (switch, edges) in self.graph.edges.iter().enumerate() {
            let mut sl2vl = Sl2Vl::default();

            for input in edges {
                for output in edges {
                    let lane = self.lane(input.far, switch, output.far);
                    sl2vl.set(input.port, output.port, [lane; 16]);
                }
            }

            topology[self.graph.switches[switch]].sl2vl = Some(Arc::new(sl2vl));
        }

        for node in topology.node_ids() {
            if !topology[node].is_switch() {
                topology[node].path_sls = Some(Arc::default());
            }
        }
    }

    /// The lane on which `switch` passes a packet from `previous` to `next`.
    fn lane(&self, previous: usize, switch: usize, next: usize) -> u8 {
        match [previous, switch, next].map(|switch| self.tiers[switch]) {
            // The climb after a turn at a leaf.
            [_, Tier::Leaf, _] => 1,
            // The second global link.
            [Tier::Spine, Tier::Spine, Tier::Spine] => 1,
            // A descent that follows a climb.
            [Tier::Leaf, Tier::Spine, Tier::Leaf] => 1,
            _ => 0,
        }
    }
}

impl Rule for Dragonfly<'_> {
    fn allowed_ports(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        let costs = &self.costs[to];
        if costs.is_empty() || costs[from] == UNREACHABLE {
            return;
        }

        let is_allowed = |edge: &&Edge| self.allows_hop(from, edge.far, to);
        let edges = self.graph.edges[from].iter().filter(is_allowed);
        let Some(least_cost) = edges.clone().map(|edge| costs[edge.far]).min() else {
            return;
        };

        for edge in edges {
            if costs[edge.far] == least_cost {
                ports.push(edge.port);
            }
        }
    }
}
