//! What departs from the design that most of a fabric follows.
//!
//! No plan is needed, since hosts and switches are held against their likes. What many of them
//! share is taken for the design, and what a few lack is a fault.

mod adapters;
mod census;
mod likes;
mod names;
mod rails;
mod units;
mod uplinks;

pub use adapters::{AbsentAdapter, AbsentLeaf, ShortHost};
pub use rails::{Crossing, StrayAdapter};
pub use uplinks::{AbsentUplink, ShortSwitch, Shortage, has_clear_leaves, uplink_shortages};

use census::Census;
use fabtop_model::{NodeId, PortId, Topology};

/// No adapter has more ports than this, even with one for each plane.
const MAX_ADAPTER_PORTS: u8 = 8;

/// The first switch with an aggregation node had 36 sockets.
const MIN_PORTS_WITH_AGGREGATION: u8 = 37;

/// How hosts are cabled otherwise than their likes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostFaults {
    /// The leaves that are gone, as the hosts that had an adapter on each show.
    pub absent_leaves: Vec<AbsentLeaf>,
    /// The hosts that lack an adapter for another reason.
    pub short_hosts: Vec<ShortHost>,
    /// The adapters that are on the leaves of other rails.
    pub crossings: Vec<Crossing>,
    /// Whether any host has a name. Otherwise nothing tells which adapters belong together.
    pub has_named_hosts: bool,
}

impl HostFaults {
    /// Compares the hosts of all subnets together, since one host may have a rail in each.
    pub fn of(topology: &Topology) -> HostFaults {
        let census = Census::of(topology);
        let absent = adapters::find(topology, &census);

        HostFaults {
            absent_leaves: absent.leaves,
            short_hosts: absent.hosts,
            crossings: rails::find(topology, &census),
            has_named_hosts: !census.hosts.is_empty(),
        }
    }
}

/// Whether the input lists only some switches, so that a missing cable says nothing.
///
/// The others then show only as the far ends of cables, with no rate or state of their own. Some
/// formats cannot even tell them from adapters.
pub fn is_excerpt(topology: &Topology) -> bool {
    let is_listed = |port: PortId| topology[port].rate.is_some() || topology[port].state.is_some();
    let is_only_far_end = |switch: NodeId| {
        let is_cabled = |port: PortId| topology[port].peer.is_some();

        // LLDP gives no switch's state, and those whose ports are all named come from it.
        let has_numbered_ports = topology[switch].port_count > 0;

        has_numbered_ports
            && topology[switch].ports().any(is_cabled)
            && !topology[switch].ports().any(is_listed)
    };

    // A description of a fabric, as for a simulator, gives a rate for hardly any cable.
    let mut cables = 0;
    let mut listed_cables = 0;
    for (near, far) in topology.links() {
        cables += 1;
        if is_listed(near) || is_listed(far) {
            listed_cables += 1;
        }
    }

    if 2 * listed_cables > cables && topology.switches().any(is_only_far_end) {
        return true;
    }

    let mut host_ports = topology.host_ports();
    host_ports.any(|port| topology[port].number > MAX_ADAPTER_PORTS)
}

/// How many ports of a switch have a link whose far end does not answer.
fn silent_ports(topology: &Topology, switch: NodeId) -> usize {
    let ports = topology[switch].ports().map(|port| &topology[port]);
    ports
        .filter(|port| port.silent_peer && port.peer.is_none())
        .count()
}

/// How many ports of a switch could take another cable.
fn free_ports(topology: &Topology, switch: NodeId) -> usize {
    let mut last = topology[switch].port_count;

    // Such a switch's odd last port leads to its own aggregation node, and has no socket.
    if last >= MIN_PORTS_WITH_AGGREGATION && !last.is_multiple_of(2) {
        last -= 1;
    }

    (1..=last)
        .filter(|&number| is_free(topology, switch, number))
        .count()
}

/// Whether a switch's port with this number has no cable.
fn is_free(topology: &Topology, switch: NodeId, number: u8) -> bool {
    let port = topology[switch].port(number);
    number > 0 && port.is_none_or(|port| topology[port].peer.is_none())
}

/// What the names of one series of hosts share: `gpu` for `gpu017`, and `dgx` for `a05-dgx-c03`.
///
/// Single letters mostly tell rows and racks, so they count only where there is nothing else.
pub fn family(host: &str) -> String {
    let name = host.split('.').next().unwrap_or(host);
    let words = name.split(|letter: char| !letter.is_alphabetic());

    let long_words: String = words.clone().filter(|word| word.len() > 1).collect();
    if long_words.is_empty() {
        words.collect::<String>().to_lowercase()
    } else {
        long_words.to_lowercase()
    }
}
