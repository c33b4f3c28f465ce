//! A quick form of the accuracy benchmark.

mod cases;

use cases::{CONDITIONS, Tally, run};

#[test]
fn a_tofu_routers_own_node_is_told_from_its_outputs() {
    // These are a slow node beside a busy output, a burst, and a slow node beside a stalled output.
    for seed in [1917, 615, 1776] {
        let outcome = run(seed, CONDITIONS[seed as usize % CONDITIONS.len()]);

        assert_eq!(outcome.fabtop.precision(), 1.0, "seed {seed}");
        assert_eq!(outcome.fabtop.recall(), 1.0, "seed {seed}");
    }
}

#[test]
fn roots_are_found_where_simple_rules_mislead() {
    let mut fabtop = Tally::default();
    let mut most_stalled = Tally::default();
    let mut busiest = Tally::default();

    for seed in 0..240 {
        let outcome = run(seed, CONDITIONS[seed as usize % 3]);
        assert_eq!(outcome.labels.len(), 3);

        fabtop.add(outcome.fabtop);
        most_stalled.add(outcome.most_stalled);
        busiest.add(outcome.busiest);
    }

    assert!(fabtop.roots > 300);
    assert!(fabtop.precision() >= 0.95, "{}", fabtop.precision());
    assert!(fabtop.recall() >= 0.95, "{}", fabtop.recall());
    assert!(most_stalled.precision() < 0.5);
    assert!(busiest.recall() < 0.6);
}
