//! Figures by which sets of routes are compared.

use crate::{Audit, End, path};
use fabtop_model::{PortId, Topology};
use rayon::prelude::*;
use serde::Serialize;

const BISECTIONS: u64 = 64;

#[derive(Clone, Debug, Serialize)]
pub struct Score {
    /// Switches crossed.
    pub mean_hops: f64,
    pub max_hops: usize,
    /// The most pairs that cross one link between switches, in one direction.
    pub worst_link_load: u64,
    /// The mean share of its link that a flow gets when random halves of the hosts pair off.
    pub effective_bisection: f64,
    pub credit_loops: usize,
    pub unreachable_pairs: u64,
}

impl Score {
    pub fn of(topology: &Topology, audit: &Audit) -> Score {
        let hops: u64 = audit
            .histogram
            .iter()
            .map(|(&crossed, pairs)| crossed as u64 * pairs)
            .sum();
        let between_switches = topology
            .port_ids()
            .filter(|&port| topology.leads_to_switch(port));
        let hosts: Vec<PortId> = topology.host_ports().collect();
        let shares: Vec<f64> = (0..BISECTIONS)
            .into_par_iter()
            .map(|seed| bisection(topology, hosts.clone(), seed))
            .collect();
        Score {
            mean_hops: hops as f64 / audit.arrived().max(1) as f64,
            max_hops: audit.histogram.keys().copied().max().unwrap_or(0),
            worst_link_load: between_switches
                .map(|port| audit.pairs[port.index()])
                .max()
                .unwrap_or(0),
            effective_bisection: shares.iter().sum::<f64>() / BISECTIONS as f64,
            credit_loops: audit.loops.len(),
            unreachable_pairs: audit.broken(),
        }
    }
}

fn bisection(topology: &Topology, mut hosts: Vec<PortId>, seed: u64) -> f64 {
    fastrand::Rng::with_seed(seed).shuffle(&mut hosts);
    let route = |pair: &[PortId]| {
        Some(path(topology, pair[0], pair[1], topology[pair[1]].lid?))
            .filter(|path| path.end == End::Arrived)
    };
    let paths: Vec<_> = hosts.chunks_exact(2).filter_map(route).collect();
    let mut flows = vec![0u32; topology.ports().len()];
    paths
        .iter()
        .flat_map(|path| &path.hops)
        .for_each(|port| flows[port.index()] += 1);
    let share = |hops: &[PortId]| {
        let relative = |port: PortId| {
            topology[port]
                .capacity()
                .zip(topology[hops[0]].capacity())
                .map_or(1.0, |(link, own)| link / own)
        };
        hops.iter()
            .map(|&port| relative(port) / f64::from(flows[port.index()]))
            .fold(1.0, f64::min)
    };
    paths.iter().map(|path| share(&path.hops)).sum::<f64>() / (hosts.len() / 2).max(1) as f64
}
