//! How far the checks are behind the readings.

use crate::sync::lock;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// When each reading that is not yet judged was handed to the monitor, oldest first.
#[derive(Default)]
pub struct Backlog(Mutex<VecDeque<Instant>>);

impl Backlog {
    /// Notes a reading that is about to be handed over.
    pub fn join(&self) {
        lock(&self.0).push_back(Instant::now());
    }

    /// Forgets the newest reading, for which the monitor had no room.
    pub fn withdraw(&self) {
        lock(&self.0).pop_back();
    }

    /// Notes that the oldest reading's report is published.
    pub fn judged(&self) {
        lock(&self.0).pop_front();
    }

    /// For how long the oldest reading has waited for its report.
    pub fn delay(&self) -> Option<Duration> {
        lock(&self.0).front().map(Instant::elapsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checks_are_behind_until_each_accepted_reading_is_judged() {
        let backlog = Backlog::default();
        backlog.join();
        backlog.join();
        backlog.withdraw();
        assert!(backlog.delay().is_some());

        backlog.judged();
        assert_eq!(backlog.delay(), None);
    }
}
