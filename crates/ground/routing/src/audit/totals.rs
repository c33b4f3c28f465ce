//! Adding up the routes to many destinations.

use super::dependencies::Dependencies;
use super::report::{Audit, Break};
use super::route_tree::{Fate, RouteTree};
use super::tables::{Destination, Tables};
use crate::graph::UNREACHABLE;
use crate::walk::End;
use fabtop_model::{NodeId, PortId};
use std::collections::BTreeMap;

/// An [`Audit`] in the making. The fields have the same meanings.
pub struct Totals {
    /// Indexed by the number of switches crossed.
    histogram: Vec<u64>,
    breaks: BTreeMap<(NodeId, End), Break>,
    detours: u64,
    pairs: Vec<u64>,
    destinations: Vec<u32>,
    dependencies: Dependencies,
}

impl Totals {
    /// The totals of no routes.
    pub fn new(tables: &Tables) -> Totals {
        let ports = tables.topology.ports().len();

        Totals {
            histogram: vec![0; tables.graph.len() + 1],
            breaks: BTreeMap::new(),
            detours: 0,
            pairs: vec![0; ports],
            destinations: vec![0; ports],
            dependencies: Dependencies::new(ports),
        }
    }

    /// Adds every host's route to `destination`, whose leaf is `distances` away from each switch.
    pub fn add_routes(
        &mut self,
        tables: &Tables,
        tree: &mut RouteTree,
        destination: Destination,
        distances: &[u8],
    ) {
        tree.clear();

        for leaf in &tables.leaves {
            let mut senders = leaf.hosts.len() as u64;
            if leaf.switch == destination.leaf {
                // The destination does not send to itself.
                senders -= 1;
            }

            match tree.add_route(tables, leaf.switch, destination) {
                Fate::Arrives { hops } => {
                    tree.senders[leaf.switch] += senders;
                    self.histogram[usize::from(hops)] += senders;
                    if is_detour(hops, distances[leaf.switch]) {
                        self.detours += senders;
                    }
                }
                Fate::Fails { switch, end } if senders > 0 => {
                    let node = tables.graph.switches[switch];
                    self.add_break(node, end, senders, &[destination.port]);
                }
                _ => {}
            }
        }

        self.add_loads(tree);
        if tables.has_sl2vl {
            self.dependencies.add_lanes(tables, tree, destination);
        }
    }

    /// Passes the senders down the tree, and counts them on each port that they cross.
    fn add_loads(&mut self, tree: &mut RouteTree) {
        // In reverse, each switch comes after all that send to it, so its count is complete.
        for &switch in tree.arriving.iter().rev() {
            let output = tree.outputs[switch];
            let senders = tree.senders[switch];

            self.pairs[output.port.index()] += senders;
            self.destinations[output.port.index()] += u32::from(senders > 0);

            if let Some(next) = output.next_switch() {
                tree.senders[next] += senders;
                self.dependencies
                    .add_turn(output.port, tree.outputs[next].number);
            }
        }
    }

    fn add_break(&mut self, switch: NodeId, end: End, pairs: u64, destinations: &[PortId]) {
        let broken = self.breaks.entry((switch, end)).or_default();
        broken.pairs += pairs;

        // All routes to one port are added in a row, so a repeat can only be of the last.
        if broken.destinations.last() != destinations.last() {
            broken.destinations.extend(destinations);
        }
    }

    /// Adds the totals of other destinations.
    pub fn merge(&mut self, other: Totals) {
        add_each(&mut self.histogram, other.histogram);
        add_each(&mut self.pairs, other.pairs);
        add_each(&mut self.destinations, other.destinations);
        self.detours += other.detours;
        self.dependencies.merge(other.dependencies);

        for ((switch, end), broken) in other.breaks {
            self.add_break(switch, end, broken.pairs, &broken.destinations);
        }
    }

    /// Finishes the audit, by searching the dependencies for credit loops.
    pub fn into_audit(self, tables: &Tables) -> Audit {
        let nodes = tables.topology.nodes();
        let pairs_by_hops = self.histogram.into_iter().enumerate();

        Audit {
            histogram: pairs_by_hops.filter(|&(_, pairs)| pairs > 0).collect(),
            breaks: self.breaks,
            detours: self.detours,
            pairs: self.pairs,
            destinations: self.destinations,
            loops: self.dependencies.loops(tables.topology),
            lanes_known: tables.has_sl2vl,
            levels_known: nodes.iter().any(|node| node.path_sls.is_some()),
        }
    }
}

/// A shortest path crosses one more switch than it has cables between switches.
#[inline]
fn is_detour(switches_crossed: u16, distance: u8) -> bool {
    distance != UNREACHABLE && switches_crossed > u16::from(distance) + 1
}

fn add_each<T: std::ops::AddAssign>(totals: &mut [T], others: Vec<T>) {
    for (total, other) in totals.iter_mut().zip(others) {
        *total += other;
    }
}
