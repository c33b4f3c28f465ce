//! One end of one pair.

use super::adapter::{Device, SOURCE_OFFSET};
use super::address::Address;
use super::connection::Connection;
use super::error::{Halt, VerbsError};
use super::numa::Pinned;
use super::queues::Queues;
use super::session;
use super::workload::{Direction, Outcome, Turn, Workload};
use fabtop_model::{PairFailure, time};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, PoisonError};

/// The queues for one measurement with one peer.
pub struct Endpoint {
    queues: Queues,
    address: Address,
}

impl Endpoint {
    pub(super) fn new(device: Arc<Device>) -> Result<Endpoint, VerbsError> {
        let queues = Queues::new(device)?;
        let device = &queues.device;

        let address = Address {
            gids: device.port.gids.clone(),
            lid: device.port.lid,
            pkeys: device.port.pkeys.clone(),
            needs_grh: device.port.needs_grh,
            mtu: device.port.mtu,
            max_reads: device.limits.max_qp_rd_atom.clamp(0, 128) as u8,
            queue_pairs: queues.numbers(),
            seed: fastrand::u64(..),
            rkey: device.region.fields().rkey,
            source: device.base + SOURCE_OFFSET as u64,
            landing: device.base + device.landing_offset as u64,
            capacity: device.capacity,
        };
        Ok(Endpoint { queues, address })
    }

    /// What the peer needs in order to connect.
    pub fn address(&self) -> Address {
        self.address.clone()
    }

    /// Connects, and measures both directions at every size. The peer must call this too, with the
    /// other turn, within the workload's deadline.
    ///
    /// It blocks until about the workload's time limit at the most. When either end is stopped,
    /// what was not yet measured is left out.
    pub fn measure(self, peer: &Address, turn: Turn, stop: &AtomicBool) -> Vec<Outcome> {
        let device = Arc::clone(&self.queues.device);
        let _pinned = Pinned::to_node(device.port.numa_node);
        let mut pages = device.pages.lock().unwrap_or_else(PoisonError::into_inner);

        let mut outcomes = plan(&device.workload, turn);
        let mut finished = 0;

        let mut connection = Connection::new(&self.queues, &mut pages, peer, stop);
        let halt = self
            .run(&mut connection, &mut outcomes, &mut finished)
            .err();
        connection.leave(halt.as_ref());

        // The queues go before the memory is free for the next endpoint.
        drop(connection);
        drop(self);

        if let Some(halt) = halt {
            tracing::debug!(
                device = device.port.device,
                ?halt,
                "the measurement ended early"
            );
            conclude(&mut outcomes, finished, halt);
        }
        outcomes
    }

    fn run(
        &self,
        connection: &mut Connection,
        outcomes: &mut [Outcome],
        finished: &mut usize,
    ) -> Result<(), Halt> {
        connection.establish(&self.address)?;

        let directions = if connection.workload.both_ways { 2 } else { 1 };
        for (step, number) in outcomes.chunks_mut(directions).zip(0..) {
            for outcome in step.iter_mut() {
                outcome.time = time::now();
            }

            session::run_step(connection, self.address.seed, number, step)?;
            *finished += directions;
        }
        Ok(())
    }
}

/// The empty outcomes, in the order in which both ends measure them.
fn plan(workload: &Workload, turn: Turn) -> Vec<Outcome> {
    let directions = match turn {
        Turn::First => [Direction::Outgoing, Direction::Incoming],
        Turn::Second => [Direction::Incoming, Direction::Outgoing],
    };
    let time = time::now();

    let mut outcomes = Vec::new();
    for half in 0..workload.halves() {
        let of_half = if workload.both_ways {
            &directions[..]
        } else {
            &directions[half.into()..=half.into()]
        };

        for &size in &workload.sizes {
            for &direction in of_half {
                outcomes.push(Outcome {
                    direction,
                    half,
                    time,
                    size,
                    messages: 0,
                    bandwidth: None,
                    latency: None,
                    failure: None,
                    reason: None,
                });
            }
        }
    }
    outcomes
}

/// Settles the outcomes that were not finished.
fn conclude(outcomes: &mut Vec<Outcome>, finished: usize, halt: Halt) {
    match halt {
        Halt::Stopped => outcomes.retain(|outcome| outcome.bandwidth.is_some()),
        Halt::OutOfTime => {
            // The path is not dead, and a size that was never measured must not pass as fine.
            for outcome in outcomes
                .iter_mut()
                .filter(|outcome| outcome.bandwidth.is_none())
            {
                outcome.failure = Some(PairFailure::Refused);
                outcome.reason =
                    Some("the path is alive, but too slow to measure in the time".to_owned());
            }
        }
        Halt::Failed(failure, reason) => {
            for outcome in outcomes[finished..]
                .iter_mut()
                .filter(|outcome| outcome.failure.is_none())
            {
                outcome.bandwidth = None;
                outcome.failure = Some(failure);
                outcome.reason = Some(reason.clone());
            }
        }
    }
}
