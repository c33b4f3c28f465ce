//! Ethernet fabrics for the tests, as LLDP gives them: with names, and no GUIDs or LIDs.

use crate::REGISTRY;
use crate::watching::{Watch, port};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{
    CounterSet, Finding, Layout, Netdev, PortId, PortState, Report, Severity, Subject, Topology,
    catalogue,
};
use std::sync::Arc;

/// The bytes a second of each link.
pub const LINK: f64 = 50e9;

/// A port's name, a counter, and how far that rises in a second.
pub type Rise<'a> = (&'a str, &'a str, f64);

/// One of the simulator's topologies. A switch's port N is `swpN`, and a host's is `eth0` or its rail.
pub fn fabric(form: &str) -> Topology {
    let model = fabtop_sim::build::topology(form).unwrap();
    let mut topology = Topology::default();

    for (near, far) in model.links() {
        let [near, far] = [near, far].map(|end| {
            let node = model.node_of(end);
            let port = match node.host_and_rail() {
                Some((host, rail)) => topology.host_interface(host, rail),
                None => {
                    topology.switch_interface(&node.name(), &format!("swp{}", model[end].number))
                }
            };

            topology[port].stated_gbps = Some(400.0);
            port
        });
        topology.connect(near, far);
    }

    topology
}

/// Two leaves under two spines. `swp1` and `swp2` of each leaf have `node001` to `node004`.
pub fn small() -> Topology {
    fabric("fat-tree:2,2,2")
}

/// The hosts `node001` to `node004`, with no cables known.
pub fn hosts() -> Topology {
    let mut topology = Topology::default();
    for number in 1..=4 {
        let port = topology.host_interface(&format!("node00{number}"), "mlx5_0");
        topology[port].stated_gbps = Some(400.0);
    }
    topology
}

/// Every check watches these counters on every port.
pub fn watch(topology: Topology, counters: &[&str]) -> Watch {
    let set = CounterSet::new(
        counters
            .iter()
            .map(|name| catalogue::counter(name))
            .collect(),
    );
    let subject = |port: PortId| (Subject::Port(port), set.clone());
    let subjects: Vec<_> = topology.port_ids().map(subject).collect();

    let engine = Engine::new(REGISTRY, Options::default(), Outlook::WholeSpan);
    Watch::of(engine, Layout::new(Arc::new(topology), subjects))
}

impl Watch {
    /// Raises the counters by a second's worth.
    pub fn raise(&mut self, rises: &[Rise]) {
        for &(name, counter, rise) in rises {
            let position = self.frame.layout.owners[0].set.position(counter).unwrap();
            self.add(name, position, rise as u64);
        }
    }

    /// Gives the engine a reading for each of these seconds, in which the counters rise.
    pub fn run(&mut self, seconds: usize, rises: &[Rise]) {
        for _ in 0..seconds {
            self.raise(rises);
            self.read_after(1);
        }
    }
}

/// The report on five seconds in which the counters rise steadily.
pub fn report(topology: Topology, counters: &[&str], rises: &[Rise]) -> Report {
    let mut watch = watch(topology, counters);
    watch.read_after(1);
    watch.run(5, rises);
    watch.report()
}

/// The report on two snapshots, between which the counters rose.
pub fn since_baseline(counters: &[&str], rises: &[Rise]) -> Report {
    let mut watch = watch(hosts(), counters);
    watch.engine.set_baseline(watch.frame.clone());
    watch.run(1, rises);
    watch.report()
}

/// The report's one finding, which must be a warning or worse.
#[track_caller]
pub fn only(report: Report) -> Finding {
    let [finding] = <[Finding; 1]>::try_from(report.findings).unwrap();

    assert!(finding.severity > Severity::Info, "{finding:?}");
    for word in [
        "credit",
        "subnet",
        "tick",
        "lane",
        "--fabric",
        "fabtop plan",
    ] {
        let text = format!(
            "{} {} {:?}",
            finding.summary, finding.advice, finding.details
        );
        assert!(!text.contains(word), "{text}");
    }
    finding
}

#[track_caller]
pub fn assert_is_fine(report: Report) {
    assert_eq!(report.findings, []);
    assert_eq!(report.no_verdict, [] as [String; 0]);
}

fn report_on(topology: Topology) -> Report {
    crate::auditing::report(REGISTRY, topology)
}

#[test]
fn a_healthy_fabric_hears_nothing_of_subnet_managers_and_lids() {
    let report = report_on(fabric("rails:32,4"));

    for check in ["rail-mismatch", "uplinks-missing", "adapter-missing"] {
        assert!(report.judged.contains(&check.into()), "{check}");
    }
    for skipped in &report.skipped {
        assert!(!skipped.reason.contains("subnet"), "{skipped:?}");
    }
    assert_is_fine(report);
}

#[test]
fn an_adapter_on_another_rails_leaf_is_found() {
    let mut topology = fabric("rails:32,4");
    let stray = topology.host_ports().nth(5).unwrap();
    let name = topology.label(stray);

    let host = topology.node_of(stray).host();
    let is_sibling = |&other: &PortId| other != stray && topology.node_of(other).host() == host;
    let sibling = topology.host_ports().find(is_sibling).unwrap();
    let wrong_leaf = topology[topology.far_node(sibling).unwrap()].name();

    let socket = topology.switch_interface(&wrong_leaf, "swp99");
    topology.disconnect(stray);
    topology.connect(stray, socket);

    let finding = only(report_on(topology));
    assert_eq!(finding.check, "rail-mismatch");
    assert_eq!(finding.location, name);
}

#[test]
fn hosts_that_know_their_leaves_show_the_rails_and_not_the_uplinks() {
    let mut topology = fabric("rails:32,4");
    for port in topology.port_ids() {
        if !topology.node_of(port).is_switch() {
            topology[port].state = Some(PortState::Active);
        } else if topology.leads_to_switch(port) {
            topology.disconnect(port);
        }
    }

    let report = report_on(topology);

    assert!(report.judged.contains(&"rail-mismatch".into()));
    assert!(!report.judged.contains(&"uplinks-missing".into()));
    assert_is_fine(report);
}

#[test]
fn a_missing_uplink_is_found() {
    let mut topology = fabric("fat-tree:6,4,4");
    topology.disconnect(port(&topology, "leaf02[swp5]"));

    let finding = only(report_on(topology));

    assert_eq!(finding.check, "uplinks-missing");
    assert_eq!(finding.location, "leaf02");
}

#[test]
fn discards_are_a_fault_only_on_a_lossless_priority() {
    let counters = ["rx_discards_phy", "rx_prio0_discards", "rx_prio3_discards"];
    let discarding = |counter| {
        let mut topology = hosts();
        let port = port(&topology, "node001");
        topology[port].netdev.as_mut().unwrap().pfc_priorities = Some(vec![3]);

        let rises = [("node001", counters[0], 50.0), ("node001", counter, 50.0)];
        report(topology, &counters, &rises)
    };

    assert!(
        only(discarding(counters[2]))
            .advice
            .contains("lossless priority")
    );
    assert_eq!(discarding(counters[1]).findings[0].severity, Severity::Info);
}

#[test]
fn damaged_frames_are_told_of_as_crc_errors() {
    let rises = [("node001", "rx_fcs_err_frames", 5.0)];

    let finding = only(report(hosts(), &["rx_fcs_err_frames"], &rises));

    assert!(finding.details[0].contains("CRC"));
    assert!(finding.advice.contains("ethtool -S"));
}

/// Hosts with `cards` ports each. One host's first `odd` ports are changed.
fn set_up(hosts: usize, cards: usize, odd: usize, change: fn(&mut Netdev)) -> Report {
    let mut topology = Topology::default();

    for host in 0..hosts {
        for card in 0..cards {
            let port = topology.host_interface(&format!("gpu{host}"), &format!("eth{card}"));
            topology[port].state = Some(PortState::Active);

            let netdev = topology[port].netdev.as_mut().unwrap();
            netdev.mtu = Some(9000);
            netdev.pfc_priorities = Some(vec![3]);
            netdev.dscp_priorities = Some(vec![(26, 3), (48, 6)]);
            if host == 0 && card < odd {
                change(netdev);
            }
        }
    }

    report_on(topology)
}

#[test]
fn pfc_dscp_or_an_mtu_that_differ_from_the_likes_are_found() {
    let summary = |change| only(set_up(1, 4, 1, change)).summary;

    assert_eq!(
        summary(|netdev| netdev.pfc_priorities = Some(Vec::new())),
        "PFC is on for no priority, and on like ports for priority 3."
    );
    assert_eq!(
        summary(|netdev| netdev.dscp_priorities = Some(vec![(26, 0), (48, 6)])),
        "DSCP 26 maps to priority 0, and on like ports to priority 3."
    );
    assert_eq!(
        summary(|netdev| netdev.mtu = Some(1500)),
        "The RDMA MTU is 1024, and like ports have 4096."
    );
}

#[test]
fn a_host_that_differs_as_a_whole_is_found_among_other_hosts() {
    let finding = only(set_up(5, 2, 2, |netdev| {
        netdev.pfc_priorities = Some(vec![4])
    }));

    assert_eq!(finding.hosts, ["gpu0"]);
    assert_eq!(finding.ports.len(), 2);
}

#[test]
fn settings_that_are_unknown_even_or_harmless_are_fine() {
    assert_is_fine(set_up(1, 4, 1, |netdev| netdev.pfc_priorities = None));
    assert_is_fine(set_up(1, 4, 4, |netdev| {
        netdev.pfc_priorities = Some(Vec::new())
    }));
    assert_is_fine(set_up(1, 4, 1, |netdev| netdev.mtu = Some(4200)));
}
