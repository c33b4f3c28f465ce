//! Noting where each cause of congestion can bite, and which ports name it.

use super::draft::Draft;
use crate::truth::{CauseKind, Planted};
use fabtop_model::PortId;
use std::collections::BTreeMap;

/// The duty of traffic that does not come in bursts.
const ALWAYS_ON: f64 = 1.0;

impl Draft {
    /// An incast is named by its last hop, and by any port at which its flows merge and queue.
    pub fn plant_incast(&mut self, senders: &[u32], receiver: u32, duty: f64) {
        self.involved.extend(senders);
        self.involved.insert(receiver);

        // Each row of a table of flows is an incast too, but one stream alone congests nothing.
        if senders.len() < 2 {
            return;
        }

        let path_of = |&sender: &u32| self.hops(sender, receiver);
        let paths: Vec<Vec<PortId>> = senders.iter().map(path_of).collect();
        let last_hops = paths.iter().filter_map(|path| path.last());

        self.planted.push(Planted {
            kind: CauseKind::Incast,
            suspects: repeated(paths.iter().flatten()),
            names: repeated(last_hops),
            duty,
        });
    }

    /// A slow receiver is named by either end of its cable.
    pub fn plant_slow_receiver(&mut self, host: u32) {
        self.involved.insert(host);

        let Some(last_hop) = self.topology[self.port_of(host)].peer else {
            return;
        };
        let mut names = self.ends_of_cable(last_hop);

        // Where the switch is the host, no reader sees that cable, and any link into it will do.
        let switch = self.topology.node_of(last_hop);
        let is_host = |port| self.topology.fabric(port).queueing().switches_are_hosts;
        if switch.ports().any(is_host) {
            names.extend(switch.ports().filter_map(|own| self.topology[own].peer));
        }

        self.planted.push(Planted {
            kind: CauseKind::SlowReceiver,
            suspects: vec![last_hop],
            names,
            duty: ALWAYS_ON,
        });
    }

    /// A narrow link is named by either of its ends.
    pub fn plant_narrow_link(&mut self, port: PortId) {
        self.planted.push(Planted {
            kind: CauseKind::NarrowLink,
            suspects: self.ends_of_cable(port),
            names: self.ends_of_cable(port),
            duty: ALWAYS_ON,
        });
    }

    /// A collision is named only by a link that its flows share, and for which they queue.
    pub fn plant_collision(&mut self, paths: &[Vec<PortId>]) {
        self.planted.push(Planted {
            kind: CauseKind::Collision,
            suspects: repeated(paths.iter().flatten()),
            names: Vec::new(),
            duty: ALWAYS_ON,
        });
    }
}

/// The ports that come more than once.
fn repeated<'a>(ports: impl Iterator<Item = &'a PortId>) -> Vec<PortId> {
    let mut counts: BTreeMap<PortId, usize> = BTreeMap::new();
    for &port in ports {
        *counts.entry(port).or_default() += 1;
    }

    counts.retain(|_, count| *count > 1);
    counts.into_keys().collect()
}
