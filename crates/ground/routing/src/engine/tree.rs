//! `updn` and `ftree`: never up again after going down, which rules out credit loops.

use super::{Rule, Shortest, Target};
use crate::graph::{FAR, Graph};
use fabtop_model::Family;
use fabtop_model::{Lid, NodeId, Topology};
use fabtop_topology::shape::{self, Levels};
use rayon::prelude::*;

pub struct Tree {
    /// Each switch's edges towards the roots, and away from them.
    up: Vec<Vec<(u8, usize)>>,
    down: Vec<Vec<(u8, usize)>>,
    /// By destination, then by switch: hops by a path that only descends, and by the path that is taken.
    descent: Vec<Vec<u8>>,
    cost: Vec<Vec<u8>>,
    /// By LID: the top switch through which all its traffic descends.
    summit: Vec<Option<usize>>,
}

impl Tree {
    fn new(topology: &Topology, graph: &Graph, roots: &[usize]) -> Tree {
        let rank = graph.distances_by(roots, |_, _| true);
        let mut order: Vec<usize> = (0..graph.len()).collect();
        order.sort_by_key(|&switch| (rank[switch], &topology[graph.switches[switch]].id));
        let mut depth = vec![0; graph.len()];
        order
            .iter()
            .enumerate()
            .for_each(|(at, &switch)| depth[switch] = at);
        let (up, down): (Vec<Vec<_>>, _) = graph
            .edges
            .iter()
            .enumerate()
            .map(|(at, edges)| edges.iter().partition(|&&(_, far)| depth[far] < depth[at]))
            .unzip();
        let costs = |to: usize| {
            let descent = graph.distances_by(&[to], |at, far| depth[far] < depth[at]);
            // Traffic may have come down to a switch, so one that can descend must.
            let mut cost = descent.clone();
            for &at in order.iter().filter(|&&at| descent[at] == FAR) {
                cost[at] = up[at]
                    .iter()
                    .map(|&(_, far)| cost[far].saturating_add(1))
                    .min()
                    .unwrap_or(FAR);
            }
            (descent, cost)
        };
        let (descent, cost) = (0..graph.len()).into_par_iter().map(costs).unzip();
        Tree {
            up,
            down,
            descent,
            cost,
            summit: Vec::new(),
        }
    }

    fn joins(&self, topology: &Topology, graph: &Graph, targets: &[Target]) -> Result<(), String> {
        let leaves = || {
            targets
                .iter()
                .filter(|target| target.hosts)
                .map(|target| target.switch)
        };
        let name = |switch: usize| topology[graph.switches[switch]].name();
        match leaves().find_map(|to| Some((leaves().find(|&from| self.cost[to][from] == FAR)?, to)))
        {
            Some((from, to)) => Err(format!(
                "no path from {} to {} goes only up and then down under these roots",
                name(from),
                name(to)
            )),
            None => Ok(()),
        }
    }

    /// Gives each LID a path to the top that the fewest others share, so that each link downwards serves few.
    fn with_summits(mut self, targets: &[Target]) -> Tree {
        let mut load: Vec<Vec<u32>> = self.up.iter().map(|edges| vec![0; edges.len()]).collect();
        let mut served = vec![0u32; self.up.len()];
        self.summit = vec![None; usize::from(Lid::LAST_UNICAST) + 1];
        for target in targets.iter().filter(|target| target.hosts) {
            for &(lid, _) in &target.lids {
                let mut at = target.switch;
                while let Some(edge) = (0..self.up[at].len())
                    .min_by_key(|&edge| (load[at][edge], served[self.up[at][edge].1]))
                {
                    load[at][edge] += 1;
                    at = self.up[at][edge].1;
                    served[at] += 1;
                }
                self.summit[usize::from(lid.0)] = Some(at);
            }
        }
        self
    }
}

/// A tree that also knows, for each switch and summit, the ports that climb towards it.
pub struct FatTree {
    tree: Tree,
    /// By switch: pairs of summit and port, sorted.
    climbs: Vec<Vec<(usize, u8)>>,
}

impl Rule for Tree {
    fn choices(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        let descends = self.descent[to][from] != FAR;
        let (edges, cost) = if descends {
            (&self.down[from], &self.descent[to])
        } else {
            (&self.up[from], &self.cost[to])
        };
        ports.extend(
            edges
                .iter()
                .filter(|&&(_, far)| cost[far] < cost[from])
                .map(|edge| edge.0),
        );
    }
}

impl Rule for FatTree {
    fn choices(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        self.tree.choices(from, to, ports);
    }

    fn prefer(&self, from: usize, lid: Lid, ports: &mut Vec<u8>) {
        if let Some(summit) = self.tree.summit[usize::from(lid.0)] {
            let climbs = &self.climbs[from];
            ports.extend(
                climbs[climbs.partition_point(|climb| climb.0 < summit)..]
                    .iter()
                    .take_while(|climb| climb.0 == summit)
                    .map(|climb| climb.1),
            );
        }
    }
}

fn given(topology: &Topology, graph: &Graph, roots: &[NodeId]) -> Result<Vec<usize>, String> {
    roots
        .iter()
        .map(|&root| {
            graph
                .switch(root)
                .ok_or_else(|| format!("the root {} is not a switch", topology[root].name()))
        })
        .collect()
}

fn top_level(topology: &Topology, graph: &Graph) -> Vec<usize> {
    let levels = Levels::of(topology);
    let top = levels.top();
    (0..graph.len())
        .filter(|&switch| levels.level(graph.switches[switch]) == top)
        .collect()
}

pub(super) fn up_down(
    topology: &Topology,
    shortest: &Shortest,
    targets: &[Target],
    roots: &[NodeId],
) -> Result<Tree, String> {
    let graph = shortest.graph;
    let under = |roots: &[usize]| {
        let tree = Tree::new(topology, graph, roots);
        tree.joins(topology, graph, targets).map(|()| tree)
    };
    if !roots.is_empty() {
        return under(&given(topology, graph, roots)?);
    }
    // A single root joins any connected fabric, and a central one keeps the paths short.
    let spread = |&switch: &usize| {
        targets
            .iter()
            .map(|target| u64::from(shortest.distance[switch][target.switch]))
            .sum::<u64>()
    };
    let central = || under(&[(0..graph.len()).min_by_key(spread).unwrap_or(0)]);
    match shape::recognise(topology).map(|shape| shape.kind) {
        Some(Family::FatTree) => under(&top_level(topology, graph)).or_else(|_| central()),
        _ => central(),
    }
}

pub(super) fn fat_tree(
    topology: &Topology,
    graph: &Graph,
    targets: &[Target],
    roots: &[NodeId],
) -> Result<FatTree, String> {
    let roots = match shape::recognise(topology) {
        _ if !roots.is_empty() => given(topology, graph, roots)?,
        Some(shape) if shape.kind != Family::FatTree => {
            return Err(format!(
                "it needs a fat-tree or --roots, and found: {}",
                shape.summary
            ));
        }
        _ => top_level(topology, graph),
    };
    let tree = Tree::new(topology, graph, &roots);
    tree.joins(topology, graph, targets)?;
    let summits: Vec<usize> = (0..graph.len())
        .filter(|&switch| tree.up[switch].is_empty())
        .collect();
    let climbs = |edges: &Vec<(u8, usize)>| {
        let pairs = summits
            .iter()
            .flat_map(|&summit| edges.iter().map(move |&(port, far)| (summit, port, far)));
        pairs
            .filter(|&(summit, _, far)| tree.descent[far][summit] != FAR)
            .map(|(summit, port, _)| (summit, port))
            .collect()
    };
    Ok(FatTree {
        climbs: tree.up.par_iter().map(climbs).collect(),
        tree: tree.with_summits(targets),
    })
}
