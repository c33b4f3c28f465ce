//! Finding the ports that pause their peers without end, and are not merely passing pauses on.

use super::NO_COUNTERS;
use super::links::{self, Links, Pauses};
use fabtop_engine::{Detection, Skip, Verdict, View, WindowCheck, require};
use fabtop_model::{Confidence, NodeId, PortId, Severity, Topology, Window};
use std::collections::{BTreeMap, BTreeSet};

/// A host that pauses for this share of the time has stopped, whatever other priorities carry.
const ENDLESS: f64 = 0.99;

/// It has also stopped if it pauses for this share of the time,
const NEARLY_ENDLESS: f64 = 0.9;

/// and takes less than this share of its link's rate.
const TRICKLE: f64 = 0.02;

/// Even the widest incast leaves a sender more than this share, so a switch must pass less.
const NOTHING: f64 = 0.001;

/// A switch with an output that is paused for this share of the time passes pauses on.
const BLOCKED: f64 = 0.5;

/// The best proof of a storm, weakest first. It is the `kind` of the evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Proof {
    Frames,
    StormWarnings,
    Watchdog,
    StormEvents,
    Duration,
}

/// One device's storm.
pub struct Storm {
    pub proof: Proof,
    /// Each link that it pauses, best proven first. There is at least one.
    pub links: Vec<Pauses>,
    /// The ports that are paused by it, directly or through others.
    pub victims: Vec<PortId>,
    /// The pauses come out of a switch that may only pass them on.
    pub may_start_further: bool,
}

#[derive(Default)]
pub struct Storms;

/// What the links of one storm have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Port(PortId),
    Switch(NodeId),
    /// Whatever lies beyond cables that are not known.
    Unseen,
}

impl WindowCheck for Storms {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        let links = links::of(view, window);
        require(links.was_read, NO_COUNTERS)?;

        Ok(detect(view, window, &links).into())
    }

    /// Over a long or unknown time only the events mean something.
    fn judge_since_baseline(&mut self, view: &View, window: &Window) -> Option<Verdict> {
        let links = links::of(view, window);
        if !links.was_read {
            return Some(Err(Skip(NO_COUNTERS)));
        }

        let mut events = Links::default();
        for pauses in links.paused.iter().filter(|pauses| pauses.has_events()) {
            events.paused.push(Pauses {
                time: None,
                frames: 0.0,
                ..*pauses
            });
        }
        Some(Ok(detect(view, window, &events).into()))
    }
}

/// How a direction is known to be paused without end, if it is.
pub fn proof(topology: &Topology, pauses: &Pauses) -> Option<Proof> {
    let used = pauses.used();
    let sent_nothing = pauses.sent == Some(0.0) || used.is_some_and(|used| used < NOTHING);

    let is_endless = if pauses.is_from_host(topology) {
        let trickles = sent_nothing || used.is_some_and(|used| used < TRICKLE);
        pauses.time >= Some(ENDLESS) || (pauses.time >= Some(NEARLY_ENDLESS) && trickles)
    } else {
        pauses.time >= Some(ENDLESS) && (sent_nothing || used.is_none())
    };

    // Frames can ask for far more than they get, so only a link that is silent bears them out.
    let may_be_endless = pauses.time.is_none() && pauses.asked_for() >= NEARLY_ENDLESS;

    if is_endless {
        Some(Proof::Duration)
    } else if pauses.storms > 0 {
        Some(Proof::StormEvents)
    } else if pauses.watchdog_trips > 0 {
        Some(Proof::Watchdog)
    } else if pauses.storm_warnings > 0 {
        Some(Proof::StormWarnings)
    } else {
        (may_be_endless && sent_nothing).then_some(Proof::Frames)
    }
}

fn detect(view: &View, window: &Window, links: &Links) -> Vec<Detection> {
    let topology = view.topology;

    let mut by_source: BTreeMap<Source, Vec<Pauses>> = BTreeMap::new();
    for pauses in &links.paused {
        if proof(topology, pauses).is_some() {
            by_source
                .entry(source(topology, pauses))
                .or_default()
                .push(*pauses);
        }
    }
    if by_source.is_empty() {
        return Vec::new();
    }

    let blocked = blocked_switches(view, window, links);
    let passes_on = |source: &Source, _: &mut Vec<Pauses>| matches!(source, Source::Switch(switch) if blocked.contains(switch));
    let passed_on: Vec<_> = by_source.extract_if(.., passes_on).collect();

    // A watchdog drops traffic, so its trips are told of even where no port is seen to begin them.
    if by_source.is_empty() {
        let mut trips: Vec<Pauses> = passed_on.into_iter().flat_map(|(_, links)| links).collect();
        trips.retain(|pauses| pauses.watchdog_trips > 0);

        if !trips.is_empty() {
            by_source.insert(Source::Unseen, trips);
        }
    }

    // Hosts alone cannot show that the storm of one of them is what pauses the others.
    let is_unread = |source: &Source| match *source {
        Source::Port(_) => false,
        Source::Switch(switch) => !links.has_read(switch),
        Source::Unseen => true,
    };
    let mut bystanders = Vec::new();
    if by_source
        .keys()
        .any(|source| matches!(source, Source::Port(_)))
    {
        for (_, links) in by_source.extract_if(.., |source, _| is_unread(source)) {
            bystanders.extend(links.iter().filter_map(|pauses| pauses.paused));
        }
    }

    let stall = view.thresholds().stall;
    let by_pauser = links.by_pauser(topology, |pauses| pauses.at_most() >= stall);

    let mut detections = Vec::new();
    for (source, mut own) in by_source {
        own.sort_by_key(|pauses| std::cmp::Reverse(proof(topology, pauses)));

        let storm = Storm {
            proof: proof(topology, &own[0]).unwrap_or(Proof::Frames),
            victims: victims(topology, &own, &by_pauser, &bystanders),
            may_start_further: is_unread(&source),
            links: own,
        };
        detections.push(storm.detection(view, source));
    }
    detections
}

fn source(topology: &Topology, pauses: &Pauses) -> Source {
    match (pauses.pauser, pauses.paused) {
        (Some(port), _) if pauses.is_from_host(topology) => Source::Port(port),
        (Some(port), _) => Source::Switch(topology[port].node),
        (None, _) => Source::Unseen,
    }
}

/// The switches that have a reason to pause: one of their outputs is paused or full.
fn blocked_switches(view: &View, window: &Window, links: &Links) -> BTreeSet<NodeId> {
    let topology = view.topology;
    let mut blocked = BTreeSet::new();

    for pauses in &links.paused {
        if let Some(port) = pauses.paused
            && (pauses.at_most() >= BLOCKED || pauses.has_events())
        {
            blocked.insert(topology[port].node);
        }
    }

    for (owner, port) in window.layout.ports() {
        if window.load(owner, None).used >= Some(view.thresholds().full) {
            blocked.insert(topology[port].node);
        }
    }

    blocked
}

/// Follows the pauses back from switch to switch.
fn victims(
    topology: &Topology,
    own: &[Pauses],
    by_pauser: &BTreeMap<NodeId, Vec<Pauses>>,
    bystanders: &[PortId],
) -> Vec<PortId> {
    let mut victims: BTreeSet<PortId> = bystanders.iter().copied().collect();
    let mut visited = BTreeSet::new();
    let mut pending: Vec<PortId> = own.iter().filter_map(|pauses| pauses.paused).collect();

    while let Some(port) = pending.pop() {
        victims.insert(port);

        let node = topology[port].node;
        if topology[node].is_switch() && visited.insert(node) {
            let inputs = by_pauser.get(&node).into_iter().flatten();
            pending.extend(inputs.filter_map(|pauses| pauses.paused));
        }
    }

    victims.into_iter().collect()
}

impl Storm {
    fn detection(self, view: &View, source: Source) -> Detection {
        let topology = view.topology;
        let key = match source {
            Source::Port(port) => topology.reference(port).to_string(),
            Source::Switch(switch) => topology[switch].id.to_string(),
            Source::Unseen => "out-of-view".into(),
        };

        let is_mild = self.links[0].time < Some(view.thresholds().critical_stall);
        let severity = match self.proof {
            Proof::StormWarnings if is_mild => Severity::Warning,
            _ => Severity::Critical,
        };
        let confidence = if self.proof == Proof::Frames || self.may_start_further {
            Confidence::Medium
        } else {
            Confidence::High
        };

        let ports: Vec<PortId> = self.links.iter().map(Pauses::port).collect();
        let weight = self.victims.len() as f64 + self.links[0].at_most();

        Detection::new(topology, key, severity, self)
            .with_confidence(confidence)
            .weighing(weight)
            .blaming(ports)
    }
}
