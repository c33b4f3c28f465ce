//! What a recording knows of one moment.

use crate::files::listing::HostFiles;
use crate::read::events::findings_at;
use crate::read::history::{History, Query, open_hosts};
use crate::read::part::{self, Part};
use fabtop_model::{Collector, Finding, Frame, Nanos, Problem, Topology};
use std::path::Path;
use std::sync::Arc;

/// What one host had recorded at a moment.
#[derive(Clone, Debug)]
pub struct State {
    /// The host that recorded it.
    pub host: String,
    /// The topology as it was then.
    pub topology: Arc<Topology>,
    /// The last reading that began at the moment or before it.
    pub before: Option<Frame>,
    /// The first reading that began after it.
    pub after: Option<Frame>,
    /// The findings that were open, each as its latest event showed it.
    pub findings: Vec<Finding>,
}

/// The state at `time` of each host that had begun to record. At most two parts of each are read.
///
/// Where the clock stepped back, so that the time came twice, the later one is meant.
pub fn state_at(
    folder: &Path,
    time: Nanos,
    problems: &mut Vec<Problem>,
) -> Result<Vec<State>, Problem> {
    let mut states = Vec::new();

    for (host, files) in open_hosts(folder, problems)? {
        let parts = parts_around(&files, time);
        let mut history = History::new(folder, files.clone(), parts, Query::default());
        if !history.load_topology(time, problems) {
            continue;
        }

        let mut state = State {
            host,
            topology: history.topology(),
            before: None,
            after: None,
            findings: findings_at(folder, &files, time, problems),
        };
        read_around(&mut history, time, &mut state, problems);
        states.push(state);
    }

    Ok(states)
}

/// The findings that the hosts which were recording at `time` held to be open. No reading is read.
pub fn open_findings(
    folder: &Path,
    time: Nanos,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Finding>, Problem> {
    let mut findings = Vec::new();

    for files in open_hosts(folder, problems)?.values() {
        let has_time = |part: &Part| (part.span.start..=part.span.end).contains(&time);

        if part::list(files).iter().any(has_time) {
            findings.extend(findings_at(folder, files, time, problems));
        }
    }

    Ok(findings)
}

/// The last part that began by `time`, and the one after it.
fn parts_around(files: &HostFiles, time: Nanos) -> Vec<Part> {
    let parts = part::list(files);
    let first = parts.iter().rposition(|part| part.span.start <= time);

    let from_first = parts.into_iter().skip(first.unwrap_or(0));
    from_first.take(2).collect()
}

fn read_around(history: &mut History, time: Nanos, state: &mut State, problems: &mut Vec<Problem>) {
    let mut frame = Frame::default();

    while history.read(&mut frame, problems) {
        if frame.time > time {
            state.after = Some(frame);
            return;
        }

        state.topology = frame.layout.topology.clone();
        let older = state.before.replace(frame);
        frame = older.unwrap_or_default();
    }
}
