//! Turning series, which is how tables hold readings, back into frames.

use crate::read::packed::PackedSeries;
use fabtop_model::{Frame, Nanos};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Values are unpacked for up to this many frames at once. With many recordings open, a series has
/// left the processor's cache by its next frame, and fetching it anew would take most of the time.
const MAX_BLOCK_FRAMES: usize = 32;

/// Fewer frames are unpacked where they would have more values than this.
const MAX_BLOCK_VALUES: usize = 1 << 15;

/// One part's series in memory.
#[derive(Default)]
pub struct Playback {
    schedules: Vec<Schedule>,
    by_frame_times: FxHashMap<Arc<[Nanos]>, usize>,
}

/// The series that were read in the same frames. Where no read failed, that is all of them.
#[derive(Default)]
pub struct Schedule {
    frame_times: Arc<[Nanos]>,
    /// How many of those frames have been handed out.
    played: usize,
    /// Each slot whose value never changes, with that value.
    constants: Vec<(usize, u64)>,
    /// The values of the other slots.
    values: Unpacker,
    /// How long after its frame's beginning each owner was read.
    delays: Unpacker,
}

/// Series of one length, which are handed out frame by frame.
#[derive(Default)]
struct Unpacker {
    /// The slot or the owner of each series.
    places: Vec<usize>,
    series: Vec<PackedSeries>,
    /// The values of some frames, one frame after the other.
    block: Vec<u64>,
    /// Where the next frame begins in the block.
    cursor: usize,
}

impl Unpacker {
    fn add(&mut self, place: usize, values: &[i64]) {
        self.places.push(place);
        self.series.push(PackedSeries::new(values));
    }

    /// Each place with its value in the next frame, which is the first of those `remaining`.
    fn next_frame(&mut self, remaining: usize) -> impl Iterator<Item = (usize, u64)> {
        if self.cursor == self.block.len() {
            self.unpack_block(remaining);
        }

        let values = &self.block[self.cursor..];
        self.cursor += self.places.len();
        self.places.iter().copied().zip(values.iter().copied())
    }

    fn unpack_block(&mut self, remaining: usize) {
        let width = self.series.len();
        let fitting = MAX_BLOCK_VALUES / width.max(1);
        let frames = fitting.clamp(1, MAX_BLOCK_FRAMES).min(remaining);

        self.block.resize(frames * width, 0);
        self.cursor = 0;

        for (column, series) in self.series.iter_mut().enumerate() {
            for row in 0..frames {
                self.block[row * width + column] = series.next_value();
            }
        }
    }
}

impl Playback {
    /// The schedule of the series that were read in these frames. The times must rise.
    pub fn schedule(&mut self, frame_times: &[Nanos]) -> &mut Schedule {
        if let Some(&index) = self.by_frame_times.get(frame_times) {
            return &mut self.schedules[index];
        }

        let index = self.schedules.len();
        let frame_times: Arc<[Nanos]> = frame_times.into();
        self.by_frame_times.insert(frame_times.clone(), index);
        self.schedules.push(Schedule {
            frame_times,
            ..Schedule::default()
        });
        &mut self.schedules[index]
    }

    /// The time of the next frame, if there is one.
    pub fn next_time(&self) -> Option<Nanos> {
        self.schedules.iter().filter_map(Schedule::next_time).min()
    }

    /// Fills an empty frame whose time is [`Playback::next_time`].
    pub fn play(&mut self, frame: &mut Frame) {
        for schedule in &mut self.schedules {
            if schedule.next_time() == Some(frame.time) {
                schedule.play(frame);
            }
        }
    }
}

impl Schedule {
    /// Adds a slot that has one value in all of the schedule's frames.
    pub fn add_constant(&mut self, slot: usize, raw: i64) {
        self.constants.push((slot, raw.cast_unsigned()));
    }

    /// Adds a slot with its value in each of the schedule's frames.
    pub fn add_values(&mut self, slot: usize, values: &[i64]) {
        match values {
            [] => {}
            [first, rest @ ..] if rest.iter().all(|value| value == first) => {
                self.add_constant(slot, *first);
            }
            _ => self.values.add(slot, values),
        }
    }

    /// Adds the time at which an owner was read in each of the schedule's frames.
    pub fn add_times(&mut self, owner: usize, times: &[Nanos]) {
        // An empty frame already gives every owner the frame's time.
        if *times == *self.frame_times {
            return;
        }

        let pairs = times.iter().zip(self.frame_times.iter());
        let delays = pairs.map(|(time, &frame_time)| time.wrapping_sub(frame_time));
        let delays: Vec<Nanos> = delays.collect();
        self.delays.add(owner, &delays);
    }

    fn next_time(&self) -> Option<Nanos> {
        self.frame_times.get(self.played).copied()
    }

    fn play(&mut self, frame: &mut Frame) {
        let remaining = self.frame_times.len() - self.played;

        for &(slot, raw) in &self.constants {
            frame.set(slot, raw);
        }
        for (slot, raw) in self.values.next_frame(remaining) {
            frame.set(slot, raw);
        }
        for (owner, delay) in self.delays.next_frame(remaining) {
            frame.times[owner] = frame.time.wrapping_add_unsigned(delay);
        }

        self.played += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_in_order_across_blocks() {
        let frames = 2 * MAX_BLOCK_FRAMES + 5;
        let value = |place: usize, frame: usize| (place * frame * frame) as u64;

        let mut unpacker = Unpacker::default();
        for place in [3, 7] {
            let values = (0..frames).map(|frame| value(place, frame).cast_signed());
            unpacker.add(place, &Vec::from_iter(values));
        }

        for frame in 0..frames {
            let unpacked = Vec::from_iter(unpacker.next_frame(frames - frame));
            assert_eq!(unpacked, [(3, value(3, frame)), (7, value(7, frame))]);
        }
    }
}
