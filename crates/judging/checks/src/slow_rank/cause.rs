//! Which adapter a slow rank uses, and whether its link or its PCIe path explains its slowness.

use super::activity::{HostActivity, HostPorts, LinkActivity};
use crate::{link_degraded, node_health};
use fabtop_engine::{Detection, View};
use fabtop_model::{PortId, PortState, Severity};
use serde::Serialize;
use std::collections::BTreeSet;

/// Fewer errors a second cost no time that a job would notice.
const MIN_ERRORS_PER_SECOND: f64 = 1.0;

/// A stall sets a host apart if it is this many times that of the job's other hosts.
const STALL_OVER_USUAL: f64 = 2.0;

/// An adapter that sends less than this share of what the host's busiest does is not in use.
const IDLE: f64 = 0.01;

/// An adapter carries one rank's traffic alone if their bytes differ by less than this share.
const SAME_TRAFFIC: f64 = 0.1;

/// What is known of a slow rank beside its host. All of it may be left out.
#[derive(Default)]
pub struct Clues<'a> {
    /// The name of its adapter.
    pub adapter: Option<&'a str>,
    /// What its host's links did meanwhile.
    pub activity: Option<&'a HostActivity>,
    /// The share of the time for which the job's hosts usually stalled meanwhile.
    pub usual_stall: f64,
    /// The bytes a second that it gave to the library to send.
    pub sent_rate: Option<f64>,
}

/// What explains a rank's slowness, as the evidence spells it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Link,
    Pcie,
    /// Both were seen, and are healthy.
    Neither,
    /// Nothing is wrong with what was seen, but not all was.
    Unknown,
}

/// What is wrong at one of a host's ports, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Flaw {
    WentDown,
    Degraded,
    Errors { per_second: f64 },
    Pcie,
    Stalled { share: f64 },
}

/// What the fabric's side says of a slow rank.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// The ports that the rank may have used. There is one if it can be told.
    pub ports: Vec<PortId>,
    /// What is wrong at that one port.
    pub flaw: Option<Flaw>,
    /// Whether the rates and the errors of all those ports were seen.
    pub has_seen_link: bool,
    /// Whether their PCIe paths were.
    pub has_seen_pcie: bool,
}

impl Explanation {
    /// What explains the slowness.
    pub fn cause(&self) -> Cause {
        match self.flaw {
            Some(Flaw::Pcie) => Cause::Pcie,
            Some(_) => Cause::Link,
            None if self.has_seen_link && self.has_seen_pcie => Cause::Neither,
            None => Cause::Unknown,
        }
    }
}

/// The ports that `link-degraded` warns of.
struct Degraded {
    links: BTreeSet<PortId>,
    pcie: BTreeSet<PortId>,
}

/// One port that the rank may have used.
struct Candidate {
    port: PortId,
    activity: LinkActivity,
}

/// Looks at the adapters of a slow rank's host.
pub fn explain(view: &View, host: &str, clues: &Clues) -> Explanation {
    let topology = view.topology;
    let candidates = candidates(view, host, clues);

    let mut explanation = Explanation {
        has_seen_link: !candidates.is_empty(),
        has_seen_pcie: !candidates.is_empty(),
        ..Explanation::default()
    };
    let mut flaws = Vec::new();

    for candidate in &candidates {
        let port = candidate.port;
        let has_rate = topology[port].capacity().is_some();

        explanation.ports.push(port);
        explanation.has_seen_link &= has_rate && candidate.activity.errors.is_some();
        explanation.has_seen_pcie &= topology.node_of(port).pcie_in_slot().is_some();

        if let Some(flaw) = flaw_of(view, candidate, clues) {
            flaws.push((flaw, port));
        }
    }

    let most_telling = flaws.into_iter().reduce(|a, b| if b < a { b } else { a });
    if let Some((flaw, port)) = most_telling {
        explanation.flaw = Some(flaw);
        explanation.ports = vec![port];
    }

    explanation
}

/// The host's ports, less those that the clues rule out.
fn candidates(view: &View, host: &str, clues: &Clues) -> Vec<Candidate> {
    let topology = view.topology;
    let set_aside = node_health::virtual_and_management_ports(view);
    let mut candidates = Vec::new();

    for &port in HostPorts::of(view).on(host) {
        let known = clues
            .activity
            .and_then(|all| all.get(&topology.reference(port)));
        let activity = known.copied().unwrap_or_default();

        let name = topology.node_of(port).host_and_rail().map(|(_, rail)| rail);
        let is_other_adapter = clues.adapter.is_some() && clues.adapter != name;
        let is_unused = topology[port].state == Some(PortState::Down) && !activity.went_down;

        if !is_other_adapter && !is_unused && !set_aside.contains(&port) {
            candidates.push(Candidate { port, activity });
        }
    }

    let rate = |candidate: &Candidate| candidate.activity.per_second(candidate.activity.sent);

    let busiest = candidates.iter().filter_map(rate).fold(0.0, f64::max);
    candidates.retain(|candidate| {
        let is_idle = rate(candidate).is_some_and(|rate| rate < IDLE * busiest);
        !is_idle || candidate.activity.went_down
    });

    let has_same_traffic = |candidate: &Candidate| {
        let rates = rate(candidate).zip(clues.sent_rate);
        rates.is_some_and(|(port, rank)| (port - rank).abs() < SAME_TRAFFIC * rank)
    };
    if candidates
        .iter()
        .filter(|one| has_same_traffic(one))
        .count()
        == 1
    {
        candidates.retain(has_same_traffic);
    }

    candidates
}

fn flaw_of(view: &View, candidate: &Candidate, clues: &Clues) -> Option<Flaw> {
    let degraded = view.derived(|_| Degraded {
        links: ports_warned_of(link_degraded::slow_links(view)),
        pcie: ports_warned_of(node_health::slow_pcie_links(view)),
    });

    let activity = &candidate.activity;
    let per_second = activity.per_second(activity.errors).unwrap_or(0.0);
    let share = activity.stall().unwrap_or(0.0);

    if activity.went_down {
        Some(Flaw::WentDown)
    } else if degraded.links.contains(&candidate.port) {
        Some(Flaw::Degraded)
    } else if per_second >= MIN_ERRORS_PER_SECOND {
        Some(Flaw::Errors { per_second })
    } else if degraded.pcie.contains(&candidate.port) {
        Some(Flaw::Pcie)
    } else if share >= view.thresholds().stall && share >= STALL_OVER_USUAL * clues.usual_stall {
        Some(Flaw::Stalled { share })
    } else {
        None
    }
}

fn ports_warned_of(mut detections: Vec<Detection>) -> BTreeSet<PortId> {
    detections.retain(|detection| detection.severity > Severity::Info);
    detections.into_iter().flat_map(|one| one.ports).collect()
}
