//! Whether applications' counters slowed while the fabric was congested: a correlation, and no more.

use fabtop_model::{Nanos, Subject, Window};
use serde::Serialize;
use std::collections::BTreeMap;

/// A rate during episodes below this share of the rate outside them is reported.
const SLOWED: f64 = 0.8;
const MOST_NAMES: usize = 1000;

/// For each counter's name, its rise in all processes together and the seconds that it was watched for.
#[derive(Clone, Default)]
pub struct Progress(BTreeMap<String, (f64, f64)>);

impl Progress {
    pub fn add(&mut self, other: &Progress) {
        for (name, (rise, seconds)) in &other.0 {
            if self.0.len() < MOST_NAMES || self.0.contains_key(name) {
                let total = self.0.entry(name.clone()).or_default();
                *total = (total.0 + rise, total.1 + seconds);
            }
        }
    }
}

#[derive(Default)]
pub struct Pace {
    /// Of the last window.
    pub latest: Progress,
    total: Progress,
    seen: BTreeMap<String, Nanos>,
}

#[derive(Serialize)]
pub struct Slowed {
    pub name: String,
    pub per_second_during: f64,
    pub per_second_otherwise: f64,
}

impl Pace {
    pub fn push(&mut self, window: &Window) {
        self.latest.0.clear();
        for owner in window
            .layout
            .owners
            .iter()
            .filter(|owner| matches!(owner.subject, Subject::Process(_)))
        {
            for (rise, counter) in owner
                .series()
                .filter_map(|(slot, counter)| Some((window.delta(slot)?, counter)))
                .filter(|(_, counter)| !counter.is_gauge())
            {
                self.latest
                    .0
                    .entry(counter.name.clone())
                    .or_insert((0.0, window.duration()))
                    .0 += rise as f64;
            }
        }
        self.total.add(&self.latest);
        self.seen.extend(
            self.latest
                .0
                .keys()
                .filter(|name| self.total.0.contains_key(*name))
                .map(|name| (name.clone(), window.end)),
        );
    }

    pub fn forget_before(&mut self, time: Nanos) {
        self.seen.retain(|_, seen| *seen >= time);
        self.total.0.retain(|name, _| self.seen.contains_key(name));
    }

    pub fn slowed(&self, during: &Progress) -> Vec<Slowed> {
        let compare = |(name, &(rise, seconds)): (&String, &(f64, f64))| {
            let &(all, watched) = self
                .total
                .0
                .get(name)
                .filter(|total| total.1 > seconds * 1.001)?;
            let (per_second_during, per_second_otherwise) =
                (rise / seconds, (all - rise) / (watched - seconds));
            (per_second_during < SLOWED * per_second_otherwise).then(|| Slowed {
                name: name.clone(),
                per_second_during,
                per_second_otherwise,
            })
        };
        during.0.iter().filter_map(compare).collect()
    }
}
