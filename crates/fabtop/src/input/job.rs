//! Opening an input for the hosts and the time of one of Slurm's jobs.

use super::{Input, InputArgs, OpenOptions};
use anyhow::{Context, Result, bail};
use fabtop_job::Job;
use fabtop_model::{Span, hostlist, time};

/// The job that `--job` named.
pub struct ChosenJob {
    /// What Slurm knows of it. Its hosts have the names by which the input knows them.
    pub job: Job,
    /// The part of its time that stored input should cover. Other input has a time of its own.
    pub span: Option<Span>,
}

impl ChosenJob {
    fn new(mut job: Job, span: Option<Span>, input: &Input) -> ChosenJob {
        job.hosts = input.host_names.hosts_of(&job.hosts);
        ChosenJob { job, span }
    }
}

impl InputArgs {
    /// Opens the input as [`InputArgs::open`] does, and bounds stored input by the job's times.
    pub fn open_at_job(&self, options: OpenOptions) -> Result<(Input, Option<ChosenJob>)> {
        let Some(id) = &self.job else {
            return Ok((self.open(options)?, None));
        };

        self.check()?;
        let job = Job::find(id, self.since, self.until)?;

        // With its hosts at hand, Slurm is not asked for the job again.
        let mut narrowed = InputArgs {
            nodes: Some(hostlist::compress(&job.hosts)),
            ..self.clone()
        };

        let is_live = self.fabric || self.names_this_node() || self.names_nothing();
        if is_live || self.sim.is_some() {
            let input = narrowed.open(options)?;
            let chosen = ChosenJob::new(job, None, &input);
            return Ok((input, Some(chosen)));
        }

        let run = Span {
            start: job.start,
            end: job.end.unwrap_or_else(time::now).max(job.start),
        };
        let read = self.span_within(run, id)?;
        narrowed.since = Some(read.start);
        narrowed.until = Some(read.end);

        let failure = || format!("cannot judge job {id} {}", read.in_words());
        let mut input = narrowed.open(options).with_context(failure)?;

        // Logs and topologies have no readings, and the verdict says what is lacking.
        input.bounds = None;

        let shared = Span {
            start: read.start.max(run.start),
            end: read.end.min(run.end),
        };
        let span = Some(if shared.start < shared.end {
            shared
        } else {
            read
        });
        let chosen = ChosenJob::new(job, span, &input);
        Ok((input, Some(chosen)))
    }

    /// The job's time, with whichever end the flags replace.
    fn span_within(&self, run: Span, id: &str) -> Result<Span> {
        let span = Span {
            start: self.since.unwrap_or(run.start),
            end: self.until.unwrap_or(run.end),
        };

        if span.start > span.end {
            bail!(
                "job {id} ran {}, so nothing of it is left to judge; give both --since and \
                 --until, or neither",
                run.in_words()
            );
        }
        Ok(span)
    }
}
