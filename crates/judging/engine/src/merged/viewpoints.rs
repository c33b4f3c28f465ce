//! Telling whether two inputs watched the same thing, so that one replaces the other.

use fabtop_model::{Identity, Node, Topology};
use rustc_hash::FxHashSet;

/// The fabrics and the single nodes that some inputs watched.
///
/// A recording of a whole fabric and one made on a host of it are different viewpoints. Each knows
/// what the other does not, so neither replaces the other.
#[derive(Default)]
pub(super) struct Viewpoints<'a> {
    of_fabrics: FxHashSet<&'a Identity>,
    of_hosts: FxHashSet<&'a Identity>,
}

impl<'a> Viewpoints<'a> {
    pub fn add(&mut self, topology: &'a Topology) {
        if has_cables(topology) {
            self.of_fabrics.extend(landmarks(topology));
        } else {
            self.of_hosts.extend(landmarks(topology));
        }
    }

    /// Whether one of the inputs watched the same fabric or host as this topology's did.
    pub fn include(&self, topology: &Topology) -> bool {
        let known = if has_cables(topology) {
            &self.of_fabrics
        } else {
            &self.of_hosts
        };

        landmarks(topology).any(|id| known.contains(id))
    }
}

/// Whether it is a view of a fabric. A host's own devices do not say where they are cabled.
pub(super) fn has_cables(topology: &Topology) -> bool {
    topology.links().next().is_some()
}

/// The switches if there are any, since one adapter may have ports on two fabrics.
fn landmarks(topology: &Topology) -> impl Iterator<Item = &Identity> {
    let has_switches = topology.nodes().iter().any(Node::is_switch);

    let nodes = topology.nodes().iter();
    nodes
        .filter(move |node| node.is_switch() || !has_switches)
        .map(|node| &node.id)
}
