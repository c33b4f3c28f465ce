//! The findings that a recorder held to be open, beside those that a replay finds by itself.
//!
//! A replay knows nothing of what came before it. It cannot see that a host had gone a minute
//! earlier, and would call that time fine.

use fabtop_engine::past::Past;
use fabtop_model::{Finding, FindingState, Nanos, Problem, Report};
use fabtop_store::{is_recording, open_findings};
use std::cmp::Reverse;
use std::path::PathBuf;

/// A port that waits for less than this share of the time is not held up.
const NEGLIGIBLE_STALL: f32 = 0.01;

const FROM_RECORDER: &str = "The recorder held this to be open at the time shown. Its words and \
    figures are from when it opened or last changed.";

/// The findings that were open at a time, in those of the paths that are recordings.
pub fn open_at(paths: &[PathBuf], time: Nanos, problems: &mut Vec<Problem>) -> Vec<Finding> {
    let mut findings = Vec::new();

    for path in paths.iter().filter(|path| is_recording(path)) {
        match open_findings(path, time, problems) {
            Ok(open) => findings.extend(open),
            Err(problem) => problems.push(problem),
        }
    }

    for finding in &mut findings {
        if finding.state == FindingState::Open {
            finding.last_seen = finding.last_seen.max(Some(time));
        }
        finding.details.push(FROM_RECORDER.into());
    }

    findings
}

/// Adds to the findings that were open at a span's end those that were so only at its start.
pub fn add_cleared(at_end: &mut Vec<Finding>, at_start: Vec<Finding>) {
    for mut finding in at_start {
        if !at_end.iter().any(|open| open.id == finding.id) {
            finding.state = FindingState::Cleared;
            at_end.push(finding);
        }
    }
}

/// Tells the replay's findings when they began, and returns the held ones that it cannot replace.
pub fn reconcile(report: &mut Report, held: Vec<Finding>, past: &Past) -> Vec<Finding> {
    let mut unmatched = Vec::new();

    for finding in held {
        let is_congestion = !finding.episodes.is_empty();
        let found = report.findings.iter_mut().find(|it| it.id == finding.id);

        match found {
            Some(found) if is_congestion || found.severity >= finding.severity => {
                let starts = [found.first_seen, finding.first_seen];
                found.first_seen = starts.into_iter().flatten().min();
                found.severity = found.severity.max(finding.severity);
            }
            _ if is_congestion && has_calmed(&finding, past) => {}
            _ => unmatched.push(finding),
        }
    }

    report.findings.sort_by_key(|found| Reverse(found.severity));
    unmatched
}

/// Congestion stays open for a minute after its end. A port that was not read may still wait.
fn has_calmed(finding: &Finding, past: &Past) -> bool {
    let is_calm = |row: usize| {
        let mut stalls = past.steps.iter().map(|step| step.port(row).stall);
        stalls.all(|stall| stall.is_some_and(|stall| stall < NEGLIGIBLE_STALL))
    };

    let mut ports = finding.ports.iter().chain(&finding.victims);
    ports.all(|port| past.row(port).is_some_and(is_calm))
}
