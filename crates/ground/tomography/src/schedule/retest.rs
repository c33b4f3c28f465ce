//! The rounds that test again what is in doubt, with partners that are known to be good.

use super::round::{Fit, Round};
use super::{Match, Schedule};
use crate::analysis::Analysis;
use crate::parts::{Part, one_way};
use crate::samples::MAX_QUIET_FLOWS;
use fabtop_model::{NodeId, PortId};
use rustc_hash::{FxHashMap, FxHashSet};

/// Even a plain culprit is tested again this often, in case its trouble was passing.
const MIN_TESTS: usize = 2;

/// Nothing is tested again more often than this.
const MAX_TESTS: usize = 6;

/// How many partners are weighed for an adapter, on its leaf and again beyond it.
const PARTNERS_TO_WEIGH: usize = 12;

/// How many ports are looked at to find those that are free, which keeps a full round cheap.
const MAX_PORTS_TO_SEARCH: usize = 256;

/// More parts in doubt than this cannot all have quiet rounds, so they run together.
const MAX_QUIET_DOUBTS: usize = 4 * MAX_QUIET_FLOWS;

/// Crossing a suspect spoils a test as much as crossing this many parts that are merely untried.
const SUSPECT_COST: usize = 8;

/// How often each thing has been tested again.
#[derive(Default)]
pub(super) struct Retests {
    parts: FxHashMap<Part, usize>,
    pairs: FxHashMap<(PortId, PortId), usize>,
    solos: FxHashSet<(PortId, PortId)>,
}

/// What the results so far say of a path.
struct Standing<'a> {
    suspects: &'a FxHashSet<Part>,
    uncleared: FxHashSet<Part>,
    /// The last round of each port. One that has long been silent may have left.
    last_rounds: FxHashMap<PortId, u32>,
    /// The last round in which nearly every port took part.
    recent: u32,
    met: FxHashSet<(PortId, PortId)>,
}

pub(super) fn round(schedule: &mut Schedule, analysis: &Analysis) -> Vec<Match> {
    let doubts = &analysis.doubts;
    let samples = analysis.samples.iter();
    let standing = Standing {
        suspects: &doubts.suspects,
        uncleared: doubts.uncleared.iter().copied().collect(),
        last_rounds: samples
            .clone()
            .map(|sample| (sample.from, sample.round))
            .collect(),
        recent: schedule.min_rounds().saturating_sub(2) as u32,
        met: samples.map(|sample| (sample.from, sample.to)).collect(),
    };

    let tests = |part: &Part| schedule.retests.parts.get(part).copied().unwrap_or(0);
    let mut parts = doubts.uncleared.clone();
    parts.retain(|part| {
        let is_settled = doubts.settled.contains(part);
        tests(part) < if is_settled { MIN_TESTS } else { MAX_TESTS }
    });
    parts.sort_by_key(|part| (tests(part), !doubts.suspects.contains(part)));

    let is_quiet = parts.len() <= MAX_QUIET_DOUBTS;
    let has_room = |round: &Round, fit: &Fit| fit.is_routed || round.unrouted < MAX_QUIET_FLOWS;
    let mut round = Round::sparing_cards(schedule.topology);

    for part in parts {
        let pairs = pairs_across(schedule, part, &round);
        let fits = pairs.into_iter().filter_map(|(from, to)| {
            let fit = round.fit(from, to)?;
            Some((standing.cost(schedule, part, from, to), fit))
        });

        if let Some((_, fit)) = fits.min_by_key(|(cost, _)| *cost)
            && (!is_quiet || has_room(&round, &fit))
        {
            *schedule.retests.parts.entry(part).or_default() += 1;
            round.add(fit);
        }
    }

    if round.unrouted == 0 {
        for &(from, to) in &doubts.solo_pairs {
            if let Some(fit) = round.fit(from, to)
                && schedule.retests.solos.insert((from, to))
            {
                round.add(fit);
                return round.matches;
            }
        }
    }

    for &(from, to) in &doubts.pairs {
        // In another half, the pair meets other flows than the last time.
        let fit = if schedule.rng.bool() {
            round.fit(from, to)
        } else {
            round.fit(to, from)
        };

        let tests = schedule
            .retests
            .pairs
            .entry((from.min(to), from.max(to)))
            .or_default();
        if let Some(fit) = fit
            && *tests < MAX_TESTS
            && has_room(&round, &fit)
        {
            *tests += 1;
            round.add(fit);
        }
    }

    round.matches
}

impl Standing<'_> {
    /// How poorly a pair would test the part. Among equals, a new partner tells more.
    fn cost(&self, schedule: &Schedule, tested: Part, from: PortId, to: PortId) -> (usize, bool) {
        let topology = schedule.topology;
        let mut cost = 0;

        for part in one_way(topology, from, to) {
            for form in [part, part.undirected(topology)] {
                if form != tested && self.suspects.contains(&form) {
                    cost += SUSPECT_COST;
                } else if form != tested && self.uncleared.contains(&form) {
                    cost += 1;
                }
            }
        }

        for port in [from, to] {
            if self
                .last_rounds
                .get(&port)
                .is_none_or(|&last| last < self.recent)
            {
                cost += SUSPECT_COST;
            }
        }

        (cost, self.met.contains(&(from, to)))
    }
}

/// Some senders and receivers whose data would cross the part.
fn pairs_across(schedule: &mut Schedule, part: Part, round: &Round) -> Vec<(PortId, PortId)> {
    let topology = schedule.topology;
    let mut pairs = match part {
        Part::Send(port) | Part::Receive(port) | Part::Adapter(port) => {
            with_partners(schedule, port, round)
        }
        Part::Trunk(port) => across_trunk(schedule, port, round),
        Part::Cable(port) => {
            let ends = std::iter::once(port).chain(topology[port].peer);
            ends.flat_map(|end| across_trunk(schedule, end, round))
                .collect()
        }
        Part::OutOf(node) | Part::Into(node) | Part::Switch(node) => {
            through_switch(schedule, node, round)
        }
    };

    if let Part::Receive(_) | Part::Into(_) = part {
        for pair in &mut pairs {
            *pair = (pair.1, pair.0);
        }
    }

    if part.switch().is_some() {
        pairs.retain(|&(from, to)| one_way(topology, from, to).contains(&part));
    }

    pairs
}

fn across_trunk(schedule: &mut Schedule, trunk: PortId, round: &Round) -> Vec<(PortId, PortId)> {
    let rng = &mut schedule.rng;
    schedule
        .witnesses
        .free_pairs(trunk, &schedule.groups, round, rng)
}

/// Neighbours come first, since nothing but the leaf lies between them.
fn with_partners(schedule: &mut Schedule, port: PortId, round: &Round) -> Vec<(PortId, PortId)> {
    let groups = &schedule.groups;
    let mut pairs = Vec::new();

    for ports in [groups.neighbours(port), groups.reachable(port)] {
        let (before, after) = ports.split_at(schedule.rng.usize(..=ports.len()));
        let free = after
            .iter()
            .chain(before)
            .take(MAX_PORTS_TO_SEARCH)
            .filter(|&&other| round.is_free(other));
        pairs.extend(free.take(PARTNERS_TO_WEIGH).map(|&other| (port, other)));
    }

    pairs
}

fn through_switch(schedule: &mut Schedule, switch: NodeId, round: &Round) -> Vec<(PortId, PortId)> {
    let topology = schedule.topology;
    let mut ports: Vec<PortId> = topology[switch].ports().collect();
    schedule.rng.shuffle(&mut ports);

    let mut pairs = Vec::new();
    for port in ports {
        if topology.leads_to_switch(port) {
            pairs.extend(across_trunk(schedule, port, round));
        } else if let Some(adapter) = topology[port].peer {
            pairs.extend(with_partners(schedule, adapter, round));
        }

        if pairs.len() > PARTNERS_TO_WEIGH * PARTNERS_TO_WEIGH {
            break;
        }
    }

    pairs
}
