//! `updn`: choosing the roots under which any connected fabric is routed up and then down.

use super::error::RouteError;
use super::minhop::Minhop;
use super::targets::Targets;
use super::tree::{Tree, given_roots, top_level};
use crate::graph::Graph;
use fabtop_model::{Family, NodeId, Topology};
use fabtop_topology::shape;

/// The tree under the given roots, or else under the best that can be found.
pub fn tree(
    topology: &Topology,
    graph: &Graph,
    targets: &Targets,
    roots: &[NodeId],
    minhop: &Minhop,
) -> Result<Tree, RouteError> {
    let under = |roots: &[usize]| Tree::new(topology, graph, targets, roots);

    if !roots.is_empty() {
        return under(&given_roots(topology, graph, roots)?);
    }

    let is_fat_tree = shape::recognise(topology).is_some_and(|shape| shape.kind == Family::FatTree);
    if is_fat_tree {
        match under(&top_level(topology, graph)) {
            Ok(tree) => return Ok(tree),
            Err(error) => tracing::info!(%error, "updn cannot take the top level as its roots"),
        }
    }

    // A single root joins any connected fabric, and a central one keeps the paths short.
    under(&[central_switch(graph, targets, minhop)])
}

fn central_switch(graph: &Graph, targets: &Targets, minhop: &Minhop) -> usize {
    let total_distance = |&switch: &usize| {
        let mut total = 0;
        for target in targets.all() {
            total += u64::from(minhop.distance(target.switch, switch));
        }
        total
    };

    (0..graph.len()).min_by_key(total_distance).unwrap_or(0)
}
