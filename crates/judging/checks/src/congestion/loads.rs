//! Each port's use and stall in one window, made consistent.

use crate::{Options, Thresholds};
use fabtop_model::Family;
use fabtop_model::{LinkLayer, PortId, Topology, Window};
use fabtop_routing::Exits;
use fabtop_topology::shape::{self, Levels};
use std::cell::OnceCell;
use std::sync::Arc;

/// Sending and waiting share a port's time. Past this much over all of it, the tick must be wrong.
const OVERBOOKED: f64 = 1.25;

#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub used: Option<f64>,
    pub stall: Option<f64>,
    pub owner: Option<usize>,
}

#[derive(Default)]
pub struct Loads {
    pub topology: Arc<Topology>,
    /// Only of a fat-tree, where traffic that has come down does not go up again.
    pub levels: Option<Levels>,
    pub static_routes: bool,
    pub thresholds: Thresholds,
    ports: Vec<Activity>,
    /// By port: its link's bytes a second, and under static routes where its traffic goes next.
    capacities: Vec<Option<f64>>,
    exits: Vec<OnceCell<Exits>>,
    pub stalled: Vec<PortId>,
    /// The seconds of a tick as given, and the factor by which estimated ticks were corrected.
    pub tick: Option<f64>,
    pub tick_scale: f64,
    pub any_known: bool,
    pub tickless: bool,
}

impl std::ops::Index<PortId> for Loads {
    type Output = Activity;

    fn index(&self, port: PortId) -> &Activity {
        &self.ports[port.index()]
    }
}

impl Loads {
    pub fn fill(&mut self, window: &Window, options: &Options) {
        if !Arc::ptr_eq(&self.topology, &window.layout.topology) {
            self.topology = window.layout.topology.clone();
            self.levels = shape::recognise(&self.topology)
                .filter(|shape| shape.kind == Family::FatTree)
                .map(|_| Levels::of(&self.topology));
            self.static_routes =
                self.topology.adaptive == Some(false) && self.topology.has_routes();
            let capacity = |port| {
                let rate = self.topology.link_rate(port);
                rate.and_then(|rate| rate.bytes_per_second())
                    .or(self.topology[port].capacity())
            };
            self.capacities = self.topology.port_ids().map(capacity).collect();
            self.exits = vec![
                OnceCell::new();
                if self.static_routes {
                    self.capacities.len()
                } else {
                    0
                }
            ];
        }
        (self.thresholds, self.tick, self.tick_scale) =
            (options.config.thresholds, options.tick, 1.0);
        self.ports.clear();
        self.ports
            .resize(self.topology.ports().len(), Activity::default());
        self.stalled.clear();
        for (at, port) in window.layout.ports() {
            let set = &window.layout.owners[at].set;
            let stall = window.port_stall(at, options.tick);
            self.any_known |= stall.is_some();
            self.tickless |= stall.is_none()
                && set
                    .stall
                    .is_some_and(|counter| window.rate(at, counter).is_some());
            self.ports[port.index()] = Activity {
                used: None,
                stall,
                owner: Some(at),
            };
            self.stalled
                .extend((stall >= Some(self.thresholds.stall)).then_some(port));
        }
        if !self.stalled.is_empty() {
            self.measure_use(window);
            self.reconcile();
        }
    }

    /// Both ends count a link's traffic, so either may be missing, and together they even out jitter.
    fn measure_use(&mut self, window: &Window) {
        for port in self.topology.port_ids() {
            let rate = |end: PortId, sent: bool| {
                let owner = self.ports[end.index()].owner?;
                let set = &window.layout.owners[owner].set;
                window.rate(owner, if sent { set.sent } else { set.received }?)
            };
            let bytes = match (
                rate(port, true),
                self.topology[port].peer.and_then(|peer| rate(peer, false)),
            ) {
                (Some(sent), Some(received)) if (sent - received).abs() < 0.1 * sent => {
                    Some((sent + received) / 2.0)
                }
                (sent, received) => sent.or(received),
            };
            self.ports[port.index()].used = bytes
                .zip(self.capacities[port.index()])
                .map(|(bytes, capacity)| bytes / capacity);
        }
    }

    /// A port cannot wait for credit while it sends. What it counts then is a wait for arbitration, or a wrong tick.
    fn reconcile(&mut self) {
        let in_ticks = |&port: &PortId| self.topology[port].link_layer != LinkLayer::Tofu;
        let ticking: Vec<PortId> = self.stalled.iter().copied().filter(in_ticks).collect();
        let booking = |&port: &PortId| {
            Some(self[port].stall? / (1.0 - self[port].used.filter(|&used| used < 0.7)?))
        };
        let mut bookings: Vec<f64> = ticking
            .iter()
            .filter_map(booking)
            .filter(|&booking| booking > OVERBOOKED)
            .collect();
        bookings.sort_by(f64::total_cmp);
        // One odd device must not rescale the rest.
        if self.tick.is_none() && bookings.len() * 5 >= ticking.len() && !bookings.is_empty() {
            self.tick_scale = 1.0 / bookings[bookings.len() * 3 / 4];
        }
        for port in ticking {
            let activity = &mut self.ports[port.index()];
            activity.stall = activity.stall.map(|stall| {
                (stall * self.tick_scale).min((1.0 - activity.used.unwrap_or(0.0)).max(0.0))
            });
        }
        self.stalled
            .retain(|port| self.ports[port.index()].stall >= Some(self.thresholds.stall));
    }

    pub fn stall(&self, port: PortId) -> f64 {
        self[port].stall.unwrap_or(0.0).min(1.0)
    }

    pub fn used(&self, port: PortId) -> f64 {
        self[port].used.unwrap_or(0.0)
    }

    /// Bytes a second.
    pub fn sent(&self, port: PortId) -> f64 {
        self.used(port) * self.capacities[port.index()].unwrap_or(0.0)
    }

    pub fn is_stalled(&self, port: PortId) -> bool {
        self.stall(port) >= self.thresholds.stall
    }

    pub fn is_full(&self, port: PortId) -> bool {
        self.used(port) >= self.thresholds.full && !self.is_stalled(port)
    }

    /// The ports that send into the node of `port`.
    pub fn inputs(&self, port: PortId) -> impl Iterator<Item = PortId> + '_ {
        let node = self.topology.node_of(port);
        node.ports()
            .filter(move |_| node.is_switch())
            .filter_map(|own| self.topology[own].peer)
    }

    /// Whether what `input` sends can leave the next switch by `output`.
    pub fn feeds(&self, input: PortId, output: PortId) -> bool {
        let topology = &*self.topology;
        let valley = |levels: &Levels| {
            topology[input]
                .peer
                .is_some_and(|entry| levels.goes_up(topology, entry))
                && levels.goes_up(topology, output)
        };
        topology[input].peer != Some(output)
            && match self.static_routes {
                true => self.exits[input.index()]
                    .get_or_init(|| Exits::after(topology, input))
                    .has(topology[output].number),
                false => !self.levels.as_ref().is_some_and(valley),
            }
    }
}
