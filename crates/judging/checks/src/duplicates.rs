//! What the checks of things that should be unique, or the same, have in common.

use fabtop_model::text::listed;
use fabtop_model::{Node, PortId, Topology};
use std::collections::BTreeMap;

/// How many ports a sentence names.
const MAX_NAMED_PORTS: usize = 4;

/// Gathers the values of each key, in the order in which they come.
pub fn group_by_key<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups: BTreeMap<K, Vec<V>> = BTreeMap::new();

    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }

    groups
}

/// The keys that have more than one value, each with its values.
pub fn repeated<K, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>>
where
    K: Ord + Copy,
    V: Copy,
{
    // Nearly every key is unique, and sorting finds the others without a list for each.
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_by_key(|&(key, _)| key);

    let runs = pairs.chunk_by(|(first, _), (second, _)| first == second);
    group_by_key(runs.filter(|run| run.len() > 1).flatten().copied())
}

/// The port by which a finding blames a whole node: its first with a cable, or else its first.
pub fn first_port(topology: &Topology, node: &Node) -> Option<PortId> {
    let cabled = node.ports().find(|&port| topology[port].peer.is_some());
    cabled.or(node.ports().next())
}

/// Names ports together with where they are plugged in, since their own names are in doubt.
pub fn whereabouts(topology: &Topology, ports: &[PortId]) -> String {
    let describe = |&port: &PortId| match topology[port].peer {
        Some(peer) => format!("{} on {}", topology.label(port), topology.label(peer)),
        None => topology.label(port),
    };

    listed(ports.iter().map(describe), MAX_NAMED_PORTS)
}
