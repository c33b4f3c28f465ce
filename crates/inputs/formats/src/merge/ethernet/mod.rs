//! Making one Ethernet fabric of files that name its systems and interfaces in their own ways.

pub mod lldp;
pub mod plans;
pub mod tables;
pub mod unnamed;

use fabtop_model::{LinkLayer, NodeKind, PortId, Topology};

/// The port with this interface, which is added if it is new.
fn port_of(topology: &mut Topology, kind: NodeKind, system: &str, interface: &str) -> PortId {
    match kind {
        NodeKind::Switch => topology.switch_interface(system, interface),
        _ => topology.host_interface(system, interface),
    }
}

/// Gives each end of a cable the rate that is stated only for the other.
pub fn share_rates(topology: &mut Topology) {
    for port in topology.port_ids() {
        if topology[port].link_layer == LinkLayer::Ethernet
            && topology[port].stated_gbps.is_none()
            && let Some(peer) = topology[port].peer
        {
            topology[port].stated_gbps = topology[peer].stated_gbps;
        }
    }
}
