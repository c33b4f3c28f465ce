//! A port as it is stored.

use crate::error::FileError;
use crate::schema::netdev::StoredNetdev;
use crate::schema::physical::StoredPhysical;
use crate::schema::words::{LinkLayer, PortState, Speed};
use fabtop_model::{Guid, Lid, NodeId, Port, PortId, Rate, Topology};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The stored form of [`Port`], whose documentation explains the fields.
///
/// `node` and `peer` count the inventory's nodes and ports from 0.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredPort {
    node: u32,
    number: u8,
    interface: Option<Arc<str>>,
    guid: Option<u64>,
    lid: Option<u16>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    lid_unassigned: bool,
    lmc: u8,
    peer: Option<u32>,
    silent_peer: bool,
    rate: Option<StoredRate>,
    #[serde(rename = "best")]
    max_enabled_rate: Option<StoredRate>,
    stated_gbps: Option<f32>,
    state: Option<PortState>,
    #[serde(rename = "physical")]
    physical_state: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    has_dropped: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_switched_on: Option<bool>,
    link_layer: Option<LinkLayer>,
    mtu: Option<u16>,
    #[serde(rename = "lanes")]
    operational_vls: Option<u8>,
    tick: Option<u8>,
    #[serde(rename = "manager_lid")]
    sm_lid: Option<u16>,
    #[serde(rename = "capabilities")]
    capability_mask: Option<u32>,
    label: Option<Box<str>>,
    #[serde(rename = "physical_layer", skip_serializing_if = "Option::is_none")]
    physical: Option<StoredPhysical>,
    #[serde(skip_serializing_if = "Option::is_none")]
    netdev: Option<Box<StoredNetdev>>,
    #[serde(rename = "partitions")]
    pkeys: Option<Box<[u16]>>,
    #[serde(rename = "weights")]
    vl_arbitration: Option<Box<[u16]>>,
    gids: Box<[String]>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StoredRate {
    width: u8,
    speed: Speed,
}

impl From<Rate> for StoredRate {
    fn from(rate: Rate) -> StoredRate {
        StoredRate {
            width: rate.width,
            speed: rate.speed.into(),
        }
    }
}

impl From<StoredRate> for Rate {
    fn from(rate: StoredRate) -> Rate {
        Rate {
            width: rate.width,
            speed: rate.speed.into(),
        }
    }
}

impl From<&Port> for StoredPort {
    fn from(port: &Port) -> StoredPort {
        StoredPort {
            node: port.node.0,
            number: port.number,
            interface: port.interface.clone(),
            guid: port.guid.map(|guid| guid.0),
            lid: port.lid.map(|lid| lid.0),
            lid_unassigned: port.lid_unassigned,
            lmc: port.lmc,
            peer: port.peer.map(|peer| peer.0),
            silent_peer: port.silent_peer,
            rate: port.rate.map(Into::into),
            max_enabled_rate: port.max_enabled_rate.map(Into::into),
            stated_gbps: port.stated_gbps,
            state: port.state.map(Into::into),
            physical_state: port.physical_state,
            has_dropped: port.has_dropped,
            is_switched_on: port.is_switched_on,
            link_layer: Some(port.link_layer.into()),
            mtu: port.mtu,
            operational_vls: port.operational_vls,
            tick: port.tick,
            sm_lid: port.sm_lid.map(|lid| lid.0),
            capability_mask: port.capability_mask,
            label: port.label.clone(),
            physical: port.physical.as_deref().cloned().map(Into::into),
            netdev: port.netdev.clone().map(|netdev| Box::new((*netdev).into())),
            pkeys: port.pkeys.clone(),
            vl_arbitration: port.vl_arbitration.clone(),
            gids: port.gids.clone(),
        }
    }
}

impl From<StoredPort> for Port {
    fn from(port: StoredPort) -> Port {
        Port {
            node: NodeId(port.node),
            number: port.number,
            interface: port.interface,
            guid: port.guid.map(Guid),
            lid: port.lid.map(Lid),
            lid_unassigned: port.lid_unassigned,
            lmc: port.lmc,
            peer: port.peer.map(PortId),
            silent_peer: port.silent_peer,
            rate: port.rate.map(Into::into),
            max_enabled_rate: port.max_enabled_rate.map(Into::into),
            stated_gbps: port.stated_gbps,
            state: port.state.map(Into::into),
            physical_state: port.physical_state,
            has_dropped: port.has_dropped,
            is_switched_on: port.is_switched_on,
            link_layer: port.link_layer.map(Into::into).unwrap_or_default(),
            mtu: port.mtu,
            operational_vls: port.operational_vls,
            tick: port.tick,
            sm_lid: port.sm_lid.map(Lid),
            gid_prefix: None,
            capability_mask: port.capability_mask,
            label: port.label,
            physical: port.physical.map(|physical| Box::new(physical.into())),
            netdev: port.netdev.map(|netdev| Box::new((*netdev).into())),
            pkeys: port.pkeys,
            vl_arbitration: port.vl_arbitration,
            gids: port.gids,
        }
    }
}

impl StoredPort {
    /// Makes it the topology's next port. Its peer may still be to come, and is not yet checked.
    pub fn add_to(self, topology: &mut Topology) -> Result<(), FileError> {
        let port = Port::from(self);
        let key = port.key();

        let has_node = port.node.index() < topology.nodes().len();
        if !has_node || topology.find_keyed_port(port.node, &key).is_some() {
            return Err(FileError::Inconsistent("ports"));
        }

        let id = topology.keyed_port(port.node, &key);
        if let Some(guid) = port.guid {
            topology.set_port_guid(id, guid);
        }
        topology[id] = port;
        Ok(())
    }
}
