//! Forwarding tables that come with the topology of another fabric.

use crate::part::Part;
use fabtop_model::text::listed;
use fabtop_model::{Guid, Problem};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// The most files that the problem names.
const MAX_LISTED: usize = 3;

/// Leaves the tables out if the topology has none of their switches, since their LIDs would pass
/// for duplicates of its own.
pub fn leave_out(parts: &mut Vec<Part>, problems: &mut Vec<Problem>) {
    let mut cabled = FxHashSet::default();
    for part in parts.iter().filter(|part| has_links(part)) {
        cabled.extend(switch_guids(part));
    }

    let tables: Vec<&Part> = parts.iter().filter(|part| is_only_routes(part)).collect();
    let is_placed = |part: &&Part| switch_guids(part).any(|guid| cabled.contains(&guid));
    if cabled.is_empty() || tables.is_empty() || tables.iter().any(is_placed) {
        return;
    }

    let files: BTreeSet<&String> = tables.iter().map(|part| &part.file).collect();
    problems.push(Problem::unusable(
        listed(files, MAX_LISTED),
        "the topology has none of the switches whose routes these are; give the routes and the \
         topology of one fabric",
    ));

    parts.retain(|part| !is_only_routes(part));
}

fn has_links(part: &Part) -> bool {
    part.topology.links().next().is_some()
}

fn is_only_routes(part: &Part) -> bool {
    let mut nodes = part.topology.nodes().iter();

    nodes.any(|node| node.lft.is_some() || node.mft.is_some()) && !has_links(part)
}

fn switch_guids(part: &Part) -> impl Iterator<Item = Guid> {
    let switches = part.topology.switches();

    switches.filter_map(|node| part.topology[node].id.guid())
}
