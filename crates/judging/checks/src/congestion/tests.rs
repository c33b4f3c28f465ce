use super::{DEADLOCKS, FABRIC_LOAD, ROOTS};
use crate::watching::{Watch, layout, port, small_fabric};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{
    Confidence, Counter, CounterSet, Finding, Layout, Severity, Subject, Topology, catalogue,
};
use std::sync::Arc;

/// What PortXmitData counts in a second on a full HDR link.
const FULL_LINK: f64 = 6.25e9;

const TICK: f64 = 1e-9;

fn engine() -> Engine {
    let options = Options {
        tick: Some(TICK),
        ..Options::default()
    };
    Engine::new(
        &[ROOTS, DEADLOCKS, FABRIC_LOAD],
        options,
        Outlook::WholeSpan,
    )
}

/// A port's name, and the shares of a second for which it sent and waited.
type Activity<'a> = (&'a str, f64, f64);

/// Four leaves under two spines. Ports 1 to 6 of each leaf have hosts, and 7 and 8 lead up.
fn four_leaves() -> Topology {
    fabtop_sim::build::topology("fat-tree:4,6,2").unwrap()
}

fn judge_windows(engine: Engine, topology: Topology, windows: &[&[Activity]]) -> Vec<Finding> {
    let counters = ["PortXmitDataExt", "PortXmitWaitExt"];
    let mut watch = Watch::of(engine, layout(topology, &counters));
    watch.read_after(1);

    for window in windows {
        for &(name, used, stall) in *window {
            watch.add(name, 0, (used * FULL_LINK) as u64);
            watch.add(name, 1, (stall / TICK) as u64);
        }
        watch.read_after(1);
    }

    watch.report().findings
}

fn judge(ports: &[Activity]) -> Vec<Finding> {
    judge_windows(engine(), small_fabric(), &[ports])
}

fn judge_four_leaves(windows: &[&[Activity]]) -> Vec<Finding> {
    judge_windows(engine(), four_leaves(), windows)
}

fn lost_gbps(finding: &Finding) -> f64 {
    finding.evidence["lost_gbps"].as_f64().unwrap().round()
}

#[track_caller]
fn only(mut findings: Vec<Finding>) -> Finding {
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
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

#[test]
fn a_stream_at_full_rate_beside_an_incast_is_innocent() {
    let finding = only(judge_four_leaves(&[&[
        ("node002", 0.5, 0.5),
        ("node003", 0.5, 0.5),
        ("leaf01[1]", 1.0, 0.0),
        ("node004", 0.99, 0.0),
        ("leaf01[5]", 0.99, 0.0),
    ]]));

    assert!(finding.location.starts_with("leaf01[1]"));
    assert_eq!(finding.confidence, Confidence::High);
    assert_eq!(lost_gbps(&finding), 200.0);
}

#[test]
fn a_true_tie_is_one_finding_with_its_candidates() {
    let finding = only(judge_four_leaves(&[&[
        ("node002", 0.5, 0.5),
        ("node003", 0.5, 0.5),
        ("leaf01[1]", 1.0, 0.0),
        ("node004", 1.0, 0.0),
        ("leaf01[5]", 1.0, 0.0),
    ]]));

    assert_eq!(finding.location, "leaf01");
    assert_eq!(finding.evidence["kind"], "undecided");
    assert_eq!(finding.confidence, Confidence::Medium);
    assert!(finding.summary.contains("leaf01[1]") && finding.summary.contains("leaf01[5]"));
}

#[test]
fn a_full_output_is_cleared_if_stalled_outputs_carry_all_that_the_stalled_inputs_bring() {
    let finding = only(judge_four_leaves(&[&[
        ("node002", 0.3, 0.7),
        ("leaf01[1]", 0.3, 0.7),
        ("spine01[1]", 0.5, 0.0),
        ("spine02[1]", 0.5, 0.0),
        ("leaf01[5]", 1.0, 0.0),
    ]]));

    assert_eq!(finding.evidence["kind"], "slow-receiver");
}

#[test]
fn a_root_may_wait_a_little_itself() {
    let finding = only(judge_four_leaves(&[&[
        ("node001", 0.465, 0.535),
        ("node002", 0.465, 0.535),
        ("leaf01[7]", 0.93, 0.07),
        ("spine01[2]", 0.465, 0.03),
        ("spine01[3]", 0.465, 0.03),
    ]]));

    assert!(finding.location.starts_with("leaf01[7]"));
    assert_eq!(finding.evidence["kind"], "collision");
}

#[test]
fn flows_that_merge_before_the_last_hop_are_an_incast() {
    let finding = only(judge_four_leaves(&[&[
        ("node001", 0.5, 0.5),
        ("node002", 0.5, 0.5),
        ("leaf01[7]", 1.0, 0.0),
        ("spine01[2]", 1.0, 0.0),
        ("leaf02[1]", 1.0, 0.0),
    ]]));

    assert!(finding.location.starts_with("leaf01[7]"));
    assert!(
        finding
            .summary
            .starts_with("Incast: more is sent to node007")
    );
}

#[test]
fn a_switchs_full_uplinks_are_one_finding() {
    let hosts = ["node001", "node002", "node003", "node004"].map(|host| (host, 0.5, 0.5));
    let uplinks = [("leaf01[7]", 1.0, 0.0), ("leaf01[8]", 1.0, 0.0)];

    let finding = only(judge_four_leaves(&[&[&hosts[..], &uplinks].concat()]));

    assert_eq!(finding.location, "the uplinks of leaf01");
    assert_eq!(finding.ports.len(), 2);
}

#[test]
fn roots_are_ranked_by_what_their_victims_lose() {
    let findings = judge_four_leaves(&[&[
        ("node002", 0.1, 0.9),
        ("leaf01[1]", 0.1, 0.9),
        ("node008", 0.2, 0.6),
        ("node009", 0.2, 0.6),
        ("leaf02[1]", 0.4, 0.6),
    ]]);

    assert!(findings[0].location.starts_with("leaf02[1]"));
    assert_eq!(lost_gbps(&findings[0]), 240.0);
    assert_eq!(lost_gbps(&findings[1]), 180.0);
}

/// Every host waits this much, and no output is anywhere near full.
fn evenly_busy(stall: f64) -> Vec<Finding> {
    let hosts: Vec<String> = (1..=24).map(|number| format!("node{number:03}")).collect();
    let mut ports: Vec<Activity> = hosts.iter().map(|host| (&**host, 0.6, stall)).collect();
    ports.push(("leaf01[1]", 0.8, 0.0));

    judge_four_leaves(&[&ports])
}

#[test]
fn even_waiting_blames_nobody_and_is_a_warning_only_if_it_is_costly() {
    let light = only(evenly_busy(0.08));
    let heavy = only(evenly_busy(0.35));

    assert_eq!(light.check, "fabric-load");
    assert_eq!(light.severity, Severity::Info);
    assert!(
        light
            .summary
            .contains("costs the senders 8% of their capacity")
    );
    assert_eq!(heavy.check, "fabric-load");
    assert_eq!(heavy.severity, Severity::Warning);
}

#[test]
fn a_link_that_is_slower_than_it_says_is_found() {
    let finding = only(judge_four_leaves(&[&[
        ("node001", 0.25, 0.75),
        ("leaf01[7]", 0.25, 0.0),
    ]]));

    assert_eq!(finding.severity, Severity::Critical);
    assert!(finding.summary.contains("slower than it says"));
    assert!(finding.location.starts_with("leaf01[7]"));
    assert_eq!(finding.hosts, ["node001"]);
}

#[test]
fn a_light_stall_that_fits_several_outputs_is_no_warning() {
    let finding = only(judge_four_leaves(&[&[
        ("spine01[1]", 0.6, 0.1),
        ("leaf01[1]", 0.3, 0.0),
        ("leaf01[2]", 0.3, 0.0),
    ]]));

    assert_eq!(finding.confidence, Confidence::Low);
    assert_eq!(finding.severity, Severity::Info);
}

#[test]
fn later_windows_withdraw_an_early_guess_and_add_none_of_their_own() {
    let window = |first, second| {
        [
            ("spine01[1]", 0.7, 0.1),
            ("leaf01[1]", first, 0.0),
            ("leaf01[2]", second, 0.0),
        ]
    };
    let misleading = window(0.38, 0.32);
    let telling = window(0.25, 0.45);

    let finding = only(judge_four_leaves(&[
        &misleading,
        &telling,
        &telling,
        &misleading,
    ]));

    assert!(finding.location.starts_with("leaf01[2]"));
}

#[test]
fn a_fabric_that_stands_still_is_one_finding() {
    let hosts: Vec<String> = (1..=24).map(|number| format!("node{number:03}")).collect();
    let ports: Vec<Activity> = hosts.iter().map(|host| (&**host, 0.0, 1.0)).collect();

    let finding = only(judge_four_leaves(&[&ports]));

    assert_eq!(finding.id, "congestion-root:standstill");
    assert_eq!(finding.severity, Severity::Critical);
}

#[test]
fn the_tick_is_estimated_from_ports_that_are_never_idle() {
    let engine = Engine::new(&[ROOTS], Options::default(), Outlook::WholeSpan);
    let mut topology = four_leaves();
    for port in topology.port_ids() {
        topology[port].tick = Some(63);
    }
    let incast = [
        ("node002", 0.5, 0.5),
        ("node003", 0.5, 0.5),
        ("leaf01[1]", 1.0, 0.0),
    ];

    let finding = only(judge_windows(engine, topology, &[&incast]));

    let tick = finding.evidence["tick_seconds"].as_f64().unwrap();
    assert!((tick / TICK - 1.0).abs() < 0.001, "{tick}");
}

#[test]
fn among_equally_full_links_the_host_that_only_receives_is_the_target() {
    let finding = only(judge_four_leaves(&[&[
        ("spine01[1]", 0.5, 0.5),
        ("spine02[1]", 0.5, 0.5),
        ("leaf01[1]", 1.0, 0.0),
        ("node004", 1.0, 0.0),
        ("leaf01[4]", 1.0, 0.0),
        ("node005", 1.0, 0.0),
        ("leaf01[5]", 1.0, 0.0),
    ]]));

    assert!(finding.location.starts_with("leaf01[1] -> node001"));
}

#[test]
fn a_link_that_is_full_below_its_nominal_rate_is_still_told_from_a_stream() {
    let finding = only(judge_four_leaves(&[&[
        ("node002", 0.485, 0.5),
        ("node003", 0.485, 0.5),
        ("leaf01[1]", 0.97, 0.0),
        ("node004", 0.97, 0.0),
        ("leaf01[5]", 0.97, 0.0),
    ]]));

    assert_eq!(finding.evidence["kind"], "undecided");
    assert!(finding.summary.contains("leaf01[1]") && finding.summary.contains("leaf01[5]"));
}

#[test]
fn slow_receivers_are_named_though_they_are_the_majority_unless_all_are_slow() {
    let names: Vec<String> = (0..24)
        .map(|host| format!("leaf0{}[{}]", 1 + host / 6, 1 + host % 6))
        .collect();
    let mut ports: Vec<Activity> = names.iter().map(|name| (&**name, 0.25, 0.74)).collect();

    assert_eq!(only(judge_four_leaves(&[&ports])).check, "fabric-load");

    for port in &mut ports[..6] {
        *port = (port.0, 0.97, 0.0);
    }
    assert_eq!(judge_four_leaves(&[&ports]).len(), 18);
}

#[test]
fn a_host_that_takes_nothing_is_stuck_and_not_slow() {
    let finding = only(judge(&[("node002", 0.0, 1.0), ("leaf01[1]", 0.0, 1.0)]));

    assert!(finding.summary.starts_with("Stuck receiver: node001"));
}
