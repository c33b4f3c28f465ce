//! Which pairs a probe measures in each round.
//!
//! A survey comes first: neighbours on a leaf, which tests the adapters alone, and then pairs that
//! cross the links between switches. After it, whatever is in doubt is tested again.

mod groups;
mod retest;
mod round;
mod survey;
#[cfg(test)]
mod tests;
mod witnesses;

use crate::analysis::Analysis;
use fabtop_model::{Pair, PortId, Topology};
use fastrand::Rng;
use groups::Groups;
use retest::Retests;
use survey::Survey;
use witnesses::Witnesses;

/// The most rounds that follow the survey.
const MAX_RETEST_ROUNDS: usize = 10;

/// The choices are random, and the same in every run.
const SEED: u64 = 0x70_72_6f_62_65;

/// How many pairs to measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Enough to cross every link in both directions.
    FewRounds,
    /// Every pair of each group.
    AllPairs,
}

/// Two ports that measure each other in one round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    /// The port that sends in the round's first half.
    pub first: PortId,
    /// The port that sends in its second half.
    pub second: PortId,
}

/// The rounds of one probe. The same topology, groups and results always give the same rounds.
pub struct Schedule<'a> {
    topology: &'a Topology,
    groups: Groups,
    witnesses: Witnesses,
    survey: Survey,
    retests: Retests,
    rounds_given: usize,
    rng: Rng,
}

impl<'a> Schedule<'a> {
    /// Plans for groups of ports that can reach each other, such as rails.
    ///
    /// A port that is in several groups counts only in the first.
    pub fn new(topology: &'a Topology, groups: Vec<Vec<PortId>>, scope: Scope) -> Self {
        let mut rng = Rng::with_seed(SEED);
        let groups = Groups::new(topology, groups);
        let witnesses = Witnesses::new(topology, &groups, &mut rng);
        let survey = Survey::new(topology, &groups, &witnesses, scope, &mut rng);

        Schedule {
            topology,
            groups,
            witnesses,
            survey,
            retests: Retests::default(),
            rounds_given: 0,
            rng,
        }
    }

    /// How many rounds there are if nothing is in doubt.
    pub fn min_rounds(&self) -> usize {
        self.survey.rounds()
    }

    /// How many rounds there are at most.
    pub fn max_rounds(&self) -> usize {
        match self.survey.rounds() {
            0 => 0,
            rounds => rounds + MAX_RETEST_ROUNDS,
        }
    }

    /// The next round, given the results of all the rounds so far. No port is in it twice.
    pub fn next_round(&mut self, results: &[Pair]) -> Option<Vec<Match>> {
        let number = self.rounds_given;
        if number >= self.max_rounds() {
            return None;
        }

        let matches = if number < self.survey.rounds() {
            self.survey.round(&self.groups, number)
        } else {
            let analysis = Analysis::new(self.topology, results);
            retest::round(self, &analysis)
        };

        if matches.is_empty() {
            self.rounds_given = self.max_rounds();
            return None;
        }

        self.rounds_given += 1;
        Some(matches)
    }
}
