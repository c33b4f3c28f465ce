//! The last value of every series, kept across missed reads and changes of layout.

use crate::time::SECOND;
use crate::{CounterSet, Frame, Layout, Nanos, Subject};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// An owner that has been out of the layout for this long is forgotten.
const MAX_ABSENCE: Nanos = 24 * 3600 * SECOND;

/// One value of a series.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub raw: u64,
    pub time: Nanos,
}

/// One owner's last values, apart from any layout.
pub(super) struct Snapshot {
    set: Arc<CounterSet>,
    /// When the owner was last read.
    time: Nanos,
    /// Indexed as the set's counters are.
    pub samples: Vec<Option<Sample>>,
}

/// The last value of every series.
pub(super) struct History {
    /// The values, each of which is present if its series was ever read.
    pub last: Frame,
    /// The times of the slots whose values are older than their owner's last reading.
    pub older_times: FxHashMap<usize, Nanos>,
    /// Owners that have left the layout, by [`Layout::key`]. A link that is down leaves it.
    absent: FxHashMap<String, Snapshot>,
}

impl History {
    pub fn new(first: &Frame) -> History {
        History {
            last: first.clone(),
            older_times: FxHashMap::default(),
            absent: FxHashMap::default(),
        }
    }

    /// When the value in one of the owner's slots was read.
    pub fn time_of(&self, owner: usize, slot: usize) -> Nanos {
        match self.older_times.get(&slot) {
            Some(&time) => time,
            None => self.last.times[owner],
        }
    }

    /// Copies out the last values of the owner with this index.
    pub fn snapshot(&self, index: usize) -> Snapshot {
        let owner = &self.last.layout.owners[index];

        let sample_in = |slot| {
            let raw = self.last.get(slot)?;
            let time = self.time_of(index, slot);
            Some(Sample { raw, time })
        };

        Snapshot {
            set: owner.set.clone(),
            time: self.last.times[index],
            samples: owner.slots().map(sample_in).collect(),
        }
    }

    /// Makes a snapshot's values the last ones of the owner with this index.
    pub fn restore(&mut self, index: usize, snapshot: &Snapshot) {
        let layout = self.last.layout.clone();
        let owner = &layout.owners[index];
        let old_counters = &snapshot.set.counters;

        self.last.times[index] = snapshot.time;

        for (position, (slot, counter)) in owner.series().enumerate() {
            // A counter nearly always keeps its position, which spares the search.
            let old_position = match old_counters.get(position) {
                Some(old) if counter.continues(old) => Some(position),
                _ => old_counters.iter().position(|old| counter.continues(old)),
            };
            let Some(sample) = old_position.and_then(|old| snapshot.samples[old]) else {
                continue;
            };

            self.last.set(slot, sample.raw);
            if sample.time == snapshot.time {
                self.older_times.remove(&slot);
            } else {
                self.older_times.insert(slot, sample.time);
            }
        }
    }

    /// Moves every value to its slot in a new layout.
    pub fn rearrange(&mut self, layout: &Arc<Layout>) {
        let now = self.last.time;
        let old_layout = self.last.layout.clone();

        let mut old_indices = FxHashMap::default();
        for (index, owner) in old_layout.owners.iter().enumerate() {
            old_indices.insert(old_layout.key(owner), index);
        }

        let mut rearranged = History {
            last: Frame::empty(layout.clone(), now),
            older_times: FxHashMap::default(),
            absent: std::mem::take(&mut self.absent),
        };

        for (index, owner) in layout.owners.iter().enumerate() {
            let key = layout.key(owner);

            if let Some(old_index) = old_indices.remove(&key) {
                rearranged.restore(index, &self.snapshot(old_index));
            } else if let Some(snapshot) = rearranged.absent.remove(&key) {
                rearranged.restore(index, &snapshot);
            }
        }

        // A port or a device may come back, but a process that has ended does not.
        for (key, old_index) in old_indices {
            if !matches!(old_layout.owners[old_index].subject, Subject::Process(_)) {
                rearranged.absent.insert(key, self.snapshot(old_index));
            }
        }
        rearranged
            .absent
            .retain(|_, snapshot| now.saturating_sub(snapshot.time) < MAX_ABSENCE);

        *self = rearranged;
    }
}
