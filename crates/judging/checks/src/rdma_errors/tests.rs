use crate::ethernet::{Rise, assert_is_fine, hosts, only, report, since_baseline, watch};
use fabtop_model::{LinkLayer, Report, Severity, Topology};

const SENT: &str = "sent_pkts";
const RECEIVED: &str = "rcvd_pkts";
const RESENT: &str = "packet_seq_err";
const GAPS: &str = "out_of_sequence";
const TIMEOUTS: &str = "local_ack_timeout_err";
const GAVE_UP: &str = "req_transport_retries_exceeded";
const NO_RECEIVE: &str = "out_of_buffer";
const RNR: &str = "rnr_nak_retry_err";

const COUNTERS: &[&str] = &[
    SENT, RECEIVED, RESENT, GAPS, TIMEOUTS, GAVE_UP, NO_RECEIVE, RNR,
];

/// Each host sends and receives 100,000 packets a second, beside these rises.
fn with_traffic<'a>(rises: &[Rise<'a>]) -> Vec<Rise<'a>> {
    let mut all = rises.to_vec();
    for host in ["node001", "node002", "node003", "node004"] {
        all.extend([(host, SENT, 1e5), (host, RECEIVED, 1e5)]);
    }
    all
}

fn busy(rises: &[Rise]) -> Report {
    report(hosts(), COUNTERS, &with_traffic(rises))
}

#[test]
fn loss_that_several_senders_count_is_laid_at_their_common_receiver() {
    let finding = only(busy(&[
        ("node001", RESENT, 500.0),
        ("node002", RESENT, 400.0),
        ("node003", GAPS, 900.0),
    ]));

    assert_eq!(finding.location, "node003 mlx5_0");
    assert_eq!(finding.hosts, ["node001", "node002", "node003"]);
    assert_eq!(finding.evidence["resent_fraction"], 0.005);
    assert!(finding.advice.contains("PFC"));
}

#[test]
fn loss_that_several_receivers_count_is_laid_at_their_common_sender() {
    let finding = only(busy(&[
        ("node001", RESENT, 900.0),
        ("node002", GAPS, 400.0),
        ("node003", GAPS, 500.0),
    ]));

    assert_eq!(finding.location, "node001 mlx5_0");
}

#[test]
fn a_port_that_gets_its_packets_reordered_is_not_blamed_for_anothers_loss() {
    let finding = only(busy(&[
        ("node001", RESENT, 500.0),
        ("node004", GAPS, 50_000.0),
    ]));

    assert_eq!(finding.location, "node001 mlx5_0");
}

#[test]
fn loss_everywhere_is_one_finding() {
    let hosts = ["node001", "node002", "node003", "node004"];
    let rises = hosts.map(|host| [(host, RESENT, 500.0), (host, GAPS, 500.0)]);

    assert_eq!(only(busy(rises.as_flattened())).ports.len(), 4);
}

#[test]
fn a_few_timeouts_count_where_loss_has_throttled_the_traffic() {
    let sending = |packets| {
        let rises = [
            ("node001", SENT, packets),
            ("node001", RECEIVED, 50.0),
            ("node001", TIMEOUTS, 6.0),
        ];
        report(hosts(), COUNTERS, &rises)
    };

    assert_eq!(only(sending(200.0)).evidence["kind"], "loss");
    assert_is_fine(sending(2000.0));
}

#[test]
fn a_few_retries_on_a_clean_link_are_fine() {
    assert_is_fine(busy(&[
        ("node001", RESENT, 10.0),
        ("node001", TIMEOUTS, 2.0),
    ]));
}

#[test]
fn packets_out_of_order_alone_are_no_fault() {
    let rises = with_traffic(&[("node001", GAPS, 30_000.0)]);
    let mut adaptive = hosts();
    adaptive.adaptive = Some(true);

    assert_is_fine(report(adaptive, COUNTERS, &rises));
    assert_eq!(
        report(hosts(), COUNTERS, &rises).findings[0].severity,
        Severity::Info
    );
}

#[test]
fn bytes_stand_in_for_packets() {
    let resending = |bytes| {
        let rises = [("node001", "tx_bytes", bytes), ("node001", RESENT, 100.0)];
        report(hosts(), &["tx_bytes", RESENT], &rises)
    };

    assert_eq!(only(resending(4096e4)).evidence["resent_fraction"], 0.01);
    assert_is_fine(resending(4096e6));
}

#[test]
fn a_flood_of_timeouts_needs_no_traffic_to_be_a_fault() {
    let finding = only(report(hosts(), &[TIMEOUTS], &[("node001", TIMEOUTS, 1e6)]));

    assert_eq!(finding.check, "rdma-errors");
}

#[test]
fn timeouts_with_no_answer_are_a_dead_path() {
    let rises = [("node002", SENT, 500.0), ("node002", TIMEOUTS, 2.0)];

    let finding = only(report(hosts(), COUNTERS, &rises));

    assert_eq!(finding.evidence["kind"], "dead-path");
    assert_eq!(finding.location, "node002 mlx5_0");
}

#[test]
fn exhausted_retries_are_critical_and_get_the_fabrics_own_advice() {
    let advice = |link_layer| {
        let mut topology: Topology = hosts();
        for port in topology.port_ids() {
            topology[port].link_layer = link_layer;
        }

        let mut findings = report(topology, COUNTERS, &[("node001", GAVE_UP, 1.0)]).findings;
        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].severity, Severity::Critical);
        findings.remove(0).advice
    };

    assert!(advice(LinkLayer::Ethernet).contains("PFC"));
    assert!(advice(LinkLayer::Unknown).contains("EFA"));
    assert!(advice(LinkLayer::Infiniband).contains("--fabric"));
}

#[test]
fn a_receiver_without_buffers_is_named_unless_it_is_only_starting() {
    let rises = with_traffic(&[("node001", RNR, 2000.0), ("node002", NO_RECEIVE, 2000.0)]);
    let refusing_for = |seconds| {
        let mut watch = watch(hosts(), COUNTERS);
        watch.read_after(1);
        watch.run(seconds, &rises);
        watch.run(5, &with_traffic(&[]));
        watch.report()
    };

    assert_eq!(only(refusing_for(4)).location, "node002 mlx5_0");
    assert_is_fine(refusing_for(2));
}

#[test]
fn old_totals_are_weighed_in_a_single_dump_and_not_beside_a_watch() {
    let totals = |resends, readings| {
        let mut watch = watch(hosts(), COUNTERS);
        watch.raise(&[("node001", SENT, 1e9), ("node001", RESENT, resends)]);
        watch.idle_for(readings);
        watch.report()
    };

    assert!(only(totals(1e7, 1)).summary.starts_with("Old totals"));
    assert_is_fine(totals(1e4, 1));
    assert_is_fine(totals(1e7, 2));
}

#[test]
fn many_errors_without_traffic_leave_no_verdict() {
    let counters = [RESENT, TIMEOUTS, GAVE_UP, NO_RECEIVE];
    let dump = |counter, total| {
        let mut watch = watch(hosts(), &counters);
        watch.run(1, &[("node001", counter, total)]);
        watch.report()
    };

    for counter in counters {
        assert!(
            dump(counter, 1e6).no_verdict[0].contains("node001"),
            "{counter}"
        );
        assert!(dump(counter, 30.0).no_verdict.is_empty(), "{counter}");
    }

    let risen = since_baseline(&counters, &[("node001", TIMEOUTS, 1e6)]);
    assert_eq!(risen.no_verdict.len(), 1);

    let watched = report(hosts(), &counters, &[("node001", RESENT, 900.0)]);
    assert_eq!(watched.no_verdict.len(), 1);
}

#[test]
fn the_worst_senders_share_is_not_told_of_a_milder_one() {
    let finding = only(busy(&[
        ("node001", RESENT, 5000.0),
        ("node002", RESENT, 500.0),
    ]));

    assert_eq!(finding.location, "node001 mlx5_0");
    assert!(
        finding
            .summary
            .ends_with("5.0% of the packets. There is loss at node002 mlx5_0 too.")
    );
}
