//! The simulator as a source of frames.
//!
//! A real second holds millions of packets on each link, so a reading simulates a short span and stretches it to
//! a second. Errors and discards are counted as they happened, unstretched.

use crate::network::{Network, Tally};
use crate::scenario::Scenario;
use crate::truth::{Blame, Truth};
use fabtop_model::time::{self, SECOND};
use fabtop_model::{
    Collector, CounterSet, Frame, Layout, LinkLayer, Nanos, PortId, Problem, Subject, Topology,
    catalogue, tofu,
};
use fastrand::Rng;
use std::sync::Arc;

const PACKET_BYTES: f64 = 2048.0;
const WARM_UP_SLOTS: u32 = 1000;
const SLOTS_PER_SAMPLE: u32 = 7;
const COUNTERS: [&str; 8] = [
    "PortXmitData",
    "PortRcvData",
    "PortXmitPkts",
    "PortRcvPkts",
    "PortXmitWait",
    "SymbolErrorCounter",
    "PortRcvErrors",
    "PortXmitDiscards",
];

pub struct Simulation {
    network: Network,
    /// With TofuD's nodes, which the layout's topology leaves out.
    whole: Topology,
    layout: Arc<Layout>,
    scenario: Scenario,
    totals: Vec<f64>,
    unreadable: Vec<bool>,
    rng: Rng,
    taken: u32,
    endless: bool,
    pub start: Nanos,
    /// Of the readings taken so far.
    pub truth: Truth,
}

impl Simulation {
    /// Runs on `given` if there is one, and else on the scenario's own topology.
    pub fn new(scenario: &Scenario, given: Option<Topology>) -> Result<Simulation, String> {
        let crate::setup::Setup {
            visible,
            whole,
            network,
            truth,
        } = crate::setup::prepare(scenario, given)?;
        let lanes = (0..scenario.lane_weights.len()).map(|lane| format!("PortVLXmitWait{lane}"));
        let infiniband = CounterSet::new(
            COUNTERS
                .map(String::from)
                .into_iter()
                .chain(lanes)
                .map(|name| catalogue::counter(&name).wide())
                .collect(),
        );
        let tofu = CounterSet::new(tofu::counters());
        let set = |port: PortId| {
            if visible[port].link_layer == LinkLayer::Tofu {
                tofu.clone()
            } else {
                infiniband.clone()
            }
        };
        let owners: Vec<_> = visible
            .port_ids()
            .filter(|&port| visible[port].peer.is_some())
            .map(|port| (Subject::Port(port), set(port)))
            .collect();
        let layout = Layout::new(Arc::new(visible), owners);
        let mut rng = Rng::with_seed(scenario.seed ^ 0x5eed);
        let unreadable = layout
            .owners
            .iter()
            .map(|_| rng.f64() < scenario.missing)
            .collect();
        let start = time::now() / SECOND * SECOND - i64::from(scenario.readings - 1) * SECOND;
        Ok(Simulation {
            network,
            whole,
            totals: vec![0.0; layout.series()],
            layout,
            scenario: scenario.clone(),
            unreadable,
            rng,
            taken: 0,
            endless: false,
            start,
            truth,
        })
    }

    /// Goes on past the scenario's readings, starting from now, for commands that watch.
    pub fn endless(self) -> Simulation {
        Simulation {
            endless: true,
            start: time::now(),
            ..self
        }
    }

    fn advance(&mut self) {
        let (network, mut blame) = (&mut self.network, Blame::default());
        network.interval = self.taken - 1;
        network.tallies.fill(Tally::default());
        network
            .channels
            .iter_mut()
            .for_each(|channel| (channel.starved, channel.waited) = (0, 0));
        let delivered = network.delivered;
        for done in (0..self.scenario.slots).step_by(SLOTS_PER_SAMPLE as usize) {
            network.run(SLOTS_PER_SAMPLE.min(self.scenario.slots - done));
            blame.sample(network);
        }
        let stall = |port: usize| {
            let slots = match self.layout.topology.ports().get(port)?.link_layer {
                LinkLayer::Tofu => network.channels[port * network.lanes..][..network.lanes]
                    .iter()
                    .map(|channel| channel.starved)
                    .max()?,
                _ => network.tallies[port].stalled,
            };
            Some(f64::from(slots) / f64::from(self.scenario.slots))
        };
        self.truth.roots.extend(blame.roots(&self.whole, stall));
        self.truth.deadlock |= network.delivered == delivered && network.waiting().next().is_some();
    }

    /// What each of a port's counters rose by in the last interval.
    fn rises(&self, port: PortId) -> Vec<f64> {
        let (network, topology) = (&self.network, &self.layout.topology);
        let (own, far) = (
            network.tallies[port.index()],
            network.tallies[topology[port].peer.unwrap_or(port).index()],
        );
        let share = |slots: u32| f64::from(slots) / f64::from(self.scenario.slots);
        let (sent, received) = (
            share(own.sent) * network.slot_rate,
            share(far.sent) * network.slot_rate,
        );
        let channels = &network.channels[port.index() * network.lanes..][..network.lanes];
        if topology[port].link_layer == LinkLayer::Tofu {
            let cycles = (0..4).map(|lane| {
                channels
                    .get(lane)
                    .map_or(0.0, |channel| share(channel.starved) * tofu::CLOCK_HZ)
            });
            return cycles
                .chain([
                    sent / 1984.0,
                    sent / 16.0,
                    received / 1984.0,
                    received / 16.0,
                ])
                .collect();
        }
        let ticks = |slots| {
            share(slots) / (topology.tick_seconds(port).unwrap_or(4e-9) * self.scenario.tick_error)
        };
        let traffic = [
            sent / 4.0,
            received / 4.0,
            sent / PACKET_BYTES,
            received / PACKET_BYTES,
            ticks(own.stalled),
        ];
        let lanes = channels
            .iter()
            .take(self.scenario.lane_weights.len())
            .map(|channel| ticks(channel.waited.max(channel.starved)));
        traffic
            .into_iter()
            .chain([far.damaged, far.damaged, own.discarded].map(f64::from))
            .chain(lanes)
            .collect()
    }
}

impl Collector for Simulation {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
        match self.taken {
            0 => self.network.run(WARM_UP_SLOTS),
            taken if taken >= self.scenario.readings && !self.endless => return false,
            _ => self.advance(),
        }
        frame.reset(&self.layout, self.start + i64::from(self.taken) * SECOND);
        for (at, port) in self
            .layout
            .clone()
            .ports()
            .filter(|&(at, _)| !self.unreadable[at])
        {
            let early = self.rng.f64() * self.scenario.jitter;
            for (slot, rise) in self.layout.owners[at].slots().zip(self.rises(port)) {
                self.totals[slot] += rise;
                frame.set(slot, (self.totals[slot] - early * rise) as u64);
            }
        }
        self.taken += 1;
        true
    }
}
