//! Stalls that end at a switch none of whose outputs has a backlog all the time.
//!
//! The backlog then comes and goes, or is at a link that is slower than it says, or at a port that
//! was not read. One window proves little, so the evidence against each such switch is added up
//! over windows, and an early guess is withdrawn if the later ones point elsewhere.

use super::background::{Background, PassedOn};
use super::graph::Direction;
use super::root::{Cause, Root};
use super::switch::{StalledInput, Switch};
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, Nanos, NodeId, PortId};
use std::collections::{BTreeMap, BTreeSet};

/// A switch must cause at least this share of the stall threshold by itself to be suspected.
const MIN_PRESSURE: f64 = 0.6;

/// A switch stands out if its pressure is this many times the usual one.
const STANDS_OUT: f64 = 2.5;

/// An output that stalls its inputs for some time sends at full rate meanwhile. So its use must
/// lead that of its likes by this share of the pressure, or of its own use if that is less.
const MIN_LEAD: f64 = 0.35;

/// A guess can be withdrawn for this many windows. After that, a change means that the root moved.
const PROBATION_WINDOWS: u32 = 5;

/// Each window of evidence keeps this share of its weight when another is added.
const FADE: f64 = 0.85;

/// The evidence against a switch is dropped when it has caused no stall for this long.
const MAX_QUIET: Nanos = 60 * SECOND;

/// How many runners-up a finding lists.
const MAX_OTHER_CANDIDATES: usize = 3;

/// The switches that are under suspicion.
#[derive(Default)]
pub struct Suspicions {
    by_switch: BTreeMap<NodeId, Suspicion>,
    /// The ports that have been roots beyond doubt. Their findings are never withdrawn.
    proven: BTreeSet<PortId>,
    /// The guesses that the latest window has overturned.
    pub withdrawn: Vec<Root>,
}

/// Weighted sums over the windows in which one switch had unexplained stalls.
#[derive(Default)]
struct Suspicion {
    windows: u32,
    weight: f64,
    last_seen: Nanos,
    pressure: f64,
    usual_pressure: f64,
    /// The use of each output.
    used: BTreeMap<PortId, f64>,
    last_guess: Option<Root>,
}

/// An output that may be the root, with its mean use.
#[derive(Clone, Copy)]
struct Candidate {
    port: PortId,
    used: f64,
}

impl Suspicions {
    /// Begins a window that ends at `now`.
    pub fn begin_window(&mut self, now: Nanos) {
        self.withdrawn.clear();
        self.by_switch
            .retain(|_, suspicion| now.saturating_sub(suspicion.last_seen) <= MAX_QUIET);
    }

    /// Notes the roots that the window shows at a switch by itself. They outdo any guess about it,
    /// and settle any tie that they are a part of.
    pub fn note_proven(&mut self, switch: &mut Switch) {
        for root in &mut switch.roots {
            if root.cause != Cause::Undecided {
                self.proven.insert(root.port);
                continue;
            }

            let mut tied = root.ports().chain(root.other_candidates.iter().copied());
            let settled = tied.find(|port| self.proven.contains(port));
            drop(tied);
            if let Some(port) = settled {
                *root = Root::new(port, Cause::Contention, Confidence::Medium);
            }
        }

        let has_tie = switch
            .roots
            .iter()
            .any(|root| root.cause == Cause::Undecided);
        if has_tie || !switch.unexplained.is_empty() {
            return;
        }

        if let Some(root) = switch.roots.first() {
            self.withdrawn
                .push(Root::new(root.port, Cause::Undecided, Confidence::Low));
        }
        if let Some(suspicion) = self.by_switch.remove(&switch.node) {
            self.withdrawn
                .extend(suspicion.retractable_guess(&self.proven));
        }
    }

    /// Adds the window to the evidence against a switch, and adds the best guess to its roots.
    pub fn judge(&mut self, switch: &mut Switch, background: &Background, now: Nanos) {
        let loads = switch.loads;
        let passed_on = PassedOn::by(loads, switch.node);
        let pressure_on = |input: &StalledInput| passed_on.pressure(loads, input.port, input.stall);

        let min_pressure = MIN_PRESSURE * loads.thresholds.stall;
        switch
            .unexplained
            .retain(|input| pressure_on(input) >= min_pressure);

        let by_pressure =
            |a: &StalledInput, b: &StalledInput| pressure_on(a).total_cmp(&pressure_on(b));
        let Some(worst) = switch.unexplained.iter().copied().max_by(by_pressure) else {
            return;
        };

        let suspicion = self.by_switch.entry(switch.node).or_default();
        let usual_pressure = background.usual(loads.graph.tier(worst.port), switch.node);
        suspicion.add(switch, pressure_on(&worst), usual_pressure, now);

        let mut guess = None;
        if suspicion.pressure > STANDS_OUT * suspicion.usual_pressure {
            guess = suspicion.guess(switch, worst);
        }

        if let Some(old) = suspicion.retractable_guess(&self.proven) {
            let topology = &loads.graph.topology;
            let stands = |new: &Root| {
                new.key(topology) == old.key(topology) && new.confidence >= old.confidence
            };

            if !guess.as_ref().is_some_and(stands) {
                self.withdrawn.push(old);
            }
        }

        suspicion.last_guess = guess.clone();
        switch.roots.extend(guess);
    }
}

impl Suspicion {
    /// The last guess, if it is recent enough to be withdrawn, and has never been proven.
    fn retractable_guess(&self, proven: &BTreeSet<PortId>) -> Option<Root> {
        let guess = self.last_guess.as_ref()?;
        let is_proven = guess.cause != Cause::Undecided && proven.contains(&guess.port);

        (self.windows <= PROBATION_WINDOWS && !is_proven).then(|| guess.clone())
    }

    fn add(&mut self, switch: &Switch, pressure: f64, usual_pressure: f64, now: Nanos) {
        self.windows = self.windows.saturating_add(1);
        self.last_seen = now;
        self.weight = FADE * self.weight + 1.0;
        self.pressure = FADE * self.pressure + pressure;
        self.usual_pressure = FADE * self.usual_pressure + usual_pressure;

        for &output in &switch.outputs {
            let used = self.used.entry(output).or_default();
            *used = FADE * *used + switch.loads.used(output);
        }
    }

    /// The outputs that the heavily stalled inputs can all feed, the busiest first.
    fn candidates(&self, switch: &Switch, worst: StalledInput) -> Vec<Candidate> {
        let graph = &switch.loads.graph;
        let mut heavy_inputs = switch.unexplained.clone();
        heavy_inputs.retain(|input| input.stall > worst.stall / 2.0);

        let mut outputs = switch.outputs.clone();
        outputs.retain(|&output| graph.feeds(worst.port, output));
        narrow(&mut outputs, |output| {
            heavy_inputs
                .iter()
                .all(|input| graph.feeds(input.port, output))
        });
        narrow(&mut outputs, |output| {
            !switch.pass_through.contains(&output)
        });

        let candidate = |port| Candidate {
            port,
            used: self.used[&port] / self.weight,
        };
        let mut candidates: Vec<Candidate> = outputs.into_iter().map(candidate).collect();
        candidates.sort_by(|a, b| b.used.total_cmp(&a.used));
        candidates
    }

    /// How much more an output is used than the busiest of its switch that does the same job.
    fn lead(&self, switch: &Switch, candidate: Candidate) -> f64 {
        let graph = &switch.loads.graph;
        let mut highest_of_likes = 0.0;

        for (&other, &used) in &self.used {
            let is_like = graph.direction(other) == graph.direction(candidate.port);
            if is_like && other != candidate.port && !switch.pass_through.contains(&other) {
                highest_of_likes = f64::max(highest_of_likes, used / self.weight);
            }
        }

        candidate.used - highest_of_likes
    }

    fn guess(&self, switch: &mut Switch, worst: StalledInput) -> Option<Root> {
        let loads = switch.loads;
        let graph = &loads.graph;
        let pressure = self.pressure / self.weight;

        let candidates = self.candidates(switch, worst);
        let busiest = *candidates.first()?;

        // The leader of each kind of output is in the running, unless it is far behind the busiest.
        let in_the_running = candidates
            .iter()
            .filter(|other| other.used >= busiest.used / 2.0);
        let by_lead = |a: &&Candidate, b: &&Candidate| {
            self.lead(switch, **a).total_cmp(&self.lead(switch, **b))
        };
        let leader = *in_the_running.max_by(by_lead)?;
        let leads_clearly =
            leader.used > 0.0 && self.lead(switch, leader) >= MIN_LEAD * pressure.min(leader.used);

        let uplinks = switch.uplinks();
        let points_up = uplinks.contains(&busiest.port)
            || !leads_clearly && only_the_way_up_waits(switch, &candidates);
        let waits_to_go_up = uplinks.len() > 1
            && points_up
            && busiest.used > 0.0
            && !(leads_clearly && uplinks.contains(&leader.port));

        let unread_to_host = candidates.iter().find(|candidate| {
            !loads.knows_stall(candidate.port)
                && graph.direction(candidate.port) == Direction::ToHost
        });

        // An input that is never idle would leave no idle time to an output that it waits for.
        let is_never_idle = loads.busy_share(worst.port) >= loads.thresholds.full;
        let can_be_burst = busiest.used >= 0.8 * worst.stall;
        if switch.is_host() && (is_never_idle || !can_be_burst) {
            switch.blame_own_host(switch.unexplained.clone());
            return None;
        }

        let mut root = if waits_to_go_up {
            Root::of_group(&uplinks, Cause::Uplinks, Confidence::Medium)
        } else if leads_clearly {
            Root::new(leader.port, cause_at(switch, leader), Confidence::Medium)
        } else if let Some(sink) = sole_sink(switch, &candidates, pressure) {
            Root::new(sink.port, cause_at(switch, sink), Confidence::Medium)
        } else if let Some(candidate) = unread_to_host {
            Root::undecided(candidate.port, pressure)
        } else {
            Root::undecided(busiest.port, pressure)
        };

        // A light stall may be no stall at all, if the length of a tick is only assumed.
        let is_doubtful = loads.assumes_tick(worst.port) && loads.is_light(pressure);
        if is_doubtful && root.cause != Cause::Contention {
            root.confidence = Confidence::Low;
        }

        let in_use = candidates.iter().filter(|candidate| candidate.used > 0.0);
        let others = in_use.map(|candidate| candidate.port);
        let others = others.filter(|&port| root.ports().all(|own| own != port));
        root.other_candidates = others.take(MAX_OTHER_CANDIDATES).collect();
        Some(root)
    }
}

/// Whether uplinks are candidates, and the traffic that comes down passes without a wait.
///
/// A backlog towards a host would hold that up too.
fn only_the_way_up_waits(switch: &Switch, candidates: &[Candidate]) -> bool {
    let loads = switch.loads;
    let graph = &loads.graph;

    let mut from_above = graph.inputs(switch.node).to_vec();
    from_above
        .retain(|&input| graph.direction(input) == Direction::Down && loads.used(input) > 0.0);
    let passes_freely = |&input: &PortId| loads.knows_stall(input) && loads.is_unhindered(input);
    let is_used_uplink =
        |one: &Candidate| graph.direction(one.port) == Direction::Up && one.used > 0.0;

    !from_above.is_empty()
        && from_above.iter().all(passes_freely)
        && candidates.iter().any(is_used_uplink)
}

/// The output to the one host that receives clearly more than it sends, where its likes do not.
fn sole_sink(switch: &Switch, candidates: &[Candidate], pressure: f64) -> Option<Candidate> {
    let loads = switch.loads;
    let mut sinks = Vec::new();

    for &candidate in candidates {
        if loads.graph.direction(candidate.port) == Direction::ToHost
            && let Some(host) = loads.graph.peer(candidate.port)
            && let Some(sent_by_host) = loads[host].used
            && candidate.used - sent_by_host - loads.stall(host) >= pressure / 2.0
        {
            sinks.push(candidate);
        }
    }

    match sinks[..] {
        [sink] => Some(sink),
        _ => None,
    }
}

/// Why an output that is not always backlogged holds traffic up.
fn cause_at(switch: &Switch, output: Candidate) -> Cause {
    let loads = switch.loads;
    let faces_host = loads.graph.direction(output.port) == Direction::ToHost;

    if output.used >= loads.thresholds.full {
        Cause::Contention
    } else if faces_host && !loads.knows_stall(output.port) {
        Cause::SlowReceiver
    } else {
        Cause::Burst
    }
}

/// Keeps the ports that pass the test, unless none does.
fn narrow(ports: &mut Vec<PortId>, test: impl Fn(PortId) -> bool) {
    if ports.iter().any(|&port| test(port)) {
        ports.retain(|&port| test(port));
    }
}
