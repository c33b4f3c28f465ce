//! What a subnet manager's own files show. Each definition adds to a check of the fabric.

mod flaps;
mod log;
mod options;
mod partitions;
#[cfg(test)]
mod tests;
mod traps;

use crate::advice::about_the_manager;
use fabtop_engine::{Context, Definition, Description, Detection, Evidence, Skip, Verdict, View};
use fabtop_model::text::{count, printable};
use fabtop_model::time::{self, SECOND};
use fabtop_model::{LogEntry, ManagerLog, Nanos, Needs, SettingsFile, Severity, Topology};
use fabtop_opensm::Mistake;
use std::sync::Arc;

pub const OPTIONS: Definition = of_files("subnet-manager", options::judge);
pub const LOG: Definition = of_files("subnet-manager", log::judge);
pub const PARTITIONS: Definition = of_files("partition", partitions::judge);
pub const BAD_P_KEYS: Definition = of_files("partition", traps::judge_p_keys).secondary();
pub const LINK_TRAPS: Definition = of_files("link-errors", traps::judge_links).secondary();
pub const FLAPS: Definition = of_files("link-flapping", flaps::judge).secondary();
pub const DUPLICATES: Definition = of_files("duplicate-guid", log::judge_guids).secondary();

const fn of_files(name: &'static str, judge: fn(&View) -> Verdict) -> Definition {
    Definition::of_topology(name, Needs::TOPOLOGY, judge)
}

const HOUR: Nanos = 3600 * SECOND;

/// What a log last told of longer than this before its end is only info.
const RECENT: Nanos = 24 * HOUR;

/// How many ports, GUIDs or errors a sentence names.
const MAX_NAMED: usize = 4;

/// How many of a file's mistakes are findings of their own.
const MAX_MISTAKES: usize = 20;

/// Evidence that a file states outright. Files never change, so it is worded once.
struct Stated(Description);

impl Evidence for Stated {
    fn describe(&self, _: &Context) -> Description {
        self.0.clone()
    }
}

/// A line of a file of settings. Line 0 stands for the file as a whole.
#[derive(Clone, Copy)]
struct Setting<'a> {
    file: &'a SettingsFile,
    line: usize,
}

impl Setting<'_> {
    fn location(self) -> String {
        match self.line {
            0 => printable(&self.file.name).into_owned(),
            line => format!("{}:{line}", printable(&self.file.name)),
        }
    }

    fn describe(self, kind: &str, summary: &str, advice: &str) -> Description {
        about_the_manager(Description::new(
            self.location(),
            printable(summary),
            advice,
        ))
        .with("kind", kind)
        .with("file", &self.file.name)
        .with("line", (self.line > 0).then_some(self.line))
    }

    fn detection(
        self,
        topology: &Arc<Topology>,
        kind: &str,
        severity: Severity,
        summary: &str,
        advice: &str,
    ) -> Detection {
        let key = format!("{kind}:{}", self.location());
        let evidence = Stated(self.describe(kind, summary, advice));

        Detection::new(topology, key, severity, evidence)
    }
}

/// A detection for each line that has mistakes, the worst first.
fn mistakes(view: &View, file: &SettingsFile, mistakes: &[Mistake]) -> Vec<Detection> {
    let mut lines: Vec<&[Mistake]> = mistakes.chunk_by(|a, b| a.line == b.line).collect();
    let is_harmless = |line: &[Mistake]| line.iter().all(|mistake| mistake.is_harmless);
    lines.sort_by_key(|line| is_harmless(line));

    let advice = match lines.len().saturating_sub(MAX_MISTAKES) {
        0 => "Mend the line, and restart the subnet manager.".to_owned(),
        more => format!(
            "Mend the line, and look again for {}.",
            count(more, "more line")
        ),
    };

    let mut detections = Vec::new();
    for &on_line in lines.iter().take(MAX_MISTAKES) {
        let messages = on_line.iter().take(MAX_NAMED);
        let messages: Vec<&str> = messages.map(|mistake| mistake.message.as_str()).collect();
        let summary = format!("On this line, {}.", messages.join("; "));

        let line = on_line[0].line;
        let severity = warning_if(!is_harmless(on_line));
        let setting = Setting { file, line };
        detections.push(setting.detection(view.topology, "mistake", severity, &summary, &advice));
    }

    detections
}

/// A file does not say which subnet it is for, so it is held against the one that it fits best.
fn against_best_subnet(
    view: &View,
    compare: impl Fn(&Arc<Topology>) -> Vec<Detection>,
) -> Vec<Detection> {
    let subnets = view.subnets();
    let results = subnets.iter().map(|subnet| compare(&subnet.topology));

    results.min_by_key(Vec::len).unwrap_or_default()
}

fn warning_if(condition: bool) -> Severity {
    if condition {
        Severity::Warning
    } else {
        Severity::Info
    }
}

fn log_of<'a>(view: &'a View) -> Result<&'a ManagerLog, Skip> {
    let log = view.topology.manager_files.log.as_deref();
    log.ok_or(Skip("the input has no log of a subnet manager"))
}

fn is_recent(log: &ManagerLog, entry: &LogEntry) -> bool {
    log.end - entry.time <= RECENT
}

/// Adds where and when the log last told of it.
fn citing(mut description: Description, kind: &str, last: &LogEntry) -> Description {
    description.details.push(format!(
        "Last logged at {}, in {}:{}",
        time::brief(last.time),
        printable(&last.file),
        last.line
    ));

    description
        .with("kind", kind)
        .with("file", &*last.file)
        .with("line", last.line)
        .with("last_logged", time::rfc3339(last.time))
}
