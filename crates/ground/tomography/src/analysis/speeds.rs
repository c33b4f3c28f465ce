//! Explains low bandwidth and high latency, each against like pairs.

use super::chance::Background;
use super::{Analysis, Fault, Level, Symptom, single_paths};
use crate::blame::{Observation, blame};
use crate::ceiling::is_software;
use crate::parts::{Part, one_way, round_trip};
use crate::samples::Sample;
use crate::usual::{
    Speed, is_scattered, median, middling, usual, usual_amid_scatter, usual_bandwidth,
};
use fabtop_model::{Latency, Topology};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// A pair below this share of the usual bandwidth is slow.
const SLOW: f64 = 0.8;

/// The same where busy processors scatter the results of devices in software.
const SLOW_AMID_SCATTER: f64 = 0.55;

/// Noise seldom takes a pair below this share of the usual speed.
pub(super) const VERY_SLOW: f64 = 0.55;

/// A latency is high at this many times that of paths of the same length.
const LATE: f64 = 2.0;

/// The same where lengths are not known. Five switches take about twice as long as one.
const LATE_AT_ANY_LENGTH: f64 = 3.0;

/// A latency that is fewer seconds than this above the usual is never high.
const MIN_EXTRA_LATENCY: f64 = 1e-6;

/// What like pairs' bandwidths are held to.
struct Standard {
    usual: f64,
    /// A pair below this share of the usual is slow.
    slow: f64,
}

impl Standard {
    /// In software, the best pairs may be merely those that had a processor to themselves.
    fn of(topology: &Topology, speeds: &[Speed]) -> Standard {
        if !are_in_software(topology, speeds) {
            let usual = usual_bandwidth(speeds);
            return Standard { usual, slow: SLOW };
        }

        let usual = usual(speeds);
        if is_scattered(speeds, usual) {
            return Standard {
                usual: middling(speeds),
                slow: SLOW_AMID_SCATTER,
            };
        }
        Standard { usual, slow: SLOW }
    }
}

fn are_in_software(topology: &Topology, speeds: &[Speed]) -> bool {
    speeds.iter().all(|speed| is_software(topology, speed.from))
}

pub(super) fn explain_bandwidths(topology: &Topology, samples: &[Sample], analysis: &mut Analysis) {
    let bandwidth = |sample: &Sample| sample.bandwidth.filter(|_| sample.failure.is_none());
    let mut observations = Vec::new();

    for (kind, members) in likes(samples, |sample| bandwidth(sample).map(|_| sample.kind)) {
        let speeds = speeds(samples, &members, bandwidth);
        let Standard { usual, slow } = Standard::of(topology, &speeds);
        let mut alone = Vec::new();

        for (&index, speed) in members.iter().zip(&speeds) {
            let share = if usual > 0.0 {
                speed.value / usual
            } else {
                1.0
            };
            observations.push(Observation {
                index,
                sample: &samples[index],
                share,
                usual,
                is_bad: share < slow,
            });

            if !samples[index].is_crowded && share >= slow {
                alone.push(speed.value);
            }
        }

        let level = Level {
            kind,
            usual,
            alone: (!alone.is_empty()).then(|| median(alone)),
            samples: members,
        };

        // Only a pair that runs alone can tell a slow fabric from an oversubscribed one.
        if level.is_far_below_line_rate() && level.alone.is_none() {
            let fastest = speeds.iter().max_by(|a, b| a.value.total_cmp(&b.value));
            let pair = fastest.map(|speed| (speed.from, speed.to));
            analysis.doubts.pairs.extend(pair);
        }
        analysis.levels.push(level);
    }

    let parts_of = |sample: &Sample| one_way(topology, sample.from, sample.to);
    let mut rest = convict(Symptom::Slow, observations, parts_of, analysis);

    // A link that loses packets loses acknowledgements too, which slows the other direction.
    drop_explained(topology, &mut rest, analysis);
    single_paths::explain(topology, &rest, analysis);
}

pub(super) fn explain_latencies(topology: &Topology, samples: &[Sample], analysis: &mut Analysis) {
    let speed = |sample: &Sample| Some(1.0 / sample.latency?.median);
    let kind = |sample: &Sample| {
        let length = sample.trunks.as_ref().map(Vec::len);
        let size = sample.latency?.size;
        Some((length, sample.kind.operation, size, sample.kind.ceiling))
    };

    let mut observations = Vec::new();
    for ((length, ..), members) in likes(samples, kind) {
        let speeds = speeds(samples, &members, speed);
        let usual = if are_in_software(topology, &speeds) {
            1.0 / usual(&speeds).min(usual_amid_scatter(&speeds))
        } else {
            1.0 / usual(&speeds)
        };
        let factor = length.map_or(LATE_AT_ANY_LENGTH, |_| LATE);
        let limit = (usual * factor).max(usual + MIN_EXTRA_LATENCY);

        for (index, speed) in members.into_iter().zip(speeds) {
            let latency = samples[index].latency;
            observations.push(Observation {
                index,
                sample: &samples[index],
                share: usual * speed.value,
                usual,
                is_bad: latency.is_some_and(|latency| is_late(latency, limit)),
            });
        }
    }

    // What is slow is often late too, and that is the same fault.
    drop_explained(topology, &mut observations, analysis);

    let parts_of = |sample: &Sample| round_trip(topology, sample.from, sample.to);
    convict(Symptom::Late, observations, parts_of, analysis);
}

/// Drops the bad results that met a known fault on their way there or back.
fn drop_explained(topology: &Topology, observations: &mut Vec<Observation>, analysis: &Analysis) {
    let blamed = analysis.faults.iter().flat_map(|fault| &fault.parts);
    let blamed: FxHashSet<Part> = blamed.map(|part| part.undirected(topology)).collect();

    observations.retain(|seen| {
        let parts = || round_trip(topology, seen.sample.from, seen.sample.to);
        !seen.is_bad || !parts().iter().any(|part| blamed.contains(part))
    });
}

/// A late path delays every message, while a busy processor lets a few through on time.
fn is_late(latency: Latency, limit: f64) -> bool {
    let is_steady = latency.min > limit.min(latency.median / 2.0);
    latency.median > limit && is_steady
}

/// The places of the samples that have a kind, by that kind.
fn likes<K: Ord>(
    samples: &[Sample],
    kind: impl Fn(&Sample) -> Option<K>,
) -> BTreeMap<K, Vec<usize>> {
    let mut likes: BTreeMap<K, Vec<usize>> = BTreeMap::new();

    for (index, sample) in samples.iter().enumerate() {
        if let Some(kind) = kind(sample) {
            likes.entry(kind).or_default().push(index);
        }
    }

    likes
}

fn speeds(
    samples: &[Sample],
    members: &[usize],
    value: impl Fn(&Sample) -> Option<f64>,
) -> Vec<Speed> {
    let speed = |&index: &usize| Speed {
        from: samples[index].from,
        to: samples[index].to,
        value: value(&samples[index]).unwrap_or_default(),
    };

    members.iter().map(speed).collect()
}

/// Makes a fault of each suspect that luck cannot excuse, and returns what no suspect explains.
fn convict<'a>(
    symptom: Symptom,
    mut observations: Vec<Observation<'a>>,
    parts_of: impl Fn(&Sample) -> Vec<Part>,
    analysis: &mut Analysis,
) -> Vec<Observation<'a>> {
    observations.sort_unstable_by_key(|seen| seen.index);
    let blame = blame(symptom, &observations, parts_of);
    let background = Background::new(&blame.rest);

    for suspect in blame.suspects {
        analysis.doubts.suspects.extend(&suspect.parts);

        let is_adapter = suspect.parts.iter().all(|part| part.adapter().is_some());
        if !background.rules_out_luck(&suspect.evidence, is_adapter) {
            analysis.unproven.extend(suspect.parts);
            continue;
        }

        let fault = Fault::new(symptom, suspect.parts, &suspect.evidence);
        if let [only] = fault.parts[..]
            && fault.share < VERY_SLOW
        {
            analysis.doubts.settled.insert(only);
        }
        analysis.faults.push(fault);
    }

    analysis.doubts.uncleared.extend(blame.uncleared);
    blame.rest
}
