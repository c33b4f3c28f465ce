//! Routing engines, which compute a subnet's forwarding tables.
//!
//! Each engine supplies a rule that says which ports may lead from one switch to another. The
//! choice among those ports is shared: every LID takes the one that has the fewest LIDs so far.

mod dragonfly;
mod error;
mod fat_tree;
mod kind;
mod lids;
mod minhop;
mod rule;
mod targets;
#[cfg(test)]
mod tests;
mod torus;
mod tree;
mod up_down;

pub use error::RouteError;
pub use kind::{Engine, UnknownEngine};

use crate::graph::{Graph, UNREACHABLE};
use dragonfly::Dragonfly;
use fabtop_model::{Lft, NodeId, Topology};
use fat_tree::FatTree;
use minhop::Minhop;
use rayon::prelude::*;
use rule::Rule;
use std::sync::Arc;
use targets::Targets;
use torus::DimensionOrder;

/// The engines keep a byte for each pair of switches, which limits their number.
const MAX_SWITCHES: usize = 20_000;

/// What a user may choose beside the engine.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The root switches for `updn` and `ftree`. Without any, they choose their own.
    pub roots: Vec<NodeId>,
    /// Assigns all LIDs afresh, with this LMC.
    pub lmc: Option<u8>,
}

/// Replaces the topology's routes, lanes and service levels, and gives a LID to each port.
///
/// After an error the old forwarding tables remain, but the LIDs and lanes may have changed.
pub fn route(topology: &mut Topology, engine: Engine, options: &Options) -> Result<(), RouteError> {
    let graph = Graph::of(topology);
    if !(1..=MAX_SWITCHES).contains(&graph.len()) {
        return Err(RouteError::SwitchCount {
            max: MAX_SWITCHES,
            found: graph.len(),
        });
    }

    lids::assign(topology, options.lmc)?;
    for node in topology.node_ids() {
        topology[node].sl2vl = None;
        topology[node].path_sls = None;
    }

    let targets = Targets::of(topology, &graph);
    let minhop = Minhop::new(&graph);
    let cut = targets.find_cut(|from, to| minhop.distance(from, to) == UNREACHABLE);
    if let Some(cut) = cut {
        return Err(RouteError::Disconnected {
            from: graph.name(topology, cut.to),
            to: graph.name(topology, cut.from),
        });
    }

    let fill = |rule: &dyn Rule| -> Vec<Lft> {
        (0..graph.len())
            .into_par_iter()
            .map(|switch| fill_lft(switch, &targets, rule, &minhop))
            .collect()
    };
    let roots = &options.roots;
    let lfts = match engine {
        Engine::Minhop => fill(&minhop),
        Engine::UpDown => fill(&up_down::tree(topology, &graph, &targets, roots, &minhop)?),
        Engine::FatTree => fill(&FatTree::new(topology, &graph, &targets, roots)?),
        Engine::Torus => {
            let rule = DimensionOrder::new(topology, &graph)?;
            rule.assign_lanes(topology, &targets);
            fill(&rule)
        }
        Engine::Dragonfly => {
            let rule = Dragonfly::new(topology, &graph, &targets)?;
            rule.assign_lanes(topology);
            fill(&rule)
        }
    };

    for (&node, lft) in graph.switches.iter().zip(lfts) {
        topology[node].lft = Some(Arc::new(lft));
    }
    topology.adaptive = Some(false);

    tracing::debug!(engine = engine.name(), switches = graph.len(), "routed");
    Ok(())
}

/// Computes one switch's table. It depends on no other's, so all are filled in parallel.
fn fill_lft(switch: usize, targets: &Targets, rule: &dyn Rule, minhop: &Minhop) -> Lft {
    let mut lft = Lft::default();
    let mut lids_by_port = [0; 256];
    let mut allowed = Vec::new();
    let mut preferred = Vec::new();

    for target in targets.all() {
        if target.switch == switch {
            for delivery in &target.deliveries {
                lft.set(delivery.lid, delivery.port);
            }
            continue;
        }

        allowed.clear();
        rule.allowed_ports(switch, target.switch, &mut allowed);
        if allowed.is_empty() {
            // Management traffic must get through even where no host's traffic may.
            minhop.allowed_ports(switch, target.switch, &mut allowed);
        }

        for delivery in &target.deliveries {
            preferred.clear();
            rule.preferred_ports(switch, delivery.lid, &mut preferred);
            preferred.retain(|port| allowed.contains(port));

            let candidates = if preferred.is_empty() {
                &allowed
            } else {
                &preferred
            };
            let Some(port) = least_loaded(candidates, &lids_by_port) else {
                continue;
            };

            lft.set(delivery.lid, port);
            if target.is_hosts {
                lids_by_port[usize::from(port)] += 1;
            }
        }
    }

    lft
}

/// The port that has the fewest LIDs, and of those the lowest.
#[inline]
fn least_loaded(ports: &[u8], lids_by_port: &[u32; 256]) -> Option<u8> {
    // With the load above the port's number in one integer, a minimum without branches finds both.
    let key = |&port: &u8| (lids_by_port[usize::from(port)] << u8::BITS) | u32::from(port);

    let lowest_key = ports.iter().map(key).min()?;
    Some(lowest_key as u8)
}
