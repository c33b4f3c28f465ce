use super::*;
use crate::fixtures::leaf_with_hosts;
use fabtop_model::{Guid, NodeKind};
use std::collections::BTreeSet;

fn built(form: &str) -> Topology {
    fabtop_sim::build::topology(form).unwrap()
}

fn layout(topology: Topology) -> LayoutDocument {
    Plan::new(&Arc::new(topology)).document
}

fn labels(layout: &LayoutDocument, kind: GroupKind) -> Vec<&str> {
    let groups = layout.groups.iter().rev().filter(|g| g.kind == kind);
    groups.map(|group| group.label.as_str()).collect()
}

#[test]
fn every_node_has_a_place_of_its_own_on_a_map_that_suits_a_screen() {
    for form in [
        "fat-tree:8,6,6",
        "fat-tree:64,32,16",
        "fat-tree3:4,4",
        "fat-tree3:36,36",
        "rails:64,8",
        "dragonfly+:5,8",
        "ring:6",
        "torus:4x4x4,2",
        "tofu:3x2x2",
    ] {
        let topology = built(form);
        let node_count = topology.nodes().len();
        let cable_count = topology.links().count();

        let layout = layout(topology);

        let places: BTreeSet<_> = layout.nodes.x.iter().zip(&layout.nodes.y).collect();
        assert_eq!(places.len(), node_count, "{form}");
        assert_eq!(layout.cables.from.len(), cable_count, "{form}");
        assert!(layout.nodes.x.iter().all(|&x| 0 < x && x < layout.width));
        assert!(layout.nodes.y.iter().all(|&y| 0 < y && y < layout.height));

        // The canvas on a laptop is a little over twice as wide as high. Allow twice that, or half.
        let aspect = layout.width as f32 / layout.height as f32;
        assert!((0.9..4.4).contains(&aspect), "{form}: {aspect}");
    }
}

#[test]
fn pods_groups_rails_and_planes_are_labelled() {
    let pods = |form| labels(&layout(built(form)), GroupKind::Pod).join(", ");
    let rails = |form| labels(&layout(built(form)), GroupKind::Rail).len();

    assert_eq!(pods("fat-tree3:3,4"), "Pod 1, Pod 2, Pod 3");
    assert_eq!(pods("dragonfly+:3,8"), "Group 1, Group 2, Group 3");
    assert_eq!(pods("tofu:2x2x2"), "Z = 0, Z = 1");
    assert_eq!(pods("fat-tree:8,6,6"), "");
    assert_eq!(rails("rails:64,8"), 8);
    assert_eq!(rails("fat-tree:8,6,6"), 0);
}

#[test]
fn only_the_cables_that_wrap_around_a_torus_are_stubs() {
    let courses = layout(built("torus:6x5")).cables.course;

    let count = |wanted| courses.iter().filter(|&&course| course == wanted).count();
    assert_eq!([Course::X, Course::Y, Course::Line].map(count), [5, 6, 49]);
}

#[test]
fn subnets_are_framed_and_a_node_without_cables_is_kept() {
    let mut topology = built("fat-tree:2,2,2");
    let switch = topology.node(Guid(1), NodeKind::Switch);
    let host = topology.node(Guid(2), NodeKind::Adapter);
    let near = topology.port(switch, 1);
    let far = topology.port(host, 1);
    topology.connect(near, far);
    topology.node(Guid(3), NodeKind::Adapter);
    let node_count = topology.nodes().len();

    let layout = layout(topology);

    assert_eq!(layout.nodes.id.len(), node_count);
    assert_eq!(labels(&layout, GroupKind::Subnet).len(), 2);
    assert_eq!(
        labels(&layout, GroupKind::Pod),
        ["No known cable to a switch"]
    );
}

#[test]
fn the_version_changes_with_a_cable_and_not_with_a_ports_state() {
    let mut topology = leaf_with_hosts(3);
    let first = layout(topology.clone()).version;

    topology[PortId(0)].mtu = Some(2048);
    assert_eq!(layout(topology.clone()).version, first);

    topology.disconnect(PortId(0));
    assert_ne!(layout(topology).version, first);
}

#[test]
fn an_empty_topology_has_an_empty_map() {
    let layout = layout(Topology::default());

    assert!(layout.nodes.id.is_empty() && layout.groups.is_empty());
}
