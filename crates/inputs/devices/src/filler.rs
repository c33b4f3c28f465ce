//! Putting the readers' values into a frame.

use fabtop_model::{CounterSet, Frame, Problem, Subject, time};
use std::sync::Arc;

/// A subject with its counters, as a layout is made from them.
pub type OwnerEntry = (Subject, Arc<CounterSet>);

/// Fills a frame owner by owner. Each reader fills its owners in the order in which it listed them.
pub struct Filler<'a> {
    frame: &'a mut Frame,
    next_owner: usize,
    /// All that is wrong at this reading.
    pub problems: &'a mut Vec<Problem>,
}

impl<'a> Filler<'a> {
    /// Starts at the first owner of a frame in which every value is missing.
    pub fn new(frame: &'a mut Frame, problems: &'a mut Vec<Problem>) -> Filler<'a> {
        Filler {
            frame,
            next_owner: 0,
            problems,
        }
    }

    /// Fills the next owner. `read` is given the index of each of its counters in turn.
    #[inline]
    pub fn fill_owner(&mut self, mut read: impl FnMut(usize, &mut Vec<Problem>) -> Option<u64>) {
        let owner = self.next_owner;
        self.next_owner += 1;

        self.frame.times[owner] = time::now();
        for (index, slot) in self.frame.layout.owners[owner].slots().enumerate() {
            if let Some(raw) = read(index, self.problems) {
                self.frame.set(slot, raw);
            }
        }
    }

    /// Leaves all values of the next owner missing.
    pub fn skip_owner(&mut self) {
        self.fill_owner(|_, _| None);
    }
}
