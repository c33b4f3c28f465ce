//! Each test gives series as a server would, and looks at the topology and the rates.

use super::collector::Readings;
use super::target::Sorter;
use super::{Mapping, fabric};
use crate::read_back::series::{LabelSet, Sample, Stored};
use fabtop_model::{Collector, Frame, PortState, Problem, Topology, Windower};
use std::collections::BTreeMap;

const TOP_32: f64 = 4_294_967_296.0;
const TOP_53: f64 = 9_007_199_254_740_992.0;

/// The series of each target.
#[derive(Default)]
struct Site(BTreeMap<String, Stored>);

struct Outcome {
    frames: Vec<Frame>,
    problems: Vec<Problem>,
}

impl Site {
    /// Adds a series such as `leaf01 ifInErrors ifName=swp1`, scraped every 10 s from `start` on.
    fn add_from(&mut self, start: i64, series: &str, values: &[f64]) -> &mut Site {
        let mut words = series.split(' ');
        let target = words.next().unwrap();
        let name = words.next().map(|name| ("__name__", name));
        let labels = words.map(|word| word.split_once('=').unwrap()).chain(name);
        let labels = labels.map(|(name, value)| (name.into(), value.into()));

        let stored = self.0.entry(target.into()).or_default();
        let samples = stored.entry(LabelSet(labels.collect())).or_default();
        for (&value, step) in values.iter().zip(0..) {
            let millis = (1000 + start + 10 * step) * 1000;
            samples.push(Sample { millis, value });
        }
        self
    }

    fn add(&mut self, series: &str, values: &[f64]) -> &mut Site {
        self.add_from(0, series, values)
    }

    /// Adds a port's count of bytes received, which always rises.
    fn port(&mut self, target: &str, interface: &str) -> &mut Site {
        let series = format!("{target} ifHCInOctets ifName={interface}");
        self.add(&series, &[10.0, 20.0, 30.0, 40.0])
    }

    fn neighbour(&mut self, start: i64, near: &str, system: &str, port: &str) -> &mut Site {
        let (target, interface) = near.split_once(' ').unwrap();

        for (metric, text) in [("lldpRemSysName", system), ("lldpRemPortId", port)] {
            let series = format!("{target} {metric} lldpLocPortId={interface} {metric}={text}");
            self.add_from(start, &series, &[1.0]);
        }
        self
    }

    fn read(&self) -> Outcome {
        self.read_with("extends = 'snmp'")
    }

    fn read_with(&self, text: &str) -> Outcome {
        let mapping = Mapping::parse("site.toml", text).unwrap();
        let mut sorter = Sorter::new(&mapping);

        let mut targets = Vec::new();
        for (address, stored) in &self.0 {
            targets.extend(sorter.target(address.clone(), stored.clone(), stored));
        }

        let mut problems = sorter.into_problems();
        let (topology, ports) = fabric::assemble(vec![targets], &mut problems);
        let mut readings = Readings::new(topology, ports);

        let mut frames = Vec::new();
        let mut frame = Frame::default();
        while readings.read(&mut frame, &mut problems) {
            frames.push(frame.clone());
        }

        Outcome { frames, problems }
    }
}

impl Outcome {
    /// A counter's rate in each window, at the port with this index.
    fn rates(&self, owner: usize, name: &str) -> Vec<Option<f64>> {
        let mut windower = Windower::default();
        let mut rates = Vec::new();

        for frame in &self.frames {
            let counter = frame.layout.owners[owner].set.position(name);
            if let Some(window) = windower.push(frame) {
                let rate = counter.and_then(|counter| window.rate(owner, counter));
                rates.push(rate.map(|rate| (rate * 1e3).round() / 1e3));
            }
        }

        rates
    }

    fn topology(&self) -> &Topology {
        &self.frames.last().unwrap().layout.topology
    }

    fn cables(&self) -> Vec<String> {
        let topology = self.topology();
        let end = |port| {
            let reference = topology.reference(port);
            let kind = topology.node_of(port).kind.name();
            format!("{kind} {}:{}", reference.node, reference.port)
        };

        let links = topology.links();
        links
            .map(|(near, far)| format!("{} - {}", end(near), end(far)))
            .collect()
    }

    #[track_caller]
    fn only_problem(&self, words: &str) -> &Problem {
        assert_eq!(self.problems.len(), 1, "{:?}", self.problems);
        assert!(
            self.problems[0].to_string().contains(words),
            "{:?}",
            self.problems
        );
        &self.problems[0]
    }
}

#[test]
fn counters_count_on_through_their_wraps() {
    let outcome = Site::default()
        .add(
            "a ifHCOutOctets ifName=swp1",
            &[TOP_53 - 1500.0, TOP_53 - 500.0, 500.0, 1500.0],
        )
        .add("a ifInErrors ifName=swp1", &[TOP_32 - 5.0, 5.0, 15.0, 25.0])
        .read();

    assert_eq!(outcome.rates(0, "ifHCOutOctets"), [Some(100.0); 3]);
    assert_eq!(outcome.rates(0, "ifInErrors"), [Some(1.0); 3]);
}

#[test]
fn a_reset_from_near_the_top_is_no_wrap() {
    let high = TOP_53 * 0.875;

    let outcome = Site::default()
        .add(
            "a ifHCOutOctets ifName=swp1",
            &[high, high + 1000.0, 500.0, 1500.0],
        )
        .add("a ifInErrors ifName=swp1", &[4e9, 4e9, 0.0, 0.0])
        .read();

    assert_eq!(
        outcome.rates(0, "ifHCOutOctets"),
        [Some(100.0), None, Some(100.0)]
    );
    assert_eq!(outcome.rates(0, "ifInErrors"), [Some(0.0), None, Some(0.0)]);
}

#[test]
fn the_zero_of_a_failed_read_is_passed_over() {
    let outcome = Site::default()
        .add(
            "a ifHCOutOctets ifName=swp1",
            &[1e9, 0.0, 1e9 + 20.0, 1e9 + 30.0],
        )
        .read();

    assert!(
        outcome
            .rates(0, "ifHCOutOctets")
            .iter()
            .all(|&rate| rate == Some(1.0))
    );
}

#[test]
fn switches_that_are_scraped_at_different_moments_give_true_rates_in_the_same_windows() {
    let outcome = Site::default()
        .add_from(
            0,
            "a ifHCOutOctets ifName=swp1",
            &[0.0, 1000.0, 2000.0, 3000.0],
        )
        .add_from(
            7,
            "b ifHCOutOctets ifName=swp1",
            &[0.0, 500.0, 1000.0, 1500.0],
        )
        .read();

    assert_eq!(outcome.rates(0, "ifHCOutOctets"), [Some(100.0); 2]);
    assert_eq!(outcome.rates(1, "ifHCOutOctets"), [Some(50.0); 2]);
    assert_eq!(outcome.frames[1].times[0], outcome.frames[1].times[1]);
    assert_eq!(outcome.frames[2].values, [3000, 1500]);
}

#[test]
fn a_series_that_ends_or_freezes_is_unknown_and_not_idle() {
    let outcome = Site::default()
        .port("a", "swp1")
        .add("b ifHCInOctets ifName=swp1", &[10.0, 20.0])
        .add("c ifHCInOctets ifName=swp1", &[10.0, 20.0, 20.0, 20.0])
        .add("d ifHCInOctets ifName=swp1", &[10.0; 4])
        .read();

    assert_eq!(outcome.rates(1, "ifHCInOctets"), [Some(1.0), None, None]);
    assert_eq!(outcome.rates(2, "ifHCInOctets"), [Some(1.0), None, None]);
    assert_eq!(outcome.rates(3, "ifHCInOctets"), [None; 3]);
    outcome.only_problem("d: no counter changed");
}

#[test]
fn an_idle_port_of_a_working_switch_is_idle() {
    let mut site = Site::default();
    site.port("a", "swp1")
        .add("a ifHCInOctets ifName=swp2", &[7.0; 4]);

    assert_eq!(site.read().rates(1, "ifHCInOctets"), [Some(0.0); 3]);
}

#[test]
fn scrapes_that_outpace_the_switch_give_no_bursts() {
    let values = [0.0, 30.0, 30.0, 30.0, 60.0, 60.0, 60.0, 90.0, 90.0];

    let outcome = Site::default()
        .add("a ifHCInOctets ifName=swp1", &values)
        .read();

    assert_eq!(outcome.rates(0, "ifHCInOctets"), [Some(1.0); 2]);
}

#[test]
fn a_series_goes_on_under_another_label_and_a_second_job_adds_nothing() {
    let outcome = Site::default()
        .add("a ifHCInOctets ifName=swp1 ifAlias=old", &[0.0, 10.0])
        .add_from(20, "a ifHCInOctets ifName=swp1 ifAlias=new", &[20.0, 30.0])
        .port("a", "swp2")
        .add_from(
            1,
            "a ifHCInOctets ifName=swp2 job=other",
            &[9.0, 19.0, 29.0],
        )
        .read();

    assert_eq!(outcome.rates(0, "ifHCInOctets"), [Some(1.0); 3]);
    assert_eq!(outcome.rates(1, "ifHCInOctets"), [Some(1.0); 3]);
    assert_eq!(outcome.problems, []);
}

#[test]
fn series_that_disagree_give_no_verdict() {
    let outcome = Site::default()
        .port("a", "swp1")
        .add("a ifOutDiscards ifName=swp1 queue=0", &[0.0; 4])
        .add(
            "a ifOutDiscards ifName=swp1 queue=3",
            &[5.0, 50.0, 90.0, 99.0],
        )
        .read();

    assert!(
        outcome
            .only_problem("ifOutDiscards of a[swp1]")
            .voids_verdict
    );
}

#[test]
fn a_gauge_is_no_count() {
    let levels = [5.0, 90.0, 3.0, 70.0, 2.0, 80.0, 1.0];
    let mut site = Site::default();
    site.add(
        "a node_ethtool_outbound_pci_stalled_rd device=eth2",
        &levels,
    );
    site.add("a node_ethtool_received_discards_phy device=eth2", &levels);

    let outcome = site.read_with("extends = 'node-exporter'");

    let frame = &outcome.frames[2];
    assert!(frame.layout.owners[0].set.counters[0].is_gauge());
    assert_eq!(frame.values, [3]);
    assert!(outcome.only_problem("rises and falls").voids_verdict);
}

#[test]
fn a_duration_in_the_wrong_unit_is_not_read() {
    let read = |microseconds: &[f64]| {
        let series = "a mellanoxQoSPrioRxPauseDuration ifName=swp1 priority=3";
        Site::default()
            .port("a", "swp1")
            .add(series, microseconds)
            .read()
    };

    let nanoseconds = read(&[0.0, 1e9, 2e9, 3e9]);
    assert!(nanoseconds.only_problem("far more time").voids_verdict);

    assert!(read(&[0.0, 1e7, 2e7, 3e7]).problems.is_empty());
    assert!(read(&[0.0, 1e3, 5e9, 5e9]).problems.is_empty());
}

#[test]
fn a_sites_counter_that_matches_nothing_is_named_by_its_line() {
    let text = "extends = 'snmp'\ncounters.ifInErrors.metric = 'crc_erors'";

    let outcome = Site::default().port("a", "swp1").read_with(text);

    let problem = outcome.only_problem("site.toml:2: no port has a series");
    assert!(problem.voids_verdict);
}

#[test]
fn addresses_are_tied_to_lldps_names_and_unscraped_neighbours_get_their_kind() {
    let outcome = Site::default()
        .port("192.0.2.1:161", "swp1")
        .port("192.0.2.1:161", "swp2")
        .port("192.0.2.1:161", "swp3")
        .port("spine01:161", "1")
        .add("192.0.2.1:161 sysName sysName=leaf01", &[1.0])
        .neighbour(0, "spine01:161 1", "leaf01.site", "swp1")
        .neighbour(0, "192.0.2.1:161 swp2", "spine02", "Ethernet4")
        .neighbour(0, "192.0.2.1:161 swp3", "gpu01", "0x0C42A1000001")
        .add(
            "192.0.2.1:161 lldpRemPortDesc lldpLocPortId=swp3 lldpRemPortDesc=eth2",
            &[1.0],
        )
        .neighbour(0, "192.0.2.1:161 eth0", "management", "swp9")
        .read();

    assert_eq!(
        outcome.cables(),
        [
            "switch leaf01:swp1 - switch spine01:1",
            "switch leaf01:swp2 - switch spine02:Ethernet4",
            "switch leaf01:swp3 - adapter gpu01/eth2:1",
        ]
    );
    assert_eq!(outcome.problems, []);
}

#[test]
fn a_moved_cable_is_where_it_was_last_seen() {
    let outcome = Site::default()
        .port("a", "swp1")
        .port("a", "swp2")
        .neighbour(0, "a swp1", "gpu01", "eth2")
        .neighbour(20, "a swp2", "gpu01", "eth2")
        .read();

    assert_eq!(outcome.cables(), ["switch a:swp2 - adapter gpu01/eth2:1"]);
}

#[test]
fn switches_that_kept_their_factory_name_stay_apart() {
    let mut site = Site::default();
    for target in ["192.0.2.1", "192.0.2.2"] {
        site.port(target, "swp1")
            .add(&format!("{target} sysName sysName=sonic"), &[1.0]);
    }

    let outcome = site.read();

    assert_eq!(outcome.topology().nodes().len(), 2);
    outcome.only_problem("sonic: several targets");
}

#[test]
fn a_link_that_goes_down_keeps_its_speed_and_loses_its_cable() {
    let outcome = Site::default()
        .port("a", "swp1")
        .neighbour(0, "a swp1", "gpu01", "eth2")
        .add("a ifOperStatus ifName=swp1", &[1.0, 1.0, 2.0, 2.0])
        .add("a ifHighSpeed ifName=swp1", &[4e5, 4e5, 0.0, 0.0])
        .read();

    let before = &outcome.frames[1].layout.topology.ports()[0];
    let after = &outcome.frames[2].layout.topology.ports()[0];
    assert!(before.peer.is_some() && after.peer.is_none());
    assert_eq!(after.state, Some(PortState::Down));
    assert_eq!(after.stated_gbps, Some(400.0));
}
