//! The requests of one sweep, and what is learned of nodes and ports from their replies.
//!
//! Each reply leads to further requests: a switch to its ports, and a port to the node beyond it.

use super::{Access, Swept};
use crate::model::{Attribute, PortAt, Subnet, Switch, attribute_of};
use fabtop_infiniband::client::{Batch, Client, Failure, Job, Request};
use fabtop_infiniband::wire::{attribute, mellanox_port_info, node_info, port_info, switch_info};
use fabtop_model::{MELLANOX_VENDOR_ID, NodeId, PortState, Problem, Speed};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

const SPEED_FDR10: u64 = 1;

/// What a request asks about. A key is an index into the M_Keys.
#[derive(Clone, Copy)]
pub(super) enum Question {
    /// The NodeInfo of whatever lies beyond this port.
    Neighbour {
        from: PortAt,
        key: usize,
    },
    Description(NodeId),
    EndPort {
        port: PortAt,
        key: usize,
    },
    /// The SwitchInfo of a switch whose ports are read next.
    SwitchInfo(NodeId),
    /// The Set that clears PortStateChange.
    Cleared(NodeId),
    ExternalPort(PortAt),
    Fdr10(PortAt),
    /// The SwitchInfo or PortInfo that tells whether there is anything new to read.
    Changes(PortAt),
}

/// A sweep that is under way.
pub(super) struct Walk<'a> {
    pub subnet: &'a mut Subnet,
    pub batch: Batch<'a, Question>,
    pub access: Access<'a>,
    /// Whether links that stayed active are followed too.
    pub is_heavy: bool,
    /// The links that are not active yet. They wait, so that no newcomer takes a running node's place.
    pub postponed: Vec<PortAt>,
    /// Whether those have had their turn, so that all links which are still active have been seen.
    pub has_seen_active_links: bool,
    pub has_lost_links: bool,
    /// What went wrong at each port. They are named at the end, when their names are in.
    pub troubles: BTreeMap<PortAt, String>,
    pub new_links: BTreeSet<PortAt>,
    pub swept: Swept,
}

impl<'a> Walk<'a> {
    pub fn new(
        subnet: &'a mut Subnet,
        client: &'a mut Client,
        access: Access<'a>,
        is_heavy: bool,
    ) -> Walk<'a> {
        subnet.sweeps += 1;

        Walk {
            subnet,
            batch: client.batch(),
            access,
            is_heavy,
            postponed: Vec::new(),
            has_seen_active_links: false,
            has_lost_links: false,
            troubles: BTreeMap::new(),
            new_links: BTreeSet::new(),
            swept: Swept::default(),
        }
    }

    pub fn start_at_own_port(&mut self, info: Attribute, key: usize) {
        if self.subnet.nodes.is_empty() {
            let node = self.subnet.add_node(info);
            let port = PortAt::new(node, node_info::LOCAL_PORT.get(&info) as u8);
            self.subnet.own_port = self.subnet.end_port(port);
        }

        let own = self.subnet.own_port;
        self.subnet[own].guid = Some(port_guid(&info));
        self.read_end_port(own, key);
    }

    pub fn hops_to(&self, end: PortAt) -> usize {
        self.subnet[end].route.len()
    }

    /// Reads an end port that is known, and all ports of a switch.
    pub fn read_again(&mut self, end: PortAt) {
        let m_key = self.subnet[end].m_key;
        let key = self.access.m_keys.iter().position(|&other| other == m_key);

        self.read_end_port(end, key.unwrap_or(0));
    }

    /// Reads an end port by the route that it has. A switch is read only once in a sweep.
    pub fn read_end_port(&mut self, end: PortAt, key: usize) {
        let is_first_read = self.subnet[end.node].read_in != self.subnet.sweeps;
        if !is_first_read && self.subnet[end.node].is_switch() {
            return;
        }

        self.swept.has_changes = true;
        self.subnet[end.node].read_in = self.subnet.sweeps;
        self.ask_end_port(end, key);

        if is_first_read {
            let request = self.subnet.request(end, attribute::NODE_DESCRIPTION, 0);
            self.submit(end.node, request, Question::Description(end.node));
        }
    }

    pub fn ask_for_changes(&mut self, end: PortAt) {
        let request = if self.subnet[end.node].is_switch() {
            self.subnet.request(end, attribute::SWITCH_INFO, 0)
        } else {
            self.port_info_request(end)
        };

        self.submit(end.node, request, Question::Changes(end));
    }

    /// Handles replies until no request is left.
    pub fn follow_replies(&mut self) {
        loop {
            while let Some((question, reply)) = self.batch.next_reply() {
                match reply.map(attribute_of) {
                    Ok(data) => self.learn(question, data),
                    Err(failure) => self.note_failure(question, failure),
                }
            }

            if self.postponed.is_empty() {
                return;
            }

            self.has_seen_active_links = true;
            for port in std::mem::take(&mut self.postponed) {
                self.follow_link(port, 0);
            }
        }
    }

    /// If links have gone since the last call, finds new routes and returns the ports that have one.
    pub fn routes_after_losses(&mut self) -> Option<FxHashSet<PortAt>> {
        std::mem::take(&mut self.has_lost_links).then(|| self.subnet.find_routes())
    }

    pub fn finish(mut self) -> Swept {
        if self.swept.has_changes {
            self.drop_unread_links();
        }

        for (&port, trouble) in &self.troubles {
            let problem = Problem::new(self.subnet.port_name(port), trouble);
            self.swept.problems.push(problem);
        }

        self.note_new_links();
        self.swept
    }

    fn submit(&mut self, node: NodeId, request: Request, question: Question) {
        self.batch.submit(Job::new(node, request, question));
    }

    fn port_info_request(&self, port: PortAt) -> Request {
        self.subnet
            .request(port, attribute::PORT_INFO, port.number.into())
    }

    fn ask_end_port(&mut self, port: PortAt, key: usize) {
        self.subnet[port].m_key = self.access.m_keys[key];

        // It has no node, since silence may only mean that the key is wrong.
        self.batch.submit(Job {
            node: None,
            request: self.port_info_request(port),
            tag: Question::EndPort { port, key },
        });
    }

    fn note_failure(&mut self, question: Question, failure: Failure) {
        let has_next = |key: usize| key + 1 < self.access.m_keys.len();

        let port = match question {
            Question::Neighbour { from, key } if has_next(key) => {
                return self.follow_link(from, key + 1);
            }
            Question::Neighbour { from, .. } => return self.note_silent_link(from, failure),
            Question::EndPort { port, key } if has_next(key) => {
                return self.ask_end_port(port, key + 1);
            }
            // The attribute is optional.
            Question::Fdr10(_) => return,
            Question::EndPort { port, .. } | Question::Changes(port) => port,
            Question::ExternalPort(port) => port,
            Question::Description(node) | Question::SwitchInfo(node) => PortAt::new(node, 0),
            Question::Cleared(node) => {
                self.ask_about_ports(node);
                PortAt::new(node, 0)
            }
        };

        self.troubles.insert(port, failure.to_string());
    }

    fn learn(&mut self, question: Question, data: Attribute) {
        match question {
            Question::Neighbour { from, key } => self.learn_neighbour(from, data, key),
            Question::Description(node) => self.subnet[node].description = data,
            Question::EndPort { port, key } => self.learn_end_port(port, data, key),
            Question::SwitchInfo(node) => self.learn_switch(node, data),
            Question::Cleared(node) => self.ask_about_ports(node),
            Question::ExternalPort(port) => self.learn_port(port, data),
            Question::Fdr10(port) => {
                let speed = mellanox_port_info::SPEED.get(&data);
                self.subnet[port].is_fdr10 = speed & SPEED_FDR10 != 0;
            }
            Question::Changes(end) => {
                if self.shows_changes(end, &data) {
                    self.read_again(end);
                }
            }
        }
    }

    fn shows_changes(&self, end: PortAt, data: &Attribute) -> bool {
        let node = &self.subnet[end.node];

        if node.is_switch() {
            let top = switch_info::LINEAR_FDB_TOP;
            return switch_info::PORT_STATE_CHANGE.get(data) != 0
                || top.get(data) != node.switch_field(top);
        }

        let watched = [port_info::STATE, port_info::LID, port_info::SM_LID];
        watched
            .iter()
            .any(|&field| field.get(data) != self.subnet[end].get(field))
    }

    fn learn_end_port(&mut self, port: PortAt, info: Attribute, key: usize) {
        let shown_key = port_info::M_KEY.get(&info);
        let hides_key = shown_key == 0 && port_info::M_KEY_PROTECT_BITS.get(&info) == 1;

        // Such a port answers a Get with any key, but takes a Set only with its own.
        if hides_key && key + 1 < self.access.m_keys.len() {
            return self.ask_end_port(port, key + 1);
        }
        if shown_key != 0 {
            self.subnet[port].m_key = shown_key;
        }

        let known = &self.subnet[port];
        let was_set_by_other = [port_info::LID, port_info::SM_LID]
            .iter()
            .any(|&field| field.get(&info) != known.get(field));

        // Only a heavy sweep finds a manager that has not made itself known.
        let sm_lid = port_info::SM_LID.get(&info);
        if known.info.is_some() && ![0, known.get(port_info::SM_LID)].contains(&sm_lid) {
            self.swept.needs_heavy_sweep |= !self.is_heavy;
        }

        if !self.subnet[port.node].is_switch() {
            if was_set_by_other {
                self.subnet[port].forget_tables();
            }
            return self.learn_port(port, info);
        }

        if was_set_by_other {
            self.subnet[port.node].forget_tables();
        }
        self.subnet[port].info = Some(info);

        let request = self.subnet.request(port, attribute::SWITCH_INFO, 0);
        self.submit(port.node, request, Question::SwitchInfo(port.node));
    }

    fn learn_switch(&mut self, id: NodeId, info: Attribute) {
        let node = &mut self.subnet[id];

        let top = switch_info::LINEAR_FDB_TOP;
        if top.get(&info) != node.switch_field(top) {
            node.forget_tables();
        }
        node.switch.get_or_insert_with(|| Switch::new(info)).info = info;

        // The bit is cleared before the ports are read, so that a change in between sets it again.
        if self.access.is_master && switch_info::PORT_STATE_CHANGE.get(&info) != 0 {
            let request = self
                .subnet
                .request(PortAt::new(id, 0), attribute::SWITCH_INFO, 0);
            self.submit(id, request.setting(&info), Question::Cleared(id));
        } else {
            self.ask_about_ports(id);
        }
    }

    fn ask_about_ports(&mut self, switch: NodeId) {
        for port in self.subnet.ports_of(switch).skip(1) {
            let request = self.port_info_request(port);
            self.submit(switch, request, Question::ExternalPort(port));
        }
    }

    /// Enters the PortInfo of a port that takes a cable.
    fn learn_port(&mut self, id: PortAt, info: Attribute) {
        let port = &mut self.subnet[id];
        let earlier_state = port.state();
        port.info = Some(info);

        if port.state() < earlier_state {
            port.forget_tables();
        }

        if port.state() <= Some(PortState::Down) {
            return self.lose_link(id);
        }

        let is_mellanox =
            node_info::VENDOR_ID.get(&self.subnet[id.node].info) == u64::from(MELLANOX_VENDOR_ID);
        let may_be_new = earlier_state != Some(PortState::Active) || !self.subnet[id].is_active();
        if is_mellanox && may_be_new {
            self.ask_whether_fdr10(id);
        }

        self.consider_link(id);
    }

    fn ask_whether_fdr10(&mut self, port: PortAt) {
        self.subnet[port].is_fdr10 = false;

        let rate = self.subnet.rate(port);
        if rate.is_some_and(|rate| rate.speed == Speed::Qdr) {
            let request =
                self.subnet
                    .request(port, attribute::MELLANOX_PORT_INFO, port.number.into());
            self.submit(port.node, request, Question::Fdr10(port));
        }
    }
}

pub(super) fn port_guid(node_info: &Attribute) -> fabtop_model::Guid {
    fabtop_model::Guid(node_info::PORT_GUID.get(node_info))
}
