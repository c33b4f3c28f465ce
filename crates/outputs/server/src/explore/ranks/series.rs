//! What one process did over time.

use super::id_of;
use crate::explore::series::AppSeries;
use crate::explore::{Interval, When};
use fabtop_engine::past::{Counted, Step};
use fabtop_engine::{RecentHistory, rate_suffix};
use fabtop_model::Process;
use fabtop_model::amounts::median;
use fabtop_model::text::printable;
use serde::Serialize;
use std::collections::BTreeMap;
use utoipa::ToSchema;

const NO_ROOM: &str =
    "The history had no room for some of its counters. `fabtop counters` has all.";

/// The figures of one process. Each list has one value for each step, with null for unknown.
#[derive(Serialize, ToSchema)]
pub struct RankSeries {
    /// The time that this document covers. It is null if the input has no times.
    pub span: Option<Interval>,
    /// The steps, oldest first. Nothing is known of a time that no step covers.
    pub steps: Vec<Interval>,
    /// The share of the time that it spent in MPI.
    pub mpi_share: Vec<Option<f32>>,
    /// The median of that share among the other ranks of its job.
    pub others_mpi_share: Vec<Option<f32>>,
    /// Each of its counters that was not zero throughout.
    pub counters: Vec<AppSeries>,
    /// What the document lacks and why, as sentences.
    pub notes: Vec<String>,
}

impl RankSeries {
    /// The figures that a history has of a process. With no time given, they are all that it has.
    pub fn of(history: &RecentHistory, id: &str, when: When) -> RankSeries {
        let past = &history.past;
        let span = when.span_within(past.span());
        let steps: Vec<&Step> = span.iter().flat_map(|&span| past.steps_in(span)).collect();

        let process = find(&steps, id);
        let own = steps.iter().map(|step| step.processes.get(process?));
        let own: Vec<Option<&Counted>> = own.collect();
        let own_share = |counted: &Option<&Counted>| Some((*counted)?.mpi.share()? as f32);
        let others_share = |step: &&Step| median_of_others(step, process?);

        let mut notes = Vec::new();
        if own.iter().flatten().any(|counted| counted.lacks_counters()) {
            notes.push(NO_ROOM.into());
        }

        RankSeries {
            span: span.map(Interval::from),
            steps: steps.iter().map(|step| step.span.into()).collect(),
            mpi_share: own.iter().map(own_share).collect(),
            others_mpi_share: steps.iter().map(others_share).collect(),
            counters: counters(&own),
            notes,
        }
    }
}

fn find<'a>(steps: &[&'a Step], id: &str) -> Option<&'a Process> {
    // Comparing pids first spares the making of an id for every process of every step.
    let (_host, numbers) = id.rsplit_once('/')?;
    let (pid, _started) = numbers.split_once('@')?;
    let pid: u32 = pid.parse().ok()?;

    let all = steps.iter().flat_map(|step| step.processes.iter());
    all.map(|(process, _)| &**process)
        .find(|process| process.pid == pid && id_of(process) == id)
}

fn median_of_others(step: &Step, process: &Process) -> Option<f32> {
    let mut shares = Vec::new();

    for (other, counted) in step.processes.iter() {
        if other.job == process.job && other.command == process.command && **other != *process {
            shares.extend(counted.mpi.share());
        }
    }

    median(shares).map(|share| share as f32)
}

fn counters(steps: &[Option<&Counted>]) -> Vec<AppSeries> {
    let mut by_name = BTreeMap::<&str, AppSeries>::new();

    for (index, counted) in steps.iter().enumerate() {
        for (counter, average) in counted.iter().flat_map(|counted| counted.averages()) {
            let series = by_name.entry(&counter.name).or_insert_with(|| AppSeries {
                name: printable(&counter.name).into(),
                unit: format!("{}{}", counter.unit.name(), rate_suffix(counter)),
                values: vec![None; steps.len()],
            });
            series.values[index] = Some(average.into());
        }
    }

    let has_moved = |series: &AppSeries| series.values.iter().flatten().any(|&value| value != 0.0);
    by_name.into_values().filter(has_moved).collect()
}
