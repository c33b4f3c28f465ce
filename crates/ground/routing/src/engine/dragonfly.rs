//! Dragonfly+: groups of leaves and spines, joined by global links between spines.
//!
//! A path takes one global link where it can, and else two. In the last group it may go down to a leaf and up
//! again to get round a failed link. The second global link and the climb after that turn take lane 1, and so
//! does every descent that follows a climb, so nothing on lane 1 ever waits for a climb or a global link on lane 0.

use super::Rule;
use crate::graph::{FAR, Graph};
use fabtop_model::Family;
use fabtop_model::{Sl2Vl, Topology};
use fabtop_topology::shape::{self, Levels};
use rayon::prelude::*;
use std::sync::Arc;

pub struct Plan<'a> {
    graph: &'a Graph,
    group: Vec<Option<usize>>,
    is_leaf: Vec<bool>,
    /// By destination leaf, then by switch.
    cost: Vec<Vec<u8>>,
}

impl Plan<'_> {
    /// Whether traffic for `to` may step from `from` to `far`.
    fn allows(&self, from: usize, far: usize, to: usize) -> bool {
        match self.group[from] == self.group[to] {
            true => self.group[far] == self.group[to],
            false => !self.is_leaf[far],
        }
    }

    fn costs(&self, to: usize) -> Vec<u8> {
        let mut cost = self
            .graph
            .distances_by(&[to], |_, far| self.group[far] == self.group[to]);
        for (at, cost) in cost.iter_mut().enumerate() {
            *cost = if *cost > if self.is_leaf[at] { 2 } else { 3 } {
                FAR
            } else {
                *cost
            };
        }
        // Spines with one global link to go, then with two, then the other groups' leaves. Each costs more than
        // all before it, so that stepping to a cheaper switch never adds a third global link.
        for (leaves, floor) in [(false, 3), (false, 7), (true, 0)] {
            let before = cost.clone();
            for at in (0..cost.len()).filter(|&at| {
                self.is_leaf[at] == leaves && before[at] == FAR && self.group[at] != self.group[to]
            }) {
                let nearest = self.graph.edges[at]
                    .iter()
                    .filter(|edge| !self.is_leaf[edge.1])
                    .map(|edge| before[edge.1])
                    .min();
                cost[at] = nearest.unwrap_or(FAR).saturating_add(floor + 1);
            }
        }
        cost
    }
}

impl Rule for Plan<'_> {
    fn choices(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        let cost = &self.cost[to];
        let edges = || {
            self.graph.edges[from].iter().filter(|edge| {
                !cost.is_empty() && cost[from] != FAR && self.allows(from, edge.1, to)
            })
        };
        let least = edges().map(|edge| cost[edge.1]).min();
        ports.extend(
            edges()
                .filter(|edge| Some(cost[edge.1]) == least)
                .map(|edge| edge.0),
        );
    }
}

pub(super) fn plan<'a>(
    topology: &mut Topology,
    graph: &'a Graph,
    leaves: &[usize],
) -> Result<Plan<'a>, String> {
    match shape::recognise(topology) {
        Some(shape) if shape.kind == Family::Dragonfly => {}
        shape => {
            return Err(format!(
                "it needs groups of leaves and spines with links between spines, and found: {}",
                shape.map_or("one switch".into(), |shape| shape.summary)
            ));
        }
    }
    let levels = Levels::of(topology);
    let groups = levels.groups(topology);
    let (group, is_leaf) = graph
        .switches
        .iter()
        .map(|&node| (groups[node.index()], levels.level(node) == 1))
        .unzip();
    let mut plan = Plan {
        graph,
        group,
        is_leaf,
        cost: Vec::new(),
    };
    plan.cost = (0..graph.len())
        .into_par_iter()
        .map(|to| {
            if plan.is_leaf[to] {
                plan.costs(to)
            } else {
                Vec::new()
            }
        })
        .collect();
    let leaves = || leaves.iter().filter(|&&leaf| plan.is_leaf[leaf]);
    if let Some((from, to)) =
        leaves().find_map(|&to| Some((*leaves().find(|&&from| plan.cost[to][from] == FAR)?, to)))
    {
        let name = |switch: usize| topology[graph.switches[switch]].name();
        return Err(format!(
            "too many links are missing between {} and {}; use updn",
            name(from),
            name(to)
        ));
    }
    for (switch, edges) in graph.edges.iter().enumerate() {
        let mut map = Sl2Vl::default();
        for (&(input, before), &(output, after)) in edges
            .iter()
            .flat_map(|input| edges.iter().map(move |output| (input, output)))
        {
            // Spine to spine is a second global link or the turn at a leaf; leaf to leaf is the last descent.
            let steps = plan.is_leaf[switch] || plan.is_leaf[before] == plan.is_leaf[after];
            map.set(input, output, [u8::from(steps); 16]);
        }
        topology[graph.switches[switch]].sl2vl = Some(Arc::new(map));
    }
    for node in topology.node_ids() {
        topology[node].path_sls = (!topology[node].is_switch()).then(Arc::default);
    }
    Ok(plan)
}
