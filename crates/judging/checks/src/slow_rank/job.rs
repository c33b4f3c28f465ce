//! The ranks that run one program in one job, and the findings about them.

use super::cause::{Clues, explain};
use super::comparison::compare;
use super::coverage::Coverage;
use super::evidence::{Straggler, key};
use super::history::History;
use super::links::Links;
use super::rank::Rank;
use super::record::Lag;
use fabtop_engine::{Detection, Judgement, View};
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, Nanos};
use std::cell::LazyCell;
use std::collections::BTreeMap;

/// A slice lasts at least this long, to even out the scheduler's whims.
const MIN_SLICE: Nanos = SECOND / 2;

/// A rank with the lag for which it is named.
struct Named<'a> {
    rank: &'a Rank,
    lag: Lag,
}

/// The ranks that run one program in one job, over all its steps.
#[derive(Default)]
pub struct Job {
    /// They are in the order in which they started.
    pub ranks: Vec<Rank>,
    pub links: Links,
    /// When the slice began.
    slice_start: Nanos,
}

impl Job {
    /// Whether the slice has lasted long enough, or is about to lose a rank.
    pub fn is_slice_due(&self, now: Nanos) -> bool {
        let has_gone = |rank: &Rank| rank.owner.is_none();
        now.abs_diff(self.slice_start) >= MIN_SLICE.unsigned_abs()
            || self.ranks.iter().any(has_gone)
    }

    /// Ends the slice if the ranks have made enough steps.
    pub fn end_slice(&mut self, now: Nanos, coverage: &mut Coverage) {
        let Some(comparison) = compare(&self.ranks) else {
            return;
        };

        if comparison.is_conclusive {
            coverage.add_compared(&self.ranks, now);
        } else {
            for rank in &self.ranks {
                coverage.add_uncompared(rank);
            }
        }

        let links = &self.links;
        let usual_stall = LazyCell::new(|| links.usual_stall());

        for standing in &comparison.standings {
            let rank = &mut self.ranks[standing.index];

            let mut lag = None;
            if standing.lags {
                let activity = links.of_host(&rank.process.host);
                lag = Some(Lag::of(standing, activity, *usual_stall));
            }
            rank.record.add(standing, lag);
        }

        for rank in &mut self.ranks {
            rank.begin_slice();
        }
        self.links.begin_slice();
        self.slice_start = now;
    }

    /// Adds a detection for each host that has stragglers. Of a rank that `has_ended`, less will do.
    pub fn name_stragglers(
        &mut self,
        view: &View,
        has_ended: impl Fn(&Rank) -> bool,
        history: &mut History,
        judgement: &mut Judgement,
    ) {
        // Ranks that lag at different times are of different steps, or have different reasons.
        let mut groups: BTreeMap<_, Vec<Named>> = BTreeMap::new();
        for rank in &mut self.ranks {
            let mut lag = rank.record.take_new_lag();
            if lag.is_none() && has_ended(rank) {
                lag = rank.record.final_lag();
            }

            if let Some(lag) = lag {
                let rank = &*rank;
                let group = (&rank.process.host, lag.span.map(|span| span.end));
                groups.entry(group).or_default().push(Named { rank, lag });
            }
        }

        for mut group in groups.into_values() {
            // The lowest number speaks for all, so that the finding keeps its id.
            group.sort_by_key(|named| named.rank.number);
            group.dedup_by_key(|named| named.rank.number);

            for Named { rank, .. } in &group[1..] {
                let process = &rank.process;
                let own_key = key(process.job.as_deref(), &process.host, rank.number);
                judgement.withdrawn.push(own_key);
            }

            let Named { rank, lag } = &mut group[0];
            *lag = history.add_up(rank, lag);
            judgement.detections.push(detection(view, &group));
        }
    }
}

fn detection(view: &View, group: &[Named]) -> Detection {
    let Named { rank, lag } = &group[0];
    let process = &rank.process;

    let clues = Clues {
        adapter: None,
        activity: Some(&lag.activity),
        usual_stall: lag.others_stalled / lag.seconds,
        sent_rate: (group.len() == 1).then(|| lag.sent / lag.seconds),
    };

    let mut straggler = Straggler {
        rank: rank.number,
        also_slow: group[1..].iter().map(|named| named.rank.number).collect(),
        host: process.host.clone(),
        job: process.job.clone(),
        library: "MPI",
        compared: lag.compared,
        waited: lag.waited,
        others_waited: lag.others_waited,
        seconds: Some(lag.seconds),
        span: lag.span,
        explanation: explain(view, &process.host, &clues),
        ..Straggler::default()
    };

    let mut confidence = Confidence::High;
    if !lag.is_repeated() {
        confidence = Confidence::Medium;
        straggler.details.push(
            "With so few readings, one long delay looks the same; a shorter --interval tells \
             them apart."
                .into(),
        );
    }

    straggler.into_detection(view).with_confidence(confidence)
}
