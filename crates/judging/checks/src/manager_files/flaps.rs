//! The links that a manager's log shows going down again and again.
//!
//! NVIDIA's manager names each port that goes down. OpenSM names only the end ports that leave,
//! so of a link between switches it has no more than trap 128 from each end.

use super::{HOUR, Stated, citing, is_recent, log_of, warning_if};
use crate::advice::isolation;
use fabtop_engine::{Description, Detection, Verdict, View, cable_ends};
use fabtop_model::text::count;
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, LogEntry, LogLocator, Logged, LoggedPort, ManagerLog, Nanos, trap};
use std::collections::{BTreeMap, BTreeSet};

/// A host that restarts drops its link up to three times, for its firmware and its drivers.
const MIN_DROPS_IN_AN_HOUR: usize = 4;

/// A drop and a return are one trap each.
const MIN_TRAPS_IN_AN_HOUR: usize = 6;

/// The sweep that a trap starts logs what it found within this time.
const SWEEP: Nanos = 30 * SECOND;

type ByPort<'a> = BTreeMap<LoggedPort, Vec<&'a LogEntry>>;

pub fn judge(view: &View) -> Verdict {
    let log = log_of(view)?;
    let topology = view.topology;
    let locator = LogLocator::new(topology);

    let mut detections = Vec::new();
    let mut cables = BTreeSet::new();

    for (logged, entries) in drops(log) {
        let Some(last) = last_in_burst(&entries, MIN_DROPS_IN_AN_HOUR) else {
            continue;
        };

        let port = locator
            .find(logged)
            .filter(|&port| !topology[port].is_management());
        let ends = port
            .map(|port| cable_ends(topology, port))
            .unwrap_or_default();
        if !ends.is_empty() && !cables.insert(ends.clone()) {
            continue;
        }

        let summary = format!(
            "The manager's log shows it going down {}, at least {MIN_DROPS_IN_AN_HOUR} of them \
             within an hour.",
            count(entries.len(), "time")
        );
        let advice = format!(
            "Unless the device was restarted that often, replace the cable.{}",
            port.map(|port| isolation(topology, port))
                .unwrap_or_default()
        );

        let description = Description::new(locator.label(logged), summary, advice);
        let description = description.with("drops", entries.len());
        detections.push(detection(view, log, logged, description, last).blaming(ends));
    }

    for (switch, entries) in unexplained_traps(log) {
        let Some(last) = last_in_burst(&entries, MIN_TRAPS_IN_AN_HOUR) else {
            continue;
        };

        let summary = format!(
            "The manager's log has trap 128 (a link changed its state) from this switch {}, \
             while no host came or went.",
            count(entries.len(), "time")
        );
        let advice =
            "The trap names no port. `fabtop diagnose` on the fabric finds it by its drops.";

        let description = Description::new(locator.label(switch), summary, advice);
        let found = detection(
            view,
            log,
            switch,
            description.with("traps", entries.len()),
            last,
        );
        detections.push(found.with_confidence(Confidence::Medium));
    }

    Ok(detections.into())
}

fn detection(
    view: &View,
    log: &ManagerLog,
    port: LoggedPort,
    description: Description,
    last: &LogEntry,
) -> Detection {
    let key = format!("logged:{port}").replace(' ', "-");
    let evidence = Stated(citing(description, "logged", last));

    Detection::new(
        view.topology,
        key,
        warning_if(is_recent(log, last)),
        evidence,
    )
}

/// The last entry that ends an hour with at least `least` of them.
fn last_in_burst<'a>(entries: &[&'a LogEntry], least: usize) -> Option<&'a LogEntry> {
    let mut runs = entries.windows(least);
    let burst = runs.rfind(|run| run[least - 1].time - run[0].time <= HOUR)?;

    Some(burst[least - 1])
}

fn drops(log: &ManagerLog) -> ByPort<'_> {
    let mut links = ByPort::new();
    let mut end_ports = ByPort::new();

    for entry in &log.entries {
        match entry.what {
            Logged::LinkDown(port) => links.entry(port).or_default().push(entry),
            Logged::PortGone(port) => end_ports.entry(port).or_default().push(entry),
            _ => {}
        }
    }

    // A log that names links tells of each end port's drop twice.
    if links.is_empty() { end_ports } else { links }
}

/// The traps 128 of each switch that the log has no other account of.
fn unexplained_traps(log: &ManagerLog) -> ByPort<'_> {
    let mut explanations = Vec::new();
    for entry in &log.entries {
        use Logged::{LinkDown, LinkUp, PortAdded, PortGone};

        if let LinkDown(_) | LinkUp(_) | PortAdded(_) | PortGone(_) = entry.what {
            explanations.push(entry.time);
        }
    }

    let mut traps = ByPort::new();
    for entry in &log.entries {
        let Logged::Trap { number, from } = entry.what else {
            continue;
        };

        let next = explanations.partition_point(|&time| time < entry.time - SECOND);
        let is_explained = explanations
            .get(next)
            .is_some_and(|&time| time - entry.time <= SWEEP);
        if number == trap::LINK_STATE && !is_explained {
            traps.entry(from).or_default().push(entry);
        }
    }

    traps
}
