use crate::REGISTRY;
use crate::ethernet::{LINK, Rise, fabric, only, report, small, watch};
use crate::watching::{Watch, port};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{Layout, LinkLayer, Report, Subject};

const SENT: &str = "ifHCOutOctets";
const RECEIVED: &str = "ifHCInOctets";
const PAUSED: &str = "rx_prio3_pause_duration";

/// What a duration counts in a second.
const ALWAYS: f64 = 1e6;

/// The report on a leaf-spine fabric in which a circle of ports stands still.
fn with_circle(link_layer: LinkLayer, others: &[Rise]) -> Report {
    let mut topology = fabric("fat-tree:4,2,2");
    for port in topology.port_ids() {
        topology[port].link_layer = link_layer;
    }

    let circle = [
        "leaf01[swp3]",
        "spine01[swp2]",
        "leaf02[swp4]",
        "spine02[swp1]",
    ];
    let mut rises = circle.map(|port| (port, PAUSED, ALWAYS)).to_vec();
    rises.extend(others);

    report(topology, &[SENT, PAUSED], &rises)
}

/// `node002` waits for the link to `node001`, which takes 100 Gb/s.
const OVERLOAD: [Rise; 3] = [
    ("leaf01[swp1]", SENT, LINK / 4.0),
    ("node002", SENT, LINK / 4.0),
    ("node002", PAUSED, 0.75 * ALWAYS),
];

#[test]
fn a_circle_that_goes_down_a_fat_tree_and_up_again_is_a_deadlock() {
    let finding = only(with_circle(
        LinkLayer::Ethernet,
        &[
            ("node001", PAUSED, ALWAYS),
            ("leaf02[swp1]", SENT, 0.2 * LINK),
        ],
    ));

    assert!(finding.summary.starts_with("PFC deadlock"), "{finding:?}");
}

#[test]
fn the_same_circle_is_a_credit_loop_on_infiniband_without_its_tables() {
    let findings = with_circle(LinkLayer::Infiniband, &[]).findings;

    assert!(findings.iter().any(|one| &*one.check == "credit-loop"));
}

#[test]
fn two_storms_that_stop_a_circle_are_no_deadlock() {
    let report = with_circle(
        LinkLayer::Ethernet,
        &[
            ("leaf01[swp1]", PAUSED, ALWAYS),
            ("leaf02[swp1]", PAUSED, ALWAYS),
        ],
    );

    let checks: Vec<&str> = report.findings.iter().map(|one| &*one.check).collect();
    assert_eq!(checks, ["pause-storm"; 2]);
}

#[test]
fn links_of_unknown_rate_are_said_to_be_and_lose_no_figure() {
    let mut topology = small();
    for port in topology.port_ids() {
        topology[port].stated_gbps = None;
    }

    let finding = only(report(topology, &[SENT, PAUSED], &OVERLOAD));

    assert!(finding.summary.ends_with("links are not known."));
    assert!(finding.advice.contains("gbps"));
    assert!(!finding.details.concat().contains("lose up to"));
}

#[test]
fn a_host_has_the_rate_that_its_switch_states() {
    let mut topology = small();
    let narrow = port(&topology, "leaf01[swp1]");
    topology[narrow].stated_gbps = Some(100.0);
    for port in topology.host_ports().collect::<Vec<_>>() {
        topology[port].stated_gbps = None;
    }

    let report = report(topology, &[SENT, PAUSED], &OVERLOAD);

    let root = &report.findings[0];
    assert_eq!(root.evidence["kind"], "narrow-link");
    assert!(root.details.concat().contains("lose up to 300 Gb/s"));
    assert!(!root.advice.contains("--fabric"));
}

#[test]
fn a_switch_that_is_counted_under_another_name_is_told_of() {
    let mut topology = small();
    topology.switch_interface("leaf01-mgmt", "swp1");

    let options = Options {
        is_stored: true,
        ..Options::default()
    };
    let mut watch = watch(topology, &[SENT, PAUSED]);
    watch.engine = Engine::new(REGISTRY, options, Outlook::WholeSpan);
    watch.run(3, &[]);

    let notes = watch.report().coverage.notes;

    assert!(notes.concat().contains("lacks, such as leaf01-mgmt"));
}

/// The report on two hosts that fill the link to a third, from the counters of their leaf alone.
fn incast_within_a_leaf(counters: &[&str]) -> Report {
    let all = watch(fabric("fat-tree:2,3,2"), counters);
    let layout = &all.frame.layout;

    let mut of_switches = Vec::new();
    for (owner, port) in layout.ports() {
        if layout.topology.node_of(port).is_switch() {
            of_switches.push((Subject::Port(port), layout.owners[owner].set.clone()));
        }
    }

    let mut watch = Watch::of(
        all.engine,
        Layout::new(layout.topology.clone(), of_switches),
    );
    watch.read_after(1);
    watch.run(
        5,
        &[
            ("leaf01[swp1]", SENT, LINK),
            ("leaf01[swp2]", RECEIVED, LINK / 2.0),
            ("leaf01[swp3]", RECEIVED, LINK / 2.0),
        ],
    );
    watch.report()
}

#[test]
fn a_full_link_whose_senders_pauses_nobody_counts_is_not_called_fine() {
    let report = incast_within_a_leaf(&[SENT, RECEIVED, PAUSED]);

    assert!(report.no_verdict.concat().contains("leaf01[swp1]"));
}

#[test]
fn a_full_link_whose_switch_sends_no_pauses_has_a_verdict() {
    let report = incast_within_a_leaf(&[SENT, RECEIVED, PAUSED, "tx_prio3_pause"]);

    assert_eq!(report.no_verdict, [] as [String; 0]);
}

#[test]
fn no_forwarding_tables_are_missed() {
    let skipped = report(small(), &[SENT, PAUSED], &[]).skipped;

    assert!(!format!("{skipped:?}").contains("forwarding tables"));
}
