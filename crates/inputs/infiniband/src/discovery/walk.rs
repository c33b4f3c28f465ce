//! One walk through the subnet, in which nothing is asked twice.
//!
//! Each reply leads to further requests: a switch to its ports, and a port that is up to the node
//! beyond it. The walk ends when no request is left.

use super::access::ORIGIN;
use super::subnet::Subnet;
use crate::client::{Batch, Client, Failure, Job, Request, Route};
use crate::port_info::{self, SpeedFields};
use crate::wire::{self, MAX_HOPS, attribute, mellanox_port_info, node_info, switch_info};
use fabtop_model::{
    Guid, MELLANOX_VENDOR_ID, NodeId, NodeKind, PortId, PortState, Problem, Speed, Topology,
};
use std::collections::{BTreeSet, HashSet, VecDeque};

/// More nodes than this with a repeated GUID are taken to be a walk in circles.
pub const MAX_DUPLICATES: usize = 256;

const SPEED_FDR10: u64 = 1;

type Attribute = [u8; wire::SMP_DATA_BYTES];

/// What a request asks about.
#[derive(Clone, Copy)]
enum Question {
    /// The NodeInfo of whatever lies beyond this port.
    Neighbour(PortId),
    Description(NodeId),
    SwitchInfo(NodeId),
    PortInfo(PortId),
    MellanoxPortInfo(PortId),
}

/// A NodeInfo that came back through a cable.
struct Neighbour {
    /// The near end of the cable.
    from: PortId,
    info: Attribute,
}

impl Neighbour {
    /// The number of the port at the far end.
    fn port_number(&self) -> u8 {
        node_info::LOCAL_PORT.get(&self.info) as u8
    }
}

/// A walk that is under way.
pub struct Walk<'a> {
    subnet: Subnet,
    batch: Batch<'a, Question>,
    /// The GUIDs that several switches are known to share.
    duplicate_switches: &'a mut HashSet<Guid>,
    /// Cables to such switches. They are put off, since they may yet be seen from the far side.
    postponed: VecDeque<Neighbour>,
    duplicates_found: usize,
    /// Why nodes are only partly known. They are named at the end, when their names are in.
    gaps: BTreeSet<(NodeId, String)>,
}

impl<'a> Walk<'a> {
    pub fn new(client: &'a mut Client, duplicate_switches: &'a mut HashSet<Guid>) -> Walk<'a> {
        Walk {
            subnet: Subnet::default(),
            batch: client.batch(),
            duplicate_switches,
            postponed: VecDeque::new(),
            duplicates_found: 0,
            gaps: BTreeSet::new(),
        }
    }

    /// Walks outwards from the local node, whose NodeInfo is `own_info`.
    pub fn run(mut self, own_info: &[u8]) -> Subnet {
        let node = self.add_node(own_info, Route::default());
        if !self.subnet.topology[node].is_switch() {
            self.add_end_port(node, own_info, &Route::default());
        }
        self.follow_replies();

        while let Some(neighbour) = self.postponed.pop_front() {
            if self.subnet.topology[neighbour.from].peer.is_none() {
                self.add_duplicate(&neighbour);
                self.follow_replies();
            }
        }

        self.finish()
    }

    fn follow_replies(&mut self) {
        while let Some((question, reply)) = self.batch.next_reply() {
            match reply {
                Ok(data) => {
                    let mut attribute = [0; wire::SMP_DATA_BYTES];
                    attribute.copy_from_slice(&data[..wire::SMP_DATA_BYTES]);
                    self.learn(question, attribute);
                }
                Err(failure) => self.note_failure(question, failure),
            }
        }
    }

    fn finish(mut self) -> Subnet {
        let topology = &mut self.subnet.topology;

        // A neighbour that did not answer through a cable may have been reached some other way.
        for port in topology.port_ids() {
            if topology[port].peer.is_some() {
                topology[port].silent_peer = false;
            }
        }

        let has_unread_ports = topology
            .switches()
            .any(|node| has_unread_port(topology, node));
        topology.damaged = has_unread_ports;

        for (node, cause) in self.gaps {
            let message = format!("{cause}, so it is only partly known");
            let problem = Problem::new(topology[node].name(), message);
            self.subnet.problems.push(problem);
        }

        self.subnet
    }

    fn ask(&mut self, route: &Route, question: Question) {
        let topology = &self.subnet.topology;

        let (node, attribute, modifier) = match question {
            Question::Neighbour(_) => (None, attribute::NODE_INFO, 0),
            Question::Description(node) => (Some(node), attribute::NODE_DESCRIPTION, 0),
            Question::SwitchInfo(node) => (Some(node), attribute::SWITCH_INFO, 0),
            Question::PortInfo(port) => {
                let port = &topology[port];
                (Some(port.node), attribute::PORT_INFO, port.number)
            }
            Question::MellanoxPortInfo(port) => {
                let port = &topology[port];
                (Some(port.node), attribute::MELLANOX_PORT_INFO, port.number)
            }
        };

        self.batch.submit(Job {
            node,
            request: Request::directed(route, attribute, modifier.into()),
            tag: question,
        });
    }

    fn note_failure(&mut self, question: Question, failure: Failure) {
        match question {
            Question::Neighbour(port) => self.subnet.topology[port].silent_peer = true,
            Question::Description(node) | Question::SwitchInfo(node) => {
                self.note_gap(node, failure);
            }
            Question::PortInfo(port) => self.note_gap(self.subnet.topology[port].node, failure),
            // The attribute is optional.
            Question::MellanoxPortInfo(_) => {}
        }
    }

    fn note_gap(&mut self, node: NodeId, cause: impl ToString) {
        self.gaps.insert((node, cause.to_string()));
    }

    fn learn(&mut self, question: Question, info: Attribute) {
        let topology = &mut self.subnet.topology;

        match question {
            Question::Neighbour(from) => self.learn_neighbour(Neighbour { from, info }),
            Question::Description(node) => topology[node].description = wire::text(&info),
            Question::SwitchInfo(node) => self.learn_switch(node, &info),
            Question::PortInfo(port) => self.learn_port(port, &info),
            Question::MellanoxPortInfo(port) => {
                if let Some(rate) = &mut topology[port].rate
                    && mellanox_port_info::SPEED.get(&info) & SPEED_FDR10 != 0
                {
                    rate.speed = Speed::Fdr10;
                }
            }
        }
    }

    fn learn_switch(&mut self, node: NodeId, info: &[u8]) {
        self.subnet.topology[node].enhanced_port0 = switch_info::ENHANCED_PORT0.get(info) == 1;

        let access = &mut self.subnet.access[node];
        access.lft_top = Some(switch_info::LINEAR_FDB_TOP.get(info) as u16);
        access.mft_capacity = switch_info::MULTICAST_FDB_CAP.get(info) as u16;
        access.mft_top = switch_info::MULTICAST_FDB_TOP.get(info) as u16;
        access.partition_capacity = switch_info::PARTITION_ENFORCEMENT_CAP.get(info) as u16;
    }

    fn learn_port(&mut self, id: PortId, info: &[u8]) {
        let route = self.subnet.access.route_to(&self.subnet.topology, id);
        let on_switch = self.subnet.topology.node_of(id).is_switch();
        let port = &mut self.subnet.topology[id];
        let node = port.node;
        let access = &mut self.subnet.access[node];

        if !on_switch || port.is_management() {
            port_info::read_address(port, info);
            access.speed_fields = SpeedFields::of(info);
        }

        // The other ports had to wait for port 0, which tells how to read their speeds.
        if port.is_management() {
            self.ask_about_ports(node, &route);
            return;
        }

        port_info::read_link(port, info, access.speed_fields);
        if on_switch && wire::port_info::PARTITION_ENFORCEMENT.get(info) != 0 {
            access.enforcing_ports.push(port.number);
        }

        let shows_qdr = port.rate.is_some_and(|rate| rate.speed == Speed::Qdr);
        let is_unexplored = port_info::has_link(port) && port.peer.is_none();

        // FDR10 passes for QDR in PortInfo.
        if shows_qdr && self.subnet.topology[node].vendor_id == MELLANOX_VENDOR_ID {
            self.ask(&route, Question::MellanoxPortInfo(id));
        }

        // No adapter but our own sends a directed route onwards.
        if is_unexplored && (on_switch || id == ORIGIN) {
            if route.len() == MAX_HOPS {
                self.note_gap(node, "is as far as a directed route can reach");
            } else {
                self.ask(&self.subnet.route_through(id), Question::Neighbour(id));
            }
        }
    }

    fn ask_about_ports(&mut self, switch: NodeId, route: &Route) {
        for number in 1..=self.subnet.topology[switch].port_count {
            let port = self.subnet.topology.port(switch, number);
            self.ask(route, Question::PortInfo(port));
        }
    }

    fn learn_neighbour(&mut self, neighbour: Neighbour) {
        let topology = &self.subnet.topology;
        let near = &topology[neighbour.from];
        let guid = Guid(node_info::NODE_GUID.get(&neighbour.info));

        if neighbour.port_number() == 0 || topology.check_size().is_err() {
            self.note_gap(near.node, "has a neighbour whose NodeInfo makes no sense");
            return;
        }
        if self.duplicate_switches.contains(&guid) {
            self.postponed.push_back(neighbour);
            return;
        }
        let Some(known) = topology.find(&guid.into()) else {
            self.add_neighbour(&neighbour);
            return;
        };

        // The cable may have been followed from its other end meanwhile.
        if near.peer.is_some() && near.peer == topology[known].port(neighbour.port_number()) {
            return;
        }

        if self.could_be(&neighbour, known) {
            self.connect(&neighbour, known);
        } else if topology[known].is_switch() {
            self.duplicate_switches.insert(guid);
        } else {
            self.add_duplicate(&neighbour);
        }
    }

    /// Whether the neighbour can be the known node with its GUID, and need not be a duplicate.
    fn could_be(&self, neighbour: &Neighbour, known: NodeId) -> bool {
        let topology = &self.subnet.topology;
        let node = &topology[known];
        let kind = NodeKind::from_code(node_info::NODE_TYPE.get(&neighbour.info));

        if kind != Some(node.kind) || neighbour.port_number() > node.port_count {
            return false;
        }

        node.port(neighbour.port_number()).is_none_or(|port| {
            topology[port].peer.is_none() && topology[port].state != Some(PortState::Down)
        })
    }

    fn add_duplicate(&mut self, neighbour: &Neighbour) {
        self.duplicates_found += 1;

        if self.duplicates_found <= MAX_DUPLICATES {
            self.add_neighbour(neighbour);
        }
    }

    fn add_neighbour(&mut self, neighbour: &Neighbour) {
        let route = self.subnet.route_through(neighbour.from);
        let node = self.add_node(&neighbour.info, route);
        self.connect(neighbour, node);
    }

    /// Enters the cable to a neighbour, which is `node`.
    fn connect(&mut self, neighbour: &Neighbour, node: NodeId) {
        let topology = &mut self.subnet.topology;
        let far_port = topology.port(node, neighbour.port_number());
        let connected = topology.connect(neighbour.from, far_port);

        if connected && !topology[node].is_switch() {
            let route = self.subnet.route_through(neighbour.from);
            self.add_end_port(node, &neighbour.info, &route);
        }
    }

    fn add_node(&mut self, info: &[u8], route: Route) -> NodeId {
        let node = self.subnet.add_node(info, route.clone());

        if self.subnet.topology[node].is_switch() {
            self.add_addressed_port(node, 0, info, &route);
            self.ask(&route, Question::SwitchInfo(node));
        }
        self.ask(&route, Question::Description(node));

        node
    }

    /// Adds the port by which an adapter or a router was reached.
    fn add_end_port(&mut self, node: NodeId, info: &[u8], route: &Route) {
        let number = node_info::LOCAL_PORT.get(info) as u8;
        self.add_addressed_port(node, number, info, route);
    }

    /// Adds the port whose GUID a NodeInfo gives, and asks about it.
    fn add_addressed_port(&mut self, node: NodeId, number: u8, info: &[u8], route: &Route) {
        let port = self.subnet.topology.port(node, number);
        let guid = Guid(node_info::PORT_GUID.get(info));

        self.subnet.topology.set_port_guid(port, guid);
        self.ask(route, Question::PortInfo(port));
    }
}

/// Whether the switch has a port that may hold a cable which the walk did not follow.
fn has_unread_port(topology: &Topology, switch: NodeId) -> bool {
    let switch = &topology[switch];

    (1..=switch.port_count).any(|number| match switch.port(number) {
        Some(port) => topology[port].state.is_none() && topology[port].peer.is_none(),
        None => true,
    })
}
