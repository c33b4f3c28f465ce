//! Turning series, which is how tables hold readings, back into frames.

use crate::read::packed::PackedSeries;
use fabtop_model::{Frame, Nanos};
use rustc_hash::FxHashMap;
use std::sync::Arc;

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
    /// Each other slot with its values.
    values: Vec<(usize, PackedSeries)>,
    /// Each owner with how long after its frame's beginning it was read.
    delays: Vec<(usize, PackedSeries)>,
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
            _ => self.values.push((slot, PackedSeries::new(values))),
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
        self.delays.push((owner, PackedSeries::new(&delays)));
    }

    fn next_time(&self) -> Option<Nanos> {
        self.frame_times.get(self.played).copied()
    }

    fn play(&mut self, frame: &mut Frame) {
        for &(slot, raw) in &self.constants {
            frame.set(slot, raw);
        }
        for (slot, values) in &mut self.values {
            frame.set(*slot, values.next_value());
        }
        for (owner, delays) in &mut self.delays {
            frame.times[*owner] = frame.time.wrapping_add_unsigned(delays.next_value());
        }

        self.played += 1;
    }
}
