//! Choosing events, and printing them.

use super::Args;
use crate::commands::unknown_hosts;
use crate::input::Input;
use crate::output::{self, Document};
use anyhow::Result;
use fabtop_model::text::{count, printable};
use fabtop_model::{Event, EventKind, Nanos, Problem, Topology, hostlist, time};
use serde::Serialize;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The length of the longest kind's name.
const KIND_WIDTH: usize = 16;

/// The events that the flags ask for.
pub struct Selection<'a> {
    args: &'a Args,
    times: RangeInclusive<Nanos>,
    hosts: Option<BTreeSet<String>>,
}

impl Selection<'_> {
    pub fn of(args: &Args) -> Result<Selection<'_>> {
        let since = args.input.since.unwrap_or(Nanos::MIN);
        let until = args.input.until.unwrap_or(Nanos::MAX);

        Ok(Selection {
            args,
            times: since..=until,
            hosts: args.input.hosts()?,
        })
    }

    pub fn includes(&self, event: &Event) -> bool {
        self.times.contains(&event.time) && self.concerns_hosts(event) && self.wants_check(event)
    }

    /// What names no host, such as a link between switches, may touch any. So does a manager.
    fn concerns_hosts(&self, event: &Event) -> bool {
        let Some(chosen) = &self.hosts else {
            return true;
        };

        event.hosts.is_empty()
            || event.kind == EventKind::ManagerChanged
            || event.hosts.iter().any(|host| hostlist::has(chosen, host))
    }

    /// Stored events were made with other flags than today's.
    fn wants_check(&self, event: &Event) -> bool {
        let checks = &self.args.checks;

        event.finding.as_ref().is_none_or(|finding| {
            let check = finding.check.as_str();
            let is_chosen = checks.only.is_empty() || checks.only.contains(&check);
            is_chosen && !checks.skip.contains(&check)
        })
    }
}

/// The events of an input, oldest first.
pub struct Listing {
    pub name: String,
    pub simulated: bool,
    pub events: Vec<Event>,
    pub problems: Vec<Problem>,
    /// The topologies in which they happened. A server gives none.
    pub topologies: Vec<Arc<Topology>>,
}

#[derive(Serialize)]
struct Body<'a> {
    events: &'a [Event],
}

impl Listing {
    pub fn of(input: &Input, events: Vec<Event>) -> Listing {
        Listing {
            name: input.name.clone(),
            simulated: input.simulated,
            events,
            problems: input.problems.list.clone(),
            topologies: vec![input.topology()],
        }
    }

    /// A host that has come or gone may be known from its events alone.
    fn hosts(&self) -> impl Iterator<Item = String> {
        let topologies = self.topologies.iter();
        let of_topologies = topologies.flat_map(|topology| unknown_hosts::names_in(topology));
        let of_events = self.events.iter().flat_map(|event| &event.hosts);

        of_topologies.chain(of_events.cloned())
    }

    pub fn print(mut self, selection: &Selection, json: bool) -> Result<()> {
        if !self.topologies.is_empty() {
            unknown_hosts::warn(selection.hosts.as_ref(), self.hosts());
        }

        self.events.retain(|event| selection.includes(event));
        let events = &self.events;
        let mut out = output::stdout();

        if json {
            let document = Document {
                schema_version: output::SCHEMA_VERSION,
                simulated: self.simulated,
                input: &self.name,
                body: Body { events },
                problems: &self.problems,
            };
            return output::json(&document, &mut out);
        }

        let mark = if self.simulated { "SIMULATED: " } else { "" };
        writeln!(out, "Input: {mark}{}", printable(&self.name))?;

        for event in events {
            write_event(event, &mut out)?;
        }
        writeln!(out, "{}.", count(events.len(), "event"))?;
        Ok(out.flush()?)
    }
}

/// Writes an event as one line, which can be searched for by itself.
pub fn write_event(event: &Event, out: &mut dyn Write) -> io::Result<()> {
    let what = match &event.finding {
        Some(finding) if event.kind == EventKind::FindingCleared => {
            format!("{} is no longer found.", finding.check)
        }
        Some(finding) => {
            let severity = finding.severity.name();
            format!("{} ({severity}). {}", finding.check, finding.summary)
        }
        None => event.summary.clone(),
    };

    let time = time::brief(event.time);
    let kind = event.kind.name();
    let line = format!("{time}  {kind:KIND_WIDTH$}  {}: {what}", event.location);

    writeln!(out, "{}", printable(line.trim_end_matches([':', ' '])))
}
