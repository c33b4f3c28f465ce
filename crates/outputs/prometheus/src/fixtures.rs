//! Small readings for the tests.

use crate::Exporter;
use fabtop_model::{
    Counter, CounterSet, Frame, Guid, Layout, NodeKind, PortId, PortKey, Rate, Subject, Topology,
    catalogue, time,
};
use std::sync::Arc;

/// The switch's end of the cable in [`one_link`].
pub const LEAF_PORT: PortId = PortId(0);

/// A switch, whose port is called `leaf_port`, cabled to a host.
pub fn one_link(leaf_port: &str) -> Topology {
    let mut topology = Topology::default();
    let leaf = topology.node(Guid(1), NodeKind::Switch);
    let host = topology.node(Guid(2), NodeKind::Adapter);
    topology[leaf].description = "leaf01".into();
    topology[host].description = "gpu01 mlx5_0".into();

    let near = topology.keyed_port(leaf, &PortKey::parse(leaf_port));
    let far = topology.port(host, 1);
    topology.connect(near, far);
    topology[near].rate = Rate::parse("4xHDR");
    topology[far].rate = Rate::parse("4xHDR");

    topology
}

/// A reading, ten seconds into the epoch, in which each subject has these counters and values.
pub fn reading(topology: Topology, subjects: &[Subject], values: &[(Counter, u64)]) -> Frame {
    let set = CounterSet::new(values.iter().map(|(counter, _)| counter.clone()).collect());
    let owners = subjects
        .iter()
        .map(|subject| (subject.clone(), set.clone()));
    let layout = Layout::new(Arc::new(topology), owners);

    let mut frame = Frame::empty(layout, 10 * time::SECOND);
    for slot in 0..frame.values.len() {
        let (_, raw) = values[slot % values.len()];
        frame.set(slot, raw);
    }

    frame
}

/// A reading of the switch's port 3, with the catalogue's counters of these names.
pub fn port_reading(values: &[(&str, u64)]) -> Frame {
    let values: Vec<_> = values
        .iter()
        .map(|&(name, raw)| (catalogue::counter(name), raw))
        .collect();

    reading(one_link("3"), &[Subject::Port(LEAF_PORT)], &values)
}

/// The whole text of a reading.
pub fn exposition(frame: Frame) -> String {
    let scrape = Exporter::new(usize::MAX).scrape(Arc::new(frame));
    scrape.chunks().collect()
}

/// The lines that start with `prefix`.
pub fn samples<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    let lines = text.lines();
    lines.filter(|line| line.starts_with(prefix)).collect()
}
