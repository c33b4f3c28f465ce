//! Merging what two topologies say of subnet managers.
//!
//! Each subnet keeps the first account of its managers. Two accounts from different times would
//! otherwise show the old master and the new one as masters at once.

use crate::switches::SwitchSets;
use fabtop_model::{Identity, Topology};
use rustc_hash::FxHashSet;

/// A switch of each subnet in which managers were looked for, and none was found.
///
/// An empty list of managers speaks only of the subnets that came with it, so those are noted
/// before others are added.
pub(super) fn unmanaged_subnets(topology: &Topology) -> Vec<Identity> {
    let found_none = topology.managers.as_ref().is_some_and(Vec::is_empty);
    if !found_none || !topology.unmanaged_subnets.is_empty() {
        return topology.unmanaged_subnets.clone();
    }

    let sets = SwitchSets::of(topology).sets;
    sets.iter().map(|set| topology[set[0]].id.clone()).collect()
}

/// Adds the managers of `theirs` to `ours`, which already has its nodes and cables.
pub(super) fn merge(ours: &mut Topology, theirs: &Topology) {
    let Some(their_managers) = &theirs.managers else {
        return;
    };

    if ours.managers.is_none() {
        ours.managers = Some(their_managers.clone());
        ours.unmanaged_subnets = unmanaged_subnets(theirs);
        return;
    }

    let switches = SwitchSets::of(ours);
    let settled = sets_with_an_account(ours, &switches);
    let is_settled = |set: Option<usize>| set.is_some_and(|set| settled.contains(&set));

    for switch in unmanaged_subnets(theirs) {
        if !is_settled(set_of_switch(ours, &switches, &switch)) {
            ours.unmanaged_subnets.push(switch);
        }
    }

    for manager in their_managers {
        let set = switches.of_port_guid(ours, manager.port_guid);
        let managers = ours.managers.get_or_insert_default();
        let is_known = managers
            .iter()
            .any(|known| known.port_guid == manager.port_guid);

        if !is_known && !is_settled(set) {
            managers.push(manager.clone());
        }
    }
}

/// The sets of switches whose managers are known, or known to be absent.
fn sets_with_an_account(topology: &Topology, switches: &SwitchSets) -> FxHashSet<usize> {
    let managers = topology.managers.iter().flatten();
    let managed = managers.filter_map(|manager| switches.of_port_guid(topology, manager.port_guid));

    let unmanaged = topology.unmanaged_subnets.iter();
    let unmanaged = unmanaged.filter_map(|switch| set_of_switch(topology, switches, switch));

    managed.chain(unmanaged).collect()
}

fn set_of_switch(topology: &Topology, switches: &SwitchSets, switch: &Identity) -> Option<usize> {
    switches.of_switch(topology.find(switch)?)
}
