//! Walking the subnet by directed routes, asking nothing twice.

use crate::Error;
use crate::client::{Batch, Client, MAX_HOPS, Request, Route};
use crate::port_info::{self, SpeedFields};
use crate::wire::{self, attribute, mellanox_port_info, node_info, switch_info};
use fabtop_model::{Guid, NodeId, NodeKind, PortId, PortState, Problem, Speed, Topology};
use std::collections::{HashSet, VecDeque};

const MELLANOX: u32 = 0x2c9;
/// More nodes than this with one GUID are taken to be a walk in circles.
const MOST_TWINS: usize = 256;

/// What later queries need and the model has no place for.
#[derive(Clone, Default)]
pub struct Reach {
    pub route: Route,
    pub table_top: Option<u16>,
    /// Entries in each partition table: for a switch, in those of its cabled ports.
    pub partitions: u16,
    pub speeds: SpeedFields,
}

#[derive(Default)]
pub struct Subnet {
    pub topology: Topology,
    pub nodes: Vec<Reach>,
    /// Switch ports that filter by partition.
    pub enforcing: HashSet<PortId>,
    pub origin: Option<PortId>,
    pub problems: Vec<Problem>,
}

impl Subnet {
    pub fn route_to(&self, port: PortId) -> Route {
        self.route_in(&self.topology, port)
    }

    /// An adapter answers for a port only through that port.
    pub fn route_in(&self, topology: &Topology, port: PortId) -> Route {
        match topology[port].peer {
            Some(peer) if !topology.node_of(port).is_switch() && Some(port) != self.origin => {
                self.extended(&topology[peer])
            }
            _ => self.nodes[topology[port].node.index()].route.clone(),
        }
    }

    fn route_through(&self, port: PortId) -> Route {
        self.extended(&self.topology[port])
    }

    fn extended(&self, port: &fabtop_model::Port) -> Route {
        self.nodes[port.node.index()]
            .route
            .iter()
            .copied()
            .chain([port.number])
            .take(MAX_HOPS)
            .collect()
    }
}

enum Asked {
    /// NodeInfo of what lies beyond a port.
    Beyond(PortId),
    Description(NodeId),
    Switch(NodeId),
    Port(PortId),
    MellanoxPort(PortId),
}

struct Walk<'a> {
    subnet: Subnet,
    batch: Batch<'a, Asked>,
    /// Switch GUIDs known to be repeated. Cables to them are trusted only when seen from their side.
    repeated: &'a mut HashSet<Guid>,
    postponed: VecDeque<(PortId, [u8; 64])>,
    twins: usize,
}

pub fn discover(client: &mut Client) -> Result<Subnet, Error> {
    let own = client
        .ask(Request::directed(
            &Route::default(),
            attribute::NODE_INFO,
            0,
        ))
        .map_err(Error::LocalSilent)?;
    let mut repeated = HashSet::new();
    loop {
        let known = repeated.len();
        let subnet = Walk {
            subnet: Subnet::default(),
            batch: client.batch(),
            repeated: &mut repeated,
            postponed: VecDeque::new(),
            twins: 0,
        }
        .run(&own);
        // Two switches with one GUID may have been taken for one until the clash showed.
        if repeated.len() == known || known >= MOST_TWINS {
            return Ok(subnet);
        }
    }
}

impl Walk<'_> {
    fn run(mut self, own: &[u8]) -> Subnet {
        let node = self.add_node(own, Route::default());
        self.subnet.origin = Some(match self.subnet.topology[node].is_switch() {
            true => self.subnet.topology.port(node, 0),
            false => self
                .subnet
                .topology
                .port(node, node_info::LOCAL_PORT.get(own) as u8),
        });
        self.enter(node, own, &Route::default());
        loop {
            while let Some((asked, reply)) = self.batch.reply() {
                let reply = reply.map(|data| <[u8; 64]>::try_from(&data[..64]).unwrap_or([0; 64]));
                match (asked, reply) {
                    (asked, Ok(data)) => self.learn(asked, &data),
                    (Asked::Beyond(port), Err(_)) => self.subnet.topology[port].silent_peer = true,
                    (Asked::MellanoxPort(_), Err(_)) => {}
                    (Asked::Port(port), Err(failure)) => {
                        self.complain(self.subnet.topology[port].node, failure)
                    }
                    (Asked::Description(node) | Asked::Switch(node), Err(failure)) => {
                        self.complain(node, failure)
                    }
                }
            }
            let Some((from, info)) = self.postponed.pop_front() else {
                break;
            };
            if self.subnet.topology[from].peer.is_none() {
                self.add_twin(from, &info);
            }
        }
        let topology = &mut self.subnet.topology;
        for port in topology.port_ids() {
            topology[port].silent_peer &= topology[port].peer.is_none();
        }
        self.subnet.problems.dedup();
        self.subnet
    }

    fn complain(&mut self, node: NodeId, failure: impl std::fmt::Display) {
        self.subnet.problems.push(Problem::new(
            self.subnet.topology[node].name(),
            format!("{failure}, so it is only partly known"),
        ));
    }

    fn ask(&mut self, node: NodeId, route: &Route, attribute: u16, modifier: u8, asked: Asked) {
        self.batch.submit(
            Some(node),
            Request::directed(route, attribute, modifier.into()),
            asked,
        );
    }

    fn learn(&mut self, asked: Asked, data: &[u8; 64]) {
        let topology = &mut self.subnet.topology;
        match asked {
            Asked::Beyond(from) => self.arrive(from, data),
            Asked::Description(node) => {
                topology[node].description =
                    String::from_utf8_lossy(data.split(|&byte| byte == 0).next().unwrap_or(data))
                        .into();
            }
            Asked::Switch(node) => {
                topology[node].enhanced_port0 = switch_info::ENHANCED_PORT0.get(data) == 1;
                let reach = &mut self.subnet.nodes[node.index()];
                (reach.table_top, reach.partitions) = (
                    Some(switch_info::TABLE_TOP.get(data) as u16),
                    switch_info::PARTITIONS.get(data) as u16,
                );
            }
            Asked::Port(port) => self.learn_port(port, data),
            Asked::MellanoxPort(port) => {
                if let Some(rate) = topology[port]
                    .rate
                    .as_mut()
                    .filter(|_| mellanox_port_info::SPEED.get(data) & 1 == 1)
                {
                    rate.speed = Speed::Fdr10;
                }
            }
        }
    }

    fn learn_port(&mut self, port: PortId, info: &[u8]) {
        let route = self.subnet.route_to(port);
        let Subnet {
            topology,
            nodes,
            enforcing,
            origin,
            ..
        } = &mut self.subnet;
        let (node, number) = (topology[port].node, topology[port].number);
        let is_switch = topology[node].is_switch();
        if !is_switch || number == 0 {
            port_info::read_address(&mut topology[port], info);
            nodes[node.index()].speeds = SpeedFields::of(info);
        }
        if number == 0 {
            for number in 1..=self.subnet.topology[node].port_count {
                let port = self.subnet.topology.port(node, number);
                self.ask(
                    node,
                    &route,
                    attribute::PORT_INFO,
                    number,
                    Asked::Port(port),
                );
            }
            return;
        }
        port_info::read_link(&mut topology[port], info, nodes[node.index()].speeds);
        if is_switch && wire::port_info::ENFORCES_PARTITIONS.get(info) != 0 {
            enforcing.insert(port);
        }
        let forwards = is_switch || Some(port) == *origin;
        let unexplored = forwards
            && topology[port].state > Some(PortState::Down)
            && topology[port].peer.is_none();
        if topology[node].vendor_id == MELLANOX
            && topology[port]
                .rate
                .is_some_and(|rate| rate.speed == Speed::Qdr)
        {
            self.ask(
                node,
                &route,
                attribute::MELLANOX_PORT_INFO,
                number,
                Asked::MellanoxPort(port),
            );
        }
        if unexplored && route.len() == MAX_HOPS {
            self.complain(node, "is as far as a directed route can reach");
        } else if unexplored {
            self.batch.submit(
                None,
                Request::directed(&self.subnet.route_through(port), attribute::NODE_INFO, 0),
                Asked::Beyond(port),
            );
        }
    }

    fn arrive(&mut self, from: PortId, info: &[u8; 64]) {
        let (guid, number) = (
            Guid(node_info::GUID.get(info)),
            node_info::LOCAL_PORT.get(info) as u8,
        );
        let topology = &mut self.subnet.topology;
        if number == 0 || topology.check_size().is_err() {
            return self.complain(
                self.subnet.topology[from].node,
                "has a neighbour whose NodeInfo makes no sense",
            );
        }
        if self.repeated.contains(&guid) {
            return self.postponed.push_back((from, *info));
        }
        let Some(node) = topology.find(&guid.into()) else {
            return self.add_beyond(from, info);
        };
        // The cable may have been followed from its other end meanwhile.
        if topology[from].peer.is_some() && topology[from].peer == topology[node].port(number) {
            return;
        }
        let same = NodeKind::from_code(node_info::KIND.get(info)) == Some(topology[node].kind)
            && number <= topology[node].port_count;
        let free = topology[node].port(number).is_none_or(|port| {
            topology[port].peer.is_none() && topology[port].state != Some(PortState::Down)
        });
        if same && free {
            self.join(from, node, info);
        } else if topology[node].is_switch() {
            self.repeated.insert(guid);
        } else {
            self.add_twin(from, info);
        }
    }

    fn add_twin(&mut self, from: PortId, info: &[u8]) {
        self.twins += 1;
        if self.twins <= MOST_TWINS {
            self.add_beyond(from, info);
        }
    }

    fn add_beyond(&mut self, from: PortId, info: &[u8]) {
        let node = self.add_node(info, self.subnet.route_through(from));
        self.join(from, node, info);
    }

    fn join(&mut self, from: PortId, node: NodeId, info: &[u8]) {
        let port = self
            .subnet
            .topology
            .port(node, node_info::LOCAL_PORT.get(info) as u8);
        if self.subnet.topology.connect(from, port) && !self.subnet.topology[node].is_switch() {
            self.enter(node, info, &self.subnet.route_through(from));
        }
    }

    /// Asks about the port by which an adapter or router was reached.
    fn enter(&mut self, node: NodeId, info: &[u8], route: &Route) {
        if !self.subnet.topology[node].is_switch() {
            let number = node_info::LOCAL_PORT.get(info) as u8;
            let port = self.subnet.topology.port(node, number);
            self.subnet
                .topology
                .set_port_guid(port, Guid(node_info::PORT_GUID.get(info)));
            self.ask(node, route, attribute::PORT_INFO, number, Asked::Port(port));
        }
    }

    fn add_node(&mut self, info: &[u8], route: Route) -> NodeId {
        let topology = &mut self.subnet.topology;
        let kind = NodeKind::from_code(node_info::KIND.get(info)).unwrap_or_default();
        let id = topology.add_node(Guid(node_info::GUID.get(info)).into(), kind);
        let node = &mut topology[id];
        node.port_count = node_info::PORTS.get(info) as u8;
        node.system = Some(Guid(node_info::SYSTEM_GUID.get(info))).filter(|guid| guid.0 != 0);
        (node.vendor_id, node.device_id) = (
            node_info::VENDOR.get(info) as u32,
            node_info::DEVICE.get(info) as u16,
        );
        self.subnet.nodes.push(Reach {
            route: route.clone(),
            partitions: node_info::PARTITIONS.get(info) as u16,
            ..Reach::default()
        });
        if kind == NodeKind::Switch {
            let port = topology.port(id, 0);
            topology.set_port_guid(port, Guid(node_info::PORT_GUID.get(info)));
            self.ask(id, &route, attribute::PORT_INFO, 0, Asked::Port(port));
            self.ask(id, &route, attribute::SWITCH_INFO, 0, Asked::Switch(id));
        }
        self.ask(
            id,
            &route,
            attribute::NODE_DESCRIPTION,
            0,
            Asked::Description(id),
        );
        id
    }
}
