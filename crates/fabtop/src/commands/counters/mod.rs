//! `fabtop counters` reads counters once, or shows their rates.

mod reading;
mod text;

use super::unknown_hosts;
use crate::input::{Input, InputArgs, OpenOptions};
use crate::output;
use crate::pacing::{self, Interrupted};
use anyhow::{Result, bail};
use fabtop_formats::write::CounterTable;
use fabtop_model::text::matches;
use fabtop_model::{Frame, Layout, Subject, Window, Windower, hostlist};
use fabtop_topology::Named;
use reading::Reading;
use serde::Serialize;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

/// The flags of `fabtop counters`.
#[derive(clap::Args)]
pub struct Args {
    /// Keep reading at this pace, and show rates. Stored input then shows every reading
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    interval: Option<Duration>,

    /// Stop after this many intervals
    #[arg(long, value_name = "N", requires = "interval")]
    count: Option<u64>,

    /// Stop after this long
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, requires = "interval")]
    duration: Option<Duration>,

    /// Only this node, or one port as in leaf07[12]
    #[arg(long, value_name = "NODE")]
    node: Option<String>,

    /// The length of one tick of PortXmitWait, such as 4ns [default: estimated for each port]
    #[arg(long, value_name = "TIME", value_parser = crate::judging::tick)]
    tick: Option<f64>,

    /// csv writes the counter table, with every reading of every port
    #[arg(long, value_enum, default_value_t = Format::Text, conflicts_with = "json")]
    format: Format,

    /// First remove the segments that dead processes left in /dev/shm
    #[arg(long)]
    remove_stale: bool,

    /// Print JSON: with --interval, one document a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Csv,
}

/// The body of the JSON document.
#[derive(Serialize)]
struct Body<'a> {
    counters: Reading<'a>,
}

/// Prints the last reading, or with `--interval` each one.
pub fn run(args: Args) -> Result<()> {
    if args.remove_stale {
        remove_stale_segments(&args.input);
    }

    let options = OpenOptions {
        duration: args.duration,
        patient: args.remove_stale,
        ..OpenOptions::default()
    };
    let mut input = args.input.open_for(args.node.as_deref(), options)?;

    let mut out = output::stdout();
    let mut table = CounterTable::default();
    let mut windower = Windower::default();
    let mut readings = 0;
    let mut chosen_layout = Arc::default();
    let mut owners = Vec::new();

    let interval = args.interval.unwrap_or(Duration::from_secs(1));
    input.watch(interval, args.duration, |frame, input| {
        let window = windower.push(frame);
        readings += 1;

        if args.format == Format::Csv {
            // Looking a name up costs far more than one port's row.
            if !Arc::ptr_eq(&chosen_layout, &frame.layout) {
                owners = args.chosen_owners(input, &frame.layout)?;
                chosen_layout = frame.layout.clone();
            }

            table.write(frame, &owners, &args.input.counter, &mut out)?;
            if input.live {
                out.flush()?;
            }
        } else if args.interval.is_some() && window.is_some() {
            args.print(input, frame, window, &mut out)?;
        }

        Ok(args.wants_more(input, readings))
    })?;
    out.flush()?;

    // A signal is the usual end of a watch, but it leaves a single sweep incomplete.
    if args.interval.is_none() && pacing::stopped() {
        bail!(Interrupted);
    }

    let Some(last) = windower.last() else {
        bail!(
            "{} has no counters; add a counter table or a recording",
            input.name
        );
    };

    unknown_hosts::warn(input.hosts.as_ref(), hosts_in(&last.layout));

    let has_printed_rates = args.interval.is_some() && readings > 1;
    if args.format == Format::Text && !has_printed_rates {
        args.print(&input, last, windower.window(), &mut out)?;
    }
    Ok(())
}

/// The hosts that have a port or a process.
fn hosts_in(layout: &Layout) -> impl Iterator<Item = String> {
    let owners = layout.owners.iter();
    let of_processes = owners.filter_map(|owner| match &owner.subject {
        Subject::Process(process) => Some(process.host.clone()),
        _ => None,
    });

    unknown_hosts::names_in(&layout.topology).chain(of_processes)
}

fn remove_stale_segments(input: &InputArgs) {
    for segment in fabtop_devices::apps::segments(&input.selection(), &mut Vec::new()) {
        if segment.live {
            continue;
        }

        let path = segment.path.display();
        match std::fs::remove_file(&segment.path) {
            Ok(()) => output::warn(format_args!("{path}: removed")),
            Err(error) => output::warn(format_args!("{path}: could not be removed: {error}")),
        }
    }
}

impl Args {
    fn wants_more(&self, input: &Input, readings: u64) -> bool {
        if self.interval.is_none() {
            return !input.live;
        }

        // There is one more reading than there are intervals.
        self.count.is_none_or(|intervals| readings <= intervals)
    }

    /// The indices of the owners that `--node`, `--nodes`, `--job` and `--pid` leave.
    fn chosen_owners(&self, input: &Input, layout: &Layout) -> Result<Vec<usize>> {
        let topology = &layout.topology;
        let pids = &self.input.node_args.pid;
        let named = match &self.node {
            Some(name) => Some(Named::find(topology, name)?),
            None => None,
        };

        let mut chosen = Vec::new();
        for (index, owner) in layout.owners.iter().enumerate() {
            let is_chosen = match &owner.subject {
                Subject::Port(port) => {
                    let is_named = named.as_ref().is_none_or(|it| it.covers(topology, *port));
                    is_named && input.concerns(topology, *port)
                }
                Subject::Process(process) => {
                    let hosts = input.hosts.as_ref();
                    let is_on_host = hosts.is_none_or(|hosts| hostlist::has(hosts, &process.host));
                    let has_pid = pids.is_empty() || pids.contains(&process.pid);

                    named.is_none() && is_on_host && has_pid
                }
                Subject::Device { name, .. } | Subject::Block { name, .. } => {
                    self.node.as_ref().is_none_or(|node| matches(node, name))
                }
            };

            if is_chosen {
                chosen.push(index);
            }
        }
        Ok(chosen)
    }

    fn print(
        &self,
        input: &Input,
        frame: &Frame,
        window: Option<&Window>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let reading = Reading {
            frame,
            window,
            owners: self.chosen_owners(input, &frame.layout)?,
            patterns: &self.input.counter,
            tick: self.tick,
        };

        if self.json {
            return input.json(Body { counters: reading }, out);
        }

        // A watch shows each port on one line, unless particular counters were asked for.
        let is_brief = self.interval.is_some() && self.input.counter.is_empty();
        text::write(&reading, &input.title(), is_brief, out)?;
        Ok(())
    }
}
