//! The most that links and PCIe slots can carry, in bytes a second.

use crate::parts::leaf;
use fabtop_model::{LinkLayer, Node, PortId, Topology, pci_card};
use std::hash::{BuildHasher, Hash};

/// The share of a PCIe link's bits that is left for payload after the packets' headers.
const PCIE_EFFICIENCY: f64 = 0.85;

/// Up to this many GT/s, PCIe sends ten bits for each byte.
const FASTEST_8B_10B: f64 = 5.0;

/// How the names of devices begin that do RDMA in software.
const SOFTWARE_DEVICES: [&str; 2] = ["rxe", "siw"];

fn pcie_payload(width: u8, speed: f64) -> Option<f64> {
    let bits_per_byte = if speed <= FASTEST_8B_10B { 10.0 } else { 8.125 };
    let payload = f64::from(width) * speed * 1e9 / bits_per_byte * PCIE_EFFICIENCY;

    (payload > 0.0).then_some(payload)
}

/// What the slowest PCIe link between an adapter and its processor carries, as it runs now.
pub fn pcie_limit(node: &Node) -> Option<f64> {
    let hops = node.attachment.iter().flat_map(|known| &known.pcie_path);
    let links = hops.map(|hop| hop.link).chain(node.pcie);

    links
        .filter_map(|link| pcie_payload(link.width, link.speed))
        .reduce(f64::min)
}

/// What stands for the card that a port is on. The ports of one card share its PCIe link.
pub(crate) fn card(topology: &Topology, port: PortId) -> u64 {
    fn hash(key: impl Hash) -> u64 {
        rustc_hash::FxBuildHasher.hash_one(key)
    }

    let node = topology.node_of(port);
    let attachment = node.attachment.as_ref();
    let address = attachment.and_then(|known| known.pci_address.as_deref());

    match (&node.local, address) {
        (Some(local), Some(address)) => hash((&local.host, pci_card(address))),
        _ => hash(topology[port].node.0),
    }
}

/// The ceilings of one topology's ports.
pub(crate) struct Ceilings<'a> {
    topology: &'a Topology,
    /// For each switch, the rate of its fastest trunk.
    fastest_trunks: Vec<Option<f64>>,
}

impl<'a> Ceilings<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let fastest_trunk = |node: &Node| {
            let trunks = node.ports().filter(|&port| topology.leads_to_switch(port));
            trunks
                .filter_map(|port| link(topology, port))
                .reduce(f64::max)
        };

        Ceilings {
            topology,
            fastest_trunks: topology.nodes().iter().map(fastest_trunk).collect(),
        }
    }

    /// What the path can carry by design, if both adapters have a rate that means something.
    pub fn of_path(&self, from: PortId, to: PortId, trunks: Option<&[PortId]>) -> Option<f64> {
        let topology = self.topology;
        let adapters = adapter(topology, from)?.min(adapter(topology, to)?);

        let ceiling = match trunks {
            Some(trunks) => trunks
                .iter()
                .filter_map(|&trunk| link(topology, trunk))
                .fold(adapters, f64::min),
            None => [from, to]
                .into_iter()
                .filter_map(|port| self.fastest_trunks[leaf(topology, port)?.index()])
                .fold(adapters, f64::min),
        };

        Some(ceiling)
    }
}

fn link(topology: &Topology, port: PortId) -> Option<f64> {
    let ends = std::iter::once(port).chain(topology[port].peer);
    ends.filter_map(|end| topology[end].capacity())
        .reduce(f64::min)
}

/// A card that is built for less than its link's rate is held only to what it is built for.
fn adapter(topology: &Topology, port: PortId) -> Option<f64> {
    if !is_hardware(topology, port) {
        return None;
    }

    let rate = link(topology, port)?;
    let pcie = topology.node_of(port).pcie;
    let card = pcie.and_then(|pcie| pcie_payload(pcie.max_width, pcie.max_speed));

    Some(card.map_or(rate, |card| card.min(rate)))
}

/// Whether the host's processors move this port's data.
pub(crate) fn is_software(topology: &Topology, port: PortId) -> bool {
    let local = topology.node_of(port).local.as_ref();
    let name = local.map_or("", |local| &local.device);

    SOFTWARE_DEVICES.iter().any(|kind| name.starts_with(kind))
}

/// A device in software states a rate too, which has nothing to do with what it reaches.
fn is_hardware(topology: &Topology, port: PortId) -> bool {
    if is_software(topology, port) {
        return false;
    }

    let node = topology.node_of(port);
    topology[port].link_layer != LinkLayer::Ethernet || node.pcie.is_some() || node.device_id != 0
}
