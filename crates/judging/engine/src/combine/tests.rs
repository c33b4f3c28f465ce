use super::Combiner;
use fabtop_model::{
    Counter, CounterSet, Frame, Guid, Layout, Nanos, NodeKind, Process, Subject, Topology,
    Windower, tofu,
};
use std::sync::Arc;

/// The layout of an input that reads these counters on port 1 of one adapter.
fn adapter_with(guid: u64, counters: Vec<Counter>) -> Arc<Layout> {
    let mut topology = Topology::default();
    let node = topology.node(Guid(guid), NodeKind::Adapter);
    let port = topology.port(node, 1);

    let owner = (Subject::Port(port), CounterSet::new(counters));
    Layout::new(topology.into(), [owner])
}

fn adapter(guid: u64, names: &[&str]) -> Arc<Layout> {
    adapter_with(guid, names.iter().copied().map(Counter::plain).collect())
}

fn frame(layout: &Arc<Layout>, time: Nanos, values: &[u64]) -> Frame {
    let mut frame = Frame::empty(layout.clone(), time);
    for (slot, &raw) in values.iter().enumerate() {
        frame.set(slot, raw);
    }
    frame
}

fn combine(combiner: &mut Combiner, frames: &[Frame]) -> Frame {
    let frames: Vec<&Frame> = frames.iter().collect();
    let mut combined = Frame::default();
    combiner.combine(&frames, &mut combined);
    combined
}

fn combine_once(frames: &[Frame]) -> Frame {
    combine(&mut Combiner::default(), frames)
}

fn values(frame: &Frame) -> Vec<Option<u64>> {
    let slots = 0..frame.values.len();
    slots.map(|slot| frame.get(slot)).collect()
}

#[test]
fn separate_owners_keep_their_values_and_times() {
    let combined = combine_once(&[
        frame(&adapter(1, &["sent"]), 10, &[100]),
        frame(&adapter(2, &["sent"]), 12, &[200]),
    ]);

    assert_eq!(values(&combined), [Some(100), Some(200)]);
    assert_eq!(combined.times, [10, 12]);
    assert_eq!(combined.time, 12);
}

#[test]
fn the_freshest_reading_of_a_shared_owner_counts_in_either_order() {
    let older = frame(&adapter(1, &["sent"]), 10, &[100]);
    let newer = frame(&adapter(1, &["sent"]), 20, &[200]);

    for frames in [[older.clone(), newer.clone()], [newer, older]] {
        let combined = combine_once(&frames);

        assert_eq!(values(&combined), [Some(200)]);
        assert_eq!(combined.times, [20]);
    }
}

#[test]
fn a_failed_read_is_not_the_freshest() {
    let combined = combine_once(&[
        frame(&adapter(1, &["sent"]), 20, &[]),
        frame(&adapter(1, &["sent"]), 10, &[100]),
    ]);

    assert_eq!(values(&combined), [Some(100)]);
    assert_eq!(combined.times, [10]);
}

#[test]
fn a_shared_owner_has_the_counters_of_all_its_inputs() {
    let combined = combine_once(&[
        frame(&adapter(1, &["sent", "wait"]), 10, &[100, 7]),
        frame(&adapter(1, &["retries", "sent"]), 11, &[3, 110]),
    ]);

    assert_eq!(combined.layout.owners[0].set.position("retries"), Some(2));
    assert_eq!(values(&combined), [Some(110), Some(7), Some(3)]);
}

#[test]
fn a_slower_inputs_counter_rises_over_its_own_interval() {
    let slow = adapter(1, &["wait"]);
    let fast = adapter(1, &["sent"]);
    let second = fabtop_model::time::SECOND;
    let mut combiner = Combiner::default();
    let mut windower = Windower::default();
    let mut rates = Vec::new();

    for (slow_time, fast_time) in [(1, 1), (1, 2), (3, 3)] {
        let frames = [
            frame(&slow, slow_time * second, &[10 * slow_time as u64]),
            frame(&fast, fast_time * second, &[0]),
        ];
        if let Some(window) = windower.push(&combine(&mut combiner, &frames)) {
            rates.push(window.rate(0, 0));
        }
    }

    assert_eq!(rates, [None, Some(10.0)]);
}

#[test]
fn the_narrow_form_of_a_counter_is_not_mixed_with_the_wide_one() {
    let narrow = Counter {
        bits: 16,
        ..Counter::plain("errors")
    };

    let combined = combine_once(&[
        frame(&adapter(1, &["errors"]), 10, &[70_000]),
        frame(&adapter_with(1, vec![narrow]), 11, &[0xffff]),
    ]);

    assert_eq!(values(&combined), [Some(70_000)]);
}

#[test]
fn a_process_that_one_input_lists_twice_stays_two_owners() {
    let process = Subject::Process(Box::<Process>::default());
    let set = CounterSet::new(vec![Counter::plain("calls")]);
    let owners = [(process.clone(), set.clone()), (process, set)];
    let layout = Layout::new(Arc::default(), owners);

    let combined = combine_once(&[frame(&layout, 1, &[5, 6])]);

    assert_eq!(values(&combined), [Some(5), Some(6)]);
}

#[test]
fn the_layout_and_the_topology_keep_their_identity_while_they_can() {
    let layout = adapter(1, &["sent"]);
    let wider = adapter(1, &["sent", "wait"]);
    let mut combiner = Combiner::default();

    let first = combine(&mut combiner, &[frame(&layout, 1, &[1])]).layout;
    let second = combine(&mut combiner, &[frame(&layout, 2, &[2])]).layout;
    let third = combine(&mut combiner, &[frame(&wider, 3, &[3])]).layout;

    assert!(Arc::ptr_eq(&first, &second));
    assert_eq!(third.series(), 2);
    assert!(Arc::ptr_eq(&first.topology, &third.topology));
}

#[test]
fn the_stated_extent_closes_a_ring() {
    let routers = [0, 1, 2].map(|x| {
        let mut topology = Topology::default();
        tofu::add_router(&mut topology, tofu::identity([x, 0, 0, 0, 0, 0]));
        topology
    });

    let row = Combiner::default().topology(&routers);
    let ring = Combiner::with_extent(tofu::parse_extent("3,4,4")).topology(&routers);

    assert_eq!(row.links().count(), 2);
    assert_eq!(ring.links().count(), 3);
}
