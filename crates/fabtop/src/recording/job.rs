//! Recording around a job's command.
//!
//! Whatever goes wrong with the recording, the command runs, and its exit status is fabtop's.

use super::session::{RecordingArgs, Session};
use super::summary;
use crate::input::OpenOptions;
use crate::output::warn;
use crate::pacing::{self, Clock};
use anyhow::Result;
use fabtop_devices::Selection;
use fabtop_job::{Launch, LaunchEnvironment};
use fabtop_model::Frame;
use std::process::Command;
use std::sync::mpsc::{self, Sender};

/// Tells the counters' library to leave a process's segment behind for the last reading.
const KEEP_VARIABLE: &str = "FABTOP_COUNTERS_KEEP";

/// How one rank's part of the job went.
struct Outcome {
    status: u8,
    recording_failed: bool,
}

/// Runs the command as one rank of its launch, and returns its exit status.
pub fn wrap(mut command: Command, args: &RecordingArgs) -> u8 {
    let environment = LaunchEnvironment::detect();
    let keeper: &'static str = environment.token.clone().leak();
    let selection = args.input.selection();

    let launch = match Launch::join(&args.output, environment, &selection.host) {
        Ok(launch) => launch,
        Err(error) => {
            let folder = args.output.display();
            warn(format_args!(
                "cannot record in {folder}: {error}; the command runs unrecorded"
            ));
            return run(&mut command);
        }
    };
    command.env(KEEP_VARIABLE, keeper);

    let outcome = if launch.is_sampler() {
        let outcome = run_and_sample(&mut command, &launch, args, keeper);
        remove_kept_segments(&selection, keeper);
        outcome
    } else {
        Outcome {
            status: run(&mut command),
            recording_failed: false,
        }
    };

    let is_last_rank = launch.leave().unwrap_or(false);
    if is_last_rank
        && !outcome.recording_failed
        && let Err(error) = summary::print(&args.output)
    {
        warn(format_args!("no summary: {error:#}"));
    }

    outcome.status
}

fn run(command: &mut Command) -> u8 {
    fabtop_job::run_command(command).unwrap_or_else(|error| {
        warn(&error);
        error.status()
    })
}

/// Runs the command, while another thread samples this host.
fn run_and_sample(
    command: &mut Command,
    launch: &Launch,
    args: &RecordingArgs,
    keeper: &'static str,
) -> Outcome {
    std::thread::scope(|scope| {
        let (ready, first_reading) = mpsc::channel();
        let sampler = scope.spawn(move || {
            let result = sample(args, keeper, ready);
            if let Err(error) = &result {
                warn(format_args!("{error:#}; the command goes on unrecorded"));
            }
            result
        });

        // A sampler that fails drops its end of the channel, which also ends this wait.
        let _ = first_reading.recv();
        let status = run(command);

        // A rank that failed must not linger, since its launcher ends the job only on seeing that.
        if status == 0 {
            launch.wait_for_local_ranks();
        }

        pacing::stop(sampler.thread());
        let result = sampler.join();

        Outcome {
            status,
            recording_failed: !matches!(result, Ok(Ok(()))),
        }
    })
}

/// Records until it is stopped, and then once more. It tells `ready` of the first reading.
fn sample(args: &RecordingArgs, keeper: &'static str, ready: Sender<()>) -> Result<()> {
    let mut input = args.input.open(OpenOptions {
        endless: true,
        patient: true,
        keeper: Some(keeper),
        ..args.open_options()
    })?;
    let mut session = Session::start(args, &mut input)?;

    let mut clock = Clock::new(args.interval, None).aligned();
    let mut frame = Frame::default();
    let mut ready = Some(ready);

    while clock.tick() {
        if input.read(&mut frame) {
            session.push(&frame)?;
        }
        if let Some(ready) = ready.take() {
            let _ = ready.send(());
        }
    }

    // Processes that came and went since the last reading are only found by looking again.
    input.source().conclude();
    if input.read(&mut frame) {
        session.push(&frame)?;
    }

    session.finish(clock.missed)?;
    Ok(())
}

fn remove_kept_segments(selection: &Selection, keeper: &str) {
    for segment in fabtop_devices::apps::segments(selection, &mut Vec::new()) {
        if segment.keeper == keeper && !segment.live {
            let outcome = std::fs::remove_file(&segment.path);
            tracing::debug!(path = ?segment.path, ?outcome, "removing a kept segment");
        }
    }
}
