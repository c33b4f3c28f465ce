//! Checking every route from one host to another, and looking for credit loops.
//!
//! All routes to one LID form a tree, so each switch is visited once for each LID, and never once
//! for each pair of hosts. The destinations are split among threads, each with totals of its own.

mod dependencies;
mod report;
mod route_tree;
mod tables;
#[cfg(test)]
mod tests;
mod totals;

pub use report::{Audit, Break, Hop, Loop};

use fabtop_model::Topology;
use rayon::prelude::*;
use route_tree::RouteTree;
use tables::{Leaf, Tables};
use totals::Totals;

/// Each thread's totals take memory for every port, so no more threads than this are used.
const MAX_THREADS: usize = 16;

impl Audit {
    /// Follows the route from every host's port to each LID of every other.
    pub fn of(topology: &Topology) -> Audit {
        let tables = Tables::of(topology);

        let threads = rayon::current_num_threads().min(MAX_THREADS);
        let leaves_per_thread = tables.leaves.len().div_ceil(threads).max(1);
        let parts: Vec<Totals> = tables
            .leaves
            .par_chunks(leaves_per_thread)
            .map(|leaves| audit_routes_to(&tables, leaves))
            .collect();

        let mut totals = Totals::new(&tables);
        for part in parts {
            totals.merge(part);
        }

        totals.into_audit(&tables)
    }
}

/// Audits the routes that end at the hosts of these leaves.
fn audit_routes_to(tables: &Tables, leaves: &[Leaf]) -> Totals {
    let mut totals = Totals::new(tables);
    let mut tree = RouteTree::new(tables);

    for leaf in leaves {
        let distances = tables.graph.distances(leaf.switch);

        for destination in tables.destinations(leaf) {
            totals.add_routes(tables, &mut tree, destination, &distances);
        }
    }

    totals
}
