//! Finding the directed routes anew after links have gone, and dropping what none reaches.

use super::{Port, PortAt, Subnet};
use fabtop_infiniband::client::Route;
use fabtop_infiniband::wire::MAX_HOPS;
use fabtop_model::NodeId;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

impl Subnet {
    /// The route to whatever is at the far end of the port's link, unless that is too far.
    pub(crate) fn route_through(&self, port: PortAt) -> Option<Route> {
        let near = &self[self.end_port(port)].route;
        let hops = near.iter().copied().chain([port.number]);

        (near.len() < MAX_HOPS).then(|| hops.collect())
    }

    /// Gives each end port a shortest route, and returns those that have one.
    pub(crate) fn find_routes(&mut self) -> FxHashSet<PortAt> {
        let mut reached = FxHashSet::from_iter([self.own_port]);
        let mut exits: VecDeque<PortAt> = self.exits_of(self.own_port).collect();

        // A link that did not answer is taken only where no other leads.
        let mut silent_exits = VecDeque::new();

        loop {
            let exit = match exits.pop_front() {
                Some(exit) if self[exit].silences > 0 => {
                    silent_exits.push_back(exit);
                    continue;
                }
                Some(exit) => exit,
                None => match silent_exits.pop_front() {
                    Some(exit) => exit,
                    None => return reached,
                },
            };

            let Some(far) = self[exit].peer.map(|peer| self.end_port(peer)) else {
                continue;
            };
            if reached.contains(&far) {
                continue;
            }

            if let Some(route) = self.route_through(exit) {
                self[far].route = route;
                reached.insert(far);
                exits.extend(self.exits_of(far));
            }
        }
    }

    /// No adapter but the manager's own sends a directed route onwards.
    fn exits_of(&self, end: PortAt) -> impl Iterator<Item = PortAt> + use<> {
        let is_switch = self[end.node].is_switch();
        let is_own = end == self.own_port;

        let ports = self.ports_of(end.node);
        ports.filter(move |&port| is_switch || (is_own && port == end))
    }

    /// Drops all that cannot be reached, and numbers the other nodes in the order of their GUIDs.
    ///
    /// So the engines give the same tables, in whatever order the replies came.
    pub(crate) fn prune(&mut self) {
        let reached = self.find_routes();

        let ports: Vec<PortAt> = self.ports().collect();
        for port in ports {
            if !reached.contains(&self.end_port(port)) {
                self.disconnect(port);
                self[port] = Port::default();
            }
        }

        let mut kept: Vec<NodeId> = reached.iter().map(|end| end.node).collect();
        kept.sort_by_cached_key(|&node| self[node].guid());
        kept.dedup();

        let mut new_ids = vec![NodeId::default(); self.nodes.len()];
        for (position, old_id) in kept.iter().enumerate() {
            new_ids[old_id.index()] = NodeId(position as u32);
        }

        let mut old_nodes: Vec<_> = self.nodes.drain(..).map(Some).collect();
        self.nodes
            .extend(kept.iter().filter_map(|id| old_nodes[id.index()].take()));

        let ports = self.nodes.iter_mut().flat_map(|node| &mut node.ports);
        for peer in ports.filter_map(|port| port.peer.as_mut()) {
            peer.node = new_ids[peer.node.index()];
        }

        // The last plan outlives the numbers when the next is refused.
        let still_here =
            |port: &&PortAt| kept.get(new_ids[port.node.index()].index()) == Some(&port.node);
        self.drained_ports = self
            .drained_ports
            .iter()
            .filter(still_here)
            .map(|port| PortAt::new(new_ids[port.node.index()], port.number))
            .collect();

        self.own_port.node = new_ids[self.own_port.node.index()];
        self.reindex();
    }
}
