//! `congestion-root`, and `credit-loop` as counters show it: where stalls end.
//!
//! `loads` measures each port, `roots` follows the stalls to their ends, `tree` gathers each root's
//! victims, and `wording` explains the result.

mod case;
mod deadlock;
mod kind;
mod loads;
mod root;
mod roots;
#[cfg(test)]
mod tests;
mod tree;
mod wording;

use case::Case;
use fabtop_engine::{Definition, Judgement, Verdict, View, WindowCheck, require};
use fabtop_model::text::count;
use fabtop_model::{Needs, Span, Window};
use loads::Loads;
use root::Cause;
use std::fmt;

const NEEDS: Needs = Needs {
    lane_waits: true,
    ..Needs::COUNTERS
};

/// Ports whose backlog stalls others.
pub const ROOTS: Definition = Definition {
    only_victims_suffer: true,
    ..Definition::of_windows::<Roots>("congestion-root", NEEDS)
};

/// Circles of ports that stand still. It is no reason by itself to read counters.
pub const DEADLOCKS: Definition =
    Definition::of_windows::<Deadlocks>("credit-loop", Needs::TOPOLOGY);

/// The search of the latest window, which both checks share.
#[derive(Default)]
struct Search {
    searched: Option<Span>,
    loads: Loads,
    cases: Vec<Case>,
    unexplained_ports: usize,
}

enum Gap {
    UnexplainedStalls { ports: usize },
    UnknownTick,
}

#[derive(Default)]
struct Roots;

#[derive(Default)]
struct Deadlocks;

impl Search {
    /// Searches the window, unless that has been done, and takes the cases that `wanted` accepts.
    fn take(&mut self, view: &View, window: &Window, wanted: fn(Cause) -> bool) -> Judgement {
        if self.searched != Some(window.span()) {
            self.searched = Some(window.span());
            self.loads.measure(view, window);

            let forest = tree::grow(&self.loads, window, roots::find(&self.loads));
            self.cases = forest.cases;
            self.unexplained_ports = forest.unexplained_ports;
        }

        let cases = self.cases.extract_if(.., |case| wanted(case.root.cause));
        let detections: Vec<_> = cases.map(|case| wording::detection(view, case)).collect();
        detections.into()
    }
}

impl WindowCheck for Roots {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        view.with_shared(|search: &mut Search| {
            let mut judgement = search.take(view, window, |cause| cause != Cause::Deadlock);

            let reason = if search.loads.lacks_tick {
                "stall unknown: the ports' rates, and so their tick, are unknown; \
                 add the topology, or give --tick"
            } else {
                "stall unknown: no port's wait counter could be used"
            };
            require(search.loads.knows_any_stall, reason)?;

            if search.unexplained_ports > 0 {
                let ports = search.unexplained_ports;
                judgement
                    .gaps
                    .push(Box::new(Gap::UnexplainedStalls { ports }));
            }
            if search.loads.lacks_tick {
                judgement.gaps.push(Box::new(Gap::UnknownTick));
            }

            Ok(judgement)
        })
    }
}

impl WindowCheck for Deadlocks {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        view.with_shared(|search: &mut Search| {
            let judgement = search.take(view, window, |cause| cause == Cause::Deadlock);

            require(search.loads.knows_any_stall, "stall unknown")?;
            Ok(judgement)
        })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Gap::UnexplainedStalls { ports } => {
                let ports = count(ports, "port");
                write!(
                    f,
                    "The stalls of {ports} lead to no root that could be seen."
                )
            }
            Gap::UnknownTick => f.write_str(
                "Some ports waited, but their rate and so their tick is unknown; \
                 add the topology, or give --tick.",
            ),
        }
    }
}
