use super::*;
use crate::fixtures::{history, leaf_with_hosts, reading};
use fabtop_model::{Event, EventKind, Frame, Guid, PortKey};
use std::sync::Arc;

const LEAF: &str = "0x0000000000001000";

fn scene(topology: Topology, frame: Frame) -> Scene {
    Scene::of(&history(topology), Arc::new(frame))
}

#[test]
fn totals_follow_their_ports_into_a_newer_topology() {
    let mut frame = reading(leaf_with_hosts(2));
    frame.values = vec![7, 1, 65535, 1];
    frame.present[3] = false;
    let scene = scene(leaf_with_hosts(3), frame);
    let things = Things::of(&scene);

    let leaf = things.switch(LEAF).unwrap().totals.values;
    let host = things.host("gpu2").unwrap().totals.values;

    assert_eq!(
        leaf,
        [[Some("7".into())], [Some("saturated".into())], [None]]
    );
    assert_eq!(host, [[Some("unread".into())]]);
}

#[test]
fn what_has_gone_keeps_its_events_and_what_never_was_has_no_document() {
    let before = leaf_with_hosts(3);
    let mut scene = scene(leaf_with_hosts(2), reading(before.clone()));
    scene.events.push(Event {
        time: 1,
        kind: EventKind::AdapterGone,
        location: "gpu3".into(),
        summary: String::new(),
        ports: vec![before.reference(PortId(5))],
        hosts: vec!["gpu3".into()],
        finding: None,
    });
    let things = Things::of(&scene);

    for gone in [things.host("gpu3"), things.cable("0x0000000000000003:1")] {
        let gone = gone.unwrap();
        assert!(!gone.present && gone.ports.is_empty());
        assert_eq!(gone.event_count, 1);
    }
    assert_eq!(things.host("gpu2").unwrap().event_count, 0);
    assert!(things.host("gpu4").is_none() && things.cable("x").is_none());
}

#[test]
fn routers_unnamed_adapters_and_hosts_without_cables_have_documents() {
    let mut topology = leaf_with_hosts(1);
    topology.node(Guid(0x20), NodeKind::Router);
    topology.local_hosts.insert("bare".into(), Vec::new());
    let unnamed = topology.node("lid:7".to_owned(), NodeKind::Adapter);
    topology.keyed_port(unnamed, &PortKey::parse("swp1:2"));
    let scene = scene(topology.clone(), reading(topology));
    let things = Things::of(&scene);

    assert_eq!(
        Vec::from_iter(things.host_names()),
        ["bare", "gpu1", "lid:7"]
    );
    assert!(things.host("bare").unwrap().present);
    assert_eq!(things.switch("0x20").unwrap().nodes[0].kind, "router");
    assert_eq!(things.cable("lid:7:swp1:2").unwrap().name, "lid:7[swp1:2]");
}
