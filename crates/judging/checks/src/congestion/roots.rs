//! Where stalls end.
//!
//! A port stalls because the next node's buffer is full, and that buffer is full because one of
//! that node's outputs has a backlog. An output with a backlog is always either sending or stalled.
//! So each switch with a stalled input has an output that is stalled too, and passes the blame on,
//! or one that is full, and is a root.

use super::deadlock;
use super::loads::Loads;
use super::root::{Cause, Root};
use fabtop_model::{Confidence, NodeId, PortId};
use std::collections::{BTreeMap, BTreeSet};

/// Rates that differ by less than this share may be one flow.
const SAME_FLOW: f64 = 0.05;

pub fn find(loads: &Loads) -> Vec<Root> {
    let topology = &*loads.topology;
    let mut roots = deadlock::find(loads);

    let mut inputs_by_switch: BTreeMap<NodeId, Vec<PortId>> = BTreeMap::new();
    let mut inputs_by_unseen_node: BTreeMap<NodeId, Vec<PortId>> = BTreeMap::new();

    for &port in &loads.stalled {
        match topology.far_node(port) {
            Some(far) if !topology[far].is_switch() => {
                roots.push(Root::new(port, Cause::SlowReceiver, Confidence::High));
            }
            Some(far) if topology[far].ports().any(|port| loads.is_read(port)) => {
                inputs_by_switch.entry(far).or_default().push(port);
            }
            // The next window will show what lies behind a switch that missed one reading.
            Some(far)
                if topology[far]
                    .ports()
                    .any(|port| loads[port].is_briefly_unread) => {}
            far => {
                let node = far.unwrap_or(topology[port].node);
                inputs_by_unseen_node.entry(node).or_default().push(port);
            }
        }
    }

    let mut visited: BTreeSet<NodeId> = inputs_by_switch.keys().copied().collect();
    let mut pending = Vec::from_iter(inputs_by_switch);

    while let Some((switch, inputs)) = pending.pop() {
        let unread_exit = Switch::new(loads, switch, inputs).judge(&mut roots);

        // Stalls pass through a port that was not read, to a switch that shows no stalled input.
        if let Some(port) = unread_exit
            && let Some(far) = topology.far_node(port)
            && !visited.contains(&far)
        {
            visited.insert(far);
            pending.push((far, vec![port]));
        }
    }

    for inputs in inputs_by_unseen_node.values() {
        roots.push(Root::of_group(inputs, Cause::OutOfView, Confidence::Low));
    }

    roots
}

/// A switch that stalls some of its inputs.
struct Switch<'a> {
    loads: &'a Loads,
    /// It also delivers to a host of its own, through a queue that has no counters.
    is_host: bool,
    stalled_inputs: Vec<PortId>,
    outputs: Vec<PortId>,
}

/// An input and an output that run at about the same rate.
struct StreamMatch {
    difference: f64,
    input: PortId,
    output: PortId,
}

impl<'a> Switch<'a> {
    fn new(loads: &'a Loads, node: NodeId, stalled_inputs: Vec<PortId>) -> Switch<'a> {
        let topology = &loads.topology;
        let is_in_use =
            |&port: &PortId| topology[port].peer.is_some() || loads[port].owner.is_some();

        Switch {
            loads,
            is_host: topology.node_fabric(node).queueing().switches_are_hosts,
            stalled_inputs,
            outputs: topology[node].ports().filter(is_in_use).collect(),
        }
    }

    /// Adds this switch's roots. Returns an unread port by which the stalls seem to go on.
    fn judge(&self, roots: &mut Vec<Root>) -> Option<PortId> {
        let loads = self.loads;

        let mut full = self.busiest_outputs(|output| {
            loads.is_full(output) && self.feeds_any(&self.stalled_inputs, output)
        });
        let pass_through = self.passing_through(&full);
        let keeps_traffic = self.keeps_traffic(&pass_through);

        // An output that may only pass a stream on is the last to be blamed.
        full.sort_by_key(|output| pass_through.contains(output));

        // An output that no stall needs must have next to no idle time to count as backlogged.
        let never_idle = (1.0 + 2.0 * loads.thresholds.full) / 3.0 + 0.02;

        let mut unexplained = self.stalled_inputs.clone();
        for &output in self
            .outputs
            .iter()
            .filter(|&&output| loads.is_stalled(output))
        {
            unexplained.retain(|&input| !loads.feeds(input, output));
        }

        let mut chosen = Vec::new();
        let mut other_candidates = Vec::new();

        for &output in &full {
            let passes_stream = pass_through.contains(&output);

            // A full output is a root if some stalled input has no other explanation,
            let explains_a_stall = !keeps_traffic && self.feeds_any(&unexplained, output);

            // or if it is almost never idle, unless it only forwards one stream at full rate.
            let has_backlog = loads.busy_share(output) >= never_idle && !passes_stream;

            if !explains_a_stall && !has_backlog {
                other_candidates.push(output);
                continue;
            }

            let is_sole_suspect = full.len() == 1 || !passes_stream;
            let confidence = if explains_a_stall && is_sole_suspect && loads.is_read(output) {
                Confidence::High
            } else {
                Confidence::Medium
            };
            chosen.push(Root::new(output, Cause::Contention, confidence));
            unexplained.retain(|&input| !loads.feeds(input, output));
        }

        for root in &mut chosen {
            root.other_candidates = other_candidates.clone();
        }
        self.group_uplinks(&mut chosen);
        roots.extend(chosen);

        if keeps_traffic {
            blame_own_host(&self.stalled_inputs, roots);
            return None;
        }
        self.guess(&unexplained, roots)
    }

    fn feeds_any(&self, inputs: &[PortId], output: PortId) -> bool {
        inputs.iter().any(|&input| self.loads.feeds(input, output))
    }

    /// The outputs that `wanted` accepts, the busiest first.
    fn busiest_outputs(&self, wanted: impl Fn(PortId) -> bool) -> Vec<PortId> {
        let mut outputs = self.outputs.clone();
        outputs.retain(|&output| wanted(output));

        outputs.sort_by(|&a, &b| self.loads.used(b).total_cmp(&self.loads.used(a)));
        outputs
    }

    /// The full outputs that may merely pass on one unhindered stream, each from its own input.
    fn passing_through(&self, full: &[PortId]) -> Vec<PortId> {
        let loads = self.loads;
        let inputs = self
            .outputs
            .iter()
            .filter_map(|&own| loads.topology[own].peer);
        let streams: Vec<PortId> = inputs.filter(|&input| loads.is_full(input)).collect();

        let mut matches = Vec::new();
        for &output in full {
            for &input in &streams {
                let difference = (loads.sent(output) / loads.sent(input) - 1.0).abs();
                if difference < SAME_FLOW && loads.feeds(input, output) {
                    matches.push(StreamMatch {
                        difference,
                        input,
                        output,
                    });
                }
            }
        }
        matches.sort_by(|a, b| a.difference.total_cmp(&b.difference));

        let mut matched_inputs = Vec::new();
        let mut matched_outputs = Vec::new();
        for StreamMatch { input, output, .. } in matches {
            if !matched_outputs.contains(&output) && !matched_inputs.contains(&input) {
                matched_inputs.push(input);
                matched_outputs.push(output);
            }
        }

        matched_outputs
    }

    /// Whether the stalled inputs bring more than the outputs carry away, streams aside.
    fn keeps_traffic(&self, pass_through: &[PortId]) -> bool {
        let sent = |&port: &PortId| self.loads.sent(port);
        let other_outputs = self
            .outputs
            .iter()
            .filter(|port| !pass_through.contains(port));

        let arriving: f64 = self.stalled_inputs.iter().map(sent).sum();
        let leaving: f64 = other_outputs.map(sent).sum();

        self.is_host && leaving < (1.0 - 2.0 * SAME_FLOW) * arriving
    }

    /// Where routes may be adaptive, traffic spreads over the uplinks, so none alone is to blame.
    fn group_uplinks(&self, chosen: &mut Vec<Root>) {
        let loads = self.loads;
        let Some(levels) = &loads.levels else {
            return;
        };

        let mut uplinks = self.outputs.clone();
        uplinks.retain(|&port| levels.goes_up(&loads.topology, port));

        let all_are_full = uplinks.len() > 1 && uplinks.iter().all(|&port| loads.is_full(port));
        let one_is_chosen = chosen.iter().any(|root| uplinks.contains(&root.port));

        if all_are_full && one_is_chosen && !loads.has_static_routes {
            chosen.retain(|root| !uplinks.contains(&root.port));
            chosen.push(Root::of_group(&uplinks, Cause::Uplinks, Confidence::High));
        }
    }

    /// Explains inputs that feed no stalled or full output. Their backlog is at a port that was not
    /// read, or it comes and goes.
    fn guess(&self, inputs: &[PortId], roots: &mut Vec<Root>) -> Option<PortId> {
        let loads = self.loads;
        let by_stall = |a: &PortId, b: &PortId| loads.stall(*a).total_cmp(&loads.stall(*b));
        let worst = inputs.iter().copied().max_by(by_stall)?;

        let outputs = self.busiest_outputs(|output| loads.feeds(worst, output));
        let mut unread = outputs.iter().copied().filter(|&port| !loads.is_read(port));

        if let Some(port) = unread.clone().find(|&port| self.leads_to_backlog(port)) {
            return Some(port);
        }
        let unread_to_host = unread
            .clone()
            .find(|&port| !loads.topology.leads_to_switch(port));

        // A burst keeps its output busy for at least as long as it stalls anything.
        let busiest = outputs.first().copied();
        let bursting = busiest.filter(|&port| loads.used(port) >= 0.8 * loads.stall(worst));

        // An input that is never idle would leave no idle time to an output that it waits for.
        let never_idle = loads.busy_share(worst) >= loads.thresholds.full;
        if self.is_host && unread_to_host.is_none() && (never_idle || bursting.is_none()) {
            blame_own_host(inputs, roots);
            return None;
        }

        let stands_out = |port: PortId| match outputs.get(1) {
            Some(&second) => loads.used(port) - loads.used(second) > 0.5 * loads.stall(worst),
            None => true,
        };
        let mut root = match (bursting, unread_to_host) {
            (Some(port), _) if stands_out(port) => {
                Root::new(port, Cause::Burst, Confidence::Medium)
            }
            (_, Some(port)) => Root::new(port, Cause::SlowReceiver, Confidence::Low),
            (Some(port), None) => Root::new(port, Cause::Burst, Confidence::Low),
            (None, None) => return unread.next(),
        };

        let others = outputs.iter().copied().filter(|&port| port != root.port);
        root.other_candidates = others.take(2).collect();
        roots.push(root);
        None
    }

    /// Whether `port` leads to a switch at which its traffic can meet a stalled or full output.
    fn leads_to_backlog(&self, port: PortId) -> bool {
        let loads = self.loads;
        let has_backlog = |next| loads.is_stalled(next) || loads.is_full(next);

        let mut next_outputs = loads.topology.far_ports(port);
        loads.topology.leads_to_switch(port)
            && next_outputs.any(|next| has_backlog(next) && loads.feeds(port, next))
    }
}

/// Blames the links into a switch for a backlog at its own host, whose queue has no port to blame.
fn blame_own_host(inputs: &[PortId], roots: &mut Vec<Root>) {
    for &port in inputs {
        roots.push(Root::new(port, Cause::SlowReceiver, Confidence::Low));
    }
}
