//! The scene of any time.

use super::{Archive, REPLAY_LIMIT, Refusal, Replay, ReplayError, Visit, clipped};
use crate::explore::{Scene, When, has_gaps, memory};
use fabtop_engine::past::{Step, overlaps};
use fabtop_model::{Nanos, Span, time};
use std::sync::Arc;

const HAS_GAPS: &str = "For some of this time there are no readings.";

impl Visit<'_> {
    /// The scene of a time. If nothing is known of that time, it is empty and has no verdict.
    pub fn scene(&self, when: When) -> Result<Arc<Scene>, Refusal> {
        if when == When::default() {
            return Ok(self.present.scene.clone());
        }

        let mut scene = self.scene_within_range(when)?;
        if scene.is_known && !scene.has_gaps && self.reaches_beyond_range(when) {
            note_gaps(Arc::make_mut(&mut scene));
        }

        Ok(scene)
    }

    /// Whether a span begins before the first reading or ends after the last, by more than a pause.
    fn reaches_beyond_range(&self, when: When) -> bool {
        let Some(range) = self.range() else {
            return false;
        };
        let margin = self.longest_window(range);

        when.span_within(Some(range)).is_some_and(|asked| {
            asked.start < range.start.saturating_sub(margin)
                || asked.end > range.end.saturating_add(margin)
        })
    }

    fn scene_within_range(&self, when: When) -> Result<Arc<Scene>, Refusal> {
        let range = self.range();
        let asked = when.span_within(range);
        let Some(mut span) = asked
            .zip(range)
            .and_then(|(asked, range)| clipped(asked, range))
        else {
            return Ok(self.unknown());
        };

        // No window ends with the first reading, so it belongs to the one that it begins.
        if range.is_some_and(|range| span.end == range.start) {
            span.end += 1;
            span.start = span.end;
        }

        if !self.is_live() && Some(span) == range {
            return Ok(self.present.scene.clone());
        }

        // A span that follows the present would need a new replay at every refresh.
        let follows_present = self.is_live() && when.to.is_none() && self.remembers(span);
        let Some(archive) = self.archive().filter(|_| !follows_present) else {
            return Ok(self.finish(memory::scene(self.history(), span), span));
        };

        if self.remembers(span) && !self.has_readings(span) {
            return Ok(self.unknown());
        }

        let scene = self.cached(&self.explorer.scenes, span, || {
            let scene = self.replay(archive, span)?;
            Ok(self.finish(scene.or_else(|| memory::scene(self.history(), span)), span))
        });

        match scene {
            Err(Refusal::Failed(_)) if self.is_live() && self.remembers(span) => {
                Ok(self.finish(memory::scene(self.history(), span), span))
            }
            _ => scene,
        }
    }

    /// Whether memory reaches back to the start of a span.
    pub(super) fn remembers(&self, span: Span) -> bool {
        let memory = self.history().past.span();
        memory.is_some_and(|memory| memory.start <= span.start)
    }

    fn has_readings(&self, span: Span) -> bool {
        self.history().past.steps_in(span).any(|step| !step.is_gap)
    }

    /// A span that has no two readings is shown as the window in which it ends.
    fn replay(&self, archive: &dyn Archive, span: Span) -> Result<Option<Scene>, ReplayError> {
        if span.start < span.end {
            let replay = archive.judge(self.with_nearest_readings(span), REPLAY_LIMIT)?;
            if replay.history.past.span().is_some() {
                return Ok(Some(scene_of(replay)));
            }
        }

        let replay = archive.judge_moment(span.end, self.around(span))?;
        let window = replay.history.past.span();
        let is_known = window.is_some_and(|window| !self.is_between_runs(span.end, window));

        Ok(is_known.then(|| scene_of(replay)))
    }

    /// Widens a span by nearly half a window at each end, so that each window counts if most of it
    /// was picked. A reading comes a little after the round time at which a picked span ends.
    fn with_nearest_readings(&self, span: Span) -> Span {
        let margin_at = |time| {
            let moment = Span {
                start: time,
                end: time,
            };
            let steps = self.history().past.steps_in(moment);
            let lengths = steps.filter(|step| !step.is_gap).map(Step::window_length);

            (lengths.min().unwrap_or(0) - 1).max(0) / 2
        };

        Span {
            start: span.start.saturating_sub(margin_at(span.start)),
            end: span.end.saturating_add(margin_at(span.end)),
        }
    }

    fn is_between_runs(&self, time: Nanos, window: Span) -> bool {
        let moment = Span {
            start: time,
            end: time,
        };
        let is_long = window.end - window.start > self.longest_window(moment);
        let is_recorded = |part: &Span| overlaps(*part, moment) && part.end >= window.end;

        is_long && !self.remembers(moment) && !self.earlier_spans().iter().any(is_recorded)
    }

    fn finish(&self, scene: Option<Scene>, asked: Span) -> Arc<Scene> {
        let Some(mut scene) = scene else {
            return self.unknown();
        };

        let end = scene.span.map_or(asked.end, |span| span.end);
        let events = self.events().filter(|event| event.time <= end);
        scene.events = events.cloned().collect();

        let report = Arc::make_mut(&mut scene.report);
        if report.no_verdict.is_empty() {
            let only = &self.explorer.only;
            report.no_verdict = fabtop_engine::no_verdict(report, Vec::new(), only, &scene.title);
        }

        if self.remembers(asked) && has_gaps(&self.history().past, asked) {
            note_gaps(&mut scene);
        }

        Arc::new(scene)
    }

    fn unknown(&self) -> Arc<Scene> {
        let cause = match self.range() {
            Some(range) => format!(
                "nothing is known of this time; choose one with readings between {} and {}",
                time::brief(range.start),
                time::brief(range.end)
            ),
            None => "nothing is known of this time, since the input has no two readings".into(),
        };

        Arc::new(Scene::unknown(&self.history().title, cause))
    }
}

fn note_gaps(scene: &mut Scene) {
    scene.has_gaps = true;

    let report = Arc::make_mut(&mut scene.report);
    report.coverage.notes.push(HAS_GAPS.into());
}

fn scene_of(replay: Replay) -> Scene {
    Scene::of(&replay.history, replay.frame)
}
