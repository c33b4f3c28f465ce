//! Errors that were counted before the watch began, and so may be of any age.
//!
//! A cable whose totals stand out is a finding. All the others together are one more.

use super::background::Background;
use super::counts::{Count, by_end, worst_first};
use super::fault_of_link;
use super::rises::Watched;
use super::standards::Standards;
use crate::advice::isolation;
use fabtop_engine::{
    Context, Description, Detection, Evidence, Verdict, View, cable_ends, require,
};
use fabtop_model::text::{printable, shell_word};
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, Fault, Frame, Nanos, PortId, PortRef, Severity, Topology};
use serde::Serialize;
use std::collections::BTreeMap;

/// Up to this many unremarkable cables are each named. More are summed up.
const MAX_NAMED_CABLES: usize = 3;

/// After a watch of this length, a cable is judged only by what it has done meanwhile.
const PROBATION: Nanos = 24 * 3600 * SECOND;

/// What one counter of one port showed before the watch began. It is never zero.
pub(super) struct Total<'a> {
    pub port: PortId,
    pub counter: &'a str,
    pub fault: Fault,
    pub count: u64,
    pub is_saturated: bool,
}

/// A cable of which an end was read.
pub(super) struct Cable<'a> {
    /// Its first end.
    pub port: PortId,
    /// The totals of both ends, worst first.
    pub totals: Vec<Total<'a>>,
}

impl<'a> Cable<'a> {
    /// Both ends count some events, so each counter is given once.
    pub fn greater_of_each_counter(&self) -> impl Iterator<Item = &Total<'a>> {
        self.totals.iter().enumerate().filter_map(|(index, total)| {
            let mut earlier = self.totals[..index].iter();
            earlier
                .all(|other| other.counter != total.counter)
                .then_some(total)
        })
    }
}

/// A total as a finding gives it.
#[derive(Serialize)]
pub(super) struct OldCount {
    end: String,
    port: PortRef,
    pub counter: String,
    count: u64,
    /// The counter is full, so `count` is a lower bound.
    saturated: bool,
    /// What like links have, if this count stands out from that.
    usual: Option<u64>,
    #[serde(skip)]
    fault: Fault,
}

impl OldCount {
    pub fn of(topology: &Topology, total: &Total) -> OldCount {
        OldCount {
            end: topology.label(total.port),
            port: topology.reference(total.port),
            counter: printable(total.counter).into_owned(),
            count: total.count,
            saturated: total.is_saturated,
            usual: None,
            fault: total.fault,
        }
    }

    pub fn amount(&self) -> String {
        if self.saturated {
            format!("{} or more", self.count)
        } else {
            self.count.to_string()
        }
    }

    /// The form in which `evidence.totals` lists it.
    pub fn phrase(&self) -> String {
        format!("{} {} at {}", self.counter, self.count, self.end)
    }
}

struct OldTotals {
    port: PortId,
    /// Those that stand out come first.
    counts: Vec<OldCount>,
    is_past_probation: bool,
}

pub(super) fn judge(view: &View, last: &Frame) -> Verdict {
    let mut owners = last.layout.owners.iter();
    let has_error_counters = owners.any(|owner| {
        let mut errors = owner.set.errors.iter();
        errors.any(|&index| fault_of_link(&owner.set.counters[index]).is_some())
    });
    require(has_error_counters, "the input has no error counters")?;

    let topology = view.topology;
    let cables = view.with_shared(|watched| cables(last, watched));
    let standards = Standards::of(topology, &cables);

    let watched_since = view.with_shared(|watched: &mut Watched| watched.since);
    let is_past_probation =
        watched_since.is_some_and(|since| last.time.saturating_sub(since) >= PROBATION);

    let mut named = Vec::new();
    let mut unremarkable = Vec::new();
    for cable in &cables {
        let stands_out = |total| standards.usual_if_exceeded(cable, total).is_some();

        if cable.totals.iter().any(stands_out) {
            named.push(cable);
        } else if !cable.totals.is_empty() {
            unremarkable.push(cable);
        }
    }

    let mut detections = Vec::new();
    if unremarkable.len() > MAX_NAMED_CABLES {
        let background = Background::of(topology, &unremarkable, cables.len());
        detections.push(background.into_detection(topology, is_past_probation));
    } else {
        named.append(&mut unremarkable);
    }

    for cable in named {
        let mut counts = Vec::new();
        for total in &cable.totals {
            counts.push(OldCount {
                usual: standards.usual_if_exceeded(cable, total),
                ..OldCount::of(topology, total)
            });
        }
        counts.sort_by_key(|count| count.usual.is_none());

        let evidence = OldTotals {
            port: cable.port,
            counts,
            is_past_probation,
        };
        detections.push(evidence.into_detection(view));
    }

    Ok(detections.into())
}

/// Each error counter's value, less what it was seen to rise by.
fn cables<'a>(last: &'a Frame, watched: &Watched) -> Vec<Cable<'a>> {
    let topology = &last.layout.topology;
    let mut by_first_end: BTreeMap<PortId, Vec<Total>> = BTreeMap::new();

    for (owner, port) in last.layout.ports() {
        let owner = &last.layout.owners[owner];
        let totals = by_first_end
            .entry(cable_ends(topology, port)[0])
            .or_default();
        let reference = topology.reference(port);

        for &index in &owner.set.errors {
            let counter = &owner.set.counters[index];

            if let Some(raw @ 1..) = last.get(owner.first + index)
                && let Some(fault) = fault_of_link(counter)
                && !counter.is_impossible(raw)
                && let count @ 1.. = raw.saturating_sub(watched.rise(&reference, &counter.name))
            {
                totals.push(Total {
                    port,
                    counter: &counter.name,
                    fault,
                    count,
                    is_saturated: counter.is_saturated(raw),
                });
            }
        }
    }

    let mut cables = Vec::new();
    for (port, mut totals) in by_first_end {
        totals.sort_by_key(|total| worst_first(total.fault, total.count));
        cables.push(Cable { port, totals });
    }
    cables
}

impl OldTotals {
    fn needs_action(&self) -> bool {
        self.counts[0].usual.is_some() && !self.is_past_probation
    }

    fn into_detection(self, view: &View) -> Detection {
        let outstanding = self.counts.iter().filter(|count| count.usual.is_some());
        let weight = outstanding.map(|count| count.count as f64).sum();

        if !self.needs_action() {
            return Detection::on_cable(view.topology, self.port, Severity::Info, self)
                .weighing(weight);
        }

        // The cable may have been mended since, and nobody cleared its counters.
        Detection::on_cable(view.topology, self.port, Severity::Warning, self)
            .with_confidence(Confidence::Medium)
            .weighing(weight)
    }

    fn advice(&self, context: &Context) -> String {
        if self.is_past_probation {
            return "nothing, since they are more than a day old.".into();
        }
        if !self.needs_action() {
            return "save a snapshot now, and compare later with --baseline.".into();
        }

        let remedy = match self.counts[0].fault {
            Fault::Downed => "unless an end was restarted that often, reseat the cable",
            _ => "clean and reseat the cable",
        };
        let mut advice = format!("{remedy}, and replace it if the counts rise again.");
        advice += &isolation(context.topology, self.port);

        if context.topology.fabric(self.port).can_reset_counters() {
            advice += &format!(" Once it is mended, run `{}`.", reset_command(context));
        }
        advice
    }
}

fn reset_command(context: &Context) -> String {
    let mut command = String::from("fabtop reset --fabric");

    for &end in context.ports {
        let port = context.topology.reference(end).to_string();
        command += &format!(" --node {}", shell_word(&printable(&port)));
    }
    command
}

impl Evidence for OldTotals {
    fn describe(&self, context: &Context) -> Description {
        let mut counts = Vec::new();
        for count in &self.counts {
            counts.push(Count {
                end: &count.end,
                counter: &count.counter,
                amount: count.amount(),
            });
        }

        let worst = &self.counts[0];
        let opening = match worst.usual {
            None => "Old totals, of unknown age".into(),
            Some(0) => "Old totals that stand out".into(),
            Some(usual) => format!("Old totals that stand out from the usual {usual}"),
        };
        let summary = format!("{opening}: {}.", by_end(&counts));
        let phrases: Vec<String> = self.counts.iter().map(OldCount::phrase).collect();

        Description::new(context.cable(), summary, self.advice(context))
            .with("totals", phrases)
            .with("counts", &self.counts)
    }
}
