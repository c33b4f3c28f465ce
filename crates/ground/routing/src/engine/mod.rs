//! Routing engines. Each says which ports may lead from one switch to another; the balancing is shared.

mod dragonfly;
mod torus;
mod tree;

use crate::graph::{FAR, Graph};
use fabtop_model::{Lft, Lid, NodeId, PortId, Topology};
use rayon::prelude::*;
use std::sync::Arc;

/// Engines keep a byte for each pair of switches.
const MOST_SWITCHES: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Minhop,
    UpDown,
    FatTree,
    Torus,
    Dragonfly,
}

impl Engine {
    pub const ALL: [Engine; 5] = [
        Engine::Minhop,
        Engine::UpDown,
        Engine::FatTree,
        Engine::Torus,
        Engine::Dragonfly,
    ];

    pub fn name(self) -> &'static str {
        ["minhop", "updn", "ftree", "torus", "dragonfly+"][self as usize]
    }

    /// The OpenSM engine that sets the same service levels and lanes, for engines that need any.
    pub fn needs_opensm_engine(self) -> Option<&'static str> {
        match self {
            Engine::Torus => Some("torus-2QoS"),
            Engine::Dragonfly => Some("dfsssp or nue (or dfp in NVIDIA's OpenSM)"),
            _ => None,
        }
    }
}

impl std::str::FromStr for Engine {
    type Err = String;

    fn from_str(name: &str) -> Result<Engine, String> {
        Engine::ALL
            .into_iter()
            .find(|engine| engine.name() == name)
            .ok_or_else(|| {
                format!(
                    "the engines are {}",
                    Engine::ALL.map(Engine::name).join(", ")
                )
            })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For `updn` and `ftree`. Empty to let them choose.
    pub roots: Vec<NodeId>,
    /// Assigns all LIDs afresh, with this LMC.
    pub lmc: Option<u8>,
}

/// The LIDs that end at one switch.
struct Target {
    switch: usize,
    /// Each LID with the port that it leaves this switch by.
    lids: Vec<(Lid, u8)>,
    /// False for the switch's own LID, whose routes add no load.
    hosts: bool,
}

trait Rule: Sync {
    /// Adds the ports of `from` that may lead to `to`, lowest first.
    fn choices(&self, from: usize, to: usize, ports: &mut Vec<u8>);

    /// Narrows the choices for one LID. Adding none leaves them all.
    fn prefer(&self, _from: usize, _lid: Lid, _ports: &mut Vec<u8>) {}
}

/// Goes to any neighbour that is one step nearer.
struct Shortest<'a> {
    graph: &'a Graph,
    distance: Vec<Vec<u8>>,
}

impl Rule for Shortest<'_> {
    fn choices(&self, from: usize, to: usize, ports: &mut Vec<u8>) {
        let distance = &self.distance[to];
        ports.extend(
            self.graph.edges[from]
                .iter()
                .filter(|&&(_, far)| distance[far] < distance[from])
                .map(|edge| edge.0),
        );
    }
}

/// Replaces the topology's routes, or says why the engine does not fit it.
pub fn route(topology: &mut Topology, engine: Engine, options: &Options) -> Result<(), String> {
    let graph = Graph::of(topology);
    if !(1..=MOST_SWITCHES).contains(&graph.len()) {
        return Err(format!(
            "it routes 1 to {MOST_SWITCHES} switches, and there are {}",
            graph.len()
        ));
    }
    assign_lids(topology, options.lmc)?;
    for node in topology.node_ids() {
        (topology[node].sl2vl, topology[node].path_sls) = (None, None);
    }
    let targets = targets(topology, &graph);
    let shortest = Shortest {
        graph: &graph,
        distance: (0..graph.len())
            .into_par_iter()
            .map(|to| graph.distances(to))
            .collect(),
    };
    let leaves: Vec<usize> = targets
        .iter()
        .filter(|target| target.hosts)
        .map(|target| target.switch)
        .collect();
    if let Some(&apart) = leaves
        .iter()
        .find(|&&leaf| shortest.distance[leaves[0]][leaf] == FAR)
    {
        return Err(format!(
            "no cables lead from {} to {}",
            topology[graph.switches[leaves[0]]].name(),
            topology[graph.switches[apart]].name()
        ));
    }
    let own: Option<Box<dyn Rule>> = match engine {
        Engine::Minhop => None,
        Engine::UpDown => Some(Box::new(tree::up_down(
            topology,
            &shortest,
            &targets,
            &options.roots,
        )?)),
        Engine::FatTree => Some(Box::new(tree::fat_tree(
            topology,
            &graph,
            &targets,
            &options.roots,
        )?)),
        Engine::Torus => Some(Box::new(torus::plan(topology, &graph, &targets)?)),
        Engine::Dragonfly => Some(Box::new(dragonfly::plan(topology, &graph, &leaves)?)),
    };
    let rule = own.as_deref().unwrap_or(&shortest);
    let tables: Vec<Lft> = (0..graph.len())
        .into_par_iter()
        .map(|switch| fill(switch, &targets, rule, &shortest))
        .collect();
    for (&node, table) in graph.switches.iter().zip(tables) {
        topology[node].lft = Some(Arc::new(table));
    }
    topology.adaptive = Some(false);
    Ok(())
}

/// Gives each LID the least loaded of its choices, and of those the lowest.
fn fill(switch: usize, targets: &[Target], rule: &dyn Rule, shortest: &Shortest) -> Lft {
    let (mut table, mut load) = (Lft::default(), [0u32; 256]);
    let (mut choices, mut preferred) = (Vec::new(), Vec::new());
    for target in targets {
        if target.switch == switch {
            target
                .lids
                .iter()
                .for_each(|&(lid, port)| table.set(lid, port));
            continue;
        }
        choices.clear();
        rule.choices(switch, target.switch, &mut choices);
        // Management traffic must get through even where no host's traffic may.
        if choices.is_empty() {
            shortest.choices(switch, target.switch, &mut choices);
        }
        for &(lid, _) in &target.lids {
            preferred.clear();
            rule.prefer(switch, lid, &mut preferred);
            preferred.retain(|port| choices.contains(port));
            let ports = if preferred.is_empty() {
                &choices
            } else {
                &preferred
            };
            if let Some(best) = ports
                .iter()
                .map(|&port| load[usize::from(port)] << 8 | u32::from(port))
                .min()
            {
                table.set(lid, best as u8);
                load[usize::from(best as u8)] += u32::from(target.hosts);
            }
        }
    }
    table
}

/// In OpenSM's order: switches with the most hosts first, their hosts by port, and the switches' own LIDs last.
fn targets(topology: &Topology, graph: &Graph) -> Vec<Target> {
    let hosts_of = |node: NodeId| {
        topology[node].ports().filter_map(|port| {
            Some((
                topology[port].number,
                topology[port]
                    .peer
                    .filter(|_| !topology.leads_to_switch(port))?,
            ))
        })
    };
    let mut order: Vec<usize> = (0..graph.len()).collect();
    order.sort_by_cached_key(|&switch| {
        let node = graph.switches[switch];
        (
            std::cmp::Reverse(hosts_of(node).count()),
            topology[node].id.guid().map(|guid| guid.0.swap_bytes()),
        )
    });
    let target = |switch: usize, hosts: bool| {
        let node = graph.switches[switch];
        let ports: Vec<(u8, PortId)> = if hosts {
            hosts_of(node).collect()
        } else {
            topology[node]
                .port(0)
                .map(|port| (0, port))
                .into_iter()
                .collect()
        };
        Target {
            switch,
            hosts,
            lids: ports
                .into_iter()
                .flat_map(|(number, port)| topology[port].lids().map(move |lid| (lid, number)))
                .collect(),
        }
    };
    [true, false]
        .into_iter()
        .flat_map(|hosts| order.iter().map(move |&switch| target(switch, hosts)))
        .filter(|target| !target.lids.is_empty())
        .collect()
}

/// Keeps the LIDs that are there, unless they clash or a new LMC is asked for.
fn assign_lids(topology: &mut Topology, lmc: Option<u8>) -> Result<(), String> {
    for node in topology.switches().collect::<Vec<_>>() {
        topology.port(node, 0);
    }
    let addressed = |&port: &PortId| {
        if topology.node_of(port).is_switch() {
            topology[port].number == 0
        } else {
            topology[port].peer.is_some()
        }
    };
    let mut ports: Vec<PortId> = topology.port_ids().filter(addressed).collect();
    let mut taken = vec![false; usize::from(Lid::LAST_UNICAST) + 1];
    ports.retain(|&port| {
        let keeps = lmc.is_none()
            && topology[port].lid.is_some()
            && topology[port].lids().all(|lid| !taken[usize::from(lid.0)]);
        topology[port]
            .lids()
            .filter(|_| keeps)
            .for_each(|lid| taken[usize::from(lid.0)] = true);
        !keeps
    });
    // Single LIDs first, so that aligning the ranges wastes none.
    ports.sort_by_key(|&port| !topology.node_of(port).is_switch());
    let mut next = 1usize;
    for port in ports {
        let lmc = if topology.node_of(port).is_switch() {
            0
        } else {
            lmc.unwrap_or(topology[port].lmc).min(7)
        };
        let free = |&base: &usize| {
            taken
                .get(base..base + (1 << lmc))
                .is_some_and(|range| !range.contains(&true))
        };
        let base = (next.next_multiple_of(1 << lmc)..taken.len())
            .step_by(1 << lmc)
            .find(free)
            .ok_or("the ports need more than 49,151 LIDs; lower --lmc")?;
        (topology[port].lid, topology[port].lmc, next) =
            (Some(Lid(base as u16)), lmc, base + (1 << lmc));
    }
    Ok(())
}
