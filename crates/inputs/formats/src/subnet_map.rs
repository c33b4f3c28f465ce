//! The subnet of each port, by the rule of [`fabtop_topology::subnets`] but without copying any.

use fabtop_model::{NodeId, PortId, Topology};
use fabtop_topology::shape::neighbours;

/// Names a subnet by the first of its switches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubnetId(NodeId);

/// Tells which subnet a port is in.
pub struct SubnetMap {
    /// Indexed by node. Only switches that have a cable are in a subnet.
    of_switch: Vec<Option<SubnetId>>,
}

impl SubnetMap {
    /// Groups the switches that are cabled to each other.
    pub fn of(topology: &Topology) -> SubnetMap {
        let mut of_switch = vec![None; topology.nodes().len()];

        for first in topology.switches() {
            let mut ports = topology[first].ports();
            let is_cabled = ports.any(|port| topology[port].peer.is_some());
            if !is_cabled || of_switch[first.index()].is_some() {
                continue;
            }

            let mut pending = vec![first];
            while let Some(switch) = pending.pop() {
                if of_switch[switch.index()].is_none() {
                    of_switch[switch.index()] = Some(SubnetId(first));
                    pending.extend(neighbours(topology, switch));
                }
            }
        }

        SubnetMap { of_switch }
    }

    /// The subnet of a switch that has a cable.
    pub fn of_switch(&self, switch: NodeId) -> Option<SubnetId> {
        *self.of_switch.get(switch.index())?
    }

    /// The subnet of the port's own switch, or else of the switch that it is cabled to.
    pub fn of_port(&self, topology: &Topology, port: PortId) -> Option<SubnetId> {
        self.of_switch(topology[port].node)
            .or_else(|| self.of_switch(topology.far_node(port)?))
    }

    /// Each subnet in which the node has a port, once.
    pub fn of_node(&self, topology: &Topology, node: NodeId) -> Vec<SubnetId> {
        let mut subnets = Vec::new();

        for port in topology[node].ports() {
            if let Some(subnet) = self.of_port(topology, port)
                && !subnets.contains(&subnet)
            {
                subnets.push(subnet);
            }
        }

        subnets
    }
}
