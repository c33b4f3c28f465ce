//! The network interface through which a RoCE port sends, and how Ethernet's ports are named.

use crate::{Identity, LinkLayer, LocalDevice, NodeKind, PortId, PortKey, Topology};
use serde::Serialize;

/// The MTUs that RDMA can use, largest first.
const RDMA_MTUS: [u16; 5] = [4096, 2048, 1024, 512, 256];

/// The bytes that Linux leaves for RoCE's headers within an interface's MTU.
const ROCE_HEADER_BYTES: u32 = 96;

/// The largest RDMA MTU that fits into an interface's.
pub fn roce_mtu(interface_mtu: u32) -> Option<u16> {
    let fits = |&mtu: &u16| u32::from(mtu) + ROCE_HEADER_BYTES <= interface_mtu;
    RDMA_MTUS.into_iter().find(fits)
}

/// What a host knows of the interface below an RDMA port. `None` always means "not known".
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Netdev {
    /// The interface that the port is bound to, which may be a bond.
    pub name: String,
    /// The interfaces that take the cables, if it is a bond.
    pub members: Vec<String>,
    /// The VLAN interfaces above it through which the port has addresses.
    pub vlans: Vec<String>,
    /// Its hardware address.
    pub mac: Option<String>,
    /// Its own MTU, of which the RDMA MTU is the largest power of two that fits with the headers.
    pub mtu: Option<u32>,
    /// The IP addresses that the port has.
    pub addresses: Vec<String>,
    /// The priorities that PFC pauses, lowest first.
    pub pfc_priorities: Option<Vec<u8>>,
    /// Each DSCP with its priority, lowest first. It is empty where the VLAN tag decides.
    pub dscp_priorities: Option<Vec<(u8, u8)>>,
    /// What LLDP says of the far end of each cable.
    pub neighbours: Vec<Neighbour>,
}

/// The far end of an interface's cable, as it announces itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Neighbour {
    /// The interface at this end.
    pub interface: String,
    /// The far system's name, or else its chassis id.
    pub system: String,
    /// The far interface.
    pub port: String,
}

impl Topology {
    /// The port of an Ethernet switch, which is added if it is new. A switch is known by its name.
    pub fn switch_interface(&mut self, switch: &str, interface: &str) -> PortId {
        let node = self.node(Identity::Named(switch.to_owned()), NodeKind::Switch);
        self[node].description = switch.to_owned();

        let port = self.keyed_port(node, &PortKey::Interface(interface.into()));
        self[port].link_layer = LinkLayer::Ethernet;
        port
    }

    /// The port of a host whose RDMA device is not known, which is added if it is new.
    ///
    /// It is an adapter that is called after its interface, as in `gpu01/eth2`.
    pub fn host_interface(&mut self, host: &str, interface: &str) -> PortId {
        let identity = Identity::Named(format!("{host}/{interface}"));
        let node = self.node(identity, NodeKind::Adapter);
        self[node].local = Some(LocalDevice {
            host: host.to_owned(),
            device: interface.to_owned(),
        });

        let port = self.port(node, 1);
        self[port].link_layer = LinkLayer::Ethernet;
        self[port].netdev.get_or_insert_default().name = interface.to_owned();
        port
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_take_room_from_the_mtu() {
        assert_eq!(roce_mtu(1500), Some(1024));
        assert_eq!(roce_mtu(4096), Some(2048));
        assert_eq!(roce_mtu(4200), Some(4096));
    }
}
