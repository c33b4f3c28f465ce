//! Hosts, switches and cables: a document for each, lists of all, and the names to search among.

mod concerns;
mod details;
mod lists;
mod names;
mod nodes;
mod physical;
mod ports;
mod ranks;
#[cfg(test)]
mod tests;
mod totals;

pub use details::Details;
pub use lists::{CableRow, HostRow, SwitchRow};
pub use names::NodeNames;

use super::Scene;
use super::ranks::Rank;
use concerns::Concerns;
use fabtop_engine::Levels;
use fabtop_model::text::printable;
use fabtop_model::{NodeId, NodeKind, Owner, PortId, Topology};
use serde::Serialize;
use std::collections::BTreeMap;
use utoipa::ToSchema;

/// A scene with its indices, so that a document costs only as much as it holds.
pub struct Things<'a> {
    scene: &'a Scene,
    topology: &'a Topology,
    levels: Levels,
    concerns: Concerns<'a>,
    /// The adapters of each host. A host that has lost them all, or has only processes, is here too.
    hosts: BTreeMap<String, Vec<NodeId>>,
    /// The processes of each host that has any.
    ranks: BTreeMap<String, Vec<&'a Rank>>,
    /// Where the last reading has each port's counters.
    owners: Vec<Vec<&'a Owner>>,
}

impl<'a> Things<'a> {
    /// Indexes a scene.
    pub fn of(scene: &'a Scene) -> Things<'a> {
        let topology = &*scene.topology;

        let mut hosts = BTreeMap::new();
        for name in topology.local_hosts.keys() {
            hosts.insert(printable(name).into_owned(), Vec::new());
        }
        for host in fabtop_topology::hosts(topology) {
            hosts.insert(host.name, host.rails.iter().map(|rail| rail.node).collect());
        }

        let mut ranks = BTreeMap::<String, Vec<&Rank>>::new();
        for rank in &scene.ranks {
            let host = ranks::host_of(rank, &hosts);
            ranks.entry(host).or_default().push(rank);
        }
        for host in ranks.keys() {
            hosts.entry(host.clone()).or_default();
        }

        // The reading may be older than the topology, so its ports are found by name.
        let layout = &scene.frame.layout;
        let mut owners = vec![Vec::new(); topology.ports().len()];
        for (index, port) in layout.ports() {
            let same_port = if std::ptr::eq(&*layout.topology, topology) {
                Some(port)
            } else {
                topology.find_port(&layout.topology.reference(port))
            };

            if let Some(port) = same_port {
                owners[port.index()].push(&layout.owners[index]);
            }
        }

        Things {
            scene,
            topology,
            levels: Levels::of(Some(&scene.frame)),
            concerns: Concerns::of(scene),
            hosts,
            ranks,
            owners,
        }
    }

    /// The name of every host.
    pub fn host_names(&self) -> impl Iterator<Item = &str> {
        self.hosts.keys().map(String::as_str)
    }

    /// Every switch and router.
    pub fn switches(&self) -> Vec<NodeId> {
        let nodes = self.topology.node_ids();
        let forwards = |&node: &NodeId| self.topology[node].kind != NodeKind::Adapter;
        nodes.filter(forwards).collect()
    }

    /// The ends of every cable.
    pub fn cables(&self) -> Vec<Vec<PortId>> {
        fabtop_engine::cables(self.topology, &self.levels)
    }

    fn ports_of(&self, nodes: &[NodeId]) -> Vec<PortId> {
        let ports = nodes.iter().flat_map(|&node| self.topology[node].ports());
        ports.collect()
    }
}

/// The way to the document of a host, a switch, a cable or a rank.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct ThingLink {
    /// Its route: `host`, `switch`, `cable` or `rank`.
    pub view: &'static str,
    /// Its name for people.
    pub label: String,
    /// Its `id` on that route.
    pub id: String,
}

impl ThingLink {
    /// An adapter leads to its host. All other nodes have documents of their own.
    pub fn to_node(topology: &Topology, node: NodeId) -> ThingLink {
        if topology.is_on_host(node) {
            return ThingLink::to_host(topology[node].host());
        }

        ThingLink {
            view: "switch",
            label: topology[node].name(),
            id: topology[node].id.to_string(),
        }
    }

    fn to_host(name: String) -> ThingLink {
        ThingLink {
            view: "host",
            label: name.clone(),
            id: name,
        }
    }

    /// A port leads to its cable, known or not.
    pub fn to_port(topology: &Topology, port: PortId) -> ThingLink {
        ThingLink {
            view: "cable",
            label: topology.label(port),
            id: topology.reference(port).to_string(),
        }
    }
}

/// Text from a device, without the characters that would hide or reorder it.
fn shown(text: Option<&str>) -> Option<String> {
    text.map(|text| printable(text).into_owned())
}
