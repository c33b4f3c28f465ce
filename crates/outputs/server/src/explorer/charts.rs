//! The timeline and the series of any time, from memory wherever that is sharp enough.

use super::{Excerpt, REPLAY_LIMIT, Refusal, TIMELINE_LIMIT, Visit, clipped};
use crate::explore::ranks::RankSeries;
use crate::explore::{SeriesDocument, TimelineDocument, When, memory, port_refs};
use fabtop_engine::RecentHistory;
use fabtop_model::Span;
use std::sync::Arc;

const NOT_READ: &str = "Some of this time was too much to read for the timeline, or could not be \
    read. Zoom in to see more.";

/// What charts are drawn from in place of memory.
#[derive(Default)]
struct Charted {
    /// The history that was read again.
    read: Option<Arc<RecentHistory>>,
    /// Why that failed, as a sentence.
    failure: Option<String>,
}

impl Visit<'_> {
    /// The timeline of a span, or of all that can be explored.
    pub fn timeline(&self, when: When) -> Result<TimelineDocument, Refusal> {
        let history = self.history();
        let range = self.range();
        let mut document = TimelineDocument::empty(history, range, when);
        let Some(span) = when.span_within(range) else {
            return Ok(document);
        };

        let mut spells = memory::spells(history);
        let mut remembered = Some(span);

        if let Some(wanted) = self.span_to_replay(span) {
            match self.judged(wanted) {
                Ok(replayed) => {
                    document.add_steps(&replayed, span);
                    if !self.remembers(wanted) {
                        spells.splice(0..0, memory::spells(&replayed));
                    }

                    let rest = Span {
                        start: wanted.end,
                        end: span.end,
                    };
                    remembered = self.reaches_present(span).then_some(rest);
                }
                Err(Refusal::Failed(_)) => {
                    let parts = self.earlier_spans().into_iter();
                    document.add_unread(parts.filter_map(|part| clipped(part, span)).collect());
                    document.notes.push(NOT_READ.into());
                }
                Err(refusal) => return Err(refusal),
            }
        }

        if let Some(remembered) = remembered {
            document.add_steps(history, remembered);
        }
        document.set_findings(spells, span);
        document.set_events(self.events(), span);

        Ok(document)
    }

    /// What memory lacks of a span. Of one that reaches the present, that is only earlier runs.
    fn span_to_replay(&self, span: Span) -> Option<Span> {
        let span = clipped(span, self.range()?)?;
        if self.archive().is_none() || self.is_sharp_enough(span) {
            return None;
        }
        if !self.reaches_present(span) {
            return Some(span);
        }

        // All of them are read, so that a span that slides with the present finds them cached.
        let earlier = self.earlier_spans();
        let start = earlier.iter().map(|part| part.start).min()?;
        let end = earlier.iter().map(|part| part.end).max()?;

        (start < end).then_some(Span { start, end })
    }

    fn judged(&self, span: Span) -> Result<Arc<RecentHistory>, Refusal> {
        self.cached(&self.explorer.timelines, span, || {
            let Some(archive) = self.archive() else {
                return Ok(Arc::default());
            };

            let replay = archive.judge(span, TIMELINE_LIMIT)?;
            Ok(Arc::new(replay.history.snapshot()))
        })
    }

    /// The figures of some ports. With no time given, they are all that memory has.
    pub fn series(&self, ids: &[String], when: When) -> Result<SeriesDocument, Refusal> {
        let charted = self.charted(ids, when)?;
        let history = charted.read.as_deref().unwrap_or(self.history());

        let mut document = SeriesDocument::of(history, ids, when);
        document.notes.extend(charted.failure);
        Ok(document)
    }

    /// The same for one process.
    pub fn rank_series(&self, id: &str, when: When) -> Result<RankSeries, Refusal> {
        let charted = self.charted(&[], when)?;
        let history = charted.read.as_deref().unwrap_or(self.history());

        let mut document = RankSeries::of(history, id, when);
        document.notes.extend(charted.failure);
        Ok(document)
    }

    /// Reads these ports and all processes again, if that shows more than memory does.
    fn charted(&self, ids: &[String], when: When) -> Result<Charted, Refusal> {
        let history = self.history();
        let mut charted = Charted::default();

        let range = self.range().filter(|_| when != When::default());
        let span = range.and_then(|range| clipped(when.span_within(Some(range))?, range));
        let Some((span, archive)) = span.zip(self.archive()) else {
            return Ok(charted);
        };
        if self.is_sharp_enough(span) {
            return Ok(charted);
        }

        // A recording cannot be asked for some ports and all processes.
        let excerpt = Excerpt {
            span,
            around: self.around(span),
            ports: ids.iter().flat_map(|id| port_refs(id)).collect(),
            with_apps: history.past.has_processes() || !history.topology.local_hosts.is_empty(),
        };
        let read = self.cached(&self.explorer.excerpts, excerpt.clone(), || {
            archive.read(&excerpt, REPLAY_LIMIT).map(Arc::new)
        });

        match read {
            Ok(read) if read.past.span().is_none() => {}
            Ok(read) => charted.read = Some(read),
            Err(Refusal::Failed(error)) => charted.failure = Some(error.to_string()),
            Err(refusal) => return Err(refusal),
        }
        Ok(charted)
    }

    fn reaches_present(&self, span: Span) -> bool {
        let memory = self.history().past.span();
        self.is_live() && memory.is_none_or(|memory| span.end >= memory.end)
    }

    /// Whether reading a span again would show no more, or would be needed at every refresh.
    fn is_sharp_enough(&self, span: Span) -> bool {
        let past = &self.history().past;
        let has_each_window = past.steps_in(span).all(|step| step.windows == 1);
        let is_all = Some(span) == past.span();

        self.remembers(span) && (has_each_window || is_all || self.reaches_present(span))
    }
}
