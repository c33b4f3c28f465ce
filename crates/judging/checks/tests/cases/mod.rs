//! Random simulated cases whose true roots are known, and their scoring. A hit is the exact port.

use fabtop_checks::REGISTRY;
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{Collector, Frame, Layout, Load, PortRef, Severity, Topology};
use fabtop_sim::scenario::{Fault, FaultKind, Pattern, Traffic};
use fabtop_sim::{Scenario, Simulation};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::sync::Arc;

/// What makes a case hard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Plain,
    NoTables,
    HeavyBackground,
    Bursts,
    AdaptiveRouting,
    Jitter,
    MissingPorts,
    TickTooLong,
    TickTooShort,
    SlowSender,
}

/// The conditions that seeds take in turn. The commonest are listed twice.
pub const CONDITIONS: [Condition; 12] = [
    Condition::Plain,
    Condition::NoTables,
    Condition::HeavyBackground,
    Condition::Bursts,
    Condition::AdaptiveRouting,
    Condition::Jitter,
    Condition::MissingPorts,
    Condition::TickTooLong,
    Condition::TickTooShort,
    Condition::Plain,
    Condition::NoTables,
    Condition::SlowSender,
];

#[derive(Clone, Copy, PartialEq)]
struct Family {
    name: &'static str,
    topologies: [&'static str; 3],
}

const FAT_TREE: Family = Family {
    name: "fat-tree",
    topologies: ["fat-tree:8,6,6", "fat-tree:8,8,4", "fat-tree3:4,6"],
};
const TORUS: Family = Family {
    name: "torus",
    topologies: ["torus:4x3x3", "torus:5x5,2", "torus:4x4x3"],
};
const DRAGONFLY: Family = Family {
    name: "Dragonfly+",
    topologies: ["dragonfly+:4,6", "dragonfly+:3,8", "dragonfly+:5,8"],
};
const TOFU: Family = Family {
    name: "TofuD",
    topologies: ["tofu:3x2x1", "tofu:2x2x1", "tofu:3x1x2"],
};

/// How a rule's answers compare with the truth.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    hits: usize,
    named: usize,
    pub roots: usize,
}

impl Tally {
    fn of(named: &BTreeSet<PortRef>, truth: &BTreeSet<PortRef>) -> Tally {
        Tally {
            hits: named.intersection(truth).count(),
            named: named.len(),
            roots: truth.len(),
        }
    }

    pub fn add(&mut self, other: Tally) {
        self.hits += other.hits;
        self.named += other.named;
        self.roots += other.roots;
    }

    pub fn precision(self) -> f64 {
        self.hits as f64 / self.named.max(1) as f64
    }

    pub fn recall(self) -> f64 {
        self.hits as f64 / self.roots.max(1) as f64
    }
}

/// The scores of one case.
pub struct Outcome {
    /// The groups of the benchmark's table to which the case belongs.
    pub labels: Vec<String>,
    pub fabtop: Tally,
    pub most_stalled: Tally,
    pub busiest: Tally,
}

fn between(rng: &mut Rng, low: f64, width: f64) -> f64 {
    low + width * rng.f64()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn fault(kind: FaultKind, share: f64) -> Fault {
    Fault {
        kind,
        at: None,
        share: Some(share),
    }
}

/// Makes one sender on GPU rails slow, and returns the case's labels.
fn add_slow_sender(scenario: &mut Scenario, rng: &mut Rng) -> Vec<String> {
    let is_streaming = rng.bool();
    let (pattern, manner) = if is_streaming {
        (Pattern::Ring, "streaming")
    } else {
        (Pattern::AllReduce, "in lock step")
    };

    scenario.topology = Some("rails:16,4".into());
    scenario.traffic.push(Traffic {
        pattern,
        rate: between(rng, 0.6, 0.3),
        ..Traffic::default()
    });
    scenario
        .faults
        .push(fault(FaultKind::SlowSender, between(rng, 0.2, 0.2)));

    vec![format!("condition: slow sender on GPU rails, {manner}")]
}

/// Adds background traffic and up to three causes of congestion, and returns the case's labels.
fn add_congestion(scenario: &mut Scenario, rng: &mut Rng, condition: Condition) -> Vec<String> {
    // Ticks, and a choice of uplinks, exist only on some topologies.
    let families: &[Family] = match condition {
        Condition::AdaptiveRouting => &[FAT_TREE, DRAGONFLY],
        Condition::TickTooLong | Condition::TickTooShort => &[FAT_TREE, TORUS, DRAGONFLY],
        _ => &[FAT_TREE, TORUS, DRAGONFLY, TOFU],
    };
    let family = pick(rng, families);
    let causes = rng.usize(1..=3);

    // A TofuD node can inject six links' worth, and rates are shares of that.
    let link = if family == TOFU { 1.0 / 6.0 } else { 1.0 };
    let background = match condition {
        Condition::HeavyBackground => between(rng, 0.25, 0.15),
        _ => between(rng, 0.05, 0.15),
    };

    scenario.topology = Some(pick(rng, &family.topologies).into());
    scenario.buffer_packets = rng.u16(12..=32);
    scenario.traffic.push(Traffic {
        pattern: pick(
            rng,
            &[Pattern::Uniform, Pattern::AllToAll, Pattern::Permutation],
        ),
        rate: background * link,
        ..Traffic::default()
    });

    for cause in 0..causes {
        let mut incast = Traffic {
            pattern: Pattern::Incast,
            count: rng.usize(3..=10),
            rate: between(rng, 0.5, 0.5) * link,
            ..Traffic::default()
        };

        match rng.usize(..4) {
            _ if cause == 0 && condition == Condition::Bursts => {
                incast.duty = between(rng, 0.2, 0.4);
                scenario.traffic.push(incast);
            }
            0 => scenario.traffic.push(incast),
            1 => scenario
                .faults
                .push(fault(FaultKind::SlowReceiver, between(rng, 0.15, 0.5))),
            2 if family != TOFU => scenario.faults.push(fault(FaultKind::NarrowLink, 1.0)),
            _ => scenario.faults.push(fault(FaultKind::Collision, 1.0)),
        }
    }

    vec![
        format!("condition: {condition:?}"),
        format!("topology: {}", family.name),
        format!("causes: {causes}"),
    ]
}

/// Simulates the case of this seed, and scores the diagnosis beside two simpler rules.
pub fn run(seed: u64, condition: Condition) -> Outcome {
    let mut rng = Rng::with_seed(seed ^ 0xca5e);
    let mut scenario = Scenario {
        seed,
        readings: 2,
        ..Scenario::default()
    };

    let labels = match condition {
        Condition::SlowSender => add_slow_sender(&mut scenario, &mut rng),
        _ => add_congestion(&mut scenario, &mut rng, condition),
    };
    match condition {
        Condition::AdaptiveRouting => scenario.adaptive = true,
        Condition::Jitter => scenario.jitter = 0.05,
        Condition::MissingPorts => scenario.missing = 0.05,
        Condition::TickTooLong => scenario.tick_error = 0.25,
        Condition::TickTooShort => scenario.tick_error = 4.0,
        _ => {}
    }

    let mut simulation = Simulation::new(&scenario, None).unwrap();
    let (named, loads) = diagnose(&mut simulation, condition);
    let truth = &simulation.truth.roots | &simulation.truth.slow_senders;

    Outcome {
        labels,
        fabtop: Tally::of(&named, &truth),
        most_stalled: Tally::of(&highest(&loads, |load| load.stall), &truth),
        busiest: Tally::of(&highest(&loads, |load| load.used), &truth),
    }
}

/// Returns the ports that warnings blame, and every port's load in the last window.
fn diagnose(
    simulation: &mut Simulation,
    condition: Condition,
) -> (BTreeSet<PortRef>, Vec<(PortRef, Load)>) {
    let mut topology = Topology::clone(&simulation.topology());
    let mut options = Options {
        only: vec!["congestion-root", "slow-host"],
        ..Options::default()
    };

    if condition == Condition::NoTables {
        for node in topology.node_ids() {
            topology[node].lft = None;
        }
    }
    if condition == Condition::SlowSender {
        options.hosts = Some(topology.nodes().iter().map(|node| node.host()).collect());
    }

    let topology = Arc::new(topology);
    let mut engine = Engine::new(REGISTRY, options, Outlook::WholeSpan);
    let mut frame = Frame::default();
    let mut loads = Vec::new();

    while simulation.read(&mut frame, &mut Vec::new()) {
        frame.layout = Arc::new(Layout {
            topology: topology.clone(),
            owners: frame.layout.owners.clone(),
        });

        if let Some(window) = engine.push(&frame) {
            loads.clear();
            for (owner, port) in window.layout.ports() {
                loads.push((topology.reference(port), window.load(owner, None)));
            }
        }
    }

    let mut named = BTreeSet::new();
    for finding in engine.report().findings {
        if finding.severity > Severity::Info {
            named.extend(finding.ports);
        }
    }

    (named, loads)
}

/// The one port with the highest figure.
fn highest(loads: &[(PortRef, Load)], figure: fn(&Load) -> Option<f64>) -> BTreeSet<PortRef> {
    let figures = loads
        .iter()
        .filter_map(|(port, load)| Some((port, figure(load)?)));
    let highest = figures.max_by(|(_, a), (_, b)| a.total_cmp(b));

    BTreeSet::from_iter(highest.map(|(port, _)| port.clone()))
}
