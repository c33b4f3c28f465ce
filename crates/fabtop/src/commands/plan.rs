use crate::input::{InputArgs, OpenOptions};
use crate::output::{self, cell};
use anyhow::{Error, Result, anyhow, bail};
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::Topology;
use fabtop_model::text::percent;
use fabtop_routing::engine::{self, Engine, Options};
use fabtop_routing::{Audit, Score};
use fabtop_terminal::Table;
use fabtop_topology::Lookup;
use fabtop_topology::Part;
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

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
    /// Write the tables for OpenSM's file engine
    #[arg(long, value_name = "FILE", requires = "engine")]
    lfts: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(serde::Serialize)]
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

pub fn run(args: Args) -> Result<()> {
    if let Some((ours, theirs)) = args
        .engine
        .filter(|_| args.lfts.is_some())
        .and_then(|engine| Some((engine.name(), engine.needs_opensm_engine()?)))
    {
        bail!(
            "{ours} is free of credit loops only with service levels and lanes that this file cannot carry; let OpenSM route with {theirs}"
        );
    }
    let input = args.input.open(OpenOptions::of_fabric(DiscoveryOptions {
        needs: fabtop_model::Needs {
            routes: true,
            ..Default::default()
        },
        ..DiscoveryOptions::default()
    }))?;
    let mut topology = (*input.topology()).clone();
    for name in &args.without {
        let Part { node, port } = topology.resolve_part(name).map_err(Error::msg)?;
        port.map_or_else(|| topology[node].ports().collect(), |port| vec![port])
            .into_iter()
            .for_each(|port| topology.disconnect(port));
    }
    let options = Options {
        roots: args
            .roots
            .iter()
            .map(|name| topology.resolve(name))
            .collect::<Result<_, _>>()
            .map_err(Error::msg)?,
        lmc: args.lmc,
    };
    let (mut plans, mut unfit) = (
        Vec::from_iter(
            topology
                .has_routes()
                .then(|| Plan::of("current", &topology, None)),
        ),
        Vec::new(),
    );
    for engine in Engine::ALL
        .into_iter()
        .filter(|&engine| args.engine.is_none_or(|chosen| chosen == engine))
    {
        let (mut routed, start) = (topology.clone(), Instant::now());
        match engine::route(&mut routed, engine, &options) {
            Ok(()) => plans.push(Plan::of(
                engine.name(),
                &routed,
                Some(start.elapsed().as_secs_f64()),
            )),
            Err(why) => {
                unfit.push((engine.name(), why));
                continue;
            }
        }
        if let Some(path) = &args.lfts {
            output::save(path, |out| fabtop_formats::write::lfts(&routed, out))?;
            plans
                .last()
                .filter(|plan| plan.score.credit_loops > 0)
                .inspect(|_| {
                    output::warn("these routes have a credit loop, and can deadlock; updn has none")
                });
        }
    }
    if let Some((engine, why)) = unfit
        .first()
        .filter(|_| args.engine.is_some() || unfit.len() == Engine::ALL.len())
    {
        return Err(anyhow!("{engine} does not fit: {why}"));
    }
    plans.sort_by_key(|Plan { score, .. }| {
        (
            score.unreachable_pairs,
            score.credit_loops > 0,
            score.worst_link_load,
            std::cmp::Reverse((score.effective_bisection * 1e3) as u32),
            (score.mean_hops * 1e3) as u32,
        )
    });
    let mut out = output::stdout();
    if args.json {
        return input.json(json!({"plans": plans, "unfit": unfit.iter().map(|(engine, reason)| json!({"engine": engine, "reason": reason})).collect::<Vec<_>>()}), &mut out);
    }
    let mut table = Table::new(
        "ENGINE|>MEAN HOPS|>MOST HOPS|>WORST LINK LOAD|>BISECTION|>CREDIT LOOPS|>UNREACHABLE PAIRS",
    );
    for Plan { engine, score, .. } in &plans {
        let unreachable = Some(score.unreachable_pairs).filter(|&pairs| pairs > 0);
        table.row([
            engine.to_string(),
            format!("{:.2}", score.mean_hops),
            score.max_hops.to_string(),
            score.worst_link_load.to_string(),
            percent(score.effective_bisection),
            score.credit_loops.to_string(),
            cell(unreachable),
        ]);
    }
    input
        .heading(&mut out)
        .and_then(|()| table.write(&mut out))?;
    unfit
        .iter()
        .try_for_each(|(engine, why)| writeln!(out, "{engine} does not fit: {why}"))?;
    args.lfts.iter().try_for_each(|path| {
        writeln!(
            out,
            "Load the tables with: opensm -R file -U {}",
            path.display()
        )
    })?;
    Ok(out.flush()?)
}
