//! The topology, from the labels of stored series.

use super::series::LabelSet;
use fabtop_model::{
    LinkLayer, LocalDevice, Module, Node, NodeKind, Physical, Port, PortId, PortKey, Rate, Subject,
    Topology, fabric,
};

/// The port that a series is about. It is added to the topology if it is new.
pub fn subject(labels: &LabelSet, topology: &mut Topology) -> Option<Subject> {
    add_port(labels.get("node"), labels.get("port"), topology).map(Subject::Port)
}

/// Enters what the labels of `fabtop_port_info` say of a port and its node.
pub fn describe(port: PortId, labels: &LabelSet, topology: &mut Topology) {
    describe_port(&mut topology[port], labels);

    let node = topology[port].node;
    describe_node(&mut topology[node], labels);
}

/// Enters the cable that the labels of `fabtop_port_info` name.
pub fn connect(port: PortId, labels: &LabelSet, topology: &mut Topology) {
    if let Some(peer) = add_port(labels.get("peer_node"), labels.get("peer_port"), topology) {
        topology.connect(port, peer);
    }
}

fn add_port(node: Option<&str>, port: Option<&str>, topology: &mut Topology) -> Option<PortId> {
    let key = PortKey::parse(port?);
    let node = topology.node(node?.to_owned(), NodeKind::Adapter);

    Some(topology.keyed_port(node, &key))
}

fn describe_port(port: &mut Port, labels: &LabelSet) {
    port.link_layer = LinkLayer::named(labels.text("link_layer"));
    port.tick = labels.number("tick_field");

    let rate = labels.text("rate");
    let fixed_rate = fabric::of(port.link_layer).fixed_rate();
    port.rate = fixed_rate.or_else(|| Rate::parse(rate));
    port.stated_gbps = rate
        .strip_suffix(" Gb/s")
        .and_then(|gbps| gbps.parse().ok());

    let physical = physical_layer(labels);
    port.physical = (physical != Physical::default()).then(|| physical.into());
}

fn physical_layer(labels: &LabelSet) -> Physical {
    let module = Module {
        medium: labels.text("module_medium").parse().ok(),
        vendor: labels.get("module_vendor").map(String::from),
        part: labels.get("module_part").map(String::from),
        serial: labels.get("module_serial").map(String::from),
        ..Module::default()
    };

    Physical {
        fec: labels.text("fec").parse().ok(),
        module: (module != Module::default()).then_some(module),
        ..Physical::default()
    }
}

fn describe_node(node: &mut Node, labels: &LabelSet) {
    node.kind = match labels.text("kind") {
        "switch" => NodeKind::Switch,
        "router" => NodeKind::Router,
        _ => NodeKind::Adapter,
    };
    node.description = labels.text("description").into();
    node.device_id = labels.number("device_id").unwrap_or(0);
    node.local = labels.get("device").map(|device| LocalDevice {
        host: labels.text("host").into(),
        device: device.into(),
    });
}
