//! `fabtop plan`: routes one subnet offline with each engine, and ranks the results.

mod capacity;
mod impact;
mod removal;

use super::routes::open_with_routes;
use super::unseen;
use crate::input::{Input, InputArgs};
use crate::output::{self, cell};
use anyhow::{Result, bail};
use fabtop_model::Topology;
use fabtop_model::text::{listed, percent};
use fabtop_routing::engine::{self, Engine, Options};
use fabtop_routing::{Audit, Score};
use fabtop_terminal::Table;
use fabtop_topology::{Lookup, Subnet, subnets};
use impact::Impact;
use removal::Removal;
use serde::Serialize;
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The most subnets that a message names.
const MAX_LISTED_SUBNETS: usize = 8;

/// What the ranking calls the routes that the input has.
const CURRENT: &str = "current";

/// The exit status when `--without` cuts hosts off.
const STATUS_CUT_OFF: u8 = 1;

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

    /// Remove this switch or host, or the link at a port such as leaf07[20], and tell what is lost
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

/// The body of the JSON document.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    ranking: &'a Ranking,
    #[serde(flatten)]
    impact: Option<&'a Impact>,
}

/// What came of trying the engines.
#[derive(Default, Serialize)]
struct Ranking {
    plans: Vec<Plan>,
    unfit: Vec<Unfit>,
}

impl Ranking {
    /// Fails, with the first engine's reason, unless some engine has routed the subnet.
    fn require_plan(&self) -> Result<()> {
        let has_plan = self.plans.iter().any(|plan| plan.engine != CURRENT);

        match self.unfit.first() {
            Some(unfit) if !has_plan => bail!("{unfit}"),
            _ => Ok(()),
        }
    }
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

/// Runs `fabtop plan`, and returns the exit status.
pub fn run(args: Args) -> Result<u8> {
    refuse_lfts_that_need_lanes(&args)?;
    let mut input = open_with_routes(&args.input)?;

    // The subnet is chosen first, so that removals that cut it in two are reported as such.
    let subnet = choose_subnet(&input, args.subnet.as_deref())?;
    refuse_named_ports(&subnet.topology)?;
    unseen::report(&mut input, &subnet.topology);

    let removal = Removal::of(&subnet.topology, &args.without)?;
    let impact = (!args.without.is_empty()).then(|| Impact::of(&removal));
    let ranking = rank(&removal, &args)?;

    // Who is cut off is worth telling even if no engine can route what is left.
    let cuts_hosts_off = impact.as_ref().is_some_and(Impact::cuts_hosts_off);
    if !cuts_hosts_off {
        ranking.require_plan()?;
    }

    let document = Document {
        ranking: &ranking,
        impact: impact.as_ref(),
    };
    if args.json {
        input.json(document, &mut output::stdout())?;
    } else {
        print(&document, &input, args.lfts.as_deref())?;
    }

    ranking.require_plan()?;
    Ok(if cuts_hosts_off { STATUS_CUT_OFF } else { 0 })
}

fn print(document: &Document, input: &Input, lfts: Option<&Path>) -> io::Result<()> {
    let mut out = output::stdout();
    input.heading(&mut out)?;

    if let Some(impact) = document.impact {
        impact.write(&mut out)?;
        writeln!(out)?;
    }

    if document.ranking.require_plan().is_ok() {
        write_ranking(document.ranking, &mut out)?;

        if let Some(path) = lfts {
            let path = path.display();
            writeln!(out, "Load the tables with: opensm -R file -U {path}")?;
        }
    }

    out.flush()
}

/// A forwarding table holds port numbers, so it could reach nothing through Ethernet's interfaces.
fn refuse_named_ports(topology: &Topology) -> Result<()> {
    if topology.ports().iter().any(|port| port.interface.is_some()) {
        bail!(
            "this fabric is Ethernet, which has no forwarding tables to plan; \
             `fabtop diagnose` judges its cabling and its uplinks"
        );
    }

    Ok(())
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

/// Tries the chosen engine, or else all, and saves the tables if that was asked for.
fn rank(removal: &Removal, args: &Args) -> Result<Ranking> {
    let topology = &removal.after;
    let roots = args.roots.iter().map(|name| topology.resolve(name));
    let options = Options {
        roots: roots.collect::<Result<_, _>>()?,
        lmc: args.lmc,
        ..Options::default()
    };
    let engines = match args.engine {
        Some(engine) => vec![engine],
        None => Engine::ALL.into(),
    };

    let mut ranking = Ranking::default();
    if topology.has_routes() {
        let mut plan = Plan::of(CURRENT, topology, None);
        plan.score.unreachable_pairs += removal.unplugged_pairs(None);
        ranking.plans.push(plan);
    }

    for engine in engines {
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
        let mut plan = Plan::of(engine.name(), &routed, Some(seconds));
        plan.score.unreachable_pairs += removal.unplugged_pairs(args.lmc);

        if let Some(path) = &args.lfts {
            save_lfts(path, &routed, &plan.score)?;
        }
        ranking.plans.push(plan);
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
