//! Choosing the ports whose state is polled after a sweep.
//!
//! No counter shows a link that comes up, or a new LID. SwitchInfo has a bit for changes, but it
//! belongs to the subnet manager, which clears it at once.

use crate::discovery::Access;
use crate::port_info::{awaits_manager, has_link};
use fabtop_model::{PortId, Topology};

/// Every port is polled within this many sweeps.
const SWEEPS_PER_ROUND: usize = 30;

/// A small subnet is polled faster, at this many ports a sweep.
const MIN_SHARE: usize = 64;

/// The first sweeps poll fewer, so that a short diagnosis costs hardly more than its sweeps.
const MIN_EARLY_SHARE: usize = 8;
const EARLY_SWEEPS: usize = 10;

/// At most this many lost links are polled after every sweep, and as many inactive ones.
const MAX_WATCHED: usize = 32;

/// The ports to poll in one topology.
#[derive(Default)]
pub struct PollList {
    /// The ports that are polled in turn.
    rotation: Vec<PortId>,
    /// The index in `rotation` of the next one.
    next: usize,
    /// Ports that had a link and are down now, with the latest loss first.
    lost: Vec<PortId>,
    /// Ports that wait for the subnet manager.
    inactive: Vec<PortId>,
    sweeps: usize,
}

impl PollList {
    /// Changes over from `old` to `new`, and remembers the links that were lost on the way.
    pub fn move_to(&mut self, old: &Topology, new: &Topology, access: &Access) {
        let had_link = old.port_ids().filter(|&port| has_link(&old[port]));

        self.lost = had_link
            .chain(self.lost.iter().copied())
            .filter_map(|port| new.find_port(&old.reference(port)))
            .filter(|&port| !has_link(&new[port]))
            .take(MAX_WATCHED)
            .collect();

        self.inactive = new
            .port_ids()
            .filter(|&port| awaits_manager(&new[port]))
            .take(MAX_WATCHED)
            .collect();

        self.rotation = new
            .port_ids()
            .filter(|&port| !is_far_end_on_switch(new, access, port))
            .collect();
    }

    /// The ports that are likely to change, and the next share of all others.
    pub fn next_ports(&mut self) -> Vec<PortId> {
        self.sweeps += 1;
        let min_share = if self.sweeps <= EARLY_SWEEPS {
            MIN_EARLY_SHARE
        } else {
            MIN_SHARE
        };

        let total = self.rotation.len();
        let share = total.div_ceil(SWEEPS_PER_ROUND).max(min_share).min(total);

        let mut ports = [&self.lost[..], &self.inactive[..]].concat();
        for _ in 0..share {
            self.next %= total;
            ports.push(self.rotation[self.next]);
            self.next += 1;
        }

        ports
    }
}

/// Whether polling the port would tell no more than polling its peer.
///
/// A switch's external port has no address, and the nearer end of a link answers even when that
/// link is down.
fn is_far_end_on_switch(topology: &Topology, access: &Access, port: PortId) -> bool {
    let Some(peer) = topology[port].peer else {
        return false;
    };

    let hops = |end: PortId| access.route_to(topology, end).len();
    topology.node_of(port).is_switch() && hops(port) > hops(peer)
}
