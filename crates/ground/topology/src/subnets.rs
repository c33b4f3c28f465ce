//! Telling the subnets of a topology apart.
//!
//! A subnet is a set of switches that are cabled to each other, with the ports that are cabled to
//! them. Adapters and routers forward no LID, so one with ports in two subnets does not join them.

use crate::merge::{fill_node, fill_port};
use crate::shape::neighbours;
use fabtop_model::{Manager, NodeId, PortId, Topology};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// One subnet, within which LIDs are unique, routes lead everywhere and one manager is master.
#[derive(Clone, Debug)]
pub struct Subnet {
    /// The id of its lowest switch, which tells it from others. A lone subnet has no name.
    pub name: Option<String>,
    /// Its nodes, ports, cables and managers. Its ids are its own, and not those of the whole.
    pub topology: Arc<Topology>,
}

/// The subnets of a topology. There is always at least one.
///
/// Among several subnets, a node that no cable ties to any is left out. A damaged dump is not
/// split, since its missing cables may be all that parts it.
pub fn subnets(topology: &Arc<Topology>) -> Vec<Subnet> {
    let groups = switch_groups(topology);

    if groups.len() < 2 || topology.damaged {
        return vec![Subnet {
            name: None,
            topology: topology.clone(),
        }];
    }

    let mut subnets = Vec::new();
    for switches in groups {
        let lowest_id = switches.iter().map(|&switch| &topology[switch].id).min();

        subnets.push(Subnet {
            name: lowest_id.map(ToString::to_string),
            topology: Arc::new(extract(topology, &switches)),
        });
    }

    subnets
}

/// The sets of switches that are cabled to each other. A switch with no cable is in none.
fn switch_groups(topology: &Topology) -> Vec<Vec<NodeId>> {
    let mut is_placed = vec![false; topology.nodes().len()];
    let mut groups = Vec::new();

    for start in topology.switches() {
        let is_cabled = topology[start]
            .ports()
            .any(|port| topology[port].peer.is_some());
        if is_placed[start.index()] || !is_cabled {
            continue;
        }

        let mut group = Vec::new();
        let mut pending = vec![start];
        is_placed[start.index()] = true;

        while let Some(switch) = pending.pop() {
            group.push(switch);

            for neighbour in neighbours(topology, switch) {
                if !is_placed[neighbour.index()] {
                    is_placed[neighbour.index()] = true;
                    pending.push(neighbour);
                }
            }
        }

        group.sort();
        groups.push(group);
    }

    groups
}

/// Copies the switches, and the ports that are cabled to them, into a topology of their own.
fn extract(whole: &Topology, switches: &[NodeId]) -> Topology {
    let mut copier = Copier {
        whole,
        subnet: Topology::default(),
        copied_nodes: FxHashMap::default(),
    };

    for &switch in switches {
        let management_port = whole[switch].port(0);

        for port in management_port.into_iter().chain(whole[switch].ports()) {
            let near = copier.copy_port(port);
            if let Some(peer) = whole[port].peer {
                let far = copier.copy_port(peer);
                copier.subnet.connect(near, far);
            }
        }
    }

    let mut subnet = copier.subnet;
    subnet.managers = managers_of(&subnet, whole);
    subnet.adaptive = whole.adaptive;
    subnet.extent = whole.extent;
    subnet.simulated = whole.simulated;
    subnet
}

struct Copier<'a> {
    whole: &'a Topology,
    subnet: Topology,
    /// The subnet's id for each node of the whole.
    copied_nodes: FxHashMap<NodeId, NodeId>,
}

impl Copier<'_> {
    fn copy_port(&mut self, original: PortId) -> PortId {
        let original = &self.whole[original];
        let node = self.copy_node(original.node);

        let port = self.subnet.keyed_port(node, &original.key());
        fill_port(&mut self.subnet[port], original);
        if let Some(guid) = original.guid {
            self.subnet.set_port_guid(port, guid);
        }

        port
    }

    fn copy_node(&mut self, id: NodeId) -> NodeId {
        if let Some(&node) = self.copied_nodes.get(&id) {
            return node;
        }

        let original = &self.whole[id];
        let node = self.subnet.add_node(original.id.clone(), original.kind);
        fill_node(&mut self.subnet[node], original);
        self.subnet[node].known_by_port = original.known_by_port;

        self.copied_nodes.insert(id, node);
        node
    }
}

/// The managers whose ports are in the subnet, or `None` if its input said nothing of managers.
fn managers_of(subnet: &Topology, whole: &Topology) -> Option<Vec<Manager>> {
    let mut managers = whole.managers.clone()?;
    managers.retain(|manager| subnet.find_guid(manager.port_guid).is_some());

    let is_known_to_lack_one = whole
        .unmanaged_subnets
        .iter()
        .any(|switch| subnet.find(switch).is_some());

    if managers.is_empty() && !is_known_to_lack_one {
        return None;
    }

    Some(managers)
}
