//! Following links in a sweep, and keeping the subnet's cabling true.

use super::walk::{Question, Walk, port_guid};
use crate::model::{Attribute, Node, PortAt};
use fabtop_infiniband::client::{Failure, Job, Request};
use fabtop_infiniband::wire::{attribute, node_info, port_info};
use fabtop_model::{Guid, Lid, NodeId, NodeKind, PortState};

/// An active link stays in use until so many sweeps in a row have had no answer through it. Lost
/// MADs must not cut off a node that works.
const MAX_SILENCES: u8 = 3;

/// No more nodes than this can have a LID, so more are a device that invents them.
const MAX_NODES: usize = Lid::LAST_UNICAST as usize;

/// The code of the state Down in PortInfo.
const DOWN: u64 = 1;

impl Walk<'_> {
    /// Follows the link of a port that is up, if its far end may have changed.
    pub fn consider_link(&mut self, id: PortAt) {
        // No adapter but the manager's own sends a directed route onwards.
        if !self.subnet[id.node].is_switch() && id != self.subnet.own_port {
            return;
        }

        let port = &self.subnet[id];
        if !port.is_active() {
            self.postponed.push(id);
        } else if self.is_heavy || port.peer.is_none() {
            self.follow_link(id, 0);
        }
    }

    pub fn follow_link(&mut self, from: PortAt, key: usize) {
        if self.is_confirmed(from) {
            return;
        }

        let Some(route) = self.subnet.route_through(from) else {
            let trouble = "is as far as a directed route can reach";
            self.troubles.insert(from, trouble.to_owned());
            return;
        };

        let request = Request::directed(&route, attribute::NODE_INFO, 0);
        self.batch.submit(Job {
            node: None,
            request: request.with_m_key(self.access.m_keys[key]),
            tag: Question::Neighbour { from, key },
        });
    }

    fn is_confirmed(&self, port: PortAt) -> bool {
        self.subnet[port].peer.is_some() && self.subnet[port].confirmed_in == self.subnet.sweeps
    }

    pub fn lose_link(&mut self, port: PortAt) {
        let Some(peer) = self.subnet.disconnect(port) else {
            return;
        };

        if self.subnet[port].state() == Some(PortState::Down)
            && let Some(info) = &mut self.subnet[peer].info
        {
            port_info::STATE.set(info, DOWN);
        }
        self.subnet[port].forget_tables();
        self.subnet[peer].forget_tables();

        self.has_lost_links = true;
        let event = format!("the link {} is down", self.link_name(port, peer));
        self.swept.events.push(event);
    }

    pub fn note_silent_link(&mut self, from: PortAt, failure: Failure) {
        if self.is_confirmed(from) {
            return;
        }

        let trouble = format!("has a link, but the node beyond it {failure}");
        self.troubles.insert(from, trouble);

        let Some(peer) = self.subnet[from].peer else {
            return;
        };

        let silences = self.subnet[from].silences + 1;
        self.subnet[from].silences = silences;
        self.subnet[peer].silences = silences;

        if silences >= MAX_SILENCES || !self.subnet[from].is_active() {
            self.lose_link(from);
        }
    }

    pub fn learn_neighbour(&mut self, from: PortAt, info: Attribute, key: usize) {
        let number = node_info::LOCAL_PORT.get(&info);
        let makes_sense = NodeKind::from_code(node_info::NODE_TYPE.get(&info)).is_some()
            && (1..=node_info::NUM_PORTS.get(&info)).contains(&number)
            && node_info::NODE_GUID.get(&info) != 0
            && self.subnet.nodes.len() < MAX_NODES;

        if !makes_sense {
            let trouble = "leads to a node whose NodeInfo makes no sense, which is left out";
            self.troubles.insert(from, trouble.to_owned());
            return self.lose_link(from);
        }

        // A node that is still where it was goes before another that has taken its GUID.
        if self.is_heavy && !self.has_seen_active_links && self.was_elsewhere(from, &info) {
            return self.postponed.push(from);
        }

        let Some(node) = self.identify(from, info) else {
            return self.note_duplicate(from, Guid(node_info::NODE_GUID.get(&info)));
        };

        let far = PortAt::new(node, number as u8);
        if self.is_confirmed(far) {
            return;
        }
        self.connect(from, far);

        let end = self.subnet.end_port(far);
        let has_route = self.subnet[node].is_switch() && self.was_read(node);
        if !has_route
            && end != self.subnet.own_port
            && let Some(route) = self.subnet.route_through(from)
        {
            self.subnet[end].guid = Some(port_guid(&info));
            self.subnet[end].route = route;
            self.read_end_port(end, key);
        }
    }

    /// Whether the port that gave this NodeInfo is known to be on another link.
    fn was_elsewhere(&self, from: PortAt, info: &Attribute) -> bool {
        let node = self.subnet.find_node(Guid(node_info::NODE_GUID.get(info)));
        let number = node_info::LOCAL_PORT.get(info) as usize;

        let port = node.and_then(|node| self.subnet[node].ports.get(number));
        port.and_then(|port| port.peer)
            .is_some_and(|peer| peer != from)
    }

    fn was_read(&self, node: NodeId) -> bool {
        self.subnet[node].read_in == self.subnet.sweeps
    }

    /// The node that gave this NodeInfo, unless another that is there has its GUID.
    fn identify(&mut self, from: PortAt, info: Attribute) -> Option<NodeId> {
        let guid = Guid(node_info::NODE_GUID.get(&info));
        let Some(known) = self.subnet.find_node(guid) else {
            return Some(self.subnet.add_node(info));
        };

        let is_alike = [node_info::NODE_TYPE, node_info::NUM_PORTS]
            .iter()
            .all(|field| field.get(&info) == field.get(&self.subnet[known].info));

        if !is_alike {
            if !self.is_heavy || self.was_read(known) {
                return None;
            }

            // A switch comes back with more ports after some of them are split.
            for port in self.subnet.ports_of(known) {
                self.lose_link(port);
            }
            self.subnet[known] = Node::new(info);
            return Some(known);
        }

        // A heavy sweep has seen all active links by now, so a link that it has not seen has moved.
        let far = PortAt::new(known, node_info::LOCAL_PORT.get(&info) as u8);
        let is_taken =
            self.was_elsewhere(from, &info) && (self.is_confirmed(far) || !self.is_heavy);

        let is_down = self.subnet[far].state() == Some(PortState::Down);
        let was_just_down = is_down && self.subnet[known].is_switch() && self.was_read(known);

        (!is_taken && !was_just_down).then_some(known)
    }

    fn note_duplicate(&mut self, from: PortAt, guid: Guid) {
        let trouble = format!(
            "leads to a second node with the GUID {guid}, which is left out; \
             give that node a GUID of its own"
        );

        self.troubles.insert(from, trouble);
        self.lose_link(from);
    }

    fn connect(&mut self, near: PortAt, far: PortAt) {
        if self.subnet[near].peer != Some(far) {
            self.lose_link(near);
            self.lose_link(far);
            self.new_links.insert(near);
        }

        for (port, peer) in [(near, far), (far, near)] {
            self.subnet[port].peer = Some(peer);
            self.subnet[port].confirmed_in = self.subnet.sweeps;
            self.subnet[port].silences = 0;
        }
    }

    /// Takes away the links to what has never been read, since it cannot be set.
    pub fn drop_unread_links(&mut self) {
        let is_unread = |&port: &PortAt| {
            let node = &self.subnet[port.node];
            self.subnet[port].info.is_none() || (node.is_switch() && node.switch.is_none())
        };

        let unread: Vec<PortAt> = self.subnet.ports().filter(is_unread).collect();
        for port in unread {
            self.subnet.disconnect(port);
        }
    }

    pub fn note_new_links(&mut self) {
        // To the first sweep every link is new.
        if self.subnet.sweeps == 1 {
            return;
        }

        for &port in &self.new_links {
            if let Some(peer) = self.subnet[port].peer {
                let event = format!("the link {} is up", self.link_name(port, peer));
                self.swept.events.push(event);
            }
        }
    }

    fn link_name(&self, near: PortAt, far: PortAt) -> String {
        let near = self.subnet.port_name(near);
        format!("between {near} and {}", self.subnet.port_name(far))
    }
}
