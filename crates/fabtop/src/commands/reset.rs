use crate::input::InputArgs;
use crate::output;
use anyhow::{Error, Result, bail};
use fabtop_model::text::{count, listed};
use fabtop_model::{Collector, Frame, PortId, Problem};
use fabtop_topology::Lookup;
use serde_json::json;
use std::io::Write;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true))]
pub struct Args {
    /// A node, or one port as in leaf07[12]; may be repeated
    #[arg(long, value_name = "NODE", group = "which")]
    node: Vec<String>,
    /// The ports that have a saturated counter
    #[arg(long, group = "which")]
    saturated: bool,
    /// Every port
    #[arg(long, group = "which", conflicts_with_all = ["node", "saturated"])]
    all: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: Args) -> Result<()> {
    if !args.input.fabric {
        bail!("reset changes devices, so it has no default input; add --fabric");
    }
    let (mut fabric, mut input) = args.input.open_fabric("reset")?;
    let (topology, mut frame, mut problems) = (input.topology(), Frame::default(), Vec::new());
    let named = args
        .node
        .iter()
        .map(|name| topology.resolve_part(name))
        .collect::<Result<Vec<_>, _>>()
        .map_err(Error::msg)?;
    fabric.read(&mut frame, &mut problems);
    let chosen = |&(at, port): &(usize, PortId)| {
        let is_named = named.is_empty() || named.iter().any(|part| part.covers(&topology, port));
        let stuck = || {
            frame.layout.owners[at]
                .series()
                .any(|(slot, counter)| frame.get(slot).is_some_and(|raw| counter.is_saturated(raw)))
        };
        is_named && input.concerns(&topology, port) && (!args.saturated || stuck())
    };
    let mut ports: Vec<PortId> = frame
        .layout
        .ports()
        .filter(chosen)
        .map(|(_, port)| port)
        .collect();
    if !args.yes && !ports.is_empty() {
        let mut answer = String::new();
        write!(
            std::io::stderr(),
            "Clear all counters of {} ({})? Other monitors will see them fall. [y/N] ",
            count(ports.len(), "port"),
            listed(ports.iter().map(|&port| topology.label(port)), 3)
        )?;
        std::io::stdin().read_line(&mut answer)?;
        if !["y", "yes"].contains(&&*answer.trim().to_lowercase()) {
            bail!("nothing was cleared; answer y, or give --yes");
        }
    }
    let wanted = ports.len();
    ports.retain(|&port| {
        fabric
            .reset(port)
            .map_err(|why| problems.push(Problem::new(topology.label(port), why)))
            .is_ok()
    });
    input.problems.extend(problems);
    match args.json {
        true => input.json(
            json!({"cleared": ports.iter().map(|&port| topology.reference(port)).collect::<Vec<_>>()}),
            &mut output::stdout(),
        )?,
        false => writeln!(std::io::stdout(), "Cleared {} of {}.", count(ports.len(), "port"), input.name)?,
    }
    if ports.len() < wanted {
        bail!(
            "{} could not be cleared; try them again",
            count(wanted - ports.len(), "port")
        );
    }
    Ok(())
}
