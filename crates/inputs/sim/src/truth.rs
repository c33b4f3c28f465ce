//! What really held traffic up, read from the queues. No diagnosis ever sees this.

use crate::network::Network;
use fabtop_model::{PortId, PortRef};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A port that waits for a smaller share of the time than this is not counted as held up.
const HELD_UP: f64 = 0.05;

/// What a perfect diagnosis would find.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Truth {
    /// The ports at which congestion started.
    pub roots: BTreeSet<PortRef>,
    /// Both ends of each cable that damages packets.
    pub bad_cables: BTreeSet<PortRef>,
    /// The hosts' ports that send slower than they were asked to.
    pub slow_senders: BTreeSet<PortRef>,
    /// Whether a whole interval went by in which packets waited and none arrived.
    pub deadlock: bool,
}

/// A port without credits, and where the packets that hold them are queued.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Wait {
    starved: PortId,
    /// The port of the next switch, or `None` for a slow host.
    blocker: Option<PortId>,
}

/// Samples the queues during one interval, to learn which port holds up which.
#[derive(Default)]
pub(crate) struct Blame {
    samples: u32,
    /// In how many samples each blocker held more of the starved port's credits than any other.
    samples_by_wait: HashMap<Wait, u32>,
}

impl Blame {
    /// Blames each port that is starved right now on what holds the most of its credits.
    pub fn sample(&mut self, network: &Network) {
        self.samples += 1;

        let mut credits_by_wait: BTreeMap<Wait, u32> = BTreeMap::new();
        for packet in network.waiting() {
            if network.is_starved(packet.held) {
                let wait = Wait {
                    starved: network.port_of(packet.held),
                    blocker: packet.wanted.map(|channel| network.port_of(channel)),
                };
                *credits_by_wait.entry(wait).or_default() += 1;
            }
        }

        let waits: Vec<Wait> = credits_by_wait.keys().copied().collect();
        for of_one_port in waits.chunk_by(|first, second| first.starved == second.starved) {
            if let Some(&worst) = of_one_port.iter().max_by_key(|wait| credits_by_wait[wait]) {
                *self.samples_by_wait.entry(worst).or_default() += 1;
            }
        }
    }

    /// The roots of the waits that were frequent.
    ///
    /// `stall` gives the share of the time that a port stalled, or `None` if it has no counters.
    pub fn roots(&self, stall: impl Fn(PortId) -> Option<f64>) -> Vec<PortId> {
        let min_samples = HELD_UP * f64::from(self.samples);

        self.samples_by_wait
            .iter()
            .filter(|&(_, &samples)| f64::from(samples) >= min_samples)
            .filter_map(|(&wait, _)| root_of(wait, &stall))
            .collect()
    }
}

fn root_of(wait: Wait, stall: impl Fn(PortId) -> Option<f64>) -> Option<PortId> {
    let own_stall = stall(wait.starved);
    if own_stall.is_some_and(|stall| stall < HELD_UP) {
        return None;
    }

    // A port that holds another up is a root, unless it is only passing on a stall of its own.
    if let Some(blocker) = wait.blocker
        && let Some(blocker_stall) = stall(blocker)
    {
        return (blocker_stall < HELD_UP).then_some(blocker);
    }

    // What holds the port up has no counters, so the port is the last that can be seen.
    own_stall.is_some().then_some(wait.starved)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STARVED: PortId = PortId(0);
    const BLOCKER: PortId = PortId(1);

    fn root(blocker: Option<PortId>, stalls: [f64; 2]) -> Option<PortId> {
        let wait = Wait {
            starved: STARVED,
            blocker,
        };
        root_of(wait, |port| Some(stalls[port.index()]))
    }

    #[test]
    fn a_blocker_is_a_root_only_if_it_does_not_stall_itself() {
        assert_eq!(root(Some(BLOCKER), [0.5, 0.0]), Some(BLOCKER));
        assert_eq!(root(Some(BLOCKER), [0.5, 0.5]), None);
    }

    #[test]
    fn a_port_that_waits_for_its_host_is_the_root() {
        assert_eq!(root(None, [0.5, 0.0]), Some(STARVED));
    }

    #[test]
    fn a_port_that_hardly_stalls_blames_nothing() {
        assert_eq!(root(Some(BLOCKER), [0.01, 0.0]), None);
    }
}
