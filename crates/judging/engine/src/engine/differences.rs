//! Windows that an input holds as differences, beside the totals that it also holds.

use super::Engine;
use fabtop_model::{Change, Collector, Frame, Role, Window};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

impl Engine {
    /// Takes the input's differences, to judge each in its turn. Call it before any frame.
    ///
    /// They span seconds, so they show congestion that a window between frames may dilute.
    pub fn queue_differences(&mut self, collector: &mut dyn Collector) {
        while let Some(window) = collector.differences() {
            self.differences.push(window);
        }

        self.differences.sort_by_key(|window| Reverse(window.end));
    }

    /// Judges those that are left after the last frame. Returns them if frames made no window.
    pub fn finish_differences(&mut self) -> Vec<Window> {
        let mut windows = std::mem::take(&mut self.differences);
        windows.reverse();

        for window in &windows {
            if !self.has_compared_frames || self.has_topology_of(window) {
                self.push_window(window);
            }
        }

        if self.has_compared_frames {
            Vec::new()
        } else {
            windows
        }
    }

    pub(super) fn judge_differences_before(&mut self, frame: &Frame) {
        // The first frame gives the topology, and the totals that tell which counters are stuck.
        if self.readings == 0 {
            return;
        }

        while let Some(window) = self.differences.pop_if(|window| window.end < frame.time) {
            if self.has_topology_of(&window) {
                self.push_window(&window);
            }
        }
    }

    /// The window of one input among several must not pass for a change of the fabric.
    fn has_topology_of(&self, window: &Window) -> bool {
        window.layout.topology == self.inventory.topology
    }

    /// Takes a window that the input holds as differences.
    pub fn push_window(&mut self, window: &Window) {
        let mut window = window.clone();
        if let Some(totals) = self.windower.last() {
            mark_saturated(&mut window, totals);
        }
        if self.has_compared_frames {
            drop_errors(&mut window);
        }

        self.judge_window(&window);
    }
}

/// The window between two frames has counted the errors already.
fn drop_errors(window: &mut Window) {
    for owner in &window.layout.owners {
        for (slot, counter) in owner.series() {
            if matches!(counter.role, Role::Error(_)) {
                window.changes[slot] = Change::Missing;
                window.deltas[slot] = 0;
            }
        }
    }
}

/// A counter that is stuck at its top rises by nothing, which must not pass for a true zero.
fn mark_saturated(window: &mut Window, totals: &Frame) {
    let mut stuck_by_owner: FxHashMap<String, Vec<&str>> = FxHashMap::default();

    for owner in &totals.layout.owners {
        for (slot, counter) in owner.series() {
            if totals
                .get(slot)
                .is_some_and(|raw| counter.is_saturated(raw))
            {
                let stuck = stuck_by_owner.entry(totals.layout.key(owner)).or_default();
                stuck.push(&counter.name);
            }
        }
    }

    for owner in &window.layout.owners {
        let Some(stuck) = stuck_by_owner.get(&window.layout.key(owner)) else {
            continue;
        };

        for (slot, counter) in owner.series() {
            if stuck.contains(&counter.name.as_str()) && window.changes[slot] == Change::Known {
                window.changes[slot] = Change::Saturated;
            }
        }
    }
}
