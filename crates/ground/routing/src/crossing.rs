//! Which hosts' routes cross one link.

use crate::walk::output_port;
use fabtop_model::{Lid, NodeId, PortId, Topology};

/// The hosts at the two ends of the routes that leave by one port.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crossing {
    /// The hosts' ports that send through it.
    pub sources: Vec<PortId>,
    /// The hosts' ports that are reached through it.
    pub destinations: Vec<PortId>,
}

/// Finds the hosts whose routes leave a switch by `port`.
pub fn crossing(topology: &Topology, port: PortId) -> Crossing {
    let switch = topology[port].node;
    let mut is_source = vec![false; topology.ports().len()];
    let mut destinations = Vec::new();

    for destination in topology.host_ports() {
        let mut has_source = false;

        for lid in topology[destination].lids() {
            if output_port(topology, switch, lid) == Ok(port) {
                has_source |= mark_sources(topology, switch, destination, lid, &mut is_source);
            }
        }

        if has_source {
            destinations.push(destination);
        }
    }

    let sources = topology.port_ids().filter(|port| is_source[port.index()]);
    Crossing {
        sources: sources.collect(),
        destinations,
    }
}

/// Marks the hosts whose routes to `lid` reach `start`, and returns whether there are any.
fn mark_sources(
    topology: &Topology,
    start: NodeId,
    destination: PortId,
    lid: Lid,
    is_source: &mut [bool],
) -> bool {
    let mut has_source = false;
    let mut pending = vec![start];

    // The bound ends the search where the tables route in a circle.
    for _ in 0..topology.nodes().len() {
        let Some(switch) = pending.pop() else {
            break;
        };

        let inputs = topology[switch].ports();
        for sender in inputs.filter_map(|input| topology[input].peer) {
            if sender == destination {
                continue;
            }

            let node = topology[sender].node;
            if topology[node].is_host_adapter() {
                is_source[sender.index()] = true;
                has_source = true;
            } else if output_port(topology, node, lid) == Ok(sender) {
                pending.push(node);
            }
        }
    }

    has_source
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{misroute, port, two_leaves};

    fn ports(topology: &Topology, names: [&str; 2]) -> [PortId; 2] {
        names.map(|name| port(topology, name))
    }

    #[test]
    fn an_uplink_carries_its_leafs_hosts_to_the_others() {
        let topology = two_leaves();

        let found = crossing(&topology, port(&topology, "leaf01[3]"));

        assert_eq!(found.sources, ports(&topology, ["node001", "node002"]));
        assert_eq!(found.destinations, ports(&topology, ["node003", "node004"]));
    }

    #[test]
    fn tables_that_route_in_a_circle_do_not_hang_the_search() {
        let mut topology = two_leaves();
        misroute(&mut topology, "spine01", "node003", 1);

        let found = crossing(&topology, port(&topology, "leaf01[3]"));

        assert_eq!(found.sources, ports(&topology, ["node001", "node002"]));
    }
}
