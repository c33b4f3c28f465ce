//! Explains the pairs that were unreachable, refused or corrupt.

use super::{Analysis, Fault, Symptom};
use crate::blame::{Observation, Suspect, blame};
use crate::parts::{Part, round_trip};
use crate::samples::Sample;
use fabtop_model::{PairFailure, PortId, Topology};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn explain(topology: &Topology, samples: &[Sample], analysis: &mut Analysis) {
    for failure in [
        PairFailure::Corrupt,
        PairFailure::Unreachable,
        PairFailure::Refused,
    ] {
        if samples.iter().any(|sample| sample.failure == Some(failure)) {
            explain_one(topology, samples, failure, analysis);
        }
    }
}

fn explain_one(
    topology: &Topology,
    samples: &[Sample],
    failure: PairFailure,
    analysis: &mut Analysis,
) {
    let symptom = match failure {
        PairFailure::Corrupt => Symptom::Corrupt,
        PairFailure::Unreachable => Symptom::Unreachable,
        PairFailure::Refused => Symptom::Refused,
    };

    let mut observations = Vec::new();
    let mut working = FxHashSet::default();
    for (index, sample) in samples.iter().enumerate() {
        if sample.failure.is_none() {
            working.extend([sample.from, sample.to]);
        } else if sample.failure != Some(failure) {
            continue;
        }

        observations.push(Observation {
            index,
            sample,
            share: 0.0,
            usual: 0.0,
            is_bad: sample.failure.is_some(),
        });
    }

    // Links have checksums and refuse nothing, so only silence can be their fault.
    let blame = blame(symptom, &observations, |sample| match symptom {
        Symptom::Unreachable => round_trip(topology, sample.from, sample.to),
        _ => vec![Part::Adapter(sample.from), Part::Adapter(sample.to)],
    });

    let mut unplaced = blame.rest;
    unplaced.retain(|seen| seen.is_bad);

    for suspect in blame.suspects {
        analysis.doubts.suspects.extend(&suspect.parts);

        if !failed_with_working_partners(&suspect, &working) {
            unplaced.extend(suspect.evidence);
            continue;
        }

        if let [only] = suspect.parts[..] {
            analysis.doubts.settled.insert(only);
        }
        let fault = Fault::new(symptom, suspect.parts, &suspect.evidence);
        analysis.faults.push(fault);
    }
    analysis.doubts.uncleared.extend(blame.uncleared);

    if symptom == Symptom::Unreachable {
        analysis.passing_failures = forgive_passing(samples, &mut unplaced);
    }

    if !unplaced.is_empty() {
        let pairs = unplaced.iter().map(|seen| ends(seen.sample));
        analysis.doubts.pairs.extend(pairs);
        analysis
            .faults
            .push(Fault::new(symptom, Vec::new(), &unplaced));
    }
}

/// A failure tells against a part only if it came again, and the other end works with others.
fn failed_with_working_partners(suspect: &Suspect, working: &FxHashSet<PortId>) -> bool {
    let first_round = suspect.evidence[0].sample.round;
    let mut samples = suspect.evidence.iter().map(|seen| seen.sample);
    let came_again = samples.clone().any(|sample| sample.round != first_round);

    let vouches = |port| working.contains(&port) && !suspect.parts.contains(&Part::Adapter(port));
    came_again && samples.any(|sample| vouches(sample.from) || vouches(sample.to))
}

fn ends(sample: &Sample) -> (PortId, PortId) {
    (sample.from, sample.to)
}

/// Takes out the failures of pairs that failed once and worked later, and counts them.
fn forgive_passing(samples: &[Sample], failures: &mut Vec<Observation>) -> usize {
    let mut times_failed: FxHashMap<_, usize> = FxHashMap::default();
    for seen in failures.iter() {
        *times_failed.entry(ends(seen.sample)).or_default() += 1;
    }

    let mut last_worked = FxHashMap::default();
    for sample in samples.iter().filter(|sample| sample.failure.is_none()) {
        last_worked.insert(ends(sample), sample.round);
    }

    let before = failures.len();
    failures.retain(|seen| {
        let pair = ends(seen.sample);
        times_failed[&pair] > 1 || last_worked.get(&pair) <= Some(&seen.sample.round)
    });

    before - failures.len()
}
