//! The timeline: what can be explored, and when something happened.

use fabtop_model::{Nanos, Span, time};
use serde::Serialize;
use utoipa::ToSchema;

/// The time between two instants.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Interval {
    /// When it began, in RFC 3339.
    #[serde(with = "time")]
    #[schema(value_type = String)]
    pub start: Nanos,
    /// When it ended, in RFC 3339.
    #[serde(with = "time")]
    #[schema(value_type = String)]
    pub end: Nanos,
}

impl From<Span> for Interval {
    fn from(Span { start, end }: Span) -> Interval {
        Interval { start, end }
    }
}

/// The whole fabric over time.
#[derive(Serialize, ToSchema)]
pub struct TimelineDocument {
    /// Whether readings are still being taken, so that the range grows.
    pub live: bool,
    /// All that can be explored. It is null if the input has no times.
    pub range: Option<Interval>,
    /// The time that this document covers: what was asked for, or else the range.
    pub span: Option<Interval>,
    /// The steps, oldest first. Nothing is known of a time that no step covers.
    pub steps: Vec<TimelineStep>,
    /// The findings that held during the span, worst first.
    pub findings: Vec<TimelineFinding>,
    /// How many more findings there are.
    pub findings_left_out: usize,
    /// The events, oldest first. Where there are many, neighbours are gathered into one mark.
    pub events: Vec<TimelineEvent>,
    /// How many events are older than those that the server keeps.
    pub events_left_out: u64,
    /// What the document lacks and why, as sentences.
    pub notes: Vec<String>,
}

/// The worst that any port did in one step. Null is unknown.
#[derive(Serialize, ToSchema)]
pub struct TimelineStep {
    /// The time that it covers.
    #[serde(flatten)]
    pub interval: Interval,
    /// The largest share of the time for which a port waited, from 0 to 1.
    pub stall: Option<f32>,
    /// The largest share of its link's rate that a port sent, from 0 to 1.
    #[serde(rename = "use")]
    pub used: Option<f32>,
    /// The errors that all ports counted.
    pub errors: Option<u64>,
}

/// When a finding held.
#[derive(Serialize, ToSchema)]
pub struct TimelineFinding {
    /// The finding's id.
    pub id: String,
    /// The check that found it.
    pub check: String,
    /// How soon somebody should act: `info`, `warning` or `critical`.
    pub severity: &'static str,
    /// What is at fault, in words.
    pub location: String,
    /// Its episodes, or else the times from when it opened to when it cleared.
    pub spans: Vec<Interval>,
}

/// One event, or several that lie close together.
#[derive(Serialize, ToSchema)]
pub struct TimelineEvent {
    /// When the first of them was seen, in RFC 3339.
    #[serde(with = "time")]
    #[schema(value_type = String)]
    pub time: Nanos,
    /// The kind of the first.
    pub kind: &'static str,
    /// What the first concerns, in words.
    pub location: String,
    /// What happened to it, in one line.
    pub summary: String,
    /// How many events this mark stands for.
    pub count: usize,
}
