//! The adapters that are on the leaves of other rails.
//!
//! A leaf's rails are those that it has most of. Where leaves take every adapter of their hosts,
//! or take them at random, there are no rails to cross.

use super::census::{Census, LeafUse, NamedHost};
use super::free_ports;
use super::units::Units;
use fabtop_model::{NodeId, PortId, Topology};
use rustc_hash::FxHashMap;

/// It takes so many adapters of one rail to show that a leaf is meant for it.
const MIN_RAIL_ADAPTERS: usize = 3;

/// A unit is cabled by rails if this share of its adapters is on leaves of their own rail.
const MIN_ON_RAIL: f64 = 0.75;

/// So many adapters of one rail, all on the same other leaf, overflowed there by design.
const MIN_OVERFLOW: usize = 3;

/// An adapter on a leaf of other rails.
#[derive(Clone, Debug, PartialEq)]
pub struct StrayAdapter {
    /// Its host's name.
    pub host: String,
    /// Its name within the host.
    pub rail: String,
    /// Its port.
    pub port: PortId,
    /// The leaf that it is on.
    pub leaf: NodeId,
    /// The rails that the leaf is meant for.
    pub leaf_rails: Vec<String>,
    /// The leaf that it belongs on.
    pub home: NodeId,
}

/// One mistake in cabling: an adapter in the wrong place, or several in each other's places.
#[derive(Clone, Debug, PartialEq)]
pub struct Crossing {
    /// The adapters to move.
    pub adapters: Vec<StrayAdapter>,
}

impl Crossing {
    /// Whether each adapter is on a leaf where another of them belongs.
    pub fn is_swap(&self) -> bool {
        let is_home_of_another =
            |leaf: NodeId| self.adapters.iter().any(|other| other.home == leaf);
        self.adapters.iter().all(|one| is_home_of_another(one.leaf))
    }
}

/// How many of a unit's adapters there are, and how many are where their rail is.
#[derive(Default)]
struct Order {
    adapters: usize,
    on_rail: usize,
}

impl LeafUse {
    fn most(&self) -> usize {
        self.by_rail.iter().copied().max().unwrap_or(0)
    }

    fn is_for(&self, rail: usize) -> bool {
        2 * self.by_rail[rail] > self.most()
    }

    /// Whether the leaf is clearly meant for some rails and not for others.
    fn has_rails(&self) -> bool {
        let is_for_all = (0..self.by_rail.len()).all(|rail| self.is_for(rail));
        self.most() >= MIN_RAIL_ADAPTERS && !is_for_all
    }
}

pub(super) fn find(topology: &Topology, census: &Census) -> Vec<Crossing> {
    let mut units = Units::of(topology, census.hosts.iter().map(|host| &host.leaves[..]));

    let mut orders: FxHashMap<(usize, NodeId), Order> = FxHashMap::default();
    for host in &census.hosts {
        let unit = units.around(host.leaves[0]);
        let order = orders.entry((host.kind, unit)).or_default();

        for (rail, &leaf) in host.leaves.iter().enumerate() {
            let leaf_use = census.leaf_use(host.kind, leaf);
            order.adapters += 1;
            if leaf_use.is_some_and(|leaf_use| leaf_use.has_rails() && leaf_use.is_for(rail)) {
                order.on_rail += 1;
            }
        }
    }

    let mut crossings = Vec::new();
    for host in &census.hosts {
        let unit = units.around(host.leaves[0]);
        let has_rails = |kind: usize| {
            let order = orders.get(&(kind, unit));
            order.is_some_and(|order| order.on_rail as f64 >= MIN_ON_RAIL * order.adapters as f64)
        };

        if has_rails(host.kind) {
            let found = crossing(census, host, host.kind);
            crossings.extend(found.or_else(|| repeated_swap(census, host)));
        } else if let Some(fuller) = census.kinds[host.kind].fuller.filter(|&k| has_rails(k)) {
            // A host that lost a card numbers the others anew, which looks like a move.
            crossings.extend(crossing(census, host, fuller).filter(Crossing::is_swap));
        }
    }

    without_overflow(topology, pair_up(crossings))
}

/// The host's adapters that are not where those of this kind are.
fn crossing(census: &Census, host: &NamedHost, kind: usize) -> Option<Crossing> {
    let likes = &census.kinds[kind];
    let mut strays = Vec::new();
    let mut right_leaves = Vec::new();

    for (place, name) in census.kinds[host.kind].rails.iter().enumerate() {
        let rail = likes.rails.binary_search(name).ok()?;
        let leaf = host.leaves[place];

        match census.leaf_use(kind, leaf) {
            Some(leaf_use) if leaf_use.has_rails() && !leaf_use.is_for(rail) => {
                strays.push((place, rail, leaf_use));
            }
            _ => right_leaves.push(leaf),
        }
    }
    if strays.is_empty() {
        return None;
    }

    let anchors = if right_leaves.is_empty() {
        &host.leaves
    } else {
        &right_leaves
    };
    let usual = census.usual_leaves(kind, anchors)?;

    let mut adapters = Vec::new();
    for (place, rail, leaf_use) in strays {
        let leaf_rails = (0..likes.rails.len()).filter(|&other| leaf_use.is_for(other));

        if usual[rail] != host.leaves[place] {
            adapters.push(StrayAdapter {
                host: host.name.clone(),
                rail: likes.rail_name(rail),
                port: host.ports[place],
                leaf: host.leaves[place],
                leaf_rails: leaf_rails.map(|other| likes.rail_name(other)).collect(),
                home: usual[rail],
            });
        }
    }

    (!adapters.is_empty()).then_some(Crossing { adapters })
}

/// A mistake that was made on many hosts makes two leaves seem to share their rails. It shows in
/// that the host has the same leaves as its likes, one for each rail, in another order.
fn repeated_swap(census: &Census, host: &NamedHost) -> Option<Crossing> {
    let likes = &census.kinds[host.kind];
    let model = census.leaf_use(host.kind, host.leaves[0])?.model;
    let usual = &census.hosts[model.host].leaves;
    if model.copies < MIN_RAIL_ADAPTERS || *usual == host.leaves {
        return None;
    }

    let mut adapters = Vec::new();
    for (rail, &leaf) in host.leaves.iter().enumerate() {
        let leaf_rail = usual.iter().position(|&other| other == leaf)?;
        if host.leaves[..rail].contains(&leaf) {
            return None;
        }

        if leaf_rail != rail {
            adapters.push(StrayAdapter {
                host: host.name.clone(),
                rail: likes.rail_name(rail),
                port: host.ports[rail],
                leaf,
                leaf_rails: vec![likes.rail_name(leaf_rail)],
                home: usual[rail],
            });
        }
    }

    Some(Crossing { adapters })
}

/// Joins the moves of two hosts whose adapters are in each other's places.
fn pair_up(crossings: Vec<Crossing>) -> Vec<Crossing> {
    let mut paired: Vec<Crossing> = Vec::new();
    let mut waiting: FxHashMap<[NodeId; 2], Vec<usize>> = FxHashMap::default();

    for mut crossing in crossings {
        let &[StrayAdapter { leaf, home, .. }] = crossing.adapters.as_slice() else {
            paired.push(crossing);
            continue;
        };

        if let Some(partner) = waiting.get_mut(&[home, leaf]).and_then(Vec::pop) {
            paired[partner].adapters.append(&mut crossing.adapters);
        } else {
            waiting.entry([leaf, home]).or_default().push(paired.len());
            paired.push(crossing);
        }
    }

    paired
}

/// Whether the leaf on which an adapter belongs is full.
fn has_no_room(topology: &Topology, adapter: &StrayAdapter) -> bool {
    if topology[adapter.home].port_count > 0 {
        return free_ports(topology, adapter.home) == 0;
    }

    // Named interfaces do not tell how many sockets there are, but the other leaf's cables do.
    let cables = |switch: NodeId| {
        let ports = topology[switch].ports();
        ports.filter(|&port| topology[port].peer.is_some()).count()
    };
    cables(adapter.home) >= cables(adapter.leaf)
}

/// Leaves out the adapters that are elsewhere because their rail's leaf had no room.
fn without_overflow(topology: &Topology, mut crossings: Vec<Crossing>) -> Vec<Crossing> {
    let mut moves: FxHashMap<[NodeId; 2], usize> = FxHashMap::default();
    for crossing in crossings.iter().filter(|crossing| !crossing.is_swap()) {
        for adapter in &crossing.adapters {
            *moves.entry([adapter.leaf, adapter.home]).or_default() += 1;
        }
    }

    let overflowed = |adapter: &StrayAdapter| {
        moves[&[adapter.leaf, adapter.home]] >= MIN_OVERFLOW || has_no_room(topology, adapter)
    };
    crossings.retain(|crossing| crossing.is_swap() || !crossing.adapters.iter().all(overflowed));
    crossings
}
