//! The counts of a cable's two ends, as one clause.

use fabtop_model::Fault;
use fabtop_model::text::printable;
use std::cmp::Reverse;

/// One counter of one end, with its amount in words.
pub(super) struct Count<'a> {
    pub end: &'a str,
    pub counter: &'a str,
    pub amount: String,
}

/// Sorts the worst counter first: damage before drops before discards, and then the largest.
pub(super) fn worst_first(fault: Fault, count: u64) -> impl Ord {
    let remoteness = match fault {
        Fault::Symbol | Fault::Physical => 0,
        Fault::Downed => 1,
        Fault::Dropped => 2,
        _ => 3,
    };

    (remoteness, Reverse(count))
}

/// Lists every count, and names each end once. The end of the first count comes first.
pub(super) fn by_end(counts: &[Count]) -> String {
    let mut ends = Vec::new();
    for count in counts {
        if !ends.contains(&count.end) {
            ends.push(count.end);
        }
    }

    let mut clauses = Vec::new();
    for end in ends {
        let own: Vec<String> = counts
            .iter()
            .filter(|count| count.end == end)
            .map(|count| format!("{} {}", printable(count.counter), count.amount))
            .collect();
        clauses.push(format!("{} at {end}", own.join(", ")));
    }

    clauses.join("; ")
}
