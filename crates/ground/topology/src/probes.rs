//! Carrying a probe's measurements from one topology into another.

use fabtop_model::{Nanos, PortId, PortRef, Probe, Topology};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Gives `ours` the probe of `theirs`, whose ports have the ids `ports` in `ours`.
///
/// Of two probes that have a port in common, the later counts. Others are joined, since hosts that
/// each probed their own adapters do not outdate each other.
pub(crate) fn merge(ours: &mut Topology, theirs: &Topology, ports: &[PortId]) {
    let Some(added) = renamed(ours, theirs, ports) else {
        return;
    };
    let Some(known) = &mut ours.probe else {
        ours.probe = Some(added);
        return;
    };

    if !have_a_port_in_common(known, &added) {
        join(Arc::make_mut(known), &added);
    } else if end(&added) > end(known) {
        *known = added;
    }
}

/// What the probe measured among the ports that `part` has. Ranks belong to no part of a fabric.
pub(crate) fn within(probe: &Probe, part: &Topology) -> Option<Arc<Probe>> {
    let has = |port: &PortRef| part.find_port(port).is_some();

    let pairs = probe
        .pairs
        .iter()
        .filter(|pair| has(&pair.from) && has(&pair.to));
    let activity = probe.activity.iter().filter(|activity| has(&activity.port));
    let kept = Probe {
        pairs: pairs.cloned().collect(),
        activity: activity.cloned().collect(),
        absent: Vec::new(),
    };

    (!kept.pairs.is_empty()).then(|| Arc::new(kept))
}

/// The probe of `theirs`, with its ports called as `ours` calls them.
fn renamed(ours: &Topology, theirs: &Topology, ports: &[PortId]) -> Option<Arc<Probe>> {
    let mut probe = theirs.probe.clone()?;

    let mut new_names = FxHashMap::default();
    for (their_port, &our_port) in theirs.port_ids().zip(ports) {
        if theirs.node_of(their_port).id != ours.node_of(our_port).id {
            new_names.insert(theirs.reference(their_port), ours.reference(our_port));
        }
    }

    // A million pairs are copied only if they must be.
    if new_names.is_empty() {
        return Some(probe);
    }

    let rename = |port: &mut PortRef| {
        if let Some(new_name) = new_names.get(port) {
            port.clone_from(new_name);
        }
    };

    let copy = Arc::make_mut(&mut probe);
    for pair in &mut copy.pairs {
        rename(&mut pair.from);
        rename(&mut pair.to);
    }
    for activity in &mut copy.activity {
        rename(&mut activity.port);
    }

    Some(probe)
}

fn have_a_port_in_common(known: &Probe, added: &Probe) -> bool {
    let added_ports: FxHashSet<&PortRef> = ends(added).collect();
    ends(known).any(|port| added_ports.contains(port))
}

fn ends(probe: &Probe) -> impl Iterator<Item = &PortRef> {
    probe.pairs.iter().flat_map(|pair| [&pair.from, &pair.to])
}

fn end(probe: &Probe) -> Option<Nanos> {
    probe.pairs.iter().map(|pair| pair.time).max()
}

fn join(known: &mut Probe, added: &Probe) {
    known.pairs.extend_from_slice(&added.pairs);
    known.activity.extend_from_slice(&added.activity);

    let listed: FxHashSet<_> = known
        .absent
        .iter()
        .map(|absent| (absent.rank, absent.host.clone()))
        .collect();
    for absent in &added.absent {
        if !listed.contains(&(absent.rank, absent.host.clone())) {
            known.absent.push(absent.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::subnets;
    use crate::testing::{adapter, cable, merged, switch};
    use fabtop_model::{Guid, Nanos, NodeKind, Operation, Pair, PortId, Probe, Topology};
    use std::sync::Arc;

    fn measure(topology: &mut Topology, from: PortId, to: PortId, time: Nanos) {
        let pair = Pair {
            from: topology.reference(from),
            to: topology.reference(to),
            round: 0,
            half: 0,
            time,
            operation: Operation::Write,
            both_ways: false,
            size: 65536,
            bandwidth: Some(1e9),
            latency: None,
            failure: None,
        };

        let probe: &mut Probe = Arc::make_mut(topology.probe.get_or_insert_default());
        probe.pairs.push(pair);
    }

    /// Two hosts on one switch, between which something was measured at this time.
    fn probed(name: &str, time: Nanos) -> Topology {
        let mut topology = Topology::default();
        let leaf = switch(&mut topology, name);
        for host in ["a", "b"] {
            let node = adapter(&mut topology, &format!("{name}-{host} mlx5_0"));
            cable(&mut topology, node, leaf);
        }

        let ports: Vec<PortId> = topology.host_ports().collect();
        measure(&mut topology, ports[0], ports[1], time);
        topology
    }

    fn times(topology: &Topology) -> Vec<Nanos> {
        let pairs = &topology.probe.as_ref().unwrap().pairs;
        pairs.iter().map(|pair| pair.time).collect()
    }

    #[test]
    fn the_later_of_two_probes_counts_in_either_order() {
        assert_eq!(times(&merged(&[probed("x", 1), probed("x", 2)])), [2]);
        assert_eq!(times(&merged(&[probed("x", 2), probed("x", 1)])), [2]);
        assert_eq!(times(&merged(&[probed("x", 1), probed("x", 1)])), [1]);
    }

    #[test]
    fn probes_of_other_ports_are_joined_and_each_subnet_gets_its_own() {
        let whole = Arc::new(merged(&[probed("x", 1), probed("y", 2)]));
        assert_eq!(times(&whole), [1, 2]);

        let parts = subnets(&whole);

        assert_eq!(times(&parts[0].topology), [1]);
        assert_eq!(times(&parts[1].topology), [2]);
    }

    #[test]
    fn a_pair_is_found_after_its_node_got_another_id() {
        let with_adapter = |node_guid| {
            let mut topology = Topology::default();
            let node = topology.node(Guid(node_guid), NodeKind::Adapter);
            let port = topology.port(node, 1);
            topology.set_port_guid(port, Guid(11));
            topology[node].known_by_port = node_guid == 11;
            (topology, port)
        };
        let (dump, _) = with_adapter(11);
        let (mut recording, port) = with_adapter(10);
        measure(&mut recording, port, port, 1);

        let whole = merged(&[dump, recording]);

        let pair = &whole.probe.as_ref().unwrap().pairs[0];
        assert_eq!(pair.from.node, Guid(11).into());
        assert!(whole.find_port(&pair.to).is_some());
    }
}
