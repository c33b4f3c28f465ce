//! A topology as `ibnetdiscover` prints it, and ibsim loads it.

use crate::read::{ROUTING_COMMENT, SIMULATED_COMMENT};
use fabtop_model::text::printable;
use fabtop_model::{Guid, Identity, Lid, Node, NodeId, NodeKind, PortId, Topology};
use std::borrow::Cow;
use std::io::{Result, Write};

/// How the format spells one kind of node.
struct Spelling {
    header: &'static str,
    guid_field: &'static str,
    name_prefix: &'static str,
}

impl Spelling {
    fn of(kind: NodeKind) -> Spelling {
        match kind {
            NodeKind::Switch => Spelling {
                header: "Switch",
                guid_field: "switchguid",
                name_prefix: "S",
            },
            NodeKind::Adapter => Spelling {
                header: "Ca",
                guid_field: "caguid",
                name_prefix: "H",
            },
            NodeKind::Router => Spelling {
                header: "Rt",
                guid_field: "rtguid",
                name_prefix: "R",
            },
        }
    }
}

/// Writes a record for each node. Cables name their ends by GUID, so subnets stay apart.
pub fn ibnetdiscover(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    if topology.simulated {
        writeln!(out, "{SIMULATED_COMMENT}")?;
    } else {
        writeln!(out, "# Topology file: written by fabtop")?;
    }

    if let Some(adaptive) = topology.adaptive {
        let routing = if adaptive { "adaptive" } else { "static" };
        writeln!(out, "{ROUTING_COMMENT}{routing}")?;
    }

    for node in topology.node_ids() {
        writeln!(out)?;
        write_preamble(topology, &topology[node], out)?;
        write_header(topology, node, out)?;

        for port in topology[node].ports() {
            if let Some(peer) = topology[port].peer {
                write_cable(topology, port, peer, out)?;
            }
        }
    }

    Ok(())
}

fn write_preamble(topology: &Topology, node: &Node, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "vendid={:#x}", node.vendor_id)?;
    writeln!(out, "devid={:#x}", node.device_id)?;
    if let Some(Guid(system)) = node.system {
        writeln!(out, "sysimgguid={system:#x}")?;
    }

    let Some(Guid(guid)) = node.id.guid() else {
        return Ok(());
    };
    write!(out, "{}={guid:#x}", Spelling::of(node.kind).guid_field)?;
    if let Some(Guid(port_guid)) = node.port(0).and_then(|port| topology[port].guid) {
        write!(out, "({port_guid:x})")?;
    }

    writeln!(out)
}

fn write_header(topology: &Topology, id: NodeId, out: &mut dyn Write) -> Result<()> {
    let node = &topology[id];
    let kind = Spelling::of(node.kind).header;

    write!(
        out,
        "{kind}\t{} \"{}\"",
        node.port_count,
        name(topology, id)
    )?;
    write!(out, "\t\t# \"{}\"", description(node))?;

    if node.is_switch() {
        let port = node.port(0).map(|port| &topology[port]);
        let lid = lid_or_zero(port.and_then(|port| port.lid));
        let lmc = port.map_or(0, |port| port.lmc);
        let port_kind = if node.enhanced_port0 {
            "enhanced"
        } else {
            "base"
        };
        write!(out, " {port_kind} port 0 lid {lid} lmc {lmc}")?;
    }

    writeln!(out)
}

fn write_cable(topology: &Topology, near: PortId, far: PortId, out: &mut dyn Write) -> Result<()> {
    if topology[near].interface.is_some() || topology[far].interface.is_some() {
        let link = topology.link_label(near, "-");
        return writeln!(out, "# Left out, since this format numbers ports: {link}");
    }

    write_port(topology, near, out)?;
    write!(out, "\t\"{}\"", name(topology, topology[far].node))?;
    write_port(topology, far, out)?;
    write!(out, "\t\t#")?;

    if !topology.node_of(near).is_switch() {
        let lid = lid_or_zero(topology[near].lid);
        write!(out, " lid {lid} lmc {}", topology[near].lmc)?;
    }

    let far_description = description(topology.node_of(far));
    let far_lid = lid_or_zero(topology.lid(far));
    write!(out, " \"{far_description}\" lid {far_lid}")?;
    if let Some(rate) = topology.link_rate(near) {
        write!(out, " {rate}")?;
    }

    writeln!(out)
}

fn write_port(topology: &Topology, port: PortId, out: &mut dyn Write) -> Result<()> {
    write!(out, "[{}]", topology[port].number)?;

    if let Some(Guid(guid)) = topology[port].guid
        && !topology.node_of(port).is_switch()
    {
        write!(out, "({guid:x}) ")?;
    }

    Ok(())
}

/// The name by which cables refer to a node.
fn name(topology: &Topology, id: NodeId) -> String {
    let node = &topology[id];
    let prefix = Spelling::of(node.kind).name_prefix;

    // Nodes that share a GUID still need names of their own.
    let is_repeated = topology.find(&node.id) != Some(id);

    match &node.id {
        Identity::Guid(Guid(guid)) if is_repeated => format!("{prefix}-{guid:016x}-{}", id.0),
        Identity::Guid(Guid(guid)) => format!("{prefix}-{guid:016x}"),
        Identity::Named(name) => printable(name).replace('"', "'"),
    }
}

fn description(node: &Node) -> Cow<'_, str> {
    printable(node.alias.as_ref().unwrap_or(&node.description))
}

fn lid_or_zero(lid: Option<Lid>) -> Lid {
    lid.unwrap_or(Lid(0))
}
