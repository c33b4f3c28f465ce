//! Routes in the forms that OpenSM and ibdmchk load.
//!
//! A LID means something only within a subnet, so a node's lines name only ports of its own.

use crate::subnet_map::{SubnetId, SubnetMap};
use fabtop_model::text::printable;
use fabtop_model::{Guid, Lid, NO_ROUTE, Node, NodeKind, PortId, Topology};
use std::io::{Result, Write};

const SERVICE_LEVELS: u8 = 16;

/// The comment on a table's entry, which names the port that has the LID.
#[derive(Clone)]
struct Remark {
    subnet: Option<SubnetId>,
    text: String,
}

/// Writes the forwarding tables as `opensm-lfts.dump`.
///
/// The remarks' port GUIDs let OpenSM's `file` engine follow LIDs that have changed.
pub fn lfts(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    let subnets = SubnetMap::of(topology);
    let remarks = remarks_by_lid(topology, &subnets);

    for id in topology.switches() {
        let switch = &topology[id];
        let Some(lft) = &switch.lft else {
            continue;
        };

        let top = lft.ports.len().saturating_sub(1);
        let lid = switch_lid(topology, switch);
        let description = printable(&switch.description);
        write!(out, "Unicast lids [0-{top}] of switch Lid {lid}")?;
        writeln!(out, " guid {} ('{description}'):", guid(switch))?;

        // The cables that a damaged dump lacks may be all that parts its subnets.
        let subnet = subnets.of_switch(id).filter(|_| !topology.damaged);
        for (lid, (&port, remarks)) in lft.ports.iter().zip(&remarks).enumerate() {
            if port != NO_ROUTE {
                writeln!(out, "{lid:#06x} {port:03}{}", remark_for(subnet, remarks))?;
            }
        }
        writeln!(out, "{top} lids dumped")?;
    }

    Ok(())
}

/// The remarks on all ports that have each LID.
fn remarks_by_lid(topology: &Topology, subnets: &SubnetMap) -> Vec<Vec<Remark>> {
    let mut remarks = vec![Vec::new(); usize::from(Lid::LAST_UNICAST) + 1];

    for port in topology.port_ids() {
        let Some(guid) = topology[port].guid else {
            continue;
        };

        let node = topology.node_of(port);
        let kind = match node.kind {
            NodeKind::Switch => "Switch",
            NodeKind::Adapter => "Channel Adapter",
            NodeKind::Router => "Router",
        };
        let description = printable(&node.description);

        for lid in topology[port].lids() {
            remarks[usize::from(lid.0)].push(Remark {
                subnet: subnets.of_port(topology, port),
                text: format!(" # {kind} portguid {guid}: '{description}'"),
            });
        }
    }

    remarks
}

/// The remark on the one port that could be in the subnet, or none if that is in doubt.
fn remark_for(subnet: Option<SubnetId>, remarks: &[Remark]) -> &str {
    let could_be_meant =
        |remark: &&Remark| subnet.is_none() || remark.subnet.is_none() || remark.subnet == subnet;
    let mut candidates = remarks.iter().filter(could_be_meant);

    let first = candidates.next();
    match first {
        Some(only) if candidates.next().is_none() => &only.text,
        _ => "",
    }
}

/// Writes the SL2VL tables as `opensm-sl2vl.dump`.
pub fn lanes(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    for id in topology.switches() {
        let switch = &topology[id];
        let Some(tables) = &switch.sl2vl else {
            continue;
        };

        let lid = switch_lid(topology, switch);
        let name = switch.name();
        writeln!(out, "Switch {}, base LID {lid}, \"{name}\"", guid(switch))?;

        for output in 1..=switch.port_count {
            for input in 0..=switch.port_count {
                write!(out, "{input:<3} {output:<3} :")?;
                for level in 0..SERVICE_LEVELS {
                    write!(out, " {}", tables.lane(input, output, level))?;
                }
                writeln!(out)?;
            }
        }
    }

    Ok(())
}

/// Writes the service level of each path between hosts, as ibdmchk's path SL file.
pub fn levels(topology: &Topology, out: &mut dyn Write) -> Result<()> {
    let subnets = SubnetMap::of(topology);
    let destinations: Vec<PortId> = topology.host_ports().collect();

    for source in topology.node_ids() {
        let Some(levels) = &topology[source].path_sls else {
            continue;
        };
        let guid = guid(&topology[source]);
        let own_subnets = subnets.of_node(topology, source);

        for &destination in &destinations {
            let subnet = subnets.of_port(topology, destination);
            if subnet.is_some_and(|subnet| !own_subnets.contains(&subnet)) {
                continue;
            }

            for lid in topology[destination].lids() {
                let level = levels.get(usize::from(lid.0)).unwrap_or(&0);
                writeln!(out, "{guid} {lid} {level}")?;
            }
        }
    }

    Ok(())
}

/// These formats write 0 for a GUID or a LID that is not known.
fn guid(node: &Node) -> Guid {
    node.id.guid().unwrap_or(Guid(0))
}

fn switch_lid(topology: &Topology, switch: &Node) -> Lid {
    let lid = switch.port(0).and_then(|port| topology[port].lid);
    lid.unwrap_or(Lid(0))
}
