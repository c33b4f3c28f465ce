//! The batches that wait to be sent, and the count of what became of the others.

use fabtop_model::Problem;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// One request's worth of samples.
pub struct Batch {
    /// The request's body.
    pub body: Vec<u8>,
    /// How many samples it holds.
    pub samples: usize,
}

/// How remote write has fared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The size of the batches that wait.
    pub queued_bytes: usize,
    /// The samples that the receiver took.
    pub sent: usize,
    /// The samples that were dropped to make room.
    pub overflowed: usize,
    /// The samples that the receiver refused for good.
    pub rejected: usize,
    /// The requests that had to be sent again.
    pub retries: usize,
    /// Why the last request failed, if it did.
    pub failure: Option<Problem>,
}

#[derive(Default)]
struct State {
    batches: VecDeque<Batch>,
    is_sending: bool,
    statistics: Statistics,
}

/// A queue of bounded size between the thread that makes batches and the one that sends them.
pub struct Queue {
    max_bytes: usize,
    state: Mutex<State>,
    changed: Condvar,
}

impl Queue {
    /// An empty queue.
    pub fn new(max_bytes: usize) -> Queue {
        Queue {
            max_bytes,
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// Adds a batch, and drops the oldest if there is no room for it.
    pub fn push(&self, batch: Batch) {
        let mut state = self.lock();
        state.statistics.queued_bytes += batch.body.len();

        while state.statistics.queued_bytes > self.max_bytes {
            let Some(oldest) = state.batches.pop_front() else {
                break;
            };
            state.statistics.queued_bytes -= oldest.body.len();
            state.statistics.overflowed += oldest.samples;
        }

        state.batches.push_back(batch);
        self.changed.notify_all();
    }

    /// Takes the oldest batch, and waits for one if need be. The batch before it counts as done.
    pub fn next_batch(&self) -> Batch {
        let mut state = self.lock();
        state.is_sending = false;
        self.changed.notify_all();

        loop {
            if let Some(batch) = state.batches.pop_front() {
                state.statistics.queued_bytes -= batch.body.len();
                state.is_sending = true;
                return batch;
            }

            let woken = self.changed.wait(state);
            state = woken.unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Waits until every batch is done. Returns false if the time ran out first.
    pub fn drain(&self, timeout: Duration) -> bool {
        let is_busy = |state: &mut State| state.is_sending || !state.batches.is_empty();

        let woken = self
            .changed
            .wait_timeout_while(self.lock(), timeout, is_busy);
        woken.is_ok_and(|(_, wait)| !wait.timed_out())
    }

    /// Changes the statistics.
    pub fn record(&self, change: impl FnOnce(&mut Statistics)) {
        change(&mut self.lock().statistics);
    }

    /// The statistics as they are now.
    pub fn statistics(&self) -> Statistics {
        self.lock().statistics.clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(bytes: usize, samples: usize) -> Batch {
        let body = vec![0; bytes];
        Batch { body, samples }
    }

    #[test]
    fn a_full_queue_drops_its_oldest_samples_and_counts_them() {
        let queue = Queue::new(100);

        for samples in [1, 2, 3] {
            queue.push(batch(40, samples));
        }

        assert_eq!(queue.statistics().overflowed, 1);
        assert_eq!(queue.statistics().queued_bytes, 80);
        assert_eq!(queue.next_batch().samples, 2);
    }

    #[test]
    fn a_batch_that_is_being_sent_is_not_yet_drained() {
        let queue = Queue::new(100);
        assert!(queue.drain(Duration::ZERO));

        queue.push(batch(40, 1));
        queue.next_batch();

        assert!(!queue.drain(Duration::ZERO));
    }
}
