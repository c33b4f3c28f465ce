//! What a manager's log says of the manager itself, and of GUIDs.

use super::{HOUR, MAX_NAMED, Stated, citing, is_recent, log_of, traps, warning_if};
use crate::advice::about_the_manager;
use fabtop_engine::{Description, Detection, Judgement, Verdict, View};
use fabtop_model::text::{count, printable};
use fabtop_model::time::SECOND;
use fabtop_model::{LogEntry, Logged, ManagerLog, Nanos, Severity};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub const ONLY_FILES: &str =
    "The subnet manager was judged by its files alone, which do not show whether one runs now.";

const MIN_STARTS_IN_AN_HOUR: usize = 4;

/// A manager that cannot start gives up within this time.
const STARTING: Nanos = 60 * SECOND;

/// OpenSM's code for a management packet that got no answer.
const UNANSWERED: u16 = 0x3113;

/// Each host that is switched off leaves a few, so they must come in this many periods of ten
/// minutes within the log's last two hours.
const MIN_UNANSWERED_PERIODS: usize = 9;

pub fn judge(view: &View) -> Verdict {
    let log = log_of(view)?;
    let mut reviewer = Reviewer {
        view,
        log,
        detections: Vec::from_iter(traps::bad_m_keys(view, log)),
    };

    reviewer.review_routing();
    reviewer.review_last_sweep();
    reviewer.review_stop();
    reviewer.review_roles();
    reviewer.review_errors();

    let mut judgement = Judgement::from(reviewer.detections);
    if view.topology.managers.is_none() {
        judgement.gaps.push(Box::new(ONLY_FILES));
    }
    Ok(judgement)
}

pub fn judge_guids(view: &View) -> Verdict {
    let log = log_of(view)?;

    let mut last_entries = BTreeMap::new();
    for entry in &log.entries {
        if let Logged::DuplicateGuid(guid) = entry.what {
            last_entries.insert(guid, entry);
        }
    }

    let mut detections = Vec::new();
    for (guid, last) in last_entries {
        let description = Description::new(
            guid.to_string(),
            "The subnet manager found this GUID in two places.",
            "Unless a cable was being moved then, burn a new GUID into one of the devices.",
        );

        let evidence = Stated(citing(description, "logged", last));
        let severity = warning_if(is_recent(log, last));
        detections.push(Detection::new(
            view.topology,
            format!("logged:{guid}"),
            severity,
            evidence,
        ));
    }

    Ok(detections.into())
}

struct Reviewer<'a> {
    view: &'a View<'a>,
    log: &'a ManagerLog,
    detections: Vec<Detection>,
}

impl<'a> Reviewer<'a> {
    fn report(
        &mut self,
        kind: &str,
        severity: Severity,
        last: &LogEntry,
        summary: &str,
        advice: &str,
    ) {
        let description = Description::new("subnet manager", printable(summary), advice);
        let evidence = Stated(citing(about_the_manager(description), kind, last));

        let detection = Detection::new(self.view.topology, kind, severity, evidence);
        self.detections.push(detection);
    }

    fn last(&self, is_wanted: impl Fn(&Logged) -> bool) -> Option<&'a LogEntry> {
        self.log
            .entries
            .iter()
            .rfind(|entry| is_wanted(&entry.what))
    }

    /// Whether its manager has since given way or been restarted. Another file may be another's.
    fn is_superseded(&self, earlier: &LogEntry) -> bool {
        let entries = self.log.entries.iter();
        let mut later = entries.filter(|entry| entry.time > earlier.time);

        later.any(|entry| {
            matches!(entry.what, Logged::Started | Logged::SteppedDown)
                && entry.file == earlier.file
        })
    }

    /// Only the last routing counts, however long ago it was, since its tables still hold.
    fn review_routing(&mut self) {
        let is_routing = |what: &Logged| matches!(what, Logged::Routed { .. } | Logged::NotRouted);
        let Some(last) = self
            .last(is_routing)
            .filter(|last| !self.is_superseded(last))
        else {
            return;
        };
        let advice = "The lines before it say why. Mend the cabling, or name the roots.";

        match &last.what {
            Logged::Routed { failed: None, .. } => {}
            Logged::Routed {
                engine,
                failed: Some(failed),
            } => {
                // Any other engine is one that the site has listed for this case.
                let severity = warning_if(&**engine == "minhop");
                let summary = format!("The engine {failed} failed, so it fell back to {engine}.");
                self.report("engine-fallback", severity, last, &summary, advice);
            }
            _ => {
                let summary = "No engine could route the fabric, so the tables are out of date.";
                self.report("not-routed", Severity::Critical, last, summary, advice);
            }
        }
    }

    fn review_last_sweep(&mut self) {
        use Logged::{OwnPortDown, PartitionsRefused, Started, SteppedDown, SubnetUp, SweepFailed};

        let outcome =
            self.last(|what| matches!(what, SubnetUp | SweepFailed | OwnPortDown | SteppedDown));
        let outcome = outcome.filter(|last| !self.is_superseded(last));
        if let Some(last) = outcome.filter(|last| last.what == SweepFailed) {
            let summary = "Its last sweep ended with errors, so part of the subnet is not set up.";
            let advice = "The errors before it give the route to the device that fails.";
            self.report("sweep-failed", Severity::Warning, last, summary, advice);
        }
        if let Some(last) = outcome.filter(|last| last.what == OwnPortDown) {
            let summary = "Its own port went down, and it has not brought the subnet up since.";
            let advice = "Check the link of the manager's host.";
            self.report("own-port-down", Severity::Warning, last, summary, advice);
        }

        let refusal = self.last(|what| matches!(what, PartitionsRefused | Started));
        if let Some(last) = refusal.filter(|last| last.what == PartitionsRefused) {
            let summary = "It refused partitions.conf, and made every port a full member of the \
                           default partition.";
            let advice = "`fabtop diagnose partitions.conf` names the line.";
            let severity = warning_if(is_recent(self.log, last));
            self.report("partitions-refused", severity, last, summary, advice);
        }
    }

    /// A stop may be planned, but not one that follows a start and its errors at once.
    fn review_stop(&mut self) {
        use Logged::{Error, Started, Stopped, SubnetUp};

        let last = self.last(|what| matches!(what, Started | SubnetUp | Stopped));
        let Some(stop) = last.filter(|last| last.what == Stopped) else {
            return;
        };

        let start = self.last(|what| matches!(what, Started | SubnetUp));
        let error = self.last(|what| matches!(what, Error { .. }));
        let could_not_start = start.zip(error).is_some_and(|(start, error)| {
            // Repeated errors are one entry, with the time of the first.
            let has_repeated = matches!(error.what, Error { times: 2.., .. });
            let has_failed =
                error.time >= start.time || (has_repeated && start.time - error.time < HOUR);

            start.what == Started && has_failed && stop.time - start.time < STARTING
        });

        let summary = if could_not_start {
            "It exited with errors as it started, and has not been started since."
        } else {
            "It was stopped, and has not been started since."
        };
        let advice = "Unless another manager runs, read the lines before it and start it again.";
        self.report(
            "stopped",
            warning_if(could_not_start),
            stop,
            summary,
            advice,
        );
    }

    fn review_roles(&mut self) {
        let log = self.log;
        let is_in_last_hour = |entry: &LogEntry| log.end - entry.time <= HOUR;

        if let Some(last) = self.last(|what| matches!(what, Logged::TookOver | Logged::SteppedDown))
        {
            let summary = match last.what {
                Logged::TookOver => "The master changed: this manager took over from another.",
                _ => "The master changed: this manager gave way to another.",
            };
            let advice = "Unless that was planned, see the other manager's host and its log.";
            self.report(
                "master-changed",
                warning_if(is_in_last_hour(last)),
                last,
                summary,
                advice,
            );
        }

        let mut starts: Vec<&LogEntry> = log.entries.iter().collect();
        starts.retain(|entry| entry.what == Logged::Started && is_in_last_hour(entry));
        if starts.len() >= MIN_STARTS_IN_AN_HOUR {
            let summary = format!(
                "It was started {} times in the log's last hour.",
                starts.len()
            );
            let advice = "The lines before each start say why it ended.";
            self.report(
                "restarts",
                Severity::Warning,
                starts[starts.len() - 1],
                &summary,
                advice,
            );
        }

        if let Some(last) = self.last(|what| *what == Logged::ForeignManager) {
            let summary = "Another manager has another SM_Key, so both may act as master.";
            let advice = "Stop that manager, or give both the same sm_key.";
            self.report(
                "foreign-manager",
                warning_if(is_recent(log, last)),
                last,
                summary,
                advice,
            );
        }
    }

    fn review_errors(&mut self) {
        let log = self.log;
        let mut by_code: BTreeMap<u16, (u64, &str)> = BTreeMap::new();
        let mut unanswered_periods = 0;
        let mut last_error = None;

        for entry in log.entries.iter().filter(|entry| is_recent(log, entry)) {
            let Logged::Error { code, text, times } = &entry.what else {
                continue;
            };

            by_code.entry(*code).or_insert((0, text)).0 += times;
            if *code == UNANSWERED && log.end - entry.time <= 2 * HOUR {
                unanswered_periods += 1;
            }
            last_error = Some(entry);
        }

        let Some(last) = last_error else {
            return;
        };

        let mut errors = Vec::from_iter(by_code);
        errors.sort_by_key(|&(_, (times, _))| Reverse(times));
        let total: u64 = errors.iter().map(|(_, (times, _))| times).sum();

        let mut summary = format!("The log's last day has {}.", count(total, "error"));
        let keeps_failing = unanswered_periods >= MIN_UNANSWERED_PERIODS;
        if keeps_failing {
            summary += " Its packets keep going unanswered.";
        }
        for (code, (times, text)) in errors.iter().take(MAX_NAMED) {
            summary += &format!(" ERR {code:04X}, {}: \"{text}\".", count(*times, "time"));
        }

        let advice = "`fabtop events` lists them. Hosts that restart leave a few.";
        self.report(
            "logged-errors",
            warning_if(keeps_failing),
            last,
            &summary,
            advice,
        );
    }
}
