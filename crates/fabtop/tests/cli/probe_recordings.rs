//! What other commands make of the recording of a probe.

use crate::recordings::duckdb;
use crate::support::*;
use fabtop_model::time::SECOND;
use fabtop_model::{
    Counter, CounterSet, Frame, Latency, Layout, LocalDevice, NodeKind, Operation, Pair,
    PairFailure, PortState, Probe, Subject, Topology,
};
use fabtop_store::{Bounds, Manifest, Recorder};
use serde_json::json;
use std::sync::Arc;

/// Four hosts, of which the first two and the last two were paired. Nothing reached the last.
fn probed(second: i64, gbps: f64) -> Topology {
    let mut topology = Topology::default();
    let mut ports = Vec::new();
    for host in ["n1", "n2", "n3", "n4"] {
        let node = topology.node(format!("{host}/mlx5_0"), NodeKind::Adapter);
        topology[node].local = Some(LocalDevice {
            host: host.into(),
            device: "mlx5_0".into(),
        });
        let port = topology.port(node, 1);
        topology[port].state = Some(PortState::Active);
        ports.push(topology.reference(port));
    }

    let measured = Pair {
        from: ports[0].clone(),
        to: ports[1].clone(),
        round: 0,
        half: 0,
        time: second * SECOND,
        operation: Operation::Write,
        both_ways: false,
        size: 65536,
        bandwidth: Some(gbps * 1e9 / 8.0),
        latency: Some(Latency {
            size: 2,
            min: 1e-6,
            median: 2e-6,
            p99: 3e-6,
            max: 4e-6,
        }),
        failure: None,
    };
    let failed = Pair {
        from: ports[2].clone(),
        to: ports[3].clone(),
        bandwidth: None,
        latency: None,
        failure: Some(PairFailure::Unreachable),
        ..measured.clone()
    };
    topology.probe = Some(Arc::new(Probe {
        pairs: vec![measured, failed],
        ..Probe::default()
    }));
    topology
}

pub fn record_probe(folder: &Folder, name: &str, recorder: &str, second: i64, gbps: f64) {
    let layout = Layout::new(Arc::new(probed(second, gbps)), []);
    record(
        folder,
        name,
        recorder,
        &Frame::empty(layout, second * SECOND),
    );
}

fn record(folder: &Folder, name: &str, recorder: &str, frame: &Frame) {
    let manifest = Manifest {
        host: recorder.into(),
        ..Manifest::default()
    };
    let mut recorder = Recorder::create(&folder.path(name), manifest, Bounds::default()).unwrap();
    recorder.push(frame).unwrap();
    recorder.finish(0).unwrap();
}

#[test]
fn diagnose_gives_the_pairs_and_the_matrix_of_a_recording_without_counters() {
    let folder = Folder::new();
    record_probe(&folder, "probe", "n1", 100, 392.0);

    let pairs = folder.fabtop("diagnose probe --json").json()["pairs"].clone();
    let text = folder.fabtop("diagnose probe").out;

    assert_eq!(
        pairs[0]["to"],
        json!({"node": "n2/mlx5_0", "port": 1, "host": "n2", "device": "mlx5_0"})
    );
    assert_eq!(pairs[0]["bandwidth_gbps"], 392.0);
    assert_eq!(pairs[0]["latency"]["p99_seconds"], 3e-6);
    assert_eq!(pairs[1]["bandwidth_gbps"], json!(null));
    assert_eq!(pairs[1]["failure"], "unreachable");
    assert!(text.contains("n2    392/392\nn3     failed!"), "{text}");
}

#[test]
fn chosen_hosts_have_only_their_own_pairs() {
    let folder = Folder::new();
    record_probe(&folder, "probe", "n1", 100, 392.0);

    let document = folder.fabtop("diagnose probe --nodes n4 --json").json();

    assert_eq!(list(&document["pairs"]).len(), 1);
    assert_eq!(document["pairs"][0]["from"]["host"], "n3");
}

#[test]
fn the_later_of_two_probes_is_judged_whichever_host_wrote_it() {
    for (first, second) in [("n1", "n1"), ("n1", "n2"), ("n2", "n1")] {
        let folder = Folder::new();
        record_probe(&folder, "probe", first, 100, 392.0);
        record_probe(&folder, "probe", second, 200, 98.0);

        let latest = folder.fabtop("diagnose probe --json").json();
        let earlier = folder
            .fabtop("diagnose probe --until 1970-01-01T00:02:00Z --json")
            .json();

        assert_eq!(list(&latest["pairs"]).len(), 2);
        assert_eq!(latest["pairs"][0]["bandwidth_gbps"], 98.0);
        assert_eq!(earlier["pairs"][0]["bandwidth_gbps"], 392.0);
    }
}

#[test]
fn a_probe_can_be_a_baseline_and_can_be_copied() {
    let folder = Folder::new();
    record_probe(&folder, "before", "n1", 100, 392.0);
    record_probe(&folder, "after", "n1", 200, 98.0);
    folder.fabtop("record after -o copy");

    let document = folder
        .fabtop("diagnose copy --baseline before --json")
        .json();

    assert_eq!(document["problems"], json!([]));
    assert_eq!(document["pairs"][0]["bandwidth_gbps"], 98.0);
}

#[test]
fn the_manuals_query_lists_the_slowest_pairs() {
    let folder = Folder::new();
    record_probe(&folder, "probe", "n1", 100, 392.0);
    let manual = include_str!("../../../../docs/recordings.md");
    let (_, rest) = manual.split_once("slowest pairs:\n\n```text\n").unwrap();
    let (query, _) = rest.split_once("```").unwrap();

    let rows = duckdb(&folder, query);

    assert!(
        rows.contains("('n1/mlx5_0', 'n2/mlx5_0', '392.0')"),
        "{rows}"
    );
}

#[test]
fn a_slow_receiver_is_to_be_confirmed_with_a_probe() {
    let warnings = fabtop("diagnose --sim slow-receiver --json").warnings();

    let advice = text(&warnings[0]["advice"]);

    assert!(advice.contains("Confirm with `srun -N 2 -w "), "{advice}");
    assert!(advice.ends_with(" fabtop probe -o probe`."), "{advice}");
}

#[test]
fn a_probe_that_later_readings_take_over_from_is_not_dropped_in_silence() {
    let folder = Folder::new();
    record_probe(&folder, "probe", "n1", 100, 392.0);

    let mut topology = probed(200, 0.0);
    topology.probe = None;
    let port = Subject::Port(topology.port_ids().next().unwrap());
    let counters = CounterSet::new(vec![Counter::plain("packets")]);
    let mut frame = Frame::empty(
        Layout::new(Arc::new(topology), [(port, counters)]),
        200 * SECOND,
    );
    frame.set(0, 1);
    record(&folder, "later", "n1", &frame);

    let both = folder.fabtop("diagnose probe later");

    assert!(
        both.err.contains("is not judged, since later readings"),
        "{}",
        both.err
    );
}
