//! A quiet port's times are rounded, and all else stays exact.

use crate::testing::{Folder, layout_with};
use fabtop_model::time::SECOND;
use fabtop_model::{Counter, Fault, Frame, Nanos, Role, Unit};

/// The slots of the one port's counters.
const SENT: usize = 0;
const WAIT: usize = 1;
const ERRORS: usize = 2;

/// The step for an interval of one second, which is 8.4 ms.
const STEP: Nanos = 1 << 23;

/// Ten readings of a port that sends 576 bytes a second, each up to 50 ms into its sweep.
fn trickle() -> Vec<Frame> {
    let counter = |name, role, unit| Counter {
        role,
        unit,
        ..Counter::plain(name)
    };
    let counters = vec![
        counter("sent", Role::SentBytes, Unit::Bytes),
        counter("wait", Role::Stall, Unit::Ticks),
        counter("errors", Role::Error(Fault::Dropped), Unit::Packets),
    ];
    let layout = layout_with(1, counters);

    let mut random = fastrand::Rng::with_seed(3);
    let mut frames = Vec::new();
    for second in 0..10 {
        let mut frame = Frame::empty(layout.clone(), second * SECOND);
        frame.times[0] += random.i64(1..SECOND / 20);
        frame.set(SENT, 576 * second as u64);
        frame.set(WAIT, 7);
        frame.set(ERRORS, 7);
        frames.push(frame);
    }
    frames
}

/// Records the frames, and returns the rows whose times come back exactly. It asserts that the
/// other times are within their bound, and that nothing else changes.
fn exact_rows(written: &[Frame]) -> Vec<usize> {
    let folder = Folder::new();
    folder.record(written);
    let mut read = folder.replay().frames;
    assert!(read.is_sorted_by(|earlier, later| earlier.times[0] < later.times[0]));

    let mut rows = Vec::new();
    for (row, frame) in read.iter_mut().enumerate() {
        let shift = frame.times[0] - written[row].times[0];
        assert!((0..STEP).contains(&shift), "{shift}");

        if shift == 0 {
            rows.push(row);
        }
        frame.times[0] -= shift;
    }

    assert_eq!(read, written);
    rows
}

/// The trickle, in which one counter also jumps between rows 4 and 5.
fn with_jump(slot: usize, jump: i64) -> Vec<Frame> {
    let mut frames = trickle();
    for frame in &mut frames[5..] {
        let value = frame.get(slot).unwrap();
        frame.set(slot, value.wrapping_add_signed(jump));
    }
    frames
}

#[test]
fn a_quiet_port_is_rounded_within_its_bound_but_for_the_ends_of_the_part() {
    assert_eq!(exact_rows(&trickle()), [0, 9]);
}

#[test]
fn a_port_that_wakes_has_exact_rates() {
    assert_eq!(exact_rows(&with_jump(SENT, 2_000_000)), [0, 4, 5, 9]);
}

#[test]
fn one_error_one_tick_of_waiting_or_a_clearing_keeps_its_window_exact() {
    assert_eq!(exact_rows(&with_jump(ERRORS, 1)), [0, 4, 5, 9]);
    assert_eq!(exact_rows(&with_jump(WAIT, 1)), [0, 4, 5, 9]);
    assert_eq!(exact_rows(&with_jump(ERRORS, -7)), [0, 4, 5, 9]);
}

#[test]
fn reads_that_are_close_together_stay_exact_and_in_order() {
    let mut frames = trickle();
    frames[4].times[0] = frames[5].times[0] - 1;
    let sent = frames[5].get(SENT).unwrap();
    frames[4].set(SENT, sent);

    assert_eq!(exact_rows(&frames), [0, 4, 5, 9]);
}

#[test]
fn regular_times_come_through_unchanged() {
    let mut frames = trickle();
    frames.remove(3);
    for frame in &mut frames {
        frame.times[0] = frame.time + 1234;
    }

    assert_eq!(exact_rows(&frames).len(), frames.len());
}
