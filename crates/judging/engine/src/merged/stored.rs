//! Stored inputs on one timeline.
//!
//! An input that ends stays in view, with its last values, until another of the same fabric or host
//! takes over. The nodes of a job end at different times, and none of them has left the fabric.

use super::track::{State, Track};
use super::viewpoints::{Viewpoints, is_of_fabric};
use crate::Combiner;
use fabtop_model::{Collector, Frame, Nanos, Problem, Topology, Window};
use std::cmp::Reverse;
use std::sync::Arc;

/// Whose word counts where inputs disagree about the topology. The first is the strongest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    RecordingOfFabric,
    Undated,
    RecordingOfHost,
}

pub(super) struct Timeline {
    tracks: Vec<Track>,
    combiner: Combiner,
    /// How far the inputs' clocks may differ.
    skew: Nanos,
    /// The topology of the last frame, or `None` before the first.
    topology: Option<Arc<Topology>>,
    /// What went wrong in reading ahead, for the first `read` to report.
    early_problems: Vec<Problem>,
}

impl Timeline {
    pub fn new(
        files: Option<Box<dyn Collector>>,
        recordings: Vec<Box<dyn Collector>>,
        combiner: Combiner,
        skew: Nanos,
    ) -> Timeline {
        let mut early_problems = Vec::new();
        let mut tracks = Vec::new();

        if let Some(files) = files {
            let mut track = Track::new(files, &mut early_problems);
            track.is_undated = true;
            tracks.push(track);
        }
        for recording in recordings {
            tracks.push(Track::new(recording, &mut early_problems));
        }
        tracks.sort_by_cached_key(precedence);

        Timeline {
            tracks,
            combiner,
            skew,
            topology: None,
            early_problems,
        }
    }

    /// Moves on every input whose next reading is of about the same moment as the earliest.
    ///
    /// Returns the time of that earliest reading, or `None` at the end.
    fn advance(&mut self, problems: &mut Vec<Problem>) -> Option<Nanos> {
        let unfinished = self
            .tracks
            .iter()
            .filter(|track| track.next_time().is_some());
        let leader = unfinished.min_by_key(|track| track.next_time())?;
        let earliest = leader.next_time()?;

        // A reading belongs to the nearest moment, however far it is off the others'.
        let half_interval = leader.pace().unwrap_or(0) / 2;
        let within_skew = earliest.saturating_add(self.skew);
        let nearest = earliest.saturating_add(self.skew.max(half_interval));

        let mut latest = within_skew;
        let mut continuing = Vec::new();

        for track in &mut self.tracks {
            if track.state == State::Waiting {
                if track.is_due_by(within_skew) {
                    track.advance(problems);
                }
            } else if track.is_due_by(nearest) {
                track.advance(problems);
                latest = latest.max(track.current.time);
                continuing.push(track);
            }
        }

        // Readings that the clocks cannot tell apart are one moment. A lone input has one clock.
        if continuing.len() > 1 {
            for track in continuing {
                while track.is_due_by(latest) {
                    track.advance(problems);
                }
            }
        }

        Some(earliest)
    }

    /// Notes which inputs have fallen silent, and which of those another has taken over from.
    fn retire(&mut self, now: Nanos, running_before: usize) {
        let mut has_changed = self.running() != running_before;

        for track in &mut self.tracks {
            if track.state == State::Running && track.is_silent_at(now) {
                track.state = State::Idle;
                has_changed = true;
            }
        }

        if has_changed {
            for index in self.replaced_tracks() {
                tracing::info!(time = now, "a later recording takes over from an earlier");
                self.tracks[index].state = State::Replaced;
            }
        }
    }

    fn running(&self) -> usize {
        let states = self.tracks.iter().map(|track| track.state);
        states.filter(|&state| state == State::Running).count()
    }

    /// The indices of the idle inputs whose fabric or host a running recording watches.
    fn replaced_tracks(&self) -> Vec<usize> {
        let mut watched = Viewpoints::default();
        for track in &self.tracks {
            if track.state == State::Running && !track.is_undated {
                watched.add(&track.current.layout.topology);
            }
        }

        let mut replaced = Vec::new();
        for (index, track) in self.tracks.iter().enumerate() {
            if track.state == State::Idle && watched.include(&track.current.layout.topology) {
                replaced.push(index);
            }
        }
        replaced
    }

    /// A probe that was given must not go unjudged in silence.
    fn outdated_probe(&self) -> Option<Problem> {
        let was_given = self
            .tracks
            .iter()
            .any(|track| track.final_topology.probe.is_some());
        let is_in_view = self.topology.as_ref()?.probe.is_some();
        let message = "is not judged, since later readings take over; give its recording alone, or end at it with --until";

        (was_given && !is_in_view).then(|| Problem::new("the probe", message))
    }

    /// The topology at the end, as far as that can be told without reading everything.
    ///
    /// Of the recordings of one fabric or host, it takes the one that begins last.
    fn final_topology(&self) -> Arc<Topology> {
        let mut latest_first: Vec<usize> = (0..self.tracks.len()).collect();
        latest_first.sort_by_key(|&index| Reverse(self.tracks[index].next_time()));

        let mut watched = Viewpoints::default();
        let mut chosen = Vec::new();

        for index in latest_first {
            let track = &self.tracks[index];

            if track.is_undated {
                chosen.push(index);
            } else if !watched.include(&track.final_topology) {
                watched.add(&track.final_topology);
                chosen.push(index);
            }
        }
        chosen.sort();

        let topology_of = |&index: &usize| &*self.tracks[index].final_topology;
        self.combiner.topology(chosen.iter().map(topology_of))
    }
}

fn precedence(track: &Track) -> Precedence {
    if track.is_undated {
        Precedence::Undated
    } else if is_of_fabric(&track.final_topology) {
        Precedence::RecordingOfFabric
    } else {
        Precedence::RecordingOfHost
    }
}

impl Collector for Timeline {
    fn topology(&self) -> Arc<Topology> {
        match &self.topology {
            Some(topology) => topology.clone(),
            None => self.final_topology(),
        }
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        problems.append(&mut self.early_problems);

        let running_before = self.running();
        let Some(now) = self.advance(problems) else {
            problems.extend(self.outdated_probe());
            return false;
        };
        self.retire(now, running_before);

        let shown = self.tracks.iter().filter(|track| track.is_shown());
        let frames: Vec<&Frame> = shown.map(|track| &track.current).collect();
        self.combiner.combine(&frames, frame);

        self.topology = Some(frame.layout.topology.clone());
        true
    }

    fn differences(&mut self) -> Option<Window> {
        let mut tracks = self.tracks.iter_mut();
        tracks.find_map(|track| track.collector.differences())
    }
}
