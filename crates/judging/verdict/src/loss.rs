//! How much a job lost, and what that figure is.

use crate::usage::{Usage, Waiting};
use fabtop_model::text::{duration, percent};
use fabtop_model::{Finding, Span};
use serde::Serialize;

/// A finding keeps at most this many episodes, and then drops the shortest.
const MAX_EPISODES: usize = 100;

/// What a loss was measured by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Basis {
    /// The time for which the link that waited longest could not send. It is an upper bound.
    HeldUp,
    /// The time for which the other ranks waited for one.
    Straggler,
    /// The share by which an adapter sent less than its likes.
    Bandwidth,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Loss {
    pub basis: Basis,
    pub seconds: Option<f64>,
    /// The share of the time that was judged, or of the bandwidth.
    pub share: Option<f64>,
}

impl Loss {
    pub fn of_time(basis: Basis, seconds: f64, usage: &Usage) -> Loss {
        Loss {
            basis,
            seconds: Some(seconds),
            share: usage.span.map(|span| (seconds / span.seconds()).min(1.0)),
        }
    }

    pub fn sentence(&self) -> String {
        let share = self.share.map(percent).unwrap_or_default();

        let mut amount = duration(self.seconds.unwrap_or(0.0));
        if self.share.is_some() {
            amount += &format!(", or {share} of the time judged");
        }

        match self.basis {
            Basis::HeldUp => format!(
                "Lost: up to {amount}. For so long, the link that waited most could not send."
            ),
            Basis::Straggler => format!("Lost: {amount}. For so long, the other ranks waited."),
            Basis::Bandwidth => {
                format!("Lost: {share} of that bandwidth, compared with like adapters.")
            }
        }
    }
}

/// The times at which a finding held.
pub(crate) fn spans_of(finding: &Finding) -> Vec<Span> {
    if (1..MAX_EPISODES).contains(&finding.episodes.len()) {
        let episodes = finding.episodes.iter();
        return episodes.map(|episode| episode.span).collect();
    }

    let seen = finding.first_seen.zip(finding.last_seen);
    Vec::from_iter(seen.map(|(start, end)| Span { start, end }))
}

/// The longest that any port can have waited for a root, if its episodes are all known.
pub(crate) fn bound_of(finding: &Finding) -> Option<f64> {
    let episodes = finding.episodes.iter();
    let waits = episodes.map(|episode| episode.peak_stall * episode.span.seconds());

    let are_whole = (1..MAX_EPISODES).contains(&finding.episodes.len());
    are_whole.then(|| waits.sum())
}

/// The windows within any of the spans in which the job's links waited, each once.
pub(crate) fn waits_within(usage: &Usage, mut spans: Vec<Span>) -> Vec<Waiting> {
    spans.sort_by_key(|span| span.start);

    let mut waits = Vec::new();
    let mut rest = &usage.waits[..];

    for span in spans {
        rest = &rest[rest.partition_point(|wait| wait.span.end <= span.start)..];
        let within = rest.partition_point(|wait| wait.span.start < span.end);

        waits.extend_from_slice(&rest[..within]);
        rest = &rest[within..];
    }

    waits
}

/// For how long the link that waited most was held up in these windows.
pub(crate) fn held_up(waits: &[Waiting]) -> f64 {
    let waited: f64 = waits.iter().map(|wait| wait.seconds).sum();
    let passed: f64 = waits.iter().map(|wait| wait.span.seconds()).sum();

    // An empty sum is a negative zero.
    waited.min(passed).abs()
}
