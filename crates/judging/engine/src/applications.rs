//! Each counter of applications over all processes.

use fabtop_model::{Counter, Subject, Window};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The most counters that are told of.
pub(crate) const MAX_APP_COUNTERS: usize = 200;

/// One process's rate or level.
#[derive(Clone, Debug, PartialEq)]
pub struct Extreme {
    /// The process's name, safe for a terminal.
    pub process: String,
    /// The rate or the level.
    pub value: f64,
}

/// How the processes that have a counter differed in one window.
#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    /// How many processes had a value.
    pub processes: usize,
    /// The sum of their values.
    pub sum: f64,
    /// The process with the lowest value.
    pub lowest: Extreme,
    /// The process with the highest value.
    pub highest: Extreme,
}

#[derive(Clone, Copy)]
struct OwnersValue {
    owner: usize,
    value: f64,
}

struct Tally {
    processes: usize,
    sum: f64,
    lowest: OwnersValue,
    highest: OwnersValue,
}

impl Tally {
    fn starting_at(first: OwnersValue) -> Tally {
        Tally {
            processes: 1,
            sum: first.value,
            lowest: first,
            highest: first,
        }
    }

    fn add(&mut self, next: OwnersValue) {
        self.processes += 1;
        self.sum += next.value;

        if next.value < self.lowest.value {
            self.lowest = next;
        }
        if next.value > self.highest.value {
            self.highest = next;
        }
    }

    fn finish(self, window: &Window) -> Spread {
        let layout = &window.layout;
        let named = |OwnersValue { owner, value }| Extreme {
            process: layout.label(&layout.owners[owner]),
            value,
        };

        Spread {
            processes: self.processes,
            sum: self.sum,
            lowest: named(self.lowest),
            highest: named(self.highest),
        }
    }
}

/// The spread of each gauge, and of each counter's rate, whose name ends in `/s`.
pub(crate) fn spreads(window: &Window) -> BTreeMap<String, Spread> {
    let mut tallies = FxHashMap::<(&str, &str), Tally>::default();

    for (owner, series) in window.layout.owners.iter().enumerate() {
        if !matches!(series.subject, Subject::Process(_)) {
            continue;
        }

        for (slot, counter) in series.series() {
            let value = if counter.is_gauge() {
                window.delta(slot).map(|raw| counter.value(raw))
            } else {
                window.rate(owner, slot - series.first)
            };
            let Some(value) = value.map(|value| OwnersValue { owner, value }) else {
                continue;
            };

            let name = (counter.name.as_str(), rate_suffix(counter));
            if let Some(tally) = tallies.get_mut(&name) {
                tally.add(value);
            } else if tallies.len() < MAX_APP_COUNTERS {
                tallies.insert(name, Tally::starting_at(value));
            }
        }
    }

    let mut spreads = BTreeMap::new();
    for ((name, suffix), tally) in tallies {
        spreads.insert(format!("{name}{suffix}"), tally.finish(window));
    }
    spreads
}

/// The sum of each of those.
pub(crate) fn sums(spreads: &BTreeMap<String, Spread>) -> BTreeMap<String, f64> {
    let sum_of = |(name, spread): (&String, &Spread)| (name.clone(), spread.sum);
    spreads.iter().map(sum_of).collect()
}

/// What follows the name and the unit of a counter that is shown as a rate.
pub fn rate_suffix(counter: &Counter) -> &'static str {
    if counter.is_gauge() { "" } else { "/s" }
}
