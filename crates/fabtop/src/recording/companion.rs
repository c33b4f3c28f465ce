//! The work around a job that is done outside the wrapper's process: sampling and summing up.

use super::session::{RecordingArgs, Session};
use super::summary;
use crate::input::OpenOptions;
use crate::output::{STATUS_FAILED, warn};
use crate::pacing::{self, Clock};
use anyhow::{Context, Result};
use fabtop_devices::Selection;
use fabtop_devices::apps::{self, Segment};
use fabtop_job::{JobTimes, Tether};
use fabtop_model::{Frame, Nanos, time};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Once};
use std::thread;
use std::time::{Duration, Instant};

/// How often the segments of ended processes are removed after the recording has failed.
const TIDY_INTERVAL: Duration = Duration::from_secs(1);

/// What the wrapper asks of a companion.
#[derive(Deserialize, Serialize)]
pub enum Task {
    /// Records this host, with the segments that are kept under this word.
    Sample { keeper: String },
    /// Prints the summary of what was recorded since then, for a job that took this long.
    SumUp { since: Nanos, seconds: f64 },
}

impl Task {
    /// The summary of a job with these times.
    pub fn sum_up(times: JobTimes) -> Task {
        Task::SumUp {
            since: times.joined,
            seconds: time::seconds(times.started, times.ended),
        }
    }

    /// The task as a companion is given it.
    pub fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// Does this companion's task, and returns the exit status.
pub fn run(tether: Tether, args: &RecordingArgs) -> Result<u8> {
    let task = serde_json::from_str(&tether.task);

    match task.context("FABTOP_COMPANION is for fabtop's own use; unset it")? {
        Task::Sample { keeper } => sample_and_tidy(Arc::new(tether), args, keeper.leak()),
        Task::SumUp { since, seconds } => {
            summary::print(&args.output, since, seconds).context("no summary")?;
            Ok(0)
        }
    }
}

fn sample_and_tidy(tether: Arc<Tether>, args: &RecordingArgs, keeper: &'static str) -> Result<u8> {
    let sampler = thread::current();
    let listener = tether.clone();
    let listening = thread::Builder::new().spawn(move || {
        listener.wait_for_end();
        pacing::stop(&sampler);
    });
    listening.context("cannot start the recorder; the command runs unrecorded")?;

    let readiness = Once::new();
    let report_ready = || readiness.call_once(|| tether.report_ready());
    let selection = args.input.selection();
    let mut status = 0;

    if let Err(error) = sample(args, keeper, report_ready) {
        warn(format_args!("{error:#}; the command goes on unrecorded"));
        status = STATUS_FAILED;
        report_ready();

        while pacing::sleep_until(Instant::now() + TIDY_INTERVAL) {
            remove_kept_segments(&selection, keeper, |segment| !segment.live);
        }
    }

    // A wrapper that was killed cannot do this itself.
    remove_kept_segments(&selection, keeper, |_| true);
    Ok(status)
}

/// Records until it is stopped, and then once more. It reports ready after the first reading.
fn sample(args: &RecordingArgs, keeper: &'static str, report_ready: impl Fn()) -> Result<()> {
    let mut input = args.input.open(OpenOptions {
        endless: true,
        patient: true,
        keeper: Some(keeper),
        ..args.open_options()
    })?;
    let mut session = Session::start(args, &mut input)?;

    let mut clock = Clock::new(args.interval, None).aligned();
    let mut frame = Frame::default();

    while clock.tick() {
        if input.read(&mut frame) {
            session.push(&frame)?;
        }
        report_ready();
    }

    // Processes that came and went since the last reading are only found by looking again.
    input.source().conclude();
    if input.read(&mut frame) {
        session.push(&frame)?;
    }

    session.finish(clock.missed)?;
    Ok(())
}

/// Removes the chosen ones of the segments that were to be kept under this word.
pub fn remove_kept_segments(selection: &Selection, keeper: &str, is_chosen: fn(&Segment) -> bool) {
    for segment in apps::segments(selection, &mut Vec::new()) {
        if segment.keeper == keeper && is_chosen(&segment) {
            segment.remove();
        }
    }
}
