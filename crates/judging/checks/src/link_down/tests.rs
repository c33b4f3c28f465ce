use super::*;
use crate::auditing::{node, report, together};
use crate::watching::{port, small_fabric, unplugged};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::time::SECOND;
use fabtop_model::{Finding, Frame, Guid, Layout, NodeKind, PortState};

fn frame(topology: Topology, hour: i64) -> Frame {
    Frame::empty(Layout::new(Arc::new(topology), []), hour * 3600 * SECOND)
}

/// What a watch shows after the whole fabric and then these topologies, an hour apart.
fn after(topologies: impl IntoIterator<Item = Topology>) -> Vec<Finding> {
    let mut engine = Engine::new(&[CHECK], Options::default(), Outlook::Now);
    engine.push(&frame(small_fabric(), 0));

    for (hour, topology) in (1..).zip(topologies) {
        engine.push(&frame(topology, hour));
    }
    engine.report().findings
}

fn since(baseline: Topology, topology: Topology) -> Vec<Finding> {
    let mut engine = Engine::new(&[CHECK], Options::default(), Outlook::WholeSpan);
    engine.set_baseline(frame(baseline, 0));
    engine.set_topology(&Arc::new(topology));
    engine.report().findings
}

#[test]
fn a_pulled_adapter_stays_for_as_long_as_it_is_gone() {
    let findings = after([
        unplugged(&["leaf01[1]"]),
        unplugged(&["leaf01[1]", "leaf02[3]"]),
        unplugged(&["leaf01[1]"]),
    ]);

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].location, "leaf01[1] <-> node001 HCA-1 (4xHDR)");
    assert_eq!(findings[0].hosts, ["node001"]);
    assert_eq!(findings[0].repairs[0].ends.len(), 2);
    assert_eq!(findings[0].first_seen, Some(3600 * SECOND));
}

#[test]
fn a_host_that_came_back_from_a_reboot_is_fine() {
    assert_eq!(after([unplugged(&["leaf01[1]"]), small_fabric()]), []);
}

#[test]
fn a_vanished_leaf_is_one_finding_even_if_it_went_link_by_link() {
    let all = ["leaf01[1]", "leaf01[2]", "leaf01[3]", "leaf01[4]"];

    let findings = after([unplugged(&all[..1]), unplugged(&all[..3]), unplugged(&all)]);

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].location, "leaf01");
    assert_eq!(findings[0].severity, Severity::Critical);
    assert_eq!(findings[0].hosts, ["node001", "node002"]);
    assert_eq!(findings[0].repairs[0].ends[0].device, "leaf01");
}

#[test]
fn a_replaced_adapter_and_a_moved_cable_are_not_down() {
    let pulled = || unplugged(&["leaf01[1]", "leaf01[2]"]);
    let mut mended = pulled();

    let new_card = mended.node(Guid(77), NodeKind::Adapter);
    let new_port = mended.port(new_card, 1);
    mended.connect(port(&mended, "leaf01[1]"), new_port);

    let spare_port = mended.port(node(&mended, "leaf01"), 9);
    mended.connect(port(&mended, "node002"), spare_port);

    assert_eq!(after([pulled(), mended]), []);
}

#[test]
fn a_silent_node_is_not_down_and_a_disabled_uplink_is_only_info() {
    let mut topology = unplugged(&["leaf01[1]", "leaf01[3]"]);
    let to_host = port(&topology, "leaf01[1]");
    let uplink = port(&topology, "leaf01[3]");
    topology[to_host].silent_peer = true;
    topology[uplink].physical_state = Some(3);

    let findings = after([topology]);

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].severity, Severity::Info);
}

#[test]
fn a_baseline_needs_no_counters() {
    let findings = since(small_fabric(), unplugged(&["leaf01[3]"]));

    assert_eq!(findings[0].evidence["kind"], "link");
    assert_eq!(findings[0].ports.len(), 2);
}

#[test]
fn what_was_not_read_or_is_damaged_is_not_down() {
    let mut damaged = unplugged(&["leaf01[1]"]);
    damaged.damaged = true;
    let two_subnets = together(small_fabric(), small_fabric());

    assert_eq!(since(small_fabric(), damaged), []);
    assert_eq!(since(two_subnets, small_fabric()), []);
}

#[test]
fn a_hosts_port_is_down_only_if_it_has_been_active() {
    let host = |states: [PortState; 2]| {
        let mut topology = Topology::default();
        let adapter = topology.node(Guid(1), NodeKind::Adapter);
        for (number, state) in (1..).zip(states) {
            let port = topology.port(adapter, number);
            topology[port].state = Some(state);
        }
        topology
    };

    let before = host([PortState::Active, PortState::Down]);
    let findings = since(before, host([PortState::Down; 2]));

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].id, "link-down:0x0000000000000001:1");
}

#[test]
fn one_dump_alone_is_not_judged() {
    let report = report(&[CHECK], small_fabric());

    assert_eq!(report.skipped[0].reason, "it needs --baseline or a watch");
}

#[test]
fn a_switch_that_falls_silent_is_one_finding_with_its_name() {
    let mut topology = unplugged(&["leaf01[1]", "leaf01[2]", "leaf01[3]", "leaf01[4]"]);
    let whole = small_fabric();
    for uplink in ["leaf01[3]", "leaf01[4]"] {
        let far = whole[port(&whole, uplink)].peer.unwrap();
        topology[far].silent_peer = true;
    }

    let checks = &[CHECK, crate::unresponsive_node::CHECK];
    let mut engine = Engine::new(checks, Options::default(), Outlook::Now);
    engine.push(&frame(whole, 0));
    engine.push(&frame(topology, 1));
    let findings = engine.report().findings;

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].check, "unresponsive-node");
    assert_eq!(findings[0].location, "leaf01");
    assert_eq!(findings[0].ports.len(), 2);
}

#[test]
fn a_spine_that_goes_after_a_leaf_is_a_finding_of_its_own() {
    let leaf = ["leaf01[1]", "leaf01[2]", "leaf01[3]", "leaf01[4]"];
    let with_spine = [&leaf[..], &["leaf02[3]"]].concat();

    let findings = after([unplugged(&leaf), unplugged(&with_spine)]);

    assert_eq!(findings.len(), 2);
    assert_eq!(findings[0].location, "leaf01");
    assert_eq!(findings[1].first_seen, Some(2 * 3600 * SECOND));
}
