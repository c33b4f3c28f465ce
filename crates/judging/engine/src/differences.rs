//! Windows that an input holds as differences, beside the totals that it also holds.

use fabtop_model::{Change, Frame, Window};
use rustc_hash::FxHashMap;

/// A counter that is stuck at its top rises by nothing, which must not pass for a true zero.
pub(crate) fn mark_saturated(window: &mut Window, totals: &Frame) {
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
