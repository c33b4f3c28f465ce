//! For each link between switches, some pairs whose route crosses it.
//!
//! Following every route would cost the square of the hosts, so each receiver draws a few senders.

use super::groups::{Group, Groups};
use super::round::Round;
use crate::parts::trunks;
use fabtop_model::{PortId, Topology};
use fastrand::Rng;
use rustc_hash::FxHashMap;

/// From how many leaves the route to each receiver is followed.
const LEAVES_PER_RECEIVER: usize = 32;

/// How many pairs are kept for each link.
const MAX_WITNESSES: usize = 24;

#[derive(Clone, Copy)]
struct Witness {
    from: PortId,
    to: PortId,
}

#[derive(Default)]
struct Drawn {
    kept: Vec<Witness>,
    offered: usize,
}

#[derive(Default)]
pub(super) struct Witnesses {
    by_trunk: FxHashMap<PortId, Drawn>,
    /// Whether each group's routes are known.
    pub is_routed: Vec<bool>,
}

impl Witnesses {
    pub fn new(topology: &Topology, groups: &Groups, rng: &mut Rng) -> Witnesses {
        let mut witnesses = Witnesses::default();
        let has_routes = topology.has_routes();

        for group in &groups.all {
            let is_routed = has_routes && witnesses.draw(topology, group, rng);
            witnesses.is_routed.push(is_routed);
        }

        witnesses
    }

    /// Returns whether any route between two of the group's leaves is known.
    fn draw(&mut self, topology: &Topology, group: &Group, rng: &mut Rng) -> bool {
        let mut is_routed = false;

        for (own, receivers) in group.leaves.iter().enumerate() {
            for &to in &group.ports[receivers.clone()] {
                for other in other_leaves(own, group.leaves.len(), rng) {
                    let from = group.ports[rng.usize(group.leaves[other].clone())];

                    for trunk in trunks(topology, from, to).unwrap_or_default() {
                        self.offer(trunk, Witness { from, to }, rng);
                        is_routed = true;
                    }
                }
            }
        }

        is_routed
    }

    /// Keeps an even sample of all that are offered.
    fn offer(&mut self, trunk: PortId, witness: Witness, rng: &mut Rng) {
        let drawn = self.by_trunk.entry(trunk).or_default();
        drawn.offered += 1;

        if drawn.kept.len() < MAX_WITNESSES {
            drawn.kept.push(witness);
        } else if let Some(place) = drawn.kept.get_mut(rng.usize(..drawn.offered)) {
            *place = witness;
        }
    }

    /// The sending ports of the links that some pair crosses, in order.
    pub fn trunks(&self) -> Vec<PortId> {
        let mut trunks: Vec<PortId> = self.by_trunk.keys().copied().collect();
        trunks.sort_unstable();
        trunks
    }

    /// Senders and receivers that are free in this round, and whose route crosses the link.
    pub fn free_pairs(
        &self,
        trunk: PortId,
        groups: &Groups,
        round: &Round,
        rng: &mut Rng,
    ) -> Vec<(PortId, PortId)> {
        let witnesses = self.by_trunk.get(&trunk).map(|drawn| &drawn.kept);
        let mut pairs = Vec::new();

        for witness in witnesses.into_iter().flatten() {
            if !round.is_free(witness.to) {
                continue;
            }

            // Switches route by receiver, so any sender on the same leaf takes the same way.
            let senders = groups.neighbours(witness.from);
            let (before, after) = senders.split_at(rng.usize(..senders.len()));
            if let Some(&from) = after
                .iter()
                .chain(before)
                .find(|&&port| round.is_free(port))
            {
                pairs.push((from, witness.to));
            }
        }

        pairs
    }
}

/// All the other leaves, or a sample in which half are near, since those take shorter routes.
fn other_leaves(own: usize, leaves: usize, rng: &mut Rng) -> Vec<usize> {
    if leaves <= LEAVES_PER_RECEIVER + 1 {
        return (0..leaves).filter(|&other| other != own).collect();
    }

    let draw = |turn: usize| {
        let reach = if turn.is_multiple_of(2) {
            leaves
        } else {
            LEAVES_PER_RECEIVER / 2
        };
        let distance = rng.usize(1..reach);
        let step = if rng.bool() {
            distance
        } else {
            leaves - distance
        };
        (own + step) % leaves
    };

    (0..LEAVES_PER_RECEIVER).map(draw).collect()
}
