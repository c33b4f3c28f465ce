//! The nodes of a subnet, and the ways to find one.

use super::{Attribute, Node, Port};
use fabtop_infiniband::client::Request;
use fabtop_infiniband::port_info::{SpeedFields, active_rate};
use fabtop_infiniband::wire::port_info;
use fabtop_model::{Guid, Lid, NodeId, NodeKind, Rate, Speed};
use fabtop_opensm::{EndPort, EndPortKind};
use fabtop_routing::engine::TorusLayout;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::{Index, IndexMut};

/// After one failure, a lost MAD is likelier than a broken switch.
const MAX_FAILED_ACTIVATIONS: u8 = 2;

/// A port, by its node and its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PortAt {
    /// The node. Its id holds until the next sweep.
    pub node: NodeId,
    /// The port's number.
    pub number: u8,
}

impl PortAt {
    /// The port of `node` that has this number.
    pub fn new(node: NodeId, number: u8) -> PortAt {
        PortAt { node, number }
    }
}

/// All that can be reached from the manager's port. It is empty before the first sweep.
#[derive(Clone, Default)]
pub struct Subnet {
    pub(crate) nodes: Vec<Node>,
    pub(crate) node_by_guid: FxHashMap<Guid, NodeId>,
    pub(crate) port_by_guid: FxHashMap<Guid, PortAt>,
    pub(crate) port_by_lid: Vec<Option<PortAt>>,
    pub(crate) own_port: PortAt,
    /// The switches from which the engine's routes only descend.
    pub(crate) roots: Vec<Guid>,
    /// The coordinates that the engine `torus` last used.
    pub torus: Option<TorusLayout>,
    /// Both ends of each link that the plan leaves unused.
    pub(crate) drained_ports: FxHashSet<PortAt>,
    /// How many sweeps have begun.
    pub(crate) sweeps: u64,
    /// How many multicast LIDs have been in use at once, so that old entries are cleared.
    pub(crate) multicast_lids: usize,
}

impl Subnet {
    /// Every node, indexed by its id.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The id of every node.
    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The id of every switch.
    pub fn switches(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.node_ids().filter(|&node| self[node].is_switch())
    }

    /// Every numbered port of a node, from 0 on.
    pub fn ports_of(&self, node: NodeId) -> impl Iterator<Item = PortAt> + use<> {
        (0..self[node].ports.len()).map(move |number| PortAt::new(node, number as u8))
    }

    /// The ports that the manager looks after: the end ports, and all that have a link.
    pub fn ports(&self) -> impl Iterator<Item = PortAt> + '_ {
        let all = self.node_ids().flat_map(|node| self.ports_of(node));
        all.filter(|&port| self[port].guid.is_some() || self[port].peer.is_some())
    }

    /// The ports that have a GUID and take a LID.
    pub fn end_ports(&self) -> impl Iterator<Item = PortAt> + '_ {
        self.ports().filter(|&port| self[port].guid.is_some())
    }

    /// Both ends of each link between switches that cannot be made active.
    pub fn stuck_ports(&self) -> Vec<PortAt> {
        let ports = self.switches().flat_map(|switch| self.ports_of(switch));

        ports
            .filter(|&port| self[port].failed_activations >= MAX_FAILED_ACTIVATIONS)
            .filter(|&port| self.joins_switches(port))
            .collect()
    }

    /// Whether the port's link has a switch at each end.
    pub(crate) fn joins_switches(&self, port: PortAt) -> bool {
        let is_switch = |end: PortAt| self[end.node].is_switch();
        is_switch(port) && self[port].peer.is_some_and(is_switch)
    }

    /// The port on which the manager runs.
    pub fn own_port(&self) -> PortAt {
        self.own_port
    }

    /// The end port that stands for `port`, which on a switch is port 0.
    #[inline]
    pub fn end_port(&self, port: PortAt) -> PortAt {
        if self[port.node].is_switch() {
            return PortAt::new(port.node, 0);
        }
        port
    }

    /// The node with this GUID.
    pub fn find_node(&self, guid: Guid) -> Option<NodeId> {
        self.node_by_guid.get(&guid).copied()
    }

    /// The end port with this GUID.
    pub fn find_port(&self, guid: Guid) -> Option<PortAt> {
        self.port_by_guid.get(&guid).copied()
    }

    /// The end port that has been assigned this LID.
    pub fn find_lid(&self, lid: Lid) -> Option<PortAt> {
        *self.port_by_lid.get(usize::from(lid.0))?
    }

    /// Whether the port has one of the [`capability`](super::capability) bits.
    pub fn is_capable(&self, port: PortAt, capability: u64) -> bool {
        self[self.end_port(port)].get(port_info::CAPABILITIES) & capability != 0
    }

    /// The width and speed of the port's link.
    pub fn rate(&self, port: PortAt) -> Option<Rate> {
        let valid = SpeedFields::of(self[self.end_port(port)].info.as_ref()?);
        let mut rate = active_rate(self[port].info.as_ref()?, valid)?;

        if self[port].is_fdr10 {
            rate.speed = Speed::Fdr10;
        }
        Some(rate)
    }

    /// An end port, as `partitions.conf` tells it from others.
    pub fn partition_member(&self, end: PortAt) -> EndPort {
        EndPort {
            guid: self[end].guid.map_or(0, |guid| guid.0),
            kind: match self[end.node].kind() {
                NodeKind::Adapter => EndPortKind::Adapter,
                NodeKind::Switch => EndPortKind::Switch,
                NodeKind::Router => EndPortKind::Router,
            },
            is_manager: end == self.own_port,
        }
    }

    /// The port's name, safe for a terminal.
    pub fn port_name(&self, port: PortAt) -> String {
        format!("{} port {}", self[port.node].name(), port.number)
    }

    /// A Get of an attribute at `port`, by directed route and with that port's M_Key.
    pub fn request(&self, port: PortAt, attribute: u16, modifier: u32) -> Request {
        let end = &self[self.end_port(port)];
        Request::directed(&end.route, attribute, modifier).with_m_key(end.m_key)
    }

    /// Forgets what all tables hold, so that they are read or written again.
    pub fn forget_tables(&mut self) {
        for node in &mut self.nodes {
            node.forget_tables();
        }
    }

    pub(crate) fn add_node(&mut self, info: Attribute) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        let node = Node::new(info);

        self.node_by_guid.insert(node.guid(), id);
        self.nodes.push(node);
        id
    }

    /// Takes away the link at `port`, and returns its other end.
    pub(crate) fn disconnect(&mut self, port: PortAt) -> Option<PortAt> {
        let peer = self[port].peer.take()?;
        self[peer].peer = None;

        self[port].failed_activations = 0;
        self[peer].failed_activations = 0;
        Some(peer)
    }

    /// Makes every node and port findable by what it now has.
    pub(crate) fn reindex(&mut self) {
        let mut port_by_guid = FxHashMap::default();
        let mut port_by_lid = Vec::new();

        for port in self.end_ports() {
            port_by_guid.extend(self[port].guid.map(|guid| (guid, port)));

            for lid in self[port].lids() {
                let index = usize::from(lid.0);
                port_by_lid.resize(port_by_lid.len().max(index + 1), None);
                port_by_lid[index] = Some(port);
            }
        }

        self.node_by_guid = self.node_ids().map(|id| (self[id].guid(), id)).collect();
        self.port_by_guid = port_by_guid;
        self.port_by_lid = port_by_lid;
    }
}

impl Index<NodeId> for Subnet {
    type Output = Node;

    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

impl IndexMut<NodeId> for Subnet {
    #[inline]
    fn index_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node.index()]
    }
}

impl Index<PortAt> for Subnet {
    type Output = Port;

    #[inline]
    fn index(&self, port: PortAt) -> &Port {
        &self[port.node].ports[usize::from(port.number)]
    }
}

impl IndexMut<PortAt> for Subnet {
    #[inline]
    fn index_mut(&mut self, port: PortAt) -> &mut Port {
        &mut self[port.node].ports[usize::from(port.number)]
    }
}
