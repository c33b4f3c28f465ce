//! Rank 0's part: it plans the rounds, runs them, and records the results.

use super::args::{self, Args};
use super::orders::Greeting;
use super::roster::{Roster, merge_fresh};
use super::rounds::Rounds;
use super::sampler::Sampler;
use super::station;
use super::verdict::{Ending, Judge};
use crate::input::Input;
use crate::output;
use anyhow::{Result, bail};
use bytesize::ByteSize;
use fabtop_job::Rank;
use fabtop_model::text::{count, duration};
use fabtop_model::{PortId, Probe, Problem, Topology};
use fabtop_probe::meeting::{Leader, Terms};
use fabtop_tomography::{Schedule, Scope};
use indicatif::{ProgressBar, ProgressStyle};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

/// A sweep of the switches is not repeated more often than `diagnose` does it.
const FABRIC_INTERVAL: Duration = Duration::from_secs(1);

/// A round's orders take about this many looks at the folder to go out and come back.
const POLLS_IN_A_ROUND: u32 = 5;

/// Every rank has its order after this many looks.
const POLLS_BEFORE_A_START: u32 = 2;

/// Leads the probe from the ranks' arrival to its report, and returns the exit status.
pub fn run(args: &Args, rank: &Rank, terms: &Terms, leader: &mut Leader) -> Result<u8> {
    let greetings: BTreeMap<u32, Greeting> = leader.arrivals();
    if leader.is_called_off() {
        bail!("interrupted before anything was measured");
    }

    let mut problems: Vec<Problem> = Vec::new();
    for greeting in greetings.values() {
        problems.extend(greeting.problems.iter().cloned());
    }

    let input = args.whole_input().open(args::open_options())?;
    let roster = Roster::new(&input.topology(), greetings, rank.count, &rank.hosts);

    let name = name(args, rank, &roster, &input);
    let judge = Judge::new(args, name, &roster, &input.problems.list)?;

    let mut rounds = Rounds::new(leader, roster);
    rounds.open()?;
    let sampler = start_sampler(args, input)?;

    // Whatever ends the rounds, what they have measured is kept.
    let measured = measure(args, terms, &mut rounds);
    let finished = rounds.finish();
    let readings = sampler.stop();

    problems.extend(readings.problems());
    problems.append(&mut rounds.problems);
    let inventories = measured.and(finished).unwrap_or_else(|error| {
        problems.push(Problem::unusable("the probe ended early", error));
        Vec::new()
    });

    let ending = Ending {
        was_interrupted: rounds.is_called_off(),
        excuses: rounds.roster.excuses_by_reference(),
        topology: results(readings.inventory(), inventories, rounds),
    };
    if let Err(error) = readings.close(ending.topology.probe.clone()) {
        let message = format!("{error:#}");
        problems.push(Problem::unusable("the results were not saved", message));
    }

    judge.report(&ending, problems)
}

fn name(args: &Args, rank: &Rank, roster: &Roster, input: &Input) -> String {
    if rank.count == 1 {
        return format!("a probe of {}", input.name);
    }

    let hosts: BTreeSet<&String> = roster.hosts.values().collect();
    let folder = args.output.clone().unwrap_or_default();
    format!(
        "a probe by {} on {}, recorded in {}",
        count(roster.hosts.len(), "rank"),
        count(hosts.len(), "host"),
        folder.display()
    )
}

fn start_sampler(args: &Args, input: Input) -> Result<Sampler> {
    let host = args.host_input().selection().host;
    let interval = if args.fabric {
        FABRIC_INTERVAL
    } else {
        station::SAMPLING_INTERVAL
    };

    Sampler::start(input, &host, args.output.as_deref(), interval)
}

/// Runs the rounds until the schedule has no more, or a rank is interrupted.
pub fn measure(args: &Args, terms: &Terms, rounds: &mut Rounds) -> Result<()> {
    let scope = if args.all_pairs {
        Scope::AllPairs
    } else {
        Scope::FewRounds
    };
    let groups = rounds.roster.groups(!args.device.is_empty());
    if groups.is_empty() || rounds.is_called_off() {
        return Ok(());
    }

    let topology = rounds.roster.topology.clone();
    let mut schedule = Schedule::new(&topology, groups.clone(), scope);
    output::warn(announcement(args, terms, &groups, &schedule));

    let bar = ProgressBar::new(schedule.min_rounds() as u64);
    let template = "probing {wide_bar} {pos}/{len} rounds, {elapsed}";
    bar.set_style(ProgressStyle::with_template(template)?);
    bar.enable_steady_tick(Duration::from_secs(1));

    let limit = args.workload().time_limit();
    let lead = terms.poll_interval() * POLLS_BEFORE_A_START;

    while !rounds.is_called_off()
        && let Some(matches) = schedule.next_round(&rounds.pairs)
    {
        if Some(bar.position()) == bar.length() {
            bar.inc_length(1);
        }

        rounds.run(&matches, limit, lead)?;
        bar.inc(1);
    }

    bar.finish_and_clear();
    Ok(())
}

/// The load and the time, for whoever shares the fabric.
fn announcement(args: &Args, terms: &Terms, groups: &[Vec<PortId>], schedule: &Schedule) -> String {
    let ports: usize = groups.iter().map(Vec::len).sum();
    let pairs: usize = groups.iter().map(|group| group.len() / 2).sum();

    let sizes = match args.workload().sizes[..] {
        [size] => ByteSize::b(size.into()).to_string(),
        ref sizes => count(sizes.len(), "size"),
    };
    let ways = if args.both_ways {
        "both ways at once"
    } else {
        "each way in turn"
    };

    let round = args.workload().expected_time() + terms.poll_interval() * POLLS_IN_A_ROUND;
    let time = |rounds: usize| duration(round.as_secs_f64() * rounds as f64);

    format!(
        "loading {} at full rate, {} at a time, with RDMA {}s of {sizes} between host memory, \
         {ways}\n{} will take about {}, and up to {} if suspects are tested again",
        count(ports, "port"),
        count(pairs, "pair"),
        args.operation.name(),
        count(schedule.min_rounds(), "round"),
        time(schedule.min_rounds()),
        time(schedule.max_rounds()),
    )
}

/// Every host's devices as they were last seen, with all that was measured.
fn results(own: Topology, others: Vec<Topology>, rounds: Rounds) -> Arc<Topology> {
    let mut topology = Topology::default();
    let mut activity = BTreeMap::new();

    // Rank 0's view may hold an old file, and silent ranks' hosts are known only from the start.
    let at_start = Topology::clone(&rounds.roster.topology);

    for mut inventory in [own, at_start].into_iter().chain(others) {
        let counted = inventory.probe.take().unwrap_or_default();
        let merged = merge_fresh(&mut topology, &inventory);

        for port_activity in &counted.activity {
            if let Some(port) = inventory.find_port(&port_activity.port) {
                let port = merged[port.index()];
                let mut port_activity = port_activity.clone();
                port_activity.port = topology.reference(port);
                activity.entry(port).or_insert(port_activity);
            }
        }
    }

    topology.probe = Some(Arc::new(Probe {
        pairs: rounds.pairs,
        activity: activity.into_values().collect(),
        absent: rounds.roster.absent,
    }));
    Arc::new(topology)
}
