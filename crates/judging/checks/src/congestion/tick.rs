//! Estimating the tick from the traffic.
//!
//! A port cannot wait while it sends, so its use and its stall add up to at most one, and to
//! exactly one if it always has a backlog. The port whose waits fill most of its idle time
//! therefore gives the longest tick that is possible, and if it has a backlog, the true one.

use fabtop_model::NodeId;

/// A port with less idle time than this gives a ratio that is mostly noise.
const MIN_IDLE: f64 = 0.02;

/// Ports whose ratios differ by less than this share agree on the tick.
const AGREEMENT: f64 = 0.02;

/// A longer tick must be agreed on by ports whose idle times differ by at least this much.
const MIN_SPREAD: f64 = 0.1;

/// No device's tick is known to be more than this many times the usual one.
const MAX_SCALE: f64 = 8.0;

/// A scale from an earlier window loosens by this factor with each window that does not renew it.
const LOOSENING: f64 = 1.02;

/// What one port says of the tick.
pub struct Sample {
    pub node: NodeId,
    /// Its stall, by the tick that its device and rate suggest.
    pub stall: f64,
    /// The most time for which it can have been idle.
    pub idle: f64,
    /// Its device stated its tick, so the tick can be proved too long but is not lengthened.
    pub has_stated_tick: bool,
}

impl Sample {
    /// The share of its idle time for which it seems to have waited.
    fn ratio(&self) -> f64 {
        self.stall / self.idle
    }
}

/// The factor by which the suggested tick is to be multiplied. `earlier` is the last window's.
pub fn scale(mut samples: Vec<Sample>, earlier: f64) -> f64 {
    let carried_over = (earlier * LOOSENING).min(1.0);

    samples.retain(|sample| sample.idle >= MIN_IDLE && sample.ratio() * MAX_SCALE >= 1.0);
    samples.sort_unstable_by(|a, b| b.ratio().total_cmp(&a.ratio()));

    let Some(highest) = highest_that_is_no_outlier(&samples) else {
        return carried_over;
    };
    let longest_possible = 1.0 / highest.ratio();

    if longest_possible > 1.0 && have_backlogs(&samples, highest) {
        longest_possible
    } else {
        longest_possible.min(carried_over)
    }
}

/// One odd device must not rescale the rest, so its word needs that of another.
fn highest_that_is_no_outlier(samples: &[Sample]) -> Option<&Sample> {
    let samples = &samples[samples.len() / 100..];
    let first = samples.first()?;

    let of_another_node = samples.iter().find(|sample| sample.node != first.node);
    of_another_node.or(Some(first))
}

/// Whether several ports of different loads fill their idle time alike, as only backlogs make them.
fn have_backlogs(samples: &[Sample], highest: &Sample) -> bool {
    let agrees = |sample: &&Sample| (sample.ratio() / highest.ratio() - 1.0).abs() < AGREEMENT;
    let agreeing: Vec<&Sample> = samples.iter().filter(agrees).collect();

    let idle_times = agreeing.iter().map(|sample| sample.idle);
    let spread = idle_times.clone().fold(0.0, f64::max) - idle_times.fold(1.0, f64::min);
    let are_many = agreeing.len() >= 3 && agreeing.len() * 4 >= samples.len();

    are_many && spread >= MIN_SPREAD && !agreeing.iter().any(|sample| sample.has_stated_tick)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One sample for each node, from its stall and its idle time.
    fn samples(ports: &[(f64, f64)]) -> Vec<Sample> {
        let sample = |(&(stall, idle), node)| Sample {
            node: NodeId(node),
            stall,
            idle,
            has_stated_tick: false,
        };
        ports.iter().zip(0..).map(sample).collect()
    }

    #[test]
    fn waits_that_exceed_the_idle_time_shorten_the_tick() {
        let ports = [(1.25, 0.5), (1.875, 0.75), (0.2, 0.9)];

        assert_eq!(scale(samples(&ports), 1.0), 0.4);
    }

    #[test]
    fn backlogs_at_different_loads_lengthen_it() {
        let ports = [(0.125, 0.5), (0.1875, 0.75), (0.0625, 0.25)];

        assert_eq!(scale(samples(&ports), 1.0), 4.0);
    }

    #[test]
    fn equal_senders_in_bursts_do_not_lengthen_it() {
        assert_eq!(scale(samples(&[(0.2, 0.8); 6]), 1.0), 1.0);
    }

    #[test]
    fn one_odd_device_changes_nothing() {
        assert_eq!(
            scale(samples(&[(3.0, 0.5), (0.4, 0.5), (0.3, 0.6)]), 1.0),
            1.0
        );
    }

    #[test]
    fn what_one_window_proved_holds_for_the_next() {
        assert_eq!(scale(samples(&[(0.3, 0.9)]), 0.5), 0.51);
    }
}
