//! One step of a measurement: one size, in one half. Both ends go through the same exchanges.

use super::adapter::SOURCE_OFFSET;
use super::bandwidth::{self, Pilot, Throughput};
use super::connection::{Connection, Words};
use super::error::Halt;
use super::workload::{Direction, Outcome};
use super::{latency, pattern};
use fabtop_model::{Latency, Operation, PairFailure};

/// Fills in the outcomes of one step: one, or two when both ends send at once.
///
/// `number` counts the steps, and gives each its own data.
pub fn run_step(
    connection: &mut Connection,
    own_seed: u64,
    number: u64,
    outcomes: &mut [Outcome],
) -> Result<(), Halt> {
    let size = outcomes[0].size;
    let landing = connection.queues.device.landing_offset;

    // The end that posts the requests is the one that the data leaves, but for a read.
    let driven = match connection.workload.operation {
        Operation::Read => Direction::Incoming,
        Operation::Write | Operation::Send => Direction::Outgoing,
    };
    let drives = outcomes.iter().any(|outcome| outcome.direction == driven);
    let receives = outcomes
        .iter()
        .any(|outcome| outcome.direction == Direction::Incoming);

    pattern::fill(
        connection.pages,
        SOURCE_OFFSET,
        size as usize,
        own_seed ^ number,
    );
    connection.exchange(Words::default())?;

    let mut pilot = None;
    if drives {
        pilot = Some(Pilot::run(size, |length| connection.time_transfer(length))?);
    }
    let own_length = pilot.map_or(0, |pilot| u64::from(pilot.length));
    let [peer_length, ..] = connection.exchange([own_length, 0, 0, 0, 0, 0])?;

    // What the pilot left must not pass for the stream's data.
    pattern::clear(connection.pages, landing, size as usize);
    connection.exchange(Words::default())?;

    let mut own = Throughput::default();
    if let Some(pilot) = pilot {
        own = bandwidth::stream(connection, pilot)?;
    }
    let [rate, messages, ..] =
        connection.exchange([own.bytes_per_second.to_bits(), own.messages, 0, 0, 0, 0])?;
    let peers = Throughput {
        bytes_per_second: f64::from_bits(rate),
        messages,
    };

    let landed = if driven == Direction::Incoming {
        own_length
    } else {
        peer_length
    };
    let landed = landed.min(size.into()) as usize;
    let is_corrupt_here = receives
        && !pattern::matches(
            connection.pages,
            landing,
            landed,
            connection.peer.seed ^ number,
        );
    let [is_corrupt_there, ..] = connection.exchange([is_corrupt_here.into(), 0, 0, 0, 0, 0])?;

    for outcome in outcomes.iter_mut() {
        let throughput = if outcome.direction == driven {
            own
        } else {
            peers
        };
        outcome.bandwidth = Some(throughput.bytes_per_second);
        outcome.messages = throughput.messages;

        let is_corrupt = match outcome.direction {
            Direction::Incoming => is_corrupt_here,
            Direction::Outgoing => is_corrupt_there != 0,
        };
        if is_corrupt {
            outcome.failure = Some(PairFailure::Corrupt);
            outcome.reason = Some("the data that arrived is not what was sent".to_owned());
        }
    }

    if connection.workload.latency {
        for outcome in outcomes {
            outcome.latency = Some(share_latency(
                connection,
                size,
                outcome.direction == driven,
            )?);
        }
    }
    Ok(())
}

/// One end takes the samples while the other answers, and both learn the result.
fn share_latency(connection: &mut Connection, size: u32, drives: bool) -> Result<Latency, Halt> {
    if drives {
        let latency = latency::sample(connection, connection.workload.latency_size(size))?;
        let [min, median, p99, max] =
            [latency.min, latency.median, latency.p99, latency.max].map(f64::to_bits);
        connection.exchange([min, median, p99, max, latency.size.into(), 0])?;
        return Ok(latency);
    }

    let words = connection.exchange(Words::default())?;
    let [min, median, p99, max, ..] = words.map(f64::from_bits);
    Ok(Latency {
        size: words[4] as u32,
        min,
        median,
        p99,
        max,
    })
}
