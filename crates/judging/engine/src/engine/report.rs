//! The engine's report: what has been found, and what could not be judged.

use super::Engine;
use crate::check::Skip;
use crate::coverage::{self, CoverageGap};
use crate::overspeed::Consequence;
use crate::silence::{self, Silence};
use crate::strangers;
use crate::tracker::Outlook;
use fabtop_model::{Coverage, Report, Severity, Skipped, time};

impl Engine {
    /// What has been found, and what could not be judged.
    pub fn report(&mut self) -> Report {
        self.judge_topology();
        self.judge_totals();
        if self.outlook == Outlook::WholeSpan {
            self.panel.conclude(&self.inventory.topology, self.span);
        }

        let overspeed = self.overspeed.consequence();
        if let Some(Consequence::Total(_)) = overspeed {
            self.panel.distrust_rates();
        }

        let mut report = Report {
            window: self.span,
            coverage: self.coverage(),
            ..Report::default()
        };

        match overspeed {
            Some(Consequence::Note(note)) => report.coverage.notes.push(note),
            Some(Consequence::Partial(cause) | Consequence::Total(cause)) => {
                report.no_verdict.push(cause);
            }
            None => {}
        }
        if let Some(last) = self.windower.last().filter(|_| self.options().is_stored) {
            strangers::report(last, &mut report);
        }

        // The later of two definitions with one name is the more particular, so it comes first.
        for runner in self.panel.runners.iter_mut().rev() {
            report
                .findings
                .extend(runner.tracker.findings(&self.progress));
        }
        self.panel.rank(&mut report.findings);

        let no_input = if report.coverage.ports_read == 0 && !self.has_window() {
            Skip("the input has no port counters")
        } else {
            Skip("it needs two readings of the counters")
        };
        self.panel
            .add_statuses(&mut report, &self.inventory.topology, no_input);
        self.note_idle_silences(&mut report);
        self.explain_unjudged_job(&mut report);

        let has_only_ranks = self.has_only_ranks_of_job();
        if let Some(scope) = self
            .inventory
            .job_scope
            .as_ref()
            .filter(|_| !has_only_ranks)
        {
            report.no_verdict.extend(scope.no_match(&report.findings));
        }
        report
            .findings
            .retain_mut(|finding| self.concerns_job(finding));

        let others = report.findings.clone();
        report
            .findings
            .retain(|finding| !self.panel.is_redundant(finding, &others));

        let before_silences = report.findings.len();
        report
            .findings
            .retain(|finding| !self.options().config.silences(finding));
        report.coverage.silenced = before_silences - report.findings.len();

        self.add_doubts(&mut report);
        report
    }

    /// Where a job's data is all that there is, says why nothing could be made of it.
    fn explain_unjudged_job(&self, report: &mut Report) {
        let options = self.options();
        if !report.judged.is_empty() || !options.only.is_empty() {
            return;
        }

        for Skipped { check, reason } in &report.skipped {
            if self.panel.is_of_jobs(check) && options.wants(check) {
                let cause = format!("{check} could not run: {reason}");
                report.no_verdict.push(cause);
            }
        }
    }

    /// A doubt takes away an all-clear. Beside a fault there is none to take, so it is a note.
    fn add_doubts(&self, report: &mut Report) {
        let mut findings = report.findings.iter();
        let has_fault = findings.any(|finding| finding.severity > Severity::Info);

        let runners = self.panel.runners.iter();
        let of_checks = runners.filter_map(|runner| runner.doubt.as_ref());
        let scope = self.inventory.job_scope.as_ref();
        let of_names = scope.and_then(|scope| scope.misspelling.as_ref());

        for doubt in of_checks.chain(of_names) {
            if has_fault {
                report.coverage.notes.push(format!("Not judged: {doubt}."));
            } else {
                report.no_verdict.push(doubt.clone());
            }
        }
    }

    fn note_idle_silences(&self, report: &mut Report) {
        let options = self.options();
        let was_looked_for = |silence: &Silence| match &silence.check {
            Some(check) => report.judged.contains(check),
            None => options.only.is_empty() && options.skip.is_empty(),
        };

        let silences = &options.config.silence;
        let notes = silence::notes(silences, &report.findings, was_looked_for, time::now());
        report.coverage.notes.extend(notes);
    }

    fn coverage(&self) -> Coverage {
        let mut coverage = self.inventory.coverage.clone().unwrap_or_default();
        coverage.readings = self.readings;

        let mut gaps = match self.windower.last() {
            Some(last) => coverage::add_counters(&mut coverage, last),
            None => Vec::new(),
        };
        let can_see_rises = self.has_window() || self.has_baseline_counters;
        if coverage.ports_read > 0 && !can_see_rises {
            // One reading shows no port's stall, whatever counters it has.
            gaps.retain(|gap| !matches!(gap, CoverageGap::StallUnknown { .. }));
            gaps.push(CoverageGap::OneReading);
        }
        if self.steps_back > 0 {
            gaps.push(CoverageGap::StepsBack {
                times: self.steps_back,
            });
        }
        coverage.notes.extend(gaps.iter().map(ToString::to_string));

        for runner in &self.panel.runners {
            if coverage.routes.is_none() {
                coverage.routes.clone_from(&runner.routes);
            }

            // Checks that share their work also share its gaps.
            for note in runner.gaps.iter().map(ToString::to_string) {
                if !coverage.notes.contains(&note) {
                    coverage.notes.push(note);
                }
            }
        }

        if let Some(scope) = &self.inventory.job_scope {
            coverage.notes.extend_from_slice(&scope.notes);
        }

        coverage
    }
}
