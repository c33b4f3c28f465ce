//! The simulator as a collector.
//!
//! A real second holds millions of packets on each link, so each reading simulates a short span
//! and stretches it to a second. Errors and discards are counted as they happened, unstretched.

use crate::counter_model::{Activity, CounterModel};
use crate::ethernet;
use crate::infiniband::Infiniband;
use crate::network::Network;
use crate::ranks;
use crate::scenario::Scenario;
use crate::setup::{self, SetupError};
use crate::tofu::Tofu;
use crate::truth::{Ledger, Referee, Truth};
use fabtop_model::time::{self, SECOND};
use fabtop_model::{
    Collector, CounterSet, Frame, Layout, LinkLayer, Nanos, PortId, Problem, Subject, Topology,
};
use fastrand::Rng;
use std::collections::HashMap;
use std::sync::Arc;

/// The slots before the first reading, in which the queues settle.
const WARM_UP_SLOTS: u32 = 1000;

/// Sets the random flaws of readings apart from the traffic's random choices.
const READING_SEED_MASK: u64 = 0x5eed;

/// A scenario that is running, and that gives one reading for each simulated second.
pub struct Simulation {
    /// The time of the first reading.
    pub start: Nanos,
    /// What really happened, up to the last reading.
    pub truth: Truth,
    scenario: Scenario,
    network: Network,
    referee: Referee,
    layout: Arc<Layout>,
    /// The value of each series, with the fractions that a counter would drop.
    totals: Vec<f64>,
    /// Indexed by the layout's owners.
    is_unreadable: Vec<bool>,
    rng: Rng,
    readings_taken: u32,
    is_endless: bool,
}

impl Simulation {
    /// Runs on the `given` topology, or else on the scenario's own. Its last reading is now.
    pub fn new(scenario: &Scenario, given: Option<Topology>) -> Result<Simulation, SetupError> {
        let setup = setup::prepare(scenario, given)?;
        let layout = layout(setup.topology, &setup.network, scenario);

        let mut rng = Rng::with_seed(scenario.seed ^ READING_SEED_MASK);
        let owners = layout.owners.iter();
        let is_unreadable = owners.map(|_| rng.f64() < scenario.missing).collect();

        let last_whole_second = time::now() / SECOND * SECOND;
        let intervals = scenario.readings.saturating_sub(1);

        Ok(Simulation {
            start: last_whole_second - i64::from(intervals) * SECOND,
            truth: setup.truth,
            scenario: scenario.clone(),
            network: setup.network,
            referee: setup.referee,
            totals: vec![0.0; layout.series()],
            layout,
            is_unreadable,
            rng,
            readings_taken: 0,
            is_endless: false,
        })
    }

    /// Starts now, and goes on past the scenario's readings, for the commands that keep watching.
    pub fn endless(self) -> Simulation {
        Simulation {
            is_endless: true,
            start: time::now(),
            ..self
        }
    }

    /// Simulates the interval before the next reading, and adds what happened to the truth.
    fn run_interval(&mut self) {
        self.network.start_interval(self.readings_taken - 1);
        let delivered_before = self.network.delivered;

        let ledger = Ledger::record(&mut self.network, self.scenario.slots);
        self.referee.judge(&ledger);
        self.referee.write(&self.layout.topology, &mut self.truth);

        let nothing_arrived = self.network.delivered == delivered_before;
        if nothing_arrived && self.network.waiting().next().is_some() {
            self.truth.deadlock = true;
        }
    }

    fn activity(&self, port: PortId) -> Activity<'_> {
        Activity::of(port, &self.layout.topology, &self.network, &self.scenario)
    }

    fn fill(&mut self, frame: &mut Frame) {
        let layout = self.layout.clone();
        let time = self.start + i64::from(self.readings_taken) * SECOND;
        frame.reset(&layout, time);

        for (owner, port) in layout.ports() {
            if self.is_unreadable[owner] {
                continue;
            }

            // A port that is read early lacks that share of the last interval's rise.
            let early_share = self.rng.f64() * self.scenario.jitter;
            let model = counter_model(&layout.topology, port);
            let rises = model.rises(&self.activity(port));

            for (slot, rise) in layout.owners[owner].slots().zip(rises) {
                self.totals[slot] += rise;
                frame.set(slot, (self.totals[slot] - early_share * rise) as u64);
            }
        }

        ranks::fill(frame, &self.network, self.scenario.slots);
    }
}

impl Collector for Simulation {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
        if self.readings_taken == 0 {
            self.network.run(WARM_UP_SLOTS);
        } else if self.is_endless || self.readings_taken < self.scenario.readings {
            self.run_interval();
        } else {
            return false;
        }

        self.fill(frame);
        self.readings_taken += 1;
        true
    }
}

fn counter_model(topology: &Topology, port: PortId) -> &'static dyn CounterModel {
    match topology[port].link_layer {
        LinkLayer::Ethernet if topology.node_of(port).is_switch() => &ethernet::SWITCH,
        LinkLayer::Ethernet => &ethernet::ADAPTER,
        LinkLayer::Tofu => &Tofu,
        _ => &Infiniband,
    }
}

/// Gives counters to every cabled port, and to every rank.
fn layout(topology: Topology, network: &Network, scenario: &Scenario) -> Arc<Layout> {
    let mut sets_by_model = HashMap::new();
    let mut owners = Vec::new();

    for port in topology.port_ids() {
        if topology[port].peer.is_none() {
            continue;
        }

        let link_layer = topology[port].link_layer;
        let is_ethernet_host =
            link_layer == LinkLayer::Ethernet && !topology.node_of(port).is_switch();
        let set = sets_by_model
            .entry((link_layer.name(), is_ethernet_host))
            .or_insert_with(|| CounterSet::new(counter_model(&topology, port).counters(scenario)));
        owners.push((Subject::Port(port), set.clone()));
    }

    owners.extend(ranks::owners(&topology, network));
    Layout::new(Arc::new(topology), owners)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simulation(toml: &str) -> Simulation {
        let toml = format!("topology = 'fat-tree:2,2,1'\nslots = 200\n{toml}");
        Simulation::new(&Scenario::parse(&toml).unwrap(), None).unwrap()
    }

    fn frames(simulation: &mut Simulation) -> Vec<Frame> {
        let mut frames = Vec::new();
        let mut frame = Frame::default();

        while simulation.read(&mut frame, &mut Vec::new()) {
            frames.push(frame.clone());
        }

        frames
    }

    #[test]
    fn the_seed_alone_decides_the_readings() {
        let last_values = |seed: u64| {
            let mut simulation = simulation(&format!("seed = {seed}\n[[traffic]]\nrate = 0.5"));
            frames(&mut simulation).pop().unwrap().values
        };

        assert_eq!(last_values(1), last_values(1));
        assert_ne!(last_values(1), last_values(2));
    }

    #[test]
    fn readings_are_a_second_apart_and_end_with_the_scenario() {
        let frames = frames(&mut simulation("readings = 3"));

        let times: Vec<Nanos> = frames.iter().map(|frame| frame.time).collect();
        assert_eq!(times, [0, 1, 2].map(|second| times[0] + second * SECOND));
    }

    #[test]
    fn an_unreadable_port_is_missing_from_every_reading() {
        let frames = frames(&mut simulation("missing = 0.5"));

        assert!(frames[0].present.contains(&false));
        assert!(frames[0].present.contains(&true));
        assert_eq!(frames[0].present, frames[3].present);
    }

    const SLOW_RING: &str = "fault = [{ kind = 'slow-sender', at = 'node002', share = 0.25 }]
        readings = 12
        [[traffic]]
        pattern = 'all-reduce'
        rate = 0.8";

    #[test]
    fn the_ranks_of_a_ring_wait_for_all_the_time_that_a_slow_one_costs() {
        let frames = frames(&mut simulation(&format!("{SLOW_RING}\nranks = true")));

        let first = &frames[1];
        let last = &frames[11];
        let mut waits = Vec::new();
        for owner in last.layout.owners.iter().filter(|one| one.port().is_none()) {
            let slot = owner.first + owner.set.position("mpi.allreduce.time").unwrap();
            waits.push((last.values[slot] - first.values[slot]) as f64 / 10e9);
        }

        assert_eq!(waits.len(), 4);
        assert_eq!(waits.remove(1), 0.0);
        assert!(
            waits.iter().all(|share| (share - 0.75).abs() < 0.05),
            "{waits:?}"
        );
    }

    #[test]
    fn ranks_change_nothing_that_ports_count() {
        let last_values = |toml: &str| frames(&mut simulation(toml)).pop().unwrap().values;

        let without = last_values(SLOW_RING);
        let with = last_values(&format!("{SLOW_RING}\nranks = true"));

        assert_eq!(with[..without.len()], without);
    }

    #[test]
    fn the_root_of_an_incast_is_the_port_to_its_receiver() {
        let mut simulation = simulation("[[traffic]]\npattern = 'incast'\nto = 'node004'");

        frames(&mut simulation);

        let topology = simulation.topology();
        let label = |root| topology.label(topology.find_port(root).unwrap());
        let roots: Vec<String> = simulation.truth.roots.iter().map(label).collect();
        assert_eq!(roots, ["leaf02[2]"]);
        assert!(!simulation.truth.deadlock);
    }
}
