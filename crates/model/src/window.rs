//! Differences between readings: the one place where raw counters become rates.

use crate::{Counter, Frame, Layout, Nanos, Unit, time};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The difference is exact.
    Known,
    Missing,
    /// Stuck at its top. The difference is what it rose by before it stuck.
    Saturated,
    /// It fell, so something cleared it.
    Reset,
}

#[derive(Clone, Debug, Default)]
pub struct Window {
    pub layout: Arc<Layout>,
    pub start: Nanos,
    pub end: Nanos,
    /// The time between each owner's two readings.
    pub seconds: Vec<f64>,
    /// For a gauge, the level at the end.
    pub deltas: Vec<u64>,
    pub changes: Vec<Change>,
}

/// What one port did during a window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// Bytes a second.
    pub sent: Option<f64>,
    pub received: Option<f64>,
    /// The share of the link's rate that was sent.
    pub used: Option<f64>,
    /// The share of the time spent waiting: the port's, or else that of its worst lane.
    pub stall: Option<f64>,
}

impl Window {
    /// A window from a file that holds only differences.
    pub fn from_differences(differences: Frame, seconds: f64) -> Window {
        let Frame { layout, time, values, present, .. } = differences;
        let changes = present.iter().map(|&read| if read { Change::Known } else { Change::Missing }).collect();
        let start = time.saturating_sub((seconds * 1e9) as Nanos);
        Window { start, end: time, seconds: vec![seconds; layout.owners.len()], deltas: values, changes, layout }
    }

    pub fn duration(&self) -> f64 {
        time::seconds(self.start, self.end)
    }

    #[inline]
    pub fn delta(&self, slot: usize) -> Option<u64> {
        (self.changes[slot] == Change::Known).then(|| self.deltas[slot])
    }

    /// Units a second of the owner's counter number `at`.
    #[inline]
    pub fn rate(&self, owner: usize, at: usize) -> Option<f64> {
        let of = &self.layout.owners[owner];
        Some(self.delta(of.first + at)? as f64 * of.set.counters[at].scale / self.seconds[owner])
    }

    /// The share of the time that a stall counter counted. `tick` overrides the estimated length of a tick.
    #[inline]
    pub fn stall(&self, owner: usize, at: usize, tick: Option<f64>) -> Option<f64> {
        let (of, rate) = (&self.layout.owners[owner], self.rate(owner, at)?);
        if rate == 0.0 || of.set.counters[at].unit != Unit::Ticks {
            return Some(rate);
        }
        Some(rate * tick.or_else(|| self.layout.topology.tick_seconds(of.port()?))?)
    }

    /// The port's stall, or else that of its worst lane: lanes stall together, so their sum would mean nothing.
    #[inline]
    pub fn port_stall(&self, owner: usize, tick: Option<f64>) -> Option<f64> {
        let set = &self.layout.owners[owner].set;
        match set.stall {
            Some(at) => self.stall(owner, at, tick),
            None => set.lane_stalls.iter().filter_map(|&(_, at)| self.stall(owner, at, tick)).reduce(f64::max),
        }
    }

    #[inline]
    pub fn load(&self, owner: usize, tick: Option<f64>) -> Load {
        let of = &self.layout.owners[owner];
        let sent = of.set.sent.and_then(|at| self.rate(owner, at));
        let capacity = of.port().and_then(|port| self.layout.topology[port].capacity());
        let stall = self.port_stall(owner, tick);
        let received = of.set.received.and_then(|at| self.rate(owner, at));
        Load { sent, received, used: sent.zip(capacity).map(|(sent, capacity)| sent / capacity), stall }
    }

    /// The owner's error counters that rose, and by how much at least.
    #[inline]
    pub fn errors(&self, owner: usize) -> impl Iterator<Item = (&Counter, u64)> {
        let of = &self.layout.owners[owner];
        let risen = of.set.errors.iter().filter(|&&at| self.deltas[of.first + at] > 0);
        risen.map(|&at| (&of.set.counters[at], self.deltas[of.first + at]))
    }
}

/// Of a gauge, or of a counter that stuck or fell.
#[cold]
fn unusual(counter: &Counter, before: u64, after: u64) -> (Change, u64) {
    if counter.gauge {
        (Change::Known, after)
    } else if counter.is_saturated(after) {
        (Change::Saturated, after.saturating_sub(before))
    } else if counter.wraps && before > counter.top() / 4 * 3 {
        // Only a fall from the top quarter can be told from a reset.
        (Change::Known, after.wrapping_sub(before) & counter.top())
    } else {
        (Change::Reset, 0)
    }
}

/// Turns frames into windows. An owner that misses a reading is next compared with its last one.
#[derive(Default)]
pub struct Windower {
    last: Option<Frame>,
    window: Window,
}

impl Windower {
    /// The latest window.
    pub fn window(&self) -> Option<&Window> {
        Some(&self.window).filter(|window| !window.seconds.is_empty())
    }

    /// The latest value of every counter.
    pub fn last(&self) -> Option<&Frame> {
        self.last.as_ref()
    }
    /// The window that `frame` ends. It lasts until the next call.
    pub fn push(&mut self, frame: &Frame) -> Option<&Window> {
        let Some(last) = &mut self.last else {
            self.last = Some(frame.clone());
            return None;
        };
        if !Arc::ptr_eq(&last.layout, &frame.layout) {
            *last = last.rearranged(&frame.layout);
        }
        let window = &mut self.window;
        (window.layout, window.start, window.end) = (frame.layout.clone(), last.time, frame.time);
        window.seconds.resize(frame.times.len(), 0.0);
        window.deltas.resize(frame.values.len(), 0);
        window.changes.resize(frame.values.len(), Change::Missing);
        for (at, owner) in frame.layout.owners.iter().enumerate() {
            let slots = owner.slots();
            let (deltas, changes) = (&mut window.deltas[slots.clone()], &mut window.changes[slots.clone()]);
            let (before, had) = (&mut last.values[slots.clone()], &mut last.present[slots.clone()]);
            let (after, has) = (&frame.values[slots.clone()], &frame.present[slots]);
            let seconds = time::seconds(last.times[at], frame.times[at]);
            window.seconds[at] = seconds;
            for (n, counter) in owner.set.counters.iter().enumerate() {
                (changes[n], deltas[n]) = if !(seconds > 0.0 && had[n] && has[n]) {
                    (Change::Missing, 0)
                } else if before[n] <= after[n] && !counter.gauge && !counter.is_saturated(after[n]) {
                    (Change::Known, after[n] - before[n])
                } else {
                    unusual(counter, before[n], after[n])
                };
            }
            if has.contains(&true) {
                before.copy_from_slice(after);
                had.copy_from_slice(has);
                last.times[at] = frame.times[at];
            }
        }
        last.time = frame.time;
        Some(window)
    }
}
