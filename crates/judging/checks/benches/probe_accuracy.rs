//! Precision and recall of `slow-path` on simulated fabrics of about 1,024 hosts.
//!
//! Run `cargo bench -p fabtop-checks --bench probe_accuracy -- [--each] [FIRST_SEED [CASES]]`.
//! Seeds below 2,000,000 are for tuning. `CASES` is for each fabric and row, and the rows that
//! move single packets run a fifth of them. `--each` lists the cases that are not exactly right.

#[path = "../tests/probes/mod.rs"]
mod probes;

use probes::{Case, FORMS, Knowledge, Mechanism, Score, fabric, run};
use rayon::prelude::*;

const DEFAULT_FIRST_SEED: u64 = 2_000_000;
const DEFAULT_CASES: u64 = 100;
const CASES_PER_PACKET_CASE: u64 = 5;

/// What is known, what moves the data, and whether links between switches are slow too.
const ROWS: [(Knowledge, Mechanism, bool); 6] = [
    (Knowledge::Routes, Mechanism::Packets, true),
    (Knowledge::Routes, Mechanism::FairShares, true),
    (Knowledge::Cables, Mechanism::Packets, false),
    (Knowledge::Cables, Mechanism::FairShares, false),
    (Knowledge::Adapters, Mechanism::FairShares, false),
    (Knowledge::Cables, Mechanism::FairShares, true),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let lists_each = arguments.iter().any(|word| word == "--each");
    let mut numbers = arguments.iter().filter_map(|word| word.parse().ok());
    let mut next_seed: u64 = numbers.next().unwrap_or(DEFAULT_FIRST_SEED);
    let cases = numbers.next().unwrap_or(DEFAULT_CASES);

    let fabrics = FORMS.map(fabric);
    println!(
        "| Known | Mechanism | Slow trunks | Cases | Faults | Precision | Recall | Vague | Rounds |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");

    for (knowledge, mechanism, has_slow_trunks) in ROWS {
        let cases = match mechanism {
            Mechanism::Packets => cases.div_ceil(CASES_PER_PACKET_CASE),
            Mechanism::FairShares => cases,
        };
        let cases = cases * FORMS.len() as u64;

        let score_of = |seed: u64| {
            let form = seed as usize % FORMS.len();
            let case = Case {
                seed,
                knowledge,
                mechanism,
                has_slow_trunks,
            };
            let score = run(&fabrics[form], case);

            if lists_each && (score.found < score.faults || score.found < score.warnings) {
                eprintln!("{} {case:?} {score:?}", FORMS[form]);
            }
            score
        };
        let seeds = (next_seed..next_seed + cases).into_par_iter();
        let score = seeds.map(score_of).reduce(Score::default, Score::plus);
        next_seed += cases;

        println!(
            "| {knowledge:?} | {mechanism:?} | {has_slow_trunks} | {cases} | {} | {:.1}% | {:.1}% | {} | {} |",
            score.faults,
            100.0 * score.precision(),
            100.0 * score.recall(),
            score.vague,
            score.max_rounds
        );
    }
}
