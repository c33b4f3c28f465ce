//! What a discovery finds.

use super::access::{Access, NodeAccess};
use crate::client::Route;
use crate::wire::node_info;
use fabtop_model::{Guid, NodeId, NodeKind, PortId, Problem, Topology};

/// A subnet as one walk found it.
#[derive(Default)]
pub struct Subnet {
    /// Its nodes, ports and cables.
    pub topology: Topology,
    /// How to reach them.
    pub access: Access,
    /// What could not be learned.
    pub problems: Vec<Problem>,
}

impl Subnet {
    /// Adds the node that gave this NodeInfo at the end of `route`.
    pub(super) fn add_node(&mut self, info: &[u8], route: Route) -> NodeId {
        let guid = Guid(node_info::NODE_GUID.get(info));
        let kind = NodeKind::from_code(node_info::NODE_TYPE.get(info)).unwrap_or_default();
        let id = self.topology.add_node(guid.into(), kind);

        let node = &mut self.topology[id];
        node.port_count = node_info::NUM_PORTS.get(info) as u8;
        node.system = Some(Guid(node_info::SYSTEM_GUID.get(info))).filter(|guid| guid.0 != 0);
        node.vendor_id = node_info::VENDOR_ID.get(info) as u32;
        node.device_id = node_info::DEVICE_ID.get(info) as u16;

        self.access.nodes.push(NodeAccess {
            route,
            partition_capacity: node_info::PARTITION_CAP.get(info) as u16,
            ..NodeAccess::default()
        });

        id
    }

    /// The route to whatever is at the far end of the port's cable.
    pub(super) fn route_through(&self, port: PortId) -> Route {
        self.access.route_through(&self.topology[port])
    }

    /// Replaces the topology with an earlier one of the same subnet, so that ids stay as they were.
    ///
    /// `counterparts` gives this subnet's id for each node of `earlier`.
    pub fn renumber_as(&mut self, earlier: &Topology, counterparts: &[NodeId]) {
        let reordered = counterparts.iter().map(|&node| self.access[node].clone());

        self.access.nodes = reordered.collect();
        self.topology = earlier.clone();
    }
}
