//! Up/down routing, which `updn` and `ftree` share.
//!
//! The switches are put in one order, nearest to the roots first, and a hop to an earlier switch
//! is "up". No route climbs after it has descended. Any circle of links has such a turn at its
//! lowest switch, so no credit loop can form.

use super::error::RouteError;
use super::rule::Rule;
use super::targets::Targets;
use crate::graph::{Edge, Graph, UNREACHABLE};
use fabtop_model::{NodeId, Topology};
use fabtop_topology::shape::Levels;
use rayon::prelude::*;

/// The hops from each switch to one destination.
struct Distances {
    /// The hops of a path that only descends.
    descending: Vec<u8>,
    /// The hops of the path that is taken, which climbs only until it can descend.
    taken: Vec<u8>,
}

/// The switches, ordered under a set of roots.
pub struct Tree {
    /// Each switch's edges towards the roots.
    pub up: Vec<Vec<Edge>>,
    /// Each switch's edges away from the roots.
    down: Vec<Vec<Edge>>,
    /// Indexed by destination.
    distances: Vec<Distances>,
}

impl Tree {
    /// Orders the switches under `roots`, unless that leaves two leaves without a path.
    pub fn new(
        topology: &Topology,
        graph: &Graph,
        targets: &Targets,
        roots: &[usize],
    ) -> Result<Tree, RouteError> {
        let order = Order::new(topology, graph, roots);

        let mut up = Vec::new();
        let mut down = Vec::new();
        for (switch, edges) in graph.edges.iter().enumerate() {
            let goes_up = |edge: &&Edge| order.goes_up(switch, edge.far);
            let (upward, downward) = edges.iter().partition(goes_up);
            up.push(upward);
            down.push(downward);
        }

        let distances: Vec<Distances> = (0..graph.len())
            .into_par_iter()
            .map(|to| distances_to(to, graph, &order, &up))
            .collect();

        if let Some(cut) = targets.find_cut(|from, to| distances[to].taken[from] == UNREACHABLE) {
            return Err(RouteError::NoUpDownPath {
                from: graph.name(topology, cut.from),
                to: graph.name(topology, cut.to),
            });
        }

        Ok(Tree {
            up,
            down,
            distances,
        })
    }

    /// The switches from which no edge goes up.
    pub fn top_switches(&self) -> Vec<usize> {
        (0..self.up.len())
            .filter(|&switch| self.up[switch].is_empty())
            .collect()
    }

    /// Whether a path from `from` reaches `to` without climbing.
    #[inline]
    pub fn can_descend(&self, from: usize, to: usize) -> bool {
        self.distances[to].descending[from] != UNREACHABLE
    }
}

impl Rule for Tree {
    fn allowed_ports(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        if self.can_descend(from, to) {
            add_nearer(
                from,
                &self.down[from],
                &self.distances[to].descending,
                ports,
            );
        } else {
            add_nearer(from, &self.up[from], &self.distances[to].taken, ports);
        }
    }
}

/// Adds the ports of the edges that lead nearer to the destination than `from` is.
#[inline]
fn add_nearer(from: usize, edges: &[Edge], distances: &[u8], ports: &mut Vec<u8>) {
    let own_distance = distances[from];

    for edge in edges {
        if distances[edge.far] < own_distance {
            ports.push(edge.port);
        }
    }
}

/// The switches by their distance from the roots, with ties broken by their ids.
struct Order {
    switches: Vec<usize>,
    /// Each switch's index in `switches`.
    positions: Vec<usize>,
}

impl Order {
    fn new(topology: &Topology, graph: &Graph, roots: &[usize]) -> Order {
        let ranks = graph.distances_by(roots, |_, _| true);

        let mut switches: Vec<usize> = (0..graph.len()).collect();
        switches.sort_by_key(|&switch| (ranks[switch], &topology[graph.switches[switch]].id));

        let mut positions = vec![0; graph.len()];
        for (position, &switch) in switches.iter().enumerate() {
            positions[switch] = position;
        }

        Order {
            switches,
            positions,
        }
    }

    #[inline]
    fn goes_up(&self, from: usize, to: usize) -> bool {
        self.positions[to] < self.positions[from]
    }
}

fn distances_to(destination: usize, graph: &Graph, order: &Order, up: &[Vec<Edge>]) -> Distances {
    // Climbing from the destination finds every switch that can descend to it.
    let descending = graph.distances_by(&[destination], |from, to| order.goes_up(from, to));

    // Traffic may have come down to a switch, so one that can descend must. The others climb, and
    // in this order the switches above each of them are done before it.
    let mut taken = descending.clone();
    for &switch in &order.switches {
        if descending[switch] == UNREACHABLE {
            let nearest = up[switch].iter().map(|edge| taken[edge.far]).min();
            taken[switch] = nearest.unwrap_or(UNREACHABLE).saturating_add(1);
        }
    }

    Distances { descending, taken }
}

/// The switches that a user named as roots.
pub fn given_roots(
    topology: &Topology,
    graph: &Graph,
    roots: &[NodeId],
) -> Result<Vec<usize>, RouteError> {
    let mut switches = Vec::new();

    for &root in roots {
        match graph.switch(root) {
            Some(switch) => switches.push(switch),
            None => return Err(RouteError::RootIsNoSwitch(topology[root].name())),
        }
    }

    Ok(switches)
}

/// The switches that are farthest above the hosts.
pub fn top_level(topology: &Topology, graph: &Graph) -> Vec<usize> {
    let levels = Levels::of(topology);
    let top = levels.top();

    (0..graph.len())
        .filter(|&switch| levels.level(graph.switches[switch]) == top)
        .collect()
}
