//! Deciding which of Ethernet's ports and switches two topologies have in common.
//!
//! A host's port may be known by its RDMA device, or only by its interface's name or address. The
//! latter is called a stand-in here. A bond's port counts for all its members together, so it is
//! joined with none of them. Each stays a port of its own, with its cable and its counters.

use crate::interface_names::{is_mac, is_same_system, short_name};
use fabtop_model::{Identity, LinkLayer, Node, NodeId, Port, PortId, Topology};
use rustc_hash::FxHashMap;

/// What a host's port is looked up by.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// The host's short name, and the interface's.
    Name(String, String),
    /// A MAC address in lower case.
    Address(String),
}

/// The hosts' interfaces and the Ethernet switches of one topology.
#[derive(Default)]
pub(super) struct Interfaces {
    ports: FxHashMap<Key, Vec<PortId>>,
    /// The switches that have each short name.
    switches: FxHashMap<String, Vec<NodeId>>,
}

/// What the nodes and ports of an added topology are in the first, though their names differ.
#[derive(Default)]
pub(super) struct Joins {
    pub switches: FxHashMap<NodeId, NodeId>,
    /// The port that each stand-in's node is.
    pub stand_ins: FxHashMap<NodeId, PortId>,
}

/// Whether the topology has anything that could be joined here.
pub(super) fn has_any(topology: &Topology) -> bool {
    let mut ports = topology.ports().iter();
    ports.any(|port| port.link_layer == LinkLayer::Ethernet || port.netdev.is_some())
}

/// Whether the port has more cables than the one that it can show.
pub(super) fn is_bond(port: &Port) -> bool {
    let netdev = port.netdev.as_ref();
    netdev.is_some_and(|netdev| netdev.members.len() > 1)
}

/// The interface that takes the port's cable, which in a bond is one of the members.
pub fn cabled_interface(topology: &Topology, port: PortId) -> Option<&str> {
    let netdev = topology[port].netdev.as_ref()?;

    if let Some(peer) = topology[port].peer {
        for neighbour in &netdev.neighbours {
            if topology[peer].interface.as_deref() == Some(&neighbour.port)
                && is_same_system(&topology.node_of(peer).description, &neighbour.system)
            {
                return Some(&neighbour.interface);
            }
        }
    }

    Some(netdev.members.first().unwrap_or(&netdev.name))
}

impl Interfaces {
    pub fn of(topology: &Topology) -> Interfaces {
        let mut interfaces = Interfaces::default();
        interfaces.enter(topology, topology.port_ids());
        interfaces
    }

    /// Takes note of ports that are new or have changed.
    pub fn enter(&mut self, topology: &Topology, ports: impl Iterator<Item = PortId>) {
        for port in ports {
            for key in keys(topology, port) {
                add_once(self.ports.entry(key).or_default(), port);
            }

            let node = topology[port].node;
            if let Some(name) = switch_name(topology, node) {
                let namesakes = self.switches.entry(short_name(name).into()).or_default();
                add_once(namesakes, node);
            }
        }
    }

    /// Finds what `theirs` shares with `ours`. A stand-in of ours becomes the device that it is.
    pub fn join(&self, ours: &mut Topology, theirs: &Topology) -> Joins {
        let mut joins = Joins::default();

        for node in theirs.node_ids() {
            if let Some(switch) = self.find_switch(ours, theirs, node) {
                joins.switches.insert(node, switch);
            }
        }

        for their_port in theirs.port_ids() {
            let Some(port) = self.find_port(ours, theirs, their_port) else {
                continue;
            };
            let their_node = theirs.node_of(their_port);

            if is_stand_in(theirs, their_port) {
                joins.stand_ins.insert(theirs[their_port].node, port);
            } else if is_stand_in(ours, port)
                && ours[port].key() == theirs[their_port].key()
                && ours.find(&their_node.id).is_none()
            {
                let node = ours[port].node;
                ours.identify(node, their_node.id.clone());
                ours[node].local.clone_from(&their_node.local);
                ours[node].known_by_port = their_node.known_by_port;

                // The device knows whether the interface is a bond's member.
                if let Some(netdev) = &mut ours[port].netdev {
                    netdev.name.clear();
                }
            }
        }

        joins
    }

    fn find_switch(&self, ours: &Topology, theirs: &Topology, node: NodeId) -> Option<NodeId> {
        let name = switch_name(theirs, node)?;
        if ours.find(&theirs[node].id).is_some() {
            return None;
        }

        let namesakes = self.switches.get(short_name(name))?.iter().copied();
        only(namesakes.filter(|&own| is_same_system(&ours[own].description, name)))
    }

    fn find_port(&self, ours: &Topology, theirs: &Topology, port: PortId) -> Option<PortId> {
        let their_host = host_of(theirs.node_of(port))?;

        keys(theirs, port).into_iter().find_map(|key| {
            let is_on_host = |&own: &PortId| match host_of(ours.node_of(own)) {
                // A card's own LLDP agent does not know its host's name.
                Some(host) if is_mac(host) || is_mac(their_host) => true,
                Some(host) => is_same_system(host, their_host),
                None => false,
            };
            only(self.ports.get(&key)?.iter().copied().filter(is_on_host))
        })
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}

fn switch_name(topology: &Topology, node: NodeId) -> Option<&str> {
    let first_port = topology[node].ports().next()?;
    let is_ethernet = topology[first_port].link_layer == LinkLayer::Ethernet;

    match &topology[node].id {
        Identity::Named(name) if is_ethernet && topology[node].is_switch() => Some(name),
        _ => None,
    }
}

fn host_of(node: &Node) -> Option<&str> {
    match (&node.local, &node.id) {
        (Some(local), _) => Some(&local.host),
        (None, Identity::Named(name)) => Some(name.rsplit_once('/')?.0),
        (None, Identity::Guid(_)) => None,
    }
}

fn is_stand_in(topology: &Topology, port: PortId) -> bool {
    match (&topology.node_of(port).local, &topology[port].netdev) {
        (Some(local), Some(netdev)) => local.device == netdev.name,
        _ => false,
    }
}

fn keys(topology: &Topology, port: PortId) -> Vec<Key> {
    let Some(netdev) = &topology[port].netdev else {
        return Vec::new();
    };
    let Some(host) = host_of(topology.node_of(port)) else {
        return Vec::new();
    };

    // One member's cable would be blamed for the errors and the traffic of all.
    if is_bond(&topology[port]) {
        return Vec::new();
    }

    let mut names = Vec::from_iter(cabled_interface(topology, port));
    names.push(&netdev.name);
    names.extend(netdev.mac.as_deref());

    let key = |name: &str| {
        if is_mac(name) {
            Key::Address(name.to_ascii_lowercase())
        } else {
            Key::Name(short_name(host).into(), name.into())
        }
    };
    names.into_iter().map(key).collect()
}

#[cfg(test)]
mod tests {
    use crate::merge;
    use fabtop_model::{Guid, LocalDevice, Netdev, NodeKind, Topology};

    const MAC: &str = "02:00:00:00:00:0a";

    fn device(name: &str, members: &[&str]) -> Topology {
        let mut topology = Topology::default();
        let node = topology.node(Guid(1), NodeKind::Adapter);
        topology[node].local = Some(LocalDevice {
            host: "gpu01".into(),
            device: "mlx5_0".into(),
        });

        let port = topology.port(node, 1);
        topology[port].netdev = Some(Box::new(Netdev {
            name: name.into(),
            members: members.iter().map(|&member| member.into()).collect(),
            mac: Some(MAC.into()),
            ..Netdev::default()
        }));
        topology
    }

    /// Each cable is a switch, a host and the host's interface.
    fn cabled(cables: &[[&str; 3]]) -> Topology {
        let mut topology = Topology::default();

        for [switch, host, interface] in cables {
            let near = topology.switch_interface(switch, "swp1");
            let far = topology.host_interface(host, interface);
            topology[far].netdev.get_or_insert_default().mtu = Some(9000);
            topology.connect(near, far);
        }
        topology
    }

    /// The links that both orders of merging give, with no conflict.
    fn links(a: &Topology, b: &Topology) -> Vec<String> {
        let [forward, backward] = [[a, b], [b, a]].map(|[first, second]| {
            let mut whole = first.clone();
            let mut conflicts = Vec::new();
            merge(&mut whole, second, &mut conflicts);
            assert_eq!(conflicts, []);

            let label = |port| whole.link_label(port, "-");
            let mut links: Vec<String> = whole.host_ports().map(label).collect();
            links.sort();
            links
        });

        assert_eq!(forward, backward);
        forward
    }

    #[test]
    fn an_interface_is_its_device_by_name_or_by_address() {
        for [host, interface] in [
            ["gpu01", "eth2"],
            ["gpu01.site", "eth2"],
            ["gpu01", "02:00:00:00:00:0A"],
            [MAC, MAC],
        ] {
            let fabric = cabled(&[["leaf", host, interface]]);

            let links = links(&device("eth2", &[]), &fabric);

            assert_eq!(links, ["gpu01 mlx5_0 - leaf[swp1]"], "{host} {interface}");
        }
    }

    #[test]
    fn another_hosts_interface_stays_apart() {
        let fabric = cabled(&[["leaf", "gpu02", "eth2"]]);

        let links = links(&device("eth2", &[]), &fabric);

        assert_eq!(links, ["gpu02 eth2 - leaf[swp1]"]);
    }

    #[test]
    fn a_bond_leaves_each_cable_to_its_member() {
        let fabric = cabled(&[["a", "gpu01", "eth2"], ["b", "gpu01", "eth3"]]);

        let links = links(&device("bond0", &["eth2", "eth3"]), &fabric);

        let cables = Vec::from_iter(links.iter().filter(|link| link.contains(" - ")));
        assert_eq!(cables, ["gpu01 eth2 - a[swp1]", "gpu01 eth3 - b[swp1]"]);
    }

    #[test]
    fn each_side_gives_what_it_knows_of_the_interface() {
        let mut whole = cabled(&[["leaf", "gpu01", "eth2"]]);

        let ports = merge(&mut whole, &device("bond0", &["eth2"]), &mut Vec::new());

        let netdev = whole[ports[0]].netdev.as_ref().unwrap();
        assert_eq!(netdev.name, "bond0");
        assert_eq!(netdev.mtu, Some(9000));
        assert_eq!(netdev.mac.as_deref(), Some(MAC));
    }

    #[test]
    fn a_switch_is_one_with_and_without_its_domain() {
        let mut whole = cabled(&[["leaf.site", "gpu01.site", "eth2"]]);
        let short = cabled(&[["leaf", "gpu01", "eth2"]]);

        merge(&mut whole, &short, &mut Vec::new());

        assert_eq!(whole.nodes().len(), 2);
    }
}
