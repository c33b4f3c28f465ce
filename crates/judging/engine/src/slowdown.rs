//! Whether applications' counters slowed while the fabric was congested.
//!
//! This is a correlation, and no more.

use fabtop_model::text::{duration, listed, percent, printable};
use fabtop_model::{Finding, Layout, Nanos, Subject, Window};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A counter has slowed if its rate during episodes is below this share of its rate outside them.
const SLOWED: f64 = 0.8;

/// Counters of further names are not followed.
const MAX_NAMES: usize = 1000;

/// What the counters of one name did, in all processes together.
#[derive(Clone, Copy, Default)]
struct Rise {
    count: f64,
    seconds: f64,
    last_seen: Nanos,
}

/// What applications' counters did over some windows, by name.
#[derive(Clone, Default)]
pub(crate) struct Progress(BTreeMap<Arc<str>, Rise>);

#[derive(Debug, PartialEq, Serialize)]
struct SlowedCounter {
    name: String,
    per_second_during: f64,
    per_second_otherwise: f64,
}

/// The names of a layout's application counters. A thousand ranks share a few dozen.
#[derive(Default)]
pub(crate) struct CounterNames {
    layout: Arc<Layout>,
    names: Vec<Arc<str>>,
    /// Each slot that holds a count, with the index of its name.
    slots: Vec<(usize, usize)>,
}

impl CounterNames {
    fn follow(&mut self, layout: &Arc<Layout>) {
        if Arc::ptr_eq(&self.layout, layout) {
            return;
        }

        self.layout = layout.clone();
        self.names.clear();
        self.slots.clear();
        let mut indices: BTreeMap<&str, usize> = BTreeMap::new();

        for owner in &layout.owners {
            if !matches!(owner.subject, Subject::Process(_)) {
                continue;
            }

            for (slot, counter) in owner.series().filter(|(_, counter)| !counter.is_gauge()) {
                let index = *indices.entry(&counter.name).or_insert_with(|| {
                    self.names.push(counter.name.as_str().into());
                    self.names.len() - 1
                });
                self.slots.push((slot, index));
            }
        }
    }
}

impl Progress {
    /// The progress during one window.
    pub fn of(window: &Window, names: &mut CounterNames) -> Progress {
        names.follow(&window.layout);
        let mut counts = vec![None; names.names.len()];

        for &(slot, name) in &names.slots {
            if let Some(delta) = window.delta(slot) {
                *counts[name].get_or_insert(0.0) += delta as f64;
            }
        }

        let mut rises = BTreeMap::new();
        for (name, count) in names.names.iter().zip(counts) {
            if let Some(count) = count {
                let rise = Rise {
                    count,
                    seconds: window.duration(),
                    last_seen: window.end,
                };
                rises.insert(name.clone(), rise);
            }
        }

        Progress(rises)
    }

    /// Adds the progress of later windows.
    pub fn add(&mut self, later: &Progress) {
        for (name, rise) in &later.0 {
            if self.0.len() >= MAX_NAMES && !self.0.contains_key(name) {
                continue;
            }

            let total = self.0.entry(name.clone()).or_default();
            total.count += rise.count;
            total.seconds += rise.seconds;
            total.last_seen = rise.last_seen;
        }
    }

    /// Drops the counters that no process has had since `time`.
    pub fn forget_before(&mut self, time: Nanos) {
        self.0.retain(|_, rise| rise.last_seen >= time);
    }

    /// The counters that were slower in this part of `whole` than in the rest of it.
    fn slowed_within(&self, whole: &Progress) -> Vec<SlowedCounter> {
        let mut slowed = Vec::new();

        for (name, during) in &self.0 {
            let Some(total) = whole.0.get(name) else {
                continue;
            };

            // With next to no time outside the episodes, there is nothing to compare with.
            let other_seconds = total.seconds - during.seconds;
            if other_seconds <= 0.001 * during.seconds {
                continue;
            }

            let per_second_during = during.count / during.seconds;
            let per_second_otherwise = (total.count - during.count) / other_seconds;
            if per_second_during < SLOWED * per_second_otherwise {
                slowed.push(SlowedCounter {
                    name: name.to_string(),
                    per_second_during,
                    per_second_otherwise,
                });
            }
        }

        slowed
    }
}

/// Tells in a finding which counters slowed `during` its episodes.
pub(crate) fn annotate(finding: &mut Finding, during: &Progress, whole: &Progress) {
    let slowed = during.slowed_within(whole);

    if !slowed.is_empty() {
        let episodes = finding.episodes.iter();
        let seconds: f64 = episodes.map(|episode| episode.span.seconds()).sum();

        let changes = slowed.iter().map(|counter| {
            let share = counter.per_second_during / counter.per_second_otherwise;
            format!("{} to {}", printable(&counter.name), percent(share))
        });
        finding.details.push(format!(
            "In those {}, application counters slowed (a correlation only): {}.",
            duration(seconds),
            listed(changes, 4)
        ));
    }

    let evidence = serde_json::to_value(slowed).unwrap_or_default();
    finding.evidence.insert("slowed_counters".into(), evidence);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(count: f64, seconds: f64) -> Progress {
        let rise = Rise {
            count,
            seconds,
            last_seen: 0,
        };
        Progress(BTreeMap::from([("steps".into(), rise)]))
    }

    #[test]
    fn a_rate_during_episodes_is_compared_with_the_rate_outside_them() {
        let slowed = steps(20.0, 2.0).slowed_within(&steps(820.0, 10.0));

        assert_eq!(slowed[0].per_second_during, 10.0);
        assert_eq!(slowed[0].per_second_otherwise, 100.0);
    }

    #[test]
    fn a_steady_counter_and_one_that_is_always_congested_are_not_named() {
        assert_eq!(steps(190.0, 2.0).slowed_within(&steps(990.0, 10.0)), []);
        assert_eq!(steps(20.0, 2.0).slowed_within(&steps(20.0, 2.0)), []);
    }
}
