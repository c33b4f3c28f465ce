//! What real traffic between pairs of adapters measured.
//!
//! Ports are named by reference, so the measurements hold in any topology that has those ports.

use crate::{Nanos, PortRef};

/// All that one run of `fabtop probe` measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Probe {
    /// One entry for each direction of each pair, and for each size.
    pub pairs: Vec<Pair>,
    /// What the ports' counters did while the traffic ran. A port that was not read is not here.
    pub activity: Vec<PortActivity>,
    /// The ranks that were expected and took no part, or left before the end.
    pub absent: Vec<AbsentRank>,
}

/// How the data is moved.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    /// The sender writes into the receiver's memory.
    #[default]
    Write,
    /// The receiver reads from the sender's memory.
    Read,
    /// The sender sends into buffers that the receiver has posted.
    Send,
}

impl Operation {
    /// The operation as output spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What was measured of the data that went from one port to another, at one size of message.
#[derive(Clone, Debug, PartialEq)]
pub struct Pair {
    /// The port that the data left. For a read, this is the one whose memory was read.
    pub from: PortRef,
    /// The port that the data reached.
    pub to: PortRef,
    /// The round, from 0. The pairs of one round ran at once, and may have shared links.
    pub round: u32,
    /// Which half of the round, 0 or 1. Only pairs of the same half sent at once.
    pub half: u8,
    /// When the measurement began.
    pub time: Nanos,
    /// How the data was moved.
    pub operation: Operation,
    /// Whether data also went the other way at the same time.
    pub both_ways: bool,
    /// The bytes in each message.
    pub size: u32,
    /// The payload that arrived, in bytes a second.
    pub bandwidth: Option<f64>,
    /// The time that a message took.
    pub latency: Option<Latency>,
    /// Why the measurement failed, if it did.
    pub failure: Option<PairFailure>,
}

/// Percentiles of a message's time, in seconds. That is half a round trip, or a whole one for a read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latency {
    /// The bytes in each of these messages.
    pub size: u32,
    /// The least.
    pub min: f64,
    /// The 50th percentile.
    pub median: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The greatest.
    pub max: f64,
}

/// Why a pair has no measurement, or one that cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum PairFailure {
    /// Nothing got through before the deadline, or the transport gave up.
    Unreachable,
    /// What arrived differs from what was sent.
    Corrupt,
    /// An adapter refused a request, which says nothing of the path.
    Refused,
}

impl PairFailure {
    /// The failure as output spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What one port's counters did during a probe. `None` means that it has no such counter.
#[derive(Clone, Debug, PartialEq)]
pub struct PortActivity {
    /// The port.
    pub port: PortRef,
    /// How far its counters of damaged and lost packets rose.
    pub errors: Option<u64>,
    /// The largest share of a window for which it waited to send.
    pub peak_stall: Option<f64>,
    /// The largest share of its rate that it sent in a window.
    pub peak_use: Option<f64>,
}

/// A rank that did not take its part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbsentRank {
    /// Its number.
    pub rank: u32,
    /// Its host, if that is known.
    pub host: Option<String>,
    /// The round in which it fell silent, or `None` if it never took part.
    pub left_in_round: Option<u32>,
    /// What it said of why it could not take part, with the remedy.
    pub reason: Option<String>,
}
