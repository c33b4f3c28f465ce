use crate::engine::{self, Engine, Options};
use crate::testing::{misroute, node, port, routed, two_leaves, unrouted};
use crate::{Audit, End};
use fabtop_model::{NO_ROUTE, Topology};
use std::collections::BTreeMap;

#[test]
fn pairs_are_counted_by_the_switches_that_they_cross() {
    let audit = Audit::of(&two_leaves());

    assert_eq!(audit.histogram, BTreeMap::from([(1, 4), (3, 8)]));
    assert_eq!(audit.detours, 0);
    assert_eq!(audit.broken(), 0);
}

#[test]
fn each_port_is_loaded_with_the_pairs_that_leave_by_it() {
    let topology = two_leaves();
    let uplink = port(&topology, "leaf01[3]");
    let downlink = port(&topology, "leaf01[1]");

    let audit = Audit::of(&topology);

    assert_eq!(audit.pairs[uplink.index()], 4);
    assert_eq!(audit.destinations[uplink.index()], 2);
    assert_eq!(audit.pairs[downlink.index()], 3);
}

#[test]
fn each_lid_of_a_port_makes_a_pair() {
    let mut topology = unrouted("fat-tree:2,2,1");
    let options = Options {
        lmc: Some(2),
        ..Options::default()
    };
    engine::route(&mut topology, Engine::Minhop, &options).unwrap();

    assert_eq!(Audit::of(&topology).arrived(), 12 * 4);
}

#[test]
fn a_missing_entry_is_one_break_that_names_its_destination_once() {
    let mut topology = two_leaves();
    misroute(&mut topology, "leaf02", "node003", NO_ROUTE);

    let audit = Audit::of(&topology);

    let broken = &audit.breaks[&(node(&topology, "leaf02"), End::NoEntry)];
    assert_eq!(broken.pairs, 3);
    assert_eq!(broken.destinations, [port(&topology, "node003")]);
    assert_eq!(audit.breaks.len(), 1);
}

#[test]
fn a_route_that_returns_to_a_switch_is_broken() {
    let mut topology = two_leaves();
    misroute(&mut topology, "spine01", "node003", 1);

    let audit = Audit::of(&topology);

    let key = (node(&topology, "leaf01"), End::Loop);
    assert_eq!(audit.breaks[&key].pairs, 2);
    assert_eq!(audit.arrived(), 10);
}

#[test]
fn pairs_behind_a_missing_table_are_unknown_and_not_broken() {
    let mut topology = two_leaves();
    let spine = node(&topology, "spine01");
    topology[spine].lft = None;

    let audit = Audit::of(&topology);

    assert_eq!(audit.unknown(), 8);
    assert_eq!(audit.broken(), 0);
}

#[test]
fn minhop_closes_a_credit_loop_each_way_round_a_ring() {
    let audit = Audit::of(&routed("ring:5", Engine::Minhop));

    let lengths: Vec<usize> = audit.loops.iter().map(|found| found.hops.len()).collect();
    assert_eq!(lengths, [5, 5]);
    assert!(!audit.lanes_known);
}

#[test]
fn updn_avoids_the_loops_of_a_ring_by_detours() {
    let audit = Audit::of(&routed("ring:5", Engine::UpDown));

    assert_eq!(audit.loops.len(), 0);
    assert_eq!(audit.detours, 2);
}

#[test]
fn lanes_break_the_loops_of_a_ring_only_with_their_service_levels() {
    let mut topology = routed("ring:5", Engine::Torus);
    assert_eq!(Audit::of(&topology).loops.len(), 0);

    for node in topology.node_ids() {
        topology[node].path_sls = None;
    }

    let audit = Audit::of(&topology);
    assert_eq!(audit.loops.len(), 2);
    assert!(audit.lanes_known);
    assert!(!audit.levels_known);
}

#[test]
fn an_empty_topology_has_no_pairs() {
    assert_eq!(Audit::of(&Topology::default()).arrived(), 0);
}
