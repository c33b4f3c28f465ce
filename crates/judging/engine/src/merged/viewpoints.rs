//! Telling whether two inputs watched the same thing, so that one replaces the other.

use fabtop_model::{Identity, Node, Topology};
use rustc_hash::FxHashSet;

/// The fabrics and the single nodes that some inputs watched.
///
/// A recording of a whole fabric and one made on a host of it are different viewpoints. Each knows
/// what the other does not, so neither replaces the other.
#[derive(Default)]
pub struct Viewpoints<'a> {
    of_fabrics: FxHashSet<&'a Identity>,
    of_hosts: FxHashSet<&'a Identity>,
}

impl<'a> Viewpoints<'a> {
    /// Adds what the input with this topology watched.
    pub fn add(&mut self, topology: &'a Topology) {
        if is_of_fabric(topology) {
            self.of_fabrics.extend(landmarks(topology));
        } else {
            self.of_hosts.extend(landmarks(topology));
        }
    }

    /// Whether one of the inputs watched the same fabric or host as this topology's did.
    pub fn include(&self, topology: &Topology) -> bool {
        let known = if is_of_fabric(topology) {
            &self.of_fabrics
        } else {
            &self.of_hosts
        };

        landmarks(topology).any(|id| known.contains(id))
    }
}

/// Whether it is a view of a fabric. A host knows no cables, or by LLDP only its own.
pub(super) fn is_of_fabric(topology: &Topology) -> bool {
    let mut only_host = None;

    for (near, far) in topology.links() {
        let own_end = [near, far]
            .into_iter()
            .find(|&end| topology[end].netdev.is_some());
        let Some(local) = own_end.and_then(|end| topology.node_of(end).local.as_ref()) else {
            return true;
        };

        if *only_host.get_or_insert(&local.host) != &local.host {
            return true;
        }
    }

    false
}

/// The switches if there are any, since one adapter may have ports on two fabrics.
///
/// A host's are its own devices, since it shares its LLDP neighbours with other hosts.
fn landmarks(topology: &Topology) -> impl Iterator<Item = &Identity> {
    let is_cabled_host = topology.links().next().is_some() && !is_of_fabric(topology);
    let by_switches = !is_cabled_host && topology.nodes().iter().any(Node::is_switch);

    let nodes = topology.nodes().iter();
    nodes
        .filter(move |node| node.is_switch() == by_switches)
        .map(|node| &node.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaf_with(hosts: &[&str]) -> Topology {
        let mut topology = Topology::default();

        for host in hosts {
            let near = topology.host_interface(host, "eth2");
            let far = topology.switch_interface("leaf01", &format!("to-{host}"));
            topology.connect(near, far);
        }
        topology
    }

    #[test]
    fn a_host_replaces_neither_its_switch_nor_another_host_on_that() {
        let host = leaf_with(&["gpu01"]);
        let mut watched = Viewpoints::default();

        watched.add(&host);

        assert!(watched.include(&host));
        assert!(!watched.include(&leaf_with(&["gpu02"])));
        assert!(!watched.include(&leaf_with(&["gpu01", "gpu02"])));
    }
}
