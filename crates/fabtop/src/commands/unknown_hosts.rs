//! Warning that a listing lacks hosts which were asked for, so that it is not taken to clear them.

use crate::output;
use fabtop_engine::UnknownHosts;
use fabtop_model::{Node, Topology};
use std::collections::BTreeSet;

/// The names by which `--nodes` can choose a topology's nodes.
pub(super) fn names_in(topology: &Topology) -> impl Iterator<Item = String> {
    topology.nodes().iter().map(Node::host)
}

/// Warns of the chosen hosts that are not among the `known` ones.
pub(super) fn warn(chosen: Option<&BTreeSet<String>>, known: impl IntoIterator<Item = String>) {
    let Some(chosen) = chosen else {
        return;
    };
    let unknown = UnknownHosts::among(chosen, known);

    if let Some(misspelling) = unknown.misspelling() {
        output::warn(misspelling);
    }
    if let Some(absent) = unknown.absent() {
        output::warn(format_args!(
            "the input has no adapter of {absent}; compare the names with `fabtop discover --hosts`"
        ));
    }
}
