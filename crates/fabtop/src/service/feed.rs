//! One source on a thread of its own, so that a stuck one holds up nothing else.

use crate::input::Input;
use crate::monitor::lock;
use crate::pacing::Clock;
use fabtop_model::{Frame, Layout};
use fabtop_prometheus::{Text, label};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

/// How long a scrape waits for a fresh reading before it takes the last one.
const DEADLINE: Duration = Duration::from_millis(500);

struct State {
    frame: Arc<Frame>,
    /// When the last reading began, and how long it took.
    began: Instant,
    took: Duration,
    problems: usize,
    wanted: bool,
}

pub struct Feed {
    name: &'static str,
    /// Read afresh for each scrape, and not only at each interval.
    on_demand: bool,
    /// `None` for stored input, which never ages.
    interval: Option<Duration>,
    state: Mutex<State>,
    changed: Condvar,
}

impl Feed {
    /// `frame` is what is served until the first reading.
    pub fn start(
        name: &'static str,
        mut input: Input,
        frame: Option<Frame>,
        interval: Duration,
    ) -> Arc<Feed> {
        let frame = Arc::new(frame.unwrap_or_else(|| {
            Frame::empty(Layout::new(input.topology(), []), fabtop_model::time::now())
        }));
        let state = Mutex::new(State {
            frame,
            began: Instant::now(),
            took: Duration::ZERO,
            problems: input.problems.list.len(),
            wanted: false,
        });
        let feed = Arc::new(Feed {
            name,
            on_demand: name == "local",
            interval: input.live.then_some(interval),
            state,
            changed: Condvar::new(),
        });
        let (theirs, mut clock) = (feed.clone(), Clock::new(interval, None));
        let keep_reading = move || {
            while theirs.interval.is_some() {
                let (mut frame, mut problems, began) =
                    (Frame::default(), Vec::new(), Instant::now());
                input.source().read(&mut frame, &mut problems);
                let count = problems.len();
                input.problems.extend(problems);
                let mut state = lock(&theirs.state);
                (state.frame, state.began, state.took, state.problems) = (
                    Arc::new(frame),
                    began,
                    began.elapsed(),
                    state.problems + count,
                );
                theirs.changed.notify_all();
                drop(
                    theirs
                        .changed
                        .wait_timeout_while(state, clock.until_next(), |state| {
                            !std::mem::take(&mut state.wanted)
                        }),
                );
            }
        };
        std::thread::spawn(keep_reading);
        feed
    }

    pub fn latest(&self) -> Arc<Frame> {
        lock(&self.state).frame.clone()
    }

    pub fn freshen(&self) {
        if self.on_demand {
            let (asked, mut state) = (Instant::now(), lock(&self.state));
            state.wanted = true;
            self.changed.notify_all();
            drop(
                self.changed
                    .wait_timeout_while(state, DEADLINE, |state| state.began < asked),
            );
        }
    }
}

pub fn report(feeds: &[Arc<Feed>], text: &mut Text) {
    let mut family = |name, help, figure: &dyn Fn(&Feed, &State) -> f64| {
        text.family(
            (name, help),
            feeds
                .iter()
                .map(|feed| (label("source", feed.name), figure(feed, &lock(&feed.state)))),
        )
    };
    let on_time = |feed: &Feed, state: &State| {
        feed.interval.is_none_or(|interval| {
            state.began.elapsed() < 3 * interval.max(state.took) + Duration::from_secs(2)
        })
    };
    family(
        "source_up",
        "Whether the source's readings come on time and have values.",
        &|feed, state| {
            (on_time(feed, state)
                && (state.frame.present.is_empty() || state.frame.present.contains(&true)))
            .into()
        },
    );
    family(
        "source_age_seconds",
        "The age of the reading that is served.",
        &|_, state| state.began.elapsed().as_secs_f64(),
    );
    family(
        "source_read_seconds",
        "How long that reading took.",
        &|_, state| state.took.as_secs_f64(),
    );
    family(
        "source_unread_values",
        "Counters that could not be read in it.",
        &|_, state| {
            state
                .frame
                .present
                .iter()
                .filter(|&&present| !present)
                .count() as f64
        },
    );
    family(
        "source_problems_total",
        "Problems reported so far.",
        &|_, state| state.problems as f64,
    );
}
