//! PFC and ECMP against what their design predicts, as the counters show it.

use fabtop_model::{Collector, Frame, PortRef};
use fabtop_sim::{CauseKind, Scenario, Simulation};
use std::collections::{BTreeMap, BTreeSet};

const INCAST: &str = "traffic = [{ pattern = 'incast', to = 'node001', count = 4 }]";
const ONE_SWITCH: &str = "topology = 'fat-tree:1,5,1'";

/// A simulation of one second, with each port's counters at its end.
struct Run {
    simulation: Simulation,
    counters: BTreeMap<String, BTreeMap<String, f64>>,
}

impl Run {
    fn of(lines: &[&str]) -> Run {
        let toml = format!("fabric = 'ethernet'\nreadings = 2\n{}", lines.join("\n"));
        let mut simulation = Simulation::new(&Scenario::parse(&toml).unwrap(), None).unwrap();

        let mut frame = Frame::default();
        simulation.read(&mut frame, &mut Vec::new());
        let first = frame.values.clone();
        simulation.read(&mut frame, &mut Vec::new());

        let mut counters = BTreeMap::new();
        for (owner, port) in frame.layout.ports() {
            let owner = &frame.layout.owners[owner];
            let mut rises = BTreeMap::new();

            for (counter, slot) in owner.set.counters.iter().zip(owner.slots()) {
                let rise = frame.values[slot] - first[slot];
                rises.insert(counter.name.to_string(), rise as f64);
            }
            counters.insert(frame.layout.topology.label(port), rises);
        }

        Run {
            simulation,
            counters,
        }
    }

    /// The sum of one counter over the ports whose labels begin with `port`.
    fn sum(&self, port: &str, counter: &str) -> f64 {
        let ports = self.counters.iter();
        let ports = ports.filter(|(label, _)| label.starts_with(port));

        let rises = ports.filter_map(|(_, rises)| rises.get(counter).copied());
        rises.reduce(|sum, rise| sum + rise).unwrap()
    }

    /// The share of 200 Gb/s that a switch's port sent.
    fn used(&self, port: &str) -> f64 {
        self.sum(port, "ifHCOutOctets") / 25e9
    }

    fn labels(&self, ports: &BTreeSet<PortRef>) -> Vec<String> {
        let topology = self.simulation.topology();
        let label = |port| topology.label(topology.find_port(port).unwrap());
        ports.iter().map(label).collect()
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found}");
}

#[test]
fn nothing_is_lost_if_the_headroom_holds_what_arrives_during_the_delay() {
    let lost_with = |xoff_packets: u16| {
        let run = Run::of(&[
            "topology = 'fat-tree:4,4,2'",
            "traffic = [{ pattern = 'incast', count = 12 }, { rate = 0.5 }]",
            "fault = [{ kind = 'slow-receiver', share = 0.1 }]",
            &format!("pfc = {{ xoff_packets = {xoff_packets}, delay_slots = 5 }}"),
        ]);

        assert!(run.sum("", "tx_prio3_pause") > 0.0);
        run.sum("", "ifInDiscards") + run.sum("", "rx_discards_phy")
    };

    assert_eq!(lost_with(11), 0.0);
    assert!(lost_with(12) > 0.0);
}

#[test]
fn four_senders_are_each_paused_for_three_quarters_of_the_time() {
    let run = Run::of(&[ONE_SWITCH, INCAST]);

    assert_near(run.used("leaf01[Ethernet1]"), 1.0, 0.001);
    assert_near(run.sum("node002", "rx_prio3_pause_duration"), 750e3, 15e3);
    assert_near(
        run.sum("leaf01[Ethernet2]", "tx_prio3_pause_duration"),
        750e3,
        15e3,
    );
    assert_eq!(run.sum("node", "tx_prio3_pause"), 0.0);
    assert_eq!(run.sum("leaf", "rx_prio3_pause_duration"), 0.0);
    assert_eq!(
        run.labels(&run.simulation.truth.roots),
        ["leaf01[Ethernet1]"]
    );
}

#[test]
fn thresholds_that_lie_farther_apart_give_fewer_and_longer_pauses() {
    let with_xon = |xon_packets: u16| {
        let pfc = format!("pfc = {{ xoff_packets = 60, xon_packets = {xon_packets} }}");
        Run::of(&[ONE_SWITCH, INCAST, "buffer_packets = 64", &pfc])
    };
    let near = with_xon(56);
    let far = with_xon(20);

    assert!(near.sum("node", "rx_prio3_pause") > 3.0 * far.sum("node", "rx_prio3_pause"));
    for run in [near, far] {
        assert_near(run.sum("node", "rx_prio3_pause_duration"), 3e6, 0.1e6);
    }
}

#[test]
fn a_buffer_that_resumes_too_late_runs_dry() {
    let used_with = |xon_packets: u16| {
        let run = Run::of(&[
            ONE_SWITCH,
            "buffer_packets = 64",
            "traffic = [{ pattern = 'incast', to = 'node001', count = 1 }]",
            "fault = [{ kind = 'slow-receiver', at = 'node001', share = 0.5 }]",
            &format!("pfc = {{ xon_packets = {xon_packets}, delay_slots = 20 }}"),
        ]);
        run.used("leaf01[Ethernet1]")
    };

    assert_near(used_with(30), 0.5, 0.02);

    // It fills to 54 packets and drains again in 216 slots, and then stands empty for 20.
    assert_near(used_with(0), 0.5 * 216.0 / 236.0, 0.02);
}

#[test]
fn a_slow_receiver_pauses_only_the_priority_that_fills_its_buffer() {
    let run = Run::of(&[
        ONE_SWITCH,
        "lane_weights = [1, 1]",
        "traffic = [{ pattern = 'incast', to = 'node001', count = 1, level = 1 }]",
        "fault = [{ kind = 'slow-receiver', at = 'node001', share = 0.2 }]",
    ]);

    assert_near(run.sum("node001", "tx_prio4_pause_duration"), 800e3, 15e3);
    assert_eq!(run.sum("", "tx_prio3_pause"), 0.0);
    assert_eq!(run.simulation.truth.causes[0].kind, CauseKind::SlowReceiver);
}

#[test]
fn a_flow_keeps_to_one_uplink_unless_it_is_sprayed() {
    let uplinks_used = |routing: &str| {
        let run = Run::of(&[
            "topology = 'fat-tree:2,1,4'",
            "traffic = [{ pattern = 'incast', to = 'node002' }]",
            routing,
        ]);
        let uplinks = (2..=5).map(|number| run.used(&format!("leaf01[Ethernet{number}]")));
        uplinks.filter(|&used| used > 0.0).count()
    };

    assert_eq!(uplinks_used(""), 1);
    assert_eq!(uplinks_used("sprayed = true"), 4);
}

#[test]
fn a_planted_collision_is_where_the_hashes_meet() {
    let run = Run::of(&["fault = [{ kind = 'collision' }]"]);

    let cause = &run.simulation.truth.causes[0];
    assert_eq!(cause.kind, CauseKind::Collision);
    assert_near(run.used(&run.labels(&cause.ports)[0]), 1.0, 0.01);
}

#[test]
fn a_narrow_link_carries_a_quarter() {
    let run = Run::of(&[
        ONE_SWITCH,
        INCAST,
        "fault = [{ kind = 'narrow-link', at = 'leaf01[Ethernet1]' }]",
    ]);

    assert_near(run.used("leaf01[Ethernet1]"), 0.25, 0.001);
}

#[test]
fn nothing_of_infiniband_shows() {
    let topology = Run::of(&[INCAST]).simulation.topology();

    assert!(!topology.has_routes());
    assert_eq!(topology.managers, None);
    for port in topology.ports() {
        assert_eq!((port.lid, port.guid, port.rate), (None, None, None));
    }
}

#[test]
fn what_ethernet_lacks_is_refused() {
    let cases = [
        ("engine = 'updn'", "ECMP"),
        ("topology = 'tofu'", "TofuD"),
        ("lane_weights = [1, 1, 1, 1, 1, 1, 1, 1, 1]", "8 priorities"),
        ("pfc = { xoff_packets = 17 }", "xoff_packets"),
        ("pfc = { xoff_packets = 8, xon_packets = 8 }", "xon_packets"),
        ("pfc = { delay_slots = 16 }", "delay_slots"),
    ];

    for (line, remedy) in cases {
        let scenario = Scenario::parse(&format!("fabric = 'ethernet'\n{line}")).unwrap();
        let message = Simulation::new(&scenario, None).err().unwrap().to_string();

        assert!(message.contains(remedy), "{message}");
    }
}

#[test]
fn thresholds_without_ethernet_are_refused() {
    let scenario = Scenario::parse("pfc = { delay_slots = 2 }").unwrap();
    let message = Simulation::new(&scenario, None).err().unwrap().to_string();

    assert!(message.contains("fabric = \"ethernet\""), "{message}");
}
