//! Fujitsu's TofuD: a router in each host, with ten ports on a mesh and torus of six dimensions.

use super::kind::{Advice, FabricKind, FixedShape, Queueing};
use crate::{
    Counter, Family, Identity, LinkLayer, Node, NodeId, NodeKind, PortId, Rate, Role, Speed,
    Topology, Unit,
};
use std::collections::HashMap;

/// A router's place along the axes X, Y, Z, A, B and C.
pub type Coordinates = [u8; 6];

/// The clock whose cycles the stall counters count.
pub const CLOCK_HZ: f64 = 425e6;

/// The rate of every link.
pub const RATE: Rate = Rate {
    width: 2,
    speed: Speed::Tofu,
};

/// The size of Fugaku along each axis.
pub const FUGAKU: Coordinates = [24, 23, 24, 2, 3, 2];

/// The largest size that each axis can have.
const MAX_EXTENT: Coordinates = [32, 32, 32, 2, 3, 2];

/// Whether each axis is a ring.
pub const WRAPS: [bool; 6] = [true, false, true, false, true, false];

/// The names of ports 1 to 10.
pub const PORT_NAMES: [&str; 10] = ["A", "C", "B-", "B+", "X-", "X+", "Y-", "Y+", "Z-", "Z+"];

/// For each axis, the port towards the next coordinate, and the port at which that cable arrives.
pub const AXIS_PORTS: [(u8, u8); 6] = [(6, 5), (8, 7), (10, 9), (1, 1), (4, 3), (2, 2)];

/// The slot of the driver's array `pa` that holds each of [`counters`].
pub const SLOTS: [usize; 8] = [0, 1, 2, 3, 6, 7, 16, 17];

/// The bytes in one count of the data counters.
const FLIT_BYTES: f64 = 16.0;

pub(super) struct Tofu;

impl FabricKind for Tofu {
    fn source_name(&self) -> &'static str {
        "tofu"
    }

    fn queueing(&self) -> Queueing {
        Queueing {
            stall_excludes_sending: false,
            switches_are_hosts: true,
        }
    }

    fn advice(&self) -> Advice {
        Advice {
            flapping: "report the link to the machine's operators.",
            out_of_view: "record the neighbouring nodes too, or ask who else runs there.",
            loss: "report the node to the machine's operators.",
            no_answer: "see whether the peer crashed, and else report it to the operators.",
            ..super::infiniband::ADVICE
        }
    }

    fn caveat(&self) -> Option<&'static str> {
        Some(
            "Provisional: what TofuD's counters count, and how its ports are wired, \
             is not verified on hardware.",
        )
    }

    fn fixed_rate(&self) -> Option<Rate> {
        Some(RATE)
    }

    fn fixed_shape(&self) -> Option<FixedShape> {
        Some(FixedShape {
            family: Family::Tofu,
            summary: "TofuD 6D mesh and torus",
        })
    }

    fn port_name(&self, number: u8) -> Option<&'static str> {
        Some(port_name(number))
    }

    fn port_group(&self, number: u8) -> Option<String> {
        let axis = port_name(number).trim_end_matches(['+', '-']);
        Some(format!("TofuD axis {axis}"))
    }

    /// The small axes A, B and C are folded into X, Y and Z.
    fn grid_position(&self, node: &Node) -> Option<[usize; 3]> {
        let [x, y, z, a, b, c] = coordinates(&node.id)?.map(usize::from);
        Some([2 * x + a, 3 * y + b, 2 * z + c])
    }

    fn add_implied_cables(&self, topology: &mut Topology) {
        connect(topology);
    }
}

/// The name of a port, or `?` for a number that no router has.
pub fn port_name(number: u8) -> &'static str {
    let index = usize::from(number).wrapping_sub(1);
    PORT_NAMES.get(index).unwrap_or(&"?")
}

/// The counters of one port.
pub fn counters() -> Vec<Counter> {
    let counter = |name: &str, role, unit, scale| Counter {
        role,
        unit,
        scale,
        ..Counter::plain(name)
    };
    let packets = |name, role| counter(name, role, Unit::Packets, 1.0);
    let data = |name, role| counter(name, role, Unit::Bytes, FLIT_BYTES);

    let mut counters = Vec::new();
    for channel in 0..4 {
        let name = format!("zero_credit_cycles_vc{channel}");
        let role = Role::LaneStall(channel);
        counters.push(counter(&name, role, Unit::Seconds, 1.0 / CLOCK_HZ));
    }

    counters.push(packets("tofu_sent_packets", Role::SentPackets));
    counters.push(data("tofu_sent_data", Role::SentBytes));
    counters.push(packets("tofu_received_packets", Role::ReceivedPackets));
    counters.push(data("tofu_received_data", Role::ReceivedBytes));
    counters
}

/// Reads six coordinates that are split by dots, commas or white space.
pub fn parse(text: &str) -> Option<Coordinates> {
    let is_separator = |letter: char| letter == '.' || letter == ',' || letter.is_whitespace();

    let mut numbers = Vec::new();
    for part in text.split(is_separator).filter(|part| !part.is_empty()) {
        numbers.push(part.parse::<u8>().ok()?);
    }

    let position: Coordinates = numbers.try_into().ok()?;
    let fits = (0..6).all(|axis| position[axis] < MAX_EXTENT[axis]);
    fits.then_some(position)
}

/// Reads the sizes of X, Y and Z, as in `24,23,24` or `24x23x24`.
pub fn parse_extent(text: &str) -> Option<Coordinates> {
    let sizes: Vec<&str> = text.split([',', 'x']).collect();
    if sizes.len() != 3 {
        return None;
    }

    let mut extent = MAX_EXTENT;
    for (axis, size) in sizes.into_iter().enumerate() {
        let allowed = 1..=MAX_EXTENT[axis];
        extent[axis] = size.parse().ok().filter(|size| allowed.contains(size))?;
    }

    Some(extent)
}

/// The identity of the router at `position`.
pub fn identity(position: Coordinates) -> Identity {
    let [x, y, z, a, b, c] = position;
    Identity::Named(format!("tofu:{x}.{y}.{z}.{a}.{b}.{c}"))
}

/// Whether the identity is a router's, with or without coordinates.
pub fn is_router(identity: &Identity) -> bool {
    match identity {
        Identity::Named(name) => name.starts_with("tofu:") || name.ends_with("/tofu"),
        Identity::Guid(_) => false,
    }
}

/// The coordinates in a router's identity.
pub fn coordinates(identity: &Identity) -> Option<Coordinates> {
    match identity {
        Identity::Named(name) => parse(name.strip_prefix("tofu:")?),
        Identity::Guid(_) => None,
    }
}

/// Adds a router, and returns it with its ten ports.
pub fn add_router(topology: &mut Topology, identity: Identity) -> (NodeId, [PortId; 10]) {
    let node = topology.node(identity, NodeKind::Switch);
    let ports = std::array::from_fn(|index| topology.port(node, index as u8 + 1));

    for port in ports {
        topology[port].link_layer = LinkLayer::Tofu;
        topology[port].rate = Some(RATE);
    }

    (node, ports)
}

/// Cables the routers that are neighbours.
///
/// The machine's size decides which are neighbours across the ends of a ring. It is Fugaku's
/// unless the topology states another.
pub fn connect(topology: &mut Topology) {
    let extent = topology.extent.unwrap_or(FUGAKU);

    let mut routers: HashMap<Coordinates, NodeId> = HashMap::new();
    for node in topology.node_ids() {
        if let Some(position) = coordinates(&topology[node].id) {
            routers.insert(position, node);
        }
    }

    for (&position, &node) in &routers {
        for (axis, (outgoing, incoming)) in AXIS_PORTS.into_iter().enumerate() {
            if let Some(&neighbour) = routers.get(&next_along(axis, position, extent))
                && let Some(near) = topology[node].port(outgoing)
                && let Some(far) = topology[neighbour].port(incoming)
            {
                topology.connect(near, far);
            }
        }
    }
}

fn next_along(axis: usize, mut position: Coordinates, extent: Coordinates) -> Coordinates {
    position[axis] += 1;

    // A ring of two would join the same pair twice.
    let is_ring = WRAPS[axis] && extent[axis] > 2;
    if is_ring && position[axis] == extent[axis] {
        position[axis] = 0;
    }

    position
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinates_must_be_six_and_inside_the_largest_machine() {
        assert_eq!(parse("3, 0, 7, 1, 2, 0"), Some([3, 0, 7, 1, 2, 0]));
        assert_eq!(parse("3.0.7.1.2"), None);
        assert_eq!(parse("3.0.7.2.2.0"), None);
    }

    #[test]
    fn the_extent_decides_whether_the_ends_of_a_ring_meet() {
        for (extent, links) in [("4x1x1", 1), ("5x1x1", 0)] {
            let mut topology = Topology::default();
            topology.extent = parse_extent(extent);
            add_router(&mut topology, identity([0, 0, 0, 0, 0, 0]));
            add_router(&mut topology, identity([3, 0, 0, 0, 0, 0]));

            topology.add_implied_cables();

            assert_eq!(topology.links().count(), links, "{extent}");
        }
    }

    #[test]
    fn a_router_is_a_switch_and_a_host_with_named_ports() {
        let mut topology = Topology::default();

        let (router, ports) = add_router(&mut topology, identity([1, 2, 3, 0, 0, 0]));

        assert!(topology.is_on_host(router));
        assert_eq!(topology.label(ports[5]), "tofu:1.2.3.0.0.0[X+]");
    }
}
