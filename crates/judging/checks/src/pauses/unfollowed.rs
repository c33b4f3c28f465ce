//! Pauses that are no port's stall, so that the search for roots never sees them.
//!
//! A host that counts the time for which it pauses is a slow receiver by its own word. All other
//! such pauses leave a doubt, unless there are too few of them to matter.

use super::NO_COUNTERS;
use super::links::{self, Pauses};
use crate::advice::host_in_words;
use fabtop_engine::{
    Context, Description, Detection, Evidence, Judgement, Pressure, Verdict, View, WindowCheck,
    require,
};
use fabtop_model::text::{count, percent};
use fabtop_model::{Severity, Topology, Window};

#[derive(Default)]
pub struct Unfollowed;

struct SlowReceiver(Pauses);

const ONLY_HOSTS: &str = "Only hosts' pauses were read. They show a host that pauses or is paused, \
                          and not which link between the switches is to blame.";

impl WindowCheck for Unfollowed {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        let links = links::of(view, window);
        require(links.was_read, NO_COUNTERS)?;

        let mut judgement = Judgement::default();
        let mut doubtful = Vec::new();

        for pauses in &links.paused {
            if pauses.is_stall || pauses.at_most() < view.thresholds().stall {
                continue;
            }

            if pauses.time.is_some() && pauses.is_from_host(view.topology) {
                judgement.detections.push(slow_receiver(view, *pauses));
            } else {
                doubtful.push(pauses);
            }
        }

        judgement.doubt = doubt(view.topology, &doubtful);
        if links.read_switches.is_empty() {
            judgement.gaps.push(Box::new(ONLY_HOSTS));
        }
        Ok(judgement)
    }

    /// The search takes no rates from a baseline, so it follows none of these pauses.
    fn judge_since_baseline(&mut self, view: &View, window: &Window) -> Option<Verdict> {
        let links = links::of(view, window);
        let mut paused = links.paused.iter();
        let first = paused
            .find(|pauses| pauses.time.unwrap_or(pauses.asked_for()) >= view.thresholds().stall)?;

        let doubt = format!(
            "{} has been paused since the baseline, and two snapshots do not tell how badly; \
             watch it with `fabtop diagnose`",
            paused_end(view.topology, first)
        );
        Some(Ok(Judgement {
            doubt: Some(doubt),
            ..Judgement::default()
        }))
    }
}

fn paused_end(topology: &Topology, pauses: &Pauses) -> String {
    match pauses.paused {
        Some(port) => topology.label(port),
        None => format!("the far end of {}", topology.label(pauses.port())),
    }
}

fn doubt(topology: &Topology, doubtful: &[&Pauses]) -> Option<String> {
    // The bound is often all of the time, and then the frames tell the ports apart.
    let worst = doubtful.iter().max_by(|a, b| {
        let by_time = a.at_most().total_cmp(&b.at_most());
        by_time.then(a.frames.total_cmp(&b.frames))
    })?;

    let mut ports = paused_end(topology, worst);
    if doubtful.len() > 1 {
        ports += &format!(" and {}", count(doubtful.len() - 1, "other port"));
    }

    let why = match worst.time {
        Some(_) => "only the port that pauses counts the time",
        None => "frame counts bound that time but do not give it",
    };
    Some(format!(
        "{ports} may be paused for up to {} of the time, and {why}, so no root of congestion can \
         be named or ruled out there; collect the durations of received pauses",
        percent(worst.at_most())
    ))
}

fn slow_receiver(view: &View, pauses: Pauses) -> Detection {
    let stall = pauses.at_most();
    let severity = if stall >= view.thresholds().critical_stall {
        Severity::Critical
    } else {
        Severity::Warning
    };

    // The search gives this root the key of the paused port, if that is read later.
    let port = pauses.paused.unwrap_or(pauses.port());
    let key = match pauses.paused {
        Some(port) => view.topology.reference(port).to_string(),
        None => format!("to:{}", view.topology.reference(port)),
    };

    let mut detection = Detection::new(view.topology, key, severity, SlowReceiver(pauses));
    detection.pressure = Some(Pressure {
        peak_stall: stall,
        victims: 0,
    });
    detection
        .weighing(stall * pauses.capacity.unwrap_or(1.0))
        .blaming([port])
}

impl Evidence for SlowReceiver {
    fn describe(&self, context: &Context) -> Description {
        let pauses = &self.0;
        let host = host_in_words(context.topology, pauses.port());

        Description::new(
            context.topology.link_label(context.ports[0], "->"),
            format!(
                "Slow receiver: {host} pauses its link{} for {} of the time.",
                pauses.on_priority(),
                percent(pauses.at_most())
            ),
            format!("check PCIe width and memory bandwidth on {host} (`fabtop ports` there)."),
        )
        .with("kind", "slow-receiver")
        .with("utilisation", pauses.used())
        .with("stall_fraction", pauses.at_most())
        .with("peak_stall_fraction", pauses.at_most())
    }
}
