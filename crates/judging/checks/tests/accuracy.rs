//! A quick form of the accuracy benchmark.

mod cases;

use cases::{Condition, Outcome, Tally, run};
use fabtop_model::Confidence;
use fabtop_sim::scenario::Fabric;
use rayon::prelude::*;
use std::sync::LazyLock;

/// The benchmark's first cases. They end before its first large fabric.
static OUTCOMES: LazyLock<Vec<Outcome>> = LazyLock::new(|| {
    let seeds = (0..198).into_par_iter();
    seeds
        .map(|seed| run(seed, Condition::of_seed(seed), Fabric::Infiniband))
        .collect()
});

fn outcomes(wanted: fn(Condition) -> bool) -> Vec<&'static Outcome> {
    let outcomes = OUTCOMES.iter();
    outcomes.filter(|one| wanted(one.condition)).collect()
}

fn has_cause(condition: Condition) -> bool {
    !condition.is_healthy() && condition != Condition::SlowSender
}

fn mistakes(outcomes: &[&Outcome]) -> String {
    let mistakes = outcomes.iter().filter_map(|one| one.mistakes.as_deref());
    mistakes.collect::<Vec<_>>().join("\n")
}

#[test]
fn a_tofu_routers_own_node_is_told_from_its_outputs() {
    let beside_a_busy_output = run(1917, Condition::Plain, Fabric::Infiniband);
    let burst = run(615, Condition::Bursts, Fabric::Infiniband);
    let beside_a_stalled_output = run(1776, Condition::Plain, Fabric::Infiniband);

    for outcome in [beside_a_busy_output, burst, beside_a_stalled_output] {
        assert!(outcome.rows.contains(&"topology: TofuD".into()));
        assert!(outcome.fabtop.causes > 0);
        assert_eq!(outcome.mistakes, None);
    }
}

#[test]
fn causes_are_found_where_the_simple_rule_misleads() {
    let outcomes = outcomes(has_cause);
    let fabtop = Tally::sum(outcomes.iter().map(|one| one.fabtop));
    let simple_rule = Tally::sum(outcomes.iter().map(|one| one.simple_rule));

    let report = format!("{fabtop:?}\n{}", mistakes(&outcomes));
    assert!(fabtop.causes > 240, "{fabtop:?}");
    assert!(fabtop.precision() >= 0.95, "{report}");
    assert!(fabtop.recall() >= 0.95, "{report}");
    assert!(simple_rule.precision() < 0.7, "{simple_rule:?}");
    assert!(simple_rule.recall() < fabtop.recall(), "{simple_rule:?}");
}

#[test]
fn busy_healthy_fabrics_rarely_draw_a_false_alarm() {
    let outcomes = outcomes(Condition::is_healthy);
    let fabtop = Tally::sum(outcomes.iter().map(|one| one.fabtop));

    assert_eq!(fabtop.causes, 0);
    assert!(fabtop.misled_cases <= 2, "{}", mistakes(&outcomes));
}

#[test]
fn findings_of_high_confidence_are_nearly_always_right() {
    let outcomes = outcomes(|condition| condition != Condition::SlowSender);
    let of_level = |one: &&Outcome| one.by_confidence[&Confidence::High];
    let high = Tally::sum(outcomes.iter().map(of_level));

    assert!(high.precision() >= 0.95, "{high:?}");
}

#[test]
fn the_same_search_finds_the_causes_of_pauses_on_ethernet() {
    let run_on_ethernet = |seed| run(seed, Condition::of_seed(seed), Fabric::Ethernet);
    let outcomes: Vec<Outcome> = (0..120).into_par_iter().map(run_on_ethernet).collect();
    let score = |wanted: fn(Condition) -> bool| {
        let outcomes = outcomes.iter().filter(|one| wanted(one.condition));
        Tally::sum(outcomes.map(|one| one.fabtop))
    };
    let congested = score(has_cause);
    let healthy = score(Condition::is_healthy);

    let mistakes = mistakes(&outcomes.iter().collect::<Vec<_>>());
    let report = format!("{congested:?}\n{healthy:?}\n{mistakes}");
    assert!(congested.causes > 120, "{report}");
    assert!(congested.precision() >= 0.95, "{report}");
    assert!(congested.recall() >= 0.95, "{report}");
    assert!(healthy.misled_cases <= 2, "{report}");
}

#[test]
fn a_slow_sender_in_a_ring_in_lock_step_is_named_and_no_other_rank() {
    let run_ring = |seed| run(seed, Condition::of_ring_seed(seed), Fabric::Infiniband);
    let outcomes: Vec<Outcome> = (0..48).into_par_iter().map(run_ring).collect();
    let fabtop = Tally::sum(outcomes.iter().map(|one| one.fabtop));

    let mistakes = mistakes(&outcomes.iter().collect::<Vec<_>>());
    assert_eq!(fabtop.causes, 24);
    assert!(fabtop.precision() >= 0.95, "{fabtop:?}\n{mistakes}");
    assert!(fabtop.recall() >= 0.95, "{fabtop:?}\n{mistakes}");
}
