//! The kinds of fabric. Each is one file that implements [`FabricKind`].
//!
//! Checks and views ask a port's kind what they need to know, and never which kind it is.

mod commands;
mod ethernet;
mod infiniband;
mod kind;
pub mod tofu;
mod unnamed;

pub use commands::PortCommand;
pub use kind::{Advice, FabricKind, FixedShape, Queueing, Terms};

use crate::{LinkLayer, NodeId, PortId, Topology};

/// Every kind of fabric.
pub const ALL: [&dyn FabricKind; 4] = [
    &infiniband::Infiniband,
    &ethernet::Ethernet,
    &tofu::Tofu,
    &unnamed::Unnamed,
];

/// The kind of fabric that uses this link layer.
#[inline]
pub fn of(link_layer: LinkLayer) -> &'static dyn FabricKind {
    match link_layer {
        LinkLayer::Infiniband => &infiniband::Infiniband,
        LinkLayer::Unknown => &unnamed::Unnamed,
        LinkLayer::Ethernet => &ethernet::Ethernet,
        LinkLayer::Tofu => &tofu::Tofu,
    }
}

impl Topology {
    /// The kind of fabric to which a port belongs.
    #[inline]
    pub fn fabric(&self, port: PortId) -> &'static dyn FabricKind {
        of(self[port].link_layer)
    }

    /// The kind of fabric to which a node's first port belongs.
    pub fn node_fabric(&self, node: NodeId) -> &'static dyn FabricKind {
        match self[node].ports().next() {
            Some(port) => self.fabric(port),
            None => of(LinkLayer::default()),
        }
    }

    /// Whether programs run on the node: it is a host's adapter, or a switch inside a host.
    pub fn is_on_host(&self, node: NodeId) -> bool {
        self[node].is_host_adapter() || self.node_fabric(node).queueing().switches_are_hosts
    }

    /// The estimated seconds in one tick of the port's wait counter.
    #[inline]
    pub fn tick_seconds(&self, port: PortId) -> Option<f64> {
        self.fabric(port).tick_seconds(self, port)
    }

    /// Adds the cables that no input lists, since they follow from the nodes' coordinates.
    pub fn add_implied_cables(&mut self) {
        for kind in ALL {
            kind.add_implied_cables(self);
        }
    }
}
