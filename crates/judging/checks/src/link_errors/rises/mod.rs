//! Errors that rise while they are watched.
//!
//! Each cable is judged on its own last minute. So neither a long watch nor another cable's
//! trouble dilutes its bit error ratio.

mod evidence;
mod run;

use super::fault_of_link;
use crate::transitions::{LastTopology, cables_lacking};
use fabtop_engine::{Verdict, View, WindowCheck, cable_ends};
use fabtop_model::time::SECOND;
use fabtop_model::{Nanos, PortId, PortRef, PortState, Span, Window};
use run::{CounterRun, Run, Series};
use std::collections::{BTreeMap, VecDeque};

/// A cable is judged on this much of the latest time, or on one window if that is longer.
const JUDGED_SPAN: Nanos = 60 * SECOND;

/// How far each error counter has risen since the watch began. That much is of known age.
#[derive(Default)]
pub(super) struct Watched {
    /// The start of the first window that had errors to compare, which may be a baseline's time.
    pub since: Option<Nanos>,
    rises: BTreeMap<PortRef, BTreeMap<String, u64>>,
}

impl Watched {
    pub fn rise(&self, port: &PortRef, counter: &str) -> u64 {
        let rise = self.rises.get(port).and_then(|rises| rises.get(counter));
        rise.copied().unwrap_or(0)
    }
}

fn compares_errors(window: &Window) -> bool {
    window.layout.owners.iter().any(|owner| {
        let mut errors = owner.set.errors.iter();
        errors.any(|index| window.delta(owner.first + index).is_some())
    })
}

#[derive(Default)]
pub(super) struct RisingErrors {
    watched_since: Option<Nanos>,
    /// The cables whose errors have risen lately, by their first end.
    runs: BTreeMap<PortRef, Run>,
    last_topology: LastTopology,
    /// The ports whose link has gone or come lately, and when.
    interrupted: BTreeMap<PortRef, Nanos>,
}

impl WindowCheck for RisingErrors {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        let watched_since = *self.watched_since.get_or_insert(window.start);
        let minute_ago = window.end.saturating_sub(JUDGED_SPAN);
        let judged = Span {
            start: minute_ago.max(watched_since).min(window.start),
            end: window.end,
        };

        self.runs.retain(|_, run| run.span.end >= judged.start);
        self.interrupted.retain(|_, &mut time| time >= judged.start);
        self.note_interruptions(window);
        let risen = view.with_shared(|watched| self.add_rises(view, window, watched));

        let mut detections = Vec::new();
        for (key, port) in risen {
            if let Some(run) = self.runs.get_mut(&key) {
                run.forget_until(judged.start);

                let was_down = view.topology[port].state == Some(PortState::Down)
                    || self.interrupted.contains_key(&key);
                detections.push(run.detection(view, port, judged.seconds(), was_down));
            }
        }

        Ok(detections.into())
    }

    fn judge_since_baseline(&mut self, view: &View, window: &Window) -> Option<Verdict> {
        let verdict = self.judge(view, window);

        // What rose over days must not pass for the rise of the last minute.
        self.watched_since = None;
        for run in self.runs.values_mut() {
            run.forget_until(window.end);
        }

        Some(verdict)
    }
}

impl RisingErrors {
    fn note_interruptions(&mut self, window: &Window) {
        let now = &window.layout.topology;
        let Some(before) = self.last_topology.replace(now) else {
            return;
        };

        for (full, other) in [(&before, now), (now, &before)] {
            for port in cables_lacking(full, other) {
                for end in cable_ends(full, port) {
                    self.interrupted.insert(full.reference(end), window.end);
                }
            }
        }
    }

    /// Returns a port of each cable whose errors rose, by the cable's key.
    fn add_rises(
        &mut self,
        view: &View,
        window: &Window,
        watched: &mut Watched,
    ) -> BTreeMap<PortRef, PortId> {
        let topology = &window.layout.topology;
        let mut risen = BTreeMap::new();

        if watched.since.is_none() && compares_errors(window) {
            watched.since = Some(window.start);
        }

        for (owner, port) in view.erring_ports(window) {
            for (counter, rise) in window.errors(owner) {
                let Some(fault) = fault_of_link(counter) else {
                    continue;
                };
                let series = Series {
                    port: topology.reference(port),
                    counter: counter.name.clone(),
                };

                let of_port = watched.rises.entry(series.port.clone()).or_default();
                let watched_rise = of_port.entry(counter.name.clone()).or_default();
                *watched_rise = watched_rise.saturating_add(rise);

                let key = topology.reference(cable_ends(topology, port)[0]);
                let run = self.runs.entry(key.clone()).or_insert_with(|| Run {
                    span: window.span(),
                    counters: BTreeMap::new(),
                });
                run.span.end = window.end;

                let counter_run = run.counters.entry(series).or_insert_with(|| CounterRun {
                    end: topology.label(port),
                    fault,
                    total: 0,
                    recent: VecDeque::new(),
                });
                counter_run.add(window.end, rise);

                risen.insert(key, port);
            }
        }

        risen
    }
}
