//! What one series means, and the set of series that one owner has.

use crate::Measure;
use serde::Serialize;
use std::sync::Arc;

/// What an error counter's rise points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// Bits were damaged on this cable.
    Symbol,
    /// Packets were damaged on this cable, or the link retrained.
    Physical,
    /// The link went down.
    Downed,
    /// Packets were dropped by congestion, routing or policy, so the cable is not at fault.
    Dropped,
    /// The cause is elsewhere, as for a packet that was damaged on an earlier link.
    Elsewhere,
    /// A packet arrived before its turn, so one on its way here was lost or overtaken.
    OutOfOrder,
    /// A request arrived twice, so its sender missed the acknowledgement or did not wait for it.
    Duplicate,
    /// This port sent again what its peer had missed.
    Resent,
    /// This port waited in vain for an acknowledgement, and sent again.
    TimedOut,
    /// This port ran out of retries, which breaks the connection.
    GaveUp,
    /// A message arrived for which the application here had posted no receive.
    NoReceive,
    /// The peer had posted no receive for a message from here.
    PeerNotReady,
}

impl Fault {
    /// Whether the transport between two hosts counts it, so that it says nothing of one link.
    pub fn is_of_transport(self) -> bool {
        !matches!(
            self,
            Fault::Symbol | Fault::Physical | Fault::Downed | Fault::Dropped | Fault::Elsewhere
        )
    }
}

/// What Ethernet's flow control and congestion control count, beside the time paused.
///
/// A priority of `None` means the whole link, or priorities that are not told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    /// The frames by which the far end paused this port.
    PausesReceived(Option<u8>),
    /// The frames by which this port paused the far end.
    PausesSent(Option<u8>),
    /// The time for which this port paused the far end.
    TimePausing(Option<u8>),
    /// This port has paused its peer for nearly as long as it allows itself.
    StormWarnings,
    /// This port has paused its peer without end.
    Storms,
    /// A switch's watchdog found that the far end had paused this port without end.
    WatchdogTrips,
    /// The packets that this port marked with ECN.
    MarksSet,
    /// The packets that arrived with an ECN mark.
    MarksReceived,
    /// The congestion notifications that this port sent as a receiver.
    CnpsSent,
    /// The congestion notifications that slowed this port as a sender.
    CnpsHandled,
    /// The congestion notifications that it got and did not act on.
    CnpsIgnored,
}

/// What a counter means to the checks, whatever its device calls it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// The data that a port sent.
    SentBytes,
    /// The data that a port received.
    ReceivedBytes,
    /// The packets that a port sent.
    SentPackets,
    /// The packets that a port received.
    ReceivedPackets,
    /// The time for which a port had something to send, and could not.
    Stall,
    /// The same for one virtual lane or priority.
    LaneStall(u8),
    /// Errors of one kind.
    Error(Fault),
    /// Pauses, marks and congestion notifications.
    Flow(Signal),
    /// A level or a count of the physical layer.
    Physical(Measure),
    /// No check reads it, but it is shown and stored.
    #[default]
    Other,
}

/// What a series measures.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    /// Bytes of data.
    Bytes,
    /// Packets.
    Packets,
    /// Seconds.
    Seconds,
    /// Ticks, whose length depends on the port.
    Ticks,
    /// Degrees Celsius.
    Celsius,
    /// Volts.
    Volts,
    /// Milliwatts, as of light.
    Milliwatts,
    /// Milliamperes.
    Milliamperes,
    /// A share of a whole, such as a bit error ratio.
    Ratio,
    /// Anything else that is counted.
    #[default]
    Events,
}

impl Unit {
    /// The unit as output spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How the 64 raw bits of a series are to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SeriesKind {
    /// An unsigned count that only rises, until it sticks, wraps or is cleared.
    #[default]
    Count,
    /// A signed whole number that goes up and down, such as the depth of a queue.
    IntegerGauge,
    /// The bits of an `f64` that goes up and down, such as a temperature.
    FloatGauge,
}

/// A count's place in a histogram. Each bucket counts only its own observations.
#[derive(Clone, Debug, PartialEq)]
pub struct Bucket {
    /// The name that all buckets of the histogram share.
    pub histogram: String,
    /// The largest observation that falls in this bucket.
    pub upper_bound: f64,
}

/// The description of one series: a count, a gauge, or one bucket of a histogram.
#[derive(Clone, Debug, PartialEq)]
pub struct Counter {
    /// The catalogue's name for it, or else the device's.
    pub name: String,
    /// What it means to the checks.
    pub role: Role,
    /// What it measures.
    pub unit: Unit,
    /// How many `unit`s one count stands for.
    pub scale: f64,
    /// The width of its register.
    pub bits: u8,
    /// It starts again from zero at the top, where others stick.
    pub wraps: bool,
    /// Whether it is a count or a gauge.
    pub kind: SeriesKind,
    /// The histogram of which it is a bucket.
    pub bucket: Option<Bucket>,
    /// The width of the narrow form, where the input does not say which form it holds.
    pub maybe_bits: Option<u8>,
    /// What its source says about it.
    pub help: String,
}

impl Default for Counter {
    fn default() -> Self {
        Counter {
            name: String::new(),
            role: Role::Other,
            unit: Unit::Events,
            scale: 1.0,
            bits: 64,
            wraps: false,
            kind: SeriesKind::Count,
            bucket: None,
            maybe_bits: None,
            help: String::new(),
        }
    }
}

/// No port lives to count this many errors: it would take 23 years at 100 million a second.
pub(crate) const IMPOSSIBLE_ERRORS: u64 = 1 << 56;

/// Any count from here on is a negative number, which a subtraction in the device left behind.
const IMPOSSIBLE_COUNT: u64 = IMPOSSIBLE_ERRORS.wrapping_neg();

#[inline]
fn largest_value(bits: u8) -> u64 {
    u64::MAX >> (64 - bits.clamp(1, 64))
}

/// Every register's top is all ones, which is far quicker to rule out than a particular top.
#[inline]
pub(crate) fn is_all_ones(raw: u64) -> bool {
    (raw != 0) & (raw & raw.wrapping_add(1) == 0)
}

impl Counter {
    /// A 64-bit count of events that has no role.
    pub fn plain(name: impl Into<String>) -> Counter {
        Counter {
            name: name.into(),
            ..Counter::default()
        }
    }

    /// Whether it shows a level, so that its differences mean nothing.
    #[inline]
    pub fn is_gauge(&self) -> bool {
        self.kind != SeriesKind::Count
    }

    /// The largest value that its register holds.
    #[inline]
    pub fn top(&self) -> u64 {
        largest_value(self.bits)
    }

    /// The lowest value at which it might be stuck.
    pub fn ceiling(&self) -> u64 {
        largest_value(self.maybe_bits.unwrap_or(self.bits))
    }

    /// Whether `raw` is more than anything can have counted, so that it must never be shown.
    #[inline]
    pub fn is_impossible(&self, raw: u64) -> bool {
        if raw < IMPOSSIBLE_ERRORS || self.wraps || self.is_gauge() {
            return false;
        }

        raw >= IMPOSSIBLE_COUNT || matches!(self.role, Role::Error(_))
    }

    /// Whether `raw` means that the register is full or impossible, and needs to be cleared.
    #[inline]
    pub fn is_saturated(&self, raw: u64) -> bool {
        if self.is_impossible(raw) {
            return true;
        }
        if !is_all_ones(raw) || self.wraps || self.is_gauge() {
            return false;
        }

        raw == self.top() || raw == self.ceiling()
    }

    /// The exact integer that was read, or `None` for a floating-point gauge.
    pub fn integer(&self, raw: u64) -> Option<i128> {
        match self.kind {
            SeriesKind::Count => Some(raw.into()),
            SeriesKind::IntegerGauge => Some(raw.cast_signed().into()),
            SeriesKind::FloatGauge => None,
        }
    }

    /// What was read, in `unit`s.
    pub fn value(&self, raw: u64) -> f64 {
        let number = match self.kind {
            SeriesKind::Count => raw as f64,
            SeriesKind::IntegerGauge => raw.cast_signed() as f64,
            SeriesKind::FloatGauge => f64::from_bits(raw),
        };

        number * self.scale
    }

    /// The 64-bit form.
    pub fn wide(self) -> Counter {
        Counter { bits: 64, ..self }
    }

    /// The form for a file that does not say how wide its values are.
    pub fn of_unknown_width(self) -> Counter {
        let maybe_bits = if self.wraps { None } else { Some(self.bits) };

        Counter {
            bits: 64,
            maybe_bits,
            wraps: false,
            ..self
        }
    }

    /// Whether a value of `other` can be subtracted from one of this counter.
    ///
    /// The narrow and the wide form of a counter are separate registers.
    pub fn continues(&self, other: &Counter) -> bool {
        let width_is_unknown = self.maybe_bits.is_some() || other.maybe_bits.is_some();

        self.name == other.name
            && self.kind == other.kind
            && (self.bits == other.bits || width_is_unknown)
    }
}

/// The counters of one owner, with the indices of those that play a role. Like owners share one.
#[derive(Debug, PartialEq, Default)]
pub struct CounterSet {
    /// Every counter, in the order of its values in a frame.
    pub counters: Vec<Counter>,
    /// The first counter of bytes sent.
    pub sent: Option<usize>,
    /// The first counter of bytes received.
    pub received: Option<usize>,
    /// The first counter of packets sent.
    pub packets: Option<usize>,
    /// The first counter of the whole port's stall.
    pub stall: Option<usize>,
    /// Each lane that has a stall counter, with that counter.
    pub lane_stalls: Vec<(u8, usize)>,
    /// Every counter of errors.
    pub errors: Vec<usize>,
    /// Each signal of flow control, with its counter.
    pub signals: Vec<(Signal, usize)>,
    /// Each measure of the physical layer, with its counter.
    pub measures: Vec<(Measure, usize)>,
    /// Whether any of the counters is a gauge.
    pub has_gauges: bool,
}

impl CounterSet {
    /// Indexes the counters by their roles.
    pub fn new(counters: Vec<Counter>) -> Arc<CounterSet> {
        let mut set = CounterSet::default();

        for (index, counter) in counters.iter().enumerate() {
            match counter.role {
                Role::Physical(measure) => set.measures.push((measure, index)),
                Role::SentBytes => set.sent = set.sent.or(Some(index)),
                Role::ReceivedBytes => set.received = set.received.or(Some(index)),
                Role::SentPackets => set.packets = set.packets.or(Some(index)),
                Role::Stall => set.stall = set.stall.or(Some(index)),
                Role::LaneStall(lane) => set.lane_stalls.push((lane, index)),
                Role::Error(_) => set.errors.push(index),
                Role::Flow(signal) => set.signals.push((signal, index)),
                Role::ReceivedPackets | Role::Other => {}
            }
        }

        set.has_gauges = counters.iter().any(Counter::is_gauge);
        set.counters = counters;
        Arc::new(set)
    }

    /// The index of the counter with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.counters
            .iter()
            .position(|counter| counter.name == name)
    }

    /// The upper bound and the index of each bucket of a histogram, lowest bound first.
    pub fn buckets(&self, histogram: &str) -> Vec<(f64, usize)> {
        let mut buckets = Vec::new();

        for (index, counter) in self.counters.iter().enumerate() {
            if let Some(bucket) = &counter.bucket
                && bucket.histogram == histogram
            {
                buckets.push((bucket.upper_bound, index));
            }
        }

        buckets.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        buckets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn narrow() -> Counter {
        Counter {
            bits: 16,
            ..Counter::plain("errors")
        }
    }

    #[test]
    fn only_a_full_register_is_saturated() {
        assert!(narrow().is_saturated(0xffff));
        assert!(!narrow().is_saturated(0xff));
        assert!(!narrow().wide().is_saturated(0xffff));
        assert!(narrow().of_unknown_width().is_saturated(0xffff));
    }

    #[test]
    fn a_negative_count_is_impossible_but_years_of_traffic_are_not() {
        let errors = crate::catalogue::counter("PortRcvErrorsExt");
        let bytes = crate::catalogue::counter("tx_bytes");

        assert!(errors.is_impossible(1 << 63));
        assert!(!errors.is_impossible(1 << 40));
        assert!(bytes.is_impossible(40u64.wrapping_neg()));
        assert!(!bytes.is_impossible(1 << 63));
    }

    #[test]
    fn each_kind_reads_the_raw_bits_in_its_own_way() {
        let of_kind = |kind| Counter {
            kind,
            ..Counter::default()
        };

        assert_eq!(
            of_kind(SeriesKind::IntegerGauge).integer(u64::MAX),
            Some(-1)
        );
        assert_eq!(
            of_kind(SeriesKind::FloatGauge).value(1e-12f64.to_bits()),
            1e-12
        );
        assert_eq!(of_kind(SeriesKind::FloatGauge).integer(0), None);
    }

    #[test]
    fn the_wide_form_does_not_continue_the_narrow_one() {
        assert!(!narrow().wide().continues(&narrow()));
        assert!(narrow().of_unknown_width().continues(&narrow()));
    }
}
