//! What the hosts offer.

use fastrand::Rng;
use std::ops::Range;

/// Slots in one on-and-off cycle of a bursty flow.
const BURST_CYCLE: u32 = 1000;
/// A sender that was held up catches up by no more than this many packets.
const BACKLOG: f64 = 16.0;
/// How far a rank of a ring may run ahead of what it has received.
const RING_WINDOW: u64 = 64;

#[derive(Clone, Debug)]
pub enum Goal {
    One(u32),
    /// Each packet to any other of these hosts.
    Any(std::sync::Arc<[u32]>),
    /// To these hosts in turn.
    InTurn(std::sync::Arc<[u32]>),
}

#[derive(Clone, Debug)]
pub struct Flow {
    /// Hosts are numbered as `Topology::host_ports` lists them.
    pub from: u32,
    pub to: Goal,
    /// The share of the sender's link that it offers while on.
    pub rate: f64,
    /// The share of the time that it is on.
    pub duty: f64,
    pub level: u8,
    /// It passes on what it receives, as a step of an all-reduce does.
    pub lock_step: bool,
    /// The intervals between readings in which it runs.
    pub during: Range<u32>,
}

impl Flow {
    pub fn new(from: u32, to: Goal, rate: f64) -> Flow {
        Flow {
            from,
            to,
            rate,
            duty: 1.0,
            level: 0,
            lock_step: false,
            during: 0..u32::MAX,
        }
    }
}

pub(crate) struct Running {
    pub flow: Flow,
    /// Slots between packets.
    pub gap: f64,
    pub due: f64,
    pub sent: u64,
}

impl Running {
    #[inline]
    pub fn ready(&self, now: u32, interval: u32, received: u64) -> bool {
        self.due <= f64::from(now)
            && self.flow.during.contains(&interval)
            && f64::from(now % BURST_CYCLE) < self.flow.duty * f64::from(BURST_CYCLE)
            && (!self.flow.lock_step || self.sent < received + RING_WINDOW)
    }

    /// Returns the destination of the next packet.
    #[inline]
    pub fn take(&mut self, now: u32, rng: &mut Rng) -> u32 {
        let spread = if self.flow.rate < 1.0 {
            2.0 * rng.f64()
        } else {
            1.0
        };
        self.due = self.due.max(f64::from(now) - BACKLOG * self.gap) + self.gap * spread;
        self.sent += 1;
        let other = |hosts: &[u32], at: usize| {
            if hosts[at] == self.flow.from {
                hosts[hosts.len() - 1]
            } else {
                hosts[at]
            }
        };
        match &self.flow.to {
            Goal::One(host) => *host,
            Goal::Any(hosts) => other(hosts, rng.usize(..(hosts.len() - 1).max(1))),
            Goal::InTurn(hosts) => other(
                hosts,
                (self.sent as usize + self.flow.from as usize) % (hosts.len() - 1).max(1),
            ),
        }
    }
}
