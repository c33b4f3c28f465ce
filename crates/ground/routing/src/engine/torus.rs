//! Dimension order on a torus, free of credit loops by the method of OpenSM's torus-2QoS.
//!
//! Bit `d` of a path's service level says that it would cross the dateline of axis `d` in the whole torus,
//! and picks the lane on that axis. A ring with a gap cannot close a loop, so traffic goes the other way round
//! on the same lane. Where a path would turn at a failed switch it turns one hop early, and the turn back
//! to the earlier axis takes a second pair of lanes.

use super::{Rule, Target};
use crate::graph::Graph;
use fabtop_model::{Sl2Vl, Topology};
use fabtop_topology::torus::{Place, Torus};
use rayon::prelude::*;
use std::sync::Arc;

pub struct Plan<'a> {
    graph: &'a Graph,
    torus: Torus,
    places: Vec<Place>,
}

impl Plan<'_> {
    fn at(&self, place: Place) -> Option<usize> {
        self.graph.switch(self.torus.cells[self.torus.cell(place)]?)
    }

    /// Whether the shorter way round is forwards. A tie alternates with the destination, to spread the load.
    fn forward(&self, from: Place, to: Place, axis: usize) -> bool {
        let size = self.torus.size[axis];
        match (2 * ((to[axis] + size - from[axis]) % size)).cmp(&size) {
            std::cmp::Ordering::Equal if size == 2 => to[axis] > from[axis],
            std::cmp::Ordering::Equal => to.iter().sum::<usize>() % 2 == 0,
            order => order.is_lt(),
        }
    }

    fn level(&self, from: Place, to: Place) -> u8 {
        (0..3)
            .map(|axis| {
                u8::from(
                    from[axis] != to[axis]
                        && self.forward(from, to, axis) == (to[axis] < from[axis]),
                ) << axis
            })
            .sum()
    }

    fn hop(&self, from: Place, axis: usize, forward: bool) -> Option<Place> {
        let next = self.torus.step(from, axis, forward);
        let (near, far) = (self.at(from)?, self.at(next)?);
        self.graph.edges[near]
            .iter()
            .any(|edge| edge.1 == far)
            .then_some(next)
    }

    fn next(&self, from: Place, to: Place) -> Option<Place> {
        let axis = (0..3).find(|&axis| from[axis] != to[axis])?;
        let mut corner = from;
        corner[axis] = to[axis];
        let failed = self.at(corner).is_none();
        let shorter = self.forward(from, to, axis);
        [shorter, !shorter].into_iter().find_map(|forward| {
            let mut at = from;
            while at != corner && !(failed && self.torus.step(at, axis, forward) == corner) {
                at = self.hop(at, axis, forward)?;
            }
            if at != from {
                return self.hop(from, axis, forward);
            }
            let turn = (axis + 1..3).find(|&turn| from[turn] != to[turn])?;
            let way = self.forward(from, to, turn);
            [way, !way].into_iter().find_map(|way| {
                self.hop(from, turn, way)
                    .filter(|&beside| self.hop(beside, axis, forward).is_some())
            })
        })
    }
}

impl Rule for Plan<'_> {
    fn choices(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        let next = self
            .next(self.places[from], self.places[to])
            .and_then(|place| self.at(place));
        ports.extend(
            self.graph.edges[from]
                .iter()
                .filter(|edge| Some(edge.1) == next)
                .map(|edge| edge.0),
        );
    }
}

pub(super) fn plan<'a>(
    topology: &mut Topology,
    graph: &'a Graph,
    targets: &[Target],
) -> Result<Plan<'a>, String> {
    let torus = Torus::recognise(topology)
        .ok_or("it needs a ring or a 2D or 3D torus that lacks at most one switch and a fifth of its links")?;
    let mut places = vec![[0; 3]; graph.len()];
    for (cell, switch) in torus
        .cells
        .iter()
        .enumerate()
        .filter_map(|(cell, node)| Some((cell, graph.switch((*node)?)?)))
    {
        places[switch] = torus.place(cell);
    }
    let plan = Plan {
        graph,
        torus,
        places,
    };
    let placed: Vec<usize> = (0..graph.len())
        .filter(|&switch| !graph.edges[switch].is_empty())
        .collect();
    let stuck = |&from: &usize| {
        Some((
            from,
            *placed.iter().find(|&&to| {
                to != from && plan.next(plan.places[from], plan.places[to]).is_none()
            })?,
        ))
    };
    if let Some((from, to)) = placed.par_iter().find_map_first(stuck) {
        let name = |switch: usize| topology[graph.switches[switch]].name();
        return Err(format!(
            "failures cut a ring in two between {} and {}; use updn",
            name(from),
            name(to)
        ));
    }
    let lids = targets
        .iter()
        .flat_map(|target| &target.lids)
        .map(|(lid, _)| usize::from(lid.0) + 1)
        .max()
        .unwrap_or(0);
    for switch in placed {
        let (node, place) = (graph.switches[switch], plan.places[switch]);
        let axis_of = |number: u8| {
            graph.edges[switch]
                .iter()
                .find(|edge| edge.0 == number)
                .and_then(|edge| (0..3).find(|&axis| plan.places[edge.1][axis] != place[axis]))
        };
        let mut map = Sl2Vl::default();
        for (output, axis) in graph.edges[switch]
            .iter()
            .filter_map(|edge| Some((edge.0, axis_of(edge.0)?)))
        {
            for input in 0..=topology[node].port_count {
                let turned_back = u8::from(axis_of(input) > Some(axis));
                map.set(
                    input,
                    output,
                    std::array::from_fn(|level| (level >> axis & 1) as u8 | turned_back << 1),
                );
            }
        }
        topology[node].sl2vl = Some(Arc::new(map));
        let mut levels = vec![0; lids];
        for target in targets {
            target.lids.iter().for_each(|(lid, _)| {
                levels[usize::from(lid.0)] = plan.level(place, plan.places[target.switch])
            });
        }
        let levels: Arc<[u8]> = levels.into();
        for host in topology[node]
            .ports()
            .filter_map(|port| topology.far_node(port))
            .filter(|&far| !topology[far].is_switch())
            .collect::<Vec<_>>()
        {
            topology[host].path_sls = Some(levels.clone());
        }
    }
    Ok(plan)
}
