//! The limit on requests to one node.

use super::request::Job;
use std::collections::VecDeque;

/// What a batch knows of one node, with the requests that wait for their turn there.
pub(super) struct NodeQueue<T> {
    /// How many of its requests are ready to be sent or in flight.
    admitted: usize,
    waiting: VecDeque<Job<T>>,
    /// An attempt timed out, so its waiting requests are admitted one at a time.
    pub timed_out: bool,
    /// It has answered a request of this batch.
    pub answered: bool,
    /// It failed before it ever answered, so it is not asked the rest.
    pub given_up: bool,
}

impl<T> NodeQueue<T> {
    pub fn new() -> NodeQueue<T> {
        NodeQueue {
            admitted: 0,
            waiting: VecDeque::new(),
            timed_out: false,
            answered: false,
            given_up: false,
        }
    }

    /// Gives the job back if it may be sent now, and otherwise keeps it.
    pub fn admit(&mut self, job: Job<T>, limit: usize) -> Option<Job<T>> {
        if self.admitted >= limit {
            self.waiting.push_back(job);
            return None;
        }

        self.admitted += 1;
        Some(job)
    }

    /// Notes that a request has ended, and returns the one that takes its place.
    pub fn release(&mut self) -> Option<Job<T>> {
        self.admitted -= 1;
        if self.timed_out && self.admitted > 0 {
            return None;
        }

        let Some(next) = self.waiting.pop_front() else {
            // Otherwise each of thousands of nodes would keep the memory of its longest queue.
            self.waiting = VecDeque::new();
            return None;
        };

        self.admitted += 1;
        Some(next)
    }

    /// Stops asking the node, and returns the requests that were waiting.
    pub fn give_up(&mut self) -> VecDeque<Job<T>> {
        self.given_up = true;
        std::mem::take(&mut self.waiting)
    }
}
