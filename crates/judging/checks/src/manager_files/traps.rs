//! The traps in a manager's log.

use super::{MAX_NAMED, Stated, citing, is_recent, log_of, warning_if};
use crate::advice::{about_the_manager, isolation};
use fabtop_engine::{Description, Detection, Verdict, View, cable_ends};
use fabtop_model::text::{count, listed};
use fabtop_model::{LogEntry, LogLocator, Logged, LoggedPort, ManagerLog, Severity, trap};
use std::collections::{BTreeMap, BTreeSet};

/// Pulling a cable or restarting a host can set off one trap.
const MIN_TRAPS: usize = 2;

fn severity(log: &ManagerLog, entries: &[&LogEntry]) -> Severity {
    let recent = entries.iter().filter(|entry| is_recent(log, entry));
    warning_if(recent.count() >= MIN_TRAPS)
}

/// Finds the ports that report errors on their links.
pub fn judge_links(view: &View) -> Verdict {
    let log = log_of(view)?;
    let topology = view.topology;
    let locator = LogLocator::new(topology);

    let mut by_port: BTreeMap<(LoggedPort, u16), Vec<&LogEntry>> = BTreeMap::new();
    for entry in &log.entries {
        if let Logged::Trap { number, from } = entry.what
            && (trap::LINK_INTEGRITY..=trap::FLOW_CONTROL).contains(&number)
        {
            by_port.entry((from, number)).or_default().push(entry);
        }
    }

    let mut detections = Vec::new();
    for ((from, number), entries) in by_port {
        let port = locator
            .find(from)
            .filter(|&port| !topology[port].is_management());

        let summary = format!(
            "The manager's log has trap {number} ({}) from this port {}.",
            trap::meaning(number).unwrap_or_default(),
            count(entries.len(), "time")
        );
        let mut advice = String::from(if number == trap::LINK_INTEGRITY {
            "Reseat the cable, and replace it if the traps go on."
        } else {
            "Check the device at the far end, which may hang, and then the cable."
        });
        if let Some(port) = port {
            advice += &isolation(topology, port);
        }

        let description = Description::new(locator.label(from), summary, advice)
            .with("trap", number)
            .with("traps", entries.len());
        let evidence = Stated(citing(description, "trap", entries[entries.len() - 1]));

        let key = format!("trap-{number}:{from}").replace(' ', "-");
        let detection = Detection::new(topology, key, severity(log, &entries), evidence);
        let ends = port
            .map(|port| cable_ends(topology, port))
            .unwrap_or_default();
        detections.push(detection.blaming(ends).weighing(entries.len() as f64));
    }

    Ok(detections.into())
}

/// Finds packets that were refused for their partition.
pub fn judge_p_keys(view: &View) -> Verdict {
    let numbers = [trap::BAD_P_KEY, trap::BAD_P_KEY_AT_SWITCH];
    let advice =
        "The log's next line names the sender. Compare its partitions with the receiver's.";

    let detection = refusals(view, log_of(view)?, &numbers, "bad-pkey", advice);
    Ok(Vec::from_iter(detection).into())
}

/// Finds management packets that were refused for their key.
pub fn bad_m_keys(view: &View, log: &ManagerLog) -> Option<Detection> {
    let advice = "Find the tool or the second manager that runs without the subnet's M_Key.";

    refusals(view, log, &[trap::BAD_M_KEY], "bad-mkey", advice)
}

/// One sender sets off traps at many ports, so they are one finding.
fn refusals(
    view: &View,
    log: &ManagerLog,
    numbers: &[u16],
    kind: &str,
    advice: &str,
) -> Option<Detection> {
    let mut entries = Vec::new();
    let mut senders = BTreeSet::new();

    for entry in &log.entries {
        if let Logged::Trap { number, from } = entry.what
            && numbers.contains(&number)
        {
            entries.push(entry);
            senders.insert(from);
        }
    }

    let last = entries.last()?;
    let locator = LogLocator::new(view.topology);
    let summary = format!(
        "The manager's log has trap {} ({}) {}, from {}.",
        numbers[0],
        trap::meaning(numbers[0]).unwrap_or_default(),
        count(entries.len(), "time"),
        listed(senders.iter().map(|&from| locator.label(from)), MAX_NAMED)
    );

    let description =
        Description::new("subnet manager", summary, advice).with("traps", entries.len());
    let evidence = Stated(citing(about_the_manager(description), kind, last));
    Some(Detection::new(
        view.topology,
        kind,
        severity(log, &entries),
        evidence,
    ))
}
