//! Recording around a job's command.
//!
//! Whatever goes wrong with the recording, the command runs, and its exit status is fabtop's.

use super::companion::{Task, remove_kept_segments};
use super::session::RecordingArgs;
use crate::output::warn;
use fabtop_job::{Companion, Ending, Interruptions, JobTimes, Launch, LaunchEnvironment};
use fabtop_model::time;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

/// Tells the counters' library to leave a process's segment behind for the last reading.
const KEEP_VARIABLE: &str = "FABTOP_COUNTERS_KEEP";

/// Runs the command as one rank of its launch, and returns its exit status.
pub fn wrap(mut command: Command, args: &RecordingArgs) -> u8 {
    let selection = args.input.selection();
    let joined = time::now();

    let launch = match Launch::join(&args.output, LaunchEnvironment::detect(), &selection.host) {
        Ok(launch) => launch,
        Err(error) => {
            let folder = args.output.display();
            warn(format_args!(
                "cannot record in {folder}: {error}; the command runs unrecorded"
            ));
            return run(&mut command).imitate();
        }
    };
    command.env(KEEP_VARIABLE, launch.keeper());

    let sampler = start_sampler(&launch);
    let mut recording_failed = launch.is_sampler() && sampler.is_none();

    let started = time::now();
    let ending = run(&mut command);
    let times = JobTimes {
        joined,
        started,
        ended: time::now(),
    };

    let mut interruptions = Interruptions::default();
    if let Some(sampler) = sampler {
        // A rank that failed must not linger, since its launcher ends the job only on seeing that.
        if ending == Ending::Status(0) {
            launch.wait_for_local_ranks(&mut interruptions);
        }
        recording_failed = !has_succeeded(sampler.finish(&mut interruptions));
    }

    if launch.end_sampling() {
        remove_kept_segments(&selection, launch.keeper(), |_| true);
    }

    if let Ok(Some(times)) = launch.leave(times, &mut interruptions)
        && !recording_failed
    {
        let summary = Companion::start(&Task::sum_up(times).to_text());
        has_succeeded(summary.and_then(|summary| summary.finish(&mut interruptions)));
    }

    ending.imitate()
}

fn run(command: &mut Command) -> Ending {
    fabtop_job::run_command(command).unwrap_or_else(|error| {
        warn(&error);
        error.ending()
    })
}

/// Has this host sampled if that falls to this rank, and waits for the first reading.
fn start_sampler(launch: &Launch) -> Option<Companion> {
    if !launch.is_sampler() {
        return None;
    }

    let keeper = launch.keeper().to_owned();
    match Companion::start(&Task::Sample { keeper }.to_text()) {
        Ok(mut sampler) => {
            sampler.wait_until_ready();
            Some(sampler)
        }
        Err(error) => {
            warn(format_args!(
                "cannot start the recorder: {error}; the command runs unrecorded"
            ));
            None
        }
    }
}

/// Whether a companion did its task. This tells of the failures that it could not tell of itself.
fn has_succeeded(outcome: io::Result<ExitStatus>) -> bool {
    match &outcome {
        Ok(status) => {
            if let Some(signal) = status.signal() {
                warn(format_args!(
                    "signal {signal} killed the recorder, perhaps at one of the job's limits; \
                     what it had recorded can be read"
                ));
            }
        }
        Err(error) => warn(format_args!("no summary: {error}")),
    }

    outcome.is_ok_and(|status| status.success())
}
