use crate::input::{Input, InputArgs, OpenOptions};
use crate::output::{self, cell};
use anyhow::{Error, Result};
use fabtop_formats::write;
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::Shape;
use fabtop_model::text::{count, matches};
use fabtop_model::{NodeId, PortId, Topology};
use fabtop_terminal::Table;
use fabtop_topology::Lookup;
use fabtop_topology::shape;
use serde_json::{Value, json};
use std::io::Write;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// As ibnetdiscover prints it, and ibsim loads it
    Ibnetdiscover,
    /// For Graphviz, with findings coloured
    Dot,
    /// Slurm's topology.conf
    Slurm,
}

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
    /// Only this node and its links, or one port as in leaf07[12]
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

struct Selection {
    nodes: Vec<NodeId>,
    links: Vec<(PortId, PortId)>,
    managers: bool,
}

pub fn run(args: Args) -> Result<()> {
    let everything = !(args.switches || args.hosts || args.links || args.managers);
    let mut input = args.input.open(OpenOptions::of_fabric(DiscoveryOptions {
        needs: fabtop_model::Needs {
            managers: args.format == Format::Text && (everything || args.managers),
            ..Default::default()
        },
        ..DiscoveryOptions::default()
    }))?;
    let (topology, mut out) = (input.topology(), output::stdout());
    let named = args
        .node
        .as_deref()
        .map(|name| topology.resolve_part(name))
        .transpose()
        .map_err(Error::msg)?;
    let on_rail = |port| {
        args.adapter.is_empty()
            || topology
                .node_of(port)
                .host_and_rail()
                .is_some_and(|(_, rail)| args.adapter.iter().any(|pattern| matches(pattern, rail)))
    };
    let chosen = |port: PortId| {
        on_rail(port)
            && input.concerns(&topology, port)
            && named.is_none_or(|part| part.covers(&topology, port))
    };
    match args.format {
        Format::Ibnetdiscover => write::ibnetdiscover(&topology, &mut out)?,
        Format::Slurm => match write::slurm(&topology, &chosen, &mut out)? {
            0 => {}
            unnamed => output::warn(format_args!(
                "left out {} with no host name; name them with --node-name-map",
                count(unnamed, "adapter")
            )),
        },
        Format::Dot => {
            let mut diagnosis = fabtop_engine::Engine::new(
                fabtop_checks::REGISTRY,
                Default::default(),
                fabtop_engine::Outlook::WholeSpan,
            );
            input.watch(
                Duration::from_secs(1),
                Some(Duration::from_secs(1)),
                |frame, _| {
                    diagnosis.push(frame);
                    Ok(true)
                },
            )?;
            write::dot(
                &topology,
                &{
                    diagnosis.set_topology(&topology);
                    diagnosis.report()
                }
                .findings,
                &mut out,
            )?;
        }
        Format::Text => {
            let narrowed = named.is_some() || input.hosts.is_some() || !args.adapter.is_empty();
            let listed = |&node: &NodeId| {
                (everything
                    || if topology[node].is_switch() {
                        args.switches
                    } else {
                        args.hosts
                    })
                    && (!narrowed || topology[node].ports().any(chosen))
            };
            let links = topology
                .links()
                .filter(|&(a, b)| (everything || args.links) && (chosen(a) || chosen(b)))
                .collect();
            let selection = Selection {
                nodes: topology.node_ids().filter(listed).collect(),
                links,
                managers: everything && !narrowed || args.managers,
            };
            if args.json {
                input.json(document(&topology, &selection), &mut out)?
            } else {
                text(&input, &topology, &selection, &mut out)?
            }
        }
    }
    Ok(out.flush()?)
}

fn address(topology: &Topology, node: NodeId) -> Option<&fabtop_model::Port> {
    topology[node]
        .port(0)
        .into_iter()
        .chain(topology[node].ports())
        .map(|port| &topology[port])
        .find(|port| port.lid.is_some())
}

fn document<'a>(topology: &'a Topology, selection: &'a Selection) -> impl serde::Serialize + 'a {
    /// Rows are made one at a time, since a large fabric's would not fit in a small memory.
    struct Rows<'a, T>(&'a [T], Box<dyn Fn(&T) -> Value + 'a>);
    impl<T> serde::Serialize for Rows<'_, T> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.iter().map(&self.1))
        }
    }
    #[derive(serde::Serialize)]
    struct Body<'a> {
        nodes: Rows<'a, NodeId>,
        links: Rows<'a, (PortId, PortId)>,
        managers: Option<Vec<Value>>,
        unresponsive: Vec<fabtop_model::PortRef>,
        shape: Option<Shape>,
    }
    let node = |&id: &NodeId| {
        let (node, address) = (&topology[id], address(topology, id));
        json!({"id": node.id, "kind": node.kind, "description": node.description, "name": node.name(), "aggregation": node.is_aggregation(), "ports": node.port_count,
            "lid": address.map(|port| port.lid), "lmc": address.map(|port| port.lmc), "vendor_id": node.vendor_id, "device_id": node.device_id})
    };
    let link = |&(a, b): &(PortId, PortId)| {
        let rate = topology.link_rate(a);
        json!({"a": topology.reference(a), "b": topology.reference(b), "width": rate.map(|rate| rate.width), "speed": rate.map(|rate| rate.speed.name()), "state": topology[a].state})
    };
    let manager = |manager: &fabtop_model::Manager| {
        let port = topology.find_port_guid(manager.port_guid);
        json!({"port_guid": manager.port_guid.to_string(), "port": port.map(|port| topology.reference(port)), "priority": manager.priority, "state": manager.state_name(), "activity": manager.activity})
    };
    Body {
        nodes: Rows(&selection.nodes, Box::new(node)),
        links: Rows(&selection.links, Box::new(link)),
        managers: topology
            .managers
            .as_ref()
            .map(|managers| managers.iter().map(manager).collect()),
        unresponsive: topology
            .port_ids()
            .filter(|&port| topology[port].silent_peer)
            .map(|port| topology.reference(port))
            .collect(),
        shape: shape::recognise(topology),
    }
}

fn text(
    input: &Input,
    topology: &Topology,
    selection: &Selection,
    out: &mut dyn Write,
) -> std::io::Result<()> {
    input.heading(out)?;
    let mut nodes = Table::new("KIND|ID|>PORTS|>LID|NAME");
    for &id in &selection.nodes {
        let node = &topology[id];
        let kind = if node.is_aggregation() {
            "aggregation"
        } else {
            node.kind.name()
        };
        nodes.row([
            kind.into(),
            node.id.to_string(),
            node.port_count.to_string(),
            cell(address(topology, id).and_then(|port| port.lid)),
            node.alias.clone().unwrap_or(node.description.clone()),
        ]);
    }
    let mut links = Table::new("FROM|TO|RATE|STATE");
    for &(a, b) in &selection.links {
        links.row([
            topology.label(a),
            topology.label(b),
            cell(topology.link_rate(a)),
            cell(topology[a].state.map(|state| state.name())),
        ]);
    }
    topology
        .port_ids()
        .filter(|&port| topology[port].silent_peer)
        .for_each(|port| links.row([topology.label(port), "(no answer)".into()]));
    let mut managers = Table::new("MANAGER|GUID|>LID|STATE|>PRIORITY|>ACTIVITY");
    for manager in topology
        .managers
        .iter()
        .flatten()
        .filter(|_| selection.managers)
    {
        let port = topology.find_port_guid(manager.port_guid);
        managers.row([
            cell(port.map(|port| topology.label(port))),
            manager.port_guid.to_string(),
            cell(port.and_then(|port| topology.lid(port))),
            manager.state_name().into(),
            manager.priority.to_string(),
            cell(manager.activity),
        ]);
    }
    [nodes, links, managers]
        .iter()
        .try_for_each(|table| table.write(out))?;
    let adapters = topology
        .nodes()
        .iter()
        .filter(|node| node.is_host_adapter())
        .count();
    let shape = shape::recognise(topology).map(|shape| format!(" ({})", shape.summary));
    writeln!(
        out,
        "In all: {}, {}, {}{}",
        count(topology.switches().count(), "switch"),
        count(adapters, "adapter"),
        count(topology.links().count(), "link"),
        cell(shape)
    )
}
