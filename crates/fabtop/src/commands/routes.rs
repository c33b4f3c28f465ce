use crate::input::{InputArgs, OpenOptions};
use crate::output::{self, cell};
use anyhow::{Context, Error, Result, bail};
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::text::count;
use fabtop_model::{Lid, NO_ROUTE, NodeId, PortId, Topology};
use fabtop_routing::Audit;
use fabtop_terminal::Table;
use fabtop_topology::Lookup;
use serde_json::json;
use std::collections::HashMap;
use std::io::Write;

const BUSIEST_LINKS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// List this switch's table, as ibroute does
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// lfts writes all tables as opensm-lfts.dump has them
    #[arg(long, value_parser = ["text", "lfts"], default_value = "text", conflicts_with_all = ["json", "node"])]
    format: String,
    /// List the load of every link, not only of the busiest
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

/// Each LID, its output port and its owner.
fn entries(topology: &Topology, switch: NodeId) -> Result<Vec<(u16, u8, Option<PortId>)>> {
    let table = topology[switch].lft.as_ref().with_context(|| {
        format!(
            "{} has no forwarding table in this input; name a switch",
            topology[switch].name()
        )
    })?;
    let owners: HashMap<Lid, PortId> = topology
        .port_ids()
        .flat_map(|port| topology[port].lids().map(move |lid| (lid, port)))
        .collect();
    Ok(table
        .ports
        .iter()
        .zip(0..)
        .filter(|&(&port, _)| port != NO_ROUTE)
        .map(|(&port, lid)| (lid, port, owners.get(&Lid(lid)).copied()))
        .collect())
}

pub fn run(args: Args) -> Result<()> {
    let input = args.input.open(OpenOptions::of_fabric(DiscoveryOptions {
        needs: fabtop_model::Needs {
            routes: true,
            ..Default::default()
        },
        ..DiscoveryOptions::default()
    }))?;
    let (topology, mut out) = (input.topology(), output::stdout());
    input.needs_routes()?;
    if args.format == "lfts" {
        return Ok(fabtop_formats::write::lfts(&topology, &mut out).and_then(|()| out.flush())?);
    } else if let Some(name) = &args.node {
        let switch = topology.resolve(name).map_err(Error::msg)?;
        let (entries, mut table) = (
            entries(&topology, switch)?,
            Table::new(">LID|>PORT|DESTINATION"),
        );
        if args.json {
            let rows: Vec<_> = entries.iter().map(|(lid, port, owner)| json!({"lid": lid, "port": port, "destination": owner.map(|owner| topology.reference(owner))})).collect();
            return input.json(
                json!({"switch": topology[switch].id, "entries": rows}),
                &mut out,
            );
        }
        entries.iter().for_each(|(lid, port, owner)| {
            table.row([
                lid.to_string(),
                port.to_string(),
                cell(owner.map(|owner| topology.label(owner))),
            ])
        });
        return Ok(input
            .heading(&mut out)
            .and_then(|()| table.write(&mut out))
            .and_then(|()| out.flush())?);
    } else if topology.links().next().is_none() {
        bail!(
            "tables can be followed only with a topology; add one, or list a switch's table with --node"
        );
    }
    let audit = Audit::of(&topology);
    let unknown = audit
        .breaks
        .values()
        .map(|broken| broken.pairs)
        .sum::<u64>()
        - audit.broken();
    let mut links: Vec<PortId> = topology
        .port_ids()
        .filter(|&port| topology.leads_to_switch(port) && topology.node_of(port).is_switch())
        .collect();
    links.sort_by_key(|port| std::cmp::Reverse(audit.pairs[port.index()]));
    if args.json {
        let loads: Vec<_> = links.iter().map(|&port| json!({"port": topology.reference(port), "pairs": audit.pairs[port.index()], "destinations": audit.destinations[port.index()]})).collect();
        let loops: Vec<Vec<_>> = audit
            .loops
            .iter()
            .map(|cycle| {
                cycle
                    .hops
                    .iter()
                    .map(|hop| topology.reference(hop.0))
                    .collect()
            })
            .collect();
        let body = json!({"pairs": audit.arrived(), "unreachable": audit.broken(), "unknown": unknown, "detours": audit.detours, "hops": audit.histogram, "credit_loops": loops, "adaptive": topology.adaptive, "links": loads});
        return input.json(body, &mut out);
    }
    input.heading(&mut out)?;
    writeln!(
        out,
        "{} arrive, {} by a detour; {} do not, and {unknown} cannot be followed. {}.",
        count(audit.arrived(), "pair"),
        audit.detours,
        audit.broken(),
        count(audit.loops.len(), "credit loop")
    )?;
    if topology.adaptive != Some(false) {
        writeln!(
            out,
            "Where routing is adaptive, these static tables are only part of the truth."
        )?;
    }
    let (mut hops, mut loads) = (
        Table::new(">SWITCHES CROSSED|>PAIRS"),
        Table::new("LINK|>PAIRS|>DESTINATIONS"),
    );
    audit
        .histogram
        .iter()
        .for_each(|(crossed, pairs)| hops.row([crossed.to_string(), pairs.to_string()]));
    for &port in links
        .iter()
        .take(if args.all { usize::MAX } else { BUSIEST_LINKS })
    {
        loads.row([
            topology.link_label(port, "->"),
            audit.pairs[port.index()].to_string(),
            audit.destinations[port.index()].to_string(),
        ]);
    }
    Ok(hops
        .write(&mut out)
        .and_then(|()| loads.write(&mut out))
        .and_then(|()| out.flush())?)
}
