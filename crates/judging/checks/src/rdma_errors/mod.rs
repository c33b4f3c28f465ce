//! `rdma-errors`: what the transport between hosts counts, weighed against their packets.
//!
//! Both ends of a connection count its trouble, and no counter names the peer. So `blame` gathers
//! the ports with one kind of trouble, and looks for the end that they have in common.

mod blame;
mod doubt;
mod evidence;
#[cfg(test)]
mod tests;

use crate::tally::{Counted, RecentTallies, Tally};
use blame::{Case, Trouble};
use fabtop_engine::{Definition, Judgement, Skip, Verdict, View, WindowCheck, require};
use fabtop_model::{Fault, Frame, Needs, PortId, Role, Severity, Topology, Window};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const NAME: &str = "rdma-errors";

const NO_COUNTERS: &str = "the input has no counters of the RDMA transport";

/// The totals of a single dump.
pub const TOTALS: Definition = Definition::of_totals(NAME, Needs::COUNTERS, judge_totals);

/// Errors that rise during a watch, or since a baseline.
pub const RISES: Definition = Definition::of_windows::<RisingErrors>(NAME, Needs::COUNTERS);

fn is_of_transport(role: Role) -> bool {
    matches!(role, Role::Error(fault) if fault.is_of_transport())
}

fn judge_totals(view: &View, last: &Frame) -> Verdict {
    let mut ports = Vec::new();
    for (owner, port) in last.layout.ports() {
        if crate::tally::has_counters(&last.layout.owners[owner].set, is_of_transport)
            && let Some(tally) = Tally::of_totals(last, owner, is_of_transport)
        {
            ports.push(Counted {
                port,
                recent: tally.clone(),
                latest: tally,
            });
        }
    }
    require(!ports.is_empty(), NO_COUNTERS)?;

    // What earlier jobs left behind says nothing beside what is seen to happen now.
    require(!view.has_past, "its counters were not read twice")?;

    let cases = blame::cases(view, &ports, &BTreeMap::new());
    Ok(judgement(view, &ports, cases))
}

fn judgement(view: &View, ports: &[Counted], cases: Vec<Case>) -> Judgement {
    let detections: Vec<_> = cases.into_iter().map(|case| case.detection(view)).collect();
    let has_fault = detections.iter().any(|one| one.severity > Severity::Info);

    Judgement {
        doubt: doubt::of(view.topology, ports).filter(|_| !has_fault),
        detections,
        ..Judgement::default()
    }
}

#[derive(Default)]
struct RisingErrors {
    tallies: RecentTallies,
    /// The topology to which the ids below belong.
    topology: Arc<Topology>,
    /// How often each port has timed out since it last received anything.
    unanswered: BTreeMap<PortId, f64>,
    /// The cases of the window before.
    previous: Vec<Blamed>,
}

struct Blamed {
    key: String,
    trouble: Trouble,
    involved: BTreeSet<PortId>,
}

impl WindowCheck for RisingErrors {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        if !Arc::ptr_eq(&self.topology, view.topology) {
            self.topology = view.topology.clone();
            self.unanswered.clear();
            self.previous.clear();
        }

        let ports = self.tallies.push(window, is_of_transport);
        let ports = ports.ok_or(Skip(NO_COUNTERS))?;
        self.count_unanswered(&ports);

        let cases = blame::cases(view, &ports, &self.unanswered);
        let withdrawn = self.replace_previous(view, &cases);

        Ok(Judgement {
            withdrawn,
            ..judgement(view, &ports, cases)
        })
    }

    fn judge_since_baseline(&mut self, view: &View, window: &Window) -> Option<Verdict> {
        // What rose over days must not pass for the rise of the last seconds.
        let Some(mut ports) = RecentTallies::default().push(window, is_of_transport) else {
            return Some(Err(Skip(NO_COUNTERS)));
        };

        // The time between undated dumps is unknown, so no rate may be taken from it.
        for counted in &mut ports {
            counted.recent.is_timed = false;
        }
        self.count_unanswered(&ports);

        let cases = blame::cases(view, &ports, &std::mem::take(&mut self.unanswered));
        Some(Ok(judgement(view, &ports, cases)))
    }
}

impl RisingErrors {
    fn count_unanswered(&mut self, ports: &[Counted]) {
        let before = std::mem::take(&mut self.unanswered);

        for Counted { port, latest, .. } in ports {
            if latest.received_packets == Some(0.0) {
                let earlier = before.get(port).copied().unwrap_or(0.0);
                self.unanswered
                    .insert(*port, earlier + latest.faults(Fault::TimedOut));
            }
        }
    }

    /// Returns the keys of the cases whose trouble is now laid at another port's door.
    fn replace_previous(&mut self, view: &View, cases: &[Case]) -> Vec<String> {
        let mut current = Vec::new();
        for case in cases {
            current.push(Blamed {
                key: case.key(view.topology),
                trouble: case.trouble,
                involved: case.involved().map(|end| end.port).collect(),
            });
        }

        let mut withdrawn = Vec::new();
        for old in &self.previous {
            let is_kept = current.iter().any(|new| new.key == old.key);
            let is_replaced = current
                .iter()
                .any(|new| new.trouble == old.trouble && old.involved.is_subset(&new.involved));

            if is_replaced && !is_kept {
                withdrawn.push(old.key.clone());
            }
        }

        self.previous = current;
        withdrawn
    }
}
