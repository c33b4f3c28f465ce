//! `--since` and `--until` do not hide what had gone before them.

use super::*;
use fabtop_model::{CounterSet, Frame, Layout, PortState, Subject, catalogue};
use fabtop_store::{Bounds, Manifest, Recorder};
use std::sync::Arc;

/// Records an idle fabric in these seconds. From the second `gone` on, it lacks node003.
fn record_fabric(folder: &Folder, name: &str, seconds: Range<i64>, gone: i64) {
    let whole = fabtop_sim::build::topology("fat-tree:4,4,2").unwrap();
    let mut without = whole.clone();
    let is_lost = |&port: &_| whole.node_of(port).host() == "node003";
    let lost = whole.host_ports().find(is_lost).unwrap();
    without.disconnect(lost);
    for end in [lost, whole[lost].peer.unwrap()] {
        without[end].state = Some(PortState::Down);
    }

    let set = CounterSet::new(
        ["PortXmitData", "PortXmitWait"]
            .map(catalogue::counter)
            .into(),
    );
    let [whole, without] = [whole, without].map(|topology| {
        let topology = Arc::new(topology);
        let ports = topology.links().flat_map(|(near, far)| [near, far]);
        let subjects = ports.map(|port| (Subject::Port(port), set.clone()));
        Layout::new(topology.clone(), subjects)
    });

    let manifest = Manifest {
        host: "manager".into(),
        ..Manifest::default()
    };
    let raw = folder.path(&format!("{name}-unjudged"));
    let mut recorder = Recorder::create(&raw, manifest, Bounds::default()).unwrap();

    for second in seconds {
        let layout = if second < gone { &whole } else { &without };
        let mut frame = Frame::empty(layout.clone(), (START + second) * SECOND);
        frame.present.fill(true);
        recorder.push(&frame).unwrap();
    }
    recorder.finish(0).unwrap();

    folder.fabtop(&format!("record {name}-unjudged -o {name}"));
}

#[test]
fn a_host_that_went_before_the_span_is_still_missed() {
    let folder = Folder::new();
    record_fabric(&folder, "whole", 0..30, 10);
    record_fabric(&folder, "monday", 0..9, 10);
    record_fabric(&folder, "tuesday", 15..30, 10);

    for input in ["whole", "monday tuesday"] {
        let diagnose = |flags: String| folder.fabtop(&format!("diagnose {input} {flags}"));

        let after = diagnose(format!("--only link-down --since {}", date(START + 20)));
        let before = diagnose(format!("--only link-down --until {}", date(START + 5)));

        assert_eq!(after.says("node003").status, 1, "{input}");
        assert_eq!(before.status, 0, "{input}: {}", before.err);
    }
}

#[test]
fn a_span_in_which_few_hosts_were_read_gives_no_all_clear() {
    let folder = Folder::new();
    for (hosts, seconds) in [(1..2, 60), (2..4, 30), (4..5, 10)] {
        let part = RecordedJob {
            hosts,
            seconds,
            ..even_job()
        };
        part.record(&folder.path("run"));
    }
    let since = |second| folder.fabtop(&format!("diagnose run --since {}", date(START + second)));

    since(20).says("No link of gpu004 was read in this time.");
    since(40).refuses("3 of 4 hosts had no two readings");
}
