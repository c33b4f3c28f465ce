//! Graphviz.

use fabtop_model::{Finding, PortId, Severity, Topology};
use std::collections::HashMap;
use std::io::{Result, Write};

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}

/// Cables at fault are red, orange or blue by severity, and victims' cables are gold.
pub fn dot(topology: &Topology, findings: &[Finding], out: &mut dyn Write) -> Result<()> {
    let mut marks: HashMap<PortId, (Option<Severity>, &str)> = HashMap::new();
    for finding in findings {
        let victims = finding.victims.iter().map(|port| (port, (None, "victim")));
        for (port, mark) in victims.chain(
            finding
                .ports
                .iter()
                .map(|port| (port, (Some(finding.severity), finding.check.as_str()))),
        ) {
            if let Some(port) = topology.find_port(port) {
                marks
                    .entry(port)
                    .and_modify(|known| *known = mark.max(*known))
                    .or_insert(mark);
            }
        }
    }
    writeln!(
        out,
        "graph fabric {{\n  graph [label=\"{}\" overlap=false ranksep=1.5];\n  edge [color=gray];",
        if topology.simulated { "simulated" } else { "" }
    )?;
    for node in topology.node_ids() {
        writeln!(
            out,
            "  n{} [label=\"{}\" shape={}];",
            node.0,
            escaped(&topology[node].name()),
            if topology[node].is_switch() {
                "box"
            } else {
                "ellipse"
            }
        )?;
    }
    let levels = fabtop_topology::shape::Levels::of(topology);
    for (a, b) in topology.links().map(|(a, b)| {
        if levels.goes_up(topology, a) {
            (b, a)
        } else {
            (a, b)
        }
    }) {
        let style = marks.get(&a).max(marks.get(&b)).map(|(severity, why)| {
            format!(
                " color={} penwidth=3 label=\"{why}\"",
                severity.map_or("gold", |severity| ["blue", "orange", "red"]
                    [severity as usize])
            )
        });
        writeln!(
            out,
            "  n{} -- n{} [tooltip=\"{}\"{}];",
            topology[a].node.0,
            topology[b].node.0,
            escaped(&topology.link_label(a, "-")),
            style.unwrap_or_default()
        )?;
    }
    writeln!(out, "}}")
}
