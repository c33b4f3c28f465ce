//! The web page and its data. The script puts every name into the page as text, never as markup.

use fabtop_engine::Figure;
use fabtop_engine::RecentHistory;
use fabtop_model::{PortId, time};
use serde_json::{Value, json};

const PAGE: &str = include_str!("../web/page.html");
pub const SCRIPT: &str = include_str!("../web/page.js");
const FIGURES: [(&str, Figure); 3] = [
    ("use", Figure::Use),
    ("stall", Figure::Stall),
    ("errors", Figure::Errors),
];
const SHOWN_FINDINGS: usize = 200;
/// A single file holds the past of this many ports: those in findings, then the most stalled and the busiest.
const EMBEDDED_HISTORIES: usize = 3000;

/// Percent of use and of stall, and errors, at each of the times in [`map`].
pub fn history(board: &RecentHistory, port: PortId) -> Value {
    FIGURES
        .into_iter()
        .map(|(name, figure)| (name, Value::from_iter(board.history(port, figure))))
        .collect()
}

/// Rows of ports are arrays, and findings name ports by their place among them, to stay small at 70,000 ports.
pub fn map(board: &RecentHistory) -> String {
    let (topology, report) = (&*board.topology, &*board.report);
    let (cells, mut cell_of) = (
        crate::map::cells(topology),
        vec![None; topology.nodes().len()],
    );
    cells.iter().enumerate().for_each(|(at, cell)| {
        cell.2
            .iter()
            .for_each(|node| cell_of[node.index()] = Some(at))
    });
    let name = |nodes: &[fabtop_model::NodeId]| {
        fabtop_model::text::listed(nodes.iter().map(|&node| topology[node].name()), 1)
    };
    let cells: Vec<Value> = cells
        .iter()
        .map(|(x, y, nodes)| json!({"x": x, "y": y, "name": name(nodes), "hosts": !topology[nodes[0]].is_switch()}))
        .collect();
    let place = |port: &fabtop_model::PortRef| topology.find_port(port).map(|port| port.0);
    let finding = |finding: &fabtop_model::Finding| {
        json!({"severity": finding.severity, "check": finding.check, "location": finding.location, "lines": fabtop_terminal::report::body(finding, report.window.map_or(0.0, |span| span.seconds())),
            "ports": finding.ports.iter().filter_map(place).collect::<Vec<_>>(), "victims": finding.victims.iter().filter_map(place).collect::<Vec<_>>()})
    };
    let head = json!({
        "schema_version": 1, "simulated": topology.simulated, "title": board.title, "extent": fabtop_terminal::report::extent(report), "caveats": fabtop_terminal::report::caveats(report), "peaks": board.whole_past,
        "finding_count": report.findings.len(), "findings": report.findings.iter().take(SHOWN_FINDINGS).map(finding).collect::<Vec<_>>(),
        "times": board.columns.iter().map(|column| time::rfc3339(column.time)).collect::<Vec<_>>(), "apps": board.apps(), "cells": cells,
    });
    let row = |port: PortId| {
        let [used, stall, errors] = FIGURES.map(|(_, figure)| board.figure(port, figure));
        json!([
            topology.label(port),
            topology.reference(port).to_string(),
            cell_of[topology[port].node.index()],
            topology[port].peer,
            used,
            stall,
            errors
        ])
        .to_string()
    };
    format!(
        "{},\"ports\":[{}]}}",
        head.to_string().strip_suffix('}').unwrap_or("{"),
        topology.port_ids().map(row).collect::<Vec<_>>().join(",")
    )
}

/// For a server, which has the script and the data at routes of their own.
pub fn served() -> String {
    PAGE.replace("<!-- script -->", "<script src=\"page.js\"></script>")
}

pub fn standalone(board: &RecentHistory) -> String {
    let topology = &*board.topology;
    let mut ranked: Vec<PortId> = topology.port_ids().collect();
    ranked.sort_by_cached_key(|&port| {
        std::cmp::Reverse(
            [Figure::Errors, Figure::Stall, Figure::Use].map(|figure| board.figure(port, figure)),
        )
    });
    let at_fault = board
        .report
        .findings
        .iter()
        .take(SHOWN_FINDINGS)
        .flat_map(|finding| finding.ports.iter().take(4))
        .filter_map(|port| topology.find_port(port));
    let histories: Value = at_fault
        .chain(ranked)
        .take(EMBEDDED_HISTORIES)
        .map(|port| (port.0.to_string(), history(board, port)))
        .collect();
    // With no < in it, no text can end the element.
    let data =
        format!("{{\"map\":{},\"histories\":{histories}}}", map(board)).replace('<', "\\u003c");
    PAGE.replace(
        "<!-- script -->",
        &format!("<script type=\"application/json\" id=\"data\">{data}</script>\n<script>{SCRIPT}</script>"),
    )
}
