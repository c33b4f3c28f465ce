//! How much work each port may ask for, so that no host keeps the administrator from the others.

use fabtop_model::Guid;
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_secs(1);
const STEPS_FOR_EACH_PORT: usize = 250_000;
const STEPS_FOR_ALL_PORTS: usize = 600_000;

/// Every request gets this many, which is enough for any that names its ports or its group.
const FREE_STEPS: usize = 1024;

/// The steps that have been taken in this period, beyond the free ones.
#[derive(Default)]
pub struct Allowance {
    since: Option<Instant>,
    by_port: FxHashMap<Guid, usize>,
    by_all: usize,
}

impl Allowance {
    /// The steps that the port's next request may take.
    pub fn steps(&mut self, port: Guid, now: Instant) -> usize {
        if self.since.is_none_or(|since| now >= since + PERIOD) {
            *self = Allowance::default();
            self.since = Some(now);
        }

        let own = STEPS_FOR_EACH_PORT - self.by_port.get(&port).unwrap_or(&0);
        FREE_STEPS + own.min(STEPS_FOR_ALL_PORTS - self.by_all)
    }

    /// Notes what a request took of the steps that it was given.
    pub fn charge(&mut self, port: Guid, steps: usize) {
        if steps > FREE_STEPS {
            *self.by_port.entry(port).or_default() += steps - FREE_STEPS;
            self.by_all += steps - FREE_STEPS;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_port_leaves_others_their_share_and_gets_its_own_back() {
        let mut allowance = Allowance::default();
        let now = Instant::now();

        let whole = allowance.steps(Guid(1), now);
        allowance.charge(Guid(1), whole);

        assert_eq!(allowance.steps(Guid(1), now), FREE_STEPS);
        assert_eq!(allowance.steps(Guid(2), now), whole);
        assert_eq!(allowance.steps(Guid(1), now + PERIOD), whole);
    }

    #[test]
    fn many_greedy_ports_leave_the_free_steps() {
        let mut allowance = Allowance::default();
        let now = Instant::now();

        for port in (1..10).map(Guid) {
            let steps = allowance.steps(port, now);
            allowance.charge(port, steps);
        }

        assert_eq!(allowance.steps(Guid(10), now), FREE_STEPS);
    }
}
