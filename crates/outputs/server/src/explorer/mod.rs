//! Finding what was so at any time: in memory, or by reading stored input again.
//!
//! Reading again is costly, so only a [`Visit`] that has the turn may do it. Any other stops with
//! [`Refusal::NeedsTurn`], and its request waits for the turn without holding a worker.

mod archive;
mod cache;
mod charts;
mod scenes;

pub use archive::{Archive, Excerpt, Replay, ReplayError};

use crate::explore::Scene;
use crate::service::Service;
use crate::sync::lock;
use cache::Cache;
use fabtop_engine::past::{GAP_FACTOR, MIN_GAP, Step};
use fabtop_engine::{Feed, RecentHistory};
use fabtop_model::{Event, Nanos, Problem, Report, Span};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// How long one replay may take.
const REPLAY_LIMIT: Duration = Duration::from_secs(20);

/// How long a replay for the timeline may take, since that can do without.
const TIMELINE_LIMIT: Duration = Duration::from_secs(3);

/// What a server can look back on.
#[derive(Default)]
pub struct Explorer {
    archive: Option<Box<dyn Archive>>,
    /// The checks that were asked for alone.
    only: Vec<&'static str>,
    interval: Duration,
    present: Mutex<Option<Arc<Present>>>,
    scenes: Cache<Span, Result<Arc<Scene>, ReplayError>, 4>,
    timelines: Cache<Span, Result<Arc<RecentHistory>, ReplayError>, 2>,
    excerpts: Cache<Excerpt, Result<Arc<RecentHistory>, ReplayError>, 4>,
    earlier_events: OnceLock<Vec<Event>>,
}

/// The history as one reading left it.
struct Present {
    history: RecentHistory,
    scene: Arc<Scene>,
}

/// Why a visit has no answer.
pub enum Refusal {
    /// The answer needs a replay.
    NeedsTurn,
    /// The replay failed.
    Failed(ReplayError),
}

/// One request's look at the past.
pub struct Visit<'a> {
    explorer: &'a Explorer,
    present: Arc<Present>,
    has_turn: bool,
}

impl Explorer {
    /// `only` is the checks that were asked for alone, and `interval` the pace of live input.
    pub fn new(
        archive: Option<Box<dyn Archive>>,
        only: Vec<&'static str>,
        interval: Duration,
    ) -> Explorer {
        Explorer {
            archive,
            only,
            interval,
            ..Explorer::default()
        }
    }

    fn present(&self, service: &Service) -> Arc<Present> {
        let frame = service.feeds.latest();
        let voiding = voiding_causes(service);

        let mut cached = lock(&self.present);
        let history = lock(&service.history);
        let causes =
            fabtop_engine::no_verdict(&history.report, voiding, &self.only, &history.title);

        if let Some(present) = &*cached
            && Arc::ptr_eq(&present.history.report, &history.report)
            && event_count(&present.history) == event_count(&history)
            && present.scene.report.no_verdict == causes
        {
            return present.clone();
        }

        let snapshot = history.snapshot();
        drop(history);

        let mut scene = Scene::of(&snapshot, frame);
        if scene.report.no_verdict != causes {
            Arc::<Report>::make_mut(&mut scene.report).no_verdict = causes;
        }

        let present = Present {
            history: snapshot,
            scene: Arc::new(scene),
        };
        cached.insert(Arc::new(present)).clone()
    }
}

fn event_count(history: &RecentHistory) -> u64 {
    history.dropped_events + history.events.len() as u64
}

/// The last report of a source that has stopped answering says nothing of the present.
fn voiding_causes(service: &Service) -> Vec<String> {
    let problems = service.problems();
    let voiding = problems.iter().filter(|problem| problem.voids_verdict);
    let mut causes: Vec<String> = voiding.map(Problem::to_string).collect();

    for status in service.feeds.iter().map(Feed::status) {
        if !status.is_up {
            let name = status.name;
            causes.push(format!(
                "the source \"{name}\" gives no counters; see its problems"
            ));
        }
    }

    causes
}

impl<'a> Visit<'a> {
    /// Begins a look from the service's latest report.
    pub fn new(service: &'a Service, has_turn: bool) -> Visit<'a> {
        Visit {
            explorer: &service.explorer,
            present: service.explorer.present(service),
            has_turn,
        }
    }

    fn history(&self) -> &RecentHistory {
        &self.present.history
    }

    fn is_live(&self) -> bool {
        !self.history().whole_past
    }

    fn archive(&self) -> Option<&'a dyn Archive> {
        self.explorer.archive.as_deref()
    }

    fn cached<K: PartialEq, V: Clone, const SIZE: usize>(
        &self,
        cache: &Cache<K, Result<V, ReplayError>, SIZE>,
        key: K,
        replay: impl FnOnce() -> Result<V, ReplayError>,
    ) -> Result<V, Refusal> {
        if let Some(outcome) = cache.get(&key) {
            return outcome.map_err(Refusal::Failed);
        }
        if !self.has_turn {
            return Err(Refusal::NeedsTurn);
        }

        // What could not be read may be back at the next try, but a span gets no shorter.
        let outcome = replay();
        if !matches!(outcome, Err(ReplayError::Unreadable(_))) {
            cache.insert(key, outcome.clone());
        }
        outcome.map_err(Refusal::Failed)
    }

    /// The parts of the recording that are older than all that memory has.
    fn earlier_spans(&self) -> Vec<Span> {
        let mut spans = self
            .archive()
            .map_or_else(Vec::new, Archive::recorded_spans);
        let memory = self.history().past.span();
        let memory_start = memory.map_or_else(fabtop_model::time::now, |span| span.start);

        spans.retain(|span| span.start < memory_start);
        for span in &mut spans {
            span.end = span.end.min(memory_start);
        }
        spans
    }

    /// All that can be explored.
    fn range(&self) -> Option<Span> {
        let mut spans = self.earlier_spans();
        spans.extend(self.history().past.span());

        Some(Span {
            start: spans.iter().map(|span| span.start).min()?,
            end: spans.iter().map(|span| span.end).max()?,
        })
    }

    /// The events of earlier runs and of this one, oldest first.
    fn events(&self) -> impl Iterator<Item = &Event> {
        let history = self.history();

        let earlier = match (self.archive(), history.past.span()) {
            (Some(archive), Some(memory)) => {
                let read = || archive.recorded_events(memory.start - 1);
                self.explorer.earlier_events.get_or_init(read).as_slice()
            }
            _ => &[],
        };

        // After a day, memory still has events that are older than its steps.
        let first_remembered = history
            .events
            .front()
            .map_or(Nanos::MAX, |event| event.time);
        let only_recorded = earlier
            .iter()
            .filter(move |event| event.time < first_remembered);

        only_recorded.chain(&history.events)
    }

    /// How far apart two readings near a span can be, unless there is a gap between them.
    fn longest_window(&self, span: Span) -> Nanos {
        let steps = self.history().past.steps_in(span);
        let lengths = steps.map(Step::window_length);
        let usual = lengths
            .max()
            .unwrap_or(self.explorer.interval.as_nanos() as Nanos);

        usual.saturating_mul(GAP_FACTOR).max(MIN_GAP)
    }

    /// The span with room for a reading on each side.
    fn around(&self, span: Span) -> Span {
        let margin = self.longest_window(span);
        let range = self.range().unwrap_or(span);

        Span {
            start: span.start.saturating_sub(margin).max(range.start),
            end: span.end.saturating_add(margin).min(range.end),
        }
    }
}

/// The part of a span that lies in a range, if there is any.
fn clipped(span: Span, range: Span) -> Option<Span> {
    let start = span.start.max(range.start);
    let end = span.end.min(range.end);

    (start <= end).then_some(Span { start, end })
}
