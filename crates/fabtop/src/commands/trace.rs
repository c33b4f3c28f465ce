use crate::input::{InputArgs, OpenOptions};
use crate::output::{self, cell};
use crate::pacing;
use anyhow::{Context, Error, Result};
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::text::{listed, percent};
use fabtop_model::{Load, PortId, Windower};
use fabtop_routing::End;
use fabtop_terminal::Table;
use fabtop_topology::Lookup;
use serde_json::json;
use std::io::Write;
use std::time::Duration;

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

pub fn run(args: Args) -> Result<()> {
    let mut input = args.input.open(OpenOptions::of_fabric(DiscoveryOptions {
        needs: fabtop_model::Needs {
            routes: true,
            ..Default::default()
        },
        ..DiscoveryOptions::default()
    }))?;
    let (topology, mut out, mut windower) =
        (input.topology(), output::stdout(), Windower::default());
    input.needs_routes()?;
    let (from, to) = (
        topology.resolve_endpoint(&args.from).map_err(Error::msg)?,
        topology.resolve_endpoint(&args.to).map_err(Error::msg)?,
    );
    // With LMC, each of a port's LIDs has a route of its own.
    let lid = topology[to]
        .lids()
        .find(|lid| lid.to_string() == args.to)
        .or(topology[to].lid);
    let path = fabtop_routing::path(
        &topology,
        from,
        to,
        lid.with_context(|| {
            format!(
                "{} has no LID; check that a subnet manager runs",
                topology.label(to)
            )
        })?,
    );
    input.watch(args.duration, Some(args.duration), |frame, _| {
        windower.push(frame);
        Ok(true)
    })?;
    let owner = |port: PortId| {
        windower
            .last()?
            .layout
            .ports()
            .find(|&(_, own)| {
                windower.last().is_some_and(|last| {
                    last.layout.topology.reference(own) == topology.reference(port)
                })
            })
            .map(|(at, _)| at)
    };
    let totals = |port: PortId| {
        let (frame, owner) = (
            windower.last()?,
            &windower.last()?.layout.owners[owner(port)?],
        );
        Some(
            owner
                .set
                .errors
                .iter()
                .filter_map(|&at| {
                    Some((
                        &owner.set.counters[at].name,
                        frame.get(owner.first + at).filter(|&raw| raw > 0)?,
                    ))
                })
                .collect::<Vec<_>>(),
        )
    };
    let (mut table, mut hops) = (
        Table::new("FROM|TO|RATE|>USE|>STALL|ERROR TOTALS"),
        Vec::new(),
    );
    for (port, peer) in path
        .hops
        .iter()
        .filter_map(|&port| Some((port, topology[port].peer?)))
    {
        let load = windower
            .window()
            .zip(owner(port))
            .map_or(Load::default(), |(window, at)| window.load(at, args.tick));
        let errors: Vec<_> = [port, peer]
            .into_iter()
            .flat_map(|end| {
                totals(end)
                    .into_iter()
                    .flatten()
                    .map(move |(name, raw)| (end, name, raw))
            })
            .collect();
        let shown = listed(
            errors.iter().map(|(_, name, raw)| format!("{name} {raw}")),
            3,
        );
        table.row([
            topology.label(port),
            topology.label(peer),
            cell(topology.link_rate(port)),
            cell(load.used.map(percent)),
            cell(load.stall.map(percent)),
            shown,
        ]);
        let errors: Vec<_> = errors
            .iter()
            .map(|(end, name, raw)| json!({"port": topology.reference(*end), "counter": name, "total": raw}))
            .collect();
        hops.push(json!({"from": topology.reference(port), "to": topology.reference(peer), "rate": topology.link_rate(port).map(|rate| rate.to_string()), "utilisation": load.used, "stall_fraction": load.stall, "errors": errors}));
    }
    if args.json {
        return input.json(
            json!({"hops": hops, "end": path.end, "adaptive": topology.adaptive}),
            &mut out,
        );
    }
    input
        .heading(&mut out)
        .and_then(|()| table.write(&mut out))?;
    if path.end != End::Arrived {
        writeln!(
            out,
            "The route ends early: {} {}.",
            topology[path.last].name(),
            path.end.describe()
        )?;
    } else if topology.adaptive == Some(true) {
        writeln!(
            out,
            "Routing is adaptive, so packets may take other paths too."
        )?;
    }
    Ok(out.flush()?)
}
