//! The ranks of jobs, and other processes that have counters.

mod series;
#[cfg(test)]
mod tests;

pub use series::RankSeries;

use super::{FindingSummary, Interval};
use fabtop_engine::past::{MpiUse, Past};
use fabtop_model::text::printable;
use fabtop_model::{Finding, FindingState, Process, Report, Span, time};
use serde::Serialize;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;
use utoipa::ToSchema;

const SLOW_RANK: &str = "slow-rank";

/// What one process did during a scene.
#[derive(Clone, Debug)]
pub struct Rank {
    /// Which process it is.
    pub process: Arc<Process>,
    /// The part of the scene's time in which it was seen.
    pub span: Span,
    /// The sums of its counters of MPI.
    pub mpi: MpiUse,
}

/// Each process in the steps that have any of a span, by job and then by rank.
pub fn ranks_in(past: &Past, span: Span) -> Vec<Rank> {
    let mut by_process = HashMap::<&Process, Rank>::new();

    for step in past.steps_in(span) {
        for (process, counted) in step.processes.iter() {
            let rank = by_process.entry(process).or_insert_with(|| Rank {
                process: process.clone(),
                span: step.span,
                mpi: MpiUse::default(),
            });

            rank.span.end = step.span.end;
            rank.mpi.add(&counted.mpi);
        }
    }

    let mut ranks: Vec<Rank> = by_process.into_values().collect();
    ranks.sort_by(|a, b| a.order().cmp(&b.order()));
    ranks
}

/// What names a process in a request.
fn id_of(process: &Process) -> String {
    let host = printable(&process.host);
    format!("{host}/{}@{}", process.pid, process.started)
}

fn name_of(process: &Process) -> String {
    let host = printable(&process.host);

    match process.rank {
        Some(rank) => format!("rank {rank} on {host}"),
        None => format!("{}({}) on {host}", printable(&process.command), process.pid),
    }
}

/// A process in brief.
#[derive(Debug, Serialize, ToSchema)]
pub struct RankRow {
    /// Its host, pid and start time, as `HOST/PID@START`.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// The scheduler's id of its job.
    pub job: Option<String>,
    /// Its rank in that job.
    pub rank: Option<u32>,
    /// Its host, as `/api/v1/host` calls it.
    pub host: String,
    /// Its process id.
    pub pid: u32,
    /// The name of its program.
    pub command: String,
    /// The part of this time in which it was seen.
    pub seen: Interval,
    /// The share of that time that it spent in MPI. Threads can take it past 1.
    pub mpi_share: Option<f32>,
    /// The seconds that it spent in MPI.
    pub mpi_seconds: Option<f32>,
    /// The bytes that its calls of MPI sent.
    pub mpi_bytes: Option<u64>,
    /// How many calls of MPI it made.
    pub mpi_calls: Option<u64>,
    /// The finding that names it as a straggler.
    pub finding: Option<FindingSummary>,
}

impl Rank {
    /// What names it in a request.
    pub fn id(&self) -> String {
        id_of(&self.process)
    }

    /// Its name for people.
    pub fn name(&self) -> String {
        name_of(&self.process)
    }

    fn order(&self) -> impl Ord {
        let process = &*self.process;
        let place = (&process.host, process.pid, process.started);

        (&process.job, process.rank.is_none(), process.rank, place)
    }

    /// Its row. `host` is what the page calls its host.
    pub fn row(&self, host: String, report: &Report) -> RankRow {
        let process = &*self.process;
        let whole = |amount: f64| amount.round() as u64;

        RankRow {
            id: self.id(),
            name: self.name(),
            job: process.job.as_deref().map(|job| printable(job).into()),
            rank: process.rank,
            host,
            pid: process.pid,
            command: printable(&process.command).into(),
            seen: self.span.into(),
            mpi_share: self.mpi.share().map(|share| share as f32),
            mpi_seconds: self.mpi.mpi_seconds.map(|seconds| seconds as f32),
            mpi_bytes: self.mpi.bytes.map(whole),
            mpi_calls: self.mpi.calls.map(whole),
            finding: self.finding(report).map(FindingSummary::new),
        }
    }

    /// The worst finding that names it as a straggler.
    pub fn finding<'a>(&self, report: &'a Report) -> Option<&'a Finding> {
        let mut findings = report.findings.iter();
        findings.find(|finding| self.is_named_by(finding))
    }

    /// Whether a finding is about it, and not about the same rank of another job or step.
    pub fn is_named_by(&self, finding: &Finding) -> bool {
        if finding.check != SLOW_RANK {
            return false;
        }

        let process = &*self.process;
        let field = |name: &str| finding.evidence.get(name).unwrap_or(&Value::Null);

        // One finding stands for all the slow ranks of a host.
        let named = field("ranks").as_array().into_iter().flatten();
        let mut numbers = named.chain([field("rank")]).filter_map(Value::as_u64);
        if !numbers.any(|number| Some(number) == process.rank.map(u64::from)) {
            return false;
        }

        let is_on_host = field("host").as_str() == Some(&*printable(&process.host));
        let is_in_job = field("job").as_str() == process.job.as_deref();

        // The present of live input is later than the last comparison of an open finding.
        let time_of = |name| time::deserialize(field(name)).ok();
        let is_open = finding.state == FindingState::Open;
        let had_begun = is_open || time_of("until").is_none_or(|until| self.span.start <= until);
        let has_lasted = time_of("since").is_none_or(|since| self.span.end > since);

        is_on_host && is_in_job && had_begun && has_lasted
    }
}
