//! Counters of nodes that the topology does not have, as when the two are of different fabrics.

use fabtop_model::text::count;
use fabtop_model::{Frame, LinkLayer, Node, NodeId, PortState, Report, Topology};

/// Where strangers outnumber the others by this much, those are a coincidence or a leftover.
const OVERWHELMING: usize = 9;

/// Adds a note on such counters to the report, or takes its verdict if it has hardly any others.
pub(crate) fn report(last: &Frame, report: &mut Report) {
    let topology = &last.layout.topology;
    if report.coverage.links == 0 {
        return;
    }

    let mut is_cabled = vec![false; topology.nodes().len()];
    for port in topology.ports().iter().filter(|port| port.peer.is_some()) {
        is_cabled[port.node.index()] = true;
    }

    let mut placed = 0;
    let mut strangers = Vec::new();
    for (owner, port) in last.layout.ports() {
        // A port that is down, or is of another network, has no place in a fabric's dump.
        let port = &topology[port];
        let is_of_fabric =
            port.link_layer == LinkLayer::Infiniband || is_ethernet_switch(topology, port.node);
        let belongs = is_of_fabric && port.state != Some(PortState::Down);

        if last.was_read(owner) && is_cabled[port.node.index()] {
            placed += 1;
        } else if last.was_read(owner) && belongs {
            strangers.push(port.node);
        }
    }

    let Some(&example) = strangers.first() else {
        return;
    };
    let fact = format!(
        "counters of {} are of nodes that the topology lacks, such as {}",
        count(strangers.len(), "port"),
        topology[example].name()
    );

    // A scrape of a host has no GUID that could differ, and its ports are judged by themselves.
    let is_scraped = |node: &Node| node.attachment.is_some() && node.id.guid().is_none();
    let foreign = strangers
        .iter()
        .filter(|&&node| !is_scraped(&topology[node]));

    if foreign.count() > placed * OVERWHELMING {
        let remedy = if is_ethernet_switch(topology, example) {
            "call the switches as the topology does, with a mapping's `system_name` or [names]"
        } else {
            "their GUIDs are of another fabric, so give that fabric's topology"
        };
        report.no_verdict.push(format!("the {fact}; {remedy}"));
    } else {
        let note = format!("The {fact}, so their stalls cannot be followed.");
        report.coverage.notes.push(note);
    }
}

fn is_ethernet_switch(topology: &Topology, node: NodeId) -> bool {
    let first_port = topology[node].ports().next();

    topology[node].is_switch()
        && first_port.is_some_and(|port| topology[port].link_layer == LinkLayer::Ethernet)
}
