//! Small fabrics for the tests.

use fabtop_engine::RecentHistory;
use fabtop_model::{
    CounterSet, Frame, Guid, Layout, NodeKind, Subject, Topology, Window, catalogue,
};
use std::sync::Arc;

/// A switch called `leaf`, with the GUID 0x1000, whose port N leads to the host `gpuN`.
pub fn leaf_with_hosts(hosts: u8) -> Topology {
    let mut topology = Topology::default();
    let leaf = topology.node(Guid(0x1000), NodeKind::Switch);
    topology[leaf].description = "leaf".into();

    for number in 1..=hosts {
        let host = topology.node(Guid(number.into()), NodeKind::Adapter);
        topology[host].description = format!("gpu{number}");

        let near = topology.port(leaf, number);
        let far = topology.port(host, 1);
        topology.connect(near, far);
    }

    topology
}

/// A reading in which every port has three symbol errors.
pub fn reading(topology: Topology) -> Frame {
    let set = CounterSet::new(vec![catalogue::counter("SymbolErrorCounter")]);
    let ports = topology.port_ids();
    let owners = ports.map(|port| (Subject::Port(port), set.clone()));

    let mut frame = Frame::empty(Layout::new(Arc::new(topology), owners), 0);
    frame.values.fill(3);
    frame.present.fill(true);
    frame
}

/// A history of one window, in which every port counted three symbol errors.
pub fn history(topology: Topology) -> RecentHistory {
    let mut history = RecentHistory {
        title: "test".into(),
        looks_back: true,
        ..RecentHistory::default()
    };

    history.push(&Window::from_differences(reading(topology), 1.0), None);
    history
}
