//! Completing what is known of a node or a port from another account of it.

use fabtop_model::{LinkLayer, Netdev, Node, NodeKind, Port};

/// Takes their value where ours is not known.
pub(crate) fn fill<T: Clone>(ours: &mut Option<T>, theirs: &Option<T>) {
    if ours.is_none() {
        ours.clone_from(theirs);
    }
}

/// Gives a node what only `theirs` knows of it.
pub(crate) fn fill_node(ours: &mut Node, theirs: &Node) {
    fill(&mut ours.alias, &theirs.alias);
    fill(&mut ours.system, &theirs.system);
    fill(&mut ours.local, &theirs.local);
    fill(&mut ours.firmware, &theirs.firmware);
    fill(&mut ours.board, &theirs.board);
    fill(&mut ours.model, &theirs.model);
    fill(&mut ours.pcie, &theirs.pcie);
    fill(&mut ours.attachment, &theirs.attachment);
    fill(&mut ours.sl2vl, &theirs.sl2vl);
    fill(&mut ours.path_sls, &theirs.path_sls);

    let lacks_whole_lft = ours.lft.as_ref().is_none_or(|lft| lft.damaged);
    if lacks_whole_lft && theirs.lft.is_some() {
        ours.lft = theirs.lft.clone();
    }

    let lacks_whole_mft = ours.mft.as_ref().is_none_or(|mft| mft.damaged);
    if lacks_whole_mft && theirs.mft.is_some() {
        ours.mft = theirs.mft.clone();
    }

    if ours.description.is_empty() {
        ours.description = theirs.description.clone();
    }

    if ours.device_id == 0 {
        ours.vendor_id = ours.vendor_id.max(theirs.vendor_id);
        ours.device_id = theirs.device_id;
    }

    // An input that does not say what a node is calls it an adapter.
    if ours.kind == NodeKind::Adapter && !ours.has_ports() {
        ours.kind = theirs.kind;
    }

    ours.port_count = ours.port_count.max(theirs.port_count);
    ours.enhanced_port0 |= theirs.enhanced_port0;
}

/// Gives a port what only `theirs` knows of it, apart from its GUID and its cable.
pub(crate) fn fill_port(ours: &mut Port, theirs: &Port) {
    if ours.rate.is_none() {
        fill(&mut ours.stated_gbps, &theirs.stated_gbps);
    }

    fill(&mut ours.lid, &theirs.lid);
    fill(&mut ours.rate, &theirs.rate);
    fill(&mut ours.max_enabled_rate, &theirs.max_enabled_rate);
    fill(&mut ours.state, &theirs.state);
    fill(&mut ours.physical_state, &theirs.physical_state);
    fill(&mut ours.has_dropped, &theirs.has_dropped);
    fill(&mut ours.is_switched_on, &theirs.is_switched_on);
    fill(&mut ours.mtu, &theirs.mtu);
    fill(&mut ours.operational_vls, &theirs.operational_vls);
    fill(&mut ours.tick, &theirs.tick);
    fill(&mut ours.sm_lid, &theirs.sm_lid);
    fill(&mut ours.gid_prefix, &theirs.gid_prefix);
    fill(&mut ours.capability_mask, &theirs.capability_mask);
    fill(&mut ours.label, &theirs.label);
    fill(&mut ours.pkeys, &theirs.pkeys);
    fill(&mut ours.vl_arbitration, &theirs.vl_arbitration);

    if let Some(theirs) = &theirs.netdev {
        fill_netdev(ours.netdev.get_or_insert_default(), theirs);
    }

    if let Some(theirs) = &theirs.physical {
        let ours = ours.physical.get_or_insert_default();
        fill(&mut ours.fec, &theirs.fec);
        fill(&mut ours.module, &theirs.module);
        fill(&mut ours.last_drop, &theirs.last_drop);
        fill(&mut ours.trouble, &theirs.trouble);
    }

    ours.lmc = ours.lmc.max(theirs.lmc);
    ours.lid_unassigned |= theirs.lid_unassigned;
    ours.silent_peer |= theirs.silent_peer;

    if ours.link_layer == LinkLayer::default() {
        ours.link_layer = theirs.link_layer;
    }

    if ours.gids.is_empty() {
        ours.gids = theirs.gids.clone();
    }
}

fn fill_netdev(ours: &mut Netdev, theirs: &Netdev) {
    if ours.name.is_empty() {
        ours.name.clone_from(&theirs.name);
    }

    fill(&mut ours.mac, &theirs.mac);
    fill(&mut ours.mtu, &theirs.mtu);
    fill(&mut ours.pfc_priorities, &theirs.pfc_priorities);
    fill(&mut ours.dscp_priorities, &theirs.dscp_priorities);

    fill_list(&mut ours.members, &theirs.members);
    fill_list(&mut ours.vlans, &theirs.vlans);
    fill_list(&mut ours.addresses, &theirs.addresses);

    let known = ours.neighbours.len();
    for neighbour in &theirs.neighbours {
        let mut heard = ours.neighbours[..known].iter();
        if !heard.any(|own| own.interface == neighbour.interface) {
            ours.neighbours.push(neighbour.clone());
        }
    }
}

fn fill_list(ours: &mut Vec<String>, theirs: &[String]) {
    if ours.is_empty() {
        ours.extend_from_slice(theirs);
    }
}
