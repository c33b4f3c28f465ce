//! Where a switch sends a packet: by its table, adaptively, or in TofuD's dimension order.

use fabtop_model::shape::{Levels, neighbours};
use fabtop_model::{Kind, LaneMap, Lid, NodeId, PortId, Table, Topology, tofu};
use std::collections::VecDeque;
use std::sync::Arc;

/// The port that stands for all of a TofuD router's network interfaces. It has no counters.
pub const TOFU_INTERFACES: u8 = 11;
pub const NONE: u32 = u32::MAX;

pub struct Forwarding {
    /// By node: where its row of `exits` starts.
    rows: Vec<usize>,
    /// For each switch and host, the port to leave by.
    exits: Vec<u32>,
    /// By port: the uplinks that may stand in for it. Empty unless routing is adaptive.
    siblings: Vec<Vec<u32>>,
    /// By host, then by node: hops to the host's leaf.
    distances: Vec<Arc<[u8]>>,
    far: Vec<u32>,
}

impl Forwarding {
    pub fn new(topology: &Topology, hosts: &[PortId], adaptive: bool) -> Forwarding {
        let (mut rows, mut exits) = (vec![0; topology.nodes().len()], Vec::new());
        for node in topology.switches() {
            rows[node.index()] = exits.len();
            let exit =
                |&host: &PortId| topology[node].port(topology[node].table.as_ref()?.get(topology[host].lid?));
            exits.extend(
                hosts.iter().map(|host| {
                    exit(host).filter(|&port| topology[port].peer.is_some()).map_or(NONE, |port| port.0)
                }),
            );
        }
        let far = topology.port_ids().map(|port| topology.far_node(port).map_or(NONE, |node| node.0)).collect();
        let mut forwarding = Forwarding { rows, exits, siblings: Vec::new(), distances: Vec::new(), far };
        if adaptive {
            let levels = Levels::of(topology);
            let uplinks = |port| {
                topology
                    .node_of(port)
                    .ports()
                    .filter(|&other| levels.goes_up(topology, port) && levels.goes_up(topology, other))
                    .map(|other| other.0)
                    .collect()
            };
            forwarding.siblings = topology.port_ids().map(uplinks).collect();
            let mut by_leaf = std::collections::HashMap::new();
            let of_host = |&host: &PortId| {
                let leaf = topology.far_node(host).unwrap_or_default();
                by_leaf.entry(leaf).or_insert_with(|| distances(topology, leaf)).clone()
            };
            forwarding.distances = hosts.iter().map(of_host).collect();
        }
        forwarding
    }

    /// `backlog` ranks the ports among which an adaptive switch chooses.
    #[inline]
    pub fn exit(&self, switch: u32, host: u32, mut backlog: impl FnMut(u32) -> u32) -> u32 {
        let listed = self.exits[self.rows[switch as usize] + host as usize];
        let Some(siblings) = self.siblings.get(listed as usize) else { return listed };
        let distance = |port: u32| self.distances[host as usize][self.far[port as usize] as usize];
        siblings
            .iter()
            .copied()
            .filter(|&port| distance(port) <= distance(listed))
            .min_by_key(|&port| backlog(port))
            .unwrap_or(listed)
    }
}

fn distances(topology: &Topology, from: NodeId) -> Arc<[u8]> {
    let mut distance = vec![u8::MAX; topology.nodes().len()];
    let mut queue = VecDeque::from([(from, 0u8)]);
    while let Some((node, hops)) = queue.pop_front() {
        if hops < distance[node.index()] {
            distance[node.index()] = hops;
            queue.extend(neighbours(topology, node).map(|far| (far, hops + 1)));
        }
    }
    distance.into()
}

/// Gives each router its node, and routes in the order X, Y, Z, A, C, B.
///
/// A path that crosses the end of the X or Z ring takes the odd channel on that ring. The B ring is a triangle, so
/// it needs none. Channels 2 and 3 are a second pair, for flows that ask for service level 8.
pub fn route_tofu(topology: &mut Topology) -> Result<(), String> {
    let routers: Vec<(NodeId, tofu::Coordinates)> =
        topology.node_ids().filter_map(|node| Some((node, tofu::coordinates(&topology[node].id)?))).collect();
    let extent: [u8; 6] = std::array::from_fn(|axis| routers.iter().map(|(_, at)| at[axis] + 1).max().unwrap_or(1));
    if routers.len() != extent.iter().map(|&size| usize::from(size)).product::<usize>() {
        return Err("only a whole box of TofuD routers can be simulated; try --topology tofu:3x2x1".into());
    }
    let forward = |from: u8, to: u8, axis: usize| match tofu::WRAPS[axis] && extent[axis] > 2 {
        true => (to + extent[axis] - from) % extent[axis] * 2 <= extent[axis],
        false => to > from,
    };
    for (&(router, from), lid) in routers.iter().zip(1..) {
        let node = topology.node(format!("{}/node", topology[router].id), Kind::Adapter);
        topology[node].description = topology[router].id.to_string();
        let (inner, outer) = (topology.port(router, TOFU_INTERFACES), topology.port(node, 1));
        topology.connect(inner, outer);
        topology[outer].lid = Some(Lid(lid));
        // Six interfaces, each as fast as a link.
        [inner, outer].into_iter().for_each(|port| topology[port].stated_gbps = Some(6.0 * 54.4));
        let (mut table, mut levels, mut map) = (Table::default(), vec![0], LaneMap::default());
        for (&(_, to), lid) in routers.iter().zip(1..) {
            let axis = [0, 1, 2, 3, 5, 4].into_iter().find(|&axis| from[axis] != to[axis]);
            let port = |axis: usize| {
                if forward(from[axis], to[axis], axis) {
                    tofu::AXIS_PORTS[axis].0
                } else {
                    tofu::AXIS_PORTS[axis].1
                }
            };
            table.set(Lid(lid), axis.map_or(TOFU_INTERFACES, port));
            levels.push(
                [0, 2]
                    .map(|axis| {
                        u8::from(
                            from[axis] != to[axis]
                                && forward(from[axis], to[axis], axis) == (to[axis] < from[axis]),
                        ) << axis
                    })
                    .iter()
                    .sum(),
            );
        }
        for (axis, (plus, minus)) in tofu::AXIS_PORTS.into_iter().enumerate() {
            let lanes = std::array::from_fn(|level| ((level & 5) >> axis & 1 | level >> 3 << 1) as u8);
            (0..=TOFU_INTERFACES)
                .for_each(|input| [plus, minus].into_iter().for_each(|output| map.set(input, output, lanes)));
        }
        (topology[router].table, topology[router].lane_map) = (Some(Arc::new(table)), Some(Arc::new(map)));
        topology[node].path_levels = Some(levels.into());
    }
    Ok(())
}
