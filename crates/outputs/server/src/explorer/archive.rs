//! Input that can be read again.

use fabtop_engine::RecentHistory;
use fabtop_model::{Event, Frame, Nanos, PortRef, Span};
use std::sync::Arc;
use std::time::Duration;

/// Stored input, or the recording that live input is written to.
pub trait Archive: Send + Sync {
    /// Judges the readings of a span, as `diagnose` would.
    fn judge(&self, span: Span, limit: Duration) -> Result<Replay, ReplayError>;

    /// Judges the two readings around a moment, which both lie in `around`.
    fn judge_moment(&self, time: Nanos, around: Span) -> Result<Replay, ReplayError>;

    /// Reads a span without judging it.
    fn read(&self, request: &Excerpt, limit: Duration) -> Result<RecentHistory, ReplayError>;

    /// The time that each part of live input's recording covers. An open part has no end.
    fn recorded_spans(&self) -> Vec<Span>;

    /// The events of that recording up to a time.
    fn recorded_events(&self, until: Nanos) -> Vec<Event>;
}

/// What is to be read for charts.
#[derive(Clone, PartialEq)]
pub struct Excerpt {
    /// The time of the windows that are wanted.
    pub span: Span,
    /// A wider span, which has the readings with which those windows begin and end.
    pub around: Span,
    /// The ports that are wanted.
    pub ports: Vec<PortRef>,
    /// Whether applications' counters are wanted too.
    pub with_apps: bool,
}

/// What some readings showed.
pub struct Replay {
    /// Their report, topology and steps.
    pub history: RecentHistory,
    /// The last of them.
    pub frame: Arc<Frame>,
}

/// Why the past cannot be shown.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ReplayError {
    /// It would take the watch's processor for too long.
    #[error(
        "This span takes more than {} seconds to read. Choose a shorter one, or use \
         `fabtop diagnose --since --until`.",
        .0.as_secs()
    )]
    TooLong(Duration),
    /// The input is gone or damaged.
    #[error("The past cannot be read: {0}.")]
    Unreadable(String),
}
