//! The figures by which sets of routes are compared.

use crate::audit::Audit;
use crate::walk::{End, Path, path};
use fabtop_model::{PortId, Topology};
use rayon::prelude::*;
use serde::Serialize;

/// How many random pairings the effective bisection is averaged over.
const PAIRINGS: u64 = 64;

/// Means that agree when cut to this many parts of one are a tie in a ranking.
const RANKING_RESOLUTION: f64 = 1000.0;

/// How good a subnet's routes are.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    /// The mean number of switches that a route crosses.
    pub mean_hops: f64,
    /// The most switches that any route crosses.
    pub max_hops: usize,
    /// The most pairs that cross one link into a switch.
    pub worst_link_load: u64,
    /// The mean share of its link that a flow gets when random halves of the hosts pair off.
    pub effective_bisection: f64,
    /// How many credit loops the routes have.
    pub credit_loops: usize,
    /// How many pairs have a route that is known to fail.
    pub unreachable_pairs: u64,
}

impl Score {
    /// Scores the topology's routes, given their audit.
    pub fn of(topology: &Topology, audit: &Audit) -> Score {
        let mut total_hops = 0;
        for (&hops, &pairs) in &audit.histogram {
            total_hops += hops as u64 * pairs;
        }

        let link_loads = topology
            .port_ids()
            .filter(|&port| topology.leads_to_switch(port))
            .map(|port| audit.pairs[port.index()]);

        Score {
            mean_hops: total_hops as f64 / audit.arrived().max(1) as f64,
            max_hops: audit.histogram.keys().copied().max().unwrap_or(0),
            worst_link_load: link_loads.max().unwrap_or(0),
            effective_bisection: effective_bisection(topology),
            credit_loops: audit.loops.len(),
            unreachable_pairs: audit.broken(),
        }
    }

    /// A key that sorts the better routes first: those that work, and then those that are fast.
    pub fn rank(&self) -> impl Ord + use<> {
        let rounded = |mean: f64| (mean * RANKING_RESOLUTION) as u32;

        (
            self.unreachable_pairs,
            self.credit_loops > 0,
            self.worst_link_load,
            std::cmp::Reverse(rounded(self.effective_bisection)),
            rounded(self.mean_hops),
        )
    }
}

fn effective_bisection(topology: &Topology) -> f64 {
    let hosts: Vec<PortId> = topology.host_ports().collect();

    // The shares are added in order, so that the sum does not depend on the number of threads.
    let shares: Vec<f64> = (0..PAIRINGS)
        .into_par_iter()
        .map(|seed| mean_share(topology, hosts.clone(), seed))
        .collect();

    shares.iter().sum::<f64>() / PAIRINGS as f64
}

/// The mean share of its link that a flow gets in one random pairing. A broken route gets none.
fn mean_share(topology: &Topology, mut hosts: Vec<PortId>, seed: u64) -> f64 {
    fastrand::Rng::with_seed(seed).shuffle(&mut hosts);

    let paths: Vec<Path> = hosts
        .chunks_exact(2)
        .filter_map(|pair| working_path(topology, pair[0], pair[1]))
        .collect();

    let mut flows_by_port = vec![0; topology.ports().len()];
    for port in paths.iter().flat_map(|path| &path.hops) {
        flows_by_port[port.index()] += 1;
    }

    let shares = paths
        .iter()
        .map(|path| bottleneck_share(topology, path, &flows_by_port));
    let flows = (hosts.len() / 2).max(1);
    shares.sum::<f64>() / flows as f64
}

fn working_path(topology: &Topology, from: PortId, to: PortId) -> Option<Path> {
    let path = path(topology, from, to, topology[to].lid?);
    (path.end == End::Arrived).then_some(path)
}

/// The share of its sender's link that a flow gets, if each link is split evenly among its flows.
fn bottleneck_share(topology: &Topology, path: &Path, flows_by_port: &[u32]) -> f64 {
    let sender_capacity = path
        .hops
        .first()
        .and_then(|&port| topology[port].capacity());
    let mut share: f64 = 1.0;

    for &port in &path.hops {
        let relative_capacity = match (topology[port].capacity(), sender_capacity) {
            (Some(link), Some(sender)) => link / sender,
            _ => 1.0,
        };
        share = share.min(relative_capacity / f64::from(flows_by_port[port.index()]));
    }

    share
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Engine;
    use crate::testing::routed;

    fn score(form: &str, engine: Engine) -> Score {
        let topology = routed(form, engine);
        Score::of(&topology, &Audit::of(&topology))
    }

    #[test]
    fn one_switch_gives_every_flow_its_whole_link() {
        let score = score("fat-tree:1,8,1", Engine::Minhop);

        assert_eq!(score.effective_bisection, 1.0);
        assert_eq!(score.mean_hops, 1.0);
        assert_eq!(score.worst_link_load, 0);
    }

    #[test]
    fn a_lone_uplink_carries_every_pair_that_leaves_its_leaf() {
        let score = score("fat-tree:2,4,1", Engine::Minhop);

        assert_eq!(score.worst_link_load, 16);
        assert_eq!(score.max_hops, 3);
        assert!(score.effective_bisection < 0.9, "{score:?}");
    }

    #[test]
    fn longer_routes_rank_above_routes_that_can_deadlock() {
        let short = score("ring:8", Engine::Minhop);
        let safe = score("ring:8", Engine::UpDown);

        assert!(short.mean_hops < safe.mean_hops);
        assert!(safe.rank() < short.rank());
    }
}
