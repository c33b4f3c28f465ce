//! Equal-cost multipath routing, in which a hash of each flow picks among the shortest paths.
//!
//! All that one host sends to another is one flow. Each switch mixes its own id into the hash, so
//! that flows which met at one level can part at the next.

use super::forwarding::distances_by_host;
use super::parts::NONE;
use fabtop_model::{PortId, Topology};
use fastrand::Rng;
use std::sync::Arc;

/// A port that leads to another switch.
#[derive(Clone, Copy)]
struct NextHop {
    port: u32,
    far_node: u32,
}

/// The port that faces a host.
struct LastHop {
    switch: u32,
    port: u32,
}

/// The routes of an Ethernet fabric.
pub struct Ecmp {
    /// Indexed by node.
    next_hops: Vec<Vec<NextHop>>,
    /// Indexed by host.
    last_hops: Vec<Option<LastHop>>,
    /// For each host, the hops from each node to the host's leaf.
    distances: Vec<Arc<[u8]>>,
    seed: u64,
}

impl Ecmp {
    pub fn new(topology: &Topology, hosts: &[PortId], seed: u64) -> Ecmp {
        let mut next_hops = vec![Vec::new(); topology.nodes().len()];
        for port in topology.port_ids() {
            if let Some(far_node) = topology.far_node(port)
                && topology[far_node].is_switch()
            {
                next_hops[topology[port].node.index()].push(NextHop {
                    port: port.0,
                    far_node: far_node.0,
                });
            }
        }

        let last_hop = |&host: &PortId| {
            let port = topology[host].peer?;
            Some(LastHop {
                switch: topology[port].node.0,
                port: port.0,
            })
        };

        Ecmp {
            next_hops,
            last_hops: hosts.iter().map(last_hop).collect(),
            distances: distances_by_host(topology, hosts),
            seed,
        }
    }

    /// The port by which a switch sends the flow between two hosts, or [`NONE`].
    pub fn hashed_output(&self, switch: u32, from: u16, to: u32) -> u32 {
        let flow = (u64::from(from) << u32::BITS) | u64::from(to);
        let of_switch = scramble(self.seed ^ scramble(switch.into()));
        let of_flow = scramble(of_switch ^ flow);

        // The port with the lowest draw wins, so each is as likely as the next.
        self.output(switch, to, |port| {
            scramble(of_flow ^ u64::from(port)) as u32
        })
    }

    /// Of the ports on the shortest paths to a host, the one with the least `cost`, or [`NONE`].
    #[inline]
    pub fn output(&self, switch: u32, host: u32, mut cost: impl FnMut(u32) -> u32) -> u32 {
        if let Some(last_hop) = &self.last_hops[host as usize]
            && last_hop.switch == switch
        {
            return last_hop.port;
        }

        let distances = &self.distances[host as usize];
        let leads_closer =
            |hop: &&NextHop| distances[hop.far_node as usize] < distances[switch as usize];

        self.next_hops[switch as usize]
            .iter()
            .filter(leads_closer)
            .min_by_key(|hop| cost(hop.port))
            .map_or(NONE, |hop| hop.port)
    }

    /// The switches' sending ports on the flow from the host `from`, at `start`, to the host `to`.
    pub fn path(&self, topology: &Topology, start: PortId, from: u32, to: u32) -> Vec<PortId> {
        let mut hops = Vec::new();
        let mut port = start;

        while let Some(node) = topology.far_node(port)
            && topology[node].is_switch()
        {
            port = PortId(self.hashed_output(node.0, from as u16, to));
            if port.0 == NONE {
                break;
            }
            hops.push(port);
        }

        hops
    }
}

#[inline]
fn scramble(value: u64) -> u64 {
    Rng::with_seed(value).u64(..)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build;
    use std::collections::BTreeMap;

    /// The paths of all flows from the first `count` hosts to the last `count`.
    fn paths(form: &str, count: u32, seed: u64) -> Vec<Vec<PortId>> {
        let topology = build::ethernet(&build::topology(form).unwrap());
        let hosts: Vec<PortId> = topology.host_ports().collect();
        let ecmp = Ecmp::new(&topology, &hosts, seed);
        let end = hosts.len() as u32;

        let mut paths = Vec::new();
        for from in 0..count {
            for to in end - count..end {
                let path = ecmp.path(&topology, hosts[from as usize], from, to);
                let last_hop = *path.last().unwrap();

                assert_eq!(topology[last_hop].peer, Some(hosts[to as usize]));
                paths.push(path);
            }
        }

        paths
    }

    #[test]
    fn flows_spread_over_all_shortest_paths_of_both_levels() {
        let mut flows_by_core_link: BTreeMap<PortId, usize> = BTreeMap::new();

        for path in paths("fat-tree3:2,4,20", 40, 1) {
            assert_eq!(path.len(), 5);
            *flows_by_core_link.entry(path[1]).or_default() += 1;
        }

        assert_eq!(flows_by_core_link.len(), 4);
        for flows in flows_by_core_link.into_values() {
            assert!(flows.abs_diff(400) < 70, "{flows}");
        }
    }

    #[test]
    fn the_seed_decides_which_flows_meet() {
        let of_seed = |seed| paths("fat-tree:2,4,4", 4, seed);

        assert_eq!(of_seed(1), of_seed(1));
        assert_ne!(of_seed(1), of_seed(2));
    }
}
