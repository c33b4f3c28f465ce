//! `fabtop record` saves readings and events, for a while or around a job.

use crate::input::OpenOptions;
use crate::output;
use crate::pacing::{self, Clock};
use crate::recording::{self, RecordingArgs, Session};
use anyhow::{Result, bail};
use fabtop_job::Tether;
use fabtop_model::text::count;
use serde::Serialize;
use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

/// The flags of `fabtop record`.
#[derive(clap::Args)]
pub struct Args {
    /// Stop after this long [default: at Ctrl-C, or when the command ends]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, conflicts_with = "command")]
    duration: Option<Duration>,

    /// Print JSON when the recording ends
    #[arg(long, conflicts_with = "command")]
    json: bool,

    #[command(flatten)]
    recording: RecordingArgs,

    /// A command to run and to sum up
    #[arg(last = true, value_name = "COMMAND", help_heading = "Arguments")]
    command: Vec<OsString>,
}

/// The body of the JSON document.
#[derive(Serialize)]
struct Totals {
    readings: u64,
    missed_deadlines: u64,
}

/// Records, and returns the exit status, which around a job is that of its command.
pub fn run(args: Args) -> Result<u8> {
    let Some((program, arguments)) = args.command.split_first() else {
        record(&args)?;
        return Ok(0);
    };

    if let Some(tether) = Tether::take_up() {
        return recording::companion::run(tether?, &args.recording);
    }

    let mut command = Command::new(program);
    command.args(arguments);
    Ok(recording::job::wrap(command, &args.recording))
}

fn record(args: &Args) -> Result<()> {
    let recording = &args.recording;
    refuse_own_input(recording)?;

    let mut input = recording.input.open(OpenOptions {
        duration: args.duration,
        // Beside this node, the simulator must keep to real time.
        endless: recording.input.local,
        ..recording.open_options()
    })?;
    let mut session = Session::start(recording, &mut input)?;

    let mut clock = Clock::new(recording.interval, args.duration).aligned();
    let watched = input.watch_by(&mut clock, |frame, _| {
        session.push(frame)?;
        Ok(true)
    });

    // Even a recording that was cut short is closed, so that its last readings become a part.
    let finished = session.finish(clock.missed);
    watched?;
    let totals = Totals {
        readings: finished?,
        missed_deadlines: clock.missed,
    };

    if totals.readings == 0 {
        bail!(
            "{} has no counters to record; add a counter table or a live source",
            input.name
        );
    }
    if args.json {
        input.json(&totals, &mut output::stdout())?;
    }

    output::warn(format_args!(
        "recorded {} of {} in {}, and missed {}",
        count(totals.readings, "reading"),
        input.title(),
        recording.output.display(),
        count(totals.missed_deadlines, "deadline")
    ));
    Ok(())
}

/// A recording that was copied onto itself would hold every reading twice.
fn refuse_own_input(recording: &RecordingArgs) -> Result<()> {
    let Ok(output) = recording.output.canonicalize() else {
        return Ok(());
    };

    for path in &recording.input.files {
        let holds_output = path
            .canonicalize()
            .is_ok_and(|path| output.starts_with(path));
        if holds_output && fabtop_store::is_recording(&output) {
            bail!(
                "the recording in {} is part of the input; name another folder with -o",
                recording.output.display()
            );
        }
    }
    Ok(())
}
