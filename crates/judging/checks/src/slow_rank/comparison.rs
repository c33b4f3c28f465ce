//! Comparing a job's ranks over one slice of time.
//!
//! The counters do not say who is in which communicator. But ranks that wait for each other make
//! the same number of steps, so only those are compared.

use super::rank::{MIN_STEPS, Rank, Totals};
use super::steps::{Steps, are_alike};
use fabtop_model::Span;
use fabtop_model::amounts::median;
use rustc_hash::FxHashMap;

/// A rank that has made this share more steps than is usual, and one, holds nobody up.
const AHEAD: f64 = 0.02;

/// A slice in which a rank costs less than this share of the time says nothing against it.
const MIN_LOSS: f64 = 0.05;

/// Ranks that pass messages are even if their waits and ends lie within this share of a slice.
const EVEN: f64 = 0.1;

/// How clearly stragglers must differ from the other ranks.
struct Contrast {
    /// They wait no more than this share of the usual time.
    max_wait: f64,
    /// No rank lies in this share of the range from the least wait to the usual one.
    min_gap: f64,
    /// They are no more than this share of the ranks.
    max_share: f64,
}

/// Where the waits are mostly for the stragglers, these wait far less.
const STARK: Contrast = Contrast {
    max_wait: 0.5,
    min_gap: 0.4,
    max_share: 0.5,
};

/// Where much of the time goes into transfers, all ranks wait long, so the others must agree.
const FINE: Contrast = Contrast {
    max_wait: 0.8,
    min_gap: 0.75,
    max_share: 0.25,
};

/// How a job's ranks fared in one slice.
pub struct Comparison {
    pub standings: Vec<Standing>,
    /// A straggler could not have hidden in it.
    pub is_conclusive: bool,
}

/// How one rank fared in one slice.
pub struct Standing {
    /// Its index among the job's ranks.
    pub index: usize,
    /// The time that was compared.
    pub span: Span,
    /// Its length for a usual rank. Hosts are read out of phase, so the spans of slices overlap.
    pub seconds: f64,
    /// How many ranks were.
    pub compared: usize,
    /// The seconds for which it waited.
    pub waited: f64,
    /// The seconds for which a usual rank did.
    pub usual: f64,
    /// The bytes that it sent.
    pub sent: f64,
    /// Whether the others waited for it.
    pub lags: bool,
    /// The seconds for which they waited for it as a root, which are not held against it.
    pub excused: f64,
}

/// A rank that made steps in the slice.
struct Member<'a> {
    index: usize,
    rank: &'a Rank,
    totals: Totals,
    steps: f64,
}

/// Compares the ranks, or returns `None` if none has made enough steps yet.
pub fn compare(ranks: &[Rank]) -> Option<Comparison> {
    let measure = Steps::of_slice(ranks)?;

    let mut members = Vec::with_capacity(ranks.len());
    for (index, rank) in ranks.iter().enumerate() {
        let totals = rank.in_slice();
        let steps = measure.among(&totals);

        if steps >= MIN_STEPS - 1.0 {
            members.push(Member {
                index,
                rank,
                totals,
                steps,
            });
        }
    }

    members.sort_by(|a, b| {
        let by_part = a.rank.joins_collectives().cmp(&b.rank.joins_collectives());
        by_part.then(a.steps.total_cmp(&b.steps))
    });

    let mut standings = Vec::new();
    for in_step in members.chunk_by(are_in_step) {
        for cohort in launches(in_step) {
            if cohort.len() > 1 {
                standings.extend(compare_cohort(&cohort));
            }
        }
    }

    // Single messages do not hold all ranks together, so a straggler may not stand apart in them.
    let is_conclusive = if measure == Steps::Receives {
        are_even(ranks)
    } else {
        !standings.is_empty()
    };

    Some(Comparison {
        standings,
        is_conclusive,
    })
}

/// Whether all ranks waited and took about equally long.
fn are_even(ranks: &[Rank]) -> bool {
    let range = |figure: fn(&Rank) -> f64| {
        let least = ranks.iter().map(figure).fold(f64::INFINITY, f64::min);
        ranks.iter().map(figure).fold(0.0, f64::max) - least
    };

    let longest = ranks.iter().map(Rank::seconds_in_slice).fold(0.0, f64::max);
    let waits = range(|rank| rank.in_slice().waited);
    let lengths = range(Rank::seconds_in_slice);

    waits.max(lengths) <= EVEN * longest
}

fn are_in_step(fewer: &Member, more: &Member) -> bool {
    fewer.rank.joins_collectives() == more.rank.joins_collectives()
        && are_alike(fewer.steps, more.steps)
}

/// Parts the launches that ran side by side. Each has each rank's number once.
fn launches<'a>(members: &'a [Member<'a>]) -> Vec<Vec<&'a Member<'a>>> {
    // Ranks are listed in the order in which they started.
    let mut in_order: Vec<&Member> = members.iter().collect();
    in_order.sort_unstable_by_key(|member| member.index);

    let mut launches: Vec<Vec<&Member>> = Vec::new();
    let mut times_seen: FxHashMap<u32, usize> = FxHashMap::default();
    times_seen.reserve(members.len());

    for member in in_order {
        let launch = times_seen.entry(member.rank.number).or_default();
        if *launch == launches.len() {
            launches.push(Vec::new());
        }

        launches[*launch].push(member);
        *launch += 1;
    }

    launches
}

fn compare_cohort(cohort: &[&Member]) -> Vec<Standing> {
    let usual_of = |figure: fn(&Member) -> f64| {
        let figures = cohort.iter().map(|member| figure(member));
        median(figures).unwrap_or(0.0)
    };

    let usual_steps = usual_of(|member| member.steps);
    let usual_for_roots = usual_of(|member| member.totals.waited_for_roots);
    let span = Span {
        start: cohort.iter().map(|one| one.rank.since).min().unwrap_or(0),
        end: cohort
            .iter()
            .map(|one| one.rank.last_active)
            .max()
            .unwrap_or(0),
    };

    let seconds = usual_of(|member| member.rank.seconds_in_slice());

    let mut standings = Vec::with_capacity(cohort.len());
    for member in cohort {
        let totals = &member.totals;

        // A root has nobody to wait for, and often reads what it then hands out.
        let mut excused = 0.0;
        if totals.sent_as_root > 0.0 {
            excused = (usual_for_roots - totals.waited_for_roots).max(0.0);
        }

        // A rank that was read just before a call returned lacks the whole of that call's time.
        let completion = (usual_steps / member.steps).max(1.0);

        standings.push(Standing {
            index: member.index,
            span,
            seconds,
            compared: cohort.len(),
            waited: (totals.waited + totals.waited_for_roots) * completion + excused,
            usual: 0.0,
            sent: totals.sent,
            lags: false,
            excused,
        });
    }

    let mut waits: Vec<f64> = standings.iter().map(|standing| standing.waited).collect();
    waits.sort_unstable_by(f64::total_cmp);
    let usual = waits[waits.len() / 2];
    let limit = longest_wait_of_stragglers(&waits);

    for (standing, member) in standings.iter_mut().zip(cohort) {
        let is_ahead = member.steps > usual_steps * (1.0 + AHEAD) + 1.0;
        let costs_time = seconds > 0.0 && usual - standing.waited >= MIN_LOSS * seconds;

        // Threads may wait side by side, but no job loses more time than passes.
        standing.usual = usual.min(standing.waited + seconds);
        standing.lags = Some(standing.waited) <= limit && costs_time && !is_ahead;
    }

    standings
}

/// Of at least two waits in rising order, the longest that stands apart below the others.
fn longest_wait_of_stragglers(waits: &[f64]) -> Option<f64> {
    let middle = waits.len() / 2;
    let usual = waits[middle];
    let range = usual - waits[0];

    for stragglers in (1..=middle).rev() {
        let longest = waits[stragglers - 1];
        let gap = waits[stragglers] - longest;

        let shows = |contrast: &Contrast| {
            longest <= contrast.max_wait * usual
                && gap >= contrast.min_gap * range
                && stragglers as f64 <= contrast.max_share * waits.len() as f64
        };
        if shows(&STARK) || shows(&FINE) {
            return Some(longest);
        }
    }

    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stragglers_stand_apart_below_the_others() {
        let limit = longest_wait_of_stragglers;

        assert_eq!(limit(&[0.1, 0.9]), Some(0.1));
        assert_eq!(limit(&[0.0, 0.4, 1.0, 1.0, 1.0]), Some(0.4));
        assert_eq!(limit(&[0.4, 0.6, 0.6, 0.61]), Some(0.4));
        assert_eq!(limit(&[0.4, 0.6]), None);
    }

    #[test]
    fn waits_that_are_spread_evenly_have_no_straggler() {
        let waits: Vec<f64> = (0..16).map(f64::from).collect();

        assert_eq!(longest_wait_of_stragglers(&waits), None);
    }
}
