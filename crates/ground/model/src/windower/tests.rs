use super::Windower;
use crate::time::SECOND;
use crate::{
    Change, CounterSet, Frame, Guid, Layout, NodeKind, Subject, Topology, Window, catalogue,
};
use proptest::prelude::*;
use std::sync::Arc;

const DATA: usize = 0;
const DROPS: usize = 1;

/// A switch on which these ports are read, each with these counters.
fn layout_of(ports: &[u8], counters: &[&str]) -> Arc<Layout> {
    let mut topology = Topology::default();
    let switch = topology.node(Guid(1), NodeKind::Switch);
    let set = CounterSet::new(
        counters
            .iter()
            .map(|name| catalogue::counter(name))
            .collect(),
    );

    let mut subjects = Vec::new();
    for &number in ports {
        subjects.push((Subject::Port(topology.port(switch, number)), set.clone()));
    }

    Layout::new(topology.into(), subjects)
}

fn data_and_drops(ports: &[u8]) -> Arc<Layout> {
    layout_of(ports, &["PortXmitDataExtended", "LinkDownedCounter"])
}

fn frame(layout: &Arc<Layout>, second: usize, values: &[Option<u64>]) -> Frame {
    let mut frame = Frame::empty(layout.clone(), second as i64 * SECOND);

    for (slot, value) in values.iter().enumerate() {
        if let Some(raw) = *value {
            frame.set(slot, raw);
        }
    }

    frame
}

/// The last window of readings that are a second apart.
fn last_window<const N: usize>(layout: &Arc<Layout>, readings: &[[Option<u64>; N]]) -> Window {
    let mut windower = Windower::default();

    for (second, values) in readings.iter().enumerate() {
        windower.push(&frame(layout, second, values));
    }

    windower.window().unwrap().clone()
}

#[test]
fn a_value_that_was_missed_once_keeps_its_rise_and_its_own_time() {
    let readings = [
        [Some(100), Some(0)],
        [Some(200), None],
        [Some(300), Some(4)],
    ];

    let window = last_window(&data_and_drops(&[1]), &readings);

    assert_eq!(window.delta(DROPS), Some(4));
    assert_eq!(window.rate(0, DROPS), Some(2.0));
    assert_eq!(window.rate(0, DATA), Some(400.0));
}

#[test]
fn a_missed_value_is_missing_and_not_zero() {
    let readings = [[Some(100), Some(1)], [Some(200), None]];

    let window = last_window(&data_and_drops(&[1]), &readings);

    assert_eq!(window.changes[DROPS], Change::Missing);
    assert_eq!(window.rate(0, DROPS), None);
}

#[test]
fn an_owner_that_was_missed_is_compared_with_its_last_reading() {
    let readings = [[Some(100), Some(0)], [None, None], [Some(300), Some(0)]];

    let window = last_window(&data_and_drops(&[1]), &readings);

    assert_eq!(window.seconds[0], 2.0);
    assert_eq!(window.rate(0, DATA), Some(400.0));
}

#[test]
fn a_port_that_leaves_the_layout_and_returns_keeps_its_rise() {
    let mut windower = Windower::default();
    let both = [Some(10), Some(0), Some(20), Some(5)];
    windower.push(&frame(&data_and_drops(&[1, 2]), 0, &both));
    windower.push(&frame(&data_and_drops(&[1]), 1, &[Some(11), Some(0)]));

    let reordered = [Some(29), Some(6), Some(12), Some(0)];
    let window = windower.push(&frame(&data_and_drops(&[2, 1]), 3, &reordered));

    let window = window.unwrap();
    assert_eq!(window.deltas, [9, 1, 1, 0]);
    assert_eq!(window.seconds, [3.0, 2.0]);
}

#[test]
fn the_wide_form_is_not_compared_with_the_narrow_one() {
    let mut windower = Windower::default();
    windower.push(&frame(&layout_of(&[1], &["PortXmitData"]), 0, &[Some(5)]));

    let wide = layout_of(&[1], &["PortXmitDataExtended"]);
    let window = windower.push(&frame(&wide, 1, &[Some(1 << 40)])).unwrap();

    assert_eq!(window.changes, [Change::Missing]);
}

#[test]
fn errors_after_a_clearing_are_still_a_rise() {
    let readings = [[Some(900), Some(30)], [Some(5), Some(2)]];

    let window = last_window(&data_and_drops(&[1]), &readings);

    assert_eq!(window.changes, [Change::Reset, Change::Reset]);
    assert_eq!(window.rate(0, DATA), None);
    assert_eq!(window.errors(0).next().unwrap().1, 2);
}

#[test]
fn a_row_of_zeros_for_a_failed_read_invents_no_rise() {
    let readings = [
        [Some(900), Some(30)],
        [Some(0), Some(0)],
        [Some(1100), Some(30)],
    ];

    let window = last_window(&data_and_drops(&[1]), &readings);

    assert_eq!(window.rate(0, DATA), Some(400.0));
    assert_eq!(window.delta(DROPS), Some(0));
}

#[test]
fn a_real_clearing_counts_on_from_zero() {
    let readings = [
        [Some(900), Some(30)],
        [Some(0), Some(0)],
        [Some(100), Some(1)],
    ];

    let window = last_window(&data_and_drops(&[1]), &readings);

    assert_eq!(window.rate(0, DATA), Some(400.0));
    assert_eq!(window.delta(DROPS), Some(1));
}

#[test]
fn a_saturated_counter_gives_a_lower_bound_and_no_rate() {
    let readings = [[Some(1), Some(250)], [Some(2), Some(255)]];

    let window = last_window(&data_and_drops(&[1]), &readings);

    assert_eq!(window.changes[DROPS], Change::Saturated);
    assert_eq!(window.errors(0).next().unwrap().1, 5);
    assert_eq!(window.rate(0, DROPS), None);
}

#[test]
fn a_counter_that_wraps_goes_on_counting() {
    let readings = [[Some(u64::from(u32::MAX) - 1)], [Some(3)]];

    let window = last_window(&layout_of(&[1], &["out_of_buffer"]), &readings);

    assert_eq!(window.delta(0), Some(5));
}

#[test]
fn a_gauge_gives_its_level_also_when_it_falls() {
    let readings = [[Some(61.5f64.to_bits())], [Some(48.25f64.to_bits())]];

    let window = last_window(&layout_of(&[1], &["module_temperature"]), &readings);

    assert_eq!(window.delta(0), Some(48.25f64.to_bits()));
}

proptest! {
    #[test]
    fn no_pattern_of_missed_reads_and_rediscoveries_loses_a_count(
        steps in prop::collection::vec(any::<[bool; 3]>(), 0..30),
    ) {
        let mut windower = Windower::default();
        let mut layout = data_and_drops(&[1]);
        windower.push(&frame(&layout, 0, &[Some(1), Some(0)]));

        let mut counted = [0, 0];
        let steps_and_a_whole_reading = steps.iter().chain([&[true; 3]]);
        for (second, &[has_data, has_drops, rediscovers]) in (1..).zip(steps_and_a_whole_reading) {
            if rediscovers {
                layout = data_and_drops(&[1]);
            }
            let values = [
                has_data.then_some(1 + 10 * second as u64),
                has_drops.then_some(second as u64),
            ];

            let window = windower.push(&frame(&layout, second, &values)).unwrap();

            counted[DATA] += window.deltas[DATA];
            counted[DROPS] += window.deltas[DROPS];
            prop_assert!(window.rate(0, DROPS).is_none_or(|rate| rate == 1.0));
        }

        let seconds = steps.len() as u64 + 1;
        prop_assert_eq!(counted, [10 * seconds, seconds]);
    }
}
