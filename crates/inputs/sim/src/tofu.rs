//! All that is special about TofuD: its topology, its nodes, its routes and its counters.
//!
//! The network knows only switches, hosts, tables and lanes. So each router is a switch, and its
//! node is a host on an eleventh port, which has no counters and which no reader ever sees.
//!
//! Packets take the axes in the order X, Y, Z, A, C, B. A path that crosses the end of the X or the
//! Z ring takes the odd channel on that ring. The B ring is a triangle, so it needs no such
//! dateline. Channels 2 and 3 are a second pair, for flows that ask for service level 8.

use crate::counter_model::{Activity, CounterModel};
use crate::scenario::Scenario;
use fabtop_model::tofu::{self, Coordinates};
use fabtop_model::{Counter, Lft, Lid, NodeId, NodeKind, Sl2Vl, Topology};
use std::sync::Arc;

/// The network interfaces of one node, each as fast as a link.
pub const INTERFACES: u8 = 6;

/// The largest size of the axes X, Y and Z.
pub const MAX_AXIS_SIZE: usize = 32;

/// The sizes of the axes A, B and C, which every machine shares.
const GROUP_EXTENT: [u8; 3] = [2, 3, 2];

/// The port that stands for all of a router's network interfaces.
const NODE_PORT: u8 = 11;

const LINK_GBPS: f32 = 54.4;
const PACKET_BYTES: f64 = 1984.0;
const FLIT_BYTES: f64 = 16.0;
const VIRTUAL_CHANNELS: usize = 4;

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;
const A: usize = 3;
const B: usize = 4;
const C: usize = 5;
const ROUTING_ORDER: [usize; 6] = [X, Y, Z, A, C, B];
const DATELINE_AXES: [usize; 2] = [X, Z];

/// The bit of the service level that asks for the second pair of channels.
const SECOND_PAIR_BIT: usize = 1 << 3;

/// The routers of a machine with these sizes along X, Y and Z.
pub fn topology(size: [usize; 3]) -> Topology {
    let [x, y, z] = size.map(|size| size as u8);
    let [a, b, c] = GROUP_EXTENT;
    let extent = [x, y, z, a, b, c];

    let mut topology = Topology::default();
    for index in 0..volume(extent) {
        tofu::add_router(&mut topology, tofu::identity(position(index, extent)));
    }

    topology.extent = Some(extent);
    topology.add_implied_cables();
    topology
}

fn volume(extent: Coordinates) -> usize {
    extent.into_iter().map(usize::from).product()
}

/// The coordinates of the router with this index, where X counts fastest.
fn position(index: usize, extent: Coordinates) -> Coordinates {
    let mut position = Coordinates::default();
    let mut rest = index;

    for (coordinate, size) in position.iter_mut().zip(extent.map(usize::from)) {
        *coordinate = (rest % size) as u8;
        rest /= size;
    }

    position
}

/// Whether the topology is a TofuD machine's.
pub fn has_routers(topology: &Topology) -> bool {
    let mut nodes = topology.nodes().iter();
    nodes.any(|node| tofu::is_router(&node.id))
}

/// Routers that do not fill a box, so that dimension order does not join them all.
#[derive(Debug, thiserror::Error)]
#[error("only a whole box of TofuD routers can be simulated; try --topology tofu:3x2x1")]
pub struct IncompleteBox;

/// Gives each router its node, and its routes to all other nodes.
pub fn add_nodes_and_routes(topology: &mut Topology) -> Result<(), IncompleteBox> {
    let machine = Machine::of(topology)?;
    let sl2vl = Arc::new(sl2vl());

    for router in &machine.routers {
        let mut lft = Lft::default();
        let mut path_sls = vec![0; machine.routers.len() + 1];

        for other in &machine.routers {
            lft.set(other.lid, machine.output(router.position, other.position));
            path_sls[usize::from(other.lid.0)] = machine.path_sl(router.position, other.position);
        }

        topology[router.switch].lft = Some(Arc::new(lft));
        topology[router.switch].sl2vl = Some(sl2vl.clone());

        let node = add_node(topology, router);
        topology[node].path_sls = Some(path_sls.into());
    }

    Ok(())
}

fn add_node(topology: &mut Topology, router: &Router) -> NodeId {
    let name = topology[router.switch].id.to_string();
    let node = topology.node(format!("{name}/node"), NodeKind::Adapter);
    topology[node].description = name;

    let router_port = topology.port(router.switch, NODE_PORT);
    let node_port = topology.port(node, 1);
    topology.connect(router_port, node_port);
    topology[node_port].lid = Some(router.lid);

    for port in [router_port, node_port] {
        topology[port].stated_gbps = Some(f32::from(INTERFACES) * LINK_GBPS);
    }

    node
}

/// The tables that every router shares. A channel depends only on the output's axis.
fn sl2vl() -> Sl2Vl {
    let mut sl2vl = Sl2Vl::default();

    for (axis, (forward_port, backward_port)) in tofu::AXIS_PORTS.into_iter().enumerate() {
        let channels = std::array::from_fn(|sl| virtual_channel(sl, axis));

        for input in 0..=NODE_PORT {
            sl2vl.set(input, forward_port, channels);
            sl2vl.set(input, backward_port, channels);
        }
    }

    sl2vl
}

fn virtual_channel(sl: usize, axis: usize) -> u8 {
    let first_of_pair = if sl & SECOND_PAIR_BIT == 0 { 0 } else { 2 };
    let crosses_dateline = DATELINE_AXES.contains(&axis) && sl & (1 << axis) != 0;

    first_of_pair + u8::from(crosses_dateline)
}

struct Router {
    switch: NodeId,
    position: Coordinates,
    /// The LID that its node is given.
    lid: Lid,
}

/// A whole box of routers.
struct Machine {
    routers: Vec<Router>,
    extent: Coordinates,
}

impl Machine {
    fn of(topology: &Topology) -> Result<Machine, IncompleteBox> {
        let mut routers = Vec::new();
        let mut extent = [1; 6];

        for switch in topology.node_ids() {
            let Some(position) = tofu::coordinates(&topology[switch].id) else {
                continue;
            };

            for (size, coordinate) in extent.iter_mut().zip(position) {
                *size = (coordinate + 1).max(*size);
            }
            routers.push(Router {
                switch,
                position,
                lid: Lid((routers.len() + 1) as u16),
            });
        }

        if routers.len() != volume(extent) {
            return Err(IncompleteBox);
        }

        Ok(Machine { routers, extent })
    }

    /// The number of the port by which a router sends to a node.
    fn output(&self, from: Coordinates, to: Coordinates) -> u8 {
        let mut axes = ROUTING_ORDER.into_iter();
        let Some(axis) = axes.find(|&axis| from[axis] != to[axis]) else {
            return NODE_PORT;
        };

        let (forward_port, backward_port) = tofu::AXIS_PORTS[axis];
        if self.goes_forward(from, to, axis) {
            forward_port
        } else {
            backward_port
        }
    }

    /// The service level has bit `axis` set if the path crosses that axis's dateline.
    fn path_sl(&self, from: Coordinates, to: Coordinates) -> u8 {
        let mut sl = 0;

        for axis in DATELINE_AXES {
            let crosses_dateline = if self.goes_forward(from, to, axis) {
                to[axis] < from[axis]
            } else {
                to[axis] > from[axis]
            };
            if crosses_dateline {
                sl |= 1 << axis;
            }
        }

        sl
    }

    fn goes_forward(&self, from: Coordinates, to: Coordinates, axis: usize) -> bool {
        let size = self.extent[axis];
        let is_ring = tofu::WRAPS[axis] && size > 2;
        if !is_ring {
            return to[axis] > from[axis];
        }

        let forward_hops = (to[axis] + size - from[axis]) % size;
        forward_hops * 2 <= size
    }
}

/// A router's port, which counts the cycles without credit for each virtual channel alone.
pub struct Tofu;

impl CounterModel for Tofu {
    fn counters(&self, _: &Scenario) -> Vec<Counter> {
        tofu::counters()
    }

    fn rises(&self, activity: &Activity) -> Vec<f64> {
        let mut rises = vec![0.0; VIRTUAL_CHANNELS];
        for (cycles, channel) in rises.iter_mut().zip(activity.channels) {
            *cycles = activity.share(channel.starved) * tofu::CLOCK_HZ;
        }

        for bytes in [activity.sent_bytes(), activity.received_bytes()] {
            rises.push(bytes / PACKET_BYTES);
            rises.push(bytes / FLIT_BYTES);
        }

        rises
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_routing::Audit;

    #[test]
    fn routes_join_all_nodes_without_a_credit_loop() {
        let mut topology = topology([4, 1, 1]);

        add_nodes_and_routes(&mut topology).unwrap();

        let audit = Audit::of(&topology);
        assert_eq!(audit.arrived(), 48 * 47);
        assert_eq!(audit.detours, 0);
        assert_eq!(audit.loops.len(), 0);
    }

    #[test]
    fn a_path_across_the_end_of_a_ring_takes_the_odd_channel_on_that_ring_alone() {
        let machine = Machine::of(&topology([4, 2, 1])).unwrap();

        let sl = machine.path_sl([3, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0]);

        assert_eq!(virtual_channel(sl.into(), X), 1);
        assert_eq!(virtual_channel(sl.into(), Y), 0);
    }

    #[test]
    fn routers_that_do_not_fill_a_box_are_refused() {
        let mut topology = topology([1, 1, 1]);
        tofu::add_router(&mut topology, tofu::identity([1, 0, 0, 0, 0, 0]));

        assert!(add_nodes_and_routes(&mut topology).is_err());
    }
}
