//! `slow-rank` from the logs of NCCL Inspector.
//!
//! A rank's kernel runs until every rank has come, so the last to come has the least time. A rank
//! may be late only because it waited in another communicator, and then it is not the source.

mod standings;
#[cfg(test)]
mod tests;

use super::cause::{Clues, explain};
use super::evidence::Straggler;
use crate::nccl_log::{Directory, only, other_names};
use fabtop_engine::{Definition, Detection, Judgement, Skip, Verdict, View};
use fabtop_model::text::{count, printable};
use fabtop_model::{Confidence, NcclTimings, Needs};
use standings::{MIN_COLLECTIVES, Standing};
use std::collections::{BTreeMap, BTreeSet};

pub const CHECK: Definition =
    Definition::of_topology("slow-rank", Needs::TOPOLOGY, judge).of_jobs();

/// A lag counts if it is this share of the time that its process would spend in all collectives.
const MIN_SHARE_OF_COLLECTIVES: f64 = 0.05;

/// A rank that waits elsewhere for this share of its lag only passes a delay on.
const PASSED_ON: f64 = 0.5;

const MICROSECOND: f64 = 1e-6;

/// One process in all its communicators. Times are those of the whole run.
#[derive(Default)]
struct Process<'a> {
    /// Where it is steadily late by the most.
    latest: Option<&'a Standing<'a>>,
    /// Its ranks there, of which it has one for each of its GPUs that is late.
    late_ranks: Vec<u32>,
    /// The time that a usual rank spent in its collectives.
    usual: f64,
    /// The time for which it waited where another process is steadily late.
    waited: f64,
}

fn judge(view: &View) -> Verdict {
    let files = &view.topology.nccl.timings;
    if files.is_empty() {
        return Err(Skip::NO_JOB);
    }

    let groups = standings::groups(files.iter().flat_map(|file| file.iter()));
    let mut sources: BTreeMap<&str, Vec<(&Standing, Vec<u32>)>> = BTreeMap::new();
    let mut passing_on = 0;

    for ((host, _), process) in processes(&groups) {
        let Some(latest) = process.latest else {
            continue;
        };
        if latest.lag() < MIN_SHARE_OF_COLLECTIVES * process.usual {
            continue;
        }

        if process.waited >= PASSED_ON * latest.lag() {
            passing_on += 1;
        } else {
            sources
                .entry(host)
                .or_default()
                .push((latest, process.late_ranks));
        }
    }

    let mut judgement = Judgement::default();
    let directory = Directory::new(view.topology);
    let widest = widest_communicators(files.iter().flat_map(|file| file.iter()));

    let other_names = view.options.hosts.as_ref().and_then(|chosen| {
        let sign = "Inspector's log shows a straggler";
        other_names(sign, sources.keys().copied(), chosen, &directory)
    });

    // The stages of a pipeline wait for each other in ways that are not compared.
    let confidence = match sources.len() {
        1 => Confidence::High,
        _ => Confidence::Medium,
    };
    for on_host in sources.into_values() {
        let found = detection(view, &on_host, &widest, &directory, passing_on);
        judgement
            .detections
            .extend(found.map(|one| one.with_confidence(confidence)));
    }

    judgement.doubt = other_names.or_else(|| doubt(&groups));
    if judgement.detections.is_empty() && passing_on > 0 {
        let doubt = "some ranks are steadily late in one communicator and wait in another, and \
                     Inspector's logs show no source";
        judgement.doubt = Some(doubt.into());
    }
    Ok(judgement)
}

fn processes<'a>(groups: &'a [Vec<Standing<'a>>]) -> BTreeMap<(&'a str, u32), Process<'a>> {
    let mut processes: BTreeMap<(&str, u32), Process> = BTreeMap::new();

    for group in groups {
        let mut by_process: BTreeMap<(&str, u32), Vec<&Standing>> = BTreeMap::new();
        for standing in group.iter().filter(|one| one.compared >= MIN_COLLECTIVES) {
            by_process
                .entry(standing.process())
                .or_default()
                .push(standing);
        }
        let has_straggler = group.iter().any(|standing| standing.is_late);

        for (id, mut standings) in by_process {
            let process = processes.entry(id).or_default();
            let first = standings[0];
            process.usual += first.in_run(first.usual);

            standings.retain(|standing| standing.is_late);
            match standings.first() {
                Some(&late) if process.latest.is_none_or(|known| late.lag() > known.lag()) => {
                    process.latest = Some(late);
                    process.late_ranks = standings.iter().map(|one| one.timings.rank).collect();
                }
                None if has_straggler => process.waited += first.in_run(first.waited),
                _ => {}
            }
        }
    }

    processes
}

/// Each process's place in its largest communicator, whose ranks are likeliest to be the job's.
///
/// The flag says whether that is its only rank there. A process has one for each of its GPUs.
type Widest<'a> = BTreeMap<(&'a str, u32), (&'a NcclTimings, bool)>;

fn widest_communicators<'a>(all: impl Iterator<Item = &'a NcclTimings>) -> Widest<'a> {
    let mut widest = Widest::new();

    for timings in all {
        let entry = widest.entry((&timings.host, timings.pid));
        let (known, is_only_rank) = entry.or_insert((timings, true));

        if timings.ranks > known.ranks {
            *known = timings;
            *is_only_rank = true;
        } else if timings.communicator == known.communicator && timings.rank != known.rank {
            *is_only_rank = false;
        }
    }

    widest
}

fn communicator(timings: &NcclTimings) -> String {
    let name = timings.name.as_ref().unwrap_or(&timings.communicator);
    format!(
        "communicator {} of {}",
        printable(name),
        count(timings.ranks, "rank")
    )
}

/// One finding for the late processes of one host.
fn detection(
    view: &View,
    on_host: &[(&Standing, Vec<u32>)],
    widest: &Widest,
    directory: &Directory,
    passing_on: usize,
) -> Option<Detection> {
    let numbering = |standing: &Standing<'_>| {
        let (timings, is_only_rank) = *widest.get(&standing.process())?;
        is_only_rank.then(|| (timings.rank, communicator(timings)))
    };

    let mut ranks = Vec::new();
    let mut adapters = BTreeSet::new();
    for (standing, late_ranks) in on_host {
        match numbering(standing) {
            Some((rank, _)) => ranks.push(rank),
            None => ranks.extend(late_ranks),
        }

        let (host, pid) = standing.process();
        adapters.extend(directory.adapters(host, Some(pid)));
    }

    let standings = on_host.iter().map(|&(standing, _)| standing);
    let worst = standings.max_by(|a, b| a.lag().total_cmp(&b.lag()))?;
    let timings = worst.timings;
    let (rank, numbered_in) = numbering(worst).unwrap_or((timings.rank, communicator(timings)));

    let mut details = vec![format!(
        "It comes last to {} in {}. The times are estimated for the {} that it logged, of \
         which {} were compared.",
        timings.collective,
        communicator(timings),
        timings.logged,
        worst.compared
    )];
    if numbered_in != communicator(timings) {
        details.push(format!(
            "There it is rank {}. It is rank {rank} in {numbered_in}.",
            timings.rank
        ));
    }
    if passing_on > 0 {
        let others = count(passing_on, "other process");
        details.push(format!(
            "Not blamed, since they are late only after waiting elsewhere: {others}."
        ));
    }

    let adapter = only(adapters);
    let is_in_topology = |name: &&str| {
        let ports = directory.ports_of(&timings.host).iter();
        let mut rails = ports.filter_map(|&port| view.topology.node_of(port).host_and_rail());
        rails.any(|(_, rail)| rail == *name)
    };
    let clues = Clues {
        adapter: adapter.filter(is_in_topology),
        ..Clues::default()
    };
    let seconds = |mean: f64| mean * timings.logged as f64 * MICROSECOND;

    let straggler = Straggler {
        rank,
        also_slow: ranks,
        takes_turns: worst.takes_turns,
        host: timings.host.clone(),
        adapter: adapter.map(String::from),
        library: "NCCL",
        compared: timings.ranks as usize,
        waited: seconds(worst.own),
        others_waited: seconds(worst.usual),
        explanation: explain(view, &timings.host, &clues),
        details,
        ..Straggler::default()
    };
    Some(straggler.into_detection(view))
}

/// Why the logs cannot clear the job. The rank whose log is missing may be the very straggler.
fn doubt(groups: &[Vec<Standing>]) -> Option<String> {
    let mut compared: BTreeMap<&str, (&NcclTimings, BTreeSet<u32>)> = BTreeMap::new();

    for standing in groups.iter().flatten() {
        if standing.compared >= MIN_COLLECTIVES && standing.covers_run {
            let timings = standing.timings;
            let entry = compared.entry(&timings.communicator);
            let (_, ranks) = entry.or_insert((timings, BTreeSet::new()));
            ranks.insert(timings.rank);
        }
    }

    if compared.is_empty() {
        return Some(format!(
            "in Inspector's logs no two ranks share {MIN_COLLECTIVES} timed collectives; give the \
             files of all ranks, and have them written more often"
        ));
    }

    let mut communicators = compared.into_values();
    let (timings, ranks) =
        communicators.find(|(timings, ranks)| ranks.len() < timings.ranks as usize)?;
    Some(format!(
        "in {}, only {} can be compared; give Inspector's whole files of all ranks",
        communicator(timings),
        ranks.len()
    ))
}
