//! Each port's use and stall in one window, and which ports can feed which.

use fabtop_engine::{Thresholds, View};
use fabtop_model::{Change, Family, PortId, Topology, Window};
use fabtop_routing::Exits;
use fabtop_topology::shape::Levels;
use std::cell::OnceCell;
use std::sync::Arc;

/// A port that seems to wait for this many times its idle time must have a wrong tick.
const IMPOSSIBLE_WAIT: f64 = 1.25;

/// A port that is busier than this has too little idle time to test its tick against.
const MAX_USE_FOR_TICK: f64 = 0.7;

/// The two ends of a link are read at different moments, so they may differ by this share.
const READING_JITTER: f64 = 0.1;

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
    pub topology: Arc<Topology>,
    /// The levels of a fat-tree, where traffic that has come down does not go up again.
    pub levels: Option<Levels>,
    pub has_static_routes: bool,
    /// By port, its link's bytes a second.
    capacities: Vec<Option<f64>>,
    /// By port, where static routes send its traffic next.
    exits: Vec<OnceCell<Exits>>,

    pub thresholds: Thresholds,
    /// The seconds of a tick, if the user gave them.
    pub given_tick: Option<f64>,
    /// The factor by which estimated ticks were corrected.
    pub tick_scale: f64,
    activities: Vec<Activity>,
    /// The activities of the window before, if that had the same topology.
    previous: Vec<Activity>,
    pub stalled: Vec<PortId>,
    pub knows_any_stall: bool,
    /// Some port counted waits whose length is unknown.
    pub lacks_tick: bool,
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
        if !Arc::ptr_eq(&self.topology, view.topology) {
            self.adopt_topology(view);
            self.activities.clear();
        }

        self.thresholds = *view.thresholds();
        self.given_tick = view.options.tick;
        self.tick_scale = 1.0;

        self.measure_stalls(window);

        // Without a stall there is no root, and most windows have none.
        if !self.stalled.is_empty() {
            self.measure_use(window);
            self.fit_stalls_to_idle_time();
        }
    }

    fn adopt_topology(&mut self, view: &View) {
        let topology = view.topology;
        self.topology = topology.clone();

        let family = view.shape().as_ref().as_ref().map(|shape| shape.kind);
        self.levels = (family == Some(Family::FatTree)).then(|| Levels::of(topology));

        let capacity = |port| {
            let link_rate = topology.link_rate(port);
            let of_link = link_rate.and_then(|rate| rate.bytes_per_second());
            of_link.or(topology[port].capacity())
        };
        self.capacities = topology.port_ids().map(capacity).collect();

        self.has_static_routes = topology.adaptive == Some(false) && topology.has_routes();
        self.exits.clear();
        if self.has_static_routes {
            self.exits.resize(topology.ports().len(), OnceCell::new());
        }
    }

    fn measure_stalls(&mut self, window: &Window) {
        std::mem::swap(&mut self.activities, &mut self.previous);
        self.activities.clear();
        self.activities
            .resize(self.topology.ports().len(), Activity::default());
        self.stalled.clear();
        self.knows_any_stall = false;
        self.lacks_tick = false;

        for (owner, port) in window.layout.ports() {
            let stall = window.port_stall(owner, self.given_tick);
            self.activities[port.index()] = Activity {
                used: None,
                stall,
                owner: Some(owner),
                is_briefly_unread: stall.is_none() && self.will_be_read_again(window, owner, port),
            };

            if let Some(stall) = stall {
                self.knows_any_stall = true;
                if stall >= self.thresholds.stall {
                    self.stalled.push(port);
                }
            } else if let Some(counter) = window.layout.owners[owner].set.stall {
                self.lacks_tick |= window.rate(owner, counter).is_some();
            }
        }
    }

    fn measure_use(&mut self, window: &Window) {
        for port in self.topology.port_ids() {
            if let Some(bytes) = self.bytes_per_second(window, port)
                && let Some(capacity) = self.capacities[port.index()]
            {
                self.activities[port.index()].used = Some(bytes / capacity);
            }
        }
    }

    /// Both ends count a link's traffic, so either may be missing, and two even out the jitter.
    fn bytes_per_second(&self, window: &Window, port: PortId) -> Option<f64> {
        let sent_by = |end: PortId| {
            let owner = self[end].owner?;
            window.rate(owner, window.layout.owners[owner].set.sent?)
        };
        let received_by = |end: PortId| {
            let owner = self[end].owner?;
            window.rate(owner, window.layout.owners[owner].set.received?)
        };

        let sent = sent_by(port);
        let received = self.topology[port].peer.and_then(received_by);

        match (sent, received) {
            (Some(sent), Some(received)) if (sent - received).abs() < READING_JITTER * sent => {
                Some((sent + received) / 2.0)
            }
            _ => sent.or(received),
        }
    }

    fn will_be_read_again(&self, window: &Window, owner: usize, port: PortId) -> bool {
        let before = self.previous.get(port.index());
        let changes = &window.changes[window.layout.owners[owner].slots()];

        before.is_some_and(|activity| activity.stall.is_some()) || changes.contains(&Change::Reset)
    }

    /// A port cannot wait for credit while it sends. What it counts beyond its idle time is a wait
    /// for arbitration, or comes from a wrong tick.
    fn fit_stalls_to_idle_time(&mut self) {
        let mut ports = self.stalled.clone();
        ports.retain(|&port| self.topology.fabric(port).queueing().stall_excludes_sending);

        if self.given_tick.is_none() {
            self.tick_scale = self.tick_scale_that_fits(&ports);
        }

        for port in ports {
            let idle = (1.0 - self.used(port)).max(0.0);
            if let Some(stall) = &mut self.activities[port.index()].stall {
                *stall = idle.min(*stall * self.tick_scale);
            }
        }

        let threshold = Some(self.thresholds.stall);
        self.stalled
            .retain(|port| self.activities[port.index()].stall >= threshold);
    }

    fn tick_scale_that_fits(&self, stalled: &[PortId]) -> f64 {
        let mut impossible_waits = Vec::new();

        for &port in stalled {
            if let Some(stall) = self[port].stall
                && let Some(used) = self[port].used.filter(|&used| used < MAX_USE_FOR_TICK)
                && stall / (1.0 - used) > IMPOSSIBLE_WAIT
            {
                impossible_waits.push(stall / (1.0 - used));
            }
        }

        // One odd device must not rescale the rest, so it takes a fifth of the stalled ports.
        if impossible_waits.is_empty() || impossible_waits.len() * 5 < stalled.len() {
            return 1.0;
        }

        impossible_waits.sort_by(f64::total_cmp);
        let upper_quartile = impossible_waits[impossible_waits.len() * 3 / 4];
        1.0 / upper_quartile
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

    /// The bytes a second that the port sent.
    pub fn sent(&self, port: PortId) -> f64 {
        self.used(port) * self.capacities[port.index()].unwrap_or(0.0)
    }

    pub fn is_read(&self, port: PortId) -> bool {
        self[port].stall.is_some()
    }

    pub fn is_stalled(&self, port: PortId) -> bool {
        self.stall(port) >= self.thresholds.stall
    }

    pub fn is_full(&self, port: PortId) -> bool {
        self.used(port) >= self.thresholds.full && !self.is_stalled(port)
    }

    /// The ports that send into the switch that has `port`. An adapter forwards nothing.
    pub fn inputs(&self, port: PortId) -> impl Iterator<Item = PortId> + '_ {
        let node = self.topology.node_of(port);
        let own_ports = node.ports().take_while(|_| node.is_switch());

        own_ports.filter_map(|own| self.topology[own].peer)
    }

    /// Whether what `input` sends can leave the next switch by `output`.
    pub fn feeds(&self, input: PortId, output: PortId) -> bool {
        let topology = &*self.topology;
        let entry = topology[input].peer;

        if entry == Some(output) {
            return false;
        }

        if self.has_static_routes {
            let exits = self.exits[input.index()].get_or_init(|| Exits::after(topology, input));
            return exits.has(topology[output].number);
        }

        let Some(levels) = &self.levels else {
            return true;
        };
        let comes_from_above = entry.is_some_and(|entry| levels.goes_up(topology, entry));
        !(comes_from_above && levels.goes_up(topology, output))
    }
}
