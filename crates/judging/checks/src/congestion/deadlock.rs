//! Circles of ports that wait for each other and carry nothing.

use super::loads::Loads;
use super::root::{Cause, Root};
use fabtop_model::{Confidence, PortId};
use std::collections::BTreeMap;

/// A port stands still if it waits for at least this share of the time,
const MIN_STALL: f64 = 0.9;

/// and uses less than this share of its link.
const MAX_USE: f64 = 0.02;

pub fn find(loads: &Loads) -> Vec<Root> {
    let mut standing = loads.stalled.clone();
    standing.retain(|&port| loads.stall(port) >= MIN_STALL && loads.used(port) < MAX_USE);

    let index_of: BTreeMap<PortId, usize> = standing.iter().copied().zip(0..).collect();
    let waits_for = |index: usize| {
        let port = standing[index];
        let outputs = loads.topology.far_ports(port);

        outputs
            .filter(move |&output| loads.feeds(port, output))
            .filter_map(|output| index_of.get(&output).copied())
    };

    let mut roots = Vec::new();
    for cycle in fabtop_routing::cycles(standing.len(), waits_for) {
        let ports: Vec<PortId> = cycle.into_iter().map(|index| standing[index]).collect();
        roots.push(Root::of_group(&ports, Cause::Deadlock, Confidence::High));
    }

    roots
}
