//! The timeline and the charts in a single file.
//!
//! Views chart ports in any combination. So the file has the steps once, and each port by itself.

use super::embedding::Embedding;
use crate::explore::{SeriesDocument, TimelineDocument, When};
use fabtop_engine::RecentHistory;
use fabtop_model::{Finding, PortRef};

/// How many of a finding's ports its view charts.
const FIRST_PORTS: usize = 8;

/// Adds the timeline, and the steps and applications that all charts share.
pub fn embed_timeline(history: &RecentHistory, embedding: &mut Embedding) {
    embedding.add("timeline", &[], || {
        Some(TimelineDocument::of(history, When::default()))
    });
    embedding.add("series", &[], || {
        Some(SeriesDocument::of(history, &[], When::default()))
    });
}

/// Adds the charts of the ports that these findings' views show, and of their peers.
pub fn embed_finding_charts(
    history: &RecentHistory,
    findings: &[Finding],
    embedding: &mut Embedding,
) {
    let topology = &history.topology;

    for finding in findings {
        let blamed = finding.ports.iter().take(FIRST_PORTS);
        let first_victim = finding.tree.first().map(|branch| &branch.port);

        for port in blamed.chain(first_victim) {
            embed_port(history, port, embedding);

            if let Some(peer) = topology
                .find_port(port)
                .and_then(|port| topology[port].peer)
            {
                embed_port(history, &topology.reference(peer), embedding);
            }
        }
    }
}

/// Adds the charts of every port, for as long as there is room.
pub fn embed_all_charts(history: &RecentHistory, embedding: &mut Embedding) {
    let topology = &history.topology;

    for port in topology.port_ids() {
        embed_port(history, &topology.reference(port), embedding);
    }
}

fn embed_port(history: &RecentHistory, port: &PortRef, embedding: &mut Embedding) {
    // With no steps there is nothing to chart, and the page does not ask.
    if history.past.span().is_none() {
        return;
    }

    let ids = [port.to_string()];
    embedding.add("series", &[("port", &ids[0])], || {
        SeriesDocument::of(history, &ids, When::default())
            .ports
            .pop()
    });
}
