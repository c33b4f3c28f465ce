//! `congestion-marks`: ECN holds traffic back so hard that it costs bandwidth, or a sender ignores it.
//!
//! A switch marks packets, their receiver notifies their sender, and the sender slows down. All three
//! count the same congestion, so the finding names those in view that are nearest to its queue.

mod evidence;
#[cfg(test)]
mod tests;

use crate::overlap;
use crate::tally::{ADD_TRAFFIC, Counted, RecentTallies, Tally, share};
use fabtop_engine::{Definition, Detection, Judgement, Reach, Skip, Verdict, View, WindowCheck};
use fabtop_model::{Confidence, Finding, Needs, PortId, Role, Severity, Signal, Window};

pub const CHECK: Definition =
    Definition::of_windows::<Marks>("congestion-marks", Needs::COUNTERS).reaching(Reach::Victims);

const NO_COUNTERS: &str = "the input has no counters of ECN marks or CNPs";

/// Fewer marks or notifications than this are a passing burst.
const MIN_EVENTS: f64 = 1000.0;

/// A few notifications are ignored because their connection has just closed.
const MIN_IGNORED: f64 = 100.0;

/// A receiver sends at most one notification in an interval, which stands for about so many marks.
const MARKS_PER_NOTIFICATION: f64 = 4.0;

/// Where no traffic is counted, this many notifications a second are a flood.
const FLOOD_RATE: f64 = 50_000.0;

/// More congested ports than this are one finding.
const MAX_SEPARATE: usize = 3;

/// A port's part in congestion, nearest to the queue first. It is the `kind` of the evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Part {
    Marking,
    Receiving,
    Slowed,
    Ignoring,
}

/// What one port counted too much of.
#[derive(Clone, Copy)]
struct Sign {
    port: PortId,
    part: Part,
    signal: Signal,
    events: f64,
    /// It is unknown since a baseline.
    per_second: Option<f64>,
    /// The events for each packet.
    share: Option<f64>,
}

impl Sign {
    fn weight(&self) -> f64 {
        self.per_second.unwrap_or(self.events)
    }
}

struct Congestion {
    /// They all play the same part. There is at least one.
    blamed: Vec<Sign>,
    victims: Vec<PortId>,
}

#[derive(Default)]
struct Marks(RecentTallies);

fn is_of_marks(role: Role) -> bool {
    matches!(
        role,
        Role::Flow(
            Signal::MarksSet
                | Signal::MarksReceived
                | Signal::CnpsSent
                | Signal::CnpsHandled
                | Signal::CnpsIgnored
        )
    )
}

/// Whether pauses have already named the congested link.
pub fn is_told_by_root(finding: &Finding, others: &[Finding]) -> bool {
    let is_ignoring = finding
        .evidence
        .get("kind")
        .is_some_and(|kind| kind == "ignoring");
    let is_root = |other: &&Finding| ["congestion-root", "pause-storm"].contains(&&*other.check);

    !is_ignoring
        && finding.ports.len() == 1
        && others
            .iter()
            .filter(is_root)
            .any(|root| overlap::covers(root, finding))
}

impl WindowCheck for Marks {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        let ports = self.0.push(window, is_of_marks);
        let ports = ports.ok_or(Skip(NO_COUNTERS))?;

        Ok(detections(view, &ports).into())
    }

    /// The time between undated dumps is a guess, so only shares of the packets prove anything.
    fn judge_since_baseline(&mut self, view: &View, window: &Window) -> Option<Verdict> {
        let Some(mut ports) = RecentTallies::default().push(window, is_of_marks) else {
            return Some(Err(Skip(NO_COUNTERS)));
        };

        let mut signs = ports.iter().filter_map(|port| congested(view, port));
        let doubt = signs.find(|sign| sign.share.is_none()).map(|sign| {
            format!(
                "{} has counted many ECN marks or CNPs since the baseline, and no traffic to \
                 weigh them against; {ADD_TRAFFIC}",
                view.topology.label(sign.port)
            )
        });

        for counted in &mut ports {
            counted.recent.is_timed = false;
        }

        Some(Ok(Judgement {
            detections: detections(view, &ports),
            doubt,
            ..Judgement::default()
        }))
    }
}

fn detections(view: &View, ports: &[Counted]) -> Vec<Detection> {
    let mut detections = Vec::new();

    // One wrong setting is usually on all of its hosts.
    let ignoring: Vec<Sign> = ports.iter().filter_map(ignoring).collect();
    if !ignoring.is_empty() {
        detections.push(detect(view, ignoring, Vec::new()));
    }

    let mut signs: Vec<Sign> = ports
        .iter()
        .filter_map(|port| congested(view, port))
        .collect();
    signs.sort_by(|a, b| a.part.cmp(&b.part).then(b.weight().total_cmp(&a.weight())));

    if let Some(nearest) = signs.first().map(|sign| sign.part) {
        let further = signs.split_off(signs.partition_point(|sign| sign.part == nearest));
        let victims: Vec<PortId> = further.iter().map(|sign| sign.port).collect();

        if nearest == Part::Slowed || signs.len() > MAX_SEPARATE {
            detections.push(detect(view, signs, victims));
        } else {
            for sign in signs {
                detections.push(detect(view, vec![sign], victims.clone()));
            }
        }
    }

    detections
}

fn sign(counted: &Counted, part: Part, signal: Signal, packets: Option<f64>) -> Option<Sign> {
    let events = counted.recent.signals(signal);

    (counted.latest.signals(signal) > 0.0).then_some(Sign {
        port: counted.port,
        part,
        signal,
        events,
        per_second: counted.recent.rate(events),
        share: share(events, packets),
    })
}

fn ignoring(counted: &Counted) -> Option<Sign> {
    let tally = &counted.recent;
    let ignored = tally.signals(Signal::CnpsIgnored);
    if ignored < MIN_IGNORED || ignored <= tally.signals(Signal::CnpsHandled) {
        return None;
    }

    sign(
        counted,
        Part::Ignoring,
        Signal::CnpsIgnored,
        tally.sent_packets,
    )
}

/// The port's part in congestion, if it counts far more than congestion control ordinarily does.
fn congested(view: &View, counted: &Counted) -> Option<Sign> {
    let tally = &counted.recent;
    let of_marks = view.thresholds().marks;
    let of_notifications = of_marks / MARKS_PER_NOTIFICATION;

    // An adapter marks what it receives, when its host does not keep up.
    let is_switch = view.topology.node_of(counted.port).is_switch();
    let marked = if is_switch {
        tally.sent_packets
    } else {
        tally.received_packets
    };

    let candidates = [
        (Part::Marking, Signal::MarksSet, marked, of_marks),
        (
            Part::Receiving,
            Signal::MarksReceived,
            tally.received_packets,
            of_marks,
        ),
        (
            Part::Receiving,
            Signal::CnpsSent,
            tally.received_packets,
            of_notifications,
        ),
        (
            Part::Slowed,
            Signal::CnpsHandled,
            tally.sent_packets,
            of_notifications,
        ),
    ];

    for (part, signal, packets, limit) in candidates {
        let Some(sign) = sign(counted, part, signal, packets) else {
            continue;
        };

        let is_flood = match sign.share {
            Some(share) => share >= limit,
            None => sign.per_second >= Some(FLOOD_RATE),
        };
        let costs_nothing = part == Part::Slowed && sends_at_full_rate(view, counted.port, tally);

        if is_flood && tally.signals(signal) >= MIN_EVENTS && !costs_nothing {
            return Some(sign);
        }
    }

    None
}

fn sends_at_full_rate(view: &View, port: PortId, tally: &Tally) -> bool {
    let sent = tally.sent_bytes.and_then(|bytes| tally.rate(bytes));
    let rates = sent.zip(view.topology[port].capacity());

    rates.is_some_and(|(sent, capacity)| sent >= view.thresholds().full * capacity)
}

fn detect(view: &View, blamed: Vec<Sign>, victims: Vec<PortId>) -> Detection {
    let worst = blamed[0];

    let place = match blamed.len() {
        1 => view.topology.reference(worst.port).to_string(),
        _ => "several".into(),
    };
    let key = match worst.part {
        Part::Ignoring => format!("ignoring:{place}"),
        _ => place,
    };
    let confidence = match worst.part {
        Part::Marking | Part::Ignoring => Confidence::High,
        Part::Receiving | Part::Slowed => Confidence::Medium,
    };

    let ports: Vec<PortId> = blamed.iter().map(|sign| sign.port).collect();
    Detection::new(
        view.topology,
        key,
        Severity::Warning,
        Congestion { blamed, victims },
    )
    .with_confidence(confidence)
    .weighing(worst.weight())
    .blaming(ports)
}
