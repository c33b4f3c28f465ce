//! Comparing a link with its likes, for the checks that have no other standard to hold it to.

use fabtop_engine::View;
use fabtop_model::{Node, NodeKind, Port, PortId, PortState, Topology};
use std::collections::BTreeMap;

/// Fewer links than this set no standard.
const MIN_AGREEING: usize = 3;

/// No adapter has more sockets than this.
const MAX_WHOLE_PORTS: u8 = 2;

/// One port for each link: one end of each cable, and each port whose far end is not known.
pub fn one_end_each(topology: &Topology) -> impl Iterator<Item = PortId> + '_ {
    topology.port_ids().filter(|&port| {
        let is_first_end = topology[port].peer.is_none_or(|peer| port < peer);
        is_first_end && !topology[port].is_management()
    })
}

/// The port, and the far end of its cable if that is known.
pub fn ends(topology: &Topology, port: PortId) -> impl Iterator<Item = &Port> {
    let ends = [port].into_iter().chain(topology[port].peer);
    ends.map(|end| &topology[end])
}

/// The rate of a link that has only a figure in Gb/s, which is the lower of what its ends say.
pub fn stated_gbps(topology: &Topology, port: PortId) -> Option<f64> {
    if topology.link_rate(port).is_some() {
        return None;
    }

    let stated = ends(topology, port).filter_map(Port::nominal_gbps);
    stated.min_by(f64::total_cmp)
}

/// Whether the link is one plane of a cable, at an adapter or between the chips of two switches.
pub fn is_plane(topology: &Topology, port: PortId) -> bool {
    let Some(peer) = topology[port].peer else {
        return topology.is_plane(port);
    };

    // An adapter that is down to its last plane shows them only by its number of ports.
    let nodes = [port, peer].map(|end| topology.node_of(end));
    let has_planes = |node: &&Node| {
        node.is_plane_chip() || node.is_host_adapter() && node.port_count > MAX_WHOLE_PORTS
    };
    let is_at_chip = nodes.iter().any(|node| node.is_plane_chip());

    is_at_chip && nodes.iter().all(has_planes) || topology.is_plane(port) || topology.is_plane(peer)
}

/// What links must have in common to be alike.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LinkClass<'a> {
    /// A storage subnet may well be slower than a compute subnet of the same devices.
    subnet: Option<usize>,
    /// One model of adapter may run whole ports here, and planes there.
    is_plane: bool,
    /// The devices at its known ends, in order.
    devices: [Option<Device<'a>>; 2],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Device<'a> {
    kind: NodeKind,
    is_aggregation: bool,
    device_id: u16,
    model: Option<&'a str>,
}

impl Device<'_> {
    fn of(node: &Node) -> Device<'_> {
        Device {
            kind: node.kind,
            is_aggregation: node.is_aggregation(),
            device_id: node.device_id,
            model: node.model.as_deref(),
        }
    }
}

/// The links that are up and have a rate, by one end each, in groups of likes.
///
/// Links are alike if they join the same kinds and models of device in the same subnet.
pub fn groups(view: &View) -> Vec<Vec<PortId>> {
    let topology = view.topology;
    let subnet_of_switch = subnet_of_each_switch(view);
    let mut groups: BTreeMap<LinkClass, Vec<PortId>> = BTreeMap::new();

    for port in one_end_each(topology) {
        if topology.link_rate(port).is_none() || topology[port].state == Some(PortState::Down) {
            continue;
        }

        let subnet = ends(topology, port).find_map(|end| subnet_of_switch[end.node.index()]);

        let device_at = |end| Device::of(topology.node_of(end));
        let mut devices = [Some(device_at(port)), topology[port].peer.map(device_at)];
        devices.sort();

        let class = LinkClass {
            subnet,
            is_plane: is_plane(topology, port),
            devices,
        };
        groups.entry(class).or_default().push(port);
    }

    groups.into_values().collect()
}

/// For each node that is a switch, the index of its subnet.
fn subnet_of_each_switch(view: &View) -> Vec<Option<usize>> {
    let mut by_node = vec![None; view.topology.nodes().len()];

    for (index, subnet) in view.subnets().iter().enumerate() {
        for switch in subnet.topology.switches() {
            if let Some(node) = view.topology.find(&subnet.topology[switch].id) {
                by_node[node.index()] = Some(index);
            }
        }
    }

    by_node
}

/// The value that at least four in five have, or three of four.
pub fn usual<T: Ord + Copy>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();

    let commonest = values.chunk_by(T::eq).max_by_key(|run| run.len())?;

    // The added one rounds in favour of small groups.
    let is_four_in_five = commonest.len() * 5 + 1 >= values.len() * 4;
    (is_four_in_five && commonest.len() >= MIN_AGREEING).then_some(commonest[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usual_value_needs_a_clear_majority_of_at_least_three() {
        assert_eq!(usual([7, 7, 7, 1]), Some(7));
        assert_eq!(usual([7, 7, 7, 1, 1]), None);
        assert_eq!(usual([7, 7]), None);
    }
}
