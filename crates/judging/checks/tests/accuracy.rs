//! A quick form of the accuracy benchmark.

mod cases;

use cases::{CONDITIONS, Tally, run};

#[test]
fn a_tofu_routers_own_node_is_told_from_its_outputs() {
    // A slow node beside a busy output, a burst, and a slow node beside a stalled output.
    for seed in [1917, 615, 1776] {
        let [ours, ..] = run(seed, CONDITIONS[seed as usize % CONDITIONS.len()]).tallies;
        assert_eq!((ours.precision(), ours.recall()), (1.0, 1.0), "seed {seed}");
    }
}

#[test]
fn roots_are_found_where_the_most_stalled_port_misleads() {
    let mut tallies = [Tally::default(); 3];
    for seed in 0..240 {
        let outcome = run(seed, CONDITIONS[seed as usize % 3]);
        assert_eq!(outcome.labels.len(), 3);
        tallies
            .iter_mut()
            .zip(outcome.tallies)
            .for_each(|(sum, tally)| sum.add(tally));
    }
    let [ours, stalled, _] = tallies;
    assert!(
        ours.roots > 300 && ours.precision() >= 0.95 && ours.recall() >= 0.95,
        "{} {}",
        ours.precision(),
        ours.recall()
    );
    assert!(stalled.precision() < 0.5);
}
