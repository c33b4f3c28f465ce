//! Inputs that are easy to misjudge, with their right results.

use crate::support::*;

fn diagnose_table(name: &str) -> Run {
    fabtop(&format!(
        "diagnose cases/tables/topology.txt cases/tables/{name} --json"
    ))
}

/// Asserts that `check` warns of this port, and that no other check warns but those `allowed`.
#[track_caller]
fn assert_warns(result: &Run, check: &str, port: &str, allowed: &[&str]) {
    let mut locations = Vec::new();

    for warning in result.warnings() {
        if warning["check"] == check {
            locations.push(text(&warning["location"]).to_owned());
        } else {
            assert!(allowed.contains(&text(&warning["check"])), "{warning}");
        }
    }

    let is_named = locations.iter().any(|location| location.contains(port));
    assert!(is_named, "{check} warns of {locations:?}");
    assert_eq!(result.status, 1);
}

#[track_caller]
fn assert_finds_only_the_incast(result: &Run) {
    assert_warns(result, "congestion-root", "leaf03[4]", &[]);
    assert_eq!(result.warnings().len(), 1);
}

#[test]
fn a_plain_incast_has_one_root() {
    assert_finds_only_the_incast(&diagnose_table("incast.csv"));
}

#[test]
fn zeros_for_a_failed_read_change_nothing() {
    assert_finds_only_the_incast(&diagnose_table("incast-zero-row.csv"));
}

#[test]
fn counters_may_come_before_their_topology() {
    let result = fabtop("diagnose cases/tables/counters-then-topology.txt --json");

    assert_finds_only_the_incast(&result);
}

#[test]
fn a_value_that_was_missed_once_does_not_erase_the_rise_around_it() {
    let result = diagnose_table("one-missed-value.csv");

    assert_warns(&result, "link-flapping", "leaf01[5]", &["link-errors"]);
}

#[test]
fn a_bad_hour_in_two_days_is_not_averaged_away() {
    let result = diagnose_table("burst-48h.csv");

    assert_warns(&result, "link-errors", "leaf01[5]", &[]);
}

#[test]
fn two_healthy_subnets_may_use_the_same_lids() {
    let result = fabtop("diagnose cases/files/two-subnets --json");

    assert_eq!(result.checks(), Vec::<String>::new());
    assert_eq!(result.status, 0);
}

#[test]
fn a_fabric_that_stands_still_is_one_finding() {
    let result = diagnose_table("everything-stalled.csv");

    assert_eq!(result.checks(), ["congestion-root standstill"]);
}

#[test]
fn stalls_name_their_switch_though_its_traffic_counters_are_stuck() {
    let result = diagnose_table("incast-data-saturated.csv");

    assert_warns(&result, "congestion-root", "leaf03", &[]);
    assert_eq!(result.warnings().len(), 1);
}

#[test]
fn a_slow_receiver_is_found_though_its_wait_counter_fills_up() {
    let result = diagnose_table("slow-receiver-wait-saturates.csv");

    assert_warns(&result, "congestion-root", "leaf03[4]", &[]);
    assert_eq!(result.warnings().len(), 1);
}

#[test]
fn a_full_link_whose_senders_waits_are_stuck_is_a_suspect() {
    let report = fabtop("diagnose cases/files/senders-wait-stuck.db_csv --json").json();

    assert_eq!(report["findings"][0]["evidence"]["kind"], "unprovable");
    assert_eq!(report["findings"][0]["severity"], "info");
}
