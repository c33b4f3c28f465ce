//! Drawing the scenario of a case from its seed.

use super::conditions::Condition;
use fabtop_sim::Scenario;
use fabtop_sim::scenario::{Bystanders, Fabric, Fault, FaultKind, Pattern, Traffic};
use fastrand::Rng;
use std::ops::Range;

/// Sets a case's random choices apart from those of the simulator, which has the same seed.
const SEED_MASK: u64 = 0xca5e;

/// Topologies of one kind.
#[derive(Clone, Copy, PartialEq)]
struct Family {
    name: &'static str,
    topologies: [&'static str; 3],
    /// One link's share of what a host can send.
    link_share: f64,
    has_uplinks: bool,
}

const FAT_TREE: Family = Family {
    name: "fat-tree",
    topologies: ["fat-tree:8,6,6", "fat-tree:8,8,4", "fat-tree3:4,6"],
    link_share: 1.0,
    has_uplinks: true,
};
const LARGE_FAT_TREE: Family = Family {
    topologies: ["fat-tree:32,32,32", "fat-tree:32,32,16", "fat-tree3:16,16"],
    ..FAT_TREE
};
const DRAGONFLY: Family = Family {
    name: "Dragonfly+",
    topologies: ["dragonfly+:4,6", "dragonfly+:3,8", "dragonfly+:5,8"],
    link_share: 1.0,
    has_uplinks: true,
};
const TORUS: Family = Family {
    name: "torus",
    topologies: ["torus:4x3x3", "torus:5x5,2", "torus:4x4x3"],
    link_share: 1.0,
    has_uplinks: false,
};
const TOFU: Family = Family {
    name: "TofuD",
    topologies: ["tofu:3x2x1", "tofu:2x2x1", "tofu:3x1x2"],
    link_share: 1.0 / 6.0,
    has_uplinks: false,
};

/// One case, ready to be simulated.
pub struct Case {
    pub scenario: Scenario,
    /// The rows of the benchmark's table that it belongs to, beside its total.
    pub rows: Vec<String>,
    condition: Condition,
    rng: Rng,
}

impl Case {
    /// The same arguments always give the same case.
    pub fn draw(seed: u64, condition: Condition, fabric: Fabric) -> Case {
        let mut case = Case {
            scenario: Scenario {
                seed,
                fabric,
                readings: 2,
                ..Scenario::default()
            },
            rows: Vec::new(),
            condition,
            rng: Rng::with_seed(seed ^ SEED_MASK),
        };

        if condition == Condition::SlowSender {
            case.make_slow_sender();
        } else if condition.is_ring() {
            case.make_ring();
        } else if condition.is_healthy() {
            case.make_healthy();
        } else {
            case.make_congested();
        }

        case
    }

    /// Makes one sender on GPU rails slow.
    fn make_slow_sender(&mut self) {
        let pattern = self.pick(&[Pattern::Ring, Pattern::AllReduce]);
        let rate = self.between(0.6..0.9);
        let share = self.between(0.2..0.4);

        self.scenario.topology = Some("rails:16,4".into());
        self.add_traffic(pattern, rate);
        self.add_fault(FaultKind::SlowSender, share);
        self.rows.push(format!("pattern: {pattern:?}"));
    }

    /// Runs a job in lock step, with a slow sender, with congestion, or with neither.
    fn make_ring(&mut self) {
        let topology = self.pick(&[
            "rails:16,4",
            "rails:8,2",
            "fat-tree:4,4,4",
            "fat-tree:6,4,2",
        ]);
        let rate = self.between(0.5..0.95);

        self.scenario.topology = Some(topology.into());
        self.scenario.readings = self.rng.u32(2..=11);
        self.scenario.buffer_packets = self.rng.u16(12..=32);
        self.add_traffic(Pattern::AllReduce, rate);

        match self.condition {
            Condition::SlowRing => {
                let share = self.between(0.2..0.8);
                self.add_fault(FaultKind::SlowSender, share);

                let band = if share < 0.5 { "20 to 50" } else { "50 to 80" };
                self.rows.push(format!("sender's pace: {band}%"));
            }
            Condition::CongestedRing => self.add_cause(FAT_TREE, false),
            _ => {}
        }

        self.rows.push(format!("condition: {:?}", self.condition));
        self.rows.push(format!("topology: {topology}"));
    }

    /// Lets all hosts offer the same heavy load, on any kind of switch and routing.
    fn make_healthy(&mut self) {
        let family = self.pick_family();
        self.choose_fabric(family);
        self.choose_routing(family);
        self.scenario.fifo_inputs = self.pick(&[false, false, true]);
        self.scenario.readings = self.rng.u32(2..=4);

        let pattern = self.pick(&[Pattern::Uniform, Pattern::AllToAll, Pattern::Ring]);
        let load = self.between(0.5..1.0);
        self.add_traffic(pattern, load * family.link_share);

        let band = if load < 0.75 { "50 to 75" } else { "75 to 100" };
        self.rows.push(format!("load: {band}%"));
        self.rows.push(format!("topology: {}", family.name));
        if self.condition == Condition::HealthyThousandHosts {
            self.rows.push("size: 1,024 hosts".into());
        }
    }

    /// Adds a background and up to three causes of congestion.
    fn make_congested(&mut self) {
        let family = self.pick_family();
        let causes = self.rng.usize(1..=3);
        let background = match self.condition {
            Condition::HeavyBackground => self.between(0.25..0.4),
            _ => self.between(0.05..0.2),
        };

        self.choose_fabric(family);
        if self.condition != Condition::Bystanders {
            let pattern = self.pick(&[Pattern::Uniform, Pattern::AllToAll, Pattern::Permutation]);
            self.add_traffic(pattern, background * family.link_share);
        }

        for index in 0..causes {
            let is_burst = index == 0 && self.condition == Condition::Bursts;
            self.add_cause(family, is_burst);
        }
        self.apply_condition(family);

        self.rows.push(format!("condition: {:?}", self.condition));
        self.rows.push(format!("topology: {}", family.name));
        self.rows.push(format!("planted: {causes}"));
    }

    /// Ticks, a choice of uplinks, and ECMP without deadlocks exist only on some topologies.
    fn pick_family(&mut self) -> Family {
        let families: &[Family] = match self.condition {
            Condition::ThousandHosts | Condition::HealthyThousandHosts => &[LARGE_FAT_TREE],
            _ if self.scenario.fabric == Fabric::Ethernet => &[FAT_TREE],
            Condition::AdaptiveRouting | Condition::SprayedTraffic => &[FAT_TREE, DRAGONFLY],
            Condition::TickTooLong | Condition::TickTooShort => &[FAT_TREE, TORUS, DRAGONFLY],
            _ => &[FAT_TREE, TORUS, DRAGONFLY, TOFU],
        };

        self.pick(families)
    }

    fn choose_fabric(&mut self, family: Family) {
        self.scenario.topology = Some(self.pick(&family.topologies).into());
        self.scenario.buffer_packets = self.rng.u16(12..=32);
    }

    /// Routes are static, adaptive or sprayed with equal chances, where there is a choice.
    fn choose_routing(&mut self, family: Family) {
        if !family.has_uplinks {
            return;
        }

        match self.rng.usize(..3) {
            0 => self.scenario.adaptive = true,
            1 => self.scenario.sprayed = true,
            _ => {}
        }
    }

    fn add_cause(&mut self, family: Family, is_burst: bool) {
        let mut incast = Traffic {
            pattern: Pattern::Incast,
            count: self.rng.usize(3..=10),
            rate: self.between(0.5..1.0) * family.link_share,
            ..Traffic::default()
        };
        let fault = self.pick(&[
            None,
            Some(FaultKind::SlowReceiver),
            Some(FaultKind::NarrowLink),
            Some(FaultKind::Collision),
        ]);

        if is_burst {
            incast.duty = self.between(0.2..0.6);
            self.scenario.traffic.push(incast);
            return;
        }

        match fault {
            None => self.scenario.traffic.push(incast),
            Some(FaultKind::SlowReceiver) => {
                let share = self.between(0.15..0.65);
                self.add_fault(FaultKind::SlowReceiver, share);
            }
            // The links of TofuD have no width that could be narrowed.
            Some(_) if family == TOFU => self.add_fault(FaultKind::Collision, 1.0),
            Some(kind) => self.add_fault(kind, 1.0),
        }
    }

    fn apply_condition(&mut self, family: Family) {
        match self.condition {
            Condition::AdaptiveRouting => self.scenario.adaptive = true,
            Condition::SprayedTraffic => self.scenario.sprayed = true,
            Condition::FifoSwitches => self.scenario.fifo_inputs = true,
            Condition::SeveralWindows => self.scenario.readings = 1 + self.rng.u32(3..=5),
            Condition::Jitter => self.scenario.jitter = 0.05,
            Condition::MissingPorts => self.scenario.missing = 0.05,
            Condition::TickTooLong => self.scenario.tick_error = 0.25,
            Condition::TickTooShort => self.scenario.tick_error = 4.0,
            Condition::ThousandHosts => self.choose_routing(family),
            Condition::Bystanders => {
                let bystanders = self.pick(&[Bystanders::Ring, Bystanders::Permutation]);
                self.scenario.bystanders = Some(bystanders);
                self.choose_routing(family);
            }
            _ => {}
        }
    }

    fn add_traffic(&mut self, pattern: Pattern, rate: f64) {
        self.scenario.traffic.push(Traffic {
            pattern,
            rate,
            ranks: pattern == Pattern::AllReduce,
            ..Traffic::default()
        });
    }

    fn add_fault(&mut self, kind: FaultKind, share: f64) {
        self.scenario.faults.push(Fault {
            kind,
            at: None,
            share: Some(share),
        });
    }

    fn between(&mut self, range: Range<f64>) -> f64 {
        range.start + (range.end - range.start) * self.rng.f64()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}
