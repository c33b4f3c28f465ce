//! The metrics that describe a topology: ports, links and subnet managers.

use super::netdev;
use crate::families::{AGENT_INFO, CAPACITY, INFO, MANAGER_PRIORITY, MODULE_LIMIT, TICK, UP};
use crate::text::{Labels, Text};
use fabtop_model::{Fec, Medium, Port, PortId, PortRef, PortState, Topology, limits};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Describes each topology in turn, and remembers the ports that have been up.
#[derive(Default)]
pub struct Inventory {
    /// The info labels of each port when it was last up, so that a link keeps its name when down.
    remembered: BTreeMap<PortRef, Labels>,
    topology: Option<Arc<Topology>>,
    text: Arc<String>,
}

/// A port that is in the topology, or once was.
struct ListedPort {
    labels: Labels,
    /// It is `None` if the port has left the topology.
    id: Option<PortId>,
}

impl Inventory {
    /// The text for this topology.
    pub fn describe(&mut self, topology: &Arc<Topology>) -> Arc<String> {
        if let Some(described) = &self.topology
            && Arc::ptr_eq(described, topology)
        {
            return self.text.clone();
        }

        self.text = Arc::default();
        self.remember_links(topology);
        let ports = self.list_ports(topology);

        let mut text = Text::default();
        self.write_info(topology, &ports, &mut text);
        write_up(topology, &ports, &mut text);
        write_capacities(topology, &ports, &mut text);
        write_ticks(topology, &ports, &mut text);
        write_module_limits(topology, &ports, &mut text);
        write_netdevs(topology, &ports, &mut text);
        write_managers(topology, &mut text);
        write_agent(topology, &mut text);

        self.topology = Some(topology.clone());
        self.text = Arc::new(text.into_string());
        self.text.clone()
    }

    fn remember_links(&mut self, topology: &Topology) {
        for port in external_ports(topology) {
            if is_up(&topology[port]) && self.remembered.len() < limits::PORTS {
                let labels = info_labels(topology, port);
                self.remembered.insert(topology.reference(port), labels);
            }
        }
    }

    fn list_ports(&self, topology: &Topology) -> BTreeMap<PortRef, ListedPort> {
        let mut ports = BTreeMap::new();

        for port in external_ports(topology) {
            let reference = topology.reference(port);
            let labels = port_labels(&reference);
            let id = Some(port);
            ports.insert(reference, ListedPort { labels, id });
        }

        for reference in self.remembered.keys() {
            if !ports.contains_key(reference) {
                let labels = port_labels(reference);
                ports.insert(reference.clone(), ListedPort { labels, id: None });
            }
        }

        ports
    }

    fn write_info(
        &self,
        topology: &Topology,
        ports: &BTreeMap<PortRef, ListedPort>,
        text: &mut Text,
    ) {
        text.heading(INFO);

        for (reference, port) in ports {
            if let Some(labels) = self.remembered.get(reference) {
                text.sample(INFO, labels, 1);
            } else if let Some(id) = port.id {
                text.sample(INFO, &info_labels(topology, id), 1);
            }
        }
    }
}

/// The labels that name a port in every one of its series.
pub fn port_labels(port: &PortRef) -> Labels {
    Labels::of("node", &port.node).with("port", &port.port)
}

fn external_ports(topology: &Topology) -> impl Iterator<Item = PortId> {
    let ports = topology.port_ids();
    ports.filter(|&port| !topology[port].is_management())
}

/// Where the input gives no state, a cable shows that the port is up.
fn is_up(port: &Port) -> bool {
    match port.state {
        Some(state) => state == PortState::Active,
        None => port.peer.is_some(),
    }
}

fn with_physical_layer(labels: Labels, port: &Port) -> Labels {
    let fec = port.physical.as_ref().and_then(|physical| physical.fec);
    let labels = labels.with_optional("fec", fec.map(Fec::name));

    let Some(module) = port.module() else {
        return labels;
    };

    labels
        .with_optional("module_medium", module.medium.map(Medium::name))
        .with_optional("module_vendor", module.vendor.as_ref())
        .with_optional("module_part", module.part.as_ref())
        .with_optional("module_serial", module.serial.as_ref())
}

fn write_module_limits(
    topology: &Topology,
    ports: &BTreeMap<PortRef, ListedPort>,
    text: &mut Text,
) {
    text.heading(MODULE_LIMIT);

    for port in ports.values() {
        let Some(module) = port.id.and_then(|id| topology[id].module()) else {
            continue;
        };
        let levels = [
            ("module_temperature", module.temperature),
            ("module_volts", module.voltage),
            ("rx_light", module.received_light),
            ("tx_light", module.sent_light),
            ("tx_bias", module.bias),
        ];

        for (level, limits) in levels {
            for (bound, limit) in [("low", limits.low), ("high", limits.high)] {
                if let Some(limit) = limit {
                    let labels = port.labels.clone().with("level", level);
                    text.sample(MODULE_LIMIT, &labels.with("bound", bound), limit);
                }
            }
        }
    }
}

fn info_labels(topology: &Topology, id: PortId) -> Labels {
    let port = &topology[id];
    let node = topology.node_of(id);
    let description = node.alias.as_ref().unwrap_or(&node.description);
    let device_id = Some(node.device_id).filter(|&device_id| device_id != 0);

    let labels = port_labels(&topology.reference(id))
        .with("name", topology.label(id))
        .with("description", description)
        .with("kind", node.kind.name())
        .with_optional("host", node.host_and_rail().map(|(host, _)| host))
        .with_optional("device", node.local.as_ref().map(|local| &local.device))
        .with_optional("device_id", device_id)
        .with("link_layer", port.link_layer.name())
        .with_optional("rate", port.rate_name())
        .with_optional("tick_field", port.tick);
    let labels = with_physical_layer(labels, port);

    let Some(peer) = port.peer else {
        return labels;
    };

    labels
        .with("peer_node", &topology.node_of(peer).id)
        .with("peer_port", topology[peer].key())
        .with("peer_name", topology.label(peer))
}

fn write_up(topology: &Topology, ports: &BTreeMap<PortRef, ListedPort>, text: &mut Text) {
    text.heading(UP);
    let knows_cables = topology.links().next().is_some();

    for port in ports.values() {
        // Counters alone tell neither a port's state nor whether it has a cable.
        if !knows_cables && port.id.is_some_and(|id| topology[id].state.is_none()) {
            continue;
        }

        let up = port.id.is_some_and(|id| is_up(&topology[id]));
        text.sample(UP, &port.labels, u8::from(up));
    }
}

fn write_capacities(topology: &Topology, ports: &BTreeMap<PortRef, ListedPort>, text: &mut Text) {
    text.heading(CAPACITY);

    for port in ports.values() {
        if let Some(id) = port.id
            && let Some(capacity) = topology[id].capacity()
        {
            text.sample(CAPACITY, &port.labels, capacity);
        }
    }
}

fn write_ticks(topology: &Topology, ports: &BTreeMap<PortRef, ListedPort>, text: &mut Text) {
    text.heading(TICK);

    for port in ports.values() {
        if let Some(id) = port.id
            && let Some(seconds) = topology.tick_seconds(id)
        {
            text.sample(TICK, &port.labels, format_args!("{seconds:e}"));
        }
    }
}

fn write_netdevs(topology: &Topology, ports: &BTreeMap<PortRef, ListedPort>, text: &mut Text) {
    let present = ports
        .values()
        .filter_map(|port| Some((&port.labels, &topology[port.id?])));

    netdev::write(present, text);
}

fn write_managers(topology: &Topology, text: &mut Text) {
    // A map, since one repeated series would spoil the whole scrape.
    let mut priorities = BTreeMap::new();
    for manager in topology.managers.iter().flatten() {
        let labels = Labels::of("port_guid", manager.port_guid).with("state", manager.state_name());
        priorities.insert(labels, manager.priority);
    }

    text.heading(MANAGER_PRIORITY);
    for (labels, priority) in &priorities {
        text.sample(MANAGER_PRIORITY, labels, priority);
    }
}

fn write_agent(topology: &Topology, text: &mut Text) {
    let version = env!("CARGO_PKG_VERSION");
    let labels = Labels::of("version", version).with("simulated", topology.simulated);

    text.heading(AGENT_INFO);
    text.sample(AGENT_INFO, &labels, 1);
}
