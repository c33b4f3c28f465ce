//! A recording with two bursts of congestion, and a host that goes between them.

use super::{START, api, at, between, faults, faults_shown, seconds_of};
use crate::browser::Browser;
use crate::service::Agent;
use crate::support::{BINARY, Folder, list};
use fabtop_model::time::SECOND;
use fabtop_model::{CounterSet, Frame, Guid, Layout, NodeKind, Rate, Subject, Topology, catalogue};
use fabtop_store::{Bounds, Manifest, Recorder};
use serde_json::json;
use std::sync::Arc;

const END: i64 = 900;
const HOST_GOES: i64 = 400;
const BURST_SECONDS: i64 = 20;

/// The second at which the leaf's first port begins to wait, and its second.
const BURSTS: [i64; 2] = [100, 700];

/// With a tick of a nanosecond, this is 80% of the time.
const TICKS_A_SECOND: i64 = 800_000_000;

fn layout(hosts: u8) -> Arc<Layout> {
    let mut topology = Topology::default();
    let leaf = topology.node(Guid(0x1000), NodeKind::Switch);
    topology[leaf].description = "leaf".into();

    for number in 1..=hosts {
        let host = topology.node(Guid(number.into()), NodeKind::Adapter);
        topology[host].description = format!("gpu{number} mlx5_0");

        let ends = [topology.port(leaf, number), topology.port(host, 1)];
        topology.connect(ends[0], ends[1]);
        for end in ends {
            topology[end].rate = Rate::parse("4xHDR");
        }
    }

    let counters = ["PortXmitData", "PortXmitWait"].map(|name| catalogue::counter(name).wide());
    let set = CounterSet::new(counters.into());
    let ports = topology.port_ids();
    let owners = ports.map(|port| (Subject::Port(port), set.clone()));
    Layout::new(Arc::new(topology), owners)
}

fn folder() -> Folder {
    let folder = Folder::new();
    let manifest = Manifest {
        host: "recorder".into(),
        interval_seconds: 1.0,
        ..Manifest::default()
    };
    let mut recorder = Recorder::create(&folder.path("run"), manifest, Bounds::default()).unwrap();
    let layouts = [layout(4), layout(3)];

    for second in 0..=END {
        let layout = &layouts[usize::from(second >= HOST_GOES)];
        let mut frame = Frame::empty(layout.clone(), START + second * SECOND);

        for (owner, port) in layout.ports() {
            let id = layout.topology.reference(port).to_string();
            let burst = (0..BURSTS.len()).find(|index| id == leaf_port(index + 1));
            let waited = burst.map_or(0, |index| (second - BURSTS[index]).clamp(0, BURST_SECONDS));

            let first = layout.owners[owner].first;
            frame.set(first, (1 + second * 1_000_000) as u64);
            frame.set(first + 1, (waited * TICKS_A_SECOND) as u64);
        }
        recorder.push(&frame).unwrap();
    }

    recorder.finish(0).unwrap();
    folder
}

fn leaf_port(number: usize) -> String {
    format!("0x0000000000001000:{number}")
}

#[test]
fn each_burst_has_its_own_findings_and_they_are_those_of_diagnose() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "run --tick 1ns");

    let mut shown = Vec::new();
    for burst in BURSTS {
        let bounds = format!("--since {} --until {}", at(burst - 10), at(burst + 30));
        let diagnosed = folder.fabtop(&format!("diagnose run --tick 1ns --json {bounds}"));

        let during = faults_shown(&agent, &between(burst - 10, burst + 30));
        assert_eq!(during, faults(&diagnosed.json()["findings"]));
        assert_eq!(
            during,
            faults_shown(&agent, &format!("to={}", at(burst + 10)))
        );
        assert_eq!(during.len(), 1);
        shown.push(during);
    }

    assert_ne!(shown[0], shown[1]);
    assert!(faults_shown(&agent, &between(200, 300)).is_empty());

    let timeline = api(&agent, "timeline");
    for (ids, burst) in shown.iter().zip(BURSTS) {
        let mut findings = list(&timeline["findings"]).iter();
        let finding = findings.find(|found| found["id"] == ids[0]).unwrap();
        assert_eq!(
            seconds_of(&finding["spans"][0]),
            [burst, burst + BURST_SECONDS]
        );
    }
}

#[test]
fn a_host_that_has_gone_is_there_in_the_past_with_each_of_its_readings() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "run --tick 1ns");
    let adapters =
        |second| api(&agent, &format!("overview?to={}", at(second)))["extent"]["adapters"].clone();

    assert_eq!(
        [0, HOST_GOES - 1, HOST_GOES, END].map(adapters),
        [4, 4, 3, 3]
    );

    let when = between(HOST_GOES - 3, HOST_GOES + 1);
    let ports = [leaf_port(4), leaf_port(3)].join(",");
    let gone = api(&agent, &format!("series?ports={ports}&{when}"));
    assert_eq!(gone["ports"][0]["sent"], json!([4e6, 4e6, null, null]));

    let when = between(BURSTS[0] - 1, BURSTS[0] + 2);
    let root = api(&agent, &format!("series?ports={}&{when}", leaf_port(1)));
    assert_eq!(root["ports"][0]["stall"], json!([0.0, 0.8, 0.8]));
}

#[test]
fn a_recorded_burst_has_the_figures_of_the_moment_and_ends_when_it_ends() {
    let folder = folder();
    folder.fabtop("record run --tick 1ns -o judged");
    let agent = Agent::start(&mut folder.command(BINARY), "judged --tick 1ns");
    let overview = |second| api(&agent, &format!("overview?to={}", at(second)));

    let during = overview(BURSTS[0] + 10);
    let finding = &during["findings"]["items"][0];
    assert_eq!(finding["first_seen"], at(BURSTS[0]));
    assert_eq!(finding["last_seen"], at(BURSTS[0] + 10));

    let after = overview(BURSTS[0] + BURST_SECONDS + 10);
    assert_eq!(faults(&after["findings"]["items"]), [""; 0]);
}

#[test]
fn a_span_that_begins_before_the_readings_is_not_plainly_fine() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "run --tick 1ns");
    let reservation = |from| {
        let request = format!("overview?{}", between(from, 50));
        api(&agent, &request)["reservation"].take()
    };

    assert!(reservation(0).is_null());
    assert_eq!(reservation(-3600), "some of this time has no readings");
}

#[test]
fn the_page_says_when_bursts_share_a_map_and_when_a_time_is_unknown() {
    let folder = folder();
    folder.fabtop("diagnose run --tick 1ns --html page.html");
    let agent = Agent::start(&mut folder.command(BINARY), "run --tick 1ns");
    let browser = Browser::start();

    browser.open(&format!("file://{}", folder.path("page.html").display()));
    browser.wait_for_text(".peaks", "need not have happened at once");

    browser.open(&format!("{}#/events?to={}", agent.url, at(-3600)));
    browser.wait_for_text("#alerts", "Nothing is known of this time");
    browser.wait_until("!document.querySelector('main').checkVisibility()");

    browser.script("location.hash = location.hash.replace('events', 'overview')");
    browser.wait_for_text(".verdict", "No verdict");
    browser.wait_until("!document.querySelector('.extent').checkVisibility()");

    browser.script("location.hash = '#/overview?to=noon'");
    browser.wait_for_text("#alerts", "The address has a bad value");
}
