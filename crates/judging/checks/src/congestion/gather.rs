//! From roots to cases: each root's victims, what they lose, and where its traffic goes.

use super::case::{Case, Tick, Victim};
use super::graph::Direction;
use super::loads::{Activity, Loads};
use super::root::{Cause, Root};
use super::tree;
use fabtop_model::{PortId, Window};

/// A path to a host is followed for at most this many hops.
const MAX_HOPS: usize = 16;

/// What one window shows.
#[derive(Default)]
pub struct Cases {
    pub cases: Vec<Case>,
    /// The stalled ports that belong to no root.
    pub unexplained: Vec<PortId>,
}

pub fn cases(loads: &Loads, window: &Window, roots: Vec<Root>) -> Cases {
    if roots.is_empty() {
        return Cases {
            cases: Vec::new(),
            unexplained: loads.stalled.clone(),
        };
    }

    let trees = tree::grow(loads, &roots);

    let mut trees_by_port = vec![0u32; loads.graph.topology.ports().len()];
    for victim in trees.iter().flatten() {
        trees_by_port[victim.port.index()] += 1;
    }

    let mut cases = Vec::new();
    for (root, victims) in roots.into_iter().zip(trees) {
        let lost_bandwidth = lost_bandwidth(loads, &root, &victims, &trees_by_port);
        cases.push(case(loads, window, root, victims, lost_bandwidth));
    }

    for port in cases.iter().flat_map(|case| case.root.ports()) {
        trees_by_port[port.index()] += 1;
    }
    let mut unexplained = loads.stalled.clone();
    unexplained.retain(|port| trees_by_port[port.index()] == 0);

    Cases { cases, unexplained }
}

/// The bytes a second that the senders could have sent in the time for which they waited.
///
/// Only the tips of the tree count, since the ports between carry the same traffic. A tip that
/// waits for several roots is shared evenly among them.
fn lost_bandwidth(loads: &Loads, root: &Root, victims: &[Victim], trees_by_port: &[u32]) -> f64 {
    let lost_at = |port| loads.stall(port) * loads.capacity(port);
    if victims.is_empty() {
        return lost_at(root.port);
    }

    let mut is_tip = vec![true; victims.len()];
    for parent in victims.iter().filter_map(|victim| victim.parent) {
        is_tip[parent] = false;
    }

    let mut lost = 0.0;
    for (victim, is_tip) in victims.iter().zip(is_tip) {
        if is_tip {
            lost += lost_at(victim.port) / f64::from(trees_by_port[victim.port.index()]);
        }
    }

    lost
}

fn case(
    loads: &Loads,
    window: &Window,
    root: Root,
    victims: Vec<Victim>,
    lost_bandwidth: f64,
) -> Case {
    let graph = &loads.graph;
    let port = root.port;

    let stalls = victims.iter().filter_map(|victim| victim.stall);
    let peak_stall = stalls.fold(loads.stall(port), f64::max);

    let mut lane_stalls = match loads[port].owner {
        Some(owner) => window.class_stalls(owner, loads.given_tick),
        None => Vec::new(),
    };
    for (_, stall) in &mut lane_stalls {
        *stall = stall.min(1.0);
    }

    let tick = match loads.given_tick {
        Some(seconds) => Tick::Given(seconds),
        None => Tick::Estimated {
            scale: loads.tick_scale,
        },
    };

    let own_ports = graph.topology.node_of(port).ports();
    let candidates = root.other_candidates.iter();
    Case {
        activity: Activity {
            stall: loads.known_stall(port),
            ..loads[port]
        },
        candidates_used: candidates
            .map(|&other| (other, loads[other].used))
            .collect(),
        peak_stall,
        lost_bandwidth,
        sole_receiver: sole_receiver(loads, &root),
        uplinks: own_ports
            .filter(|&own| graph.direction(own) == Direction::Up)
            .count(),
        lane_stalls,
        tick,
        has_static_routes: graph.has_static_routes,
        root,
        victims,
    }
}

/// Follows a full link's traffic for as long as one output of each switch carries all of it.
///
/// If that leads to a host, then the flows have merged early on their way to it.
fn sole_receiver(loads: &Loads, root: &Root) -> Option<PortId> {
    let graph = &loads.graph;
    if root.cause != Cause::Contention {
        return None;
    }

    let mut port = root.port;
    for _ in 0..MAX_HOPS {
        if graph.direction(port) == Direction::ToHost {
            return graph.peer(port);
        }

        let min_sent = loads.sent(port) - loads.tolerance * loads.capacity(port);
        let mut carriers = graph
            .topology
            .far_ports(port)
            .filter(move |&next| loads.sent(next) >= min_sent && graph.feeds(port, next));

        port = carriers.next()?;
        if carriers.next().is_some() {
            return None;
        }
    }

    None
}
