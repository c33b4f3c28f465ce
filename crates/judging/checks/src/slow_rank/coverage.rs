//! For how much of their time ranks were compared.

use super::rank::Rank;
use fabtop_model::Nanos;

/// A rank that has made fewer calls since its last slice is only winding up.
const MIN_CALLS: f64 = 10.0;

/// Sums over all ranks of all jobs.
#[derive(Clone, Default)]
pub struct Coverage {
    /// When a slice was last conclusive, or a straggler was named.
    pub last_judged: Option<Nanos>,
    has_named: bool,
    compared_seconds: f64,
    uncompared_seconds: f64,
}

impl Coverage {
    /// Adds the slice of these ranks, in which no straggler could hide.
    pub fn add_compared(&mut self, ranks: &[Rank], now: Nanos) {
        self.last_judged = Some(now);

        for rank in ranks {
            self.compared_seconds += rank.seconds_in_slice();
        }
    }

    /// Adds a rank's slice, which was not conclusive or has never ended.
    pub fn add_uncompared(&mut self, rank: &Rank) {
        if rank.in_slice().calls >= MIN_CALLS {
            self.uncompared_seconds += rank.seconds_in_slice();
        }
    }

    /// Notes that a straggler was named, which is a verdict whatever else is unknown.
    pub fn note_straggler(&mut self, now: Nanos) {
        self.last_judged = Some(now);
        self.has_named = true;
    }

    /// A few collectives at a job's start must not vouch for all that follows.
    pub fn is_enough(&self) -> bool {
        self.has_named || self.compared_seconds >= self.uncompared_seconds
    }
}
