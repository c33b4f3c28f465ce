//! A round that is being filled with pairs that keep out of each other's way.

use super::Match;
use crate::parts::trunks;
use crate::samples::{Resource, resources};
use fabtop_model::{PortId, Topology};
use rustc_hash::FxHashSet;

pub(super) struct Round<'a> {
    topology: &'a Topology,
    pub matches: Vec<Match>,
    /// How many of the matches have no known route.
    pub unrouted: usize,
    /// Whether two ports of one card must not send, or receive, at once.
    spares_cards: bool,
    is_busy: Vec<bool>,
    /// What is in use in each half.
    taken: [FxHashSet<Resource>; 2],
}

/// A match that fits into a round.
pub(super) struct Fit {
    pub ends: Match,
    pub is_routed: bool,
    needs: [Vec<Resource>; 2],
}

impl Fit {
    /// The trunks that either direction crosses.
    pub fn trunks(&self) -> impl Iterator<Item = PortId> + '_ {
        self.needs.iter().flatten().filter_map(|need| match need {
            Resource::Trunk(port) => Some(*port),
            _ => None,
        })
    }
}

impl<'a> Round<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        Round {
            topology,
            matches: Vec::new(),
            unrouted: 0,
            spares_cards: false,
            is_busy: vec![false; topology.ports().len()],
            taken: Default::default(),
        }
    }

    /// A round in which flows do not even share a card.
    pub fn sparing_cards(topology: &'a Topology) -> Self {
        Round {
            spares_cards: true,
            ..Round::new(topology)
        }
    }

    pub fn is_free(&self, port: PortId) -> bool {
        !self.is_busy[port.index()]
    }

    /// The match of two ports, in whichever order collides with nothing.
    pub fn fit(&self, one: PortId, other: PortId) -> Option<Fit> {
        if one == other || !self.is_free(one) || !self.is_free(other) {
            return None;
        }

        let out = trunks(self.topology, one, other);
        let back = trunks(self.topology, other, one);
        let mut fit = Fit {
            ends: Match {
                first: one,
                second: other,
            },
            is_routed: out.is_some() && back.is_some(),
            needs: [
                self.needs(one, other, out.as_deref()),
                self.needs(other, one, back.as_deref()),
            ],
        };

        if self.collides(&fit) {
            fit.needs.reverse();
            fit.ends = Match {
                first: other,
                second: one,
            };
        }

        (!self.collides(&fit)).then_some(fit)
    }

    fn needs(&self, from: PortId, to: PortId, trunks: Option<&[PortId]>) -> Vec<Resource> {
        match trunks {
            Some(trunks) if !self.spares_cards => {
                trunks.iter().copied().map(Resource::Trunk).collect()
            }
            _ => resources(self.topology, from, to, trunks),
        }
    }

    fn collides(&self, fit: &Fit) -> bool {
        let mut halves = fit.needs.iter().zip(&self.taken);
        halves.any(|(needs, taken)| needs.iter().any(|need| taken.contains(need)))
    }

    pub fn add(&mut self, fit: Fit) {
        self.force(fit.ends);
        self.unrouted += usize::from(!fit.is_routed);

        for (taken, needs) in self.taken.iter_mut().zip(fit.needs) {
            taken.extend(needs);
        }
    }

    /// Adds a match of two free ports, whatever it may collide with.
    pub fn force(&mut self, ends: Match) {
        self.is_busy[ends.first.index()] = true;
        self.is_busy[ends.second.index()] = true;
        self.matches.push(ends);
    }
}
