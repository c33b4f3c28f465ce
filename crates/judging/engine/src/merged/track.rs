//! One stored input's position on the timeline.

use fabtop_model::{Collector, Frame, Layout, Nanos, Problem, Topology};
use std::sync::Arc;

/// An input that is silent for more than this many of its intervals had stopped recording.
const MAX_SILENT_INTERVALS: Nanos = 3;

/// How an input stands to the present moment of the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Its first reading is still to come.
    Waiting,
    /// It covers the moment.
    Running,
    /// It has ended or paused, and its last reading is still the newest of what it watched.
    Idle,
    /// It has ended or paused, and another input has taken over.
    Replaced,
}

pub(super) struct Track {
    pub collector: Box<dyn Collector>,
    /// Its topology says nothing of time, and so applies throughout.
    pub is_undated: bool,
    /// What the collector gave before anything was read, which is the last topology that it has.
    pub final_topology: Arc<Topology>,
    pub state: State,
    /// Its latest reading, which is empty while it waits.
    pub current: Frame,
    upcoming: Option<Frame>,
    /// The time between its last two readings.
    interval: Option<Nanos>,
}

impl Track {
    /// Reads ahead to the collector's first reading.
    pub fn new(mut collector: Box<dyn Collector>, problems: &mut Vec<Problem>) -> Track {
        let final_topology = collector.topology();

        let mut first = Frame::default();
        let has_readings = collector.read(&mut first, problems);
        let layout = if has_readings {
            first.layout.clone()
        } else {
            Layout::new(final_topology.clone(), [])
        };

        Track {
            collector,
            is_undated: !has_readings,
            final_topology,
            state: State::Waiting,
            current: Frame::empty(layout, 0),
            upcoming: has_readings.then_some(first),
            interval: None,
        }
    }

    /// The time of its next reading, or `None` at its end.
    pub fn next_time(&self) -> Option<Nanos> {
        Some(self.upcoming.as_ref()?.time)
    }

    /// Whether it has a reading to come that is no later than `limit`.
    pub fn is_due_by(&self, limit: Nanos) -> bool {
        self.next_time().is_some_and(|time| time <= limit)
    }

    /// How often it was read about now, as far as that is known. A pause does not count.
    pub fn pace(&self) -> Option<Nanos> {
        if self.state == State::Waiting {
            return None;
        }

        let coming = self.next_time()?.saturating_sub(self.current.time);
        Some(coming.min(self.interval.unwrap_or(coming)))
    }

    /// Whether it had ended or paused by `now`.
    pub fn is_silent_at(&self, now: Nanos) -> bool {
        let silence = now.saturating_sub(self.current.time);

        match self.pace() {
            Some(pace) => silence > pace.saturating_mul(MAX_SILENT_INTERVALS),
            None => silence > 0,
        }
    }

    /// Whether its topology and its last values belong in the merged frame.
    pub fn is_shown(&self) -> bool {
        self.is_undated || matches!(self.state, State::Running | State::Idle)
    }

    /// Makes its next reading the current one.
    pub fn advance(&mut self, problems: &mut Vec<Problem>) {
        let Some(next) = self.upcoming.take() else {
            return;
        };

        if self.state != State::Waiting {
            self.interval = Some(next.time.saturating_sub(self.current.time));
        }
        self.state = State::Running;

        // The memory of the old frame takes the reading after the next.
        let mut spare = std::mem::replace(&mut self.current, next);
        let has_more = self.collector.read(&mut spare, problems);
        self.upcoming = has_more.then_some(spare);
    }
}
