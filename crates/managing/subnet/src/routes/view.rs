//! The subnet as the engines and the audit see it.

use crate::model::{PortAt, Subnet};
use fabtop_infiniband::wire;
use fabtop_model::{Guid, NO_ROUTE, NodeId, PortId, Topology};
use fabtop_routing::engine::Routed;
use rustc_hash::{FxHashMap, FxHashSet};

/// A topology without what is drained, and the way back from its nodes to the subnet's.
pub(super) struct View {
    pub topology: Topology,
    /// Each switch's id in the topology and in the subnet.
    pub switches: Vec<(NodeId, NodeId)>,
    /// Each port of an adapter is a node of its own, since it has its own service levels.
    hosts: Vec<(NodeId, PortAt)>,
    /// The subnet's switches that have no link left.
    pub absent_switches: Vec<NodeId>,
}

impl View {
    pub fn of(subnet: &Subnet, left_out: &FxHashSet<PortAt>) -> View {
        let mut view = View {
            topology: Topology::default(),
            switches: Vec::new(),
            hosts: Vec::new(),
            absent_switches: Vec::new(),
        };
        let mut ids = FxHashMap::default();

        for end in subnet.end_ports() {
            if !subnet[end.node].is_switch() {
                ids.insert(end, view.add_host(subnet, end));
                continue;
            }

            let mut links = subnet
                .ports_of(end.node)
                .filter(|&port| subnet[port].peer.is_some())
                .peekable();
            if links.peek().is_some() && links.all(|port| left_out.contains(&port)) {
                view.absent_switches.push(end.node);
                continue;
            }

            let node = view.add_switch(subnet, end);
            for port in subnet.ports_of(end.node).skip(1) {
                ids.insert(port, view.topology.port(node, port.number));
            }
        }

        for port in subnet.ports().filter(|port| !left_out.contains(port)) {
            if let Some(peer) = subnet[port].peer {
                view.topology.connect(ids[&port], ids[&peer]);
            }
        }

        view
    }

    fn add_node(&mut self, subnet: &Subnet, end: PortAt, guid: Guid) -> (NodeId, PortId) {
        let node = self.topology.add_node(guid.into(), subnet[end.node].kind());
        self.topology[node].description = wire::text(&subnet[end.node].description);
        self.topology[node].port_count = (subnet[end.node].ports.len() - 1) as u8;

        let port = self.topology.port(node, end.number);
        self.topology[port].lid = subnet[end].lid;
        self.topology[port].lmc = subnet[end].lmc;

        (node, port)
    }

    fn add_host(&mut self, subnet: &Subnet, end: PortAt) -> PortId {
        let guid = subnet[end].guid.unwrap_or(subnet[end.node].guid());
        let (node, port) = self.add_node(subnet, end, guid);

        self.hosts.push((node, end));
        port
    }

    fn add_switch(&mut self, subnet: &Subnet, end: PortAt) -> NodeId {
        let (node, _) = self.add_node(subnet, end, subnet[end.node].guid());

        let lft = subnet[end.node]
            .switch
            .as_ref()
            .and_then(|switch| switch.lft.clone());
        self.topology[node].lft = lft.filter(|lft| lft.ports.iter().any(|&port| port != NO_ROUTE));

        self.switches.push((node, end.node));
        node
    }

    /// Makes the tables of a routed copy of the topology the subnet's plan.
    pub fn adopt(&self, subnet: &mut Subnet, topology: &Topology, routed: &Routed) {
        for &(node, id) in &self.switches {
            if let Some(switch) = &mut subnet[id].switch {
                switch.planned_lft = topology[node].lft.clone().unwrap_or_default();
                switch.planned_sl2vl = topology[node].sl2vl.clone();
            }
        }

        for &(node, port) in &self.hosts {
            subnet[port].path_sls = topology[node].path_sls.clone();
        }

        let switch_sls: FxHashMap<_, _> = routed.switch_sls.iter().cloned().collect();
        for &(node, id) in &self.switches {
            subnet[PortAt::new(id, 0)].path_sls = switch_sls.get(&node).cloned();
        }

        // The coordinates are kept while another engine stands in.
        if routed.torus.is_some() {
            subnet.torus.clone_from(&routed.torus);
        }

        let roots = routed.roots.iter();
        subnet.roots = roots.filter_map(|&root| topology[root].id.guid()).collect();
    }
}
