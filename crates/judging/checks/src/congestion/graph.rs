//! The ports as a graph of queues: which can feed which, and which are alike.

use fabtop_engine::View;
use fabtop_model::{Family, NodeId, PortId, Topology};
use fabtop_routing::Exits;
use fabtop_topology::shape::Levels;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Where a port sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// From an adapter into the fabric.
    FromHost,
    /// From a switch to an adapter.
    ToHost,
    /// To a higher level of a fat-tree.
    Up,
    /// To a lower level of a fat-tree.
    Down,
    /// To another switch of any other design, or to something unknown.
    Across,
}

/// Ports of one tier do the same job, so they can be compared with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tier {
    /// The level of the port's switch, which is 1 for a leaf.
    pub level: u32,
    pub direction: Direction,
}

/// What the search asks about one port again and again.
struct Link {
    tier: Tier,
    peer: Option<PortId>,
    /// The bytes a second that it can carry.
    capacity: Option<f64>,
}

#[derive(Default)]
pub struct Graph {
    pub topology: Arc<Topology>,
    pub has_static_routes: bool,
    /// How many ports have a cable.
    pub cabled_ports: usize,
    /// The ports whose traffic comes down a fat-tree and goes up again, as a deadlock shows.
    pub turns: BTreeSet<PortId>,
    /// By port.
    links: Vec<Link>,
    /// By node, the ports that send into it. An adapter forwards nothing, and has none.
    inputs: Vec<Vec<PortId>>,
    /// By port, where static routes send its traffic next.
    exits: Vec<OnceCell<Exits>>,
}

impl Graph {
    pub fn new(view: &View) -> Graph {
        let topology = view.topology;
        let levels = Levels::of(topology);
        let shape = view.shape();
        let is_fat_tree = matches!(&*shape, Some(shape) if shape.kind == Family::FatTree);

        let mut links = Vec::with_capacity(topology.ports().len());
        for port in topology.port_ids() {
            let link_rate = topology.link_rate(port);
            let of_link = link_rate.and_then(|rate| rate.bytes_per_second());
            let of_peer = || topology[topology[port].peer?].capacity();

            links.push(Link {
                tier: Tier {
                    level: levels.level(topology[port].node),
                    direction: direction(topology, is_fat_tree.then_some(&levels), port),
                },
                peer: topology[port].peer,
                capacity: of_link.or(topology[port].capacity()).or_else(of_peer),
            });
        }

        let mut inputs = vec![Vec::new(); topology.nodes().len()];
        for switch in topology.switches() {
            let peers = topology[switch]
                .ports()
                .filter_map(|port| topology[port].peer);
            inputs[switch.index()] = peers.collect();
        }

        let has_static_routes = topology.adaptive == Some(false) && topology.has_routes();
        let routed_ports = if has_static_routes { links.len() } else { 0 };

        Graph {
            topology: topology.clone(),
            has_static_routes,
            cabled_ports: 2 * topology.links().count(),
            turns: BTreeSet::new(),
            links,
            inputs,
            exits: vec![OnceCell::new(); routed_ports],
        }
    }

    pub fn tier(&self, port: PortId) -> Tier {
        self.links[port.index()].tier
    }

    pub fn direction(&self, port: PortId) -> Direction {
        self.tier(port).direction
    }

    pub fn peer(&self, port: PortId) -> Option<PortId> {
        self.links[port.index()].peer
    }

    /// The bytes a second that the port's link can carry.
    pub fn capacity(&self, port: PortId) -> Option<f64> {
        self.links[port.index()].capacity
    }

    /// The ports that send into a switch.
    pub fn inputs(&self, switch: NodeId) -> &[PortId] {
        &self.inputs[switch.index()]
    }

    /// The ports that send into the switch that has `output`.
    pub fn inputs_beside(&self, output: PortId) -> &[PortId] {
        self.inputs(self.topology[output].node)
    }

    /// Whether what `input` sends can leave the next switch by `output`.
    #[inline]
    pub fn feeds(&self, input: PortId, output: PortId) -> bool {
        if self.peer(input) == Some(output) {
            return false;
        }

        if self.has_static_routes {
            let after_input = || Exits::after(&self.topology, input);
            let exits = self.exits[input.index()].get_or_init(after_input);
            return exits.has(self.topology[output].number);
        }

        // Traffic that has come down a fat-tree does not go up again.
        self.direction(input) != Direction::Down
            || self.direction(output) != Direction::Up
            || self.turns.contains(&input)
    }
}

fn direction(topology: &Topology, fat_tree: Option<&Levels>, port: PortId) -> Direction {
    if !topology.node_of(port).is_switch() {
        return Direction::FromHost;
    }
    let Some(peer) = topology[port].peer else {
        return Direction::Across;
    };
    if !topology.node_of(peer).is_switch() {
        return Direction::ToHost;
    }

    match fat_tree {
        Some(levels) if levels.goes_up(topology, port) => Direction::Up,
        Some(levels) if levels.goes_up(topology, peer) => Direction::Down,
        _ => Direction::Across,
    }
}
