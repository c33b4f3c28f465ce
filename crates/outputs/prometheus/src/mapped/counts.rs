//! From an interface's stored series to counts whose differences are true.

use super::rules::Rule;
use crate::read_back::series::Sample;
use fabtop_model::{Counter, Unit};
use std::collections::{BTreeMap, BTreeSet};

/// No link carries more, so a wrap that would need it was a reset.
const MAX_BYTES_PER_SECOND: f64 = 400e9;

/// Some chips add up the time that pause frames ask for, which can exceed the time that passes.
const MAX_SECONDS_PER_SECOND: f64 = 4.0;

/// A series that falls this often, and in this share of its steps, shows a level.
const MIN_FALLS_OF_GAUGE: usize = 3;
const MIN_FALLING_SHARE_OF_GAUGE: f64 = 0.2;

/// A series that a rule takes.
pub(super) struct Candidate<'a> {
    pub rule: &'a Rule,
    pub samples: Vec<Sample>,
}

/// A counter's values in its unit, in the order of time. A count falls only where it was reset.
pub(super) struct Count {
    pub counter: Counter,
    pub samples: Vec<Sample>,
}

/// Why a counter's series cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(super) enum Doubt {
    #[error("it rises and falls; map a counter, and not a gauge or a rate")]
    IsGauge,
    #[error("several series with different values fit it; tell them apart with `select`")]
    IsAmbiguous,
    #[error(
        "it counts far more time than passes; set its `scale` to the seconds that 1 stands for"
    )]
    OutrunsTime,
}

/// One count for each counter, and the rules whose series could not be used.
pub(super) fn clean(candidates: Vec<Candidate<'_>>) -> (Vec<Count>, Vec<(Doubt, &Rule)>) {
    let mut by_counter = BTreeMap::<&str, Vec<Candidate>>::new();
    for mut candidate in candidates {
        let counter = &candidate.rule.counter;
        let is_possible = |value: f64| value.is_finite() && (value >= 0.0 || counter.is_gauge());

        candidate.samples.retain(|sample| is_possible(sample.value));
        if !candidate.samples.is_empty() {
            by_counter.entry(&counter.name).or_default().push(candidate);
        }
    }

    let mut chosen = Vec::new();
    let mut doubts = Vec::new();

    for mut rivals in by_counter.into_values() {
        rivals.sort_by_key(|rival| (rival.rule.rank, std::cmp::Reverse(rival.samples.len())));
        let rule = rivals[0].rule;

        match join(rivals) {
            None => doubts.push((Doubt::IsAmbiguous, rule)),
            Some(samples) if rule.counter.is_gauge() => chosen.push(Candidate { rule, samples }),
            Some(samples) if shows_a_level(rule, &samples) => doubts.push((Doubt::IsGauge, rule)),
            Some(samples) => {
                let samples = without_dips(&samples);

                if outruns_time(rule, &samples) {
                    doubts.push((Doubt::OutrunsTime, rule));
                } else {
                    chosen.push(Candidate { rule, samples });
                }
            }
        }
    }

    let resets = resets(&chosen);
    let counts = chosen.into_iter().map(|series| unwrapped(series, &resets));
    (counts.collect(), doubts)
}

/// Joins the series of one counter, of which the best is first. It is `None` if they disagree.
///
/// A series ends and another begins when a label such as the port's description changes. Two jobs
/// may also scrape one switch, but their samples need not rise when interleaved, so one is read.
fn join(rivals: Vec<Candidate>) -> Option<Vec<Sample>> {
    let best_rank = rivals.first()?.rule.rank;
    let mut pieces = BTreeMap::<i64, Vec<Sample>>::new();

    for Candidate { rule, mut samples } in rivals {
        if rule.rank != best_rank {
            break;
        }

        let last = samples.last()?.millis;
        let earlier = pieces.range(..=last).next_back().map(|(_, piece)| piece);

        if let Some(piece) = earlier {
            if !rule.counter.is_gauge() && !agree(piece, &samples) {
                return None;
            }

            let end = piece.last()?.millis;
            samples.retain(|sample| sample.millis > end);
        }
        if let Some(first) = samples.first() {
            pieces.insert(first.millis, samples);
        }
    }

    Some(pieces.into_values().flatten().collect())
}

/// Whether `other` stays within the values that `series` has about the same time.
fn agree(series: &[Sample], other: &[Sample]) -> bool {
    let mut compared = 0;
    let mut outside = 0;

    for sample in other {
        let next = series.partition_point(|known| known.millis <= sample.millis);
        if next == 0 || next == series.len() {
            continue;
        }

        // An agent's cache may make either of them a little late.
        let around = &series[next.saturating_sub(2)..series.len().min(next + 2)];
        let is_above_one = around.iter().any(|known| known.value <= sample.value);
        let is_below_one = around.iter().any(|known| known.value >= sample.value);

        compared += 1;
        outside += usize::from(!is_above_one || !is_below_one);
    }

    outside * 2 <= compared
}

fn shows_a_level(rule: &Rule, samples: &[Sample]) -> bool {
    let is_fall = |pair: &&[Sample]| pair[1].value < pair[0].value && !could_wrap(rule, pair);
    let falls = samples.windows(2).filter(is_fall).count();

    falls >= MIN_FALLS_OF_GAUGE && falls as f64 >= samples.len() as f64 * MIN_FALLING_SHARE_OF_GAUGE
}

/// Whether a duration rises faster than it can, as one in the wrong unit does.
///
/// One step may be a replaced device's. A cache makes many steps too steep, but not the whole.
fn outruns_time(rule: &Rule, samples: &[Sample]) -> bool {
    let is_too_steep = |from: &Sample, to: &Sample| {
        let seconds = (to.millis - from.millis) as f64 / 1e3;
        (to.value - from.value) * rule.scale > MAX_SECONDS_PER_SECOND * seconds
    };
    let [first, .., last] = samples else {
        return false;
    };

    let steps = samples.windows(2);
    rule.counter.unit == Unit::Seconds
        && is_too_steep(first, last)
        && steps
            .filter(|pair| is_too_steep(&pair[0], &pair[1]))
            .count()
            > 1
}

/// Leaves out each sample that is below both of its neighbours, as the 0 of a failed read is.
fn without_dips(samples: &[Sample]) -> Vec<Sample> {
    let mut kept: Vec<Sample> = Vec::new();

    for (index, sample) in samples.iter().enumerate() {
        let is_dip = kept
            .last()
            .zip(samples.get(index + 1))
            .is_some_and(|(before, after)| {
                sample.value < before.value && before.value <= after.value
            });

        if !is_dip {
            kept.push(*sample);
        }
    }

    kept
}

/// Whether the counter could have got from one sample to the lower next one by passing its top.
fn could_wrap(rule: &Rule, pair: &[Sample]) -> bool {
    let Some(top) = rule.wraps_at else {
        return false;
    };

    let rise = top - pair[0].value + pair[1].value;
    let seconds = (pair[1].millis - pair[0].millis) as f64 / 1e3;
    let max_rate = match rule.counter.unit {
        Unit::Seconds => MAX_SECONDS_PER_SECOND,
        _ => MAX_BYTES_PER_SECOND,
    };

    pair[0].value < top && rise < top / 4.0 && rise * rule.scale <= max_rate * seconds
}

/// The times at which any of a port's counts fell, and cannot have wrapped.
fn resets(all_series: &[Candidate]) -> BTreeSet<i64> {
    let mut times = BTreeSet::new();

    for Candidate { rule, samples } in all_series {
        for pair in samples.windows(2) {
            let fell = pair[1].value < pair[0].value && !rule.counter.is_gauge();
            if fell && !could_wrap(rule, pair) {
                times.insert(pair[1].millis);
            }
        }
    }

    times
}

/// Scales a series, and lets it count on through its wraps.
fn unwrapped(Candidate { rule, samples }: Candidate, resets: &BTreeSet<i64>) -> Count {
    let mut wrapped = 0.0;
    let mut scaled = Vec::new();

    for (index, &Sample { millis, value }) in samples.iter().enumerate() {
        if index > 0 && value < samples[index - 1].value {
            // A port's counters are cleared together, so one that cannot have wrapped speaks for all.
            let is_wrap = !rule.counter.is_gauge() && !resets.contains(&millis);

            wrapped = match rule.wraps_at {
                Some(top) if is_wrap => wrapped + top,
                _ => 0.0,
            };
        }

        let value = (wrapped + value) * rule.scale;
        scaled.push(Sample { millis, value });
    }

    Count {
        counter: rule.counter.clone(),
        samples: scaled,
    }
}

/// Leaves out the scrapes in which none of a switch's counts had changed.
///
/// A switch always counts something, if only LLDP. So such a scrape repeats an earlier reading from
/// a cache, and would show first an idle switch and then an impossible rate.
pub(super) fn drop_repeated_scrapes(mut counts: Vec<&mut Count>) {
    let mut compared = BTreeSet::new();
    let mut fresh = BTreeSet::new();
    let mut first = i64::MAX;

    for count in &counts {
        for pair in count.samples.windows(2) {
            first = first.min(pair[0].millis);
            compared.insert(pair[1].millis);

            if pair[0].value != pair[1].value {
                fresh.insert(pair[1].millis);
            }
        }
    }

    let mut repeated: BTreeSet<i64> = compared.difference(&fresh).copied().collect();

    // Where scrapes repeat, the span's first may do so too.
    let repeats_midway = repeated
        .first()
        .is_some_and(|time| Some(time) < fresh.last());
    if repeats_midway && fresh.len() > 1 {
        repeated.insert(first);
    }

    for count in &mut counts {
        count
            .samples
            .retain(|sample| !repeated.contains(&sample.millis));
    }
}
