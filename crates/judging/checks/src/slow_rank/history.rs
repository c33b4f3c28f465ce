//! What a job lost to one rank over all its launches.
//!
//! A slow host is slow in each `srun` of a script. Its rank is a new process each time, and the
//! finding stays the same, so that must tell of them all.

use super::evidence::key;
use super::rank::Rank;
use super::record::Lag;
use fabtop_model::time::SECOND;
use fabtop_model::{Nanos, Process};
use std::collections::HashMap;

/// A rank that has not lagged for this long is forgotten.
const MEMORY: Nanos = 24 * 3600 * SECOND;

/// This many of a rank's launches are kept apart, since their lags may still grow.
const MAX_RECENT: usize = 16;

/// The lags for which ranks were named, by their findings' keys.
#[derive(Default)]
pub struct History(HashMap<String, Launches>);

#[derive(Default)]
struct Launches {
    /// They are in the order in which their lags began.
    recent: Vec<(Process, Lag)>,
    /// The sum of those before.
    older: Lag,
    /// The end of the last lag.
    until: Nanos,
}

impl History {
    /// Notes all that a process has lagged so far, and returns that with its rank's other launches.
    pub fn add_up(&mut self, rank: &Rank, lag: &Lag) -> Lag {
        let process = &rank.process;

        // Without an id, nothing says that two launches are of one job.
        let (Some(job), Some(span)) = (&process.job, lag.span) else {
            return lag.clone();
        };

        let key = key(Some(job), &process.host, rank.number);
        let launches = self.0.entry(key).or_default();
        launches.until = launches.until.max(span.end);
        launches.note(process, lag);
        launches.total()
    }

    /// Forgets the ranks of jobs that are long over.
    pub fn forget_old(&mut self, now: Nanos) {
        self.0
            .retain(|_, launches| now.saturating_sub(launches.until) <= MEMORY);
    }
}

impl Launches {
    fn note(&mut self, process: &Process, lag: &Lag) {
        self.recent.retain(|(known, _)| known != process);
        self.recent.push((process.clone(), lag.clone()));
        self.recent
            .sort_by_key(|(_, lag)| lag.span.map(|span| span.start));

        if self.recent.len() > MAX_RECENT {
            let (_, oldest) = self.recent.remove(0);
            add_if_later(&mut self.older, &oldest);
        }
    }

    fn total(&self) -> Lag {
        let mut total = self.older.clone();
        for (_, lag) in &self.recent {
            add_if_later(&mut total, lag);
        }
        total
    }
}

/// Launches that run side by side lose the same wall time, so only one of them counts.
fn add_if_later(total: &mut Lag, lag: &Lag) {
    let end = total.span.map(|span| span.end);
    let middle = lag.span.map(|span| span.start.midpoint(span.end));

    if middle > end {
        total.add(lag);
    }
}
