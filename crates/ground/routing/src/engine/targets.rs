//! The LIDs to be routed, grouped by the switch that delivers them.
//!
//! Their order decides how they are spread over the ports. It is OpenSM's, so that `minhop` gives
//! the very same tables.

use crate::graph::Graph;
use crate::walk::MANAGEMENT_PORT;
use fabtop_model::{Lid, NodeId, PortId, Topology};
use std::cmp::Reverse;

/// A LID at the last switch of its routes.
pub struct Delivery {
    /// The LID.
    pub lid: Lid,
    /// The number of the port by which that switch delivers it.
    pub port: u8,
}

/// LIDs that end at one switch, so that the same ports may lead to all of them.
pub struct Target {
    /// The switch.
    pub switch: usize,
    /// The LIDs. There is at least one.
    pub deliveries: Vec<Delivery>,
    /// Whether they are its hosts' LIDs. If not, it is the switch's own, which adds no load.
    pub is_hosts: bool,
}

/// Two leaves that an engine cannot join.
pub struct Cut {
    /// The sending leaf.
    pub from: usize,
    /// The receiving leaf.
    pub to: usize,
}

/// Every target of a subnet, in the order in which they are routed.
pub struct Targets(Vec<Target>);

impl Targets {
    /// Lists the hosts of the fullest switch first, and the switches' own LIDs last.
    pub fn of(topology: &Topology, graph: &Graph) -> Targets {
        let mut order: Vec<usize> = (0..graph.len()).collect();
        order.sort_by_cached_key(|&switch| {
            let node = graph.switches[switch];
            let hosts = ports_to_hosts(topology, node).count();

            // OpenSM compares GUIDs in network byte order.
            let guid = topology[node].id.guid().map(|guid| guid.0.swap_bytes());
            (Reverse(hosts), guid)
        });

        let mut targets = Vec::new();
        for &switch in &order {
            targets.push(Target {
                switch,
                deliveries: host_deliveries(topology, graph.switches[switch]),
                is_hosts: true,
            });
        }
        for &switch in &order {
            targets.push(Target {
                switch,
                deliveries: own_deliveries(topology, graph.switches[switch]),
                is_hosts: false,
            });
        }

        targets.retain(|target| !target.deliveries.is_empty());
        Targets(targets)
    }

    /// Every target.
    pub fn all(&self) -> &[Target] {
        &self.0
    }

    /// The targets that are hosts.
    pub fn hosts(&self) -> impl Iterator<Item = &Target> {
        self.0.iter().filter(|target| target.is_hosts)
    }

    /// The first two switches with hosts for which `is_cut(from, to)`.
    pub fn find_cut(&self, is_cut: impl Fn(usize, usize) -> bool) -> Option<Cut> {
        let leaves: Vec<usize> = self.hosts().map(|target| target.switch).collect();

        for &to in &leaves {
            if let Some(&from) = leaves.iter().find(|&&from| is_cut(from, to)) {
                return Some(Cut { from, to });
            }
        }

        None
    }
}

/// The switch's ports that are cabled to something other than a switch.
fn ports_to_hosts(topology: &Topology, switch: NodeId) -> impl Iterator<Item = PortId> + '_ {
    topology[switch]
        .ports()
        .filter(|&port| topology[port].peer.is_some() && !topology.leads_to_switch(port))
}

fn host_deliveries(topology: &Topology, switch: NodeId) -> Vec<Delivery> {
    let mut deliveries = Vec::new();

    for output in ports_to_hosts(topology, switch) {
        let Some(host) = topology[output].peer else {
            continue;
        };

        let port = topology[output].number;
        for lid in topology[host].lids() {
            deliveries.push(Delivery { lid, port });
        }
    }

    deliveries
}

fn own_deliveries(topology: &Topology, switch: NodeId) -> Vec<Delivery> {
    let port = MANAGEMENT_PORT;
    let Some(own) = topology[switch].port(port) else {
        return Vec::new();
    };

    let lids = topology[own].lids();
    lids.map(|lid| Delivery { lid, port }).collect()
}
