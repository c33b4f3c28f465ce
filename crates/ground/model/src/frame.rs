//! One reading of raw counters.

use crate::{Layout, Nanos};
use std::sync::Arc;

/// The raw value of every series at about one moment. Its layout says what each slot holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// The topology and the list of series.
    pub layout: Arc<Layout>,
    /// When the reading began.
    pub time: Nanos,
    /// When each owner was read.
    pub times: Vec<Nanos>,
    /// The raw value in each slot.
    pub values: Vec<u64>,
    /// Whether each slot's value could be read.
    pub present: Vec<bool>,
}

impl Frame {
    /// A frame in which every value is missing.
    pub fn empty(layout: Arc<Layout>, time: Nanos) -> Frame {
        let series = layout.series();

        Frame {
            time,
            times: vec![time; layout.owners.len()],
            values: vec![0; series],
            present: vec![false; series],
            layout,
        }
    }

    /// Makes every value missing, and keeps the memory if the layout is the same.
    pub fn reset(&mut self, layout: &Arc<Layout>, time: Nanos) {
        if !Arc::ptr_eq(&self.layout, layout) {
            *self = Frame::empty(layout.clone(), time);
            return;
        }

        self.time = time;
        self.times.fill(time);
        self.values.fill(0);
        self.present.fill(false);
    }

    /// The raw value in a slot, if it was read.
    #[inline]
    pub fn get(&self, slot: usize) -> Option<u64> {
        self.present[slot].then(|| self.values[slot])
    }

    /// Enters a value that was read.
    #[inline]
    pub fn set(&mut self, slot: usize, raw: u64) {
        self.values[slot] = raw;
        self.present[slot] = true;
    }

    /// Whether any value of the owner with this index was read.
    #[inline]
    pub fn was_read(&self, owner: usize) -> bool {
        let slots = self.layout.owners[owner].slots();
        self.present[slots].contains(&true)
    }
}
