use super::*;
use crate::testing::{adapter, cable, fat_tree, find, master, merged, run_master, switch};
use fabtop_model::{Guid, Lft, NodeKind, PortKey};
use std::sync::Arc;

/// One adapter, whose only port has this LID.
fn adapter_with_lid(name: &str, lid: u16) -> Topology {
    let mut topology = Topology::default();
    let node = adapter(&mut topology, name);
    let port = topology.port(node, 1);
    topology[port].lid = Some(Lid(lid));
    topology
}

/// One adapter, whose only port has the GUID 11.
fn adapter_with_guid(node_guid: u64, known_by_port: bool) -> Topology {
    let mut topology = Topology::default();
    let node = topology.node(Guid(node_guid), NodeKind::Adapter);
    topology[node].known_by_port = known_by_port;
    let port = topology.port(node, 1);
    topology.set_port_guid(port, Guid(11));
    topology
}

fn conflicts_of(ours: &mut Topology, theirs: &Topology) -> Vec<String> {
    let mut conflicts = Vec::new();
    merge(ours, theirs, &mut conflicts);
    conflicts.iter().map(ToString::to_string).collect()
}

#[test]
fn a_topology_merged_twice_is_unchanged() {
    let once = merged(&[fat_tree("")]);

    assert_eq!(merged(&[fat_tree(""), fat_tree("")]), once);
    assert_eq!(once.links().count(), 18);
}

#[test]
fn each_added_port_is_told_its_new_id() {
    let mut ours = fat_tree("a-");
    let theirs = fat_tree("b-");

    let ports = merge(&mut ours, &theirs, &mut Vec::new());

    for port in theirs.port_ids() {
        assert_eq!(ours.reference(ports[port.index()]), theirs.reference(port));
    }
}

#[test]
fn what_is_known_wins_and_the_disagreement_is_told() {
    let mut ours = adapter_with_lid("gpu01", 1);
    let mut theirs = adapter_with_lid("gpu01", 2);
    ours[PortId(0)].rate = Rate::parse("4xHDR");
    theirs[PortId(0)].rate = Rate::parse("1xHDR");
    theirs[PortId(0)].mtu = Some(4096);

    let conflicts = conflicts_of(&mut ours, &theirs);

    assert_eq!(
        conflicts,
        ["gpu01 runs at 1xHDR, not 4xHDR", "gpu01 has LID 2, not 1"]
    );
    assert_eq!(ours[PortId(0)].lid, Some(Lid(1)));
    assert_eq!(ours[PortId(0)].mtu, Some(4096));
}

#[test]
fn a_cable_to_a_port_that_is_taken_is_a_conflict() {
    let cabled_to = |leaf: &str| {
        let mut topology = Topology::default();
        let host = adapter(&mut topology, "gpu01");
        let leaf = switch(&mut topology, leaf);
        cable(&mut topology, host, leaf);
        topology
    };
    let mut ours = cabled_to("leaf1");

    let conflicts = conflicts_of(&mut ours, &cabled_to("leaf2"));

    assert_eq!(conflicts, ["gpu01 is cabled to leaf2[1]"]);
    assert_eq!(ours.links().count(), 1);
}

#[test]
fn a_node_known_only_by_its_port_is_the_same_node_in_either_order() {
    let by_node = adapter_with_guid(10, false);
    let by_port = adapter_with_guid(11, true);

    assert_eq!(merged(&[by_node.clone(), by_port.clone()]).nodes().len(), 1);
    assert_eq!(merged(&[by_port, by_node]).nodes().len(), 1);
}

#[test]
fn two_nodes_that_share_a_port_guid_stay_two() {
    let whole = merged(&[adapter_with_guid(10, false), adapter_with_guid(20, false)]);

    assert_eq!(whole.nodes().len(), 2);
}

#[test]
fn a_guid_that_one_input_repeats_stays_two_nodes() {
    let mut topology = adapter_with_guid(10, false);
    topology.add_node(Guid(10).into(), NodeKind::Adapter);

    assert_eq!(merged(&[topology]).nodes().len(), 2);
}

#[test]
fn a_node_known_only_by_lid_is_the_node_with_that_lid() {
    let whole = merged(&[adapter_with_lid("gpu01", 5), adapter_with_lid("lid:5", 5)]);

    assert_eq!(whole.nodes().len(), 1);
}

#[test]
fn a_lid_that_two_subnets_use_is_given_to_neither() {
    let mut ours = merged(&[adapter_with_lid("gpu01", 5), adapter_with_lid("oss01", 5)]);

    let ports = merge(&mut ours, &adapter_with_lid("lid:5", 5), &mut Vec::new());

    assert_eq!(ours.reference(ports[0]).to_string(), "lid:5:1");
}

#[test]
fn named_ports_are_matched_by_name() {
    let with_ports = |names: [&str; 2]| {
        let mut topology = Topology::default();
        let leaf = switch(&mut topology, "leaf");
        for name in names {
            topology.keyed_port(leaf, &PortKey::parse(name));
        }
        topology
    };
    let mut ours = with_ports(["swp1", "swp2"]);

    let ports = merge(&mut ours, &with_ports(["swp3", "swp1"]), &mut Vec::new());

    assert_eq!(ports, [PortId(2), PortId(0)]);
}

#[test]
fn a_whole_forwarding_table_replaces_a_damaged_one() {
    let with_lft = |port: u8, damaged: bool| {
        let mut topology = Topology::default();
        let leaf = switch(&mut topology, "leaf");
        let ports = vec![0, port];
        topology[leaf].lft = Some(Arc::new(Lft { ports, damaged }));
        topology
    };

    let whole = merged(&[with_lft(1, true), with_lft(2, false), with_lft(3, false)]);

    let lft = whole[find(&whole, "leaf")].lft.as_ref().unwrap();
    assert_eq!(lft.get(Lid(1)), 2);
}

#[test]
fn the_managers_of_different_subnets_add_up() {
    let mut first = fat_tree("a-");
    let mut second = fat_tree("b-");
    run_master(&mut first, "a-host00", 1);
    run_master(&mut second, "b-host00", 2);

    let whole = merged(&[first, second]);

    assert_eq!(whole.managers, Some(vec![master(1), master(2)]));
}

#[test]
fn two_accounts_of_one_subnet_do_not_make_two_masters() {
    let mut before = fat_tree("");
    let mut after = fat_tree("");
    run_master(&mut before, "host00", 1);
    run_master(&mut after, "host10", 2);

    assert_eq!(merged(&[before, after]).managers, Some(vec![master(1)]));
}

#[test]
fn one_adaptive_subnet_makes_the_routes_adaptive_in_either_order() {
    for first_is_adaptive in [false, true] {
        let mut first = fat_tree("a-");
        let mut second = fat_tree("b-");
        first.adaptive = Some(first_is_adaptive);
        second.adaptive = Some(!first_is_adaptive);

        assert_eq!(merged(&[first, second]).adaptive, Some(true));
    }
}
