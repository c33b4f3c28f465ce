//! A port, device or process that several inputs read, perhaps with different counters.

use fabtop_model::{Counter, CounterSet, Frame, Nanos, Owner};
use std::sync::Arc;

/// One owner of one input.
#[derive(Clone, Copy)]
pub(super) struct InputOwner {
    /// The index of the input.
    pub input: usize,
    /// The index of the owner in that input's layout.
    pub index: usize,
}

impl InputOwner {
    pub fn in_frames<'a>(self, frames: &[&'a Frame]) -> &'a Owner {
        &frames[self.input].layout.owners[self.index]
    }

    /// When the input read it, or `None` if it has no value.
    fn time(self, frames: &[&Frame]) -> Option<Nanos> {
        let frame = frames[self.input];
        frame.was_read(self.index).then(|| frame.times[self.index])
    }
}

/// What one input gives to a shared owner.
struct Contribution {
    owner: InputOwner,
    /// The position of each of its counters in the shared set.
    positions: Vec<Option<usize>>,
    /// The time of its last reading that was used.
    used: Option<Nanos>,
}

/// An owner whose values come from several inputs.
pub(super) struct SharedOwner {
    /// Every counter that any of the inputs has for it.
    pub set: Arc<CounterSet>,
    contributions: Vec<Contribution>,
}

impl SharedOwner {
    pub fn new(frames: &[&Frame], owners: &[InputOwner]) -> SharedOwner {
        let first_set = &owners[0].in_frames(frames).set;
        let mut counters = first_set.counters.clone();
        let mut contributions = Vec::new();

        for &owner in owners {
            let mut positions = Vec::new();
            for counter in &owner.in_frames(frames).set.counters {
                positions.push(find_or_add(&mut counters, counter));
            }

            contributions.push(Contribution {
                owner,
                positions,
                used: None,
            });
        }

        let set = if counters.len() == first_set.counters.len() {
            first_set.clone()
        } else {
            CounterSet::new(counters)
        };
        SharedOwner { set, contributions }
    }

    /// Gives the owner with this index in `combined` the time and values of the freshest reading.
    ///
    /// Other readings add the counters that it lacks, but each only once: an old value that came
    /// again under a new time would pass for a counter that stood still.
    pub fn fill(&mut self, frames: &[&Frame], combined: &mut Frame, index: usize) {
        let Some(freshest) = self.freshest(frames) else {
            return;
        };
        let first_slot = combined.layout.owners[index].first;

        let freshest = &mut self.contributions[freshest];
        let has_moved_on = freshest.is_unused(frames);
        combined.times[index] = frames[freshest.owner.input].times[freshest.owner.index];
        freshest.fill_missing(frames, combined, first_slot);

        if !has_moved_on {
            return;
        }
        for contribution in &mut self.contributions {
            if contribution.is_unused(frames) {
                contribution.fill_missing(frames, combined, first_slot);
            }
        }
    }

    /// The index of the contribution that was read last. Of equals it is the first.
    fn freshest(&self, frames: &[&Frame]) -> Option<usize> {
        let mut freshest = None;
        let mut latest = None;

        for (index, contribution) in self.contributions.iter().enumerate() {
            let time = contribution.owner.time(frames);
            if time > latest {
                latest = time;
                freshest = Some(index);
            }
        }

        freshest
    }
}

impl Contribution {
    fn is_unused(&self, frames: &[&Frame]) -> bool {
        self.owner.time(frames) > self.used
    }

    /// Copies its values to those slots of the shared owner that have none yet.
    fn fill_missing(&mut self, frames: &[&Frame], combined: &mut Frame, first_slot: usize) {
        let frame = frames[self.owner.input];
        let slots = self.owner.in_frames(frames).slots();

        for (slot, position) in slots.zip(&self.positions) {
            if let Some(raw) = frame.get(slot)
                && let Some(position) = position
                && !combined.present[first_slot + position]
            {
                combined.set(first_slot + position, raw);
            }
        }

        self.used = self.owner.time(frames);
    }
}

/// The counter's position in `counters`, to which it is added if its name is new.
///
/// It is `None` if the name is taken by another register, such as the narrow form of a wide
/// counter, since the values of the two cannot be compared.
fn find_or_add(counters: &mut Vec<Counter>, counter: &Counter) -> Option<usize> {
    let Some(position) = counters.iter().position(|known| known.name == counter.name) else {
        counters.push(counter.clone());
        return Some(counters.len() - 1);
    };

    let known = &counters[position];
    let is_same_register = known.continues(counter) && known.scale == counter.scale;
    is_same_register.then_some(position)
}
