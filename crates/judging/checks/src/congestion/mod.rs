//! `congestion-root`, `fabric-load`, and `credit-loop` as counters show it: where stalls end.
//!
//! The three share one search of each window. `loads` measures each port. `roots` follows the
//! stalls to their ends, through `switch` for what the window proves and `suspicion` for what
//! several windows suggest. `gather` finds each root's victims and what they lose. Stalls that
//! belong to no root are the `fabric_load`. `docs/checks.md` explains the reasoning.

mod background;
mod case;
mod deadlock;
#[cfg(test)]
mod ethernet_tests;
mod fabric_load;
mod gather;
mod graph;
mod kind;
mod loads;
mod receivers;
mod root;
mod roots;
mod sentences;
mod streams;
mod suspicion;
mod switch;
#[cfg(test)]
mod tests;
mod tick;
mod tree;
mod wording;

use fabtop_engine::{Definition, Judgement, Reach, Skip, Verdict, View, WindowCheck, require};
use fabtop_model::text::count;
use fabtop_model::{Needs, Span, Window, fabric};
use gather::Cases;
use loads::Loads;
use root::Cause;
use std::fmt;
use std::sync::Arc;
use suspicion::Suspicions;

const NEEDS: Needs = Needs {
    lane_waits: true,
    ..Needs::COUNTERS
};

/// Ports whose backlog stalls others.
pub const ROOTS: Definition =
    Definition::of_windows::<Roots>("congestion-root", NEEDS).reaching(Reach::Victims);

/// Circles of ports that stand still. It is no reason by itself to read counters.
pub const DEADLOCKS: Definition =
    Definition::of_windows::<Deadlocks>("credit-loop", Needs::TOPOLOGY);

/// Waiting that is spread evenly, and has no root.
pub const FABRIC_LOAD: Definition =
    Definition::of_windows::<FabricLoad>("fabric-load", Needs::COUNTERS);

/// The search of the latest window, which the checks share.
#[derive(Default)]
struct Search {
    searched: Option<Span>,
    loads: Loads,
    suspicions: Suspicions,
    found: Cases,
}

enum Gap {
    UnexplainedStalls { ports: usize },
    UnknownTick,
}

#[derive(Default)]
struct Roots;

#[derive(Default)]
struct Deadlocks;

#[derive(Default)]
struct FabricLoad;

impl Search {
    /// Searches the window, unless another check has.
    fn update(&mut self, view: &View, window: &Window) -> Result<(), Skip> {
        if self.searched != Some(window.span()) {
            self.searched = Some(window.span());
            if !Arc::ptr_eq(&self.loads.graph.topology, view.topology) {
                self.suspicions = Suspicions::default();
            }

            self.loads.measure(view, window);
            let roots = roots::find(&self.loads, &mut self.suspicions, window.end);
            self.found = gather::cases(&self.loads, window, roots);
        }

        let reason = if self.loads.lacks_tick {
            "stall unknown: the ports' rates, and so their tick, are unknown; \
             add the topology, or give --tick"
        } else {
            let first_port = view.topology.port_ids().next();
            let layer = first_port.map(|port| view.topology[port].link_layer);
            fabric::of(layer.unwrap_or_default()).terms().no_stalls
        };
        require(
            self.loads.knows_any_stall || !self.found.cases.is_empty(),
            reason,
        )
    }

    /// A full link whose senders may be paused unseen takes away the all-clear.
    fn doubt(&self, view: &View, window: &Window) -> Option<String> {
        let mut roots = self.found.cases.iter().map(|case| &case.root);
        let root = roots.find(|root| {
            root.cause == Cause::Unprovable
                && receivers::may_pause_unseen(&self.loads, window, root.port)
        })?;

        Some(format!(
            "{} is full, and nothing counts whether its senders are paused; \
             read the hosts too, or the pauses that the switch sends",
            view.topology.link_label(root.port, "->")
        ))
    }

    /// Takes the cases that `wanted` accepts.
    fn take(&mut self, view: &View, wanted: fn(Cause) -> bool) -> Judgement {
        let cases = self
            .found
            .cases
            .extract_if(.., |case| wanted(case.root.cause));
        let detections: Vec<_> = cases.map(|case| wording::detection(view, case)).collect();

        detections.into()
    }
}

impl WindowCheck for Roots {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        view.with_shared(|search: &mut Search| {
            search.update(view, window)?;

            let doubt = search.doubt(view, window);
            let mut judgement = search.take(view, |cause| cause != Cause::Deadlock);
            judgement.doubt = doubt;

            for root in &search.suspicions.withdrawn {
                judgement.withdrawn.push(root.key(view.topology));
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
            search.update(view, window)?;
            Ok(search.take(view, |cause| cause == Cause::Deadlock))
        })
    }
}

impl WindowCheck for FabricLoad {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        view.with_shared(|search: &mut Search| {
            search.update(view, window)?;
            let waiting = &search.found.unexplained;
            let mut judgement = Judgement::default();

            if let Some(detection) = fabric_load::detection(view, &search.loads, waiting) {
                judgement.detections.push(detection);
            } else if !waiting.is_empty() {
                let ports = waiting.len();
                judgement
                    .gaps
                    .push(Box::new(Gap::UnexplainedStalls { ports }));
            }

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
