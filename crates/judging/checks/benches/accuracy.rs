//! Precision and recall of the diagnosis on seeded, simulated cases, beside the best simple rule.
//!
//! Run `cargo bench -p fabtop-checks --bench accuracy -- [--each] [FIRST_SEED [CASES]]`. Seeds
//! below 2,000,000 are for tuning. `--each` also lists the cases that are not exactly right, and
//! `--ethernet` simulates fat-trees with PFC and ECMP. `--rings` runs only jobs in lock step, and
//! scores `slow-rank` on them.

#[path = "../tests/cases/mod.rs"]
mod cases;

use cases::{Condition, Outcome, Tally, run};
use fabtop_model::Confidence;
use fabtop_sim::scenario::Fabric;
use rayon::prelude::*;
use std::collections::BTreeMap;

const DEFAULT_FIRST_SEED: u64 = 2_000_000;
const DEFAULT_CASES: u64 = 2000;

/// The cases in one row of a table, and their scores.
struct Row<'a> {
    name: &'a str,
    cases: usize,
    fabtop: Tally,
    simple_rule: Tally,
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let mut numbers = arguments.iter().filter_map(|word| word.parse().ok());
    let first_seed: u64 = numbers.next().unwrap_or(DEFAULT_FIRST_SEED);
    let cases = numbers.next().unwrap_or(DEFAULT_CASES);
    let fabric = if arguments.iter().any(|word| word == "--ethernet") {
        Fabric::Ethernet
    } else {
        Fabric::Infiniband
    };

    let has_only_rings = arguments.iter().any(|word| word == "--rings");
    let condition_of = if has_only_rings {
        Condition::of_ring_seed
    } else {
        Condition::of_seed
    };

    let outcomes: Vec<Outcome> = (first_seed..first_seed + cases)
        .into_par_iter()
        .map(|seed| run(seed, condition_of(seed), fabric))
        .collect();

    if arguments.iter().any(|word| word == "--each") {
        for mistakes in outcomes.iter().filter_map(|one| one.mistakes.as_ref()) {
            println!("{mistakes}");
        }
    }

    if has_only_rings {
        print_rings(&outcomes);
        return;
    }

    let (slow_senders, congestion): (Vec<&Outcome>, Vec<&Outcome>) = outcomes
        .iter()
        .partition(|one| one.condition == Condition::SlowSender);
    let (healthy, with_cause): (Vec<&Outcome>, Vec<&Outcome>) = congestion
        .iter()
        .partition(|one| one.condition.is_healthy());

    print_precision_and_recall("Cases with a cause", &with_cause);
    print_false_alarms(&healthy);
    print_confidence(&congestion);
    print_precision_and_recall(
        "Slow senders, for `slow-host` and `slow-rank`",
        &slow_senders,
    );
}

fn print_rings(outcomes: &[Outcome]) {
    let (slow, even): (Vec<&Outcome>, Vec<&Outcome>) = outcomes
        .iter()
        .partition(|one| one.condition == Condition::SlowRing);

    print_precision_and_recall("Rings with a slow sender", &slow);
    print_false_alarms(&even);
}

/// The total, and then each row that any of the cases belongs to.
fn rows<'a>(outcomes: &[&'a Outcome]) -> Vec<Row<'a>> {
    let mut groups: BTreeMap<&str, Vec<&Outcome>> = BTreeMap::new();

    for &outcome in outcomes {
        groups.entry("all").or_default().push(outcome);
        for name in &outcome.rows {
            groups.entry(name).or_default().push(outcome);
        }
    }

    let rows = groups.into_iter().map(|(name, group)| Row {
        name,
        cases: group.len(),
        fabtop: Tally::sum(group.iter().map(|one| one.fabtop)),
        simple_rule: Tally::sum(group.iter().map(|one| one.simple_rule)),
    });
    rows.collect()
}

fn print_precision_and_recall(title: &str, outcomes: &[&Outcome]) {
    let scores = |tally: Tally| {
        let precision = 100.0 * tally.precision();
        let recall = 100.0 * tally.recall();
        format!("{precision:.1} / {recall:.1}")
    };

    println!("\n| {title} | Cases | Causes | fabtop: precision / recall | Simple rule |");
    println!("|---|---|---|---|---|");
    for row in rows(outcomes) {
        println!(
            "| {} | {} | {} | {} | {} |",
            row.name,
            row.cases,
            row.fabtop.causes,
            scores(row.fabtop),
            scores(row.simple_rule)
        );
    }
}

fn print_false_alarms(healthy: &[&Outcome]) {
    println!("\n| Healthy cases | Cases | fabtop: false alarms | Simple rule |");
    println!("|---|---|---|---|");

    for row in rows(healthy) {
        println!(
            "| {} | {} | {} | {} |",
            row.name, row.cases, row.fabtop.misled_cases, row.simple_rule.misled_cases
        );
    }
}

fn print_confidence(outcomes: &[&Outcome]) {
    println!("\n| Confidence | Findings, with info | Right | Precision |");
    println!("|---|---|---|---|");

    for level in [Confidence::High, Confidence::Medium, Confidence::Low] {
        let tally = Tally::sum(outcomes.iter().map(|one| one.by_confidence[&level]));
        let precision = 100.0 * tally.precision();

        println!(
            "| {level:?} | {} | {} | {precision:.1} |",
            tally.answers, tally.right
        );
    }
}
