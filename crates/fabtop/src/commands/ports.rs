use crate::input::{InputArgs, OpenOptions};
use crate::output::{self, cell};
use anyhow::{Error, Result};
use fabtop_model::{LinkLayer, PortId, Topology, physical_state, tofu};
use fabtop_terminal::Table;
use fabtop_topology::Lookup;
use serde_json::{Value, json};
use std::io::Write;

/// Up to this many ports are shown with everything that is known of them.
const DETAILED_PORTS: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// Only this node, or one port as in leaf07[12]
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

fn describe(topology: &Topology, id: PortId) -> Value {
    let (port, node, address) = (
        &topology[id],
        topology.node_of(id),
        &topology[topology.addressed(id)],
    );
    let text = |guid: Option<fabtop_model::Guid>| guid.map(|guid| guid.to_string());
    json!({
        "node": node.id, "device": node.local.as_ref().map(|local| &local.device), "port": port.number, "name": topology.label(id),
        "port_name": (port.link_layer == LinkLayer::Tofu).then(|| tofu::port_name(port.number)),
        "link_layer": port.link_layer, "state": port.state, "physical_state": port.physical_state.map(physical_state),
        "rate": port.rate_name(), "width": port.rate.map(|rate| rate.width), "speed": port.rate.map(|rate| rate.speed.name()),
        "bytes_per_second": port.capacity(), "best_rate": port.max_enabled_rate.map(|rate| rate.to_string()),
        "lid": address.lid, "peer": port.peer.map(|peer| topology.reference(peer)),
        "lmc": address.lid.map(|_| address.lmc), "manager_lid": address.sm_lid, "port_guid": text(address.guid), "system_guid": text(node.system), "gids": port.gids,
        "capabilities": address.capability_mask.map(|mask| format!("{mask:#010x}")), "mtu": port.mtu, "virtual_lanes": port.operational_vls, "faceplate": port.label,
        "partitions": port.pkeys.as_ref().map(|keys| keys.iter().map(|key| format!("{key:#06x}")).collect::<Vec<_>>()),
        "model": node.model, "firmware": node.firmware, "board": node.board, "pcie": node.pcie, "pcie_degraded": node.pcie.map(|pcie| pcie.degraded()),
    })
}

fn details(topology: &Topology, port: PortId, out: &mut dyn Write) -> std::io::Result<()> {
    let fields = describe(topology, port);
    let plain = |value: &Value| value.as_str().map_or(value.to_string(), Into::into);
    writeln!(out, "\n{}", topology.label(port))?;
    for name in "node port_guid system_guid gids lmc manager_lid capabilities best_rate mtu virtual_lanes partitions model firmware board".split(' ') {
        let value = fields[name].as_array().map_or(plain(&fields[name]), |values| values.iter().map(plain).collect::<Vec<_>>().join(" "));
        if !fields[name].is_null() && !value.is_empty() {
            writeln!(out, "  {:14} {}", name.replace('_', " "), fabtop_model::text::printable(&value))?;
        }
    }
    let Some(pcie) = topology.node_of(port).pcie else {
        return Ok(());
    };
    let below = pcie.degraded().then(|| {
        format!(
            ", BELOW its maximum of x{} at {} GT/s",
            pcie.max_width, pcie.max_speed
        )
    });
    writeln!(
        out,
        "  {:14} x{} at {} GT/s{}",
        "PCIe",
        pcie.width,
        pcie.speed,
        cell(below)
    )
}

pub fn run(args: Args) -> Result<()> {
    let input = args.input.open(OpenOptions::default())?;
    let (topology, mut out) = (input.topology(), output::stdout());
    let named = args
        .node
        .as_deref()
        .map(|name| topology.resolve_part(name))
        .transpose()
        .map_err(Error::msg)?;
    let chosen = |&port: &PortId| {
        input.concerns(&topology, port) && named.is_none_or(|part| part.covers(&topology, port))
    };
    let ports: Vec<PortId> = topology
        .nodes()
        .iter()
        .flat_map(|node| node.ports())
        .filter(chosen)
        .collect();
    if args.json {
        return input.json(
            json!({"ports": ports.iter().map(|&port| describe(&topology, port)).collect::<Vec<_>>()}),
            &mut out,
        );
    }
    let mut table = Table::new("PORT|LAYER|STATE|PHYSICAL|RATE|>LID|PEER");
    for &id in &ports {
        let port = &topology[id];
        let (state, peer) = (
            port.state.map(|state| state.name()),
            port.peer.map(|peer| topology.label(peer)),
        );
        table.row([
            topology.label(id),
            port.link_layer.name().into(),
            cell(state),
            cell(port.physical_state.map(physical_state)),
            cell(port.rate_name()),
            cell(topology.lid(id)),
            cell(peer),
        ]);
    }
    input.heading(&mut out)?;
    table.write(&mut out)?;
    let detailed = |&&port: &&PortId| {
        topology[port].link_layer != LinkLayer::Tofu
            && (ports.len() <= DETAILED_PORTS || topology.node_of(port).local.is_some())
    };
    ports
        .iter()
        .filter(detailed)
        .try_for_each(|&port| details(&topology, port, &mut out))?;
    Ok(out.flush()?)
}
