//! Random cases with ground truth, and their scoring. A hit is the exact port.

use fabtop_checks::{Diagnosis, Options};
use fabtop_model::{Check, Collector, Frame, PortRef, Severity};
use fabtop_sim::scenario::{Fault, FaultKind, Pattern, Traffic};
use fabtop_sim::{Scenario, Simulation};
use std::collections::BTreeSet;

pub const CONDITIONS: [&str; 12] = [
    "plain",
    "no tables",
    "heavy background",
    "bursts",
    "adaptive routing",
    "jitter",
    "5% missing",
    "tick 4x too long",
    "tick 4x too short",
    "plain",
    "no tables",
    "slow sender",
];
const FORMS: [(&str, [&str; 3]); 4] = [
    (
        "fat-tree",
        ["fat-tree:8,6,6", "fat-tree:8,8,4", "fat-tree3:4,6"],
    ),
    ("torus", ["torus:4x3x3", "torus:5x5,2", "torus:4x4x3"]),
    (
        "Dragonfly+",
        ["dragonfly+:4,6", "dragonfly+:3,8", "dragonfly+:5,8"],
    ),
    ("TofuD", ["tofu:3x2x1", "tofu:2x2x1", "tofu:3x1x2"]),
];

#[derive(Clone, Copy, Default)]
pub struct Tally {
    hits: usize,
    named: usize,
    pub roots: usize,
}

impl Tally {
    pub fn add(&mut self, other: Tally) {
        *self = Tally {
            hits: self.hits + other.hits,
            named: self.named + other.named,
            roots: self.roots + other.roots,
        };
    }

    pub fn precision(self) -> f64 {
        self.hits as f64 / self.named.max(1) as f64
    }

    pub fn recall(self) -> f64 {
        self.hits as f64 / self.roots.max(1) as f64
    }
}

pub struct Outcome {
    pub labels: Vec<String>,
    /// Of the diagnosis, of the most stalled port and of the busiest port.
    pub tallies: [Tally; 3],
}

fn scenario(seed: u64, condition: &str) -> (Scenario, Vec<String>) {
    let mut rng = fastrand::Rng::with_seed(seed ^ 0xca5e);
    let mut scenario = Scenario {
        seed,
        readings: 2,
        ..Scenario::default()
    };
    let fault = |kind, share| Fault {
        kind,
        at: None,
        share: Some(share),
    };
    if condition == "slow sender" {
        let (pattern, label) = if rng.bool() {
            (Pattern::Ring, "streaming")
        } else {
            (Pattern::AllReduce, "in lock step")
        };
        scenario.topology = Some("rails:16,4".into());
        scenario.traffic.push(Traffic {
            pattern,
            rate: 0.6 + 0.3 * rng.f64(),
            ..Traffic::default()
        });
        scenario
            .faults
            .push(fault(FaultKind::SlowSender, 0.2 + 0.2 * rng.f64()));
        return (
            scenario,
            vec![format!("condition: slow sender on GPU rails, {label}")],
        );
    }
    // Ticks, and a choice of uplinks, exist only on some topologies.
    let families: &[usize] = match condition {
        "adaptive routing" => &[0, 2],
        "tick 4x too long" | "tick 4x too short" => &[0, 1, 2],
        _ => &[0, 1, 2, 3],
    };
    let ((family, forms), causes) = (
        FORMS[families[rng.usize(..families.len())]],
        rng.usize(1..=3),
    );
    let (tofu, background) = (
        family == "TofuD",
        if condition == "heavy background" {
            0.25 + 0.15 * rng.f64()
        } else {
            0.05 + 0.15 * rng.f64()
        },
    );
    let link = if tofu { 1.0 / 6.0 } else { 1.0 };
    scenario.topology = Some(forms[rng.usize(..3)].into());
    scenario.buffer_packets = rng.u16(12..=32);
    scenario.traffic.push(Traffic {
        pattern: [Pattern::Uniform, Pattern::AllToAll, Pattern::Permutation][rng.usize(..3)],
        rate: background * link,
        ..Traffic::default()
    });
    for cause in 0..causes {
        let incast = Traffic {
            pattern: Pattern::Incast,
            count: rng.usize(3..=10),
            rate: (0.5 + 0.5 * rng.f64()) * link,
            ..Traffic::default()
        };
        match rng.usize(..4) {
            _ if cause == 0 && condition == "bursts" => scenario.traffic.push(Traffic {
                duty: 0.2 + 0.4 * rng.f64(),
                ..incast
            }),
            0 => scenario.traffic.push(incast),
            1 => scenario
                .faults
                .push(fault(FaultKind::SlowReceiver, 0.15 + 0.5 * rng.f64())),
            2 if !tofu => scenario.faults.push(fault(FaultKind::NarrowLink, 1.0)),
            _ => scenario.faults.push(fault(FaultKind::Collision, 1.0)),
        }
    }
    match condition {
        "adaptive routing" => scenario.adaptive = true,
        "jitter" => scenario.jitter = 0.05,
        "5% missing" => scenario.missing = 0.05,
        "tick 4x too long" => scenario.tick_error = 0.25,
        "tick 4x too short" => scenario.tick_error = 4.0,
        _ => {}
    }
    (
        scenario,
        vec![
            format!("condition: {condition}"),
            format!("topology: {family}"),
            format!("causes: {causes}"),
        ],
    )
}

pub fn run(seed: u64, condition: &str) -> Outcome {
    let (scenario, labels) = scenario(seed, condition);
    let mut simulation = Simulation::new(&scenario, None).unwrap();
    let mut topology = (*simulation.topology()).clone();
    if condition == "no tables" {
        topology
            .node_ids()
            .for_each(|node| topology[node].table = None);
    }
    let hosts = (condition == "slow sender")
        .then(|| topology.nodes().iter().map(|node| node.host()).collect());
    let mut diagnosis = Diagnosis::new(Options {
        only: vec![Check::CongestionRoot, Check::SlowHost],
        hosts,
        ..Options::default()
    });
    let (mut frame, mut loads, topology) =
        (Frame::default(), Vec::new(), std::sync::Arc::new(topology));
    while simulation.read(&mut frame, &mut Vec::new()) {
        frame.layout = fabtop_model::Layout {
            topology: topology.clone(),
            owners: frame.layout.owners.clone(),
        }
        .into();
        if let Some(window) = diagnosis.push(&frame) {
            loads = window
                .layout
                .ports()
                .map(|(at, port)| (topology.reference(port), window.load(at, None)))
                .collect();
        }
    }
    let findings = diagnosis.report(&topology).findings;
    let named: BTreeSet<PortRef> = findings
        .into_iter()
        .filter(|finding| finding.severity > Severity::Info)
        .flat_map(|finding| finding.ports)
        .collect();
    let top = |figure: fn(&fabtop_model::Load) -> Option<f64>| {
        loads
            .iter()
            .filter_map(|(port, load)| Some((port, figure(load)?)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(port, _)| port.clone())
    };
    let truth: BTreeSet<PortRef> = simulation
        .truth
        .roots
        .union(&simulation.truth.slow_senders)
        .cloned()
        .collect();
    let answers = [
        named,
        top(|load| load.stall).into_iter().collect(),
        top(|load| load.used).into_iter().collect(),
    ];
    Outcome {
        labels,
        tallies: answers.map(|named| Tally {
            hits: named.intersection(&truth).count(),
            named: named.len(),
            roots: truth.len(),
        }),
    }
}
