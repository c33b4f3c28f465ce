//! Roots of congestion, window by window, gathered into episodes.

mod loads;
mod roots;
mod tree;
mod wording;

use crate::Options;
use crate::slowdown::{Pace, Progress};
use fabtop_model::text::{count, duration, listed, percent, printable};
use fabtop_model::{Episode, Finding, Nanos, PortRef, Span, Window};
use loads::Loads;
use roots::Cause;
use std::collections::BTreeMap;
use tree::Case;

/// Past this many, the shortest of a root's episodes makes room.
const MOST_EPISODES: usize = 100;

struct History {
    /// The window in which it was worst.
    worst: Case,
    episodes: Vec<Episode>,
    progress: Progress,
}

#[derive(Default)]
pub struct Congestion {
    loads: Loads,
    roots: BTreeMap<(bool, PortRef), History>,
    pub saw_stalls: bool,
    /// The most stalled ports in one window that led to no root.
    unexplained: usize,
}

impl Congestion {
    pub fn push(&mut self, window: &Window, options: &Options, pace: &Pace) {
        self.loads.fill(window, options);
        self.saw_stalls |= self.loads.any_known;
        if self.loads.stalled.is_empty() {
            return;
        }
        let (cases, unexplained) = tree::cases(&self.loads, window, roots::find(&self.loads));
        self.unexplained = self.unexplained.max(unexplained);
        for case in cases {
            let episode = Episode {
                span: Span {
                    start: window.start,
                    end: window.end,
                },
                peak_stall: case.peak_stall,
                victims: case.victims.len(),
            };
            let key = (
                case.root.cause == Cause::Deadlock,
                case.topology.reference(case.root.port),
            );
            let history = self.roots.entry(key).or_insert_with(|| History {
                worst: case.clone(),
                episodes: Vec::new(),
                progress: Progress::default(),
            });
            history.progress.add(&pace.latest);
            match history
                .episodes
                .last_mut()
                .filter(|last| last.span.end == window.start)
            {
                Some(last) => {
                    *last = Episode {
                        span: Span {
                            end: window.end,
                            ..last.span
                        },
                        peak_stall: last.peak_stall.max(episode.peak_stall),
                        victims: last.victims.max(episode.victims),
                    }
                }
                None => history.episodes.push(episode),
            }
            if history.episodes.len() > MOST_EPISODES {
                let shortest = (0..MOST_EPISODES).min_by_key(|&at| {
                    history.episodes[at].span.end - history.episodes[at].span.start
                });
                history.episodes.remove(shortest.unwrap_or(0));
            }
            if (case.root.confidence, case.weight)
                > (history.worst.root.confidence, history.worst.weight)
            {
                history.worst = case;
            }
        }
    }

    pub fn forget_before(&mut self, time: Nanos) {
        self.unexplained = 0;
        self.roots.retain(|_, history| {
            history.episodes.retain(|episode| episode.span.end >= time);
            !history.episodes.is_empty()
        });
    }

    pub fn findings(
        &self,
        options: &Options,
        pace: &Pace,
        notes: &mut Vec<String>,
    ) -> Vec<Finding> {
        notes.extend((self.unexplained > 0).then(|| {
            format!(
                "The stalls of {} lead to no root that could be seen.",
                count(self.unexplained, "port")
            )
        }));
        notes.extend(self.loads.tickless.then(|| {
            "Some ports waited, but their rate and so their tick is unknown; add the topology, or give --tick."
                .into()
        }));
        let mut histories: Vec<&History> = self.roots.values().collect();
        histories.sort_by(|a, b| b.worst.weight.total_cmp(&a.worst.weight));
        let describe = |(rank, history): (usize, &History)| {
            let mut finding = wording::finding(&history.worst, options, rank);
            let seconds: f64 = history
                .episodes
                .iter()
                .map(|episode| episode.span.seconds())
                .sum();
            let slowed = pace.slowed(&history.progress);
            if !slowed.is_empty() {
                let changes = slowed.iter().map(|one| {
                    format!(
                        "{} to {}",
                        printable(&one.name),
                        percent(one.per_second_during / one.per_second_otherwise)
                    )
                });
                finding.details.push(format!(
                    "In those {}, application counters slowed (a correlation only): {}.",
                    duration(seconds),
                    listed(changes, 4)
                ));
            }
            let weight = finding.weight * seconds;
            Finding {
                episodes: history.episodes.clone(),
                ..finding
            }
            .with("slowed_counters", slowed)
            .weighing(weight)
        };
        histories.into_iter().enumerate().map(describe).collect()
    }
}
