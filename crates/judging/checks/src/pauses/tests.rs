use crate::ethernet::{LINK, Rise, assert_is_fine, hosts, only, report, small, watch};
use fabtop_model::{Confidence, EventKind, Severity};

const SENT: &str = "ifHCOutOctets";
const PAUSED: &str = "rx_prio3_pause_duration";
const PAUSING: &str = "tx_prio3_pause_duration";
const FRAMES: &str = "rx_prio3_pause";
const STORMS: &str = "tx_pause_storm_error_events";
const TRIPS: &str = "pfc_watchdog_events";
const DISCARDS: &str = "rx_prio3_discards";

/// What a duration counts in a second.
const ALWAYS: f64 = 1e6;

/// The ports that wait when `node001` stops, and `node002` and `node003` send to it.
const TREE: [&str; 5] = [
    "leaf01[swp1]",
    "node002",
    "spine01[swp1]",
    "leaf02[swp3]",
    "node003",
];

fn tree(counter: &str, rise: f64) -> Vec<Rise<'_>> {
    TREE.map(|port| (port, counter, rise)).to_vec()
}

#[test]
fn a_storm_and_the_congestion_that_it_causes_are_one_finding_and_one_event() {
    let mut watch = watch(small(), &[SENT, PAUSED]);
    watch.read_after(1);
    watch.run(3, &tree(PAUSED, ALWAYS));

    let mut events = watch.engine.take_events();
    events.retain(|event| event.kind == EventKind::FindingOpened);
    let finding = only(watch.report());

    assert_eq!(events.len(), 1);
    assert_eq!(finding.check, "pause-storm");
    assert!(finding.location.starts_with("node001"));
    assert_eq!(finding.hosts, ["node001", "node002", "node003"]);
    assert_eq!(finding.evidence["priority"], 3);
}

#[test]
fn a_host_alone_sees_a_storm_from_either_end() {
    let seen = |counter| {
        only(report(
            hosts(),
            &[SENT, PAUSED, PAUSING],
            &[("node001", counter, ALWAYS)],
        ))
    };

    assert_eq!(seen(PAUSING).check, "pause-storm");
    assert_eq!(seen(PAUSING).location, "node001 mlx5_0 (400 Gb/s)");
    assert_eq!(seen(PAUSED).check, "pause-storm");
    assert_eq!(seen(PAUSED).location, "beyond node001 mlx5_0");
}

#[test]
fn hosts_that_a_storm_stops_are_its_victims_though_no_switch_is_read() {
    let rises = [
        ("node001", PAUSING, ALWAYS),
        ("node002", PAUSED, ALWAYS),
        ("node003", PAUSED, ALWAYS),
    ];

    let finding = only(report(hosts(), &[SENT, PAUSED, PAUSING], &rises));

    assert!(finding.location.starts_with("node001"));
    assert_eq!(finding.victims.len(), 2);
}

#[test]
fn events_prove_a_storm_and_explain_its_discards() {
    let counters = [STORMS, TRIPS, DISCARDS];
    let at_host = [("node001", STORMS, 1.0), ("node001", DISCARDS, 900.0)];

    for rises in [&at_host[..], &tree(TRIPS, 1.0)] {
        let finding = only(report(small(), &counters, rises));

        assert_eq!(finding.check, "pause-storm");
        assert!(finding.location.starts_with("node001"));
    }
}

#[test]
fn frames_alone_suggest_a_storm_if_nothing_crosses_the_link() {
    let finding = only(report(small(), &[SENT, FRAMES], &tree(FRAMES, 24_000.0)));

    assert!(finding.location.starts_with("node001"));
    assert_eq!(finding.confidence, Confidence::Medium);
}

#[test]
fn frames_on_a_working_link_give_no_verdict_unless_they_are_too_few_to_matter() {
    let pausing = |frames| {
        let rises = [("node002", FRAMES, frames), ("node002", SENT, LINK / 2.0)];
        report(small(), &[SENT, FRAMES], &rises)
    };

    let many = pausing(24_000.0);
    assert_eq!(many.findings, []);
    assert!(many.no_verdict[0].contains("may be paused for up to 50%"));
    assert_is_fine(pausing(100.0));
}

#[test]
fn a_slow_receiver_is_no_storm_from_either_end() {
    let at_switch = [
        ("leaf01[swp1]", PAUSED, 0.7 * ALWAYS),
        ("leaf01[swp1]", SENT, 0.3 * LINK),
        ("node001", PAUSING, 0.7 * ALWAYS),
    ];

    for (topology, rises) in [(small(), &at_switch[..]), (hosts(), &at_switch[2..])] {
        let finding = only(report(topology, &[SENT, PAUSED, PAUSING], rises));

        assert_eq!(finding.evidence["kind"], "slow-receiver");
        assert!(finding.summary.contains("node001") && finding.summary.contains("70%"));
    }
}

#[test]
fn an_incast_is_found_by_its_pauses() {
    let mut rises = vec![("leaf01[swp1]", SENT, LINK)];
    for port in &TREE[1..] {
        rises.extend([(*port, SENT, LINK / 2.0), (*port, PAUSED, ALWAYS / 2.0)]);
    }

    let finding = only(report(small(), &[SENT, PAUSED], &rises));

    assert_eq!(finding.evidence["kind"], "incast");
    assert!(finding.location.starts_with("leaf01[swp1]"));
}

#[test]
fn a_host_that_is_paused_often_cannot_name_the_root() {
    let rises = [
        ("node001", PAUSED, 0.97 * ALWAYS),
        ("node001", SENT, 0.03 * LINK),
    ];

    let report = report(hosts(), &[SENT, PAUSED], &rises);

    assert!(
        report
            .coverage
            .notes
            .iter()
            .any(|note| note.starts_with("Only hosts"))
    );
    assert_eq!(only(report).evidence["kind"], "out-of-view");
}

#[test]
fn a_circle_of_paused_ports_is_a_deadlock_and_no_storm() {
    let circle = [
        "leaf01[swp3]",
        "spine01[swp2]",
        "leaf02[swp4]",
        "spine02[swp1]",
    ];
    let mut topology = small();

    // A cable between the spines makes it no fat-tree, in which traffic never turns up again.
    let ends = ["spine01", "spine02"].map(|spine| topology.switch_interface(spine, "swp9"));
    topology.connect(ends[0], ends[1]);

    let finding = only(report(
        topology,
        &[SENT, PAUSED],
        &circle.map(|port| (port, PAUSED, ALWAYS)),
    ));

    assert_eq!(finding.severity, Severity::Critical);
    assert!(finding.summary.starts_with("PFC deadlock"));
}

#[test]
fn a_baseline_shows_storms_and_leaves_a_doubt_about_other_pauses() {
    let since_baseline = |counter, rise| {
        crate::ethernet::since_baseline(&[PAUSED, STORMS], &[("node001", counter, rise)])
    };

    assert_eq!(only(since_baseline(STORMS, 1.0)).check, "pause-storm");
    assert_eq!(since_baseline(PAUSED, 6.0 * ALWAYS).no_verdict.len(), 1);
    assert_is_fine(since_baseline(PAUSED, 100.0));
}

#[test]
fn a_host_that_no_file_names_is_not_called_unknown() {
    let mut topology = fabtop_model::Topology::default();
    topology.host_interface(fabtop_topology::UNKNOWN_HOST, "eth2");

    let finding = only(report(
        topology,
        &[STORMS],
        &[("unknown eth2", STORMS, 1.0)],
    ));

    assert!(finding.summary.starts_with("Pause storm: the host paused"));
    assert!(finding.advice.starts_with("see whether the host or"));
}
