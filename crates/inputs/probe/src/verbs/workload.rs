//! What to measure, and what was measured.

use fabtop_model::{Latency, Nanos, Operation, PairFailure};
use std::time::Duration;

/// What each pair measures. Both ends must be given the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    /// How the data is moved.
    pub operation: Operation,
    /// The bytes in a message. Each size is measured in turn.
    pub sizes: Vec<u32>,
    /// Whether both ends send at once, and not one after the other.
    pub both_ways: bool,
    /// How long bandwidth is timed for each size and direction.
    pub duration: Duration,
    /// Whether latency is measured too: at each size of a sweep, or else with small messages.
    pub latency: bool,
    /// How long an end waits for its peer to begin, or for any progress, before it gives up.
    pub deadline: Duration,
    /// InfiniBand's service level, from 0 to 15. On RoCE it may choose the VLAN priority.
    pub service_level: u8,
    /// The byte of an IP or global route header that holds the DSCP and the ECN bits.
    pub traffic_class: u8,
}

impl Default for Workload {
    fn default() -> Self {
        Workload {
            operation: Operation::Write,
            sizes: vec![65_536],
            both_ways: false,
            duration: Duration::from_secs(1),
            latency: true,
            deadline: Duration::from_secs(10),
            service_level: 0,
            traffic_class: 0,
        }
    }
}

impl Workload {
    /// The size at which latency is measured outside a sweep.
    const SMALL_MESSAGE: u32 = 8;

    /// About how long one pair takes on a healthy path.
    pub fn expected_time(&self) -> Duration {
        (self.warm_up() + self.duration).saturating_mul(self.steps())
    }

    /// The time by which a measurement returns, whatever the path does.
    pub fn time_limit(&self) -> Duration {
        let step = self
            .duration
            .saturating_mul(3)
            .saturating_add(self.deadline);
        step.saturating_mul(self.steps())
            .saturating_add(self.deadline)
    }

    pub(super) fn halves(&self) -> u8 {
        if self.both_ways { 1 } else { 2 }
    }

    /// Traffic runs this long before it is timed, so that buffers on the path have filled.
    pub(super) fn warm_up(&self) -> Duration {
        self.duration / 5
    }

    pub(super) fn latency_size(&self, size: u32) -> u32 {
        if self.sizes.len() > 1 {
            size
        } else {
            size.min(Self::SMALL_MESSAGE)
        }
    }

    fn steps(&self) -> u32 {
        u32::from(self.halves()) * self.sizes.len() as u32
    }
}

/// Which end of a pair this is. The two ends must differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// Its data leaves in half 0.
    First,
    /// Its data leaves in half 1.
    Second,
}

/// Which way the data went, seen from this end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From this port to the peer.
    Outgoing,
    /// From the peer to this port.
    Incoming,
}

/// What was measured in one direction at one size. Both ends learn the same figures.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Which way the data went.
    pub direction: Direction,
    /// The half of the round. It is 0 for both directions when they ran at once.
    pub half: u8,
    /// When the measurement began.
    pub time: Nanos,
    /// The size of message that was asked for.
    pub size: u32,
    /// How many messages were streamed, with those of the warm-up.
    pub messages: u64,
    /// The payload that arrived, in bytes a second.
    pub bandwidth: Option<f64>,
    /// The time that a message took.
    pub latency: Option<Latency>,
    /// Why the measurement failed, if it did.
    pub failure: Option<PairFailure>,
    /// What this end knows of that failure.
    pub reason: Option<String>,
}
