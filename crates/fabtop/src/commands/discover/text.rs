//! The tables of `discover`.

use super::selection::{Selection, addressed_port, port_count, silent_ports};
use super::subnets::{Size, Structure};
use crate::output::cell;
use fabtop_model::text::printable;
use fabtop_model::{PortState, Shape, Topology};
use fabtop_terminal::Table;
use std::io::{Result, Write};
use std::sync::Arc;

/// Lists what was selected, and then sums up the whole.
pub fn write(topology: &Arc<Topology>, selection: &Selection, out: &mut dyn Write) -> Result<()> {
    node_table(topology, selection).write(out)?;
    link_table(topology, selection).write(out)?;
    if selection.shows_managers {
        manager_table(topology).write(out)?;
    }

    write_summary(topology, out)
}

fn node_table(topology: &Topology, selection: &Selection) -> Table {
    let mut table = Table::new("KIND|ID|>PORTS|>LID|NAME");

    for &id in &selection.nodes {
        let node = &topology[id];
        let kind = if node.is_aggregation() {
            "aggregation"
        } else {
            node.kind.name()
        };

        table.row([
            kind.into(),
            node.id.to_string(),
            port_count(topology, id).to_string(),
            cell(addressed_port(topology, id).and_then(|port| port.lid)),
            node.alias.as_ref().unwrap_or(&node.description).clone(),
        ]);
    }

    table
}

fn link_table(topology: &Topology, selection: &Selection) -> Table {
    let mut table = Table::new("FROM|TO|RATE|STATE");

    for &(near, far) in &selection.links {
        table.row([
            topology.label(near),
            topology.label(far),
            cell(
                topology
                    .link_rate(near)
                    .map(|rate| rate.to_string())
                    .or(topology[near].rate_name()),
            ),
            cell(topology[near].state.map(PortState::name)),
        ]);
    }
    for port in silent_ports(topology) {
        table.row([topology.label(port), "(no answer)".into()]);
    }

    table
}

fn manager_table(topology: &Topology) -> Table {
    let mut table = Table::new("MANAGER|GUID|>LID|STATE|>PRIORITY|>ACTIVITY");

    for manager in topology.managers.iter().flatten() {
        let port = topology.find_port_guid(manager.port_guid);

        table.row([
            cell(port.map(|port| topology.label(port))),
            manager.port_guid.to_string(),
            cell(port.and_then(|port| topology.lid(port))),
            manager.state_name().into(),
            manager.priority.to_string(),
            cell(manager.activity),
        ]);
    }

    table
}

fn write_summary(topology: &Arc<Topology>, out: &mut dyn Write) -> Result<()> {
    let structure = Structure::of(topology);

    for subnet in &structure.subnets {
        let name = printable(&subnet.name);
        let shape = in_parentheses(subnet.shape.as_ref());
        writeln!(out, "Subnet {name}: {}{shape}", subnet.size)?;
    }

    let size = Size::of(topology);
    match structure.subnets.len() {
        0 => writeln!(
            out,
            "In all: {size}{}",
            in_parentheses(structure.shape.as_ref())
        ),
        subnets => writeln!(out, "In all: {size}, in {subnets} subnets"),
    }
}

fn in_parentheses(shape: Option<&Shape>) -> String {
    cell(shape.map(|shape| format!(" ({})", shape.summary)))
}
