//! What a report saw, and what it could not judge.

use fabtop_model::text::{count, duration, listed};
use fabtop_model::{Coverage, Report, Skipped};

const MAX_ASYMMETRIES: usize = 3;

/// How many checks one "Skipped" line names.
const MAX_SKIPPED_NAMES: usize = 40;

/// What was seen, in one line.
pub fn extent(report: &Report) -> String {
    let coverage = &report.coverage;
    let mut line = inventory(coverage);

    if let Some(shape) = &coverage.shape {
        line += &format!(" ({})", shape.summary);
    }

    let watched = report.window.map(|window| duration(window.seconds()));
    let ports = count(coverage.ports_read, "port");
    line += &match watched {
        Some(time) if coverage.ports_read == 0 => format!("; watched for {time}"),
        Some(time) => format!("; {ports} watched for {time}"),
        None if coverage.ports_read == 0 => "; no counters, so traffic was not judged".into(),
        None => format!("; one reading of {ports}, so traffic was not judged"),
    };

    line
}

fn inventory(coverage: &Coverage) -> String {
    let devices = coverage.switches + coverage.adapters;
    if devices == 0 {
        return "No switches or adapters".into();
    }

    // Without links, counters alone may not have told switches from adapters.
    if coverage.links == 0 {
        return format!("{}, with no links known", count(devices, "device"));
    }

    format!(
        "{}, {}, {}",
        count(coverage.switches, "switch"),
        count(coverage.adapters, "adapter"),
        count(coverage.links, "link")
    )
}

/// What could not be judged, and other remarks, as one sentence to a line.
pub fn caveats(report: &Report) -> Vec<String> {
    [remarks(report), skipped_by_reason(report)].concat()
}

/// The remarks on the fabric and on what could not be seen of it.
pub(super) fn remarks(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();

    // A finding of missing uplinks says the same, and better.
    let mut findings = report.findings.iter();
    let is_reported = findings.any(|finding| finding.check == "uplinks-missing");

    if let Some(shape) = report.coverage.shape.as_ref().filter(|_| !is_reported) {
        for asymmetry in shape.asymmetry.iter().take(MAX_ASYMMETRIES) {
            lines.push(format!("Asymmetry: {asymmetry}."));
        }

        let more = shape.asymmetry.len().saturating_sub(MAX_ASYMMETRIES);
        if more > 0 {
            lines.push(format!("Asymmetry: {more} more, which --json lists."));
        }
    }

    lines.extend_from_slice(&report.coverage.notes);
    lines
}

/// The checks that were skipped, in one line.
pub(super) fn skipped_in_brief(report: &Report) -> Option<String> {
    if distinct_reasons(&report.skipped).len() <= 1 {
        return skipped_by_reason(report).pop();
    }

    let names = report.skipped.iter().map(|skipped| &skipped.check);
    Some(format!(
        "Skipped {} (--all says why): {}.",
        count(report.skipped.len(), "check"),
        listed(names, MAX_SKIPPED_NAMES)
    ))
}

/// The checks that were skipped, with a line for each reason.
pub(super) fn skipped_by_reason(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();

    for reason in distinct_reasons(&report.skipped) {
        let skipped = report.skipped.iter().filter(|check| check.reason == reason);
        let names = listed(skipped.map(|skipped| &skipped.check), MAX_SKIPPED_NAMES);
        lines.push(format!("Skipped {names}: {reason}."));
    }

    lines
}

fn distinct_reasons(skipped: &[Skipped]) -> Vec<&str> {
    let mut reasons = Vec::new();

    for check in skipped {
        let reason = check.reason.as_str();
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }

    reasons
}
