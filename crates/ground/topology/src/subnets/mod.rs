//! Telling the subnets of a topology apart.
//!
//! A subnet is a set of switches that are cabled to each other, with the ports that are cabled to
//! them. Adapters and routers forward no LID, so one with ports in two subnets does not join them.
//! The planes of one port do, since they have one LID from one manager.

#[cfg(test)]
mod tests;

use crate::fill::{fill_node, fill_port};
use crate::probes;
use crate::switches::SwitchSets;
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
    let switches = SwitchSets::of(topology);

    if !switches.are_several_subnets(topology) {
        return vec![Subnet {
            name: None,
            topology: topology.clone(),
        }];
    }

    let mut subnets = Vec::new();
    for set in 0..switches.sets.len() {
        subnets.push(Subnet {
            name: switches.name(topology, set),
            topology: Arc::new(extract(topology, &switches, set)),
        });
    }

    subnets
}

/// Copies one set of switches, and the ports that are cabled to them, into a topology of their own.
pub(crate) fn extract(whole: &Topology, switches: &SwitchSets, set: usize) -> Topology {
    let mut copier = Copier {
        whole,
        subnet: Topology::default(),
        copied_nodes: FxHashMap::default(),
    };

    for &switch in &switches.sets[set] {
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
    subnet.managers = managers_of(whole, switches, set);
    subnet.adaptive = whole.adaptive;
    subnet.extent = whole.extent;
    subnet.simulated = whole.simulated;
    if let Some(probe) = &whole.probe {
        subnet.probe = probes::within(probe, &subnet);
    }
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
fn managers_of(whole: &Topology, switches: &SwitchSets, set: usize) -> Option<Vec<Manager>> {
    let mut managers = whole.managers.clone()?;
    let is_one_input_without_any = managers.is_empty() && whole.unmanaged_subnets.is_empty();

    managers.retain(|manager| switches.of_port_guid(whole, manager.port_guid) == Some(set));

    let is_known_to_lack_one = whole
        .unmanaged_subnets
        .iter()
        .filter_map(|switch| whole.find(switch))
        .any(|switch| switches.of_switch(switch) == Some(set));

    if managers.is_empty() && !is_known_to_lack_one && !is_one_input_without_any {
        return None;
    }

    Some(managers)
}
