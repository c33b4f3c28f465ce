//! Filling the timeline with steps, findings and events, all in bounded numbers.

use super::timeline::{TimelineEvent, TimelineFinding, TimelineStep};
use super::{Interval, TimelineDocument, When, memory};
use fabtop_engine::RecentHistory;
use fabtop_engine::past::{Spell, overlaps};
use fabtop_model::{Event, Severity, Span};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MAX_FINDINGS: usize = 40;

/// A finding with more spans than this has the closest ones joined.
const MAX_SPANS: usize = 30;

/// With more events than this, those within one such part of the span are gathered.
const MAX_EVENT_MARKS: usize = 100;

impl TimelineDocument {
    /// The timeline of a history.
    pub fn of(history: &RecentHistory, when: When) -> TimelineDocument {
        let range = history.past.span();
        let mut document = TimelineDocument::empty(history, range, when);

        if let Some(span) = when.span_within(range) {
            document.add_steps(history, span);
            document.set_findings(memory::spells(history), span);
            document.set_events(history.events.iter(), span);
        }

        document
    }

    pub(crate) fn empty(history: &RecentHistory, range: Option<Span>, when: When) -> Self {
        TimelineDocument {
            live: !history.whole_past,
            range: range.map(Interval::from),
            span: when.span_within(range).map(Interval::from),
            steps: Vec::new(),
            findings: Vec::new(),
            findings_left_out: 0,
            events: Vec::new(),
            events_left_out: history.dropped_events,
            notes: Vec::new(),
        }
    }

    pub(crate) fn add_steps(&mut self, history: &RecentHistory, span: Span) {
        for step in history.past.steps_in(span) {
            self.steps.push(TimelineStep {
                interval: step.span.into(),
                stall: step.worst.stall,
                used: step.worst.used,
                errors: step.worst.errors,
            });
        }
    }

    /// Adds steps without figures, for times that are recorded and have not been read.
    pub(crate) fn add_unread(&mut self, spans: Vec<Span>) {
        for interval in joined(spans, MAX_SPANS) {
            self.steps.push(TimelineStep {
                interval,
                stall: None,
                used: None,
                errors: None,
            });
        }
    }

    pub(crate) fn set_findings(&mut self, spells: Vec<Spell>, span: Span) {
        let mut by_id: BTreeMap<&str, Vec<&Spell>> = BTreeMap::new();
        for spell in spells.iter().filter(|spell| overlaps(spell.span, span)) {
            by_id.entry(&spell.finding.id).or_default().push(spell);
        }

        // What comes and goes says more on a timeline than what is always so.
        let mut findings: Vec<Vec<&Spell>> = by_id.into_values().collect();
        findings.sort_by_cached_key(|spells| {
            let severity = spells.iter().map(|spell| spell.finding.severity).max();
            (Reverse(severity), spells[0].finding.episodes.is_empty())
        });

        self.findings_left_out = findings.len().saturating_sub(MAX_FINDINGS);
        let worst = findings.iter().take(MAX_FINDINGS);
        self.findings = worst.filter_map(|spells| finding_of(spells)).collect();
    }

    pub(crate) fn set_events<'a>(&mut self, events: impl Iterator<Item = &'a Event>, span: Span) {
        let is_within = |event: &&Event| (span.start..=span.end).contains(&event.time);
        let mut events: Vec<&Event> = events.filter(is_within).collect();
        events.sort_by_key(|event| event.time);

        let are_many = events.len() > MAX_EVENT_MARKS;
        let reach = span.end.saturating_sub(span.start) / MAX_EVENT_MARKS as i64;

        for event in events {
            match self.events.last_mut() {
                Some(mark) if are_many && event.time - mark.time <= reach => mark.count += 1,
                _ => self.events.push(TimelineEvent {
                    time: event.time,
                    kind: event.kind.name(),
                    location: event.location.clone(),
                    summary: event.summary.clone(),
                    count: 1,
                }),
            }
        }
    }
}

fn finding_of(spells: &[&Spell]) -> Option<TimelineFinding> {
    let findings = spells.iter().map(|spell| &spell.finding);
    let worst = findings.max_by_key(|finding| finding.severity)?;

    // The bar has the look of the worst, so it leaves out the time in which this was only a note.
    let least = worst.severity.min(Severity::Warning);
    let drawn = spells
        .iter()
        .filter(|spell| spell.finding.severity >= least);

    Some(TimelineFinding {
        id: worst.id.clone(),
        check: worst.check.clone(),
        severity: worst.severity.name(),
        location: worst.location.clone(),
        spans: joined(drawn.map(|spell| spell.span).collect(), MAX_SPANS),
    })
}

/// The spans in order, with the closest joined until at most `limit` are left.
fn joined(mut spans: Vec<Span>, limit: usize) -> Vec<Interval> {
    spans.sort_by_key(|span| span.start);

    let pause = |pair: &[Span]| pair[1].start.saturating_sub(pair[0].end);
    let mut pauses: Vec<i64> = spans.windows(2).map(pause).collect();
    pauses.sort_unstable_by_key(|&pause| Reverse(pause));
    let longest_joined = pauses.get(limit - 1).map_or(0, |&pause| pause.max(0));

    let mut intervals: Vec<Interval> = Vec::new();
    for span in spans {
        match intervals.last_mut() {
            Some(last) if span.start.saturating_sub(last.end) <= longest_joined => {
                last.end = last.end.max(span.end);
            }
            _ => intervals.push(span.into()),
        }
    }

    intervals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_spans_are_joined_first() {
        let spans = [0, 2, 100].map(|start| Span {
            start,
            end: start + 1,
        });

        assert_eq!(joined(spans.into(), 3).len(), 3);
        assert_eq!(joined(spans.into(), 2)[0], Interval { start: 0, end: 3 });
    }
}
