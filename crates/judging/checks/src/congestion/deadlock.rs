//! Circles of ports that wait for each other and carry nothing.

use super::graph::Direction;
use super::loads::Loads;
use super::root::{Cause, Root};
use fabtop_model::{Confidence, PortId};
use std::collections::BTreeMap;

/// An output that sends or waits for this share of the time can stop an input by itself.
const BLOCKING: f64 = 0.5;

/// Tells the graph where traffic goes down a fat-tree and up again, if that closes a circle.
///
/// Switches may send it so after a link has failed. Where the tables are known, they decide instead.
pub fn find_turns(loads: &mut Loads) {
    loads.graph.turns.clear();

    let stalled = loads.stalled.iter().copied();
    loads.graph.turns = stalled.filter(|&port| must_turn(loads, port)).collect();

    if loads.graph.turns.is_empty() {
        return;
    }

    if any_circle_would_fit(loads) || find(loads).is_empty() {
        loads.graph.turns.clear();
    }
}

/// Where nearly all links between switches stand still, nothing singles out one circle of them.
fn any_circle_would_fit(loads: &Loads) -> bool {
    let graph = &loads.graph;

    let mut ports: Vec<PortId> = graph.topology.port_ids().collect();
    ports.retain(|&port| matches!(graph.direction(port), Direction::Up | Direction::Down));
    let standing = ports.iter().filter(|&&port| loads.stands_still(port));

    10 * standing.count() > 9 * ports.len()
}

/// Whether the port stands still on its way down, and nothing further down can be the cause.
///
/// Two storms under two leaves also stop a circle of ports, which is no deadlock.
fn must_turn(loads: &Loads, port: PortId) -> bool {
    let graph = &loads.graph;
    let topology = &graph.topology;

    let may_block = |output: PortId| {
        let is_unread = !loads.knows_stall(output) || loads[output].used.is_none();
        loads.busy_share(output) >= BLOCKING || (is_unread && graph.peer(output).is_some())
    };
    let mut outputs = topology.far_ports(port);

    graph.direction(port) == Direction::Down
        && loads.stands_still(port)
        && !outputs.any(|output| graph.feeds(port, output) && may_block(output))
}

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
