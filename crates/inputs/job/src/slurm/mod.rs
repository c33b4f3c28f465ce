//! Asking Slurm where and when a job ran, and what else ran then.

mod command;
mod host_names;
mod records;
#[cfg(test)]
mod tests;

use command::Failure;
use fabtop_model::hostlist::{self, HostListError};
use fabtop_model::text::printable;
use fabtop_model::{Nanos, Span};
use records::{Record, Wanted};
use std::collections::BTreeSet;

pub use host_names::HostNames;

/// One run of a job or of a step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// Its id, such as `12`, `12_3` or `12.0`.
    pub id: String,
    /// Its name, which its owner chose.
    pub name: String,
    /// Its owner.
    pub user: String,
    /// The hosts that it was given.
    pub hosts: BTreeSet<String>,
    /// When it began.
    pub start: Nanos,
    /// When it ended, if it has.
    pub end: Option<Nanos>,
    /// What its processes find in `SLURM_JOB_ID`. A heterogeneous job has several.
    pub numbers: BTreeSet<String>,
    /// When other runs with this id began, since it was requeued or the id was used again.
    pub other_starts: Vec<Nanos>,
}

/// Why Slurm gave no job.
#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    /// The id has none of Slurm's forms.
    #[error("\"{0}\" is not the id of one job, such as 4711, 4711_3, 4711+1 or the step 4711.0")]
    Malformed(String),
    /// Slurm does not know the job, or could not be asked.
    #[error(
        "neither squeue nor sacct gave the hosts and times of job {id}{why}; name them with \
         --nodes, --since and --until"
    )]
    Unknown {
        /// The id that was asked for.
        id: String,
        /// What the commands said, in brackets, or nothing.
        why: String,
    },
    /// The job waits, or was cancelled while it did.
    #[error("job {0} has not started, so it has no hosts and no time to judge")]
    NotStarted(String),
    /// The id stands for several jobs.
    #[error("job {0} is an array of jobs; name one of its tasks, such as {1}")]
    Array(String, String),
    /// The jobs of a time could not be listed.
    #[error("{0}")]
    Unlisted(String),
    /// Slurm's list of hosts cannot be read.
    #[error(transparent)]
    Hosts(#[from] HostListError),
}

impl Job {
    /// Finds a job or a step. Of several runs it takes the last that ran between the two times.
    pub fn find(id: &str, since: Option<Nanos>, until: Option<Nanos>) -> Result<Job, SlurmError> {
        let (job_id, step) = split_id(id)?;
        let within = Span {
            start: since.unwrap_or(Nanos::MIN),
            end: until.unwrap_or(Nanos::MAX),
        };

        let mut answers = Answers::default();
        answers.add(records::queued(Some(job_id)));

        // A job that is running needs no accounts, which may be slow.
        let is_running = |record: &Record| record.end.is_none() && record.overlaps(within);
        if !answers.records.iter().any(is_running) {
            answers.add(records::accounted(Wanted::Job(job_id)));
        }

        let Some(job) = choose_run(job_id, &answers.records, within)? else {
            return Err(answers.unknown(id));
        };
        match step {
            Some(step) => job.step(step),
            None => Ok(job),
        }
    }

    /// The jobs that ran at some moment of the span, as far as Slurm shows them to this user.
    pub fn all_during(span: Span) -> Result<Vec<Job>, SlurmError> {
        let mut answers = Answers::default();
        answers.add(records::queued(None));
        answers.add(records::accounted(Wanted::During(span)));
        answers.records.retain(|record| record.overlaps(span));

        // The queue forgets a job within minutes, so alone it may know none of that time.
        if answers.records.is_empty() && !answers.failures.is_empty() {
            return Err(SlurmError::Unlisted(answers.why()));
        }

        let records = answers.records.iter();
        let jobs = records.filter_map(|record| Job::of(&record.id, &[record]).ok());
        Ok(jobs.collect())
    }

    /// Whether it ran at any moment of the span.
    pub fn overlaps(&self, span: Span) -> bool {
        self.start < span.end && self.end.is_none_or(|end| end > span.start)
    }

    /// One job of its components, of which there must be at least one.
    fn of(id: &str, components: &[&Record]) -> Result<Job, SlurmError> {
        let mut job = Job {
            id: printable(id).into(),
            name: printable(&components[0].name).into(),
            user: printable(&components[0].user).into(),
            start: Nanos::MAX,
            end: Some(Nanos::MIN),
            ..Job::default()
        };

        for record in components {
            job.hosts.extend(hostlist::expand(&record.hostlist)?);
            job.numbers.insert(record.number.clone());
            job.start = job.start.min(record.start.unwrap_or(Nanos::MAX));
            job.end = job.end.zip(record.end).map(|(a, b)| a.max(b));
        }

        Ok(job)
    }

    /// The same job, with the hosts and the times of one of its steps.
    fn step(self, step: &str) -> Result<Job, SlurmError> {
        let ids = self.numbers.iter().map(|number| format!("{number}.{step}"));
        let ids = Vec::from_iter(ids).join(",");

        let mut answers = Answers::default();
        if self.end.is_none() {
            answers.add(records::running_steps(&ids));
        }
        if answers.records.is_empty() {
            answers.add(records::accounted(Wanted::Steps(&ids)));
        }

        let run = Span {
            start: self.start,
            end: self.end.unwrap_or(Nanos::MAX),
        };
        let suffix = format!(".{step}");
        let is_wanted = |record: &&Record| record.id.ends_with(&suffix) && record.overlaps(run);
        let components: Vec<&Record> = answers.records.iter().filter(is_wanted).collect();

        let id = format!("{}{suffix}", self.id);
        if components.is_empty() {
            return Err(answers.unknown(&id));
        }

        Ok(Job {
            name: self.name,
            user: self.user,
            numbers: self.numbers,
            other_starts: self.other_starts,
            ..Job::of(&id, &components)?
        })
    }
}

/// What several commands gave. One that fails costs only its own records.
#[derive(Default)]
struct Answers {
    records: Vec<Record>,
    failures: Vec<Failure>,
}

impl Answers {
    fn add(&mut self, answer: Result<Vec<Record>, Failure>) {
        match answer {
            Ok(more) => records::merge(&mut self.records, more),
            Err(failure) => self.failures.push(failure),
        }
    }

    fn why(&self) -> String {
        let failures = self.failures.iter().map(Failure::to_string);
        Vec::from_iter(failures).join(", and ")
    }

    fn unknown(&self, id: &str) -> SlurmError {
        let why = if self.failures.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.why())
        };

        SlurmError::Unknown { id: id.into(), why }
    }
}

/// The job's id, and the step's if there is one.
fn split_id(id: &str) -> Result<(&str, Option<&str>), SlurmError> {
    let (job, step) = match id.split_once('.') {
        Some((job, step)) => (job, Some(step)),
        None => (id, None),
    };

    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_step = |text: &str| is_number(text) || ["batch", "extern"].contains(&text);

    if job.splitn(2, ['_', '+']).all(is_number) && step.is_none_or(is_step) {
        Ok((job, step))
    } else {
        Err(SlurmError::Malformed(printable(id).into()))
    }
}

/// The last run of the job within the span, or else its last of all.
fn choose_run(id: &str, records: &[Record], within: Span) -> Result<Option<Job>, SlurmError> {
    let is_part = |record: &Record, mark| record.id.split_once(mark).is_some_and(|it| it.0 == id);
    let is_meant = |record: &&Record| {
        record.id == id || record.number == id || is_part(record, '+') || is_part(record, '_')
    };

    let meant: Vec<&Record> = records.iter().filter(is_meant).collect();
    if meant.is_empty() {
        return Ok(None);
    }

    let started = meant.iter().copied().filter(|run| run.start.is_some());
    let Some(last) = started
        .clone()
        .max_by_key(|run| (run.overlaps(within), run.start))
    else {
        return Err(SlurmError::NotStarted(id.into()));
    };

    let is_other_task = |record: &&Record| is_part(record, '_') && record.id != last.id;
    if is_part(last, '_') && meant.iter().any(is_other_task) {
        return Err(SlurmError::Array(id.into(), last.id.clone()));
    }

    // The components of a heterogeneous job start together.
    let (components, others): (Vec<&Record>, Vec<&Record>) = started.partition(|run| {
        let is_sibling = run.number != last.number && is_part(run, '+') && is_part(last, '+');
        let run_of_last = Span {
            start: last.start.unwrap_or_default(),
            end: last.end.unwrap_or(Nanos::MAX),
        };

        *run == last || is_sibling && run.overlaps(run_of_last)
    });

    let mut job = Job::of(id, &components)?;
    job.other_starts = others.iter().filter_map(|run| run.start).collect();
    job.other_starts.dedup();
    Ok(Some(job))
}
