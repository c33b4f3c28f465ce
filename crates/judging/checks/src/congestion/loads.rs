//! Each port's use and stall in one window.

use super::graph::Graph;
use super::{deadlock, tick};
use fabtop_engine::{Thresholds, View};
use fabtop_model::{Change, PortId, Window};
use std::sync::Arc;

/// Even perfect counters leave two equal rates this far apart, as a share of the link's rate.
const MIN_TOLERANCE: f64 = 0.004;

/// The two ends of a link that differ by more than this share are not merely read out of step.
const MAX_JITTER: f64 = 0.1;

/// The jitter is judged from this many links at most.
const MAX_JITTER_SAMPLES: usize = 64;

/// A port with less idle time than this, beyond the tolerance, always has something to send.
const MAX_IDLE_OF_BACKLOG: f64 = 0.011;

/// Framing and flow control take some of a link's rate, but never leave less than this share.
const MIN_CEILING: f64 = 0.95;

/// A stall below this share of the threshold is none.
const NEGLIGIBLE: f64 = 0.2;

/// What one port did. `None` means that it is not known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// The share of its link's rate that it sent.
    pub used: Option<f64>,
    /// The share of the time for which it waited.
    pub stall: Option<f64>,
    /// Its index among the window's owners.
    pub owner: Option<usize>,
    /// Its stall is unknown only for the moment: it was just cleared, or missed one reading.
    pub is_briefly_unread: bool,
}

#[derive(Default)]
pub struct Loads {
    pub graph: Graph,
    pub thresholds: Thresholds,
    /// The seconds of a tick, if the user gave them.
    pub given_tick: Option<f64>,
    /// The factor by which estimated ticks were corrected.
    pub tick_scale: f64,
    /// How far two equal rates may seem to differ, as a share of the link's rate.
    pub tolerance: f64,
    /// The share of its nominal rate that a link carries when it never rests.
    ceiling: f64,
    activities: Vec<Activity>,
    /// The activities of the window before, if that had the same topology.
    previous: Vec<Activity>,
    pub stalled: Vec<PortId>,
    pub knows_any_stall: bool,
    /// Some port counted waits whose length is unknown.
    pub lacks_tick: bool,
    /// Some port's wait counter is stuck at its top, or was not read.
    pub has_unknown_waits: bool,
}

impl std::ops::Index<PortId> for Loads {
    type Output = Activity;

    fn index(&self, port: PortId) -> &Activity {
        &self.activities[port.index()]
    }
}

/// Measuring.
impl Loads {
    pub fn measure(&mut self, view: &View, window: &Window) {
        if !Arc::ptr_eq(&self.graph.topology, view.topology) {
            self.graph = Graph::new(view);
            self.activities.clear();
            self.tick_scale = 1.0;
        }
        self.thresholds = *view.thresholds();
        self.given_tick = view.options.tick;

        let mut waiting = self.measure_stalls(window);

        // Without a wait there is no root, and many windows have none.
        if !waiting.is_empty() || self.has_unknown_waits {
            self.measure_use(window);
            self.fit_stalls_to_idle_time(&waiting);
            self.measure_ceiling();
        }

        waiting.retain(|&port| self.is_stalled(port));
        self.stalled = waiting;

        deadlock::find_turns(self);
    }

    /// Returns the ports whose stall is not negligible.
    fn measure_stalls(&mut self, window: &Window) -> Vec<PortId> {
        std::mem::swap(&mut self.activities, &mut self.previous);
        self.activities.clear();
        self.activities
            .resize(self.graph.topology.ports().len(), Activity::default());
        self.knows_any_stall = false;
        self.lacks_tick = false;
        self.has_unknown_waits = window.layout.owners.len() < self.graph.cabled_ports;

        let mut waiting = Vec::new();
        for (owner, port) in window.layout.ports() {
            let stall = match window.port_stall(owner, self.given_tick) {
                Some(stall) => Some(stall),
                None => self.stall_at_least(window, owner),
            };

            self.activities[port.index()] = Activity {
                used: None,
                stall,
                owner: Some(owner),
                is_briefly_unread: stall.is_none() && self.will_be_read_again(window, owner, port),
            };
            self.knows_any_stall |= stall.is_some();

            if !self.is_unhindered(port) {
                waiting.push(port);
            }
        }

        waiting
    }

    /// A counter that filled up during the window still proves the stall that filled it.
    fn stall_at_least(&mut self, window: &Window, owner: usize) -> Option<f64> {
        let series = &window.layout.owners[owner];
        let counter = series.set.stall?;
        let slot = series.first + counter;

        self.lacks_tick |= window.changes[slot] == Change::Known;
        self.has_unknown_waits = true;
        if window.changes[slot] != Change::Saturated {
            return None;
        }

        let estimated_tick = || self.graph.topology.tick_seconds(series.port()?);
        let waited = window.deltas[slot] as f64 * self.given_tick.or_else(estimated_tick)?;
        let stall = waited / window.counted_seconds(owner, counter);

        (stall >= self.thresholds.stall).then_some(stall)
    }

    /// Both ends count a link's traffic, so either may be missing. How far they differ shows how
    /// far apart in time the ports were read.
    fn measure_use(&mut self, window: &Window) {
        let mut jitters = Vec::new();

        for port in self.graph.topology.port_ids() {
            let Some(capacity) = self.graph.capacity(port) else {
                continue;
            };
            let sent = self.sent_by(window, port);
            let received = self
                .graph
                .peer(port)
                .and_then(|peer| self.received_by(window, peer));

            let mut bytes = sent.or(received);
            if let (Some(sent), Some(received)) = (sent, received)
                && (sent - received).abs() < MAX_JITTER * sent
            {
                bytes = Some((sent + received) / 2.0);
                if sent > 0.05 * capacity && jitters.len() < MAX_JITTER_SAMPLES {
                    jitters.push((sent - received).abs() / sent);
                }
            }

            self.activities[port.index()].used = bytes.map(|bytes| bytes / capacity);
        }

        jitters.sort_unstable_by(f64::total_cmp);
        let usual_jitter = jitters.get(jitters.len() / 2).copied().unwrap_or(0.0);

        // The margin is wide, since among many windows even a rare error would name a wrong root.
        self.tolerance = MIN_TOLERANCE + 4.0 * usual_jitter;
    }

    /// The fastest that any port sent in the time for which it did not wait.
    fn measure_ceiling(&mut self) {
        let mut fastest: f64 = 0.0;

        for activity in &self.activities {
            // A port that sends little gives a ratio that is mostly noise.
            if let Some(used) = activity.used.filter(|&used| used >= 0.2) {
                fastest = fastest.max(used / (1.0 - activity.stall.unwrap_or(0.0)));
            }
        }

        let is_a_limit = (MIN_CEILING..1.0).contains(&fastest);
        self.ceiling = if is_a_limit { fastest } else { 1.0 };
    }

    fn sent_by(&self, window: &Window, port: PortId) -> Option<f64> {
        let owner = self[port].owner?;
        window.rate(owner, window.layout.owners[owner].set.sent?)
    }

    fn received_by(&self, window: &Window, port: PortId) -> Option<f64> {
        let owner = self[port].owner?;
        window.rate(owner, window.layout.owners[owner].set.received?)
    }

    fn will_be_read_again(&self, window: &Window, owner: usize, port: PortId) -> bool {
        let before = self.previous.get(port.index());
        let changes = &window.changes[window.layout.owners[owner].slots()];

        before.is_some_and(|activity| activity.stall.is_some()) || changes.contains(&Change::Reset)
    }

    /// A port cannot wait for credit while it sends. What it counts beyond its idle time is a wait
    /// for arbitration, or comes from a wrong tick.
    fn fit_stalls_to_idle_time(&mut self, waiting: &[PortId]) {
        let topology = self.graph.topology.clone();
        let mut ports = waiting.to_vec();
        ports.retain(|&port| topology.fabric(port).queueing().stall_excludes_sending);

        if self.given_tick.is_none() {
            let sample = |&port: &PortId| {
                Some(tick::Sample {
                    node: topology[port].node,
                    stall: self[port].stall?,
                    idle: 1.0 - self[port].used? + self.tolerance - MIN_TOLERANCE,
                    has_stated_tick: topology[port].tick.is_some(),
                })
            };
            let samples = ports.iter().filter_map(sample).collect();
            self.tick_scale = tick::scale(samples, self.tick_scale);
        }

        for port in ports {
            let idle = (1.0 - self.used(port)).max(0.0);
            if let Some(stall) = &mut self.activities[port.index()].stall {
                *stall = idle.min(*stall * self.tick_scale);
            }
        }
    }
}

/// Asking. What is not known counts as zero here.
impl Loads {
    pub fn stall(&self, port: PortId) -> f64 {
        self[port].stall.unwrap_or(0.0).min(1.0)
    }

    pub fn used(&self, port: PortId) -> f64 {
        self[port].used.unwrap_or(0.0)
    }

    /// The share of the time in which the port had something to send.
    pub fn busy_share(&self, port: PortId) -> f64 {
        self.used(port) + self.stall(port)
    }

    /// The bytes a second that the port's link can carry.
    pub fn capacity(&self, port: PortId) -> f64 {
        self.graph.capacity(port).unwrap_or(0.0)
    }

    /// The bytes a second that the port sent.
    pub fn sent(&self, port: PortId) -> f64 {
        self.used(port) * self.capacity(port)
    }

    /// Whether the two ports sent the same, as far as the counters can tell.
    pub fn send_alike(&self, a: PortId, b: PortId) -> bool {
        (self.sent(a) - self.sent(b)).abs() <= self.tolerance * self.capacity(b)
    }

    /// Whether nothing vouches for the port's tick: not the user, its device or the traffic.
    pub fn assumes_tick(&self, port: PortId) -> bool {
        let topology = &self.graph.topology;
        let counts_ticks = topology.tick_seconds(port).is_some();

        counts_ticks
            && self.given_tick.is_none()
            && topology[port].tick.is_none()
            && self.tick_scale == 1.0
    }

    pub fn knows_stall(&self, port: PortId) -> bool {
        self[port].stall.is_some()
    }

    /// The port's stall for a report, where one that was not read must not pass for zero.
    pub fn known_stall(&self, port: PortId) -> Option<f64> {
        self.knows_stall(port).then(|| self.stall(port))
    }

    pub fn is_stalled(&self, port: PortId) -> bool {
        self.stall(port) >= self.thresholds.stall
    }

    /// Whether a stall is so slight that ordinary load, or a wrong tick, could account for it.
    pub fn is_light(&self, stall: f64) -> bool {
        stall < 2.0 * self.thresholds.stall
    }

    /// Whether the port hardly waited at all.
    pub fn is_unhindered(&self, port: PortId) -> bool {
        self.stall(port) < NEGLIGIBLE * self.thresholds.stall
    }

    pub fn is_full(&self, port: PortId) -> bool {
        self.used(port) >= self.thresholds.full && !self.is_stalled(port)
    }

    /// Whether the port always had something to send.
    pub fn has_backlog(&self, port: PortId) -> bool {
        self.busy_share(port) >= self.ceiling - MAX_IDLE_OF_BACKLOG - self.tolerance
    }

    /// Whether the port waited nearly all the time, and sent next to nothing.
    pub fn stands_still(&self, port: PortId) -> bool {
        self.stall(port) >= 0.9 && self.used(port) < 0.02
    }
}
