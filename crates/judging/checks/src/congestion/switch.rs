//! One switch that stalls some of its inputs, and the outputs that provably cause that.
//!
//! An input stalls because one of the switch's outputs has a backlog. An output with a backlog is
//! always either sending or stalled. If it is stalled enough to account for the input, it passes
//! the blame on. If it is never idle and hardly stalled, it is a root.

use super::graph::Direction;
use super::loads::Loads;
use super::root::{Cause, Root};
use super::streams;
use fabtop_model::{Confidence, NodeId, PortId};

/// The backlog that builds while an output waits takes time to drain, so the output can stall an
/// input for up to this many times as long as it waited itself.
const AMPLIFICATION: f64 = 3.0;

/// An output that waits this much, and is never idle, can account for any stall before it. One that
/// waits less may be a root as well as a victim.
const MAX_STALL_OF_ROOT: f64 = 0.2;

/// A port with a backlog that sends for this share of the time would be full without its wait too.
const LIMITED_BY_ITS_LINK: f64 = 0.92;

/// A port that sends or waits for this share of the time is nearly never idle.
const NEARLY_NEVER_IDLE: f64 = 0.95;

/// Stalled inputs must bring this share of an output's rate beyond what stalled outputs carry away.
const MIN_SURPLUS: f64 = 0.2;

/// A switch delivers to its own host if it loses more than this share of what stalled inputs bring.
const MIN_KEPT: f64 = 0.1;

/// An input with its stall, which for one that was not read is that of the ports behind it.
#[derive(Clone, Copy)]
pub struct StalledInput {
    pub port: PortId,
    pub stall: f64,
}

pub struct Switch<'a> {
    pub loads: &'a Loads,
    pub node: NodeId,
    /// The ports that are in use.
    pub outputs: Vec<PortId>,
    pub stalled_inputs: Vec<StalledInput>,
    /// Those of them that no output accounts for so far.
    pub unexplained: Vec<StalledInput>,
    /// The outputs that merely pass on a stream.
    pub pass_through: Vec<PortId>,
    pub roots: Vec<Root>,
}

impl<'a> Switch<'a> {
    pub fn new(loads: &'a Loads, node: NodeId, stalled_inputs: Vec<StalledInput>) -> Switch<'a> {
        let graph = &loads.graph;
        let is_in_use = |&port: &PortId| graph.peer(port).is_some() || loads[port].owner.is_some();

        Switch {
            loads,
            node,
            outputs: graph.topology[node].ports().filter(is_in_use).collect(),
            unexplained: stalled_inputs.clone(),
            stalled_inputs,
            pass_through: Vec::new(),
            roots: Vec::new(),
        }
    }

    /// Whether it also delivers to a host of its own, through a queue that has no counters.
    pub fn is_host(&self) -> bool {
        let fabric = self.loads.graph.topology.node_fabric(self.node);
        fabric.queueing().switches_are_hosts
    }

    /// Those of the inputs whose traffic can leave by `output`.
    pub fn feeding<'s>(
        &'s self,
        inputs: &'s [StalledInput],
        output: PortId,
    ) -> impl Iterator<Item = &'s StalledInput> {
        inputs
            .iter()
            .filter(move |input| self.loads.graph.feeds(input.port, output))
    }

    pub fn is_fed_by(&self, inputs: &[StalledInput], output: PortId) -> bool {
        self.feeding(inputs, output).next().is_some()
    }

    /// Counts the stalls of all inputs that can feed `output` as explained.
    pub fn explain_by(&mut self, output: PortId) {
        let graph = &self.loads.graph;
        self.unexplained
            .retain(|input| !graph.feeds(input.port, output));
    }

    /// Finds the outputs that have a backlog all the time, and hardly wait.
    ///
    /// A light stall proves no backlog, since links that are merely full cause those too.
    pub fn find_backlogs(&mut self) {
        let loads = self.loads;
        self.explain_by_stalled_outputs();

        let mut clearly_stalled = self.stalled_inputs.clone();
        clearly_stalled.retain(|input| !loads.is_light(input.stall));

        let mut suspects = self.outputs.clone();
        suspects.retain(|&output| {
            loads.has_backlog(output)
                && !loads.is_stalled(output)
                && self.is_fed_by(&clearly_stalled, output)
        });

        // A backlog leaves no idle time at all, so an output that has more than another has none.
        let busy_shares = suspects.iter().map(|&output| loads.busy_share(output));
        let fullest = busy_shares.fold(0.0, f64::max).min(1.0);
        suspects.retain(|&output| loads.busy_share(output) >= fullest - 2.0 * loads.tolerance);

        if suspects.is_empty() && self.unexplained.is_empty() && !self.is_host() {
            return;
        }
        self.match_streams();

        if self.keeps_traffic() {
            self.blame_own_host(self.stalled_inputs.clone());
        }

        for &output in &suspects {
            if self.pass_through.contains(&output) {
                continue;
            }

            let is_needed = self.is_fed_by(&self.unexplained, output);
            if is_needed || self.has_surplus_for(output) || !self.free_inputs_can_fill(output) {
                let root = self.contended(output, is_needed, &suspects);
                self.roots.push(root);
            }
        }

        for index in 0..self.roots.len() {
            if self.roots[index].cause != Cause::SlowReceiver {
                self.explain_by(self.roots[index].port);
            }
        }
        self.reconsider_streams(&suspects);
    }

    fn explain_by_stalled_outputs(&mut self) {
        let loads = self.loads;

        for &output in &self.outputs {
            if self.unexplained.is_empty() {
                break;
            }

            let stall = loads.stall(output);
            let faces_host = loads.graph.direction(output) == Direction::ToHost;
            let is_held_back = stall >= MAX_STALL_OF_ROOT || faces_host && loads.is_stalled(output);

            let accounts_for = if is_held_back && loads.busy_share(output) >= NEARLY_NEVER_IDLE {
                1.0
            } else {
                AMPLIFICATION * stall
            };
            if accounts_for > 0.0 {
                self.unexplained.retain(|input| {
                    input.stall > accounts_for || !loads.graph.feeds(input.port, output)
                });
            }
        }
    }

    fn match_streams(&mut self) {
        let loads = self.loads;

        let mut outputs = self.outputs.clone();
        outputs.retain(|&output| loads.is_unhindered(output));

        // The likelier of two equal outputs to be a root is left for last, and so without a stream.
        self.sort_likeliest_root_last(&mut outputs);

        self.pass_through = streams::passed_on(loads, loads.graph.inputs(self.node), &outputs);
    }

    /// Orders outputs by their rank, and those of one rank by their use.
    fn sort_likeliest_root_last(&self, outputs: &mut [PortId]) {
        let loads = self.loads;

        outputs.sort_by(|&a, &b| loads.used(a).total_cmp(&loads.used(b)));
        outputs.sort_by_cached_key(|&output| self.tie_break(output));
    }

    /// Ranks outputs that are equally full: the higher, the likelier to be a root.
    fn tie_break(&self, output: PortId) -> usize {
        let loads = self.loads;

        // The hosts of a collective send what they receive, while the target of an incast does not.
        if loads.graph.direction(output) == Direction::ToHost {
            let host = loads.graph.peer(output);
            let sends_as_much = host.is_some_and(|host| loads.send_alike(host, output));
            return usize::from(loads.has_backlog(output) && !sends_as_much);
        }

        self.flows_seen_beyond(output)
    }

    /// How many stalled inputs' rates appear again at the switch to which a full output leads.
    ///
    /// Flows that collide on a link part again after it, each at the rate to which it was held.
    fn flows_seen_beyond(&self, output: PortId) -> usize {
        let loads = self.loads;
        let graph = &loads.graph;
        if !loads.has_backlog(output) || !graph.topology.leads_to_switch(output) {
            return 0;
        }

        let appears_again = |input: &&StalledInput| {
            let mut next_outputs = graph.topology.far_ports(output);
            next_outputs.any(|next| loads.send_alike(input.port, next) && graph.feeds(output, next))
        };
        self.feeding(&self.stalled_inputs, output)
            .filter(appears_again)
            .count()
    }

    /// Whether the stalled inputs bring traffic that the stalled outputs do not carry away.
    ///
    /// If they do not, none of it is left for `output`, which is then full of others' traffic.
    fn has_surplus_for(&self, output: PortId) -> bool {
        let loads = self.loads;
        let inputs: Vec<StalledInput> = self
            .feeding(&self.stalled_inputs, output)
            .copied()
            .collect();

        let mut surplus: f64 = inputs.iter().map(|input| loads.sent(input.port)).sum();
        for &other in &self.outputs {
            if other != output && !loads.is_unhindered(other) && self.is_fed_by(&inputs, other) {
                surplus -= loads.sent(other);
            }
        }

        surplus >= MIN_SURPLUS * loads.capacity(output)
    }

    /// Whether the inputs that are not stalled bring enough for `output`, beyond their streams.
    fn free_inputs_can_fill(&self, output: PortId) -> bool {
        let loads = self.loads;
        let inputs = loads.graph.inputs(self.node).iter();

        let free_inputs = inputs.filter(|&&input| !loads.is_stalled(input));
        let brought: f64 = free_inputs.map(|&input| loads.sent(input)).sum();
        let streams: f64 = self.pass_through.iter().map(|&port| loads.sent(port)).sum();

        // A switch that is a host has an input of its own, which has no counters.
        self.is_host() || brought - streams >= (1.0 - MIN_SURPLUS) * loads.sent(output)
    }

    /// A root at an output with a backlog. It ties with any that is cleared only by a stream that
    /// would fit it as well.
    fn contended(&self, output: PortId, is_needed: bool, suspects: &[PortId]) -> Root {
        let loads = self.loads;
        let tie_break = self.tie_break(output);
        let inputs = loads.graph.inputs(self.node);
        let fits_a_stream =
            loads.is_unhindered(output) && !streams::passed_on(loads, inputs, &[output]).is_empty();

        let mut other_candidates = suspects.to_vec();
        other_candidates.retain(|other| self.pass_through.contains(other));

        let is_equal =
            |&other: &PortId| loads.send_alike(other, output) && self.tie_break(other) == tie_break;
        let root = if fits_a_stream && other_candidates.iter().any(is_equal) {
            self.tie_at(output)
        } else if is_needed && loads.knows_stall(output) && !fits_a_stream {
            Root::new(output, Cause::Contention, Confidence::High)
        } else {
            Root::new(output, Cause::Contention, Confidence::Medium)
        };

        Root {
            other_candidates,
            ..root
        }
    }

    fn tie_at(&self, likeliest: PortId) -> Root {
        let inputs = self.feeding(&self.stalled_inputs, likeliest);
        let worst_stall = inputs.map(|input| input.stall).fold(0.0, f64::max);

        Root::undecided(likeliest, worst_stall)
    }

    /// An input that is never idle waits for an output that is never idle. If each such output has
    /// a stream, then one of those streams must really part here, and its match is a coincidence.
    fn reconsider_streams(&mut self, suspects: &[PortId]) {
        let loads = self.loads;
        let mut never_idle = self.unexplained.clone();
        never_idle.retain(|input| loads.busy_share(input.port) >= NEARLY_NEVER_IDLE);

        let mut candidates = suspects.to_vec();
        candidates.retain(|&output| self.is_fed_by(&never_idle, output));
        self.sort_likeliest_root_last(&mut candidates);

        let Some(likeliest) = candidates.pop() else {
            return;
        };
        let is_tied = candidates
            .last()
            .is_some_and(|&second| self.tie_break(second) == self.tie_break(likeliest));

        let mut root = if is_tied {
            self.tie_at(likeliest)
        } else {
            Root::new(likeliest, Cause::Contention, Confidence::Medium)
        };
        root.other_candidates = candidates;

        self.roots.push(root);
        self.explain_by(likeliest);
    }

    /// Finds the outputs that have a backlog all the time, and wait a little themselves.
    ///
    /// Such a port is a victim if it leads straight to a root, which `leads_to_root` tells, unless
    /// its wait is so slight that its own link is still what limits it.
    pub fn find_waiting_backlogs(&mut self, leads_to_root: impl Fn(PortId) -> bool) {
        let loads = self.loads;

        let mut suspects = self.outputs.clone();
        suspects.retain(|&output| {
            loads.has_backlog(output)
                && loads.is_stalled(output)
                && loads.stall(output) < MAX_STALL_OF_ROOT
                && loads.graph.direction(output) != Direction::ToHost
                && self.is_fed_by(&self.unexplained, output)
        });

        for &output in &suspects {
            if loads.used(output) >= LIMITED_BY_ITS_LINK || !leads_to_root(output) {
                self.roots
                    .push(Root::new(output, Cause::Contention, Confidence::Medium));
            }
        }
        for output in suspects {
            self.explain_by(output);
        }
    }

    /// Whether it is a host, and its stalled inputs bring more than its outputs carry away.
    fn keeps_traffic(&self) -> bool {
        let loads = self.loads;
        if !self.is_host() {
            return false;
        }

        let mut leaving = 0.0;
        for &output in &self.outputs {
            if !(loads.is_full(output) && self.pass_through.contains(&output)) {
                leaving += loads.sent(output);
            }
        }

        let inputs = self.stalled_inputs.iter();
        let arriving: f64 = inputs.map(|input| loads.sent(input.port)).sum();
        leaving < (1.0 - MIN_KEPT) * arriving
    }

    /// Blames the links into the switch for a backlog at its own host, which has no port to blame.
    pub fn blame_own_host(&mut self, inputs: Vec<StalledInput>) {
        for input in inputs {
            self.roots.push(Root::new(
                input.port,
                Cause::SlowReceiver,
                Confidence::Medium,
            ));
        }
        self.unexplained.clear();
    }

    /// The ports that lead to a higher level.
    pub fn uplinks(&self) -> Vec<PortId> {
        let mut uplinks = self.outputs.clone();
        uplinks.retain(|&port| self.loads.graph.direction(port) == Direction::Up);
        uplinks
    }

    /// Makes one root of all uplinks that are roots, since they have one remedy.
    pub fn group_uplinks(&mut self) {
        let loads = self.loads;
        let is_root = |&port: &PortId| self.roots.iter().any(|root| root.port == port);

        let mut uplinks = self.uplinks();
        if !uplinks.iter().any(is_root) {
            return;
        }

        // Where routes may be adaptive, traffic spreads, so one full uplink is as bad as the next.
        let are_spread =
            !loads.graph.has_static_routes && uplinks.iter().all(|&port| loads.is_full(port));
        let has_streams = uplinks.iter().any(|port| self.pass_through.contains(port));
        if !are_spread || has_streams {
            uplinks.retain(is_root);
        }

        if uplinks.len() > 1 {
            let grouped = self
                .roots
                .extract_if(.., |root| uplinks.contains(&root.port));
            let confidence = grouped.map(|root| root.confidence).max();
            let confidence = confidence
                .unwrap_or(Confidence::Medium)
                .max(Confidence::Medium);

            self.roots
                .push(Root::of_group(&uplinks, Cause::Uplinks, confidence));
        }
    }
}
