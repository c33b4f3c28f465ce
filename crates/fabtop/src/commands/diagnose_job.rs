//! What `diagnose` gathers and says for a job's owner, beside the report.

use crate::input::{Baseline, ChosenJob, Input, is_of_hosts};
use fabtop_job::{Job, SlurmError};
use fabtop_model::text::listed;
use fabtop_model::{Report, Span, Window, hostlist, time};
use fabtop_terminal::Table;
use fabtop_verdict::{Difference, Inquiry, JobVerdict, Usage};
use serde::Serialize;
use std::io::{self, Write};

/// Without `--all`, the table of differences has at most this many rows.
const MAX_ROWS: usize = 20;

const MAX_LISTED: usize = 4;

/// What the hosts did, where something will be said of that.
pub struct JobNotes {
    chosen: Option<ChosenJob>,
    /// The input is stored, and only a part of its time is read.
    is_bounded: bool,
    /// The input is only what some hosts recorded of themselves.
    is_of_hosts: bool,
    usage: Option<Usage>,
}

/// The fields that a diagnosis has in JSON beside those of its report.
#[derive(Default, Serialize)]
pub struct JobAnswer {
    /// What slowed the job, if the input is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<JobVerdict>,
    /// What differs from the run in `--baseline`, if both have rates.
    #[serde(skip_serializing_if = "Option::is_none")]
    differences: Option<Vec<Difference>>,
}

impl JobNotes {
    /// Notes for an input, whose stalls are judged with this tick.
    pub fn new(
        chosen: Option<ChosenJob>,
        input: &Input,
        is_bounded: bool,
        baseline: Option<&Baseline>,
        tick: Option<f64>,
    ) -> JobNotes {
        let is_recorded = !input.live && !input.recordings.folders.is_empty();
        let is_of_hosts = is_recorded && is_of_hosts(&input.topology());

        let has_good_run = baseline.is_some_and(|baseline| baseline.usage.has_window());
        let is_wanted = input.hosts.is_some() || is_bounded || is_of_hosts || has_good_run;

        JobNotes {
            is_bounded: is_bounded || chosen.as_ref().is_some_and(|job| job.span.is_some()),
            chosen,
            is_of_hosts,
            usage: is_wanted.then(|| Usage::new(input.hosts.clone(), tick)),
        }
    }

    /// The job that `--job` named.
    pub fn job(&self) -> Option<&Job> {
        self.chosen.as_ref().map(|chosen| &chosen.job)
    }

    /// Whether earlier readings were passed over.
    pub fn is_bounded(&self) -> bool {
        self.is_bounded
    }

    /// Notes what the hosts did in a window.
    pub fn push_window(&mut self, window: &Window) {
        if let Some(usage) = &mut self.usage {
            usage.push(window);
        }
    }

    /// The verdict and the differences. Also returns why the lack of findings is no all-clear.
    pub fn conclude(
        &self,
        input: &Input,
        report: &mut Report,
        baseline: Option<&Baseline>,
    ) -> (JobAnswer, Vec<String>) {
        let mut answer = JobAnswer::default();
        let mut doubts = Vec::new();
        let Some(usage) = &self.usage else {
            return (answer, doubts);
        };

        let topology = input.topology();
        let span = self.chosen.as_ref().and_then(|chosen| chosen.span);
        let gaps = fabtop_verdict::gaps_of_job(usage, span);
        let inquiry = Inquiry {
            job: self.job(),
            report,
            topology: &topology,
            usage,
            gaps: &gaps,
            jobs_during: &|span| jobs_during(span, input),
        };

        // What the fabric does now is no evidence about an earlier time.
        if let Some(gap) = self.missed_job(input) {
            doubts.push(gap);
            let of_nothing = Inquiry {
                report: &Report::default(),
                usage: &Usage::new(input.hosts.clone(), None),
                gaps: &doubts,
                ..inquiry
            };

            answer.job = Some(of_nothing.verdict());
            return (answer, doubts);
        }

        let is_about_job = self.is_about_job(input, usage);
        if is_about_job {
            answer.job = Some(inquiry.verdict());
        }
        if let Some(baseline) = baseline {
            answer.differences = fabtop_verdict::differences(usage, &baseline.usage);
        }

        // A node that reads only itself may be given all the hosts of its job.
        let is_narrowed = self.is_bounded || input.hosts.is_some() && !input.live;

        if self.chosen.is_some() {
            doubts.extend(inquiry.unexplained_waiting());
            doubts.extend(gaps);
        } else if is_narrowed && report.coverage.readings > 1 {
            let notes = &mut report.coverage.notes;
            notes.extend(fabtop_verdict::unread_hosts(usage));
            doubts.extend(fabtop_verdict::little_read(usage));
        } else if self.is_bounded {
            doubts.extend(few_ports_read(report));
        }

        (answer, doubts)
    }

    fn is_about_job(&self, input: &Input, usage: &Usage) -> bool {
        if self.chosen.is_some() {
            return true;
        }

        let is_one_job = || usage.has_ranks_of_one_job() || input.recordings.are_of_one_job();
        usage.has_window() && (input.hosts.is_some() || self.is_of_hosts && is_one_job())
    }

    /// Why live input says nothing of the job, if that has ended.
    fn missed_job(&self, input: &Input) -> Option<String> {
        let job = self.job().filter(|_| input.live)?;

        Some(format!(
            "job {} ended at {}, and live input shows only the present; give a recording, a \
             counter table or --prometheus that covers its time",
            job.id,
            time::brief(job.end?)
        ))
    }
}

/// The jobs of a time, whose hosts have the names by which the input knows them.
fn jobs_during(span: Span, input: &Input) -> Result<Vec<Job>, SlurmError> {
    let mut jobs = Job::all_during(span)?;

    for job in &mut jobs {
        job.hosts = input.host_names.hosts_of(&job.hosts);
    }
    Ok(jobs)
}

fn few_ports_read(report: &Report) -> Option<String> {
    let read = report.coverage.ports_read;
    let ports = report.coverage.ports;

    (2 * read < ports).then(|| {
        format!("only {read} of {ports} ports were read in this time; widen --since and --until")
    })
}

impl JobAnswer {
    /// The verdict's sentences, of which the first is the answer.
    pub fn lines(&self) -> Vec<String> {
        self.job.as_ref().map(JobVerdict::lines).unwrap_or_default()
    }

    /// Writes the verdict and the differences. They belong above the report.
    pub fn write(&self, everything: bool, out: &mut dyn Write) -> io::Result<()> {
        if let Some((answer, details)) = self.lines().split_first() {
            writeln!(out, "{answer}")?;
            for line in details {
                writeln!(out, "  {line}")?;
            }
            writeln!(out)?;
        }

        if let Some(differences) = &self.differences {
            write_differences(differences, everything, out)?;
            writeln!(out)?;
        }
        Ok(())
    }
}

fn write_differences(all: &[Difference], everything: bool, out: &mut dyn Write) -> io::Result<()> {
    if all.is_empty() {
        return writeln!(
            out,
            "Nothing that both runs counted differs from the baseline."
        );
    }

    let max_rows = if everything { all.len() } else { MAX_ROWS };
    let mut table = Table::new("WHAT|HOSTS|RAILS|>THIS RUN|>BASELINE|FURTHEST");

    for found in all.iter().take(max_rows) {
        let quantity = found.quantity;
        let hosts = hostlist::expand(&found.hosts).unwrap_or_default();
        let furthest_value = quantity.show(found.furthest_value);

        let mut row = vec![
            quantity.label().to_owned(),
            listed(hostlist::ranges(&hosts), MAX_LISTED),
            listed(&found.rails, MAX_LISTED),
            quantity.show(found.value),
            quantity.show(found.baseline),
        ];
        if furthest_value != quantity.show(found.value) {
            row.push(format!("{}: {furthest_value}", found.furthest));
        }
        table.row(row);
    }

    writeln!(out, "What differs from the baseline:")?;
    table.write(out)?;
    if all.len() > max_rows {
        writeln!(out, "and {} more (--all lists them)", all.len() - max_rows)?;
    }
    Ok(())
}
