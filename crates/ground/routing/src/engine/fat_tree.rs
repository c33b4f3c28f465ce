//! `ftree`: up/down routing in which all traffic to one LID passes one top switch.
//!
//! The LIDs are spread evenly over the top switches, so each link downwards serves as few as it
//! can. On a tree with full bisection, traffic in a shift pattern then shares no link.

use super::error::RouteError;
use super::rule::Rule;
use super::targets::Targets;
use super::tree::{Tree, given_roots, top_level};
use crate::graph::Graph;
use fabtop_model::{Family, Lid, NodeId, Topology};
use fabtop_topology::shape;
use rayon::prelude::*;

/// The ports by which one switch can climb to each top switch.
struct Climbs {
    ports: Vec<u8>,
    /// Where each top switch's ports begin, with their end after the last.
    starts: Vec<u32>,
}

/// A tree that also knows through which top switch each host's LID is reached.
pub struct FatTree {
    /// The switches in their order.
    pub tree: Tree,
    /// For each LID, the place of its top switch among all of those.
    tops: Vec<Option<usize>>,
    /// Indexed by switch.
    climbs: Vec<Climbs>,
}

impl FatTree {
    /// Routes under the given roots, or else under the top level of a fat-tree.
    pub fn new(
        topology: &Topology,
        graph: &Graph,
        targets: &Targets,
        roots: &[NodeId],
    ) -> Result<FatTree, RouteError> {
        let roots = choose_roots(topology, graph, roots)?;
        let tree = Tree::new(topology, graph, targets, &roots)?;

        let top_switches = tree.top_switches();
        let climbs = (0..graph.len())
            .into_par_iter()
            .map(|switch| climbs_from(switch, &tree, &top_switches))
            .collect();

        Ok(FatTree {
            tops: assign_tops(&tree, targets, &top_switches),
            climbs,
            tree,
        })
    }
}

impl Rule for FatTree {
    fn allowed_ports(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        self.tree.allowed_ports(from, to, ports);
    }

    fn preferred_ports(&self, from: usize, lid: Lid, ports: &mut Vec<u8>) {
        let Some(top) = self.tops[usize::from(lid.0)] else {
            return;
        };

        let climbs = &self.climbs[from];
        let start = climbs.starts[top] as usize;
        let end = climbs.starts[top + 1] as usize;
        for &port in &climbs.ports[start..end] {
            ports.push(port);
        }
    }
}

fn choose_roots(
    topology: &Topology,
    graph: &Graph,
    roots: &[NodeId],
) -> Result<Vec<usize>, RouteError> {
    if !roots.is_empty() {
        return given_roots(topology, graph, roots);
    }

    // A lone switch has no shape, and is a tree of one level.
    if let Some(shape) = shape::recognise(topology)
        && shape.kind != Family::FatTree
    {
        return Err(RouteError::NoFatTree(shape.summary));
    }

    Ok(top_level(topology, graph))
}

fn climbs_from(switch: usize, tree: &Tree, top_switches: &[usize]) -> Climbs {
    let mut ports = Vec::new();
    let mut starts = vec![0];

    for &top in top_switches {
        for edge in &tree.up[switch] {
            if tree.can_descend(top, edge.far) {
                ports.push(edge.port);
            }
        }
        starts.push(ports.len() as u32);
    }

    Climbs { ports, starts }
}

/// Climbs from each host's LID to a top switch, by the links that the fewest LIDs have taken.
fn assign_tops(tree: &Tree, targets: &Targets, top_switches: &[usize]) -> Vec<Option<usize>> {
    let mut tops = vec![None; usize::from(Lid::LAST_UNICAST) + 1];
    let mut lids_by_switch = vec![0u32; tree.up.len()];
    let mut lids_by_uplink: Vec<Vec<u32>> =
        tree.up.iter().map(|edges| vec![0; edges.len()]).collect();

    for target in targets.hosts() {
        for delivery in &target.deliveries {
            let mut switch = target.switch;

            loop {
                let uplinks = &tree.up[switch];
                let loads = &mut lids_by_uplink[switch];
                let load = |&uplink: &usize| (loads[uplink], lids_by_switch[uplinks[uplink].far]);
                let Some(uplink) = (0..uplinks.len()).min_by_key(load) else {
                    break;
                };

                loads[uplink] += 1;
                switch = uplinks[uplink].far;
                lids_by_switch[switch] += 1;
            }

            tops[usize::from(delivery.lid.0)] = top_switches.binary_search(&switch).ok();
        }
    }

    tops
}
