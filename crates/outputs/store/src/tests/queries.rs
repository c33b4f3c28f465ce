//! A recording answers by time and by port, and reads nothing else.

use crate::testing::{Folder, flip_bit, frames, layout};
use crate::{Query, State, state_at};
use fabtop_model::time::SECOND;
use fabtop_model::{Frame, Nanos, PortId, Topology};
use std::sync::Arc;

fn only(port: u32) -> Query {
    let filter = move |_: &Topology| Some(vec![PortId(port)]);

    Query {
        only_ports: Some(Arc::new(filter)),
        ..Query::default()
    }
}

fn state(folder: &Folder, time: Nanos) -> State {
    let mut problems = Vec::new();
    let mut states = state_at(folder.path(), time, &mut problems).unwrap();

    assert_eq!(problems, []);
    states.remove(0)
}

#[test]
fn a_span_gives_exactly_its_frames_and_opens_no_other_part() {
    let folder = Folder::new();
    folder.record(&frames(&layout(2), (0..2400).step_by(100)));
    let parts = folder.files("ports");
    flip_bit(&parts[0], 10);
    flip_bit(&parts[3], 10);

    let replay = folder.query(&Query {
        since: Some(1100 * SECOND),
        until: Some(1300 * SECOND),
        only_ports: None,
    });

    assert_eq!(replay.problems, []);
    assert_eq!(replay.seconds(), [1100, 1200, 1300]);
}

#[test]
fn a_span_finds_both_visits_of_a_clock_that_stepped_back() {
    let folder = Folder::new();
    let _running = folder.begin(&frames(&layout(2), [10, 11, 12, 9, 10, 11]));

    let replay = folder.query(&Query {
        since: Some(11 * SECOND),
        until: Some(11 * SECOND),
        only_ports: None,
    });

    assert_eq!(replay.seconds(), [11, 11]);
}

#[test]
fn one_ports_history_comes_from_parts_and_the_journal_and_reads_no_other_row_group() {
    let folder = Folder::new();
    let written = frames(&layout(70), 0..610);
    drop(folder.begin(&written));
    flip_bit(&folder.files("ports")[0], 10);

    let replay = folder.query(&only(41));

    assert_eq!(replay.problems, []);
    assert_eq!(replay.frames.len(), written.len());
    for (read, written) in replay.frames.iter().zip(&written) {
        assert_eq!(read.layout.owners[0].port(), Some(PortId(41)));
        assert_eq!(read.times, written.times[41..42]);
        assert_eq!(read.values, written.values[82..84]);
    }
}

#[test]
fn a_moment_has_the_readings_on_both_sides_even_across_parts() {
    let folder = Folder::new();
    let written = frames(&layout(2), [0, 300, 600, 900]);
    folder.record(&written);
    let around = |time| {
        let state = state(&folder, time);
        [state.before, state.after].map(|frame| frame.as_ref().map(|frame: &Frame| frame.time))
    };

    assert_eq!(around(0), [Some(0), Some(300 * SECOND)]);
    assert_eq!(
        around(400 * SECOND),
        [Some(300 * SECOND), Some(600 * SECOND)]
    );
    assert_eq!(around(999 * SECOND), [Some(900 * SECOND), None]);
    assert_eq!(state(&folder, 700 * SECOND).before.unwrap(), written[2]);
}

#[test]
fn a_moment_has_the_topology_of_its_time() {
    let folder = Folder::new();
    let mut written = frames(&layout(2), [10]);
    written.extend(frames(&layout(3), [20]));
    folder.record(&written);

    assert_eq!(state(&folder, 19 * SECOND).topology.ports().len(), 2);
    assert_eq!(state(&folder, 20 * SECOND).topology.ports().len(), 3);
    assert!(
        state_at(folder.path(), 0, &mut Vec::new())
            .unwrap()
            .is_empty()
    );
}
