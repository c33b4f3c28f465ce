//! The rounds that do not depend on any result.

use super::groups::{Group, Groups};
use super::round::Round;
use super::witnesses::Witnesses;
use super::{Match, Scope};
use fabtop_model::{PortId, Topology};
use fastrand::Rng;
use rustc_hash::FxHashSet;

/// Each adapter meets about this many partners, however few rounds the links need.
const MIN_ROUNDS: usize = 4;

/// Links that are not crossed after this many rounds are left out, and the report says so.
const MAX_ROUNDS: usize = 10;

/// A group of this many ports or fewer meets all its pairs in about the least number of rounds.
const MAX_SMALL_GROUP: usize = MIN_ROUNDS + 1;

/// How many partners are tried for a port that no link needs.
const TRIES_FOR_SPARE_PORT: usize = 8;

pub(super) enum Survey {
    Planned(Vec<Vec<Match>>),
    /// All pairs are too many to hold, so each round is made when it is due.
    RoundRobin {
        rounds: usize,
    },
}

impl Survey {
    pub fn new(
        topology: &Topology,
        groups: &Groups,
        witnesses: &Witnesses,
        scope: Scope,
        rng: &mut Rng,
    ) -> Survey {
        if scope == Scope::AllPairs || groups.all.is_empty() {
            let rounds = groups.all.iter().map(|group| turns(group.ports.len()));
            return Survey::RoundRobin {
                rounds: rounds.max().unwrap_or(0),
            };
        }

        let mut trunks = witnesses.trunks();
        let mut uncrossed: FxHashSet<PortId> = trunks.iter().copied().collect();
        let mut rounds = Vec::new();

        while rounds.len() < MIN_ROUNDS || (rounds.len() < MAX_ROUNDS && !uncrossed.is_empty()) {
            let number = rounds.len();
            let mut round = Round::new(topology);

            if number > 0 {
                trunks.retain(|trunk| uncrossed.contains(trunk));
                rng.shuffle(&mut trunks);
                cross(&mut round, &trunks, &mut uncrossed, witnesses, groups, rng);
            }

            for (group, &is_routed) in groups.all.iter().zip(&witnesses.is_routed) {
                if is_routed {
                    fill_routed(&mut round, group, number, rng);
                } else {
                    fill_unrouted(&mut round, group, number);
                }
            }

            rounds.push(round.matches);
        }

        rounds.retain(|matches| !matches.is_empty());
        Survey::Planned(rounds)
    }

    pub fn rounds(&self) -> usize {
        match self {
            Survey::Planned(rounds) => rounds.len(),
            Survey::RoundRobin { rounds } => *rounds,
        }
    }

    pub fn round(&self, groups: &Groups, number: usize) -> Vec<Match> {
        if let Survey::Planned(rounds) = self {
            return rounds[number].clone();
        }

        let mut matches = Vec::new();
        for Group { ports, .. } in &groups.all {
            if number < turns(ports.len()) {
                let pairs = round_robin(ports.len(), number).enumerate();
                matches.extend(pairs.map(|(turn, (a, b))| alternating(ports[a], ports[b], turn)));
            }
        }

        matches
    }
}

/// How many rounds it takes for all of this many players to meet.
fn turns(players: usize) -> usize {
    players.next_multiple_of(2) - 1
}

/// One round of the circle method. Of an odd number of players, each sits out once.
fn round_robin(players: usize, round: usize) -> impl Iterator<Item = (usize, usize)> {
    let circle = turns(players);
    let round = round % circle;

    let pair = move |step: usize| match step {
        0 => (round, circle),
        _ => ((round + step) % circle, (round + circle - step) % circle),
    };
    (0..circle.div_ceil(2))
        .map(pair)
        .filter(move |&(_, other)| other < players)
}

/// If neighbours send in different halves, their leaf's uplinks carry half the load.
fn alternating(one: PortId, other: PortId, turn: usize) -> Match {
    let mut ends = [one, other];
    ends.rotate_left(turn % 2);

    let [first, second] = ends;
    Match { first, second }
}

/// For each link that is yet to be crossed, adds the pair that crosses the most such links.
fn cross(
    round: &mut Round,
    trunks: &[PortId],
    uncrossed: &mut FxHashSet<PortId>,
    witnesses: &Witnesses,
    groups: &Groups,
    rng: &mut Rng,
) {
    for &trunk in trunks {
        if !uncrossed.contains(&trunk) {
            continue;
        }

        let pairs = witnesses.free_pairs(trunk, groups, round, rng);
        let fits = pairs
            .into_iter()
            .filter_map(|(from, to)| round.fit(from, to));
        let best =
            fits.max_by_key(|fit| fit.trunks().filter(|hop| uncrossed.contains(hop)).count());

        if let Some(fit) = best {
            for hop in fit.trunks() {
                uncrossed.remove(&hop);
            }
            round.add(fit);
        }
    }
}

/// Finds partners for the ports that no link needs, wherever that collides with nothing.
fn fill_routed(round: &mut Round, group: &Group, number: usize, rng: &mut Rng) {
    if number > 0 {
        let mut spare = group.ports.clone();
        spare.retain(|&port| round.is_free(port));
        rng.shuffle(&mut spare);

        for (place, &port) in spare.iter().enumerate() {
            let mut partners = spare[place + 1..].iter().take(TRIES_FOR_SPARE_PORT);
            if let Some(fit) = partners.find_map(|&partner| round.fit(port, partner)) {
                round.add(fit);
            }
        }
    }

    pair_neighbours(round, group, number);
}

fn fill_unrouted(round: &mut Round, group: &Group, number: usize) {
    let Group { ports, leaves } = group;
    let is_small = ports.len() <= MAX_SMALL_GROUP;

    // Where no leaf is known, hosts that are named in a row are likely to share one.
    if number == 0 && !is_small {
        return pair_neighbours(round, group, number);
    }

    let blocks: Vec<&[PortId]> = if leaves.len() > 1 && !is_small {
        leaves.iter().map(|leaf| &ports[leaf.clone()]).collect()
    } else {
        ports.chunks(1).collect()
    };

    // The routes of a fat-tree keep flows apart that go between like places on two leaves.
    let stride = (turns(blocks.len()) / MIN_ROUNDS).max(1);
    for (block, (a, b)) in round_robin(blocks.len(), number * stride).enumerate() {
        for (place, (&one, &other)) in blocks[a].iter().zip(blocks[b]).enumerate() {
            if round.is_free(one) && round.is_free(other) {
                round.force(alternating(one, other, block + place));
            }
        }
    }

    pair_neighbours(round, group, number);
}

/// Pairs the free ports of each leaf. Of an odd number, another is left out in each round.
fn pair_neighbours(round: &mut Round, group: &Group, number: usize) {
    for leaf in &group.leaves {
        let mut free = group.ports[leaf.clone()].to_vec();
        free.retain(|&port| round.is_free(port));

        let shift = number.checked_rem(free.len()).unwrap_or(0);
        free.rotate_left(shift);

        for (turn, pair) in free.chunks_exact(2).enumerate() {
            round.force(alternating(pair[0], pair[1], turn));
        }
    }
}
