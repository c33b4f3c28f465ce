//! `torus`: dimension order, kept free of credit loops by the method of OpenSM's torus-2QoS.
//!
//! Each ring has a dateline between its last switch and its first. Bit `d` of a path's service
//! level says that it would cross the dateline of axis `d` if nothing had failed, and that bit
//! picks its lane on that axis.
//!
//! A ring with a gap cannot close a loop, so traffic goes the other way round on the same lane.
//! Where a path would turn at a failed switch it turns one hop early, and the turn back to the
//! earlier axis takes a second pair of lanes.

use super::error::RouteError;
use super::rule::Rule;
use super::targets::Targets;
use super::torus_layout::TorusLayout;
use crate::graph::Graph;
use fabtop_model::{NodeId, Sl2Vl, Topology};
use fabtop_topology::torus::{Place, Torus};
use rayon::prelude::*;
use std::cmp::Ordering;
use std::sync::Arc;

const AXES: usize = 3;

/// The first lane of the pair that is taken after a turn back to an earlier axis.
const TURNED_BACK_LANE: u8 = 2;

/// The routes of a torus, which correct one coordinate after another.
pub struct DimensionOrder<'a> {
    graph: &'a Graph,
    torus: Torus,
    /// Where each switch belongs, the absent ones included.
    pub layout: TorusLayout,
    /// The coordinates of each switch.
    places: Vec<Place>,
    /// The switches that are cabled to another, and so are part of the torus.
    members: Vec<usize>,
}

impl<'a> DimensionOrder<'a> {
    /// Finds the torus in the cabling, and checks that each of its switches can reach all others.
    pub fn new(
        topology: &Topology,
        graph: &'a Graph,
        earlier: Option<TorusLayout>,
    ) -> Result<DimensionOrder<'a>, RouteError> {
        let kept = earlier.and_then(|mut layout| Some((layout.fit(topology, graph)?, layout)));
        let found = || {
            let torus = Torus::recognise(topology)?;
            let layout = TorusLayout::of(&torus, topology);
            Some((torus, layout))
        };
        let (torus, layout) = kept.or_else(found).ok_or(RouteError::NoTorus)?;

        let mut places = vec![Place::default(); graph.len()];
        for (cell, node) in torus.cells.iter().enumerate() {
            if let Some(switch) = node.and_then(|node| graph.switch(node)) {
                places[switch] = torus.place(cell);
            }
        }

        let members = (0..graph.len())
            .filter(|&switch| !graph.edges[switch].is_empty())
            .collect();
        let routes = DimensionOrder {
            graph,
            torus,
            layout,
            places,
            members,
        };

        routes.check_rings(topology)?;
        Ok(routes)
    }

    fn check_rings(&self, topology: &Topology) -> Result<(), RouteError> {
        let error_from = |&from: &usize| {
            let is_cut_off = |&to: &usize| to != from && self.next_switch(from, to).is_none();
            let to = self.members.iter().copied().find(is_cut_off)?;

            Some(RouteError::RingIsCut {
                from: self.graph.name(topology, from),
                to: self.graph.name(topology, to),
            })
        };

        match self.members.par_iter().find_map_first(error_from) {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }
}

/// Finding the way.
impl DimensionOrder<'_> {
    fn next_switch(&self, from: usize, to: usize) -> Option<usize> {
        let from = self.places[from];
        let to = self.places[to];

        let axis = (0..AXES).find(|&axis| from[axis] != to[axis])?;
        let forward = self.is_forward_shorter(from, to, axis);

        let next = self
            .first_hop(from, to, axis, forward)
            .or_else(|| self.first_hop(from, to, axis, !forward))?;
        self.switch_at(next)
    }

    /// The first hop of going one way round the ring of `axis`, unless a gap bars that way.
    fn first_hop(&self, from: Place, to: Place, axis: usize, forward: bool) -> Option<Place> {
        // The path leaves this ring at the corner, or just before it if that switch has failed.
        let mut corner = from;
        corner[axis] = to[axis];

        let last = match self.switch_at(corner) {
            Some(_) => corner,
            None => self.torus.step(corner, axis, !forward),
        };
        if last == from {
            return self.early_turn(from, to, axis, forward);
        }

        let first = self.hop(from, axis, forward)?;
        let mut place = first;
        while place != last {
            place = self.hop(place, axis, forward)?;
        }

        Some(first)
    }

    /// Steps aside along the path's next axis, to a ring on which the hop along `axis` is whole.
    fn early_turn(&self, from: Place, to: Place, axis: usize, forward: bool) -> Option<Place> {
        let next_axis = (axis + 1..AXES).find(|&later| from[later] != to[later])?;
        let shorter_way = self.is_forward_shorter(from, to, next_axis);

        for way in [shorter_way, !shorter_way] {
            if let Some(beside) = self.hop(from, next_axis, way)
                && self.hop(beside, axis, forward).is_some()
            {
                return Some(beside);
            }
        }

        None
    }

    /// The neighbouring place, if both switches and a cable between them are there.
    fn hop(&self, from: Place, axis: usize, forward: bool) -> Option<Place> {
        let next = self.torus.step(from, axis, forward);
        let near = self.switch_at(from)?;
        let far = self.switch_at(next)?;

        let is_cabled = self.graph.edges[near].iter().any(|edge| edge.far == far);
        is_cabled.then_some(next)
    }

    fn switch_at(&self, place: Place) -> Option<usize> {
        let node = self.torus.cells[self.torus.cell(place)]?;
        self.graph.switch(node)
    }

    fn is_forward_shorter(&self, from: Place, to: Place, axis: usize) -> bool {
        let size = self.torus.size[axis];
        let forward_hops = (to[axis] + size - from[axis]) % size;
        let backward_hops = size - forward_hops;

        match forward_hops.cmp(&backward_hops) {
            Ordering::Less => true,
            Ordering::Greater => false,
            // Two switches share one cable, which does not cross the dateline.
            Ordering::Equal if size == 2 => to[axis] > from[axis],
            // Ties alternate, to spread the load. A reply has its request's service level, so both
            // cross the dateline or neither does.
            Ordering::Equal => {
                let later_axes: usize = (axis + 1..AXES).map(|later| from[later] + to[later]).sum();
                let crosses = !(from[axis].min(to[axis]) + later_axes).is_multiple_of(2);
                crosses == (to[axis] < from[axis])
            }
        }
    }
}

/// Choosing lanes.
impl DimensionOrder<'_> {
    /// Gives the switches their SL2VL tables, and the hosts their paths' service levels.
    ///
    /// It returns the service levels of each switch, which are those of its hosts.
    pub fn assign_lanes(
        &self,
        topology: &mut Topology,
        targets: &Targets,
    ) -> Vec<(NodeId, Arc<[u8]>)> {
        let deliveries = targets.all().iter().flat_map(|target| &target.deliveries);
        let highest_lid = deliveries.map(|delivery| delivery.lid.0).max();
        let lids = usize::from(highest_lid.unwrap_or(0)) + 1;

        let mut switch_sls = Vec::new();
        for &switch in &self.members {
            let node = self.graph.switches[switch];
            let sl2vl = self.sl2vl(switch, topology[node].port_count);
            topology[node].sl2vl = Some(Arc::new(sl2vl));

            let path_sls = self.path_sls(switch, targets, lids);
            for host in hosts_of(topology, node) {
                topology[host].path_sls = Some(path_sls.clone());
            }
            switch_sls.push((node, path_sls));
        }

        switch_sls
    }

    fn sl2vl(&self, switch: usize, port_count: u8) -> Sl2Vl {
        let mut sl2vl = Sl2Vl::default();

        for edge in &self.graph.edges[switch] {
            let Some(axis) = self.axis_of_port(switch, edge.port) else {
                continue;
            };

            for input in 0..=port_count {
                let input_axis = self.axis_of_port(switch, input);
                let turns_back = input_axis.is_some_and(|input_axis| input_axis > axis);
                let first_lane = if turns_back { TURNED_BACK_LANE } else { 0 };

                let dateline_bit = |sl: usize| ((sl >> axis) & 1) as u8;
                let lanes = std::array::from_fn(|sl| first_lane + dateline_bit(sl));
                sl2vl.set(input, edge.port, lanes);
            }
        }

        sl2vl
    }

    /// The axis along which a port leads, unless it leads to no switch.
    fn axis_of_port(&self, switch: usize, number: u8) -> Option<usize> {
        let edges = &self.graph.edges[switch];
        let edge = edges.iter().find(|edge| edge.port == number)?;

        (0..AXES).find(|&axis| self.places[edge.far][axis] != self.places[switch][axis])
    }

    /// The service level from the switch's hosts to each LID below `lids`.
    fn path_sls(&self, switch: usize, targets: &Targets, lids: usize) -> Arc<[u8]> {
        let mut path_sls = vec![0; lids];

        for target in targets.all() {
            let sl = self.service_level(self.places[switch], self.places[target.switch]);
            for delivery in &target.deliveries {
                path_sls[usize::from(delivery.lid.0)] = sl;
            }
        }

        path_sls.into()
    }

    fn service_level(&self, from: Place, to: Place) -> u8 {
        let mut sl = 0;

        for axis in 0..AXES {
            let crosses_dateline = match to[axis].cmp(&from[axis]) {
                Ordering::Equal => false,
                Ordering::Less => self.is_forward_shorter(from, to, axis),
                Ordering::Greater => !self.is_forward_shorter(from, to, axis),
            };
            if crosses_dateline {
                sl |= 1 << axis;
            }
        }

        sl
    }
}

impl Rule for DimensionOrder<'_> {
    fn allowed_ports(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        let Some(next) = self.next_switch(from, to) else {
            return;
        };

        for edge in &self.graph.edges[from] {
            if edge.far == next {
                ports.push(edge.port);
            }
        }
    }
}

fn hosts_of(topology: &Topology, switch: NodeId) -> Vec<NodeId> {
    topology[switch]
        .ports()
        .filter_map(|port| topology.far_node(port))
        .filter(|&node| !topology[node].is_switch())
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::engine::{Engine, Options, TorusLayout, route};
    use crate::testing::{routed, unrouted};
    use fabtop_model::{PortId, Topology};

    const FORMS: [&str; 5] = [
        "ring:6",
        "torus:4x4",
        "torus:6x5",
        "torus:6x6",
        "torus:4x4x4",
    ];

    /// The service level of each path between the hosts that have a link in `present`.
    fn levels(topology: &Topology, present: &Topology) -> Vec<Vec<u8>> {
        let is_linked = |port: &PortId| present[*port].peer.is_some();
        let hosts: Vec<_> = topology.host_ports().filter(is_linked).collect();

        let level = |from, to: PortId| {
            let levels = topology.node_of(from).path_sls.as_ref().unwrap();
            levels[usize::from(topology[to].lid.unwrap().0)]
        };
        hosts
            .iter()
            .map(|&from| hosts.iter().map(|&to| level(from, to)).collect())
            .collect()
    }

    #[test]
    fn a_service_level_serves_both_directions() {
        for form in FORMS {
            let topology = routed(form, Engine::Torus);
            let levels = levels(&topology, &topology);

            for (from, row) in levels.iter().enumerate() {
                let column: Vec<u8> = levels.iter().map(|row| row[from]).collect();
                assert_eq!(*row, column, "{form}");
            }
        }
    }

    #[test]
    fn no_failed_link_changes_a_service_level() {
        for form in &FORMS[..3] {
            let whole = routed(form, Engine::Torus);

            for (near, far) in whole.links() {
                if whole.leads_to_switch(near) && whole.leads_to_switch(far) {
                    let mut damaged = whole.clone();
                    damaged.disconnect(near);
                    route(&mut damaged, Engine::Torus, &Options::default()).unwrap();

                    assert_eq!(levels(&damaged, &whole), levels(&whole, &whole), "{form}");
                }
            }
        }
    }

    fn route_by(topology: &mut Topology, layout: &TorusLayout) -> TorusLayout {
        let options = Options {
            torus: Some(layout.clone()),
            ..Options::default()
        };
        route(topology, Engine::Torus, &options)
            .unwrap()
            .torus
            .unwrap()
    }

    fn laid_out(form: &str) -> (Topology, TorusLayout) {
        let mut topology = unrouted(form);
        let routed = route(&mut topology, Engine::Torus, &Options::default()).unwrap();
        (topology, routed.torus.unwrap())
    }

    #[test]
    fn with_its_layout_no_failed_switch_does_either() {
        for form in &FORMS[..3] {
            let (whole, layout) = laid_out(form);

            for switch in whole.switches() {
                let mut damaged = whole.clone();
                for port in whole[switch].ports() {
                    damaged.disconnect(port);
                }

                assert_eq!(route_by(&mut damaged, &layout), layout);
                assert_eq!(
                    levels(&damaged, &damaged),
                    levels(&whole, &damaged),
                    "{form}"
                );
                assert!(crate::Audit::of(&damaged).loops.is_empty(), "{form}");
            }
        }
    }

    #[test]
    fn a_replaced_switch_takes_the_place_of_the_old_one() {
        let (mut topology, layout) = laid_out("torus:6x5");
        let text = layout.to_string();

        let with_old_switch = text.replace(text.lines().nth(8).unwrap(), "0x777");

        assert_eq!(
            route_by(
                &mut topology,
                &TorusLayout::parse(&with_old_switch).unwrap()
            ),
            layout
        );
    }

    #[test]
    fn a_layout_that_the_cabling_contradicts_is_dropped() {
        let (mut topology, layout) = laid_out("torus:6x5");

        assert_eq!(route_by(&mut topology, &laid_out("torus:6x6").1), layout);
    }
}
