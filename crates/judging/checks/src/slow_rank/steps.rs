//! Which of a job's calls stand for its steps.

use super::rank::{MIN_STEPS, Rank, Totals};

/// Ranks are not read at one instant, so their steps may differ by one and by this share.
const STEP_TOLERANCE: f64 = 0.05;

/// Two ranks that pass messages may as well be a client and its server.
const MIN_RANKS_OF_RING: usize = 3;

/// The calls by which a slice is measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    Collectives,
    Exchanges,
    Receives,
}

impl Steps {
    /// The best measure of which these ranks have made enough in their slice.
    pub fn of_slice(ranks: &[Rank]) -> Option<Steps> {
        // Ranks at a grid's edge make fewer exchanges, so collectives are the better measure.
        for steps in [Steps::Collectives, Steps::Exchanges] {
            let has_enough = |rank: &Rank| steps.among(&rank.in_slice()) >= MIN_STEPS;
            if ranks.iter().any(has_enough) {
                return Some(steps);
            }
        }

        pass_messages_in_step(ranks).then_some(Steps::Receives)
    }

    /// How many steps these totals have.
    pub fn among(self, totals: &Totals) -> f64 {
        match self {
            Steps::Collectives => totals.collectives,
            Steps::Exchanges => totals.exchanges,
            Steps::Receives => totals.receives,
        }
    }
}

/// Whether two ranks that have made so many steps go at one pace.
pub fn are_alike(fewer_steps: f64, more_steps: f64) -> bool {
    more_steps <= fewer_steps * (1.0 + STEP_TOLERANCE) + 1.0
}

/// Whether all ranks block to receive equally often, as in a ring, and do nothing else.
///
/// Workers that a master feeds do not wait for each other. And in a pipeline or an open chain, the
/// straggler may be an end, which has nobody to be compared with.
fn pass_messages_in_step(ranks: &[Rank]) -> bool {
    if ranks.len() < MIN_RANKS_OF_RING || !ranks.iter().all(Rank::only_passes_messages) {
        return false;
    }

    let receives = || ranks.iter().map(|rank| rank.in_slice().receives);
    let fewest = receives().fold(f64::INFINITY, f64::min);
    let most = receives().fold(0.0, f64::max);

    fewest >= MIN_STEPS && are_alike(fewest, most)
}
