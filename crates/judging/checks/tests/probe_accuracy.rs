//! A probe of 1,024 simulated hosts finds their slow links. The benchmark of this name runs more.

mod probes;

use probes::{Case, FORMS, Knowledge, Mechanism, Score, fabric, run};

#[track_caller]
fn assert_accurate(knowledge: Knowledge, mechanism: Mechanism, seeds_per_form: u64) {
    let mut score = Score::default();
    let mut seed = 0;

    for form in FORMS {
        let fabric = fabric(form);

        for _ in 0..seeds_per_form {
            seed += 1;
            let case = Case {
                seed,
                knowledge,
                mechanism,
                has_slow_trunks: knowledge == Knowledge::Routes,
            };
            score = score.plus(run(&fabric, case));
        }
    }

    assert!(score.precision() >= 0.95, "{score:?}");
    assert!(score.recall() >= 0.95, "{score:?}");
    assert!(score.max_rounds <= 20, "{score:?}");
}

#[test]
fn slow_adapters_and_links_are_found_among_packets() {
    assert_accurate(Knowledge::Routes, Mechanism::Packets, 1);
}

#[test]
fn slow_adapters_and_links_are_found_among_fair_flows() {
    assert_accurate(Knowledge::Routes, Mechanism::FairShares, 3);
}

#[test]
fn slow_adapters_are_found_without_routes() {
    assert_accurate(Knowledge::Cables, Mechanism::FairShares, 1);
}

#[test]
fn slow_adapters_are_found_without_any_switch() {
    assert_accurate(Knowledge::Adapters, Mechanism::FairShares, 1);
}
