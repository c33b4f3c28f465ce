//! Probes of simulated fabrics with hidden faults, by the real schedule and the real check.

mod mechanics;

pub use mechanics::Mechanism;

use fabtop_checks::REGISTRY;
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{Finding, Operation, Pair, PortId, Probe, Severity, Topology};
use fabtop_routing::engine as routing;
use fabtop_tomography::{Schedule, Scope};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Two and three levels, each with and without oversubscription, and rails. All but the last have
/// 1,024 hosts.
pub const FORMS: [&str; 5] = [
    "fat-tree:32,32,32",
    "fat-tree:32,32,8",
    "fat-tree3:16,16",
    "fat-tree3:8,16,16",
    "rails:120,8",
];

/// A fault leaves between these shares of a link's rate.
const SEVERITY: std::ops::Range<f64> = 0.25..0.7;

/// A measurement is off by up to this share.
const NOISE: f64 = 0.05;

/// The share of the measurements that something on a host disturbs, which halves them.
const DISTURBED: f64 = 0.002;

/// The share of a link's rate that is payload.
const EFFICIENCY: f64 = 0.94;

/// What the probe is told of the fabric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Knowledge {
    Routes,
    Cables,
    Adapters,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub seed: u64,
    pub knowledge: Knowledge,
    pub mechanism: Mechanism,
    /// Whether links between switches may be slow too, and not only those of adapters.
    pub has_slow_trunks: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub faults: usize,
    pub warnings: usize,
    /// The faults that a warning names, with the right direction and nothing else.
    pub found: usize,
    /// The warnings that name no port, and say that they cannot.
    pub vague: usize,
    pub max_rounds: u32,
}

impl Score {
    pub fn plus(self, other: Score) -> Score {
        Score {
            faults: self.faults + other.faults,
            warnings: self.warnings + other.warnings,
            found: self.found + other.found,
            vague: self.vague + other.vague,
            max_rounds: self.max_rounds.max(other.max_rounds),
        }
    }

    pub fn precision(self) -> f64 {
        self.found as f64 / self.warnings as f64
    }

    pub fn recall(self) -> f64 {
        self.found as f64 / self.faults as f64
    }
}

pub fn fabric(form: &str) -> Topology {
    let mut topology = fabtop_sim::build::topology(form).unwrap();
    routing::route(&mut topology, routing::Engine::FatTree, &Default::default()).unwrap();
    topology
}

/// Slows up to three links of the fabric, probes it, and scores the findings.
pub fn run(fabric: &Topology, case: Case) -> Score {
    let mut rng = Rng::with_seed(case.seed);
    let mut real = fabric.clone();
    let faults = plant(&mut real, case, &mut rng);

    let mut known = as_known(fabric, case.knowledge);
    let pairs = probe(&known, &real, case.mechanism, &mut rng);
    let rounds = pairs.last().map_or(0, |pair| pair.round + 1);
    known.probe = Some(Arc::new(Probe {
        pairs,
        ..Probe::default()
    }));

    let options = Options {
        only: vec!["slow-path"],
        ..Options::default()
    };
    let mut engine = Engine::new(REGISTRY, options, Outlook::WholeSpan);
    engine.set_topology(&Arc::new(known));
    let mut warnings = engine.report().findings;
    warnings.retain(|finding| finding.severity > Severity::Info);

    let named: Vec<_> = warnings
        .iter()
        .map(|found| slow_senders(fabric, found))
        .collect();
    Score {
        faults: faults.len(),
        warnings: warnings.len(),
        found: faults.iter().filter(|fault| named.contains(fault)).count(),
        vague: named.iter().filter(|ports| ports.is_empty()).count(),
        max_rounds: rounds,
    }
}

/// Returns for each slow cable the ends that send slowly, in order.
fn plant(real: &mut Topology, case: Case, rng: &mut Rng) -> Vec<Vec<PortId>> {
    let (mut trunks, mut edges): (Vec<_>, Vec<_>) = real
        .links()
        .partition(|&(near, far)| real.leads_to_switch(near) && real.leads_to_switch(far));
    let mut faults = Vec::new();

    for _ in 0..rng.usize(0..=3) {
        let links = if case.has_slow_trunks && rng.bool() {
            &mut trunks
        } else {
            &mut edges
        };
        let (near, far) = links.swap_remove(rng.usize(..links.len()));
        let senders = rng
            .choice([vec![near], vec![far], vec![near, far]])
            .unwrap();
        let share = SEVERITY.start + rng.f64() * (SEVERITY.end - SEVERITY.start);

        for &port in &senders {
            let gbps = real[port].capacity().unwrap() * 8.0 / 1e9;
            real[port].stated_gbps = Some((gbps * share) as f32);
        }
        faults.push(senders);
    }

    faults
}

fn as_known(fabric: &Topology, knowledge: Knowledge) -> Topology {
    let mut known = fabric.clone();

    if knowledge != Knowledge::Routes {
        for node in known.node_ids() {
            known[node].lft = None;
        }
    }
    if knowledge == Knowledge::Adapters {
        for port in known.port_ids() {
            known.disconnect(port);
        }
    }

    known
}

fn probe(known: &Topology, real: &Topology, mechanism: Mechanism, rng: &mut Rng) -> Vec<Pair> {
    let mut rails: BTreeMap<&str, Vec<PortId>> = BTreeMap::new();
    for port in real.host_ports() {
        let (_, rail) = real.node_of(port).host_and_rail().unwrap();
        rails.entry(rail).or_default().push(port);
    }

    let mut schedule = Schedule::new(known, rails.into_values().collect(), Scope::FewRounds);
    let mut pairs = Vec::new();
    let mut round = 0;

    while let Some(matches) = schedule.next_round(&pairs) {
        let mut flows: Vec<_> = matches
            .iter()
            .map(|ends| (ends.first, ends.second))
            .collect();

        for half in 0..2 {
            for (&(from, to), rate) in flows.iter().zip(mechanism.rates(real, &flows)) {
                let noise = 1.0 + NOISE * (2.0 * rng.f64() - 1.0);
                let disturbance = if rng.f64() < DISTURBED { 0.5 } else { 1.0 };

                pairs.push(Pair {
                    from: real.reference(from),
                    to: real.reference(to),
                    round,
                    half,
                    time: 0,
                    operation: Operation::Write,
                    both_ways: false,
                    size: 65536,
                    bandwidth: Some(rate * EFFICIENCY * noise * disturbance),
                    latency: None,
                    failure: None,
                });
            }
            flows = flows.into_iter().map(|(from, to)| (to, from)).collect();
        }
        round += 1;
    }

    pairs
}

/// The ends of a cable that a finding says send slowly, in order.
fn slow_senders(fabric: &Topology, finding: &Finding) -> Vec<PortId> {
    let Some(near) = finding
        .ports
        .first()
        .and_then(|port| fabric.find_port(port))
    else {
        return Vec::new();
    };
    let Some(far) = fabric[near].peer.filter(|_| finding.ports.len() <= 2) else {
        return vec![near];
    };

    match finding
        .evidence
        .get("direction")
        .and_then(|way| way.as_str())
    {
        Some("send") => vec![near],
        Some("receive") => vec![far],
        _ => vec![near.min(far), near.max(far)],
    }
}
