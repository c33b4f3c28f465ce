//! The window from an earlier snapshot to the first reading.

use fabtop_model::time::SECOND;
use fabtop_model::{Frame, Window, Windower};

/// What the counters did between `baseline` and `first`.
pub(crate) fn window(mut baseline: Frame, first: &Frame) -> Option<Window> {
    // An undated dump may carry any time, and the baseline is the earlier by definition.
    baseline.time = baseline.time.min(first.time.saturating_sub(SECOND));
    baseline.times.fill(baseline.time);

    let mut windower = Windower::default();
    windower.push(&baseline);
    windower.push(first).cloned()
}
