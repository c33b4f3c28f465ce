//! Nodes, ports and cables.
//!
//! Nodes and ports are only ever added, so their indices hold for as long as the topology does.
//! A port's peer always points back at it. A topology may hold several subnets, which the
//! `fabtop-topology` crate tells apart by their cabling.

use crate::{
    AbsentAdapter, Guid, Identity, Lid, Manager, ManagerFiles, NcclFiles, Node, NodeId, NodeKind,
    Port, PortId, PortKey, PortRef, Probe, Rate, limits,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// A topology that is past [`limits::NODES`] or [`limits::PORTS`].
#[derive(Debug, thiserror::Error)]
#[error(
    "more than {} nodes or {} ports; give one subnet at a time",
    limits::NODES,
    limits::PORTS
)]
pub struct TooLarge;

/// The inventory of one moment: every known node and port, and the cables between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    nodes: Vec<Node>,
    ports: Vec<Port>,
    /// The managers of all subnets, or `None` where the input cannot tell.
    pub managers: Option<Vec<Manager>>,
    /// A switch of each subnet in which managers were looked for, and none was found.
    ///
    /// Among several subnets, this tells one without a manager from one whose input did not say.
    pub unmanaged_subnets: Vec<Identity>,
    /// The managers' settings and logs, where their files were given.
    pub manager_files: ManagerFiles,
    /// A job's NCCL logs, where their files were given.
    pub nccl: NcclFiles,
    /// Whether the switches route adaptively.
    pub adaptive: Option<bool>,
    /// The size along each axis of a machine whose cabling follows from its nodes' coordinates.
    pub extent: Option<[u8; 6]>,
    /// It came out of the simulator.
    pub simulated: bool,
    /// Its file was damaged or some ports were not read, so a missing cable says nothing.
    pub damaged: bool,
    /// Each host whose own devices were looked at, with the adapters that it lacks.
    pub local_hosts: BTreeMap<String, Vec<AbsentAdapter>>,
    /// What traffic between its adapters measured, if it was probed.
    pub probe: Option<Arc<Probe>>,
    by_identity: FxHashMap<Identity, NodeId>,
    by_port_guid: FxHashMap<Guid, PortId>,
    by_interface: FxHashMap<(NodeId, Arc<str>), PortId>,
}

/// Building.
impl Topology {
    /// The node with this identity, added if it is new.
    pub fn node(&mut self, identity: impl Into<Identity>, kind: NodeKind) -> NodeId {
        let identity = identity.into();

        match self.find(&identity) {
            Some(node) => node,
            None => self.add_node(identity, kind),
        }
    }

    /// Adds a node even if its identity is taken, as it is when a fabric repeats a GUID.
    pub fn add_node(&mut self, id: Identity, kind: NodeKind) -> NodeId {
        let node = NodeId(self.nodes.len() as u32);

        self.by_identity.entry(id.clone()).or_insert(node);
        self.nodes.push(Node {
            id,
            kind,
            ..Node::default()
        });

        node
    }

    /// Gives a node its identity, for an input that names a node before it says which that is.
    pub fn identify(&mut self, node: NodeId, id: Identity) {
        self.by_identity.entry(id.clone()).or_insert(node);
        self[node].id = id;
    }

    /// The node's port with this number, added if it is new.
    #[inline]
    pub fn port(&mut self, node: NodeId, number: u8) -> PortId {
        match self[node].port(number) {
            Some(port) => port,
            None => self.add_port(Port {
                node,
                number,
                ..Port::default()
            }),
        }
    }

    /// The node's port with this number or interface name, added if it is new.
    pub fn keyed_port(&mut self, node: NodeId, key: &PortKey) -> PortId {
        if let Some(port) = self.find_keyed_port(node, key) {
            return port;
        }

        match key {
            PortKey::Number(number) => self.port(node, *number),
            PortKey::Interface(name) => self.add_port(Port {
                node,
                interface: Some(name.clone()),
                ..Port::default()
            }),
        }
    }

    fn add_port(&mut self, port: Port) -> PortId {
        let id = PortId(self.ports.len() as u32);
        self.ports.push(port);
        self.attach(id);
        id
    }

    /// Enters a port in its node's lists.
    fn attach(&mut self, id: PortId) {
        let port = &self.ports[id.index()];
        let node = &mut self.nodes[port.node.index()];

        if let Some(name) = &port.interface {
            node.named_ports.push(id);
            self.by_interface.insert((port.node, name.clone()), id);
            return;
        }

        let number = usize::from(port.number);
        node.port_count = node.port_count.max(port.number);
        if node.numbered_ports.len() <= number {
            let with_port_0 = usize::from(node.port_count) + 1;
            node.numbered_ports.resize(with_port_0, None);
        }
        node.numbered_ports[number] = Some(id);
    }

    /// Gives a port its GUID. Where ports share one, a search finds the first.
    pub fn set_port_guid(&mut self, port: PortId, guid: Guid) {
        if self[port].guid != Some(guid) {
            self[port].guid = Some(guid);
            self.by_port_guid.entry(guid).or_insert(port);
        }
    }

    /// Joins two ports. Returns false, and changes nothing, if either is cabled elsewhere.
    pub fn connect(&mut self, a: PortId, b: PortId) -> bool {
        if a == b || !self.can_join(a, b) || !self.can_join(b, a) {
            return false;
        }

        self[a].peer = Some(b);
        self[b].peer = Some(a);
        true
    }

    fn can_join(&self, port: PortId, other: PortId) -> bool {
        let port = &self[port];
        !port.is_management() && port.peer.is_none_or(|peer| peer == other)
    }

    /// Pulls the cable at `port`, if it has one.
    pub fn disconnect(&mut self, port: PortId) {
        if let Some(peer) = self[port].peer.take() {
            self[peer].peer = None;
        }
    }

    /// Refuses a topology that has grown past the limits.
    #[inline]
    pub fn check_size(&self) -> Result<(), TooLarge> {
        if self.nodes.len() > limits::NODES || self.ports.len() > limits::PORTS {
            return Err(TooLarge);
        }

        Ok(())
    }
}

/// Listing and finding.
impl Topology {
    /// Every node, indexed by [`NodeId`].
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Every port, indexed by [`PortId`].
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// The id of every node.
    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The id of every port.
    pub fn port_ids(&self) -> impl Iterator<Item = PortId> + use<> {
        (0..self.ports.len() as u32).map(PortId)
    }

    /// The id of every switch.
    pub fn switches(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.node_ids().filter(|&node| self[node].is_switch())
    }

    /// The cabled ports of hosts' adapters.
    pub fn host_ports(&self) -> impl Iterator<Item = PortId> + '_ {
        self.port_ids()
            .filter(|&port| self[port].peer.is_some())
            .filter(|&port| self.node_of(port).is_host_adapter())
    }

    /// The two ends of each cable, once.
    pub fn links(&self) -> impl Iterator<Item = (PortId, PortId)> + '_ {
        self.port_ids().filter_map(|port| {
            let peer = self[port].peer?;
            (port < peer).then_some((port, peer))
        })
    }

    /// The first node with this identity.
    pub fn find(&self, identity: &Identity) -> Option<NodeId> {
        self.by_identity.get(identity).copied()
    }

    /// The first port with this GUID.
    pub fn find_port_guid(&self, guid: Guid) -> Option<PortId> {
        self.by_port_guid.get(&guid).copied()
    }

    /// The node with this GUID, or else the node of the port with this GUID.
    pub fn find_guid(&self, guid: Guid) -> Option<NodeId> {
        if let Some(node) = self.find(&guid.into()) {
            return Some(node);
        }

        let port = self.find_port_guid(guid)?;
        Some(self[port].node)
    }

    /// The node's port with this number or interface name.
    pub fn find_keyed_port(&self, node: NodeId, key: &PortKey) -> Option<PortId> {
        match key {
            PortKey::Number(number) => self[node].port(*number),
            PortKey::Interface(name) => self.by_interface.get(&(node, name.clone())).copied(),
        }
    }

    /// The port that another topology's [`Topology::reference`] named.
    pub fn find_port(&self, port: &PortRef) -> Option<PortId> {
        let node = self.find(&port.node)?;
        self.find_keyed_port(node, &port.port)
    }

    /// What names the port beyond this topology.
    pub fn reference(&self, port: PortId) -> PortRef {
        PortRef {
            node: self.node_of(port).id.clone(),
            port: self[port].key(),
        }
    }

    /// Whether a host knows of an adapter for which it has no device.
    pub fn has_absent_adapters(&self) -> bool {
        self.local_hosts.values().any(|absent| !absent.is_empty())
    }

    /// Whether any switch's forwarding table is known.
    pub fn has_routes(&self) -> bool {
        self.nodes.iter().any(|node| node.lft.is_some())
    }
}

/// Following cables.
impl Topology {
    /// The node that has `port`.
    #[inline]
    pub fn node_of(&self, port: PortId) -> &Node {
        &self[self[port].node]
    }

    /// The node at the other end of the port's cable.
    #[inline]
    pub fn far_node(&self, port: PortId) -> Option<NodeId> {
        let peer = self[port].peer?;
        Some(self[peer].node)
    }

    /// The ports of the node that `port` leads to, which is where its traffic can go next.
    pub fn far_ports(&self, port: PortId) -> impl Iterator<Item = PortId> + '_ {
        let far_node = self.far_node(port);
        far_node.into_iter().flat_map(|node| self[node].ports())
    }

    /// Whether the port's cable ends at a switch.
    #[inline]
    pub fn leads_to_switch(&self, port: PortId) -> bool {
        self.far_node(port)
            .is_some_and(|node| self[node].is_switch())
    }

    /// The port that holds the LID and GUID of `port`. On a switch that is port 0.
    pub fn addressed(&self, port: PortId) -> PortId {
        let node = self.node_of(port);

        if node.is_switch() {
            node.port(0).unwrap_or(port)
        } else {
            port
        }
    }

    /// The LID by which the port is reached.
    pub fn lid(&self, port: PortId) -> Option<Lid> {
        self[self.addressed(port)].lid
    }

    /// The link's rate, which is the slower of what its two ends say.
    pub fn link_rate(&self, port: PortId) -> Option<Rate> {
        let near = self[port].rate;
        let far = self[port].peer.and_then(|peer| self[peer].rate);

        match (near, far) {
            (Some(near), Some(far)) if far.slower_than(near) => Some(far),
            _ => near.or(far),
        }
    }
}

impl Index<NodeId> for Topology {
    type Output = Node;

    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

impl IndexMut<NodeId> for Topology {
    #[inline]
    fn index_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node.index()]
    }
}

impl Index<PortId> for Topology {
    type Output = Port;

    #[inline]
    fn index(&self, port: PortId) -> &Port {
        &self.ports[port.index()]
    }
}

impl IndexMut<PortId> for Topology {
    #[inline]
    fn index_mut(&mut self, port: PortId) -> &mut Port {
        &mut self.ports[port.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn switch_port(topology: &mut Topology, guid: u64, key: &str) -> PortId {
        let node = topology.node(Guid(guid), NodeKind::Switch);
        topology.keyed_port(node, &PortKey::parse(key))
    }

    #[test]
    fn a_port_takes_one_cable_and_a_management_port_none() {
        let mut topology = Topology::default();
        let first = switch_port(&mut topology, 1, "1");
        let second = switch_port(&mut topology, 2, "1");
        let third = switch_port(&mut topology, 3, "1");
        let management = switch_port(&mut topology, 2, "0");

        assert!(topology.connect(first, second));
        assert!(topology.connect(second, first));
        assert!(!topology.connect(third, second));
        assert!(!topology.connect(third, management));
        assert_eq!(topology.links().collect::<Vec<_>>(), [(first, second)]);
    }

    #[test]
    fn named_ports_are_cabled_and_found_like_numbered_ones() {
        let mut topology = Topology::default();
        let first = switch_port(&mut topology, 1, "Ethernet0");
        let second = switch_port(&mut topology, 1, "Ethernet4");

        assert!(topology.connect(first, second));
        assert_eq!(switch_port(&mut topology, 1, "Ethernet4"), second);
        assert_eq!(
            topology.find_port(&topology.reference(second)),
            Some(second)
        );
        assert_eq!(topology.node_of(first).ports().count(), 2);
        assert_eq!(topology.node_of(first).port(0), None);
    }

    #[test]
    fn a_repeated_guid_stays_two_nodes() {
        let mut topology = Topology::default();

        let first = topology.add_node(Guid(1).into(), NodeKind::Adapter);
        let second = topology.add_node(Guid(1).into(), NodeKind::Adapter);

        assert_ne!(first, second);
        assert_eq!(topology.find_guid(Guid(1)), Some(first));
    }

    #[test]
    fn a_link_runs_at_the_rate_of_its_slower_end() {
        let mut topology = Topology::default();
        let fast = switch_port(&mut topology, 1, "1");
        let slow = switch_port(&mut topology, 2, "1");
        topology.connect(fast, slow);
        topology[fast].rate = Rate::parse("4xHDR");
        topology[slow].rate = Rate::parse("1xHDR");

        assert_eq!(topology.link_rate(fast), Rate::parse("1xHDR"));
    }
}
