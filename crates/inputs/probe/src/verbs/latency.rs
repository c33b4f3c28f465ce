//! Timing one message after another.

use super::bandwidth::Pilot;
use super::connection::Connection;
use super::error::Halt;
use fabtop_model::{Latency, Operation};
use std::time::{Duration, Instant};

const MIN_SAMPLES: usize = 5;
const MAX_SAMPLES: usize = 2000;

/// Takes samples for a quarter of the time that bandwidth has, or until there are enough.
pub fn sample(connection: &mut Connection, size: u32) -> Result<Latency, Halt> {
    let budget = connection.workload.duration / 4;
    let is_read = connection.workload.operation == Operation::Read;

    // A read is one message there and back. The others are two, so they are halved, as in perftest.
    let share = if is_read { 1.0 } else { 0.5 };
    let mut round_trip = |length| {
        if is_read {
            connection.time_transfer(length)
        } else {
            connection.time_ping(length)
        }
    };

    let length = Pilot::run(size, &mut round_trip)?.length;
    let mut samples = Vec::with_capacity(MAX_SAMPLES);
    let start = Instant::now();

    while samples.len() < MIN_SAMPLES || (samples.len() < MAX_SAMPLES && start.elapsed() < budget) {
        samples.push(round_trip(length)?);
    }

    Ok(percentiles(&mut samples, length, share))
}

fn percentiles(samples: &mut [Duration], size: u32, share: f64) -> Latency {
    samples.sort_unstable();
    let at = |percent: usize| {
        let rank = (samples.len() * percent).div_ceil(100).max(1);
        samples[rank - 1].as_secs_f64() * share
    };

    Latency {
        size,
        min: at(0),
        median: at(50),
        p99: at(99),
        max: at(100),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let mut samples: Vec<Duration> = (1..=200).rev().map(Duration::from_secs).collect();
        let expected = Latency {
            size: 8,
            min: 0.5,
            median: 50.0,
            p99: 99.0,
            max: 100.0,
        };

        assert_eq!(percentiles(&mut samples, 8, 0.5), expected);
    }
}
