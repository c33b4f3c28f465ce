use super::MergedCollector;
use crate::Combiner;
use fabtop_model::{
    Collector, Counter, CounterSet, Frame, Guid, Layout, Nanos, NodeKind, Problem, Subject,
    Topology,
};
use std::collections::VecDeque;
use std::sync::Arc;

const MILLISECOND: Nanos = 1_000_000;
const SKEW: Nanos = 100 * MILLISECOND;
const HOST: u64 = 100;

struct Recording {
    topology: Arc<Topology>,
    frames: VecDeque<Frame>,
}

impl Collector for Recording {
    fn topology(&self) -> Arc<Topology> {
        self.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        let Some(next) = self.frames.pop_front() else {
            problems.push(Problem::new("recording", "ends here"));
            return false;
        };

        *frame = next;
        true
    }
}

/// An adapter as its own host sees it.
fn host(guid: u64) -> Topology {
    let mut topology = Topology::default();
    let node = topology.node(Guid(guid), NodeKind::Adapter);
    topology.port(node, 1);
    topology
}

/// A switch with the adapter `HOST` on one of its ports.
fn fabric(switch: u64, switch_port: u8) -> Topology {
    let mut topology = host(HOST);
    let adapter = topology.node(Guid(HOST), NodeKind::Adapter);
    let switch = topology.node(Guid(switch), NodeKind::Switch);

    let near = topology.port(switch, switch_port);
    let far = topology.port(adapter, 1);
    topology.connect(near, far);
    topology
}

/// Readings of the first port at these milliseconds. Its one counter shows the same number.
fn recording(topology: Topology, times: &[Nanos]) -> Box<dyn Collector> {
    let topology = Arc::new(topology);
    let port = topology.port_ids().next().unwrap();
    let set = CounterSet::new(vec![Counter::plain("sent")]);
    let layout = Layout::new(topology.clone(), [(Subject::Port(port), set)]);

    let mut frames = VecDeque::new();
    for &time in times {
        let mut frame = Frame::empty(layout.clone(), time * MILLISECOND);
        frame.set(0, time as u64);
        frames.push_back(frame);
    }

    Box::new(Recording { topology, frames })
}

fn merge<const N: usize>(recordings: [Box<dyn Collector>; N]) -> MergedCollector {
    MergedCollector::stored(None, recordings.into(), Combiner::default(), SKEW)
}

fn merge_with_files(files: Box<dyn Collector>, recording: Box<dyn Collector>) -> MergedCollector {
    MergedCollector::stored(Some(files), vec![recording], Combiner::default(), SKEW)
}

fn read_all(mut merged: MergedCollector) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut frame = Frame::default();

    while merged.read(&mut frame, &mut Vec::new()) {
        frames.push(frame.clone());
    }
    frames
}

fn values(frames: &[Frame]) -> Vec<Vec<u64>> {
    frames.iter().map(|frame| frame.values.clone()).collect()
}

/// The number of the switch's port to which the adapter `HOST` is cabled.
fn switch_port(topology: &Topology) -> Option<u8> {
    let adapter = topology.find_guid(Guid(HOST))?;
    let peer = topology[topology[adapter].port(1)?].peer?;
    Some(topology[peer].number)
}

fn cabling(frames: &[Frame]) -> Vec<Option<u8>> {
    let topologies = frames.iter().map(|frame| &*frame.layout.topology);
    topologies.map(switch_port).collect()
}

fn node_counts(frames: &[Frame]) -> Vec<usize> {
    let topologies = frames.iter().map(|frame| &frame.layout.topology);
    topologies.map(|topology| topology.nodes().len()).collect()
}

#[test]
fn recordings_of_one_fabric_follow_each_other_in_either_order() {
    let earlier = || recording(fabric(1, 5), &[1000, 2000]);
    let later = || recording(fabric(1, 6), &[2300, 3300]);

    for merged in [merge([earlier(), later()]), merge([later(), earlier()])] {
        let frames = read_all(merged);

        assert_eq!(values(&frames), [[1000], [2000], [2300], [3300]]);
        assert_eq!(cabling(&frames), [Some(5), Some(5), Some(6), Some(6)]);
    }
}

#[test]
fn a_cable_that_a_later_recording_lacks_is_gone() {
    let mut larger = fabric(1, 5);
    let first = larger.node(Guid(1), NodeKind::Switch);
    let second = larger.node(Guid(2), NodeKind::Switch);
    let near = larger.port(first, 9);
    let far = larger.port(second, 9);
    larger.connect(near, far);

    let frames = read_all(merge([
        recording(larger, &[1000]),
        recording(fabric(1, 5), &[9000]),
    ]));

    assert_eq!(frames[0].layout.topology.links().count(), 2);
    assert_eq!(frames[1].layout.topology.links().count(), 1);
}

#[test]
fn the_topology_is_the_last_one_before_reading_and_the_present_one_during_it() {
    let mut merged = merge([
        recording(fabric(1, 5), &[1000]),
        recording(fabric(1, 6), &[9000]),
    ]);
    assert_eq!(switch_port(&merged.topology()), Some(6));

    merged.read(&mut Frame::default(), &mut Vec::new());
    assert_eq!(switch_port(&merged.topology()), Some(5));
}

#[test]
fn a_recording_fills_the_pause_of_another() {
    let frames = read_all(merge([
        recording(fabric(1, 5), &[1000, 2000, 90_000]),
        recording(fabric(1, 6), &[50_000]),
    ]));

    assert_eq!(values(&frames), [[1000], [2000], [50_000], [90_000]]);
    assert_eq!(cabling(&frames), [Some(5), Some(5), Some(6), Some(5)]);
}

#[test]
fn no_reading_after_a_pause_is_lost() {
    let times = [1000, 2000, 90_000, 91_000, 92_000];

    let frames = read_all(merge([
        recording(host(1), &times),
        recording(host(2), &times),
    ]));

    assert_eq!(values(&frames), times.map(|time| [time as u64; 2]));
}

#[test]
fn overlapping_recordings_give_each_moment_once() {
    let frames = read_all(merge([
        recording(fabric(1, 5), &[1000, 2000, 3000]),
        recording(fabric(1, 5), &[2010, 3010, 4010]),
    ]));

    assert_eq!(values(&frames), [[1000], [2010], [3010], [4010]]);
}

#[test]
fn hosts_with_skewed_clocks_share_their_moments() {
    let frames = read_all(merge([
        recording(host(1), &[1000, 2000]),
        recording(host(2), &[1050, 2400]),
    ]));

    assert_eq!(values(&frames), [[1000, 1050], [2000, 2400]]);
}

#[test]
fn a_recording_that_runs_alone_keeps_readings_closer_than_the_skew() {
    let frames = read_all(merge([
        recording(host(1), &[1000, 1010, 1020]),
        recording(host(1), &[5000, 5010, 5020]),
    ]));

    assert_eq!(frames.len(), 6);
}

#[test]
fn a_host_adds_nothing_before_it_begins_and_stays_after_it_ends() {
    let frames = read_all(merge([
        recording(host(1), &[1000, 2000]),
        recording(host(2), &[2000, 3000]),
    ]));

    assert_eq!(node_counts(&frames), [1, 2, 2]);
    assert_eq!(frames[2].times, [2000 * MILLISECOND, 3000 * MILLISECOND]);
}

#[test]
fn a_host_that_outlasts_the_fabrics_recording_does_not_replace_it() {
    let frames = read_all(merge([
        recording(host(HOST), &[1000, 2000]),
        recording(fabric(1, 5), &[1000]),
    ]));

    assert_eq!(values(&frames), [[1000], [2000]]);
    assert_eq!(cabling(&frames), [Some(5), Some(5)]);
}

#[test]
fn two_fabrics_that_share_an_adapter_do_not_replace_each_other() {
    let frames = read_all(merge([
        recording(fabric(1, 5), &[1000]),
        recording(fabric(2, 5), &[1000, 2000]),
    ]));

    assert_eq!(node_counts(&frames), [3, 3]);
}

#[test]
fn the_topology_of_files_applies_throughout() {
    let plain: Box<dyn Collector> = Box::new(Arc::new(fabric(1, 5)));
    let with_later_counters = recording(fabric(1, 5), &[9000]);

    for files in [plain, with_later_counters] {
        let frames = read_all(merge_with_files(files, recording(host(HOST), &[1000])));

        assert_eq!(cabling(&frames)[0], Some(5));
    }
}

#[test]
fn a_recordings_cabling_wins_over_that_of_files() {
    let files = recording(fabric(1, 5), &[1000]);

    let frames = read_all(merge_with_files(files, recording(fabric(1, 6), &[9000])));

    assert_eq!(values(&frames), [[1000], [9000]]);
    assert_eq!(cabling(&frames), [Some(5), Some(6)]);
}

#[test]
fn a_problem_from_reading_ahead_is_reported() {
    let mut merged = merge([recording(host(1), &[])]);
    let mut problems = Vec::new();

    assert!(!merged.read(&mut Frame::default(), &mut problems));
    assert_eq!(problems, [Problem::new("recording", "ends here")]);
}

#[test]
fn live_collectors_are_read_in_turn_whatever_their_times() {
    let collectors = vec![
        recording(host(HOST), &[1000, 2000]),
        recording(host(2), &[7000, 8000]),
        Box::new(Arc::new(fabric(1, 5))),
    ];

    let frames = read_all(MergedCollector::live(collectors, Combiner::default()));

    assert_eq!(values(&frames), [[1000, 7000], [2000, 8000]]);
    assert_eq!(cabling(&frames), [Some(5), Some(5)]);
}
