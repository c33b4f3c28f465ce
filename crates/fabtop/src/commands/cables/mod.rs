//! `fabtop cables`: both ends of each cable, with part, serial, temperature, light and BER.

mod row;
mod views;

use super::format::{Format, FormatArgs};
use crate::input::{Input, InputArgs, OpenOptions};
use crate::output;
use anyhow::{Result, bail};
use fabtop_engine::Levels;
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::text::matches;
use fabtop_model::{Frame, Needs, PortId, Topology, Windower};
use fabtop_topology::Named;
use row::CableRow;
use serde::Serialize;
use std::io::Write;
use std::time::Duration;

/// The arguments of `cables`.
#[derive(clap::Args)]
pub struct Args {
    /// Only the cables of this node or host, or of one port as in leaf07[12]
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// Only the cables with this serial or part number, in which * stands for anything
    #[arg(long, value_name = "PATTERN")]
    serial: Option<String>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
struct Document<'a> {
    cables: &'a [CableRow],
}

/// Prints the cables that the arguments choose.
pub fn run(args: Args) -> Result<()> {
    let needs = Needs {
        physical: true,
        ..Needs::COUNTERS
    };
    let mut input = args.input.open(OpenOptions::of_fabric(DiscoveryOptions {
        needs,
        follow: false,
    }))?;

    let last = last_values(&mut input)?;
    let topology = input.topology();
    let levels = Levels::of(last.as_ref());

    let mut cables = Vec::new();
    for ends in choose_cables(&args, &input, &topology, &levels)? {
        cables.push(CableRow::new(&topology, &ends, &levels));
    }

    if cables.is_empty() {
        bail!(
            "{} has no cable that fits; add a topology, or leave out --node, --nodes and --serial",
            input.name
        );
    }
    if !cables.iter().any(CableRow::has_physical_layer) {
        output::warn(format_args!(
            "{} says nothing of modules or bit errors; NVIDIA devices give them live, as do \
             ibdiagnet2's .cables and .net_dump_ext, and mlxlink",
            input.name
        ));
    }

    let mut out = output::stdout();
    let format = args.format.chosen();
    if format == Format::Json {
        input.json(Document { cables: &cables }, &mut out)?;
    } else if format == Format::Csv {
        views::csv(&cables, &mut out)?;
    } else {
        input.heading(&mut out)?;
        views::table(&cables).write(&mut out)?;
    }

    Ok(out.flush()?)
}

/// One live reading, or the last stored value of every series.
fn last_values(input: &mut Input) -> Result<Option<Frame>> {
    let mut windower = Windower::default();

    input.watch(Duration::from_secs(1), None, |frame, input| {
        windower.push(frame);
        Ok(!input.live)
    })?;

    Ok(windower.last().cloned())
}

/// The ends of each cable that the arguments choose.
fn choose_cables(
    args: &Args,
    input: &Input,
    topology: &Topology,
    levels: &Levels,
) -> Result<Vec<Vec<PortId>>> {
    let named = args.node.as_deref().map(|name| Named::find(topology, name));
    let named = named.transpose()?;

    let is_named = |&end: &PortId| {
        let named = named.as_ref();
        named.is_none_or(|named| named.covers(topology, end))
    };
    let has_serial = |&end: &PortId| {
        let pattern = args.serial.as_deref();
        pattern.is_none_or(|pattern| fits_module(pattern, topology, end))
    };

    let mut cables = fabtop_engine::cables(topology, levels);
    cables.retain(|ends| {
        input.concerns(topology, ends[0])
            && ends.iter().any(is_named)
            && ends.iter().any(has_serial)
    });

    Ok(cables)
}

fn fits_module(pattern: &str, topology: &Topology, port: PortId) -> bool {
    let Some(module) = topology[port].module() else {
        return false;
    };

    let mut numbers = module.serial.iter().chain(&module.part);
    numbers.any(|number| matches(pattern, number))
}
