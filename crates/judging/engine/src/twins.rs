//! One story for a finding that two definitions of a check detect, such as totals and rises.

use fabtop_model::{Event, EventKind, FindingState, Severity};
use std::collections::BTreeMap;

/// The latest event of each runner that holds a finding, by the runner's place in the registry.
type Holders = BTreeMap<usize, Event>;

/// The holders of each finding that has not cleared, by its id.
#[derive(Default)]
pub(crate) struct Twins(BTreeMap<String, Holders>);

/// What makes a difference to those who follow a finding.
#[derive(PartialEq)]
struct Standing {
    runner: usize,
    severity: Severity,
    state: FindingState,
}

impl Twins {
    /// A finding opens with its first holder and clears with its last. Between, it only changes.
    pub fn merge(&mut self, runner: usize, event: Event) -> Option<Event> {
        let Some(id) = event.finding.as_deref().map(|finding| finding.id.clone()) else {
            return Some(event);
        };
        let holders = self.0.entry(id.clone()).or_default();
        let before = gravest(holders);

        if event.kind == EventKind::FindingCleared {
            holders.remove(&runner);
        } else {
            holders.insert(runner, event.clone());
        }

        let Some(after) = gravest(holders) else {
            self.0.remove(&id);
            return Some(event);
        };

        match before {
            None => Some(event),
            Some(before) if before == after => None,
            Some(_) => Some(Event {
                time: event.time,
                kind: EventKind::FindingChanged,
                ..holders[&after.runner].clone()
            }),
        }
    }
}

/// The one that a report shows: the worst, and of equals the later definition's.
fn gravest(holders: &Holders) -> Option<Standing> {
    let standings = holders.iter().filter_map(|(&runner, event)| {
        let finding = event.finding.as_deref()?;

        Some(Standing {
            runner,
            severity: finding.severity,
            state: finding.state,
        })
    });

    standings.max_by_key(|standing| (standing.severity, standing.runner))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{event, finding};
    use EventKind::{FindingChanged, FindingCleared, FindingOpened};

    const TOTALS: usize = 0;
    const RISES: usize = 1;

    fn told(events: [(usize, EventKind); 4]) -> Vec<EventKind> {
        let mut twins = Twins::default();
        let merged = events.into_iter().filter_map(|(runner, kind)| {
            twins.merge(runner, event(kind, finding("link-errors", Vec::new())))
        });

        merged.map(|event| event.kind).collect()
    }

    #[test]
    fn a_finding_opens_once_and_clears_only_when_no_definition_has_it() {
        let kinds = told([
            (TOTALS, FindingOpened),
            (RISES, FindingOpened),
            (RISES, FindingCleared),
            (TOTALS, FindingCleared),
        ]);

        assert_eq!(
            kinds,
            [
                FindingOpened,
                FindingChanged,
                FindingChanged,
                FindingCleared
            ]
        );
    }

    #[test]
    fn the_twin_that_no_report_shows_comes_and_goes_in_silence() {
        let kinds = told([
            (RISES, FindingOpened),
            (TOTALS, FindingOpened),
            (TOTALS, FindingCleared),
            (RISES, FindingCleared),
        ]);

        assert_eq!(kinds, [FindingOpened, FindingCleared]);
    }
}
