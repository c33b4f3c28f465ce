//! A port's network interface, as it is stored.

use fabtop_model::{Neighbour, Netdev};
use serde::{Deserialize, Serialize};

/// The stored form of [`Netdev`].
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredNetdev {
    name: String,
    members: Vec<String>,
    vlans: Vec<String>,
    mac: Option<String>,
    mtu: Option<u32>,
    addresses: Vec<String>,
    pfc_priorities: Option<Vec<u8>>,
    dscp_priorities: Option<Vec<(u8, u8)>>,
    neighbours: Vec<StoredNeighbour>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StoredNeighbour {
    interface: String,
    system: String,
    port: String,
}

impl From<Netdev> for StoredNetdev {
    fn from(netdev: Netdev) -> StoredNetdev {
        let stored = |neighbour: Neighbour| StoredNeighbour {
            interface: neighbour.interface,
            system: neighbour.system,
            port: neighbour.port,
        };

        StoredNetdev {
            name: netdev.name,
            members: netdev.members,
            vlans: netdev.vlans,
            mac: netdev.mac,
            mtu: netdev.mtu,
            addresses: netdev.addresses,
            pfc_priorities: netdev.pfc_priorities,
            dscp_priorities: netdev.dscp_priorities,
            neighbours: netdev.neighbours.into_iter().map(stored).collect(),
        }
    }
}

impl From<StoredNetdev> for Netdev {
    fn from(netdev: StoredNetdev) -> Netdev {
        let neighbour = |stored: StoredNeighbour| Neighbour {
            interface: stored.interface,
            system: stored.system,
            port: stored.port,
        };

        Netdev {
            name: netdev.name,
            members: netdev.members,
            vlans: netdev.vlans,
            mac: netdev.mac,
            mtu: netdev.mtu,
            addresses: netdev.addresses,
            pfc_priorities: netdev.pfc_priorities,
            dscp_priorities: netdev.dscp_priorities,
            neighbours: netdev.neighbours.into_iter().map(neighbour).collect(),
        }
    }
}
