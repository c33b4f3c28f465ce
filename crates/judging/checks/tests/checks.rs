//! Faults that the lab cannot make. Each check must fire on its fault, and stay quiet without it.

use fabtop_checks::{Diagnosis, Options};
use fabtop_model::{
    Check, CounterSet, Finding, Frame, Layout, Lid, Manager, PortId, Severity, Subject, Topology,
    catalogue,
};
use fabtop_routing::engine::{Engine, route};
use fabtop_topology::Lookup;
use std::sync::Arc;

fn routed(form: &str, engine: Engine) -> Topology {
    let mut topology = fabtop_sim::build::topology(form).unwrap();
    route(&mut topology, engine, &Default::default()).unwrap();
    topology
}

fn port(topology: &Topology, name: &str) -> PortId {
    topology.resolve_part(name).unwrap().port.unwrap()
}

fn warnings(topology: &Topology) -> Vec<Finding> {
    Diagnosis::default()
        .report(topology)
        .findings
        .into_iter()
        .filter(|finding| finding.severity > Severity::Info)
        .collect()
}

fn healthy() -> Topology {
    let mut topology = routed("fat-tree:2,2,2", Engine::FatTree);
    for id in topology.port_ids() {
        (
            topology[id].mtu,
            topology[id].lanes,
            topology[id].partitions,
        ) = (Some(4096), Some(4), Some([0xffff].into()));
    }
    topology
        .node_ids()
        .for_each(|node| topology[node].firmware = Some("1.2".into()));
    let manager = |name, priority, state| Manager {
        port_guid: topology[port(&topology, name)].guid.unwrap(),
        priority,
        state,
        activity: Some(9),
        stalled: false,
    };
    topology.managers = Some(vec![
        manager("node001[1]", 5, Manager::MASTER),
        manager("node002[1]", 1, Manager::STANDBY),
    ]);
    topology
}

#[test]
fn each_fault_gives_its_one_finding() {
    type Spoil = fn(&mut Topology, PortId);
    let cases: [(Check, &str, Spoil); 9] = [
        (Check::LinkMismatch, "MTU is", |topology, host| {
            topology[host].mtu = Some(2048)
        }),
        (Check::LinkMismatch, "virtual lanes", |topology, host| {
            topology[host].lanes = Some(1)
        }),
        (Check::Partition, "0x0012", |topology, host| {
            topology[host].partitions = Some([0xffff, 0x8012].into())
        }),
        (
            Check::SubnetManager,
            "would elect node002",
            |topology, _| topology.managers.as_mut().unwrap()[1].priority = 9,
        ),
        (Check::SubnetManager, "stands still", |topology, _| {
            topology.managers.as_mut().unwrap()[0].stalled = true
        }),
        (
            Check::FirmwareMismatch,
            "1.1 on node003",
            |topology, host| {
                let node = topology[host].node;
                topology[node].firmware = Some("1.1".into());
            },
        ),
        (
            Check::RouteUnreachable,
            "in a circle for node003",
            |topology, host| {
                let (lid, leaf) = (
                    topology[host].lid.unwrap(),
                    topology.far_node(host).unwrap(),
                );
                Arc::make_mut(topology[leaf].table.as_mut().unwrap()).set(lid, 3);
            },
        ),
        (
            Check::RouteImbalance,
            "2 destinations, while leaf01[4] carries it for 0",
            |topology, _| {
                let (leaf, lids) = (
                    topology.resolve("leaf01").unwrap(),
                    ["node003[1]", "node004[1]"]
                        .map(|name| topology[port(topology, name)].lid.unwrap()),
                );
                lids.into_iter().for_each(|lid| {
                    Arc::make_mut(topology[leaf].table.as_mut().unwrap()).set(lid, 3)
                });
            },
        ),
        (Check::DuplicateLid, "2 ports answer", |topology, host| {
            topology
                .node_ids()
                .for_each(|node| topology[node].table = None);
            topology[host].lmc = 1;
        }),
    ];
    assert!(warnings(&healthy()).is_empty());
    for (check, words, spoil) in cases {
        let mut topology = healthy();
        let host = port(&topology, "node003[1]");
        spoil(&mut topology, host);
        let found = warnings(&topology);
        assert!(
            !found.is_empty()
                && found
                    .iter()
                    .all(|finding| finding.check == check && finding.summary.contains(words)),
            "{words}: {found:?}"
        );
    }
}

#[test]
fn a_clockwise_ring_is_one_loop_of_four_links() {
    let mut topology = routed("ring:4", Engine::UpDown);
    assert!(warnings(&topology).is_empty());
    let switches: Vec<_> = topology.switches().collect();
    for (at, &switch) in switches.iter().enumerate() {
        let onward = topology[switch]
            .ports()
            .find(|&port| topology.far_node(port) == Some(switches[(at + 1) % 4]))
            .map(|port| topology[port].number)
            .unwrap();
        let lids: Vec<Lid> = topology
            .host_ports()
            .filter(|&host| topology.far_node(host) != Some(switch))
            .filter_map(|host| topology[host].lid)
            .collect();
        lids.into_iter().for_each(|lid| {
            Arc::make_mut(topology[switch].table.as_mut().unwrap()).set(lid, onward)
        });
    }
    assert_eq!(
        warnings(&topology)
            .iter()
            .map(|finding| (finding.check, finding.ports.len()))
            .collect::<Vec<_>>(),
        [(Check::CreditLoop, 4)]
    );
}

/// Diagnoses twenty readings, a second apart, of one counter on all ports.
fn watch(counter: &str, value: impl Fn(&str, u64) -> u64) -> fabtop_model::Report {
    let (topology, set) = (
        Arc::new(healthy()),
        CounterSet::new(vec![catalogue::counter(counter)]),
    );
    let (layout, mut diagnosis) = (
        Layout::new(
            topology.clone(),
            topology
                .port_ids()
                .map(|port| (Subject::Port(port), set.clone())),
        ),
        Diagnosis::new(Options::default()),
    );
    for second in 0..20 {
        let mut frame = Frame::empty(
            layout.clone(),
            (1_800_000_000 + second as i64) * 1_000_000_000,
        );
        topology
            .port_ids()
            .for_each(|port| frame.set(port.index(), value(&topology.label(port), second)));
        diagnosis.push(&frame);
    }
    diagnosis.report(&topology)
}

#[test]
fn a_moving_root_is_followed_and_slowed_counters_are_named() {
    let topology = Arc::new(healthy());
    let (waits, steps) = (
        CounterSet::new(vec![catalogue::counter("PortXmitWait").wide()]),
        CounterSet::new(vec![fabtop_model::Counter::plain("solver.steps")]),
    );
    let ports = ["leaf01[1]", "leaf02[2]"]
        .map(|name| (Subject::Port(port(&topology, name)), waits.clone()));
    let layout = Layout::new(
        topology.clone(),
        ports
            .into_iter()
            .chain([(Subject::Process(Box::default()), steps)]),
    );
    let (mut diagnosis, mut frame) = (Diagnosis::default(), Frame::empty(layout, 0));
    for second in 1..3600 {
        let rises = match second {
            100 | 101 => [2_000_000_000, 0, 10],
            102..=104 => [0, 2_000_000_000, 100],
            _ => [0, 0, 100],
        };
        frame.time = second * 1_000_000_000;
        frame.times.fill(frame.time);
        rises
            .into_iter()
            .enumerate()
            .for_each(|(slot, rise)| frame.set(slot, frame.values[slot] + rise));
        diagnosis.push(&frame);
    }
    let found = diagnosis.report(&topology).findings;
    let episodes: Vec<_> = found
        .iter()
        .map(|finding| {
            (
                &finding.location[..9],
                finding.episodes[0].span.seconds(),
                finding
                    .details
                    .iter()
                    .any(|line| line.contains("solver.steps to 10%")),
            )
        })
        .collect();
    assert_eq!(
        episodes,
        [("leaf02[2]", 3.0, false), ("leaf01[1]", 2.0, true)]
    );
}

#[test]
fn flapping_clears_when_a_link_settles() {
    let report = watch("link_downed", |label, second| match label {
        "leaf01[1]" => second.min(4),
        "leaf02[1]" => second / 2,
        _ => 0,
    });
    let flapping: Vec<&str> = report
        .findings
        .iter()
        .filter(|finding| finding.check == Check::LinkFlapping)
        .map(|finding| &*finding.location)
        .collect();
    assert_eq!(flapping, ["leaf02[1] <-> node003 HCA-1 (4xHDR)"]);
}

#[test]
fn a_saturated_wait_is_unknown_and_a_reset_is_no_rise() {
    let report = watch("PortXmitWait", |_, _| u32::MAX.into());
    assert!(
        report
            .skipped
            .iter()
            .any(|skipped| skipped.check == Check::CongestionRoot
                && skipped.reason.contains("stall unknown"))
    );
    assert!(
        report
            .findings
            .iter()
            .all(|finding| finding.check == Check::CounterSaturated
                && finding.severity == Severity::Info)
            && !report.findings.is_empty()
    );
    assert!(
        watch("PortRcvErrors", |_, second| if second < 9 { 7 } else { 0 })
            .findings
            .is_empty()
    );
}
