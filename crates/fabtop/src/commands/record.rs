use crate::input::{InputArgs, OpenOptions};
use crate::output;
use crate::pacing::{self, Clock};
use crate::recording::{self, BoundArgs};
use anyhow::{Context, Result, bail};
use fabtop_model::Frame;
use fabtop_model::text::count;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to record in. Many hosts may share one
    #[arg(short, long, value_name = "DIR")]
    output: std::path::PathBuf,
    /// The time between readings, from 1ms
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    interval: Duration,
    /// Stop after this long [default: at Ctrl-C, or when the command ends]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, conflicts_with = "command")]
    duration: Option<Duration>,
    /// Print JSON when the recording ends
    #[arg(long, conflicts_with = "command")]
    json: bool,
    #[command(flatten)]
    bounds: BoundArgs,
    #[command(flatten)]
    input: InputArgs,
    /// A command to run and to sum up
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<std::ffi::OsString>,
}

pub fn run(args: Args) -> Result<u8> {
    if !args.command.is_empty() {
        return recording::job::wrap(
            &args.command,
            &args.output,
            &args.input,
            args.interval,
            &args.bounds,
        );
    }
    let mut input = args.input.open(OpenOptions {
        duration: args.duration,
        endless: args.input.local,
        ..OpenOptions::following()
    })?;
    let mut recorder = recording::create(
        &args.output,
        args.input.selection().host,
        args.interval,
        &args.bounds,
    )?;
    let (mut clock, mut frame) = (
        Clock::new(args.interval, args.duration).aligned(),
        Frame::default(),
    );
    pacing::catch_signals()?;
    while (if input.live {
        clock.tick()
    } else {
        !pacing::stopped()
    }) && input.read(&mut frame)
    {
        recorder
            .push(&frame)
            .with_context(|| recording::cut_short(&args.output))?;
    }
    let readings = recorder
        .finish(clock.missed)
        .with_context(|| recording::cut_short(&args.output))?;
    if readings == 0 {
        bail!(
            "{} has no counters to record; add a counter table or a live source",
            input.name
        );
    } else if args.json {
        input.json(
            serde_json::json!({"readings": readings, "missed_deadlines": clock.missed}),
            &mut output::stdout(),
        )?;
    }
    output::warn(format_args!(
        "recorded {} of {} in {}, and missed {}",
        count(readings, "reading"),
        input.title(),
        args.output.display(),
        count(clock.missed, "deadline")
    ));
    Ok(0)
}
