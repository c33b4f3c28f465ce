//! What the hosts offer to the network.
//!
//! A host is known by its position in `Topology::host_ports`.

use fastrand::Rng;
use std::ops::Range;
use std::sync::Arc;

/// The slots in one on-and-off cycle of a bursty flow.
const BURST_CYCLE: u32 = 1000;

/// A sender that was held up catches up by no more than this many packets.
const MAX_BACKLOG: f64 = 16.0;

/// How many packets a flow in lock step may run ahead of what its host has received.
const LOCK_STEP_WINDOW: u64 = 64;

/// Where a flow's packets go.
#[derive(Clone, Debug)]
pub enum Goal {
    /// All go to this host.
    One(u32),
    /// Each goes to a random one of these hosts, other than the sender.
    Any(Arc<[u32]>),
    /// They go to these hosts in turn, leaving out the sender.
    InTurn(Arc<[u32]>),
}

/// A stream of packets from one host.
#[derive(Clone, Debug)]
pub struct Flow {
    /// The sending host.
    pub from: u32,
    /// The receiving hosts.
    pub to: Goal,
    /// The share of the sender's link that it offers while it is on.
    pub rate: f64,
    /// The share of the time that it is on.
    pub duty: f64,
    /// Its service level.
    pub level: u8,
    /// It passes on only what its host has received, as a step of an all-reduce does.
    pub lock_step: bool,
    /// The number of the job of which it is a rank, if it is one.
    pub job: Option<u32>,
    /// The intervals between readings in which it runs.
    pub during: Range<u32>,
}

impl Flow {
    /// A flow of service level 0 that is always on.
    pub fn new(from: u32, to: Goal, rate: f64) -> Flow {
        Flow {
            from,
            to,
            rate,
            duty: 1.0,
            level: 0,
            lock_step: false,
            job: None,
            during: 0..u32::MAX,
        }
    }
}

/// A flow, and how far it has come.
pub(crate) struct RunningFlow {
    pub flow: Flow,
    /// The mean number of slots between two packets.
    gap: f64,
    /// The slot from which the next packet may be sent.
    due: f64,
    /// How many packets it has sent.
    pub sent: u64,
    /// The slots that it has lost for good, by having a packet that it could not send.
    ///
    /// Like a library's count, it grows only when the wait is over.
    pub waited: f64,
}

impl RunningFlow {
    /// Starts at a random phase, so that flows of one rate do not send in step.
    pub fn start(flow: Flow, slots_per_packet: f64, rng: &mut Rng) -> RunningFlow {
        let gap = slots_per_packet / flow.rate;

        RunningFlow {
            flow,
            gap,
            due: rng.f64() * gap,
            sent: 0,
            waited: 0.0,
        }
    }

    /// Whether it has a packet to send in the slot `now`, given what its host has `received`.
    #[inline]
    pub fn is_ready(&self, now: u32, interval: u32, received: u64) -> bool {
        self.due <= f64::from(now)
            && self.flow.during.contains(&interval)
            && self.is_in_burst(now)
            && !self.is_too_far_ahead(received)
    }

    #[inline]
    fn is_in_burst(&self, now: u32) -> bool {
        f64::from(now % BURST_CYCLE) < self.flow.duty * f64::from(BURST_CYCLE)
    }

    /// The slot in which its present burst began.
    fn on_since(&self, now: u32) -> f64 {
        if self.flow.duty < 1.0 {
            f64::from(now - now % BURST_CYCLE)
        } else {
            0.0
        }
    }

    #[inline]
    fn is_too_far_ahead(&self, received: u64) -> bool {
        self.flow.lock_step && self.sent >= received + LOCK_STEP_WINDOW
    }

    /// Counts one packet as sent, and returns the host to which it goes.
    #[inline(always)]
    pub fn send(&mut self, now: u32, rng: &mut Rng) -> u32 {
        // Below full rate the gaps vary, evenly between none and twice the mean.
        let gaps = if self.flow.rate < 1.0 {
            2.0 * rng.f64()
        } else {
            1.0
        };
        let earliest = f64::from(now) - MAX_BACKLOG * self.gap;
        if earliest > self.due && self.sent > 0 {
            self.waited += (earliest - self.due.max(self.on_since(now))).max(0.0);
        }
        self.due = self.due.max(earliest) + self.gap * gaps;
        self.sent += 1;

        match &self.flow.to {
            Goal::One(host) => *host,
            Goal::Any(hosts) => self.other_host(hosts, rng.usize(..others(hosts))),
            Goal::InTurn(hosts) => {
                // Each sender starts at another place, so that they do not all pick one host.
                let turn = self.sent as usize + self.flow.from as usize;
                self.other_host(hosts, turn % others(hosts))
            }
        }
    }

    /// The host at `index`, which is never the last. The last stands in for the sender.
    #[inline]
    fn other_host(&self, hosts: &[u32], index: usize) -> u32 {
        if hosts[index] == self.flow.from {
            hosts[hosts.len() - 1]
        } else {
            hosts[index]
        }
    }
}

#[inline]
fn others(hosts: &[u32]) -> usize {
    (hosts.len() - 1).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The destinations of all that a flow sends in 10,000 slots, while its host receives nothing.
    fn destinations(flow: Flow) -> Vec<u32> {
        let mut rng = Rng::with_seed(1);
        let mut running = RunningFlow::start(flow, 1.0, &mut rng);
        let mut destinations = Vec::new();

        for now in 1..=10_000 {
            if running.is_ready(now, 0, 0) {
                destinations.push(running.send(now, &mut rng));
            }
        }

        destinations
    }

    #[test]
    fn a_flow_offers_its_rate() {
        let sent = destinations(Flow::new(0, Goal::One(1), 0.25)).len();

        assert!(sent.abs_diff(2500) < 100, "{sent}");
    }

    #[test]
    fn a_bursty_flow_sends_only_while_it_is_on() {
        let mut flow = Flow::new(0, Goal::One(1), 1.0);
        flow.duty = 0.1;

        assert_eq!(destinations(flow).len(), 1000);
    }

    #[test]
    fn a_flow_in_lock_step_stops_while_nothing_arrives() {
        let mut flow = Flow::new(0, Goal::One(1), 1.0);
        flow.lock_step = true;

        assert_eq!(destinations(flow).len() as u64, LOCK_STEP_WINDOW);
    }

    #[test]
    fn hosts_take_turns_without_the_sender() {
        let flow = Flow::new(1, Goal::InTurn([0, 1, 2, 3].into()), 1.0);

        assert_eq!(destinations(flow)[..4], [2, 0, 3, 2]);
    }
}
