//! What makes a case hard, and which seed gets which.

/// What makes a case hard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Plain,
    NoTables,
    HeavyBackground,
    Bursts,
    AdaptiveRouting,
    SprayedTraffic,
    Bystanders,
    FifoSwitches,
    SeveralWindows,
    Jitter,
    MissingPorts,
    TickTooLong,
    TickTooShort,
    ThousandHosts,
    Healthy,
    HealthyThousandHosts,
    SlowSender,
    SlowRing,
    HealthyRing,
    CongestedRing,
}

/// The conditions that seeds take in turn. The commonest are listed more than once.
const ROTATION: [Condition; 20] = [
    Condition::Plain,
    Condition::NoTables,
    Condition::HeavyBackground,
    Condition::Bursts,
    Condition::Healthy,
    Condition::AdaptiveRouting,
    Condition::SprayedTraffic,
    Condition::Bystanders,
    Condition::FifoSwitches,
    Condition::Healthy,
    Condition::SeveralWindows,
    Condition::Jitter,
    Condition::MissingPorts,
    Condition::TickTooLong,
    Condition::TickTooShort,
    Condition::Bystanders,
    Condition::NoTables,
    Condition::SlowSender,
    Condition::Plain,
    Condition::Healthy,
];

/// The same, for the cases of jobs in lock step.
const RINGS: [Condition; 4] = [
    Condition::SlowRing,
    Condition::HealthyRing,
    Condition::SlowRing,
    Condition::CongestedRing,
];

/// A large fabric costs as much as dozens of small ones, so only two seeds in so many get one.
const LARGE_FABRIC_PERIOD: u64 = 200;

impl Condition {
    /// The condition of the benchmark's case with this seed.
    pub fn of_seed(seed: u64) -> Condition {
        let seeds_left_in_period = LARGE_FABRIC_PERIOD - seed % LARGE_FABRIC_PERIOD;

        match seeds_left_in_period {
            1 => Condition::HealthyThousandHosts,
            2 => Condition::ThousandHosts,
            _ => ROTATION[seed as usize % ROTATION.len()],
        }
    }

    /// The condition of the case with this seed, among those of jobs in lock step.
    pub fn of_ring_seed(seed: u64) -> Condition {
        RINGS[seed as usize % RINGS.len()]
    }

    /// Whether it is about a job in lock step, where only `slow-rank` is scored.
    pub fn is_ring(self) -> bool {
        RINGS.contains(&self)
    }

    /// Whether nothing is planted, and all hosts offer the same load.
    pub fn is_healthy(self) -> bool {
        matches!(self, Condition::Healthy | Condition::HealthyThousandHosts)
    }
}
