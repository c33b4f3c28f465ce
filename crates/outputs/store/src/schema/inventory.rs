//! A topology as a list of documents: one for the fabric, and one for each node, port and probed pair.

use crate::error::FileError;
use crate::schema::attachment::StoredAbsentAdapter;
use crate::schema::node::StoredNode;
use crate::schema::port::StoredPort;
use crate::schema::probe::{StoredAbsentRank, StoredActivity, StoredPair};
use fabtop_model::{Guid, Manager, PortId, Probe, Topology};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// One row of an inventory. All nodes come before the ports.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InventoryDocument {
    /// What belongs to no one node.
    Fabric(StoredFabric),
    /// The next node.
    Node(StoredNode),
    /// The next port.
    Port(StoredPort),
    /// The next measurement of the probe.
    Pair(StoredPair),
    /// What a port's counters did during the probe.
    Activity(StoredActivity),
    /// A rank that did not take its part in the probe.
    AbsentRank(StoredAbsentRank),
}

/// The fields of [`Topology`] beside its nodes and ports.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredFabric {
    managers: Option<Vec<StoredManager>>,
    unmanaged_subnets: Vec<String>,
    adaptive: Option<bool>,
    #[serde(rename = "tofu_extent")]
    extent: Option<[u8; 6]>,
    simulated: bool,
    damaged: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    probed: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    local_hosts: BTreeMap<String, Vec<StoredAbsentAdapter>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StoredManager {
    port_guid: u64,
    priority: u8,
    state: u8,
    activity: Option<u32>,
    stalled: bool,
}

impl From<&Manager> for StoredManager {
    fn from(manager: &Manager) -> StoredManager {
        StoredManager {
            port_guid: manager.port_guid.0,
            priority: manager.priority,
            state: manager.state,
            activity: manager.activity,
            stalled: manager.stalled,
        }
    }
}

impl From<StoredManager> for Manager {
    fn from(manager: StoredManager) -> Manager {
        Manager {
            port_guid: Guid(manager.port_guid),
            priority: manager.priority,
            state: manager.state,
            activity: manager.activity,
            stalled: manager.stalled,
        }
    }
}

impl From<&Topology> for StoredFabric {
    fn from(topology: &Topology) -> StoredFabric {
        let managers = topology.managers.as_ref();
        let unmanaged_subnets = topology.unmanaged_subnets.iter();

        let mut local_hosts = BTreeMap::new();
        for (host, absent) in &topology.local_hosts {
            local_hosts.insert(host.clone(), absent.iter().map(Into::into).collect());
        }

        StoredFabric {
            local_hosts,
            managers: managers.map(|managers| managers.iter().map(Into::into).collect()),
            unmanaged_subnets: unmanaged_subnets.map(ToString::to_string).collect(),
            adaptive: topology.adaptive,
            extent: topology.extent,
            simulated: topology.simulated,
            damaged: topology.damaged,
            probed: topology.probe.is_some(),
        }
    }
}

impl StoredFabric {
    fn apply_to(self, topology: &mut Topology) {
        let managers = self.managers.map(Vec::into_iter);
        let unmanaged_subnets = self.unmanaged_subnets.into_iter();

        topology.managers = managers.map(|managers| managers.map(Into::into).collect());
        topology.unmanaged_subnets = unmanaged_subnets.map(Into::into).collect();
        topology.adaptive = self.adaptive;
        topology.extent = self.extent;
        topology.simulated = self.simulated;
        topology.damaged = self.damaged;
        topology.probe = self.probed.then(Arc::default);

        for (host, absent) in self.local_hosts {
            let absent = absent.into_iter().map(Into::into).collect();
            topology.local_hosts.insert(host, absent);
        }
    }
}

/// Describes a topology, one document at a time.
pub fn describe(topology: &Topology) -> impl Iterator<Item = InventoryDocument> {
    let fabric = InventoryDocument::Fabric(topology.into());
    let nodes = topology.nodes().iter().map(StoredNode::from);
    let ports = topology.ports().iter().map(StoredPort::from);

    std::iter::once(fabric)
        .chain(nodes.map(InventoryDocument::Node))
        .chain(ports.map(InventoryDocument::Port))
        .chain(
            topology
                .probe
                .iter()
                .flat_map(|probe| describe_probe(probe)),
        )
}

fn describe_probe(probe: &Probe) -> impl Iterator<Item = InventoryDocument> {
    let pairs = probe.pairs.iter().map(StoredPair::from);
    let activity = probe.activity.iter().map(StoredActivity::from);
    let absent = probe.absent.iter().map(StoredAbsentRank::from);

    pairs
        .map(InventoryDocument::Pair)
        .chain(activity.map(InventoryDocument::Activity))
        .chain(absent.map(InventoryDocument::AbsentRank))
}

/// Whether one stored inventory can stand for both topologies.
pub fn is_same_fabric(a: &Topology, b: &Topology) -> bool {
    let first = describe(a).map(without_activity);
    let second = describe(b).map(without_activity);
    first.eq(second)
}

/// A working manager's activity count differs at every look, which is no change of the fabric.
fn without_activity(mut document: InventoryDocument) -> InventoryDocument {
    if let InventoryDocument::Fabric(fabric) = &mut document {
        for manager in fabric.managers.iter_mut().flatten() {
            manager.activity = None;
        }
    }

    document
}

/// Builds a topology from its documents, and trusts none of their numbers.
#[derive(Default)]
pub struct TopologyBuilder(Topology);

impl TopologyBuilder {
    /// Takes the next document.
    pub fn add(&mut self, document: InventoryDocument) -> Result<(), FileError> {
        let topology = &mut self.0;

        match document {
            InventoryDocument::Fabric(fabric) => fabric.apply_to(topology),
            InventoryDocument::Node(node) => node.add_to(topology),
            InventoryDocument::Port(port) => port.add_to(topology)?,
            InventoryDocument::Pair(pair) => probe_of(topology).pairs.push(pair.into()),
            InventoryDocument::Activity(port) => probe_of(topology).activity.push(port.into()),
            InventoryDocument::AbsentRank(rank) => probe_of(topology).absent.push(rank.into()),
        }

        let size = topology.check_size();
        size.map_err(|_| FileError::Inconsistent("topology"))
    }

    /// Returns the topology, if each of its cables has two ends.
    pub fn finish(self) -> Result<Topology, FileError> {
        let topology = self.0;

        if topology.port_ids().all(|port| is_sound(&topology, port)) {
            Ok(topology)
        } else {
            Err(FileError::Inconsistent("cables"))
        }
    }
}

fn probe_of(topology: &mut Topology) -> &mut Probe {
    Arc::make_mut(topology.probe.get_or_insert_default())
}

/// Whether the port has no cable, or one whose far end points back at it.
fn is_sound(topology: &Topology, port: PortId) -> bool {
    let Some(peer) = topology[port].peer else {
        return true;
    };

    let far_end = topology.ports().get(peer.index());
    let points_back = far_end.is_some_and(|far_end| far_end.peer == Some(port));
    points_back && peer != port && !topology[port].is_management()
}
