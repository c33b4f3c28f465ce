//! Routing engines, which compute a subnet's forwarding tables.
//!
//! Each engine supplies a rule that says which ports may lead from one switch to another. The
//! choice among those ports is shared: every LID takes the one that has the fewest LIDs so far.

mod dragonfly;
mod error;
mod fat_tree;
mod fill;
mod kind;
mod lids;
mod minhop;
mod rule;
mod targets;
#[cfg(test)]
mod tests;
mod torus;
mod torus_layout;
mod tree;
mod up_down;

pub use error::RouteError;
pub use kind::{Engine, UnknownEngine};
pub use torus_layout::TorusLayout;

use crate::graph::{Graph, UNREACHABLE};
use dragonfly::Dragonfly;
use fabtop_model::{Lft, NodeId, Topology};
use fat_tree::FatTree;
use fill::Filler;
use minhop::Minhop;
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
    /// Keeps each entry of the present tables that the engine allows, so that few routes move.
    pub keeps_routes: bool,
    /// The coordinates that `torus` keeps, as long as the cabling fits them.
    pub torus: Option<TorusLayout>,
}

/// What an engine chose beside the tables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Routed {
    /// The switches from which `updn` or `ftree` can only descend.
    pub roots: Vec<NodeId>,
    /// The coordinates that `torus` used.
    pub torus: Option<TorusLayout>,
    /// On a torus, the service level of the path from each switch itself to each LID.
    pub switch_sls: Vec<(NodeId, Arc<[u8]>)>,
}

/// Replaces the topology's routes, lanes and service levels, and gives a LID to each port.
///
/// After an error the old forwarding tables remain, but the LIDs and lanes may have changed.
pub fn route(
    topology: &mut Topology,
    engine: Engine,
    options: &Options,
) -> Result<Routed, RouteError> {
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

    let present: Vec<Option<Arc<Lft>>> = graph
        .switches
        .iter()
        .map(|&node| topology[node].lft.clone().filter(|_| options.keeps_routes))
        .collect();

    let fill = |rule: &dyn Rule| {
        let filler = Filler {
            graph: &graph,
            targets: &targets,
            rule,
            minhop: &minhop,
        };
        filler.fill_all(&present)
    };

    let roots = &options.roots;
    let mut tops = Vec::new();
    let mut routed = Routed::default();
    let lfts = match engine {
        Engine::Minhop => fill(&minhop),
        Engine::UpDown => {
            let rule = up_down::tree(topology, &graph, &targets, roots, &minhop)?;
            tops = rule.top_switches();
            fill(&rule)
        }
        Engine::FatTree => {
            let rule = FatTree::new(topology, &graph, &targets, roots)?;
            tops = rule.tree.top_switches();
            fill(&rule)
        }
        Engine::Torus => {
            let rule = DimensionOrder::new(topology, &graph, options.torus.clone())?;
            routed.switch_sls = rule.assign_lanes(topology, &targets);
            routed.torus = Some(rule.layout.clone());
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
    routed.roots = tops.iter().map(|&top| graph.switches[top]).collect();
    Ok(routed)
}
