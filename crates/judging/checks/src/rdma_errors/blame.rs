//! Which ports have trouble, and which of them the counts point at.

use crate::tally::{Counted, Tally, share};
use fabtop_engine::{Detection, View};
use fabtop_model::{Confidence, Fault, PortId, Severity, Topology};
use std::collections::{BTreeMap, BTreeSet};

/// Fewer resends than this prove no share.
const MIN_RESENDS: f64 = 20.0;

/// A peer that is busy for a moment causes a few timeouts on a clean link.
const MIN_TIMEOUTS: f64 = 50.0;

/// Fewer timeouts than that count only at this many times the usual share.
const FEW_TIMEOUTS_FACTOR: f64 = 10.0;

/// Each timeout idles a connection for long, so this many a second hurt at any traffic.
const HARMFUL_TIMEOUT_RATE: f64 = 100.0;

/// Where no traffic is counted, this many events a second are a fault.
const HARMFUL_RATE: f64 = 1000.0;

/// This many timeouts without one packet in return are a dead path.
const MIN_UNANSWERED: f64 = 5.0;

/// A program that posts its first receives late turns fewer messages away than this,
const MIN_REFUSALS: f64 = 100.0;

/// or does so for fewer seconds than this.
const MIN_REFUSING_SECONDS: f64 = 2.5;

/// Loss is critical from this share of the packets.
const CRITICAL_LOSS: f64 = 0.1;

/// A port is the common end if this share of the loss begins or ends at it.
const COMMON_END: f64 = 0.8;

/// A receiver's gaps mirror the senders' resends only if they agree within this factor.
const MIRROR_FACTOR: f64 = 10.0;

/// The `kind` field of a finding's evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Trouble {
    RetriesExhausted,
    DeadPath,
    Loss,
    NoBuffers,
    PeerHasNoBuffers,
    /// Only a receiver is seen, and it cannot tell lost packets from overtaken ones.
    OutOfOrder,
    /// There are resends, and no traffic to weigh them against.
    Unweighed,
}

/// One port's part in a case.
#[derive(Clone)]
pub struct End {
    pub port: PortId,
    pub tally: Tally,
}

/// One cause, with all the ports that count it.
pub struct Case {
    pub trouble: Trouble,
    /// The ports that the counts point at, worst first. There is at least one.
    pub blamed: Vec<End>,
    /// The other ports that count the same trouble.
    pub witnesses: Vec<End>,
}

/// The events by which a sender has had to send again.
pub fn resends(tally: &Tally) -> f64 {
    tally
        .faults(Fault::Resent)
        .max(tally.faults(Fault::TimedOut))
}

/// `unanswered` has each port's timeouts since it last received anything.
pub fn cases(view: &View, ports: &[Counted], unanswered: &BTreeMap<PortId, f64>) -> Vec<Case> {
    let limit = view.thresholds().resends;
    let mut cases = Vec::new();

    let mut gave_up = Vec::new();
    let mut dead = Vec::new();
    let mut lossy = Vec::new();
    let mut unweighed = Vec::new();
    for counted in ports {
        let Counted { recent, latest, .. } = counted;
        let is_old = recent.seconds.is_none();
        let is_unanswered = unanswered.get(&counted.port) >= Some(&MIN_UNANSWERED);
        let is_losing = is_lossy(recent, limit);

        // Any job that was ever killed leaves exhausted retries, so in old totals loss says more.
        if recent.faults(Fault::GaveUp) > 0.0 && !(is_old && is_losing) {
            gave_up.push(counted);
        } else if is_unanswered {
            dead.push(counted);
        } else if is_losing {
            lossy.push(counted);
        } else if recent.packets().is_none()
            && resends(recent) >= MIN_RESENDS
            && resends(latest) > 0.0
        {
            unweighed.push(counted);
        }
    }

    let sees_senders =
        !(gave_up.is_empty() && dead.is_empty() && lossy.is_empty() && unweighed.is_empty());
    cases.extend(group(Trouble::RetriesExhausted, &gave_up, |tally| {
        tally.faults(Fault::GaveUp)
    }));
    cases.extend(group(Trouble::DeadPath, &dead, resends));
    cases.extend(group(Trouble::Loss, &lossy, resends).map(|case| narrow(case, ports)));
    cases.extend(group(Trouble::Unweighed, &unweighed, resends));
    cases.extend(lack_of_buffers(ports, limit));

    // Adaptive routing reorders packets by design.
    if !sees_senders && view.topology.adaptive != Some(true) {
        let gaps = |tally: &Tally| tally.faults(Fault::OutOfOrder);
        let mut receivers: Vec<&Counted> = ports.iter().collect();
        receivers.retain(|one| is_much(&one.recent, gaps(&one.recent), MIN_RESENDS, limit));

        cases.extend(group(Trouble::OutOfOrder, &receivers, gaps));
    }

    cases
}

fn is_much(tally: &Tally, events: f64, at_least: f64, limit: f64) -> bool {
    let is_over_limit = match share(events, tally.packets()) {
        Some(share) => share >= limit,
        None => tally.rate(events) >= Some(HARMFUL_RATE),
    };

    events >= at_least && is_over_limit
}

fn is_lossy(tally: &Tally, limit: f64) -> bool {
    let timeouts = tally.faults(Fault::TimedOut);

    is_much(tally, tally.faults(Fault::Resent), MIN_RESENDS, limit)
        || is_much(tally, timeouts, MIN_TIMEOUTS, limit)
        || is_much(tally, timeouts, MIN_RESENDS, limit * FEW_TIMEOUTS_FACTOR)
        || (timeouts >= MIN_TIMEOUTS && tally.rate(timeouts) >= Some(HARMFUL_TIMEOUT_RATE))
}

/// One case for all these ports, unless their events have stopped.
fn group(trouble: Trouble, ports: &[&Counted], events: impl Fn(&Tally) -> f64) -> Option<Case> {
    if !ports.iter().any(|counted| events(&counted.latest) > 0.0) {
        return None;
    }

    let mut blamed: Vec<End> = ports.iter().map(|&counted| End::of(counted)).collect();
    blamed.sort_by(|a, b| events(&b.tally).total_cmp(&events(&a.tally)));

    Some(Case {
        trouble,
        blamed,
        witnesses: Vec::new(),
    })
}

/// Narrows loss down to the port at which nearly all of it begins or ends, if there is one.
fn narrow(mut case: Case, ports: &[Counted]) -> Case {
    let lost: f64 = case.blamed.iter().map(|end| resends(&end.tally)).sum();
    let senders: BTreeSet<PortId> = case.blamed.iter().map(|end| end.port).collect();

    // Far more gaps than resends come from reordering, and tell nothing of this loss.
    let gaps = |tally: &Tally| match tally.faults(Fault::OutOfOrder) {
        gaps if gaps > lost * MIRROR_FACTOR => 0.0,
        gaps => gaps,
    };
    let all_gaps: f64 = ports.iter().map(|counted| gaps(&counted.recent)).sum();
    let sees_receivers = all_gaps * MIRROR_FACTOR >= lost;

    let as_receiver = |counted: &Counted| {
        if sees_receivers {
            gaps(&counted.recent) / all_gaps
        } else {
            0.0
        }
    };
    let as_sender = |counted: &Counted| {
        if senders.contains(&counted.port) {
            resends(&counted.recent) / lost
        } else {
            0.0
        }
    };

    // Between one sender and one receiver the counts are even. Queues overflow towards a receiver.
    let common_ends = ports
        .iter()
        .filter(|one| as_sender(one) + as_receiver(one) >= COMMON_END);
    let Some(common_end) = common_ends.max_by(|a, b| as_receiver(a).total_cmp(&as_receiver(b)))
    else {
        return case;
    };

    case.witnesses = std::mem::replace(&mut case.blamed, vec![End::of(common_end)]);
    case.witnesses.retain(|end| end.port != common_end.port);
    case
}

/// The receivers that turn messages away, or else the senders whose peers are not seen.
fn lack_of_buffers(ports: &[Counted], limit: f64) -> Option<Case> {
    let lasting = |fault: Fault| -> Vec<&Counted> {
        let is_lasting = |Counted { recent, .. }: &&Counted| {
            let is_brief = recent.is_timed && recent.seconds_with(fault) < MIN_REFUSING_SECONDS;
            !is_brief && is_much(recent, recent.faults(fault), MIN_REFUSALS, limit)
        };
        ports.iter().filter(is_lasting).collect()
    };
    let receivers = lasting(Fault::NoReceive);
    let senders = lasting(Fault::PeerNotReady);

    if receivers.is_empty() {
        let refusals = |tally: &Tally| tally.faults(Fault::PeerNotReady);
        return group(Trouble::PeerHasNoBuffers, &senders, refusals);
    }

    let mut case = group(Trouble::NoBuffers, &receivers, |tally| {
        tally.faults(Fault::NoReceive)
    })?;
    let blamed: BTreeSet<PortId> = receivers.iter().map(|counted| counted.port).collect();

    let others = senders
        .into_iter()
        .filter(|counted| !blamed.contains(&counted.port));
    case.witnesses = others.map(End::of).collect();
    Some(case)
}

impl End {
    fn of(counted: &Counted) -> End {
        End {
            port: counted.port,
            tally: counted.recent.clone(),
        }
    }
}

impl Case {
    pub fn involved(&self) -> impl Iterator<Item = &End> {
        self.blamed.iter().chain(&self.witnesses)
    }

    /// Loss at a port that ends in a dead path or in exhausted retries stays one finding.
    pub fn key(&self, topology: &Topology) -> String {
        let kind: &str = self.trouble.into();

        match (&self.blamed[..], self.trouble) {
            ([only], Trouble::NoBuffers | Trouble::PeerHasNoBuffers) => {
                format!("{kind}:{}", topology.reference(only.port))
            }
            ([only], _) => topology.reference(only.port).to_string(),
            _ => format!("{kind}:several"),
        }
    }

    /// The largest share of its packets that a port had to send again.
    pub fn loss(&self) -> Option<f64> {
        let shares = self
            .involved()
            .filter_map(|end| share(resends(&end.tally), end.tally.packets()));
        shares.reduce(f64::max)
    }

    pub fn is_old(&self) -> bool {
        self.blamed[0].tally.seconds.is_none()
    }

    pub fn detection(self, view: &View) -> Detection {
        let has_fixed_routes = view.topology.adaptive == Some(false);
        let severity = match self.trouble {
            Trouble::Unweighed => Severity::Info,
            Trouble::OutOfOrder if !has_fixed_routes => Severity::Info,
            Trouble::RetriesExhausted if self.is_old() => Severity::Info,
            Trouble::RetriesExhausted => Severity::Critical,
            Trouble::Loss if !self.is_old() && self.loss() >= Some(CRITICAL_LOSS) => {
                Severity::Critical
            }
            _ => Severity::Warning,
        };

        // The tracker shows the surest detection, so the graver kinds must not be less sure.
        let confidence = match self.trouble {
            Trouble::OutOfOrder | Trouble::Unweighed => Confidence::Low,
            _ if self.is_old() => Confidence::Medium,
            Trouble::Loss | Trouble::DeadPath | Trouble::PeerHasNoBuffers => Confidence::Medium,
            Trouble::RetriesExhausted | Trouble::NoBuffers => Confidence::High,
        };

        let key = self.key(view.topology);
        let ports: Vec<PortId> = self.blamed.iter().map(|end| end.port).collect();
        let weight = self.involved().map(|end| resends(&end.tally)).sum();

        Detection::new(view.topology, key, severity, self)
            .with_confidence(confidence)
            .weighing(weight)
            .blaming(ports)
    }
}
