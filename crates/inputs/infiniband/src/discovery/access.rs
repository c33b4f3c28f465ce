//! How to reach each node and read its tables, which the model has no place for.

use crate::client::{Job, Request, Route};
use crate::port_info::SpeedFields;
use crate::wire::MAX_HOPS;
use fabtop_model::{NodeId, Port, PortId, Topology};
use std::ops::{Index, IndexMut};

/// The local port, which is the first that a walk adds.
pub const ORIGIN: PortId = PortId(0);

/// What later queries need to know of one node.
#[derive(Clone, Default)]
pub struct NodeAccess {
    /// The route by which it was first reached.
    pub route: Route,
    /// The highest LID for which a switch's forwarding table is valid.
    pub lft_top: Option<u16>,
    /// How many multicast LIDs a switch's table can hold.
    pub mft_capacity: u16,
    /// The highest multicast LID that a switch forwards, or 0 if it has no such limit.
    pub mft_top: u16,
    /// The entries in each partition table. For a switch, those of its external ports.
    pub partition_capacity: u16,
    /// The numbers of a switch's ports that filter by partition.
    pub enforcing_ports: Vec<u8>,
    /// Which fields of its PortInfo hold speeds.
    pub speed_fields: SpeedFields,
}

/// A [`NodeAccess`] for each node of one topology.
#[derive(Default)]
pub struct Access {
    pub(super) nodes: Vec<NodeAccess>,
}

impl Access {
    /// The route by which to ask about `port`.
    pub fn route_to(&self, topology: &Topology, port: PortId) -> Route {
        // An adapter answers for a port only through that port.
        if let Some(peer) = topology[port].peer
            && !topology.node_of(port).is_switch()
            && port != ORIGIN
        {
            return self.route_through(&topology[peer]);
        }

        self[topology[port].node].route.clone()
    }

    /// The route to whatever is at the far end of the port's cable.
    pub fn route_through(&self, port: &Port) -> Route {
        let hops = self[port.node].route.iter().copied();
        hops.chain([port.number]).take(MAX_HOPS).collect()
    }

    /// A job that asks for an attribute at `port`, and has that port as its tag.
    pub fn job(
        &self,
        topology: &Topology,
        port: PortId,
        attribute: u16,
        modifier: u32,
    ) -> Job<PortId> {
        let route = self.route_to(topology, port);
        let request = Request::directed(&route, attribute, modifier);

        Job::new(topology[port].node, request, port)
    }
}

impl Index<NodeId> for Access {
    type Output = NodeAccess;

    fn index(&self, node: NodeId) -> &NodeAccess {
        &self.nodes[node.index()]
    }
}

impl IndexMut<NodeId> for Access {
    fn index_mut(&mut self, node: NodeId) -> &mut NodeAccess {
        &mut self.nodes[node.index()]
    }
}
