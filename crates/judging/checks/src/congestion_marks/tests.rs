use crate::ethernet::{LINK, Rise, assert_is_fine, hosts, only, report, since_baseline, small};
use fabtop_model::{Report, Topology};

const SENT: &str = "tx_bytes";
const RECEIVED: &str = "rx_bytes";
const SET: &str = "tx_ecn_marked_pkts";
const MARKS: &str = "np_ecn_marked_roce_packets";
const HANDLED: &str = "rp_cnp_handled";
const IGNORED: &str = "rp_cnp_ignored";

/// The packets a second of a full link.
const PACKETS: f64 = LINK / 4096.0;

/// Two hosts send to `node001`, and this share of their packets is marked.
fn incast(topology: Topology, marked: f64, more: &[Rise]) -> Report {
    let mut rises = vec![
        ("node001", RECEIVED, LINK),
        ("node001", MARKS, marked * PACKETS),
    ];
    for sender in ["node002", "node003"] {
        rises.push((sender, SENT, LINK / 2.0));
        rises.push((sender, HANDLED, marked * PACKETS / 4.0));
    }
    rises.extend(more);

    report(
        topology,
        &[SENT, RECEIVED, SET, MARKS, HANDLED, IGNORED],
        &rises,
    )
}

#[test]
fn a_flood_of_marks_is_one_finding_at_the_receiver() {
    let finding = only(incast(hosts(), 0.5, &[]));

    assert_eq!(finding.check, "congestion-marks");
    assert_eq!(finding.location, "node001 mlx5_0");
    assert_eq!(finding.hosts, ["node001", "node002", "node003"]);
}

#[test]
fn the_switch_port_that_marks_is_named_if_it_is_read() {
    let at_switch = [
        ("leaf01[swp1]", SENT, LINK),
        ("leaf01[swp1]", SET, PACKETS / 2.0),
    ];

    let finding = only(incast(small(), 0.5, &at_switch));

    assert!(finding.location.starts_with("leaf01[swp1] -> node001"));
}

#[test]
fn ordinary_congestion_control_is_fine() {
    assert_is_fine(incast(hosts(), 0.03, &[("node002", IGNORED, 50.0)]));
}

#[test]
fn a_sender_that_ignores_notifications_is_named() {
    let finding = only(incast(hosts(), 0.03, &[("node004", IGNORED, 500.0)]));

    assert_eq!(finding.location, "node004 mlx5_0");
    assert_eq!(finding.evidence["kind"], "ignoring");
}

#[test]
fn marks_since_a_baseline_are_weighed_against_the_packets() {
    let marked = |share| {
        let rises = [
            ("node001", RECEIVED, LINK),
            ("node001", MARKS, share * PACKETS),
        ];
        since_baseline(&[RECEIVED, MARKS], &rises)
    };

    assert!(
        only(marked(0.5))
            .summary
            .contains("since the baseline, for 50%")
    );
    assert_is_fine(marked(0.03));
}

#[test]
fn without_traffic_a_baseline_shows_ignored_notifications_and_leaves_marks_in_doubt() {
    let rising = |counter, rise| since_baseline(&[MARKS, IGNORED], &[("node001", counter, rise)]);

    assert_eq!(only(rising(IGNORED, 1e4)).evidence["kind"], "ignoring");
    assert!(rising(MARKS, 1e7).no_verdict[0].contains("no traffic"));
    assert_is_fine(rising(MARKS, 2000.0));
}
