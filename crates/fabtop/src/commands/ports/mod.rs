//! `fabtop ports`: the state of each port, as `ibstat` and `iblinkinfo` show it.

mod netdev;

use super::unknown_hosts;
use crate::input::{Input, InputArgs, OpenOptions};
use crate::output::{self, cell};
use anyhow::Result;
use fabtop_engine::describe_pcie;
use fabtop_model::text::printable;
use fabtop_model::{
    Identity, Lid, LinkLayer, Netdev, Pcie, PortId, PortKey, PortRef, PortState, Topology,
    physical_state,
};
use fabtop_terminal::Table;
use fabtop_topology::Named;
use serde::Serialize;
use std::io::{self, Write};

/// Up to this many ports are shown with everything that is known of them.
const MAX_DETAILED_PORTS: usize = 16;

/// The arguments of `ports`.
#[derive(clap::Args)]
pub struct Args {
    /// Only this node or host, or one port as in leaf07[12]
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

/// Prints the ports that the arguments choose.
pub fn run(args: Args) -> Result<()> {
    let input = args.input.open(OpenOptions::default())?;
    let topology = input.topology();
    let ports = choose_ports(&input, &topology, args.node.as_deref())?;
    let mut out = output::stdout();

    unknown_hosts::warn(input.hosts.as_ref(), unknown_hosts::names_in(&topology));

    if args.json {
        let rows = ports.iter().map(|&port| PortRow::new(&topology, port));
        let ports = rows.collect();
        return input.json(Document { ports }, &mut out);
    }

    input.heading(&mut out)?;
    table(&topology, &ports).write(&mut out)?;

    for &port in &ports {
        // Where every machine is built alike, a port has nothing more to tell.
        let has_details = topology.fabric(port).fixed_shape().is_none();
        let is_local = topology.node_of(port).local.is_some();

        if has_details && (is_local || ports.len() <= MAX_DETAILED_PORTS) {
            PortRow::new(&topology, port).write_details(&mut out)?;
        }
    }

    Ok(out.flush()?)
}

fn choose_ports(input: &Input, topology: &Topology, name: Option<&str>) -> Result<Vec<PortId>> {
    let mut ports = Vec::new();
    for node in topology.nodes() {
        ports.extend(node.ports().filter(|&port| input.concerns(topology, port)));
    }

    if let Some(name) = name {
        let named = Named::find(topology, name)?;
        ports.retain(|&port| named.covers(topology, port));
    }

    Ok(ports)
}

fn table(topology: &Topology, ports: &[PortId]) -> Table {
    let mut table = Table::new("PORT|LAYER|STATE|PHYSICAL|RATE|>LID|PEER");

    for &id in ports {
        let port = &topology[id];

        table.row([
            topology.label(id),
            port.link_layer.name().into(),
            cell(port.state.map(PortState::name)),
            cell(port.physical_state.map(physical_state)),
            cell(port.rate_name()),
            cell(topology.lid(id)),
            cell(port.peer.map(|peer| topology.label(peer))),
        ]);
    }

    table
}

#[derive(Serialize)]
struct Document<'a> {
    ports: Vec<PortRow<'a>>,
}

/// All that is known of a port, under the names that JSON gives it.
#[derive(Serialize)]
struct PortRow<'a> {
    node: &'a Identity,
    device: Option<&'a str>,
    port: PortKey,
    name: String,
    port_name: Option<&'static str>,
    link_layer: LinkLayer,
    state: Option<PortState>,
    physical_state: Option<&'static str>,
    rate: Option<String>,
    width: Option<u8>,
    speed: Option<&'static str>,
    bytes_per_second: Option<f64>,
    best_rate: Option<String>,
    lid: Option<Lid>,
    peer: Option<PortRef>,
    lmc: Option<u8>,
    manager_lid: Option<Lid>,
    port_guid: Option<String>,
    system_guid: Option<String>,
    gids: &'a [String],
    capabilities: Option<String>,
    mtu: Option<u16>,
    netdev: Option<&'a Netdev>,
    virtual_lanes: Option<u8>,
    faceplate: Option<&'a str>,
    partitions: Option<Vec<String>>,
    model: Option<&'a str>,
    firmware: Option<&'a str>,
    board: Option<&'a str>,
    pcie: Option<Pcie>,
    pcie_degraded: Option<bool>,
}

impl PortRow<'_> {
    fn new(topology: &Topology, id: PortId) -> PortRow<'_> {
        let port = &topology[id];
        let node = topology.node_of(id);
        let addressed = &topology[topology.addressed(id)];
        let capability_mask = addressed.capability_mask;

        PortRow {
            node: &node.id,
            device: node.local.as_ref().map(|local| local.device.as_str()),
            port: port.key(),
            name: topology.label(id),
            port_name: topology.fabric(id).port_name(port.number),
            link_layer: port.link_layer,
            state: port.state,
            physical_state: port.physical_state.map(physical_state),
            rate: port.rate_name(),
            width: port.rate.map(|rate| rate.width),
            speed: port.rate.map(|rate| rate.speed.name()),
            bytes_per_second: port.capacity(),
            best_rate: port.max_enabled_rate.map(|rate| rate.to_string()),
            lid: addressed.lid,
            peer: port.peer.map(|peer| topology.reference(peer)),
            lmc: addressed.lid.map(|_| addressed.lmc),
            manager_lid: addressed.sm_lid,
            port_guid: addressed.guid.map(|guid| guid.to_string()),
            system_guid: node.system.map(|guid| guid.to_string()),
            gids: &port.gids,
            capabilities: capability_mask.map(|mask| format!("{mask:#010x}")),
            mtu: port.mtu,
            netdev: port.netdev.as_deref(),
            virtual_lanes: port.operational_vls,
            faceplate: port.label.as_deref(),
            partitions: port.pkeys.as_deref().map(in_hexadecimal),
            model: node.model.as_deref(),
            firmware: node.firmware.as_deref(),
            board: node.board.as_deref(),
            pcie: node.pcie,
            pcie_degraded: node.pcie_in_slot().map(|pcie| pcie.degraded()),
        }
    }

    /// Writes a line for each thing that is known, and that the table lacks.
    fn write_details(self, out: &mut dyn Write) -> io::Result<()> {
        let is_degraded = self.pcie_degraded == Some(true);
        let pcie = self.pcie.map(|pcie| describe_pcie(pcie, is_degraded));

        let mut details = vec![
            ("node", self.node.to_string()),
            ("port guid", cell(self.port_guid)),
            ("system guid", cell(self.system_guid)),
            ("lmc", cell(self.lmc)),
            ("manager lid", cell(self.manager_lid)),
            ("capabilities", cell(self.capabilities)),
            ("best rate", cell(self.best_rate)),
            ("mtu", cell(self.mtu)),
            ("virtual lanes", cell(self.virtual_lanes)),
            ("partitions", self.partitions.unwrap_or_default().join(" ")),
            ("model", cell(self.model)),
            ("firmware", cell(self.firmware)),
            ("board", cell(self.board)),
            ("PCIe", cell(pcie)),
        ];
        details.extend(self.netdev.into_iter().flat_map(netdev::details));

        let labels = std::iter::once("gids").chain(std::iter::repeat(""));
        details.extend(labels.zip(self.gids.iter().cloned()));

        writeln!(out, "\n{}", self.name)?;
        for (label, value) in details {
            if !value.is_empty() {
                writeln!(out, "  {label:14} {}", printable(&value))?;
            }
        }

        Ok(())
    }
}

fn in_hexadecimal(keys: &[u16]) -> Vec<String> {
    keys.iter().map(|key| format!("{key:#06x}")).collect()
}
