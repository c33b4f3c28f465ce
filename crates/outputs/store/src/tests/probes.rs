//! A probe comes back exactly, with counters or without.

use crate::testing::{Folder, frames, layout};
use fabtop_model::time::SECOND;
use fabtop_model::{
    AbsentRank, Frame, Guid, Latency, Layout, Operation, Pair, PairFailure, PortActivity, PortKey,
    PortRef, Probe, Topology,
};
use std::sync::Arc;

fn rich_probe(bandwidth: f64) -> Probe {
    let numbered = PortRef {
        node: Guid(1).into(),
        port: PortKey::Number(1),
    };
    let named = PortRef {
        node: "n1/rxe0".to_owned().into(),
        port: PortKey::Interface("7".into()),
    };

    let measured = Pair {
        from: numbered.clone(),
        to: named.clone(),
        round: 3,
        half: 1,
        time: 5,
        operation: Operation::Read,
        both_ways: true,
        size: 65536,
        bandwidth: Some(bandwidth),
        latency: Some(Latency {
            size: 2,
            min: 1e-6 / 3.0,
            median: 2e-6,
            p99: 3e-6,
            max: 4e-6,
        }),
        failure: None,
    };
    let failed = Pair {
        bandwidth: None,
        latency: None,
        failure: Some(PairFailure::Corrupt),
        ..measured.clone()
    };

    Probe {
        pairs: vec![measured, failed],
        activity: vec![PortActivity {
            port: named,
            errors: Some(0),
            peak_stall: None,
            peak_use: Some(0.1),
        }],
        absent: vec![AbsentRank {
            rank: 2,
            host: Some("n2".into()),
            left_in_round: Some(1),
            reason: None,
        }],
    }
}

fn without_counters(probe: Probe, second: i64) -> Frame {
    let mut topology = Topology::clone(&layout(2).topology);
    topology.probe = Some(Arc::new(probe));
    Frame::empty(Layout::new(Arc::new(topology), []), second * SECOND)
}

/// The probe in the topology of the last frame, which is the one that is judged.
fn last_probe(folder: &Folder) -> Option<Probe> {
    let mut problems = Vec::new();
    let mut hosts = crate::open(folder.path(), None, None, &mut problems).unwrap();

    let mut frame = Frame::default();
    let mut probe = None;
    while hosts[0].read(&mut frame, &mut problems) {
        probe = frame.layout.topology.probe.clone();
    }

    assert_eq!(problems, []);
    assert_eq!(hosts[0].topology().probe, probe);
    probe.as_deref().cloned()
}

#[test]
fn a_probe_without_counters_comes_back_exactly() {
    for probe in [rich_probe(1e10 / 3.0), Probe::default()] {
        let folder = Folder::new();

        folder.record(&[without_counters(probe.clone(), 1)]);

        assert_eq!(last_probe(&folder), Some(probe));
    }
}

#[test]
fn a_probe_that_follows_counters_or_another_probe_is_the_last_word() {
    let folder = Folder::new();
    folder.record(&frames(&layout(2), 0..3));
    assert_eq!(last_probe(&folder), None);

    folder.record(&[without_counters(rich_probe(1e9), 10)]);
    folder.record(&[without_counters(rich_probe(2e9), 20)]);

    assert_eq!(last_probe(&folder), Some(rich_probe(2e9)));
}
