//! Circles of ports that wait for each other and carry nothing.

use super::loads::Loads;
use super::root::{Cause, Root};
use fabtop_model::{Confidence, PortId};
use std::collections::BTreeMap;

pub fn find(loads: &Loads) -> Vec<Root> {
    let graph = &loads.graph;
    let mut standing = loads.stalled.clone();
    standing.retain(|&port| loads.stands_still(port));

    let index_of: BTreeMap<PortId, usize> = standing.iter().copied().zip(0..).collect();
    let waits_for = |index: usize| {
        let port = standing[index];
        let forwards = graph.topology.leads_to_switch(port);

        graph
            .topology
            .far_ports(port)
            .filter(move |&output| forwards && graph.feeds(port, output))
            .filter_map(|output| index_of.get(&output).copied())
    };

    let mut roots = Vec::new();
    for cycle in fabtop_routing::cycles(standing.len(), waits_for) {
        let ports: Vec<PortId> = cycle.into_iter().map(|index| standing[index]).collect();
        roots.push(Root::of_group(&ports, Cause::Deadlock, Confidence::High));
    }

    roots
}
