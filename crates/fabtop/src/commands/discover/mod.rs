//! `fabtop discover`: the nodes, links and managers of a fabric.

mod json;
mod selection;
mod subnets;
mod text;

use super::unknown_hosts;
use super::unseen;
use crate::input::{Input, InputArgs, OpenOptions};
use crate::output;
use anyhow::Result;
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_formats::write;
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::text::count;
use fabtop_model::{Needs, Topology};
use fabtop_topology::Named;
use selection::{Listings, PortFilter, Selection};
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

/// How long a live fabric is watched for the findings that colour its map.
const MAP_WATCH: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// As ibnetdiscover prints it, and ibsim loads it
    Ibnetdiscover,
    /// For Graphviz, with findings coloured
    Dot,
    /// Slurm's topology.conf
    Slurm,
    /// A cabling plan, for --expect
    Csv,
}

/// The arguments of `discover`.
#[derive(clap::Args)]
pub struct Args {
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text, conflicts_with = "json")]
    format: Format,
    /// Only the switches, as ibswitches lists them
    #[arg(long)]
    switches: bool,
    /// Only the adapters, as ibhosts lists them
    #[arg(long)]
    hosts: bool,
    /// Only the links, as iblinkinfo lists them
    #[arg(long)]
    links: bool,
    /// Only the subnet managers, as sminfo shows them
    #[arg(long)]
    managers: bool,
    /// Only this node or host and its links, or one port as in leaf07[12]
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// Only adapters whose name within their host fits, as in mlx5_0 or 'mlx5_*'
    #[arg(
        long,
        value_name = "PATTERN",
        value_delimiter = ',',
        visible_alias = "rail"
    )]
    adapter: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    fn listings(&self) -> Listings {
        Listings {
            switches: self.switches,
            hosts: self.hosts,
            links: self.links,
            managers: self.managers,
        }
    }

    fn open_input(&self) -> Result<Input> {
        let lists_managers = self.managers || self.listings().is_unrestricted();
        let needs = Needs {
            managers: self.format == Format::Text && lists_managers,
            ..Needs::TOPOLOGY
        };

        self.input.open(OpenOptions::of_fabric(DiscoveryOptions {
            needs,
            ..DiscoveryOptions::default()
        }))
    }
}

/// Prints the topology in the format that was asked for.
pub fn run(args: Args) -> Result<()> {
    let mut input = args.open_input()?;
    let topology = input.topology();
    let mut out = output::stdout();

    unknown_hosts::warn(input.hosts.as_ref(), unknown_hosts::names_in(&topology));

    // The text and the JSON list silent ports themselves.
    if args.format != Format::Text {
        unseen::report(&mut input, &topology);
    }

    let named = match &args.node {
        Some(name) => Some(Named::find(&topology, name)?),
        None => None,
    };
    let filter = PortFilter {
        input: &input,
        topology: &topology,
        named,
        rails: &args.adapter,
    };

    match args.format {
        Format::Ibnetdiscover => write::ibnetdiscover(&topology, &mut out)?,
        Format::Slurm => write_slurm(&filter, &mut out)?,
        Format::Csv => write::plan(&topology, &|port| filter.admits(port), &mut out)?,
        Format::Dot => write_map(&mut input, &topology, &mut out)?,
        Format::Text => {
            let selection = Selection::new(args.listings(), &filter);

            if args.json {
                input.json(json::document(&topology, &selection), &mut out)?;
            } else {
                input.heading(&mut out)?;
                text::write(&topology, &selection, &mut out)?;
            }
        }
    }

    Ok(out.flush()?)
}

fn write_slurm(filter: &PortFilter, out: &mut dyn Write) -> Result<()> {
    let unnamed = write::slurm(filter.topology, &|port| filter.admits(port), out)?;

    if unnamed > 0 {
        output::warn(format_args!(
            "left out {} with no host name; name them with --node-name-map",
            count(unnamed, "adapter")
        ));
    }

    Ok(())
}

fn write_map(input: &mut Input, topology: &Arc<Topology>, out: &mut dyn Write) -> Result<()> {
    let options = Options::default();
    let mut engine = Engine::new(fabtop_checks::REGISTRY, options, Outlook::WholeSpan);

    input.watch(MAP_WATCH, Some(MAP_WATCH), |frame, _| {
        engine.push(frame);
        Ok(true)
    })?;
    engine.set_topology(topology);

    Ok(write::dot(topology, &engine.report().findings, out)?)
}
