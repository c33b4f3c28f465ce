use crate::input::{Input, InputArgs, OpenOptions};
use crate::output::{self, cell};
use crate::pacing;
use anyhow::{Error, Result, bail};
use fabtop_formats::write::CounterTable;
use fabtop_model::text::{bit_rate, matches, percent, scaled};
use fabtop_model::{
    Change, Counter, Frame, Identity, Owner, Role, Subject, Unit, Window, Windower, time, tofu,
};
use fabtop_terminal::Table;
use fabtop_topology::Lookup;
use serde::Serialize;
use std::io::Write;
use std::time::Duration;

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
    #[arg(long, value_parser = ["text", "csv"], default_value = "text", conflicts_with = "json")]
    format: String,
    /// First remove the segments that dead processes left in /dev/shm
    #[arg(long)]
    remove_stale: bool,
    /// Print JSON: with --interval, one document a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
struct Row<'a> {
    source: &'static str,
    #[serde(serialize_with = "time::serialize")]
    time: i64,
    node: Option<Identity>,
    device: Option<&'a str>,
    port: Option<u8>,
    pid: Option<u32>,
    name: &'a str,
    raw: i128,
    value: Amount,
    unit: Unit,
    saturated: bool,
    port_name: Option<&'static str>,
    link_layer: Option<&'static str>,
    gauge: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<&'a fabtop_model::Process>,
    /// Units a second, and the share of the link's rate or of the time.
    rate: Option<f64>,
    fraction: Option<f64>,
    #[serde(skip)]
    label: String,
    #[serde(skip)]
    was_reset: bool,
}

/// Whole numbers stay exact.
#[derive(Serialize)]
#[serde(untagged)]
enum Amount {
    Whole(i128),
    Fractional(f64),
}

struct Reading<'a> {
    args: &'a Args,
    input: &'a Input,
    frame: &'a Frame,
    window: Option<&'a Window>,
    owners: Vec<usize>,
}

impl Reading<'_> {
    fn row<'a>(&'a self, at: usize, slot: usize, counter: &'a Counter) -> Option<Row<'a>> {
        let (layout, raw) = (&*self.frame.layout, self.frame.get(slot)?);
        let owner: &Owner = &layout.owners[at];
        let (port, node) = (
            owner.port().map(|port| &layout.topology[port]),
            owner.port().map(|port| layout.topology.node_of(port)),
        );
        let (id, device, process) = match &owner.subject {
            Subject::Port(_) => (
                node.map(|node| node.id.clone()),
                node.and_then(|node| Some(node.local.as_ref()?.device.as_str())),
                None,
            ),
            Subject::Device { host, name } | Subject::Block { host, name } => (
                Some(Identity::Named(format!("{host}/{name}"))),
                Some(name.as_str()),
                None,
            ),
            Subject::Process(process) => (None, None, Some(&**process)),
        };
        let rate = self
            .window
            .and_then(|window| window.rate(at, slot - owner.first))
            .filter(|_| !counter.is_gauge());
        let fraction = match counter.role {
            Role::Stall | Role::LaneStall(_) => self
                .window
                .and_then(|window| window.stall(at, slot - owner.first, self.args.tick)),
            Role::SentBytes | Role::ReceivedBytes => rate
                .zip(port.and_then(|port| port.capacity()))
                .map(|(rate, capacity)| rate / capacity),
            _ => None,
        };
        Some(Row {
            source: layout.source(owner),
            time: self.frame.times[at],
            node: id,
            port: port.map(|port| port.number),
            pid: process.map(|process| process.pid),
            name: &counter.name,
            raw: counter.integer(raw).unwrap_or_default(),
            value: if counter.scale.fract() == 0.0 {
                Amount::Whole(
                    counter
                        .integer(raw)
                        .unwrap_or_default()
                        .saturating_mul(counter.scale as i128),
                )
            } else {
                Amount::Fractional(counter.value(raw))
            },
            unit: counter.unit,
            saturated: counter.is_saturated(raw),
            port_name: port
                .filter(|_| layout.source(owner) == "tofu")
                .map(|port| tofu::port_name(port.number)),
            link_layer: port.map(|port| port.link_layer.name()),
            gauge: counter.is_gauge(),
            description: &counter.help,
            label: if self.args.json {
                String::new()
            } else {
                layout.label(owner)
            },
            was_reset: self
                .window
                .is_some_and(|window| window.changes[slot] == Change::Reset),
            device,
            process,
            rate,
            fraction,
        })
    }

    fn rows(&self, owners: impl Fn(&Owner) -> bool) -> impl Iterator<Item = Row<'_>> {
        let patterns = &self.args.input.counter;
        let wanted =
            |counter: &Counter| fabtop_model::catalogue::is_selected(patterns, &counter.name);
        let of_owner = move |&at: &usize| {
            self.frame.layout.owners[at]
                .series()
                .filter(move |(_, counter)| wanted(counter))
                .filter_map(move |(slot, counter)| self.row(at, slot, counter))
        };
        self.owners
            .iter()
            .filter(move |&&at| owners(&self.frame.layout.owners[at]))
            .flat_map(of_owner)
    }

    fn text(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let brief = self
            .window
            .filter(|_| self.args.interval.is_some() && self.args.input.counter.is_empty());
        let mut ports = Table::new("PORT|>SENT|>RECEIVED|>USE|>STALL|ERRORS");
        for (window, &at) in self
            .owners
            .iter()
            .filter(|&&at| self.frame.layout.owners[at].port().is_some())
            .filter_map(|at| Some((brief?, at)))
        {
            let (load, errors) = (
                window.load(at, self.args.tick),
                window
                    .errors(at)
                    .map(|(counter, rise)| format!("{} +{rise}", counter.name)),
            );
            let label = window.layout.label(&window.layout.owners[at]);
            ports.row([
                label,
                cell(load.sent.map(bit_rate)),
                cell(load.received.map(bit_rate)),
                cell(load.used.map(percent)),
                load.stall.map_or("unknown".into(), percent),
                fabtop_model::text::listed(errors, 3),
            ]);
        }
        let mut table = Table::new("OWNER|COUNTER|>VALUE|UNIT|>RATE|>SHARE|NOTE");
        for row in self.rows(|owner| brief.is_none() || owner.port().is_none()) {
            let value = match row.value {
                Amount::Whole(value) => value.to_string(),
                Amount::Fractional(value) => format!("{value:.6}"),
            };
            let note = if row.saturated && row.unit == Unit::Ticks {
                "saturated: stall unknown"
            } else if row.saturated {
                "saturated"
            } else if row.was_reset {
                "was reset"
            } else {
                ""
            };
            let rate = row.rate.map(|rate| {
                if row.unit == Unit::Bytes {
                    bit_rate(rate)
                } else {
                    format!("{}/s", scaled(rate, ""))
                }
            });
            table.row([
                row.label,
                row.name.into(),
                value,
                row.unit.name().into(),
                cell(rate),
                cell(row.fraction.map(percent)),
                note.into(),
            ]);
        }
        writeln!(
            out,
            "Input: {}, at {}",
            self.input.title(),
            time::rfc3339(self.frame.time)
        )?;
        ports
            .write(out)
            .and_then(|()| table.write(out))
            .and_then(|()| out.flush())
    }
}

impl Serialize for Reading<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows(|_| true))
    }
}

impl Args {
    fn owners(&self, input: &Input, frame: &Frame) -> Result<Vec<usize>> {
        let topology = &frame.layout.topology;
        let named = self
            .node
            .as_deref()
            .map(|name| topology.resolve_part(name))
            .transpose()
            .map_err(Error::msg)?;
        let chosen = |owner: &Owner| match &owner.subject {
            &Subject::Port(port) => {
                input.concerns(topology, port)
                    && named.is_none_or(|part| part.covers(topology, port))
            }
            Subject::Process(process) => {
                named.is_none()
                    && (self.input.node_args.pid.is_empty()
                        || self.input.node_args.pid.contains(&process.pid))
            }
            Subject::Device { name, .. } | Subject::Block { name, .. } => {
                self.node.as_ref().is_none_or(|node| matches(node, name))
            }
        };
        Ok((0..frame.layout.owners.len())
            .filter(|&at| chosen(&frame.layout.owners[at]))
            .collect())
    }

    fn print(
        &self,
        input: &Input,
        frame: &Frame,
        window: Option<&Window>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let reading = Reading {
            args: self,
            input,
            frame,
            window,
            owners: self.owners(input, frame)?,
        };
        if self.json {
            input.json(
                std::collections::BTreeMap::from([("counters", reading)]),
                out,
            )
        } else {
            Ok(reading.text(out)?)
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    for segment in args
        .remove_stale
        .then(|| fabtop_devices::apps::segments(&args.input.selection(), &mut Vec::new()))
        .into_iter()
        .flatten()
        .filter(|segment| !segment.live)
    {
        let outcome = std::fs::remove_file(&segment.path).map_or_else(
            |error| format!("could not be removed: {error}"),
            |()| "removed".into(),
        );
        output::warn(format_args!("{}: {outcome}", segment.path.display()));
    }
    let mut input = args.input.open(OpenOptions {
        duration: args.duration,
        patient: args.remove_stale,
        ..OpenOptions::default()
    })?;
    let (mut out, mut table, mut windower, mut readings) = (
        output::stdout(),
        CounterTable::default(),
        Windower::default(),
        0,
    );
    let csv = args.format == "csv";
    input.watch(
        args.interval.unwrap_or(Duration::from_secs(1)),
        args.duration,
        |frame, input| {
            let window = windower.push(frame);
            if csv {
                table
                    .write(
                        frame,
                        &args.owners(input, frame)?,
                        &args.input.counter,
                        &mut out,
                    )
                    .and_then(|()| out.flush())?;
            } else if args.interval.is_some() && window.is_some() {
                args.print(input, frame, window, &mut out)?;
            }
            readings += 1;
            Ok(if args.interval.is_some() {
                args.count.is_none_or(|count| readings <= count)
            } else {
                !input.live
            })
        },
    )?;
    let Some(last) = windower.last() else {
        bail!(
            "{} has no counters{}; add a counter table or a recording",
            input.name,
            cell(
                args.input
                    .since
                    .or(args.input.until)
                    .map(|_| " in that time")
            )
        )
    };
    if !csv && (args.interval.is_none() || readings == 1) {
        args.print(
            &input,
            last,
            windower.window().filter(|_| readings > 1),
            &mut out,
        )?;
    }
    Ok(())
}
