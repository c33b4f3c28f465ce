//! Precision and recall of the diagnosis on seeded, simulated cases, beside two simpler rules.
//!
//! `cargo bench -p fabtop-checks --bench accuracy -- [FIRST_SEED [CASES]]`. Seeds below 2,000,000 are for tuning.

#[path = "../tests/cases/mod.rs"]
mod cases;

use cases::{CONDITIONS, Tally, run};
use rayon::prelude::*;

fn main() {
    let numbers: Vec<u64> = std::env::args()
        .filter_map(|argument| argument.parse().ok())
        .collect();
    let (first, count) = (
        numbers.first().copied().unwrap_or(2_000_000),
        numbers.get(1).copied().unwrap_or(2400),
    );
    let outcomes: Vec<_> = (first..first + count)
        .into_par_iter()
        .map(|seed| run(seed, CONDITIONS[seed as usize % CONDITIONS.len()]))
        .collect();
    let mut labels: Vec<&str> = outcomes
        .iter()
        .flat_map(|outcome| outcome.labels.iter().map(String::as_str))
        .collect();
    labels.sort();
    labels.dedup();
    println!(
        "| Cases with | Cases | Roots | fabtop | Most stalled port | Busiest port |\n|---|---|---|---|---|---|"
    );
    for label in labels.into_iter().chain(["all"]) {
        let (mut tallies, mut cases) = ([Tally::default(); 3], 0);
        for outcome in outcomes
            .iter()
            .filter(|outcome| label == "all" || outcome.labels.iter().any(|own| own == label))
        {
            tallies
                .iter_mut()
                .zip(outcome.tallies)
                .for_each(|(sum, tally)| sum.add(tally));
            cases += 1;
        }
        let figures = tallies.map(|tally| {
            format!(
                "{:.1} / {:.1}",
                100.0 * tally.precision(),
                100.0 * tally.recall()
            )
        });
        println!(
            "| {label} | {cases} | {} | {} |",
            tallies[0].roots,
            figures.join(" | ")
        );
    }
}
