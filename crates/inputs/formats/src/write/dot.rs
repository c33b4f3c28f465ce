//! A map of the fabric for Graphviz.

use fabtop_model::{Finding, PortId, PortRef, Severity, Topology};
use fabtop_topology::shape::Levels;
use rustc_hash::FxHashMap;
use std::io::{Result, Write};

/// Why a cable stands out. Of several marks, the greatest is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark<'a> {
    Victim,
    Fault { severity: Severity, check: &'a str },
}

impl Mark<'_> {
    fn colour(self) -> &'static str {
        let Mark::Fault { severity, .. } = self else {
            return "gold";
        };

        match severity {
            Severity::Info => "blue",
            Severity::Warning => "orange",
            Severity::Critical => "red",
        }
    }

    fn label(&self) -> &str {
        match self {
            Mark::Victim => "victim",
            Mark::Fault { check, .. } => check,
        }
    }
}

/// Writes the graph. Cables at fault are red, orange or blue by severity, and victims' are gold.
pub fn dot(topology: &Topology, findings: &[Finding], out: &mut dyn Write) -> Result<()> {
    let title = if topology.simulated { "simulated" } else { "" };
    writeln!(out, "graph fabric {{")?;
    writeln!(
        out,
        "  graph [label=\"{title}\" overlap=false ranksep=1.5];"
    )?;
    writeln!(out, "  edge [color=gray];")?;

    for (index, node) in topology.nodes().iter().enumerate() {
        let name = escaped(&node.name());
        let shape = if node.is_switch() { "box" } else { "ellipse" };
        writeln!(out, "  n{index} [label=\"{name}\" shape={shape}];")?;
    }

    let marks = marks(topology, findings);
    let levels = Levels::of(topology);
    for (near, far) in topology.links() {
        let mark = marks.get(&near).max(marks.get(&far));

        // Graphviz draws the first end of an edge above the second.
        if levels.goes_up(topology, near) {
            write_edge(topology, [far, near], mark, out)?;
        } else {
            write_edge(topology, [near, far], mark, out)?;
        }
    }

    writeln!(out, "}}")
}

fn write_edge(
    topology: &Topology,
    [upper, lower]: [PortId; 2],
    mark: Option<&Mark>,
    out: &mut dyn Write,
) -> Result<()> {
    let from = topology[upper].node.index();
    let to = topology[lower].node.index();
    let tooltip = escaped(&topology.link_label(upper, "-"));
    write!(out, "  n{from} -- n{to} [tooltip=\"{tooltip}\"")?;

    if let Some(mark) = mark {
        let colour = mark.colour();
        write!(out, " color={colour} penwidth=3 label=\"{}\"", mark.label())?;
    }

    writeln!(out, "];")
}

fn marks<'a>(topology: &Topology, findings: &'a [Finding]) -> FxHashMap<PortId, Mark<'a>> {
    let mut marks = FxHashMap::default();
    let mut mark_ports = |ports: &[PortRef], mark: Mark<'a>| {
        for port in ports.iter().filter_map(|port| topology.find_port(port)) {
            let known = marks.entry(port).or_insert(mark);
            *known = mark.max(*known);
        }
    };

    for finding in findings {
        let fault = Mark::Fault {
            severity: finding.severity,
            check: finding.check.as_str(),
        };

        mark_ports(&finding.victims, Mark::Victim);
        mark_ports(&finding.ports, fault);
    }

    marks
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}
