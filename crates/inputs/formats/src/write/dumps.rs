//! Topologies and routes in the forms that ibsim, OpenSM and ibdmchk load.

use crate::read::SIMULATED;
use fabtop_model::text::printable;
use fabtop_model::{Guid, Lid, NO_ROUTE, NodeId, PortId, Topology};
use std::io::{Result, Write};

fn guid(topology: &Topology, node: NodeId) -> u64 {
    topology[node].id.guid().map_or(0, |guid| guid.0)
}

fn lid(topology: &Topology, port: Option<PortId>) -> u16 {
    port.and_then(|port| topology.lid(port))
        .map_or(0, |lid| lid.0)
}

pub fn ibnetdiscover(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    let name = |id: NodeId| match (
        &topology[id].id,
        ["S", "H", "R"][topology[id].kind as usize],
    ) {
        // Nodes that share a GUID still need names of their own.
        (own @ fabtop_model::Identity::Guid(guid), letter) if topology.find(own) != Some(id) => {
            format!("{letter}-{:016x}-{}", guid.0, id.0)
        }
        (fabtop_model::Identity::Guid(guid), letter) => format!("{letter}-{:016x}", guid.0),
        (named, _) => printable(&named.to_string()).replace('"', "'"),
    };
    let end = |port: PortId| {
        let guid = topology[port]
            .guid
            .filter(|_| !topology.node_of(port).is_switch());
        format!(
            "[{}]{}",
            topology[port].number,
            guid.map(|guid| format!("({:x}) ", guid.0))
                .unwrap_or_default()
        )
    };
    writeln!(
        out,
        "{}",
        if topology.simulated {
            SIMULATED
        } else {
            "# Topology file: written by fabtop"
        }
    )?;
    if let Some(adaptive) = topology.adaptive {
        writeln!(
            out,
            "# Routing: {}",
            if adaptive { "adaptive" } else { "static" }
        )?;
    }
    for id in topology.node_ids() {
        let (node, description) = (&topology[id], |id: NodeId| {
            printable(
                topology[id]
                    .alias
                    .as_ref()
                    .unwrap_or(&topology[id].description),
            )
        });
        let (word, guid_word) =
            [("Switch", "switch"), ("Ca", "ca"), ("Rt", "rt")][node.kind as usize];
        writeln!(
            out,
            "\nvendid={:#x}\ndevid={:#x}",
            node.vendor_id, node.device_id
        )?;
        if let Some(Guid(system)) = node.system {
            writeln!(out, "sysimgguid={system:#x}")?;
        }
        if let Some(Guid(guid)) = node.id.guid() {
            let own = node
                .port(0)
                .and_then(|port| topology[port].guid)
                .map(|guid| format!("({:x})", guid.0));
            writeln!(out, "{guid_word}guid={guid:#x}{}", own.unwrap_or_default())?;
        }
        write!(
            out,
            "{word}\t{} \"{}\"\t\t# \"{}\"",
            node.port_count,
            name(id),
            description(id)
        )?;
        if node.is_switch() {
            let lmc = node.port(0).map_or(0, |port| topology[port].lmc);
            write!(
                out,
                " {} port 0 lid {} lmc {lmc}",
                if node.enhanced_port0 {
                    "enhanced"
                } else {
                    "base"
                },
                lid(topology, node.port(0))
            )?;
        }
        writeln!(out)?;
        for (port, peer) in node
            .ports()
            .filter_map(|port| Some((port, topology[port].peer?)))
        {
            let own = if node.is_switch() {
                String::new()
            } else {
                format!(
                    " lid {} lmc {}",
                    lid(topology, Some(port)),
                    topology[port].lmc
                )
            };
            let (far, rate) = (
                topology[peer].node,
                topology
                    .link_rate(port)
                    .map(|rate| format!(" {rate}"))
                    .unwrap_or_default(),
            );
            writeln!(
                out,
                "{}\t\"{}\"{}\t\t#{own} \"{}\" lid {}{rate}",
                end(port),
                name(far),
                end(peer),
                description(far),
                lid(topology, Some(peer))
            )?;
        }
    }
    Ok(())
}

/// As `opensm-lfts.dump`. The port GUIDs let OpenSM's `file` engine follow LIDs that have changed.
pub fn lfts(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    let mut remarks = vec![String::new(); usize::from(Lid::LAST_UNICAST) + 1];
    for (port, guid) in topology
        .ports()
        .iter()
        .filter_map(|port| Some((port, port.guid?)))
    {
        let kind = ["Switch", "Channel Adapter", "Router"][topology[port.node].kind as usize];
        port.lids().for_each(|lid| {
            remarks[usize::from(lid.0)] = format!(
                " # {kind} portguid {guid}: '{}'",
                printable(&topology[port.node].description)
            )
        });
    }
    for (node, table) in topology
        .switches()
        .filter_map(|node| Some((node, topology[node].lft.as_ref()?)))
    {
        let (top, own) = (
            table.ports.len().saturating_sub(1),
            lid(topology, topology[node].port(0)),
        );
        writeln!(
            out,
            "Unicast lids [0-{top}] of switch Lid {own} guid {:#018x} ('{}'):",
            guid(topology, node),
            printable(&topology[node].description)
        )?;
        for ((lid, port), remark) in table
            .ports
            .iter()
            .enumerate()
            .zip(&remarks)
            .filter(|((_, port), _)| **port != NO_ROUTE)
        {
            writeln!(out, "{lid:#06x} {port:03}{remark}")?;
        }
        writeln!(out, "{top} lids dumped")?;
    }
    Ok(())
}

/// As `opensm-sl2vl.dump`.
pub fn lanes(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    for (node, map) in topology
        .switches()
        .filter_map(|node| Some((node, topology[node].sl2vl.as_ref()?)))
    {
        writeln!(
            out,
            "Switch {:#018x}, base LID {}, \"{}\"",
            guid(topology, node),
            lid(topology, topology[node].port(0)),
            topology[node].name()
        )?;
        for (output, input) in (1..=topology[node].port_count)
            .flat_map(|output| (0..=topology[node].port_count).map(move |input| (output, input)))
        {
            writeln!(
                out,
                "{input:<3} {output:<3} : {}",
                (0..16)
                    .map(|level| map.lane(input, output, level).to_string())
                    .collect::<Vec<_>>()
                    .join(" ")
            )?;
        }
    }
    Ok(())
}

/// As ibdmchk's path SL file.
pub fn levels(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    let lids: Vec<Lid> = topology
        .host_ports()
        .flat_map(|port| topology[port].lids())
        .collect();
    for (node, levels) in topology
        .node_ids()
        .filter_map(|node| Some((node, topology[node].path_sls.as_ref()?)))
    {
        lids.iter().try_for_each(|lid| {
            writeln!(
                out,
                "{:#018x} {lid} {}",
                guid(topology, node),
                levels.get(usize::from(lid.0)).unwrap_or(&0)
            )
        })?;
    }
    Ok(())
}
