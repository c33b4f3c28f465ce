//! Rounding the times at which a quiet port was read.
//!
//! The jitter in those times is nearly all that an idle fabric has to store. They matter only for
//! rates, so a time stays exact if anything happened in the window on either side of it.

use crate::journal::frames::{Excerpt, FrameJournal};
use fabtop_model::time::SECOND;
use fabtop_model::{Counter, Nanos, Owner, Role, Unit};

/// Management datagrams, of which ours are some, keep a port below these rates.
const MAX_QUIET_BYTES_PER_SECOND: f64 = 1e6;
const MAX_QUIET_PACKETS_PER_SECOND: f64 = 1e4;

/// The step is the first power of two that fits no more than this often in the interval.
const MAX_STEPS_IN_INTERVAL: u64 = 150;

/// The ends of a shorter window stay exact. This keeps times in order, and rates near the truth.
const MIN_STEPS_IN_WINDOW: Nanos = 20;

/// The instants to which the times of one part are rounded.
///
/// They are the same for all ports, so ports that are read together get the very same times.
#[derive(Clone, Copy)]
pub struct TimeGrid {
    step: Nanos,
}

impl TimeGrid {
    /// A grid of about a hundredth of the usual time between the journal's frames.
    ///
    /// The manifest cannot tell that time for a killed run, or for a recording of stored data.
    pub fn of(journal: &FrameJournal) -> TimeGrid {
        let pairs = journal.records.windows(2);
        let intervals = pairs.map(|pair| pair[1].time.abs_diff(pair[0].time));
        let mut intervals: Vec<u64> = intervals.collect();
        intervals.sort_unstable();

        let median = intervals.get(intervals.len() / 2).copied().unwrap_or(0);
        let step = (median / MAX_STEPS_IN_INTERVAL).next_power_of_two();
        TimeGrid {
            step: step.cast_signed(),
        }
    }

    /// The time to store for each frame in which the port with this owner's number was read.
    ///
    /// The first and the last stay exact, since each ends a window that lies outside the part.
    pub fn times(self, number: usize, owner: &Owner, frames: &[&Excerpt]) -> Vec<Nanos> {
        let mut times: Vec<Nanos> = frames.iter().map(|frame| frame.time(number)).collect();
        if is_regular(&times, frames) {
            return times;
        }

        let mut quiet_before = false;
        for row in 0..times.len() - 1 {
            let length = times[row + 1].saturating_sub(times[row]);
            let quiet_after = length >= MIN_STEPS_IN_WINDOW * self.step
                && is_quiet(owner, frames[row], frames[row + 1], length);

            if quiet_before && quiet_after {
                times[row] = self.round_up(times[row]);
            }
            quiet_before = quiet_after;
        }
        times
    }

    /// Rounding down could put a read before the start of its sweep.
    fn round_up(self, time: Nanos) -> Nanos {
        time + time.wrapping_neg().rem_euclid(self.step)
    }
}

/// Whether the times are evenly spaced, or lie at a fixed distance from their frames.
fn is_regular(times: &[Nanos], frames: &[&Excerpt]) -> bool {
    let intervals = times.windows(2).map(|pair| pair[1].wrapping_sub(pair[0]));
    let reads = times.iter().zip(frames);
    let delays = reads.map(|(time, frame)| time.wrapping_sub(frame.frame_time));

    all_equal(intervals) || all_equal(delays)
}

/// Whether no two of the durations differ.
pub fn all_equal(mut durations: impl Iterator<Item = Nanos>) -> bool {
    let first = durations.next();
    durations.all(|duration| Some(duration) == first)
}

/// Whether the port carried at most a trickle between two frames, and no other count moved.
fn is_quiet(owner: &Owner, earlier: &Excerpt, later: &Excerpt, length: Nanos) -> bool {
    let seconds = length as f64 / SECOND as f64;

    for (slot, counter) in owner.slots().zip(&owner.set.counters) {
        let before = earlier.get(slot);
        let after = later.get(slot);
        if before == after || counter.is_gauge() {
            continue;
        }

        // A count that was missed or cleared may have risen by any amount.
        let (Some(before), Some(after)) = (before, after) else {
            return false;
        };
        if after < before || counter.value(after - before) >= quiet_rate(counter) * seconds {
            return false;
        }
    }
    true
}

/// The rate, in the counter's unit, below which a rise leaves its port quiet.
fn quiet_rate(counter: &Counter) -> f64 {
    match (counter.role, counter.unit) {
        (Role::Error(_) | Role::Stall | Role::LaneStall(_) | Role::Flow(_), _) => 0.0,
        (_, Unit::Bytes) => MAX_QUIET_BYTES_PER_SECOND,
        (_, Unit::Packets) => MAX_QUIET_PACKETS_PER_SECOND,
        _ => 0.0,
    }
}
