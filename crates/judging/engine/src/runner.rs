//! One check while it runs: its state, its findings, and whether it has been able to look.

use crate::check::{Definition, Judge, Skip, Verdict, WindowCheck};
use crate::tracker::{Moment, Outlook, Tracker, horizon};
use fabtop_model::{Nanos, Severity, Span};
use std::collections::BTreeMap;
use std::fmt::Display;

pub(crate) struct Runner {
    pub definition: Definition,
    /// The state of a check of windows.
    pub state: Option<Box<dyn WindowCheck>>,
    pub tracker: Tracker,
    outlook: Outlook,
    /// The severity that the configuration gives to all its findings.
    severity: Option<Severity>,
    /// Whether it could look, or `None` if it has not been asked yet.
    pub status: Option<Result<(), Skip>>,
    last_judged: Nanos,
    pub gaps: Vec<Box<dyn Display + Send>>,
    last_gap: Nanos,
    pub doubt: Option<String>,
    last_doubt: Nanos,
    pub routes: Option<BTreeMap<usize, u64>>,
}

impl Runner {
    pub fn new(definition: Definition, outlook: Outlook, severity: Option<Severity>) -> Runner {
        let state = match definition.judge {
            Judge::Windows(create) => Some(create()),
            Judge::Topology(_) | Judge::Totals(_) => None,
        };

        Runner {
            definition,
            state,
            tracker: Tracker::new(definition.name, definition.lifetime, outlook),
            outlook,
            severity,
            status: None,
            last_judged: 0,
            gaps: Vec::new(),
            last_gap: 0,
            doubt: None,
            last_doubt: 0,
            routes: None,
        }
    }

    /// Takes the check's latest verdict.
    pub fn accept(&mut self, verdict: Verdict, moment: &Moment) {
        let now = moment.span.map_or(0, |span| span.end);

        if !self.still_counts(self.last_gap, moment.span) {
            self.gaps.clear();
        }
        if !self.still_counts(self.last_doubt, moment.span) {
            self.doubt = None;
        }

        match verdict {
            Ok(mut judgement) => {
                for detection in &mut judgement.detections {
                    detection.severity = self.severity.unwrap_or(detection.severity);
                }

                self.status = Some(Ok(()));
                self.last_judged = now;
                self.routes = judgement.routes;
                self.tracker.withdraw(&judgement.withdrawn, now);
                self.tracker.judged(judgement.detections, moment);

                if !judgement.gaps.is_empty() {
                    self.gaps = judgement.gaps;
                    self.last_gap = now;
                }
                if judgement.doubt.is_some() {
                    self.doubt = judgement.doubt;
                    self.last_doubt = now;
                }
            }
            Err(skip) => {
                let has_judged = self.status == Some(Ok(()));
                if !has_judged || !self.still_counts(self.last_judged, moment.span) {
                    self.status = Some(Err(skip));
                }

                self.routes = None;
                self.tracker.skipped(moment.span);
            }
        }
    }

    /// Forgets all that the check has found, and never asks it again.
    pub fn disqualify(&mut self, why: Skip) {
        *self = Runner::new(self.definition, self.outlook, self.severity);
        self.state = None;
        self.status = Some(Err(why));
    }

    /// Whether a verdict from `time` is still part of what a report is about.
    ///
    /// A verdict on a topology or on totals replaces the last, while those on windows add up.
    fn still_counts(&self, time: Nanos, latest: Option<Span>) -> bool {
        match (self.definition.judge, self.outlook) {
            (Judge::Topology(_) | Judge::Totals(_), _) => false,
            (Judge::Windows(_), Outlook::WholeSpan) => true,
            (Judge::Windows(_), Outlook::Now) => latest.is_some_and(|span| time >= horizon(span)),
        }
    }
}
