//! Storms that were counted before a single dump, and so may be of any age.

use super::{NO_COUNTERS, links};
use crate::advice::labels;
use crate::tally::Tally;
use fabtop_engine::{Context, Description, Detection, Evidence, Skip, Verdict, View, require};
use fabtop_model::text::count;
use fabtop_model::{Frame, Role, Severity, Signal};

struct OldStorms {
    events: u64,
}

fn is_of_storms(role: Role) -> bool {
    matches!(role, Role::Flow(Signal::Storms | Signal::WatchdogTrips))
}

pub fn judge(view: &View, last: &Frame) -> Verdict {
    require(links::are_counted(&last.layout), NO_COUNTERS)?;

    let mut ports = Vec::new();
    let mut events = 0.0;
    for (owner, port) in last.layout.ports().filter(|_| !view.has_past) {
        if let Some(tally) = Tally::of_totals(last, owner, is_of_storms)
            && !tally.is_quiet()
        {
            ports.push(port);
            events += tally.signals(Signal::Storms) + tally.signals(Signal::WatchdogTrips);
        }
    }

    // Totals can show that there was a storm, but not that there is none.
    if ports.is_empty() {
        return Err(Skip("it needs two readings of the counters"));
    }

    let evidence = OldStorms {
        events: events as u64,
    };
    let detection = Detection::new(view.topology, "old-totals", Severity::Info, evidence);
    Ok(vec![detection.blaming(ports)].into())
}

impl Evidence for OldStorms {
    fn describe(&self, context: &Context) -> Description {
        Description::new(
            labels(context.topology, context.ports),
            format!(
                "Old totals, of unknown age: {}.",
                count(self.events, "pause storm")
            ),
            "save a snapshot now, and compare later with --baseline.",
        )
        .with("kind", "old-totals")
        .with("storms", self.events)
    }
}
