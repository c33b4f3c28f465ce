//! `fabtop events`: what changed, and when.

mod dumps;
mod listing;
mod logged;
mod stored;

use super::unknown_hosts;
use crate::input::{Input, InputArgs, OpenOptions};
use crate::judging::CheckArgs;
use crate::{output, pacing};
use anyhow::{Result, bail};
use fabtop_engine::Outlook;
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::Event;
use listing::{Listing, Selection};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

/// The flags of `events`.
#[derive(clap::Args)]
pub struct Args {
    /// Ask a running `fabtop serve`, as in http://127.0.0.1:9683
    #[arg(long, value_name = "URL")]
    #[arg(conflicts_with_all = ["files", "fabric", "local", "sim", "prometheus"])]
    server: Option<String>,
    /// A file with that server's token [default: $FABTOP_TOKEN, or none]
    #[arg(long, value_name = "FILE", requires = "server")]
    token_file: Option<PathBuf>,
    /// How long to watch live input [default: until Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    duration: Option<Duration>,
    /// The time between live readings
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    interval: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// Lists the events of the input.
pub fn run(args: Args) -> Result<()> {
    let flags = &args.input;
    flags.check()?;
    let selection = Selection::of(&args)?;

    let is_live = flags.fabric || flags.names_this_node();
    if is_live && !flags.files.is_empty() {
        bail!(
            "files would hide what live input loses; watch without them, or compare them with \
             `fabtop diagnose --baseline FILE`"
        );
    }

    let has_only_files =
        !flags.files.is_empty() && flags.sim.is_none() && flags.prometheus.is_none();
    let mut paths = flags.files.iter();

    let listing = if let Some(url) = &args.server {
        stored::from_server(url, &args)?
    } else if has_only_files && paths.all(|path| fabtop_store::records_events(path)) {
        stored::from_recordings(flags)?
    } else if has_only_files && let Some(listing) = dumps::compare(&args)? {
        listing
    } else {
        let mut input = open(&args, flags, false)?;
        if input.live && !args.json {
            return follow(&args, &mut input, &selection);
        }

        let mut events = Vec::new();
        judge(&args, &mut input, |more| {
            events.extend(more);
            Ok(())
        })?;

        events.extend(logged::events(&input.topology()));
        events.sort_by_key(|event| event.time);
        Listing::of(&input, events)
    };

    listing.print(&selection, args.json)
}

fn open(args: &Args, flags: &InputArgs, quiet: bool) -> Result<Input> {
    let needs = args.checks.needs();
    let survey = DiscoveryOptions {
        needs: needs.union(OpenOptions::following().survey.needs),
        follow: true,
    };

    flags.open(OpenOptions {
        duration: args.duration,
        quiet,
        ..OpenOptions::of_fabric(survey)
    })
}

/// Prints the events of live input as they happen.
fn follow(args: &Args, input: &mut Input, selection: &Selection) -> Result<()> {
    let mut out = output::stdout();
    input.heading(&mut out)?;
    out.flush()?;

    let topology = input.topology();
    unknown_hosts::warn(input.hosts.as_ref(), unknown_hosts::names_in(&topology));

    if args.duration.is_none() {
        output::warn("watching for events until Ctrl-C");
    }

    judge(args, input, |events| {
        for event in events.iter().filter(|event| selection.includes(event)) {
            listing::write_event(event, &mut out)?;
        }
        Ok(out.flush()?)
    })
}

/// Runs the engine over the input, and gives `each` the events of every reading.
fn judge(
    args: &Args,
    input: &mut Input,
    mut each: impl FnMut(Vec<Event>) -> Result<()>,
) -> Result<()> {
    let mut engine = args.checks.engine(input, Outlook::Now)?;
    let mut readings = 0;
    let has_log = input.topology().manager_files.log.is_some();

    input.watch(args.interval, args.duration, |frame, _| {
        readings += 1;
        engine.push(frame);

        // A log tells of its own past, which must not be listed again as new findings.
        let events = engine.take_events();
        if !has_log || readings > 1 {
            each(events)?;
        }
        Ok(true)
    })?;

    if !input.live && readings < 2 {
        if has_log {
            return Ok(());
        }
        bail!(
            "{} shows one moment at most, so no change can be seen; give a recording, or an \
             earlier and a later dump, or a longer span",
            input.name
        );
    }

    each(engine.take_last_events())
}
