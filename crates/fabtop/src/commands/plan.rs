//! `fabtop plan`: routes one subnet offline with each engine, and ranks the results.

use super::routes::open_with_routes;
use crate::input::{Input, InputArgs};
use crate::output::{self, cell};
use anyhow::{Result, bail};
use fabtop_model::text::{listed, percent};
use fabtop_model::{PortId, Topology};
use fabtop_routing::engine::{self, Engine, Options};
use fabtop_routing::{Audit, Score};
use fabtop_terminal::Table;
use fabtop_topology::{Lookup, Subnet, subnets};
use serde::Serialize;
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

/// The most subnets that a message names.
const MAX_LISTED_SUBNETS: usize = 8;

/// The arguments of `fabtop plan`.
#[derive(clap::Args)]
pub struct Args {
    /// minhop, updn, ftree, torus or dragonfly+ [default: rank all that fit]
    #[arg(long, value_name = "ENGINE")]
    engine: Option<Engine>,

    /// The root switches for updn and ftree [default: chosen from the topology]
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    roots: Vec<String>,

    /// Assign all LIDs afresh, with this LMC
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..8))]
    lmc: Option<u8>,

    /// First remove this switch, or the link at a port such as leaf07[20]; may be repeated
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    without: Vec<String>,

    /// Where the input holds several subnets, plan the one that has this switch
    #[arg(long, value_name = "NODE")]
    subnet: Option<String>,

    /// Write the tables for OpenSM's file engine
    #[arg(long, value_name = "FILE", requires = "engine")]
    lfts: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: InputArgs,
}

/// What came of trying the engines.
#[derive(Default, Serialize)]
struct Ranking {
    plans: Vec<Plan>,
    unfit: Vec<Unfit>,
}

/// One set of routes: an engine's, or those that the input has.
#[derive(Serialize)]
struct Plan {
    engine: &'static str,
    #[serde(flatten)]
    score: Score,
    routing_seconds: Option<f64>,
}

impl Plan {
    fn of(engine: &'static str, topology: &Topology, routing_seconds: Option<f64>) -> Plan {
        Plan {
            engine,
            score: Score::of(topology, &Audit::of(topology)),
            routing_seconds,
        }
    }
}

/// An engine that refused the topology.
#[derive(Serialize)]
struct Unfit {
    engine: &'static str,
    reason: String,
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} does not fit: {}", self.engine, self.reason)
    }
}

/// Runs `fabtop plan`.
pub fn run(args: Args) -> Result<()> {
    refuse_lfts_that_need_lanes(&args)?;
    let input = open_with_routes(&args.input)?;

    // The subnet is chosen first, so that removals that cut it in two are reported as such.
    let subnet = choose_subnet(&input, args.subnet.as_deref())?;
    let mut topology = Arc::unwrap_or_clone(subnet.topology);
    for name in &args.without {
        remove(&mut topology, name)?;
    }

    let ranking = rank(&topology, &args)?;

    let mut out = output::stdout();
    if args.json {
        return input.json(ranking, &mut out);
    }

    input.heading(&mut out)?;
    write_ranking(&ranking, &mut out)?;
    if let Some(path) = &args.lfts {
        let path = path.display();
        writeln!(out, "Load the tables with: opensm -R file -U {path}")?;
    }

    Ok(out.flush()?)
}

fn refuse_lfts_that_need_lanes(args: &Args) -> Result<()> {
    if args.lfts.is_some()
        && let Some(engine) = args.engine
        && let Some(opensm_engine) = engine.needs_opensm_engine()
    {
        bail!(
            "{} is free of credit loops only with service levels and lanes that this file \
             cannot carry; let OpenSM route with {opensm_engine}",
            engine.name()
        );
    }

    Ok(())
}

/// The subnet that has the named node, or else the only one.
fn choose_subnet(input: &Input, node: Option<&str>) -> Result<Subnet> {
    let whole = input.topology();
    let mut candidates = subnets(&whole);

    if let Some(name) = node {
        let node = &whole[whole.resolve(name)?];
        candidates.retain(|subnet| subnet.topology.find(&node.id).is_some());
        if candidates.is_empty() {
            bail!("{} has no cable; name another switch", node.name());
        }
    }

    if candidates.len() > 1 {
        let switches = candidates.iter().filter_map(first_switch_name);
        bail!(
            "{} holds several subnets, and a plan is for one; \
             choose it with --subnet and one of its switches: {}",
            input.name,
            listed(switches, MAX_LISTED_SUBNETS)
        );
    }

    Ok(candidates.remove(0))
}

fn first_switch_name(subnet: &Subnet) -> Option<String> {
    let switch = subnet.topology.switches().next()?;
    Some(subnet.topology[switch].name())
}

/// Pulls the cable at a port, or all cables of a node.
fn remove(topology: &mut Topology, name: &str) -> Result<()> {
    let part = topology.resolve_part(name)?;
    let ports: Vec<PortId> = match part.port {
        Some(port) => vec![port],
        None => topology[part.node].ports().collect(),
    };

    for port in ports {
        topology.disconnect(port);
    }

    Ok(())
}

/// Tries the chosen engine, or else all, and saves the tables if that was asked for.
fn rank(topology: &Topology, args: &Args) -> Result<Ranking> {
    let roots = args.roots.iter().map(|name| topology.resolve(name));
    let options = Options {
        roots: roots.collect::<Result<_, _>>()?,
        lmc: args.lmc,
    };
    let engines = match args.engine {
        Some(engine) => vec![engine],
        None => Engine::ALL.into(),
    };

    let mut ranking = Ranking::default();
    if topology.has_routes() {
        ranking.plans.push(Plan::of("current", topology, None));
    }

    for &engine in &engines {
        let mut routed = topology.clone();
        let start = Instant::now();

        if let Err(error) = engine::route(&mut routed, engine, &options) {
            ranking.unfit.push(Unfit {
                engine: engine.name(),
                reason: error.to_string(),
            });
            continue;
        }

        let seconds = start.elapsed().as_secs_f64();
        let plan = Plan::of(engine.name(), &routed, Some(seconds));
        if let Some(path) = &args.lfts {
            save_lfts(path, &routed, &plan.score)?;
        }
        ranking.plans.push(plan);
    }

    if ranking.unfit.len() == engines.len() {
        bail!("{}", ranking.unfit[0]);
    }

    ranking.plans.sort_by_key(|plan| plan.score.rank());
    Ok(ranking)
}

fn save_lfts(path: &Path, routed: &Topology, score: &Score) -> Result<()> {
    output::save(path, |file| fabtop_formats::write::lfts(routed, file))?;

    if score.credit_loops > 0 {
        output::warn("these routes have a credit loop, and can deadlock; updn has none");
    }

    Ok(())
}

fn write_ranking(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new(
        "ENGINE|>MEAN HOPS|>MOST HOPS|>WORST LINK LOAD|>BISECTION|>CREDIT LOOPS|>UNREACHABLE PAIRS",
    );

    for plan in &ranking.plans {
        let score = &plan.score;
        let unreachable = Some(score.unreachable_pairs).filter(|&pairs| pairs > 0);

        table.row([
            plan.engine.to_owned(),
            format!("{:.2}", score.mean_hops),
            score.max_hops.to_string(),
            score.worst_link_load.to_string(),
            percent(score.effective_bisection),
            score.credit_loops.to_string(),
            cell(unreachable),
        ]);
    }
    table.write(out)?;

    for unfit in &ranking.unfit {
        writeln!(out, "{unfit}")?;
    }

    Ok(())
}
