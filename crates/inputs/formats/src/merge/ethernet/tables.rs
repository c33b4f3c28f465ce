//! The interfaces in a counter table, which does not say whether a system is a switch or a host.

use super::port_of;
use fabtop_model::{Identity, NodeKind, PortId, Topology};
use fabtop_topology::{kind_of_interface, short_name};
use rustc_hash::FxHashMap;

/// A table's ports under the names that the rest of the fabric uses.
pub struct Placed {
    pub topology: Topology,
    /// The id there of each of the table's ports.
    pub ports: Vec<PortId>,
}

/// Returns `None` if the table names no interface.
pub fn place(table: &Topology, fabric: &Topology) -> Option<Placed> {
    if table.ports().iter().all(|port| port.interface.is_none()) {
        return None;
    }

    let kinds = kinds(table, fabric);
    let mut topology = Topology::default();
    topology.simulated = table.simulated;
    topology.adaptive = table.adaptive;

    let mut ports = Vec::new();
    for port in table.ports() {
        let node = &table[port.node];

        let id = if let (Identity::Named(system), Some(interface)) = (&node.id, &port.interface)
            && let Some(&kind) = kinds.get(short_name(system))
        {
            port_of(&mut topology, kind, system, interface)
        } else {
            let own = topology.node(node.id.clone(), node.kind);
            topology[own].description.clone_from(&node.description);
            topology[own].known_by_port = node.known_by_port;
            topology.keyed_port(own, &port.key())
        };

        let placed = &mut topology[id];
        placed.link_layer = port.link_layer;
        placed.stated_gbps = port.stated_gbps;
        placed.rate = port.rate;
        placed.state = port.state;
        placed.physical.clone_from(&port.physical);
        ports.push(id);
    }

    Some(Placed { topology, ports })
}

/// What each system is, by its short name. The fabric knows better than the interfaces' names do.
fn kinds<'a>(table: &'a Topology, fabric: &'a Topology) -> FxHashMap<&'a str, NodeKind> {
    let mut kinds = FxHashMap::default();

    for port in table.ports() {
        if let Identity::Named(system) = &table[port.node].id
            && let Some(kind) = port.interface.as_deref().and_then(kind_of_interface)
        {
            // A switch has an `eth0` too.
            let known = kinds.entry(short_name(system)).or_insert(kind);
            if kind == NodeKind::Switch {
                *known = kind;
            }
        }
    }

    for node in fabric.nodes() {
        if let Some(local) = &node.local {
            kinds.insert(short_name(&local.host), NodeKind::Adapter);
        }
    }
    for switch in fabric.switches() {
        kinds.insert(short_name(&fabric[switch].description), NodeKind::Switch);
    }

    kinds
}
