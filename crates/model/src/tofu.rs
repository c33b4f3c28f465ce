//! TofuD's ports, counters and 6D topology.

use crate::{Counter, Identity, Kind, LinkLayer, NodeId, PortId, Rate, Role, Speed, Topology, Unit};
use std::collections::HashMap;

/// x, y, z, a, b, c.
pub type Coordinates = [u8; 6];

pub const CLOCK_HZ: f64 = 425e6;
pub const RATE: Rate = Rate { width: 2, speed: Speed::Tofu };
pub const FUGAKU: Coordinates = [24, 23, 24, 2, 3, 2];
/// Whether each axis is a ring.
pub const WRAPS: [bool; 6] = [true, false, true, false, true, false];
/// By port number, from 1.
pub const PORT_NAMES: [&str; 10] = ["A", "C", "B-", "B+", "X-", "X+", "Y-", "Y+", "Z-", "Z+"];
/// For each axis, the port towards the next coordinate and the port at which that cable arrives.
pub const AXIS_PORTS: [(u8, u8); 6] = [(6, 5), (8, 7), (10, 9), (1, 1), (4, 3), (2, 2)];
/// The slot of `pa` that holds each of [`counters`].
pub const SLOTS: [usize; 8] = [0, 1, 2, 3, 6, 7, 16, 17];

pub fn port_name(number: u8) -> &'static str {
    PORT_NAMES.get(usize::from(number).wrapping_sub(1)).unwrap_or(&"?")
}

pub fn counters() -> Vec<Counter> {
    let counter = |name: &str, role, unit, scale| Counter { role, unit, scale, ..Counter::plain(name) };
    let lanes = (0..4).map(|lane| {
        counter(&format!("zero_credit_cycles_vc{lane}"), Role::LaneStall(lane), Unit::Seconds, 1.0 / CLOCK_HZ)
    });
    let traffic = [
        counter("tofu_sent_packets", Role::SentPackets, Unit::Packets, 1.0),
        counter("tofu_sent_data", Role::SentBytes, Unit::Bytes, 16.0),
        counter("tofu_received_packets", Role::ReceivedPackets, Unit::Packets, 1.0),
        counter("tofu_received_data", Role::ReceivedBytes, Unit::Bytes, 16.0),
    ];
    lanes.chain(traffic).collect()
}

/// Six numbers, split by dots, commas or white space.
pub fn parse(text: &str) -> Option<Coordinates> {
    let parts = text.split(|c: char| c == '.' || c == ',' || c.is_whitespace()).filter(|part| !part.is_empty());
    let at: Coordinates = parts.map(|part| part.parse().ok()).collect::<Option<Vec<u8>>>()?.try_into().ok()?;
    at.iter().zip([32, 32, 32, 2, 3, 2]).all(|(&value, end)| value < end).then_some(at)
}

/// The sizes of X, Y and Z.
pub fn parse_extent(text: &str) -> Option<Coordinates> {
    let sizes = text.split([',', 'x']).map(|size| size.parse().ok().filter(|size| (1..=32).contains(size)));
    let [x, y, z] = sizes.collect::<Option<Vec<u8>>>()?.try_into().ok()?;
    Some([x, y, z, 2, 3, 2])
}

pub fn identity(at: Coordinates) -> Identity {
    Identity::Named(format!("tofu:{}", at.map(|value| value.to_string()).join(".")))
}

pub fn is_router(identity: &Identity) -> bool {
    matches!(identity, Identity::Named(name) if name.starts_with("tofu:") || name.ends_with("/tofu"))
}

pub fn coordinates(identity: &Identity) -> Option<Coordinates> {
    let Identity::Named(name) = identity else { return None };
    parse(name.strip_prefix("tofu:")?)
}

/// Adds a router with its ten ports.
pub fn add_router(topology: &mut Topology, identity: Identity) -> (NodeId, [PortId; 10]) {
    let node = topology.node(identity, Kind::Switch);
    let ports = std::array::from_fn(|at| {
        let port = topology.port(node, at as u8 + 1);
        (topology[port].link_layer, topology[port].rate) = (LinkLayer::Tofu, Some(RATE));
        port
    });
    (node, ports)
}

/// Cables the routers that are neighbours, in a machine of Fugaku's size unless the topology states another.
pub fn connect(topology: &mut Topology) {
    let extent = topology.tofu_extent.unwrap_or(FUGAKU);
    let routers: HashMap<Coordinates, NodeId> =
        topology.node_ids().filter_map(|node| Some((coordinates(&topology[node].id)?, node))).collect();
    for (at, &node) in &routers {
        for (axis, (out, back)) in AXIS_PORTS.into_iter().enumerate() {
            let mut next = *at;
            next[axis] += 1;
            if WRAPS[axis] && next[axis] == extent[axis] && extent[axis] > 2 {
                next[axis] = 0;
            }
            if let Some((a, b)) =
                routers.get(&next).and_then(|&far| topology[node].port(out).zip(topology[far].port(back)))
            {
                topology.connect(a, b);
            }
        }
    }
}
