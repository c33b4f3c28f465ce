//! Nodes, ports and cables.
//!
//! Nodes and ports are only ever added, so their indices hold for as long as the topology does.
//! A port's peer always points back at it.

use crate::{
    Guid, Identity, Kind, Lid, LinkLayer, Manager, Node, NodeId, Port, PortId, PortRef, Rate, limits, tofu,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", default)]
pub struct Topology {
    nodes: Vec<Node>,
    ports: Vec<Port>,
    /// `None` where the input cannot tell.
    pub managers: Option<Vec<Manager>>,
    /// Whether the switches route adaptively.
    pub adaptive: Option<bool>,
    /// The size of a TofuD machine, which decides which routers are neighbours across the ends of its rings.
    pub tofu_extent: Option<tofu::Coordinates>,
    pub simulated: bool,
    /// Its file was cut or damaged, so a missing cable says nothing of the fabric.
    pub damaged: bool,
    #[serde(skip)]
    by_identity: FxHashMap<Identity, NodeId>,
    #[serde(skip)]
    by_port_guid: FxHashMap<Guid, PortId>,
}

impl Topology {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn port_ids(&self) -> impl Iterator<Item = PortId> + use<> {
        (0..self.ports.len() as u32).map(PortId)
    }

    pub fn switches(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.node_ids().filter(|&node| self[node].is_switch())
    }

    /// The cabled ports of hosts' adapters.
    pub fn host_ports(&self) -> impl Iterator<Item = PortId> + '_ {
        self.port_ids().filter(|&port| self[port].peer.is_some() && self.node_of(port).is_host_adapter())
    }

    /// Each cable once.
    pub fn links(&self) -> impl Iterator<Item = (PortId, PortId)> + '_ {
        self.port_ids().filter_map(|a| Some((a, self[a].peer.filter(|&b| a < b)?)))
    }

    /// The node with this identity, added if it is new.
    pub fn node(&mut self, identity: impl Into<Identity>, kind: Kind) -> NodeId {
        let identity = identity.into();
        self.find(&identity).unwrap_or_else(|| self.add_node(identity, kind))
    }

    /// Adds a node even if its identity is taken, as it is when a fabric repeats a GUID.
    pub fn add_node(&mut self, id: Identity, kind: Kind) -> NodeId {
        let node = NodeId(self.nodes.len() as u32);
        self.by_identity.entry(id.clone()).or_insert(node);
        self.nodes.push(Node { id, kind, ..Node::default() });
        node
    }

    /// For an input that names a node before it says which node that is.
    pub fn identify(&mut self, node: NodeId, id: Identity) {
        self.by_identity.entry(id.clone()).or_insert(node);
        self[node].id = id;
    }

    /// The node's port with this number, added if it is new.
    pub fn port(&mut self, node: NodeId, number: u8) -> PortId {
        self[node].port(number).unwrap_or_else(|| {
            let port = PortId(self.ports.len() as u32);
            self.ports.push(Port { node, number, ..Port::default() });
            self.attach(port);
            port
        })
    }

    fn attach(&mut self, port: PortId) {
        let Port { node, number, .. } = self[port];
        let node = &mut self[node];
        node.port_count = node.port_count.max(number);
        if node.ports.len() <= number.into() {
            node.ports.resize(usize::from(node.port_count) + 1, None);
        }
        node.ports[usize::from(number)] = Some(port);
    }

    pub fn set_port_guid(&mut self, port: PortId, guid: Guid) {
        if self[port].guid.replace(guid) != Some(guid) {
            self.by_port_guid.entry(guid).or_insert(port);
        }
    }

    /// Joins two ports. False, and no change, if either is cabled elsewhere.
    pub fn connect(&mut self, a: PortId, b: PortId) -> bool {
        let free = |end: PortId, other| self[end].number > 0 && self[end].peer.is_none_or(|peer| peer == other);
        let possible = a != b && free(a, b) && free(b, a);
        if possible {
            (self[a].peer, self[b].peer) = (Some(b), Some(a));
        }
        possible
    }

    pub fn disconnect(&mut self, port: PortId) {
        if let Some(peer) = self[port].peer.take() {
            self[peer].peer = None;
        }
    }

    pub fn find(&self, identity: &Identity) -> Option<NodeId> {
        self.by_identity.get(identity).copied()
    }

    pub fn find_port_guid(&self, guid: Guid) -> Option<PortId> {
        self.by_port_guid.get(&guid).copied()
    }

    /// By node GUID, or else by port GUID.
    pub fn find_guid(&self, guid: Guid) -> Option<NodeId> {
        self.find(&guid.into()).or_else(|| Some(self[self.find_port_guid(guid)?].node))
    }

    pub fn find_port(&self, port: &PortRef) -> Option<PortId> {
        self[self.find(&port.node)?].port(port.port)
    }

    #[inline]
    pub fn node_of(&self, port: PortId) -> &Node {
        &self[self[port].node]
    }

    #[inline]
    pub fn far_node(&self, port: PortId) -> Option<NodeId> {
        Some(self[self[port].peer?].node)
    }

    /// The ports of the node that `port` leads to: where what it sends can go next.
    pub fn far_ports(&self, port: PortId) -> impl Iterator<Item = PortId> + '_ {
        self.far_node(port).into_iter().flat_map(|far| self[far].ports())
    }

    pub fn leads_to_switch(&self, port: PortId) -> bool {
        self.far_node(port).is_some_and(|node| self[node].is_switch())
    }

    /// The port that holds the LID and GUID: on a switch, port 0.
    pub fn addressed(&self, port: PortId) -> PortId {
        let node = self.node_of(port);
        if node.is_switch() { node.port(0).unwrap_or(port) } else { port }
    }

    pub fn lid(&self, port: PortId) -> Option<Lid> {
        self[self.addressed(port)].lid
    }

    /// The slower of what the two ends say.
    pub fn link_rate(&self, port: PortId) -> Option<Rate> {
        match (self[port].rate, self[port].peer.and_then(|peer| self[peer].rate)) {
            (Some(near), Some(far)) if far.slower_than(near) => Some(far),
            (near, far) => near.or(far),
        }
    }

    pub fn has_routes(&self) -> bool {
        self.nodes.iter().any(|node| node.table.is_some())
    }

    /// Estimated seconds in one tick of PortXmitWait.
    ///
    /// A tick lasts Tick + 1 bytes: of the whole link from Quantum (HDR) on, and of one lane before.
    pub fn tick_seconds(&self, port: PortId) -> Option<f64> {
        const QUANTUM: std::ops::RangeInclusive<u16> = 0xd2f0..=0xd2ff;
        let rate = self[port].rate?;
        let modern = QUANTUM.contains(&self.node_of(port).device_id) || rate.speed >= crate::Speed::Hdr;
        let (usual, lanes) = if modern { (7, 1) } else { (31, rate.width) };
        Some((f64::from(self[port].tick.unwrap_or(usual)) + 1.0) * f64::from(lanes) / rate.bytes_per_second()?)
    }

    pub fn reference(&self, port: PortId) -> PortRef {
        PortRef { node: self.node_of(port).id.clone(), port: self[port].number }
    }

    /// `leaf07[12]`, with the faceplate's label where it is known; an adapter's first port is just its name.
    pub fn label(&self, port: PortId) -> String {
        let (node, Port { number, label, link_layer, .. }) = (self.node_of(port), &self[port]);
        match label {
            _ if *link_layer == LinkLayer::Tofu => format!("{}[{}]", node.name(), tofu::port_name(*number)),
            Some(label) => format!("{}[{number}, faceplate {}]", node.name(), crate::text::printable(label)),
            None if *number == 0 || (!node.is_switch() && node.port_count == 1) => node.name(),
            None => format!("{}[{number}]", node.name()),
        }
    }

    /// Both ends, joined by `arrow`, and the rate.
    pub fn link_label(&self, port: PortId, arrow: &str) -> String {
        let far = self[port].peer.map(|peer| format!(" {arrow} {}", self.label(peer))).unwrap_or_default();
        let rate = self.link_rate(port).map(|rate| rate.to_string());
        let rate = self[port].stated_gbps.and(self[port].rate_name()).or(rate).map(|rate| format!(" ({rate})"));
        format!("{}{far}{}", self.label(port), rate.unwrap_or_default())
    }

    /// Why this topology is too large, if it is.
    #[inline]
    pub fn over_limit(&self) -> Option<String> {
        (self.nodes.len() > limits::NODES || self.ports.len() > limits::PORTS).then(|| {
            format!("more than {} nodes or {} ports; give one subnet at a time", limits::NODES, limits::PORTS)
        })
    }

    /// Rebuilds the indices of a stored topology, trusting none of its numbers.
    fn restore(mut self) -> Result<Topology, String> {
        self.over_limit().map_or(Ok(()), Err)?;
        for node in self.node_ids() {
            self.by_identity.entry(self[node].id.clone()).or_insert(node);
        }
        for id in self.port_ids() {
            let Port { node, number, peer, guid, .. } = self[id];
            let mutual = |peer: PortId| {
                peer != id && number > 0 && self.ports.get(peer.index()).is_some_and(|far| far.peer == Some(id))
            };
            if self.nodes.get(node.index()).is_none_or(|node| node.port(number).is_some())
                || !peer.is_none_or(mutual)
            {
                return Err(format!("port {} of the stored topology is inconsistent", id.0));
            }
            self.attach(id);
            if let Some(guid) = guid {
                self.by_port_guid.entry(guid).or_insert(id);
            }
        }
        Ok(self)
    }
}

impl Serialize for Topology {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Topology::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Topology {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Topology::deserialize(deserializer)?.restore().map_err(serde::de::Error::custom)
    }
}

macro_rules! index_by {
    ($id:ty, $item:ty, $field:ident) => {
        impl Index<$id> for Topology {
            type Output = $item;
            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Topology {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    };
}
index_by!(NodeId, Node, nodes);
index_by!(PortId, Port, ports);
