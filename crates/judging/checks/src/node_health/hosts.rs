//! Sorting adapters into hosts, and their ports into likes.

use fabtop_engine::View;
use fabtop_model::text::printable;
use fabtop_model::{
    AbsentAdapter, Identity, LinkLayer, Node, NodeId, Port, PortId, PortState, Purpose, Topology,
    pci_card,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The PortPhysicalState of a port that was switched off.
const DISABLED: u8 = 3;

/// The models by which ConnectX virtual functions are known where their parent cannot be seen.
const VIRTUAL_MODELS: [&str; 8] = [
    "MT4100", "MT4114", "MT4116", "MT4118", "MT4120", "MT4122", "MT4124", "MT4126",
];

/// The odd ones must be outnumbered this many times, or they may be meant to differ.
pub const CLEAR_MAJORITY: usize = 3;

/// One host, as it sees itself.
#[derive(Default)]
pub struct Host {
    /// What tells it from other hosts in a finding's id.
    pub key: String,
    /// Its name, which `ibstat` does not give.
    pub name: Option<String>,
    /// The ports that are there for its traffic.
    pub ports: Vec<HostPort>,
    /// Its virtual and management ports.
    pub other_ports: Vec<PortId>,
    pub absent: Vec<AbsentAdapter>,
    /// Its ports that call themselves disabled, and that other hosts show to be needed.
    pub needed: Vec<PortId>,
}

/// A port that is there for its host's traffic.
pub struct HostPort {
    pub id: PortId,
    pub kind: PortKind,
    /// The card that has it, if the input tells which devices share one.
    pub card: Option<String>,
    /// Its place among the ports of its card, from 0.
    pub position: usize,
}

/// What ports must have in common to be alike.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PortKind {
    link_layer: &'static str,
    model: Option<String>,
    device_id: u16,
    board: Option<String>,
    /// Cards for storage often differ from those for compute only by having two ports.
    ports_on_card: usize,
}

impl Host {
    /// Its name in a finding.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| "this host".into())
    }

    /// The `hosts` of its findings.
    pub fn names(&self) -> Vec<String> {
        self.name.iter().cloned().collect()
    }

    /// Its ports, in groups of one kind and one place on their cards.
    ///
    /// The second port of each card often has another job than the first, or none.
    pub fn likes(&self) -> Vec<Vec<&HostPort>> {
        let mut groups: BTreeMap<_, Vec<&HostPort>> = BTreeMap::new();

        for port in &self.ports {
            let class = (&port.kind, port.position);
            groups.entry(class).or_default().push(port);
        }

        groups.into_values().collect()
    }
}

/// Whether the adapter was read on its own host.
pub fn is_seen_from_host(topology: &Topology, node: &Node) -> bool {
    // Older recordings and Prometheus give only the names.
    let has_rdma_port = || {
        let mut ports = node.ports();
        ports.any(|port| topology.fabric(port).fixed_shape().is_none())
    };

    node.attachment.is_some() || (node.local.is_some() && has_rdma_port())
}

pub fn is_active(port: &Port) -> bool {
    port.state == Some(PortState::Active)
}

pub fn is_down(port: &Port) -> bool {
    port.state == Some(PortState::Down)
}

/// Whether somebody switched the port off. RoCE says "disabled" also when there is no signal.
pub fn is_disabled(port: &Port) -> bool {
    port.physical_state == Some(DISABLED) && port.is_switched_on != Some(true)
}

pub fn is_infiniband(port: &Port) -> bool {
    port.link_layer == LinkLayer::Infiniband
}

/// Every host that is seen from inside.
pub fn of(view: &View) -> Arc<Vec<Host>> {
    view.derived(|topology| find(topology))
}

/// The ports that come and go with guests, or that carry no job's traffic.
pub fn virtual_and_management_ports(view: &View) -> BTreeSet<PortId> {
    let hosts = of(view);
    let ports = hosts.iter().flat_map(|host| &host.other_ports);
    ports.copied().collect()
}

pub fn find(topology: &Topology) -> Vec<Host> {
    let mut adapters: BTreeMap<String, Vec<NodeId>> = BTreeMap::new();
    for name in topology.local_hosts.keys() {
        adapters.insert(name.clone(), Vec::new());
    }

    for node in topology.node_ids() {
        if is_seen_from_host(topology, &topology[node]) {
            let key = host_key(&topology[node]);
            adapters.entry(key).or_default().push(node);
        }
    }

    let mut hosts = Vec::new();
    for (key, nodes) in adapters {
        hosts.push(describe(topology, &key, &nodes));
    }

    let needed = super::elsewhere::up_on_other_hosts(topology, &hosts);
    for host in &mut hosts {
        let ports = host.ports.iter().map(|port| port.id);
        host.needed = ports.filter(|port| needed.contains(port)).collect();
    }

    hosts
}

fn host_key(node: &Node) -> String {
    if let Some(local) = &node.local {
        return local.host.clone();
    }

    let attachment = node.attachment.as_ref();
    let listing: Option<&Identity> = attachment.and_then(|known| known.listing.as_ref());
    listing.unwrap_or(&node.id).to_string()
}

fn describe(topology: &Topology, key: &str, nodes: &[NodeId]) -> Host {
    let mut host = Host {
        key: printable(key).into_owned(),
        ..Host::default()
    };

    if let Some(absent) = topology.local_hosts.get(key) {
        host.name = Some(host.key.clone());
        host.absent.clone_from(absent);
    }

    // A guest or a container has only virtual functions, and those are then its adapters.
    let mut purposes = nodes.iter().map(|&node| purpose(&topology[node]));
    let main_purpose = if purposes.any(|purpose| purpose == Purpose::Traffic) {
        Purpose::Traffic
    } else {
        Purpose::Virtual
    };

    let mut adapters = Vec::new();
    for &id in nodes {
        let node = &topology[id];
        host.name = host.name.or_else(|| host_name(node));

        if purpose(node) == main_purpose {
            adapters.push(node);
        } else {
            host.other_ports.extend(node.ports());
        }
    }

    host.ports = place_on_cards(topology, &adapters);
    host
}

/// A listing gives a device's name alone, unless another input has added the host's.
fn host_name(node: &Node) -> Option<String> {
    let (_, rail) = node.host_and_rail()?;
    (!rail.is_empty()).then(|| node.host())
}

fn purpose(node: &Node) -> Purpose {
    if VIRTUAL_MODELS.contains(&node.model.as_deref().unwrap_or_default()) {
        return Purpose::Virtual;
    }

    let attachment = node.attachment.as_ref();
    attachment.map_or(Purpose::Traffic, |attachment| attachment.purpose)
}

fn place_on_cards(topology: &Topology, adapters: &[&Node]) -> Vec<HostPort> {
    let cards: Vec<Option<String>> = adapters.iter().map(|node| card(node, adapters)).collect();
    let mut ports = Vec::new();

    for (node, card) in adapters.iter().zip(&cards) {
        let mut functions = BTreeSet::new();
        for (other, other_card) in adapters.iter().zip(&cards) {
            if other.id == node.id || (card.is_some() && other_card == card) {
                let order = (pci_address(other), other.id.guid());
                functions.extend(other.ports().map(|port| (order, port)));
            }
        }

        for (position, &(_, id)) in functions.iter().enumerate() {
            if node.ports().any(|own| own == id) {
                ports.push(HostPort {
                    id,
                    kind: PortKind {
                        link_layer: topology[id].link_layer.name(),
                        model: node.model.clone(),
                        device_id: node.device_id,
                        board: node.board.clone(),
                        ports_on_card: functions.len(),
                    },
                    card: card.clone(),
                    position,
                });
            }
        }
    }

    ports
}

pub fn pci_address(node: &Node) -> Option<&str> {
    node.attachment.as_ref()?.pci_address.as_deref()
}

fn card(node: &Node, adapters: &[&Node]) -> Option<String> {
    // Which functions a guest is given says nothing of their cards.
    if purpose(node) == Purpose::Virtual {
        return None;
    }

    if let Some(address) = pci_address(node) {
        return Some(pci_card(address).into());
    }

    // The functions of a card share a system image GUID, but so may all cards of a chassis.
    let system = node.system?;
    let sharing = adapters.iter().filter(|other| other.system == node.system);
    let is_of_chassis = adapters.len() > 2 && sharing.count() == adapters.len();
    (!is_of_chassis).then(|| system.to_string())
}
