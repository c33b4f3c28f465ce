//! The tracker, which alone remembers findings: it opens, changes and clears them.
//!
//! A finding is cleared only when its check has looked and not found it. If the check was skipped,
//! or the ports at fault were not read, the finding is unobserved instead.

#[cfg(test)]
mod tests;

use crate::check::Lifetime;
use crate::detection::Detection;
use crate::slowdown::{self, Progress};
use crate::tracked::{Announcement, Gravity, Shown, Tracked};
use fabtop_model::time::SECOND;
use fabtop_model::{Event, EventKind, Finding, FindingState, Nanos, PortRef, Severity, Span};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// A finding that recurs stays open for at least this long after it was last detected.
const MIN_HOLD: Nanos = 60 * SECOND;

/// It also stays open for this many windows, in case they are long.
const HELD_WINDOWS: i64 = 3;

/// A live view gives up on a finding that it has not been able to observe for this long.
const MAX_UNOBSERVED: Nanos = 3600 * SECOND;

/// The time that a report is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// The present. Each finding shows its latest moment, and goes when it clears.
    Now,
    /// All that was judged. A finding that recurs shows its worst moment, and stays when it clears.
    WholeSpan,
}

/// The time before which a detection no longer keeps a recurring finding open.
pub(crate) fn horizon(window: Span) -> Nanos {
    let length = window.end.saturating_sub(window.start);
    let hold = MIN_HOLD.max(length.saturating_mul(HELD_WINDOWS));

    window.end.saturating_sub(hold)
}

/// The circumstances of one verdict.
pub(crate) struct Moment<'a> {
    /// The time that was judged, if the input has times.
    pub span: Option<Span>,
    /// What applications' counters did in that time.
    pub progress: &'a Progress,
    /// Whether a port was read in that time.
    pub was_read: &'a dyn Fn(&PortRef) -> bool,
}

/// The findings of one check, by their keys.
pub(crate) struct Tracker {
    check: &'static str,
    lifetime: Lifetime,
    outlook: Outlook,
    /// Those that are open or unobserved.
    current: BTreeMap<String, Tracked>,
    /// Those that have cleared, and that a report on the whole span shows.
    past: BTreeMap<String, Tracked>,
    /// The events of those that have ended since events were last taken.
    endings: Vec<Event>,
}

impl Tracker {
    pub fn new(check: &'static str, lifetime: Lifetime, outlook: Outlook) -> Tracker {
        Tracker {
            check,
            lifetime,
            outlook,
            current: BTreeMap::new(),
            past: BTreeMap::new(),
            endings: Vec::new(),
        }
    }

    /// Takes all that the check detected when it looked.
    pub fn judged(&mut self, detections: Vec<Detection>, moment: &Moment) {
        // Every finding is presumed over, until a detection or its hold says otherwise.
        for tracked in self.current.values_mut() {
            tracked.state = FindingState::Cleared;
        }

        for detection in detections {
            self.detected(detection, moment);
        }

        if self.lifetime == Lifetime::Recurring {
            for tracked in self.current.values_mut() {
                tracked.state = state_of_recurring(tracked, moment);
            }
        }

        self.retire(moment.span);
    }

    /// Drops findings that were mistaken. Unlike those that clear, they leave no past.
    pub fn withdraw(&mut self, keys: &[String], now: Nanos) {
        for key in keys {
            if let Some(mut tracked) = self.current.remove(key) {
                tracked.state = FindingState::Cleared;
                self.announce_end(key, &mut tracked, now);
            }
        }
    }

    /// Notes that the check could not look.
    pub fn skipped(&mut self, span: Option<Span>) {
        for tracked in self.current.values_mut() {
            let is_held = self.lifetime == Lifetime::Recurring
                && span.is_some_and(|span| !tracked.is_older_than(horizon(span)));

            if !is_held {
                tracked.state = FindingState::Unobserved;
            }
        }

        self.retire(span);
    }

    /// Notes that the last verdict still held during `span`, since its input has not changed.
    pub fn still_holds(&mut self, span: Span) {
        for tracked in self.current.values_mut() {
            if tracked.state == FindingState::Open {
                tracked.extend_to(span);
            }
        }
    }

    fn detected(&mut self, mut detection: Detection, moment: &Moment) {
        let key = std::mem::take(&mut detection.key);
        let pressure = detection.pressure;
        let began = detection.began;
        let keeps_worst =
            self.outlook == Outlook::WholeSpan && self.lifetime == Lifetime::Recurring;

        if let Some(earlier) = self.past.remove(&key) {
            self.current.insert(key.clone(), earlier);
        }

        let tracked = match self.current.entry(key) {
            Entry::Vacant(place) => place.insert(Tracked::new(detection)),
            Entry::Occupied(place) => {
                let tracked = place.into_mut();

                // Of two detections with one key in one verdict, the graver is shown.
                let must_be_graver = keeps_worst || tracked.state == FindingState::Open;
                if !must_be_graver || Gravity::of(&detection) > tracked.shown.gravity {
                    tracked.shown = Shown::new(detection);
                }
                tracked
            }
        };
        tracked.state = FindingState::Open;

        if let Some(span) = moment.span {
            let start = began.unwrap_or(span.start);
            tracked.extend_to(Span { start, ..span });

            if let Some(pressure) = pressure {
                tracked.add_to_episodes(span, pressure);
                tracked.progress.add(moment.progress);
            }
        }
    }

    /// Takes out of the current findings those that have cleared, or have long been unobserved.
    fn retire(&mut self, span: Option<Span>) {
        let now = span.map_or(0, |span| span.end);
        let gives_up = self.outlook == Outlook::Now;

        let has_ended = |_: &String, tracked: &mut Tracked| match tracked.state {
            FindingState::Open => false,
            FindingState::Unobserved => {
                gives_up && tracked.is_older_than(now.saturating_sub(MAX_UNOBSERVED))
            }
            FindingState::Cleared => true,
        };
        let ended: Vec<_> = self.current.extract_if(.., has_ended).collect();

        for (key, mut tracked) in ended {
            self.announce_end(&key, &mut tracked, now);

            if self.belongs_in_the_past(&tracked) {
                self.past.insert(key, tracked);
            }
        }
    }

    fn announce_end(&mut self, key: &str, tracked: &mut Tracked, now: Nanos) {
        if tracked.announced.is_none() {
            return;
        }

        let finding = tracked.finding(self.check, key, usize::MAX);
        self.endings
            .push(event(now, EventKind::FindingCleared, finding));
        tracked.announced = None;
    }

    fn belongs_in_the_past(&self, tracked: &Tracked) -> bool {
        if self.outlook == Outlook::Now {
            return false;
        }

        match self.lifetime {
            Lifetime::Recurring => true,
            Lifetime::Condition { min_duration } => {
                let lasted = |seen: Span| seen.end.saturating_sub(seen.start) >= min_duration;
                tracked.shown.gravity.severity > Severity::Info && tracked.seen.is_some_and(lasted)
            }
        }
    }

    /// Words every finding for good, so that none keeps a topology that is about to be replaced.
    pub fn freeze(&mut self) {
        for (rank, (_, tracked)) in self.ranked().into_iter().enumerate() {
            tracked.shown.freeze(rank);
        }
    }

    /// Every finding with its key, the heaviest first.
    fn ranked(&mut self) -> Vec<(&String, &mut Tracked)> {
        let mut ranked: Vec<_> = self.current.iter_mut().chain(&mut self.past).collect();
        ranked.sort_by(|(_, a), (_, b)| b.weight().total_cmp(&a.weight()));
        ranked
    }

    /// Words the findings, the heaviest first. `progress` is that of all that was judged.
    pub fn findings(&mut self, progress: &Progress) -> Vec<Finding> {
        let check = self.check;
        let mut findings = Vec::new();

        for (rank, (key, tracked)) in self.ranked().into_iter().enumerate() {
            let mut finding = tracked.finding(check, key, rank);
            if !finding.episodes.is_empty() {
                slowdown::annotate(&mut finding, &tracked.progress, progress);
            }
            findings.push(finding);
        }

        findings
    }

    /// What has changed since the last call. A finding that has only ever been info has no events.
    pub fn take_events(&mut self, now: Nanos) -> Vec<Event> {
        let check = self.check;
        let mut events = std::mem::take(&mut self.endings);

        for (rank, (key, tracked)) in self.ranked().into_iter().enumerate() {
            let announcement = Announcement {
                severity: tracked.shown.gravity.severity,
                state: tracked.state,
            };

            let kind = match tracked.announced {
                None if announcement.severity == Severity::Info => continue,
                None if announcement.state == FindingState::Cleared => continue,
                None => EventKind::FindingOpened,
                Some(announced) if announced == announcement => continue,
                Some(_) => EventKind::FindingChanged,
            };

            tracked.announced = Some(announcement);
            events.push(event(now, kind, tracked.finding(check, key, rank)));
        }

        events
    }
}

fn state_of_recurring(tracked: &Tracked, moment: &Moment) -> FindingState {
    let hold_is_over = moment
        .span
        .is_some_and(|span| tracked.is_older_than(horizon(span)));
    let ports = &tracked.shown.ports;

    if !hold_is_over {
        FindingState::Open
    } else if ports.is_empty() || ports.iter().any(moment.was_read) {
        FindingState::Cleared
    } else {
        FindingState::Unobserved
    }
}

fn event(time: Nanos, kind: EventKind, finding: Finding) -> Event {
    Event {
        time,
        kind,
        location: finding.location.clone(),
        summary: format!("{}: {}", finding.check, finding.summary),
        ports: finding.ports.clone(),
        hosts: finding.hosts.clone(),
        finding: Some(Box::new(finding)),
    }
}
