//! What the comparison of ranks leaves open.

use super::rank::Rank;
use fabtop_model::text::{count, listed, printable};
use std::fmt::{self, Display};

/// A note names this many ranks.
const MAX_NAMED: usize = 4;

/// A root is worth a note if the others wait for it for this share of the time.
const LONG_WAIT_FOR_ROOT: f64 = 0.1;

/// Ranks of which a report must not be taken to say that they are fine.
pub struct Gap {
    kind: Kind,
    ranks: usize,
    /// The first few, in words.
    examples: Vec<String>,
}

#[derive(Clone, Copy)]
enum Kind {
    NeverCompared,
    Root,
}

impl Kind {
    fn applies_to(self, rank: &Rank) -> bool {
        let record = &rank.record;

        match self {
            Kind::NeverCompared => record.slices == 0,
            Kind::Root => record.excused > LONG_WAIT_FOR_ROOT * record.seconds,
        }
    }
}

/// The gaps among these ranks.
pub fn among(ranks: &[&Rank]) -> Vec<Box<dyn Display + Send>> {
    let mut gaps: Vec<Box<dyn Display + Send>> = Vec::new();

    for kind in [Kind::NeverCompared, Kind::Root] {
        let found = ranks.iter().filter(|rank| kind.applies_to(rank));
        let in_words = |rank: &&Rank| format!("{} on {}", rank.number, rank.process.host);

        let gap = Gap {
            kind,
            ranks: found.clone().count(),
            examples: found.take(MAX_NAMED).map(in_words).collect(),
        };
        if gap.ranks > 0 {
            gaps.push(Box::new(gap));
        }
    }

    gaps
}

impl Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut examples = printable(&listed(&self.examples, MAX_NAMED)).into_owned();
        if self.ranks > self.examples.len() {
            examples += " and others";
        }
        let ranks = format!("{} ({examples})", count(self.ranks, "rank"));

        match self.kind {
            Kind::NeverCompared => write!(
                f,
                "Nothing is known of the pace of {ranks}, for want of others that made the same \
                 collectives."
            ),
            Kind::Root => write!(
                f,
                "The others waited long for the broadcasts or scatters of {ranks}. A root may \
                 have work of its own, so that is not held against it."
            ),
        }
    }
}
