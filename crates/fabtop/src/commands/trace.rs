//! `fabtop trace`: follows one route, and shows the load and the errors of each hop.

use super::routes::open_with_routes;
use crate::input::InputArgs;
use crate::output::{self, cell};
use crate::pacing;
use anyhow::{Result, bail};
use fabtop_model::text::{listed, percent};
use fabtop_model::{Frame, Lid, Load, PortId, PortRef, Topology, Windower};
use fabtop_routing::{End, Path};
use fabtop_terminal::Table;
use fabtop_topology::{Lookup, LookupError, Subnet, subnets};
use serde::Serialize;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

/// The most error counters that the table names for one hop.
const MAX_LISTED_ERRORS: usize = 3;

/// The arguments of `fabtop trace`.
#[derive(clap::Args)]
pub struct Args {
    /// Where the route starts: a name, GUID or LID
    from: String,

    /// Where it ends
    to: String,

    /// How long to watch the hops of a live fabric
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    duration: Duration,

    /// The length of one tick of PortXmitWait, such as 4ns [default: estimated for each port]
    #[arg(long, value_name = "TIME", value_parser = crate::judging::tick)]
    tick: Option<f64>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: InputArgs,
}

/// A route, with what the counters say of each hop.
#[derive(Serialize)]
struct Trace {
    hops: Vec<Hop>,
    end: End,
    adaptive: Option<bool>,
}

/// One cable of a route, in the direction of travel.
#[derive(Serialize)]
struct Hop {
    from: PortRef,
    to: PortRef,
    rate: Option<String>,
    utilisation: Option<f64>,
    stall_fraction: Option<f64>,
    errors: Vec<ErrorTotal>,
    #[serde(skip)]
    sender: PortId,
    #[serde(skip)]
    receiver: PortId,
}

/// An error counter that is not zero.
#[derive(Serialize)]
struct ErrorTotal {
    port: PortRef,
    counter: String,
    total: u64,
}

/// Runs `fabtop trace`.
pub fn run(args: Args) -> Result<()> {
    let mut input = open_with_routes(&args.input)?;
    input.needs_routes()?;

    let topology = common_subnet(&input.topology(), &args.from, &args.to)?;
    let from = topology.resolve_endpoint(&args.from)?;
    let to = topology.resolve_endpoint(&args.to)?;
    let lid = destination_lid(&topology, to, &args.to)?;
    let path = fabtop_routing::path(&topology, from, to, lid);

    let mut readings = Windower::default();
    input.watch(args.duration, Some(args.duration), |frame, _| {
        readings.push(frame);
        Ok(true)
    })?;

    let measure = |&sender: &PortId| measure_hop(&topology, sender, &readings, args.tick);
    let trace = Trace {
        hops: path.hops.iter().filter_map(measure).collect(),
        end: path.end,
        adaptive: topology.adaptive,
    };

    let mut out = output::stdout();
    if args.json {
        return input.json(trace, &mut out);
    }

    input.heading(&mut out)?;
    write_hops(&topology, &trace.hops, &mut out)?;
    write_ending(&topology, &path, &mut out)?;
    Ok(out.flush()?)
}

/// The one subnet in which both names mean something.
///
/// Names are looked up in each subnet alone, since a LID or a host may be in several.
fn common_subnet(whole: &Arc<Topology>, from: &str, to: &str) -> Result<Arc<Topology>> {
    let mut candidates = subnets(whole);

    for name in [from, to] {
        if !candidates.iter().any(|subnet| has_endpoint(subnet, name)) {
            let port = whole.resolve_endpoint(name)?;
            bail!("{} is not cabled to any subnet", whole.label(port));
        }
    }

    candidates.retain(|subnet| has_endpoint(subnet, from) && has_endpoint(subnet, to));
    match candidates.as_slice() {
        [subnet] => Ok(subnet.topology.clone()),
        [] => bail!(
            "{from} and {to} are in different subnets, and no forwarding table leads from one to \
             the other; name two ends in one subnet"
        ),
        several => bail!(
            "{from} and {to} are both in {} subnets; name an adapter or a port for one of them, \
             or give its GUID",
            several.len()
        ),
    }
}

fn has_endpoint(subnet: &Subnet, name: &str) -> bool {
    let found = subnet.topology.resolve_endpoint(name);
    matches!(found, Ok(_) | Err(LookupError::Ambiguous { .. }))
}

/// With LMC each of a port's LIDs has a route of its own, so one that the user named is kept.
fn destination_lid(topology: &Topology, port: PortId, name: &str) -> Result<Lid> {
    let named = topology[port].lids().find(|lid| lid.to_string() == name);

    match named.or(topology[port].lid) {
        Some(lid) => Ok(lid),
        None => bail!(
            "{} has no LID; check that a subnet manager runs",
            topology.label(port)
        ),
    }
}

fn measure_hop(
    topology: &Topology,
    sender: PortId,
    readings: &Windower,
    tick: Option<f64>,
) -> Option<Hop> {
    let receiver = topology[sender].peer?;
    let from = topology.reference(sender);
    let to = topology.reference(receiver);

    let load = load_of(readings, &from, tick).unwrap_or_default();
    let mut errors = Vec::new();
    if let Some(frame) = readings.last() {
        errors.extend(error_totals(frame, &from));
        errors.extend(error_totals(frame, &to));
    }

    Some(Hop {
        from,
        to,
        rate: topology.link_rate(sender).map(|rate| rate.to_string()),
        utilisation: load.used,
        stall_fraction: load.stall,
        errors,
        sender,
        receiver,
    })
}

fn load_of(readings: &Windower, port: &PortRef, tick: Option<f64>) -> Option<Load> {
    let owner = find_owner(readings.last()?, port)?;
    Some(readings.window()?.load(owner, tick))
}

/// A frame has a topology of its own, so the port is found by reference and not by id.
fn find_owner(frame: &Frame, wanted: &PortRef) -> Option<usize> {
    let layout = &frame.layout;
    let (owner, _) = layout
        .ports()
        .find(|&(_, port)| layout.topology.reference(port) == *wanted)?;

    Some(owner)
}

fn error_totals(frame: &Frame, port: &PortRef) -> Vec<ErrorTotal> {
    let Some(owner) = find_owner(frame, port) else {
        return Vec::new();
    };
    let owner = &frame.layout.owners[owner];

    let mut totals = Vec::new();
    for &index in &owner.set.errors {
        if let Some(total) = frame.get(owner.first + index)
            && total > 0
        {
            totals.push(ErrorTotal {
                port: port.clone(),
                counter: owner.set.counters[index].name.to_string(),
                total,
            });
        }
    }

    totals
}

fn write_hops(topology: &Topology, hops: &[Hop], out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new("FROM|TO|RATE|>USE|>STALL|ERROR TOTALS");

    for hop in hops {
        let describe = |error: &ErrorTotal| format!("{} {}", error.counter, error.total);

        table.row([
            topology.label(hop.sender),
            topology.label(hop.receiver),
            cell(hop.rate.as_ref()),
            cell(hop.utilisation.map(percent)),
            cell(hop.stall_fraction.map(percent)),
            listed(hop.errors.iter().map(describe), MAX_LISTED_ERRORS),
        ]);
    }

    table.write(out)
}

fn write_ending(topology: &Topology, path: &Path, out: &mut dyn Write) -> io::Result<()> {
    if path.end != End::Arrived {
        let node = topology[path.last].name();
        writeln!(out, "The route ends early: {node} {}.", path.end.describe())?;
    } else if topology.adaptive == Some(true) {
        writeln!(
            out,
            "Routing is adaptive, so packets may take other paths too."
        )?;
    }

    Ok(())
}
