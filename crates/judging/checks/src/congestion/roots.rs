//! Where stalls end.
//!
//! A port stalls because the next node's buffer is full, and that buffer is full because one of that node's outputs
//! has a backlog. An output with a backlog is always either sending or stalled. So each switch with a stalled input
//! has an output that is stalled too, and passes the blame on, or one that is full, and is a root.

use super::loads::Loads;
use fabtop_model::{Confidence, NodeId, PortId, tofu};
use std::collections::{BTreeMap, BTreeSet};

/// A port that is stalled for this share of the time, and sends for less than the rest, stands still.
const STANDSTILL: f64 = 0.9;
/// Rates that differ by less than this share may be one flow.
const SAME_FLOW: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    SlowReceiver,
    Contention,
    /// Full for only part of the window.
    Burst,
    /// All uplinks of a switch are full.
    Uplinks,
    Deadlock,
    /// The stalls lead to a node that the input does not cover.
    OutOfView,
}

#[derive(Clone, Debug)]
pub struct Root {
    pub port: PortId,
    pub cause: Cause,
    pub confidence: Confidence,
    /// The other ports of a group or of a cycle.
    pub fellows: Vec<PortId>,
    /// Ports that could also explain the stalls, and were not chosen.
    pub rivals: Vec<PortId>,
}

impl Root {
    fn new(port: PortId, cause: Cause, confidence: Confidence) -> Root {
        Root {
            port,
            cause,
            confidence,
            fellows: Vec::new(),
            rivals: Vec::new(),
        }
    }
}

pub fn find(loads: &Loads) -> Vec<Root> {
    let topology = &*loads.topology;
    let mut roots = deadlocks(loads);
    let mut switches: BTreeMap<NodeId, Vec<PortId>> = BTreeMap::new();
    let mut unseen: BTreeMap<NodeId, Root> = BTreeMap::new();
    for &port in &loads.stalled {
        let seen = |&far: &NodeId| {
            !topology[far].is_switch()
                || topology[far]
                    .ports()
                    .any(|port| loads[port].stall.is_some())
        };
        match topology.far_node(port).filter(seen) {
            Some(far) if topology[far].is_switch() => switches.entry(far).or_default().push(port),
            Some(_) => roots.push(Root::new(port, Cause::SlowReceiver, Confidence::High)),
            None => unseen
                .entry(topology.far_node(port).unwrap_or(topology[port].node))
                .or_insert(Root::new(port, Cause::OutOfView, Confidence::Low))
                .fellows
                .push(port),
        }
    }
    // Stalls pass through a port that was not read, to a switch that shows none of its own on the way in.
    let mut pending: Vec<(NodeId, Vec<PortId>)> = switches.clone().into_iter().collect();
    let mut visited: BTreeSet<NodeId> = switches.into_keys().collect();
    while let Some((switch, inputs)) = pending.pop() {
        let onward = Switch::new(loads, switch, inputs).judge(&mut roots);
        pending.extend(
            onward
                .and_then(|port| Some((topology.far_node(port)?, vec![port])))
                .filter(|(far, _)| visited.insert(*far)),
        );
    }
    roots.extend(unseen.into_values());
    roots
        .iter_mut()
        .for_each(|root| root.fellows.retain(|&fellow| fellow != root.port));
    roots
}

fn deadlocks(loads: &Loads) -> Vec<Root> {
    let still: Vec<PortId> = loads
        .stalled
        .iter()
        .copied()
        .filter(|&port| loads.stall(port) >= STANDSTILL && loads.used(port) < 0.02)
        .collect();
    let places: BTreeMap<PortId, usize> = still.iter().copied().zip(0..).collect();
    let waits_for = |at: usize| {
        let (port, places) = (still[at], &places);
        let outputs = loads.topology.far_ports(port);
        outputs.filter_map(move |output| {
            places
                .get(&output)
                .copied()
                .filter(|_| loads.feeds(port, output))
        })
    };
    let root = |cycle: Vec<usize>| {
        let fellows: Vec<PortId> = cycle.into_iter().map(|at| still[at]).collect();
        Root {
            fellows: fellows.clone(),
            ..Root::new(fellows[0], Cause::Deadlock, Confidence::High)
        }
    };
    fabtop_routing::cycles(still.len(), waits_for)
        .into_iter()
        .map(root)
        .collect()
}

fn slow_own_node(inputs: &[PortId]) -> impl Iterator<Item = Root> {
    inputs
        .iter()
        .map(|&port| Root::new(port, Cause::SlowReceiver, Confidence::Low))
}

struct Switch<'a> {
    loads: &'a Loads,
    id: NodeId,
    /// Those that are stalled.
    inputs: Vec<PortId>,
    outputs: Vec<PortId>,
}

impl<'a> Switch<'a> {
    fn new(loads: &'a Loads, id: NodeId, inputs: Vec<PortId>) -> Switch<'a> {
        let in_use =
            |&port: &PortId| loads.topology[port].peer.is_some() || loads[port].owner.is_some();
        Switch {
            loads,
            id,
            inputs,
            outputs: loads.topology[id].ports().filter(in_use).collect(),
        }
    }

    fn is_fed(&self, output: PortId) -> bool {
        self.inputs
            .iter()
            .any(|&input| self.loads.feeds(input, output))
    }

    /// The full outputs that may merely pass on one unhindered stream, each matched with such an input.
    fn passing_through(&self, full: &[PortId]) -> Vec<PortId> {
        let loads = self.loads;
        let streams: Vec<PortId> = self
            .outputs
            .iter()
            .filter_map(|&own| loads.topology[own].peer)
            .filter(|&input| loads.is_full(input))
            .collect();
        let mut pairs: Vec<(f64, PortId, PortId)> = Vec::new();
        for (&output, &input) in full
            .iter()
            .flat_map(|output| streams.iter().map(move |input| (output, input)))
        {
            let gap = (loads.sent(output) / loads.sent(input) - 1.0).abs();
            pairs.extend(
                (gap < SAME_FLOW && loads.feeds(input, output)).then_some((gap, output, input)),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
        for (_, output, input) in pairs {
            if !outputs.contains(&output) && !inputs.contains(&input) {
                outputs.push(output);
                inputs.push(input);
            }
        }
        outputs
    }

    /// A TofuD router also delivers to its own node, by ports that have no counters.
    fn has_own_node(&self) -> bool {
        tofu::is_router(&self.loads.topology[self.id].id)
    }

    /// Whether the stalled inputs bring more than all outputs carry away, the `passing` ones aside.
    fn keeps_traffic(&self, passing: &[PortId]) -> bool {
        let sent = |&port: &PortId| self.loads.sent(port);
        let leaving: f64 = self
            .outputs
            .iter()
            .filter(|port| !passing.contains(port))
            .map(sent)
            .sum();
        self.has_own_node()
            && leaving < (1.0 - 2.0 * SAME_FLOW) * self.inputs.iter().map(sent).sum::<f64>()
    }

    /// Adds this switch's roots. Returns an unread port by which the stalls seem to go on.
    fn judge(&self, roots: &mut Vec<Root>) -> Option<PortId> {
        let loads = self.loads;
        let mut full: Vec<PortId> = self
            .outputs
            .iter()
            .copied()
            .filter(|&port| loads.is_full(port) && self.is_fed(port))
            .collect();
        full.sort_by(|&a, &b| loads.used(b).total_cmp(&loads.used(a)));
        let passing = self.passing_through(&full);
        let keeps_traffic = self.keeps_traffic(&passing);
        let mut explaining: Vec<PortId> = self
            .outputs
            .iter()
            .copied()
            .filter(|&port| loads.is_stalled(port))
            .collect();
        let unexplained = |explaining: &[PortId]| {
            self.inputs
                .iter()
                .copied()
                .filter(|&input| !explaining.iter().any(|&output| loads.feeds(input, output)))
                .collect::<Vec<_>>()
        };
        // An output that no stall needs must have next to no idle time to count as backlogged.
        let backlogged = (1.0 + 2.0 * loads.thresholds.full) / 3.0 + 0.02;
        let mut chosen = Vec::new();
        for &port in full
            .iter()
            .filter(|port| !passing.contains(port))
            .chain(full.iter().filter(|port| passing.contains(port)))
        {
            let needed = !keeps_traffic
                && unexplained(&explaining)
                    .iter()
                    .any(|&input| loads.feeds(input, port));
            if needed
                || !passing.contains(&port) && loads.used(port) + loads.stall(port) >= backlogged
            {
                let certain = needed
                    && loads[port].stall.is_some()
                    && (full.len() == 1 || !passing.contains(&port));
                chosen.push(Root::new(
                    port,
                    Cause::Contention,
                    if certain {
                        Confidence::High
                    } else {
                        Confidence::Medium
                    },
                ));
                explaining.push(port);
            }
        }
        let rivals: Vec<PortId> = full
            .iter()
            .copied()
            .filter(|port| !explaining.contains(port))
            .collect();
        chosen
            .iter_mut()
            .for_each(|root| root.rivals = rivals.clone());
        self.group_uplinks(&mut chosen);
        roots.extend(chosen);
        if keeps_traffic {
            roots.extend(slow_own_node(&self.inputs));
            return None;
        }
        self.guess(&unexplained(&explaining), roots)
    }

    /// Where routes may be adaptive, traffic spreads over the uplinks, so no one of them is to blame.
    fn group_uplinks(&self, chosen: &mut Vec<Root>) {
        let Some(levels) = self
            .loads
            .levels
            .as_ref()
            .filter(|_| !self.loads.static_routes)
        else {
            return;
        };
        let uplinks: Vec<PortId> = self
            .outputs
            .iter()
            .copied()
            .filter(|&port| levels.goes_up(&self.loads.topology, port))
            .collect();
        if uplinks.len() > 1
            && uplinks.iter().all(|&port| self.loads.is_full(port))
            && chosen.iter().any(|root| uplinks.contains(&root.port))
        {
            chosen.retain(|root| !uplinks.contains(&root.port));
            chosen.push(Root {
                fellows: uplinks.clone(),
                ..Root::new(uplinks[0], Cause::Uplinks, Confidence::High)
            });
        }
    }

    /// For stalled inputs with no stalled or full output: the backlog is at a port that was not read, or comes and goes.
    fn guess(&self, inputs: &[PortId], roots: &mut Vec<Root>) -> Option<PortId> {
        let (loads, topology) = (self.loads, &*self.loads.topology);
        let worst = inputs
            .iter()
            .copied()
            .max_by(|&a, &b| loads.stall(a).total_cmp(&loads.stall(b)))?;
        let mut outputs: Vec<PortId> = self
            .outputs
            .iter()
            .copied()
            .filter(|&output| loads.feeds(worst, output))
            .collect();
        outputs.sort_by(|&a, &b| loads.used(b).total_cmp(&loads.used(a)));
        let unread: Vec<PortId> = outputs
            .iter()
            .copied()
            .filter(|&port| loads[port].stall.is_none())
            .collect();
        let backlog_beyond = |&&port: &&PortId| {
            let backlogged =
                |next| (loads.is_stalled(next) || loads.is_full(next)) && loads.feeds(port, next);
            topology.leads_to_switch(port) && topology.far_ports(port).any(backlogged)
        };
        if let Some(&port) = unread.iter().find(backlog_beyond) {
            return Some(port);
        }
        // A burst keeps its output busy for at least as long as it stalls anything.
        let busy = outputs
            .first()
            .copied()
            .filter(|&port| loads.used(port) >= 0.8 * loads.stall(worst));
        let clear = |port: PortId| {
            outputs.get(1).is_none_or(|&second| {
                loads.used(port) - loads.used(second) > 0.5 * loads.stall(worst)
            })
        };
        let to_host = unread
            .iter()
            .copied()
            .find(|&port| !topology.leads_to_switch(port));
        // An input that is never idle would leave no idle time to an output that it waits for.
        let never_idle = loads.used(worst) + loads.stall(worst) >= loads.thresholds.full;
        if self.has_own_node() && to_host.is_none() && (never_idle || busy.is_none()) {
            roots.extend(slow_own_node(inputs));
            return None;
        }
        let root = match (busy, to_host) {
            (Some(port), _) if clear(port) => Root::new(port, Cause::Burst, Confidence::Medium),
            (_, Some(port)) => Root::new(port, Cause::SlowReceiver, Confidence::Low),
            (Some(port), _) => Root::new(port, Cause::Burst, Confidence::Low),
            _ => return unread.first().copied(),
        };
        roots.push(Root {
            rivals: outputs
                .iter()
                .copied()
                .filter(|&port| port != root.port)
                .take(2)
                .collect(),
            ..root
        });
        None
    }
}
