//! Finds the fewest parts that explain the bad results.
//!
//! A good result clears all that it crossed. Of what is left, the part that explains the most is
//! taken first, and so on until nothing is left to explain.

use crate::analysis::Symptom;
use crate::parts::Part;
use crate::samples::Sample;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A result that nothing was in the way of counts as this many crowded ones.
const LONE_WEIGHT: usize = 4;

/// One good result outweighs fewer bad ones than this. Noise can lift a slow pair over the line.
pub(crate) const BAD_PER_GOOD: usize = 3;

/// No noise lifts a slow pair to this share of the usual.
const BEYOND_DOUBT: f64 = 0.95;

/// A path whose usual bandwidth is this share of another's asks as much of the parts on it.
const LIKE_DEMAND: f64 = 0.8;

/// One sample, judged for one symptom.
#[derive(Clone, Copy)]
pub(crate) struct Observation<'a> {
    /// Its place among the samples.
    pub index: usize,
    pub sample: &'a Sample,
    /// Its share of the usual speed. A failure has none.
    pub share: f64,
    /// The usual bandwidth or latency.
    pub usual: f64,
    pub is_bad: bool,
}

/// Parts that explain the same bad results, so that these cannot tell them apart.
pub(crate) struct Suspect<'a> {
    pub parts: Vec<Part>,
    /// The bad results that no earlier suspect explains.
    pub evidence: Vec<Observation<'a>>,
}

#[derive(Default)]
pub(crate) struct Blame<'a> {
    pub suspects: Vec<Suspect<'a>>,
    /// Every part that a bad result crossed and that nothing has cleared.
    pub uncleared: Vec<Part>,
    /// The results, good and bad, that no suspect explains.
    pub rest: Vec<Observation<'a>>,
}

/// The results that crossed one part.
#[derive(Default)]
struct Record {
    /// Places among the observations, in the order of the rounds.
    bad: Vec<usize>,
    lone_bad: usize,
    first_bad_round: u32,
    /// The lowest usual value among the bad results.
    least_usual: f64,
    good: usize,
    good_since_bad: usize,
    best_share: f64,
}

impl Record {
    fn is_cleared(&self, symptom: Symptom) -> bool {
        match symptom {
            Symptom::Slow | Symptom::Late => {
                self.good * BAD_PER_GOOD > self.lone_bad || self.best_share >= BEYOND_DOUBT
            }
            // A link may be cut while the probe runs.
            Symptom::Unreachable => self.good_since_bad > 0,
            // These come and go, so a good result proves nothing.
            Symptom::Corrupt | Symptom::Refused => false,
        }
    }
}

pub(crate) fn blame<'a>(
    symptom: Symptom,
    observations: &[Observation<'a>],
    parts_of: impl Fn(&Sample) -> Vec<Part>,
) -> Blame<'a> {
    let mut records = records(symptom, observations, &parts_of);
    records.retain(|_, record| !record.is_cleared(symptom));

    let mut is_explained = vec![false; observations.len()];
    let weight = |places: &[usize]| -> usize {
        let weigh = |&place: &usize| {
            let is_crowded = observations[place].sample.is_crowded;
            if is_crowded { 1 } else { LONE_WEIGHT }
        };
        places.iter().map(weigh).sum()
    };

    let mut queue: BinaryHeap<_> = records
        .iter()
        .map(|(&part, record)| (weight(&record.bad), Reverse(part)))
        .collect();

    let mut suspects = Vec::new();
    while let Some((earlier_weight, Reverse(part))) = queue.pop() {
        let mut places = records[&part].bad.clone();
        places.retain(|&place| !is_explained[place]);
        if places.is_empty() {
            continue;
        }

        // Weights only fall, so one that is still right is the greatest.
        if weight(&places) < earlier_weight {
            queue.push((weight(&places), Reverse(part)));
            continue;
        }

        let mut parts = parts_of(observations[places[0]].sample);
        parts.retain(|rival| {
            let explains_all = |record: &Record| {
                let mut places = places.iter();
                places.all(|place| record.bad.binary_search(place).is_ok())
            };
            records.get(rival).is_some_and(explains_all)
        });
        prefer(&mut parts, |part| part.switch().is_none());
        prefer(&mut parts, |part| records[part].good == 0);
        if parts
            .iter()
            .all(|part| part.switch() == parts[0].switch() && part.switch().is_some())
        {
            parts.sort_unstable();
            parts.truncate(1);
        }

        let mut evidence = Vec::new();
        for place in places {
            is_explained[place] = true;
            evidence.push(observations[place]);
        }
        suspects.push(Suspect { parts, evidence });
    }

    let mut uncleared: Vec<Part> = records.into_keys().collect();
    uncleared.sort_unstable();

    let rest = (0..observations.len()).filter(|&place| !is_explained[place]);
    Blame {
        suspects,
        uncleared,
        rest: rest.map(|place| observations[place]).collect(),
    }
}

/// Keeps only the parts that pass the test, if any does.
fn prefer(parts: &mut Vec<Part>, test: impl Fn(&Part) -> bool) {
    if parts.iter().any(&test) {
        parts.retain(test);
    }
}

/// The record of each part that a bad result crossed.
fn records(
    symptom: Symptom,
    observations: &[Observation],
    parts_of: &impl Fn(&Sample) -> Vec<Part>,
) -> FxHashMap<Part, Record> {
    let mut records: FxHashMap<Part, Record> = FxHashMap::default();

    for (place, seen) in observations.iter().enumerate() {
        if !seen.is_bad {
            continue;
        }

        for part in parts_of(seen.sample) {
            let record = records.entry(part).or_insert_with(|| Record {
                first_bad_round: seen.sample.round,
                least_usual: seen.usual,
                ..Record::default()
            });
            record.bad.push(place);
            record.least_usual = record.least_usual.min(seen.usual);
            record.lone_bad += usize::from(!seen.sample.is_crowded);
        }
    }

    if records.is_empty() {
        return records;
    }

    for seen in observations.iter().filter(|seen| !seen.is_bad) {
        for part in parts_of(seen.sample) {
            if let Some(record) = records.get_mut(&part) {
                // Keeping up with a slower partner does not show that a part reaches its own rate.
                if symptom == Symptom::Slow && seen.usual < LIKE_DEMAND * record.least_usual {
                    continue;
                }

                record.good += 1;
                record.good_since_bad += usize::from(seen.sample.round > record.first_bad_round);
                record.best_share = record.best_share.max(seen.share);
            }
        }
    }

    records
}
