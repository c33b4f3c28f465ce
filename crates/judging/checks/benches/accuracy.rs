//! Precision and recall of the diagnosis on seeded, simulated cases, beside two simpler rules.
//!
//! Run `cargo bench -p fabtop-checks --bench accuracy -- [FIRST_SEED [CASES]]`. Seeds below
//! 2,000,000 are for tuning.

#[path = "../tests/cases/mod.rs"]
mod cases;

use cases::{CONDITIONS, Outcome, Tally, run};
use rayon::prelude::*;
use std::collections::BTreeMap;

fn main() {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse::<u64>().ok());
    let first_seed = numbers.next().unwrap_or(2_000_000);
    let cases = numbers.next().unwrap_or(2400);

    let outcomes: Vec<Outcome> = (first_seed..first_seed + cases)
        .into_par_iter()
        .map(|seed| run(seed, CONDITIONS[seed as usize % CONDITIONS.len()]))
        .collect();

    let mut groups: BTreeMap<&str, Vec<&Outcome>> = BTreeMap::new();
    for outcome in &outcomes {
        groups.entry("all").or_default().push(outcome);
        for label in &outcome.labels {
            groups.entry(label).or_default().push(outcome);
        }
    }

    println!("| Cases with | Cases | Roots | fabtop | Most stalled port | Busiest port |");
    println!("|---|---|---|---|---|---|");
    for (label, group) in groups {
        print_row(label, &group);
    }
}

fn print_row(label: &str, outcomes: &[&Outcome]) {
    let mut fabtop = Tally::default();
    let mut most_stalled = Tally::default();
    let mut busiest = Tally::default();

    for outcome in outcomes {
        fabtop.add(outcome.fabtop);
        most_stalled.add(outcome.most_stalled);
        busiest.add(outcome.busiest);
    }

    print!("| {label} | {} | {} |", outcomes.len(), fabtop.roots);
    for tally in [fabtop, most_stalled, busiest] {
        print!(
            " {:.1} / {:.1} |",
            100.0 * tally.precision(),
            100.0 * tally.recall()
        );
    }
    println!();
}
