//! How each rank stands among the others in the collectives that they logged alike.

use fabtop_model::NcclTimings;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// No rank can leave one of these before all have come. The root of a broadcast can.
const SYNCHRONISING: [&str; 3] = ["AllReduce", "AllGather", "ReduceScatter"];

/// Fewer collectives than this show nothing steady.
pub const MIN_COLLECTIVES: usize = 8;

/// A rank is late for a collective if it ran this much less than is usual, in microseconds and as a
/// share. The ends of a tree or a ring differ by less.
const MIN_LAG: f64 = 200.0;
const MIN_LAG_SHARE: f64 = 0.1;

/// A straggler accounts for this share of the time by which the last rank of each was late.
const MIN_SHARE_OF_DELAY: f64 = 0.75;

/// Of two even ranks, each has half of the delay. Chance does not put one ahead by this many
/// standard deviations, nor by this share of the most that a few collectives can show.
const MIN_DEVIATIONS: f64 = 4.0;
const MIN_SHARE_OF_DEVIATIONS: f64 = 0.9;

/// So many of the longest collectives may be accidents, such as the start or a checkpoint.
const ACCIDENTS: usize = 2;

/// Stragglers may follow each other, so a run is also judged in so many equal stretches.
const STRETCHES: [usize; 3] = [2, 4, 8];

/// There are many stretches, so chance is ruled out only if a rank is late this often in one.
const MIN_LATE_IN_STRETCH: usize = 20;

/// One rank in one kind of collective of one communicator. Times are in microseconds.
pub struct Standing<'a> {
    pub timings: &'a NcclTimings,
    /// How many of its collectives another rank logged too.
    pub compared: usize,
    /// The mean of its own times.
    pub own: f64,
    /// The mean of a usual rank's.
    pub usual: f64,
    /// The mean time for which it waited for the last rank.
    pub waited: f64,
    /// Whether it is steadily the last.
    pub is_late: bool,
    /// It is so only in turn with its host's other ranks, and its times are those of the last one.
    pub takes_turns: bool,
    /// Whether its log spans half of the run. One that was cut short says nothing of the rest.
    pub covers_run: bool,
    /// How many such collectives the job made. Logs have gaps, but sequence numbers do not.
    made: f64,
}

impl<'a> Standing<'a> {
    /// The host and the pid.
    pub fn process(&self) -> (&'a str, u32) {
        (&self.timings.host, self.timings.pid)
    }

    /// What a mean comes to in the whole run, by which communicators can be compared.
    pub fn in_run(&self, mean: f64) -> f64 {
        mean * self.made
    }

    /// The time by which it was late in the whole run.
    pub fn lag(&self) -> f64 {
        self.in_run(self.usual - self.own)
    }
}

/// One rank's part in one collective.
#[derive(Clone, Copy)]
struct Part {
    own: f64,
    usual: f64,
    least: f64,
}

impl Part {
    fn lag(self) -> f64 {
        self.usual - self.own
    }

    /// The lag of the last rank.
    fn delay(self) -> f64 {
        self.usual - self.least
    }

    fn is_notable(self, lag: f64) -> bool {
        lag >= MIN_LAG.max(MIN_LAG_SHARE * self.usual)
    }
}

/// The ranks of each communicator, for each kind of collective.
pub fn groups<'a>(all: impl Iterator<Item = &'a NcclTimings>) -> Vec<Vec<Standing<'a>>> {
    let mut groups: BTreeMap<(&str, &str), Vec<&NcclTimings>> = BTreeMap::new();

    for timings in all {
        if timings.ranks > 1 && SYNCHRONISING.contains(&timings.collective.as_str()) {
            let key = (timings.communicator.as_str(), timings.collective.as_str());
            groups.entry(key).or_default().push(timings);
        }
    }

    groups.into_values().map(compare).collect()
}

fn compare(mut members: Vec<&NcclTimings>) -> Vec<Standing<'_>> {
    // A file and its copy are one rank.
    members.sort_by_key(|timings| timings.rank);
    let ranks: Vec<&[&NcclTimings]> = members.chunk_by(|a, b| a.rank == b.rank).collect();

    let run = sequences(&members);
    let made = f64::from(run.end) + 1.0;

    let mut standings = Vec::new();
    for (files, parts) in ranks.iter().zip(parts_of(&ranks)) {
        let mut standing = standing(files[0], parts, made);
        standing.covers_run = 2 * sequences(files).len() >= run.len();
        standings.push(standing);
    }

    if standings.iter().all(|standing| !standing.is_late) {
        compare_hosts(&members, &mut standings, made);
    }
    standings
}

/// From the first sequence number in these files to the last.
fn sequences(files: &[&NcclTimings]) -> Range<u32> {
    let samples = files.iter().flat_map(|timings| &timings.samples);
    let numbers = samples.map(|sample| sample.sequence);

    numbers.clone().min().unwrap_or(0)..numbers.max().unwrap_or(0)
}

/// The parts of some ranks or hosts, each of which has these files. A host's is its last rank's.
fn parts_of(parties: &[&[&NcclTimings]]) -> Vec<Vec<Part>> {
    let mut collectives: BTreeMap<u32, Vec<(usize, u32)>> = BTreeMap::new();
    for (index, files) in parties.iter().enumerate() {
        for sample in files.iter().flat_map(|timings| &timings.samples) {
            let times = collectives.entry(sample.sequence).or_default();

            match times.last_mut() {
                Some((last, least)) if *last == index => *least = sample.microseconds.min(*least),
                _ => times.push((index, sample.microseconds)),
            }
        }
    }

    let mut parts = vec![Vec::new(); parties.len()];
    for mut times in collectives.into_values().filter(|times| times.len() > 1) {
        times.sort_by_key(|&(_, time)| time);

        // The upper median is that of a rank that waited, even where half of them are late.
        let usual = f64::from(times[times.len() / 2].1);
        let least = f64::from(times[0].1);
        for (index, time) in times {
            let own = f64::from(time);
            parts[index].push(Part { own, usual, least });
        }
    }

    parts
}

/// Where a host is steadily last though none of its ranks is, they all get the host's standing.
fn compare_hosts(members: &[&NcclTimings], standings: &mut [Standing], made: f64) {
    let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
    for standing in standings.iter() {
        *sizes.entry(&standing.timings.host).or_default() += 1;
    }

    // A host with more ranks than another is last more often by chance.
    let sizes: BTreeSet<usize> = sizes.into_values().collect();
    if sizes.len() > 1 || sizes.contains(&1) {
        return;
    }

    let mut members = members.to_vec();
    members.sort_by_key(|timings| &timings.host);
    let hosts: Vec<&[&NcclTimings]> = members.chunk_by(|a, b| a.host == b.host).collect();

    for (files, parts) in hosts.iter().zip(parts_of(&hosts)) {
        let host = standing(files[0], parts, made);
        if !host.is_late {
            continue;
        }

        for rank in standings.iter_mut() {
            if rank.timings.host == host.timings.host {
                rank.own = host.own;
                rank.usual = host.usual;
                rank.is_late = true;
                rank.takes_turns = true;
            }
        }
    }
}

fn standing(timings: &NcclTimings, mut parts: Vec<Part>, made: f64) -> Standing<'_> {
    let compared = parts.len();
    let mut stretches = STRETCHES
        .iter()
        .flat_map(|&count| parts.chunks(compared.div_ceil(count).max(1)));
    let is_last = is_steadily_last(&parts, MIN_COLLECTIVES)
        || stretches.any(|stretch| is_steadily_last(stretch, MIN_LATE_IN_STRETCH));

    drop_accidents(&mut parts);

    let mean = |of: fn(&Part) -> f64| parts.iter().map(of).sum::<f64>() / parts.len().max(1) as f64;
    let lag = mean(|part| part.lag());
    let usual = mean(|part| part.usual);

    Standing {
        timings,
        compared,
        own: usual - lag,
        usual,
        waited: mean(|part| part.own - part.least),
        is_late: is_last && lag >= MIN_LAG_SHARE * usual,
        takes_turns: false,
        covers_run: true,
        made,
    }
}

/// Its own accidents must not convict a rank, nor another's acquit it.
fn drop_accidents(parts: &mut Vec<Part>) {
    parts.sort_by(|a, b| a.usual.total_cmp(&b.usual));
    parts.truncate(parts.len().saturating_sub(ACCIDENTS));
}

/// Whether a rank was late so often, and accounts for most of the delay.
fn is_steadily_last(parts: &[Part], min_times: usize) -> bool {
    let late = parts.iter().filter(|part| part.is_notable(part.lag()));
    if late.count() < min_times {
        return false;
    }

    let mut parts = parts.to_vec();
    drop_accidents(&mut parts);

    let lag: f64 = parts.iter().map(|part| part.lag()).sum();
    let delay: f64 = parts.iter().map(|part| part.delay()).sum();
    lag >= MIN_SHARE_OF_DELAY * delay && is_beyond_chance(&parts)
}

fn is_beyond_chance(parts: &[Part]) -> bool {
    let mut delayed = 0.0_f64;
    let mut sum = 0.0;
    let mut squares = 0.0;

    for part in parts.iter().filter(|part| part.is_notable(part.delay())) {
        let excess = part.lag() - part.delay() / 2.0;
        delayed += 1.0;
        sum += excess;
        squares += excess * excess;
    }

    let deviations = MIN_DEVIATIONS.min(MIN_SHARE_OF_DEVIATIONS * delayed.sqrt());
    sum > deviations * f64::sqrt(squares)
}
