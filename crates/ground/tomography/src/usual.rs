//! What like pairs reach when nothing is wrong with them.
//!
//! The median of all will not do: when half of the adapters are slow, three pairs in four are.

use crate::parts::Part;
use fabtop_model::PortId;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The best adapters are those at this quantile.
const TOP_QUANTILE: f64 = 0.9;

/// An adapter whose best is this near to the top is taken to be sound.
const SOUND_ADAPTER: f64 = 0.8;

/// A pair of sound adapters that is further than this from the top met something on its way.
const UNHINDERED_PAIR: f64 = 0.7;

/// Results that one limit sets lie within this share of each other.
const STEADY: f64 = 0.05;

/// Results within this share of each other agree closely.
const PLATEAU_WIDTH: f64 = 0.02;

/// Fewer results than this may agree by chance.
const MIN_PLATEAU: usize = 8;

/// One pair's result, where more is better.
pub(crate) struct Speed {
    pub from: PortId,
    pub to: PortId,
    pub value: f64,
}

/// The value at a quantile, or 0 if there is none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    if values.is_empty() {
        return 0.0;
    }

    let place = (values.len() as f64 * share) as usize;
    let place = place.min(values.len() - 1);
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// The same for bandwidths, which a link's rate caps.
///
/// Where many results agree closely at the top, they are the usual, though most may be lower.
pub(crate) fn usual_bandwidth(speeds: &[Speed]) -> f64 {
    let values = speeds.iter().map(|speed| speed.value);
    let top = quantile(values.clone(), TOP_QUANTILE);
    let at_top = values.filter(|value| (value - top).abs() <= PLATEAU_WIDTH * top);

    let usual = usual(speeds);
    if at_top.count() >= MIN_PLATEAU.max(speeds.len() / 4) {
        usual.max(top)
    } else {
        usual
    }
}

/// The median of the unhindered pairs of sound adapters.
pub(crate) fn usual(speeds: &[Speed]) -> f64 {
    let mut bests: FxHashMap<Part, f64> = FxHashMap::default();
    for speed in speeds {
        for end in [Part::Send(speed.from), Part::Receive(speed.to)] {
            let best = bests.entry(end).or_default();
            *best = best.max(speed.value);
        }
    }

    let mut top = quantile(bests.values().copied(), TOP_QUANTILE);

    // One lucky result must not make all the others look slow.
    if speeds.len() > 2 {
        let mut values: Vec<f64> = speeds.iter().map(|speed| speed.value).collect();
        let (_, runner_up, _) = values.select_nth_unstable_by(1, |a, b| b.total_cmp(a));
        top = top.min(*runner_up);
    }

    let is_sound = |end: Part| bests[&end] >= SOUND_ADAPTER * top;
    let unhindered = speeds.iter().filter(|speed| {
        is_sound(Part::Send(speed.from))
            && is_sound(Part::Receive(speed.to))
            && speed.value >= UNHINDERED_PAIR * top
    });

    median(unhindered.map(|speed| speed.value))
}

/// Whether over a third of the results lie neither near the usual nor near one lower limit.
pub(crate) fn is_scattered(speeds: &[Speed], usual: f64) -> bool {
    let is_near = |value: f64, level: f64| (value - level).abs() <= STEADY * level;

    let mut rest: Vec<f64> = speeds.iter().map(|speed| speed.value).collect();
    rest.retain(|&value| !is_near(value, usual));

    let limit = median(rest.iter().copied());
    rest.retain(|&value| !is_near(value, limit));

    rest.len() * 3 > speeds.len()
}

/// What the middle adapter mostly reaches. A suspect that is tested often still counts only once.
pub(crate) fn middling(speeds: &[Speed]) -> f64 {
    let mut by_end: FxHashMap<Part, Vec<f64>> = FxHashMap::default();
    for speed in speeds {
        for end in [Part::Send(speed.from), Part::Receive(speed.to)] {
            by_end.entry(end).or_default().push(speed.value);
        }
    }

    median(by_end.into_values().map(median))
}

/// The upper quartile of the pairs that avoid the worst port. A few lucky results do not move it.
pub(crate) fn usual_amid_scatter(speeds: &[Speed]) -> f64 {
    let mut bests: BTreeMap<PortId, f64> = BTreeMap::new();
    for speed in speeds {
        for port in [speed.from, speed.to] {
            let best = bests.entry(port).or_default();
            *best = best.max(speed.value);
        }
    }

    // With two ports, no pair would be left.
    let worst = bests.iter().min_by(|a, b| a.1.total_cmp(b.1));
    let worst = worst.map(|(&port, _)| port).filter(|_| bests.len() > 2);
    let others = speeds
        .iter()
        .filter(|speed| Some(speed.from) != worst && Some(speed.to) != worst);

    let quartile = quantile(others.map(|speed| speed.value), 0.75);
    if quartile > 0.0 {
        quartile
    } else {
        usual(speeds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_pairs(adapters: u32, value: impl Fn(u32, u32) -> f64) -> Vec<Speed> {
        let mut speeds = Vec::new();
        for from in 0..adapters {
            for to in (0..adapters).filter(|&to| to != from) {
                speeds.push(Speed {
                    from: PortId(from),
                    to: PortId(to),
                    value: value(from, to),
                });
            }
        }
        speeds
    }

    #[test]
    fn the_sound_half_sets_the_standard() {
        let speeds = all_pairs(8, |from, to| if from.max(to) < 4 { 100.0 } else { 70.0 });

        assert_eq!(usual(&speeds), 100.0);
    }

    #[test]
    fn one_lucky_pair_does_not() {
        let speeds = all_pairs(3, |from, to| if from + 2 == to { 190.0 } else { 100.0 });

        assert_eq!(usual(&speeds), 100.0);
    }
}
