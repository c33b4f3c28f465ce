use super::{DEADLOCKS, ROOTS};
use crate::watching::{Watch, layout, port, small_fabric};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{Counter, CounterSet, Finding, Layout, Severity, Subject, catalogue};
use std::sync::Arc;

/// What PortXmitData counts in a second on a full HDR link.
const FULL_LINK: f64 = 6.25e9;

const TICK: f64 = 1e-9;

fn engine() -> Engine {
    let options = Options {
        tick: Some(TICK),
        ..Options::default()
    };
    Engine::new(&[ROOTS, DEADLOCKS], options, Outlook::WholeSpan)
}

/// Judges one second in which each port named sent and waited for the shares given.
fn judge(ports: &[(&str, f64, f64)]) -> Vec<Finding> {
    let counters = ["PortXmitDataExt", "PortXmitWaitExt"];
    let mut watch = Watch::of(engine(), layout(small_fabric(), &counters));
    watch.read_after(1);

    for &(name, used, stall) in ports {
        watch.add(name, 0, (used * FULL_LINK) as u64);
        watch.add(name, 1, (stall / TICK) as u64);
    }
    watch.read_after(1);

    watch.report().findings
}

#[test]
fn an_incast_is_blamed_on_the_port_that_never_waits() {
    let findings = judge(&[
        ("node002", 0.5, 0.5),
        ("node003", 0.5, 0.5),
        ("leaf02[3]", 0.5, 0.5),
        ("spine01[1]", 0.5, 0.5),
        ("leaf01[1]", 1.0, 0.0),
    ]);

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].location, "leaf01[1] -> node001 HCA-1 (4xHDR)");
    assert_eq!(findings[0].evidence["kind"], "incast");
    assert_eq!(findings[0].hosts, ["node002", "node003"]);
}

#[test]
fn a_port_that_a_host_stalls_is_a_slow_receiver() {
    let findings = judge(&[("node002", 0.3, 0.7), ("leaf01[1]", 0.3, 0.7)]);

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].evidence["kind"], "slow-receiver");
    assert_eq!(findings[0].severity, Severity::Critical);
}

#[test]
fn full_links_that_nothing_waits_for_are_healthy() {
    assert_eq!(judge(&[("node002", 1.0, 0.0), ("leaf01[1]", 1.0, 0.0)]), []);
}

#[test]
fn saturated_waits_are_unknown_and_not_healthy() {
    let mut watch = Watch::of(engine(), layout(small_fabric(), &["PortXmitWait"]));
    watch.frame.values.fill(u32::MAX.into());

    watch.idle_for(3);

    let report = watch.report();
    assert_eq!(report.judged, Vec::<String>::new());
    assert!(report.skipped[0].reason.starts_with("stall unknown"));
}

#[test]
fn a_moving_root_is_followed_and_slowed_counters_are_named() {
    let topology = Arc::new(small_fabric());
    let waits = CounterSet::new(vec![catalogue::counter("PortXmitWait").wide()]);
    let steps = CounterSet::new(vec![Counter::plain("solver.steps")]);
    let subjects = [
        (Subject::Port(port(&topology, "leaf01[1]")), waits.clone()),
        (Subject::Port(port(&topology, "leaf02[2]")), waits),
        (Subject::Process(Box::default()), steps),
    ];
    let mut watch = Watch::of(engine(), Layout::new(topology, subjects));

    for second in 1..3600 {
        let rises = match second {
            100 | 101 => [600_000_000, 0, 10],
            102..=104 => [0, 600_000_000, 100],
            _ => [0, 0, 100],
        };
        for (slot, rise) in rises.into_iter().enumerate() {
            watch.frame.values[slot] += rise;
        }
        watch.read_after(1);
    }

    let findings = watch.report().findings;
    let [longer, shorter] = &findings[..] else {
        panic!("{findings:?}");
    };
    assert!(longer.location.starts_with("leaf02[2]"));
    assert_eq!(longer.episodes[0].span.seconds(), 3.0);
    assert_eq!(longer.evidence["slowed_counters"], serde_json::json!([]));
    assert_eq!(shorter.episodes[0].span.seconds(), 2.0);
    assert!(shorter.details.concat().contains("solver.steps to 10%"));
}
