//! One collector on a thread of its own, so that a stuck one holds up nothing else.

use crate::announcer::{Announcer, Warn};
use fabtop_model::{Collector, Frame, Layout, Problem, time};
use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A feed is late when its reading is older than this many intervals, and [`LATE_MARGIN`] more.
const LATE_INTERVALS: u32 = 3;
const LATE_MARGIN: Duration = Duration::from_secs(2);

/// When a live collector is read.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The time from one reading to the next.
    pub interval: Duration,
    /// It is cheap to read, so [`Feed::refresh`] reads it too.
    pub on_demand: bool,
}

/// How a feed is doing.
#[derive(Clone, Debug, PartialEq)]
pub struct FeedStatus {
    /// The feed's name.
    pub name: &'static str,
    /// Its readings come on time and have values.
    pub is_up: bool,
    /// It goes on reading, which stored input does not.
    pub is_live: bool,
    /// The time since its last reading began.
    pub age: Duration,
    /// The time since its last reading that was not blank began.
    pub values_age: Duration,
    /// How long that reading took.
    pub read_time: Duration,
    /// How many values that reading lacks.
    pub unread_values: usize,
    /// How many times a problem has appeared.
    pub problems_total: usize,
}

struct State {
    frame: Arc<Frame>,
    readings: u64,
    /// When the last reading began.
    began: Instant,
    /// When the last reading that was not blank began.
    values_began: Instant,
    read_time: Duration,
    /// The problems from opening files, which no reading can end.
    lasting_problems: Vec<Problem>,
    /// The problems of the last reading.
    current_problems: Vec<Problem>,
    problems_total: usize,
    is_wanted: bool,
    is_stopped: bool,
    /// Its thread has let go of the collector.
    has_ended: bool,
}

impl State {
    fn set_problems(&mut self, problems: Vec<Problem>) {
        let known: HashSet<&Problem> = self.current_problems.iter().collect();
        let current: HashSet<&Problem> = problems.iter().collect();

        self.problems_total += current.difference(&known).count();
        self.current_problems = problems;
    }
}

/// What a feed shares with its thread.
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `is_ready` holds or the time is up.
    fn wait(&self, timeout: Duration, is_ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let (state, _) = self
            .changed
            .wait_timeout_while(self.lock(), timeout, |state| !is_ready(state))
            .unwrap_or_else(PoisonError::into_inner);

        state
    }
}

/// The last reading of one input, and its status. Dropping it ends its thread.
pub struct Feed {
    name: &'static str,
    /// It is `None` for stored input, which never ages.
    pace: Option<Pace>,
    shared: Arc<Shared>,
}

impl Feed {
    /// A feed of stored input, which gives this frame and these problems for ever.
    pub fn stored(name: &'static str, frame: Frame, problems: Vec<Problem>) -> Feed {
        Feed::new(name, None, frame, problems)
    }

    /// Starts reading a live collector. Until its first reading, the frame has only a topology.
    ///
    /// `file_problems` stay for ever. The collector's are printed with `warn` as they appear.
    pub fn live(
        name: &'static str,
        collector: Box<dyn Collector>,
        pace: Pace,
        file_problems: Vec<Problem>,
        warn: Warn,
    ) -> std::io::Result<Feed> {
        let frame = Frame::empty(Layout::new(collector.topology(), []), time::now());
        let feed = Feed::new(name, Some(pace), frame, file_problems);

        let reader = Reader {
            name,
            collector,
            interval: pace.interval,
            shared: feed.shared.clone(),
            announcer: Announcer::default(),
            warn,
        };
        let thread = std::thread::Builder::new().name(format!("feed-{name}"));
        let shared = feed.shared.clone();
        thread.spawn(move || {
            reader.run();

            shared.lock().has_ended = true;
            shared.changed.notify_all();
        })?;

        Ok(feed)
    }

    fn new(name: &'static str, pace: Option<Pace>, frame: Frame, problems: Vec<Problem>) -> Feed {
        let state = Mutex::new(State {
            frame: Arc::new(frame),
            readings: 0,
            began: Instant::now(),
            values_began: Instant::now(),
            read_time: Duration::ZERO,
            problems_total: problems.len(),
            lasting_problems: problems,
            current_problems: Vec::new(),
            is_wanted: false,
            is_stopped: false,
            has_ended: pace.is_none(),
        });
        let changed = Condvar::new();
        let shared = Arc::new(Shared { state, changed });

        Feed { name, pace, shared }
    }

    /// The last reading. It is the same `Arc` until there is a new one.
    pub fn latest(&self) -> Arc<Frame> {
        self.shared.lock().frame.clone()
    }

    /// How many readings it has taken, once that is more than `known` or the time is up.
    ///
    /// A feed of stored input takes none, and is not waited for.
    pub fn wait_for_reading(&self, known: u64, timeout: Duration) -> u64 {
        let is_ready = |state: &State| self.pace.is_none() || state.readings > known;
        self.shared.wait(timeout, is_ready).readings
    }

    /// Has a feed that is read on demand take a reading now, and waits for it at most this long.
    pub fn refresh(&self, timeout: Duration) {
        if !self.pace.is_some_and(|pace| pace.on_demand) {
            return;
        }

        let asked = Instant::now();
        self.shared.lock().is_wanted = true;
        self.shared.changed.notify_all();

        drop(self.shared.wait(timeout, |state| state.began >= asked));
    }

    /// Ends its thread, and waits at most this long for the collector to have closed its devices.
    pub fn stop(&self, timeout: Duration) {
        self.shared.lock().is_stopped = true;
        self.shared.changed.notify_all();

        drop(self.shared.wait(timeout, |state| state.has_ended));
    }

    /// All that is wrong with the input now.
    pub fn problems(&self) -> Vec<Problem> {
        let state = self.shared.lock();
        [&state.lasting_problems[..], &state.current_problems].concat()
    }

    /// How it is doing now.
    pub fn status(&self) -> FeedStatus {
        let state = self.shared.lock();
        let age = state.began.elapsed();

        let is_late = self.pace.is_some_and(|pace| {
            let usual_gap = pace.interval.max(state.read_time);
            age >= LATE_INTERVALS * usual_gap + LATE_MARGIN
        });

        let present = &state.frame.present;
        let unread_values = present.iter().filter(|&&was_read| !was_read).count();
        let is_blank = unread_values > 0 && unread_values == present.len();

        FeedStatus {
            name: self.name,
            is_up: !is_late && !is_blank,
            is_live: self.pace.is_some(),
            age,
            values_age: state.values_began.elapsed(),
            read_time: state.read_time,
            unread_values,
            problems_total: state.problems_total,
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.stop(Duration::ZERO);
    }
}

/// The thread of a live feed.
struct Reader {
    name: &'static str,
    collector: Box<dyn Collector>,
    interval: Duration,
    shared: Arc<Shared>,
    announcer: Announcer,
    warn: Warn,
}

impl Reader {
    fn run(mut self) {
        let started = Instant::now();

        loop {
            let has_more = self.read();
            if !has_more {
                tracing::info!(source = self.name, "the source has ended");
                return;
            }

            // Deadlines are whole intervals from the start, so that they do not drift.
            let into_interval = started.elapsed().as_nanos() % self.interval.as_nanos();
            let until_next = self.interval - Duration::from_nanos(into_interval as u64);

            let is_called = |state: &State| state.is_wanted || state.is_stopped;
            let mut state = self.shared.wait(until_next, is_called);
            if state.is_stopped {
                return;
            }
            state.is_wanted = false;
        }
    }

    /// Takes and publishes one reading. Returns false if the collector has no more.
    fn read(&mut self) -> bool {
        let mut frame = Frame::default();
        let mut problems = Vec::new();

        let began = Instant::now();
        let has_more = self.collector.read(&mut frame, &mut problems);
        let read_time = began.elapsed();

        if read_time > self.interval {
            tracing::info!(source = self.name, ?read_time, "a reading was slow");
        }
        for line in self.announcer.update(&problems, began) {
            (self.warn)(&line);
        }

        let mut state = self.shared.lock();
        state.set_problems(problems);
        if has_more {
            if frame.present.is_empty() || frame.present.contains(&true) {
                state.values_began = began;
            }
            state.frame = Arc::new(frame);
            state.readings += 1;
            state.began = began;
            state.read_time = read_time;
        }
        drop(state);

        self.shared.changed.notify_all();
        has_more
    }
}

#[cfg(test)]
mod tests;
