//! What counters did between two readings. This is the one place where they become rates.

use crate::{Counter, Frame, Layout, Nanos, PortId, Span, Unit, time};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How far the difference of a series can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The difference is exact.
    Known,
    /// There are not two values to compare.
    Missing,
    /// It is stuck at its top. The difference is what it rose by before it stuck.
    Saturated,
    /// It fell, so something cleared it. The difference is what it has counted since.
    Reset,
}

/// Where packets wait to be sent: at a port, and perhaps in one of its lanes or priorities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Queue {
    /// The port that sends.
    pub port: PortId,
    /// The virtual lane or priority, or `None` for all of the port's together.
    pub class: Option<u8>,
}

/// What one port did during a window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// The bytes a second that it sent.
    pub sent: Option<f64>,
    /// The bytes a second that it received.
    pub received: Option<f64>,
    /// The share of the link's rate that it sent.
    pub used: Option<f64>,
    /// The share of the time for which it waited, as [`Window::port_stall`] gives it.
    pub stall: Option<f64>,
}

/// The difference between a frame and the last value of each of its series.
///
/// An `owner` argument is an index into the layout's owners, and a `counter` argument is an index
/// into that owner's set.
#[derive(Clone, Debug, Default)]
pub struct Window {
    /// The topology and the list of series.
    pub layout: Arc<Layout>,
    /// When the earlier reading began.
    pub start: Nanos,
    /// When the later reading began.
    pub end: Nanos,
    /// The time between each owner's two readings.
    pub seconds: Vec<f64>,
    /// The time between the two values of a slot that was missed while its owner was read.
    pub longer_seconds: FxHashMap<usize, f64>,
    /// The rise in each slot, or for a gauge its raw level at the end.
    pub deltas: Vec<u64>,
    /// How far each slot's delta can be trusted.
    pub changes: Vec<Change>,
}

impl Window {
    /// A window from a file that holds only differences.
    pub fn from_differences(differences: Frame, seconds: f64) -> Window {
        let change_of = |&was_read: &bool| {
            if was_read {
                Change::Known
            } else {
                Change::Missing
            }
        };

        Window {
            start: differences.time.saturating_sub((seconds * 1e9) as Nanos),
            end: differences.time,
            seconds: vec![seconds; differences.layout.owners.len()],
            longer_seconds: FxHashMap::default(),
            changes: differences.present.iter().map(change_of).collect(),
            deltas: differences.values,
            layout: differences.layout,
        }
    }

    /// When it began and ended.
    pub fn span(&self) -> Span {
        Span {
            start: self.start,
            end: self.end,
        }
    }

    /// Its length in seconds.
    pub fn duration(&self) -> f64 {
        time::seconds(self.start, self.end)
    }

    /// The exact delta in a slot, if there is one.
    #[inline]
    pub fn delta(&self, slot: usize) -> Option<u64> {
        (self.changes[slot] == Change::Known).then(|| self.deltas[slot])
    }

    /// The seconds over which a counter's delta was counted.
    #[inline]
    pub fn counted_seconds(&self, owner: usize, counter: usize) -> f64 {
        if !self.longer_seconds.is_empty() {
            let slot = self.layout.owners[owner].first + counter;
            if let Some(&seconds) = self.longer_seconds.get(&slot) {
                return seconds;
            }
        }

        self.seconds[owner]
    }

    /// The units a second by which a counter rose.
    #[inline(always)]
    pub fn rate(&self, owner: usize, counter: usize) -> Option<f64> {
        let series = &self.layout.owners[owner];
        let delta = self.delta(series.first + counter)?;
        let units = delta as f64 * series.set.counters[counter].scale;

        Some(units / self.counted_seconds(owner, counter))
    }

    /// The share of the time that a stall counter counted.
    ///
    /// `tick` is the length of a tick in seconds, in place of the estimate.
    #[inline]
    pub fn stall(&self, owner: usize, counter: usize, tick: Option<f64>) -> Option<f64> {
        let rate = self.rate(owner, counter)?;

        let owner = &self.layout.owners[owner];
        if rate == 0.0 || owner.set.counters[counter].unit != Unit::Ticks {
            return Some(rate);
        }

        let tick = match tick {
            Some(tick) => tick,
            None => self.layout.topology.tick_seconds(owner.port()?)?,
        };
        Some(rate * tick)
    }

    /// The stall of each lane or priority that the port counts apart.
    pub fn class_stalls(&self, owner: usize, tick: Option<f64>) -> Vec<(Queue, f64)> {
        let series = &self.layout.owners[owner];
        let mut stalls = Vec::new();

        for &(lane, counter) in &series.set.lane_stalls {
            if let Some(port) = series.port()
                && let Some(stall) = self.stall(owner, counter, tick)
            {
                let class = Some(lane);
                stalls.push((Queue { port, class }, stall));
            }
        }

        stalls
    }

    /// The port's stall, or else that of its worst lane.
    ///
    /// Lanes stall at the same time, so their sum would mean nothing.
    #[inline]
    pub fn port_stall(&self, owner: usize, tick: Option<f64>) -> Option<f64> {
        let set = &self.layout.owners[owner].set;

        // Ethernet pauses the whole link and its priorities apart, so neither includes the other.
        if let Some(counter) = set.stall
            && set.counters[counter].unit == Unit::Ticks
        {
            return self.stall(owner, counter, tick);
        }

        let of_lanes = set.lane_stalls.iter().map(|&(_, counter)| counter);
        of_lanes
            .chain(set.stall)
            .filter_map(|counter| self.stall(owner, counter, tick))
            .reduce(f64::max)
    }

    /// What a port sent, received and waited.
    #[inline]
    pub fn load(&self, owner: usize, tick: Option<f64>) -> Load {
        let series = &self.layout.owners[owner];
        let rate_of = |counter: Option<usize>| self.rate(owner, counter?);

        let sent = rate_of(series.set.sent);
        let capacity = series
            .port()
            .and_then(|port| self.layout.topology[port].capacity());

        Load {
            sent,
            received: rate_of(series.set.received),
            used: sent.zip(capacity).map(|(sent, capacity)| sent / capacity),
            stall: self.port_stall(owner, tick),
        }
    }

    /// The owner's error counters that rose, and by how much at least.
    #[inline]
    pub fn errors(&self, owner: usize) -> impl Iterator<Item = (&Counter, u64)> {
        let owner = &self.layout.owners[owner];

        owner.set.errors.iter().filter_map(|&counter| {
            let rise = self.deltas[owner.first + counter];
            (rise > 0).then(|| (&owner.set.counters[counter], rise))
        })
    }

    /// The upper bound of each bucket of a histogram, and what fell in it during the window.
    ///
    /// It is `None` if the owner has no such histogram, or a bucket has no exact difference.
    pub fn histogram(&self, owner: usize, name: &str) -> Option<Vec<(f64, u64)>> {
        let owner = &self.layout.owners[owner];

        let mut counts = Vec::new();
        for (upper_bound, counter) in owner.set.buckets(name) {
            counts.push((upper_bound, self.delta(owner.first + counter)?));
        }

        (!counts.is_empty()).then_some(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CounterSet, Guid, NodeKind, Rate, Subject, Topology, catalogue};

    /// A window of two seconds on one HDR port, whose counters rose by the amounts given.
    fn window_of(rises: &[(&str, u64)]) -> Window {
        let mut topology = Topology::default();
        let switch = topology.node(Guid(1), NodeKind::Switch);
        let port = topology.port(switch, 1);
        topology[port].rate = Rate::parse("4xHDR");

        let counters = rises.iter().map(|(name, _)| catalogue::counter(name));
        let set = CounterSet::new(counters.collect());
        let layout = Layout::new(topology.into(), [(Subject::Port(port), set)]);

        let mut frame = Frame::empty(layout, 0);
        for (slot, &(_, rise)) in rises.iter().enumerate() {
            frame.set(slot, rise);
        }
        Window::from_differences(frame, 2.0)
    }

    #[test]
    fn use_is_relative_to_the_links_rate() {
        let load = window_of(&[("PortXmitData", 6_250_000_000)]).load(0, None);

        assert_eq!(load.sent, Some(12.5e9));
        assert_eq!(load.used, Some(0.5));
        assert_eq!(load.received, None);
        assert_eq!(load.stall, None);
    }

    #[test]
    fn a_given_tick_replaces_the_estimate() {
        let window = window_of(&[("PortXmitWait", 1_000)]);

        assert_eq!(window.port_stall(0, Some(1e-3)), Some(0.5));
        assert_eq!(window.port_stall(0, None), Some(500.0 * (8.0 / 25e9)));
    }

    #[test]
    fn without_a_counter_for_the_port_its_worst_lane_counts() {
        let window = window_of(&[("PortVLXmitWait0", 500), ("PortVLXmitWait3", 1_000)]);

        let (queue, stall) = window.class_stalls(0, Some(1e-3))[0];

        assert_eq!(window.port_stall(0, Some(1e-3)), Some(0.5));
        assert_eq!(queue.class, Some(0));
        assert_eq!(stall, 0.25);
    }

    #[test]
    fn a_histogram_lists_its_buckets_in_order() {
        let window = window_of(&[("hist2", 7), ("hist1", 90)]);

        let counts = window.histogram(0, catalogue::FEC_HISTOGRAM);

        assert_eq!(counts, Some(vec![(1.0, 90), (2.0, 7)]));
        assert_eq!(window.histogram(0, "latency"), None);
    }
}
