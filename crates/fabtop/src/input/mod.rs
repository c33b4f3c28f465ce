//! From the input flags, which every command shares, to one source.

mod adjusted;
mod fabric;
mod files;
pub mod local;
mod opened;
pub mod prometheus;
mod simulator;

pub use files::{read_text, stored};
pub use opened::Input;
pub use simulator::{SimulatorArgs, simulation};

use crate::output::Problems;
use crate::pacing;
use anyhow::{Result, bail};
use fabtop_devices::{Local, Selection};
use fabtop_engine::{Combiner, MergedCollector};
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::{Collector, Nanos, hostlist, time, tofu};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Files, folders, recordings or -, recognised by content and merged
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The live subnet, by management datagrams
    #[arg(long)]
    pub fabric: bool,
    /// This node's devices and instrumented processes
    #[arg(long)]
    pub local: bool,
    /// The built-in simulator: a scenario's name (`fabtop sim` lists them), a TOML file or a CSV of flows
    #[arg(long, value_name = "SCENARIO", conflicts_with = "fabric")]
    pub sim: Option<String>,
    /// What `serve` agents stored in Prometheus or VictoriaMetrics, by default in the last 5 minutes
    #[arg(long, value_name = "URL", conflicts_with_all = ["fabric", "local", "sim"])]
    pub prometheus: Option<String>,
    /// Only what affects these hosts, as in gpu[001-040]
    #[arg(long, value_name = "HOSTLIST")]
    pub nodes: Option<String>,
    /// Only what affects this Slurm job's hosts
    #[arg(long, value_name = "ID", conflicts_with = "nodes")]
    pub job: Option<String>,
    /// Only the counters whose names fit, as in 'PortXmit*'
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub counter: Vec<String>,
    /// Start of stored data: a time such as 2026-12-21T09:00:00Z, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = instant)]
    pub since: Option<Nanos>,
    /// End of stored data, likewise
    #[arg(long, value_name = "TIME", value_parser = instant)]
    pub until: Option<Nanos>,
    /// How far the clocks of merged recordings may differ [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    pub skew: Option<Duration>,
    /// Names for nodes, by GUID [default: the map of infiniband-diags, if there is one]
    #[arg(long, value_name = "FILE")]
    pub node_name_map: Option<PathBuf>,
    /// Whether the switches route adaptively, where the input cannot tell
    #[arg(long, value_name = "KIND", value_parser = ["static", "adaptive"])]
    pub routing: Option<String>,
    /// The size of the TofuD machine, for the ends of its rings [default: Fugaku's]
    #[arg(long, value_name = "X,Y,Z", value_parser = tofu_extent)]
    pub tofu_extent: Option<tofu::Coordinates>,
    #[command(flatten)]
    pub subnet: fabric::FabricArgs,
    #[command(flatten)]
    pub node_args: local::LocalArgs,
    #[command(flatten)]
    pub access: prometheus::AccessArgs,
    #[command(flatten)]
    pub simulator: simulator::SimulatorArgs,
}

fn instant(text: &str) -> Result<Nanos, String> {
    match time::parse_seconds(text.trim_end_matches("ago")) {
        _ if text == "now" => Ok(time::now()),
        Ok(age) if text.contains(char::is_alphabetic) => Ok(time::now() - (age * 1e9) as Nanos),
        _ => fabtop_formats::parse_time(text),
    }
}

fn tofu_extent(text: &str) -> Result<tofu::Coordinates, &'static str> {
    tofu::parse_extent(text).ok_or("expected three sizes from 1 to 32, such as 24,23,24")
}

/// What a command wants of its input.
#[derive(Clone, Copy, Default)]
pub struct OpenOptions {
    /// With no input named, read the fabric, where otherwise this node is read.
    pub fabric_by_default: bool,
    pub survey: DiscoveryOptions,
    /// Run the simulator in real time and without end.
    pub endless: bool,
    /// Print no problems, since a terminal view owns the screen.
    pub quiet: bool,
    /// Go on if this node has nothing to read yet.
    pub patient: bool,
    /// The word under which a wrapped job keeps its segments.
    pub keeper: Option<&'static str>,
    /// How long the simulator runs for, in place of its scenario's own length.
    pub duration: Option<Duration>,
}

impl OpenOptions {
    /// For a command that runs for long, and so must follow a fabric's changes.
    pub fn following() -> OpenOptions {
        OpenOptions {
            survey: DiscoveryOptions {
                needs: fabtop_model::Needs {
                    managers: true,
                    ..Default::default()
                },
                follow: true,
                ..DiscoveryOptions::default()
            },
            ..OpenOptions::default()
        }
    }

    pub fn of_fabric(survey: DiscoveryOptions) -> OpenOptions {
        OpenOptions {
            fabric_by_default: true,
            survey,
            ..OpenOptions::default()
        }
    }
}

impl InputArgs {
    pub fn names_nothing(&self) -> bool {
        self.files.is_empty()
            && !self.fabric
            && !self.local
            && self.node_args.root.is_none()
            && self.sim.is_none()
            && self.prometheus.is_none()
    }

    fn hosts(&self) -> Result<Option<BTreeSet<String>>> {
        let list = self
            .job
            .as_deref()
            .map(crate::judging::hosts_of_job)
            .transpose()?
            .or(self.nodes.clone());
        list.map(|list| {
            Ok(hostlist::expand(&list)
                .map_err(anyhow::Error::msg)?
                .into_iter()
                .collect())
        })
        .transpose()
    }

    /// For commands that send datagrams of their own. The input has the fabric's topology, and no readings.
    pub fn open_fabric(&self, command: &str) -> Result<(fabtop_infiniband::Fabric, Input)> {
        if !self.fabric && !self.names_nothing() {
            bail!("{command} works only on the live fabric; use --fabric and no other input");
        }
        let ((mut fabric, name), mut problems) = (
            self.subnet.open(DiscoveryOptions::default(), self.fabric)?,
            Problems::default(),
        );
        problems.extend(fabric.take_problems());
        let source = adjusted::source(
            Box::new(fabric.topology()),
            files::name_map(self.node_name_map.as_deref(), &mut problems)?,
            None,
            None,
            None,
        );
        Ok((
            fabric,
            Input {
                source,
                name,
                live: true,
                simulated: false,
                hosts: self.hosts()?,
                problems,
            },
        ))
    }

    pub fn open(&self, need: OpenOptions) -> Result<Input> {
        if self
            .since
            .zip(self.until)
            .is_some_and(|(since, until)| since > until)
        {
            bail!("--since is after --until; swap them");
        } else if self.sim.is_none()
            && (self.simulator.topology.is_some() || self.simulator.seed.is_some())
        {
            bail!(
                "--topology and --seed are for the simulator; add --sim healthy, or name a topology as a FILE"
            );
        }
        let (hosts, mut problems) = (self.hosts()?, Problems::default());
        problems.quiet = need.quiet;
        let (mut sources, mut names) = (Vec::<Box<dyn Collector>>::new(), Vec::new());
        let mut stored = files::stored(&self.files, self.since, self.until, &mut problems)?;
        if let Some(scenario) = &self.sim {
            let given = stored
                .sources
                .drain(..)
                .next()
                .map(|source| (*source.topology()).clone());
            let simulation = simulation(scenario, &self.simulator, given, need.duration)?;
            sources.push(Box::new(if need.endless {
                simulation.endless()
            } else {
                simulation
            }));
            names.push(format!("scenario {scenario}"));
        }
        if self.fabric || self.names_nothing() && need.fabric_by_default {
            let (mut fabric, name) = self.subnet.open(need.survey, self.fabric)?;
            problems.extend(fabric.take_problems());
            sources.push(Box::new(fabric));
            names.push(name);
        }
        if self.local
            || self.node_args.root.is_some()
            || self.names_nothing() && !need.fabric_by_default
        {
            let selection = Selection {
                keeper: need.keeper.map(Into::into),
                ..self.selection()
            };
            let mut local = Local::open(selection.clone());
            problems.extend(local.take_problems());
            if let Some(pid) = selection
                .pids
                .first()
                .filter(|_| local.is_empty() && !need.patient)
            {
                bail!(
                    "process {pid} has no counters that can be read in {}; is it instrumented, and yours?",
                    fabtop_devices::apps::folder(&selection).display()
                );
            } else if local.is_empty()
                && !need.patient
                && sources.is_empty()
                && problems.list.is_empty()
            {
                bail!(
                    "found no RDMA device (/sys/class/infiniband), TofuD router (/proc/tofu), BlueField (/sys/class/hwmon) or instrumented process (/dev/shm) to read; name a file, or try --sim incast"
                );
            }
            sources.push(Box::new(local));
            names.push(format!("this node ({})", selection.host));
        }
        let live =
            sources.len() > usize::from(self.sim.is_some()) || self.sim.is_some() && need.endless;
        if live && self.since.or(self.until).is_some() {
            bail!(
                "--since and --until apply to recordings, counter tables and --prometheus, not to live input"
            );
        }
        if let Some(url) = &self.prometheus {
            let until = self.until.unwrap_or_else(time::now);
            let agents = fabtop_prometheus::read_back(
                &self.access.endpoint(url)?,
                self.since.unwrap_or(until - 300 * time::SECOND),
                until,
            );
            stored
                .sources
                .extend(agents.map_err(|why| anyhow::anyhow!("{url} {why}"))?);
            names.push(url.clone());
        }
        names.extend(
            (!self.files.is_empty()).then(|| {
                fabtop_model::text::listed(self.files.iter().map(|path| path.display()), 3)
            }),
        );
        // Beside a live source, files add only what they know of the topology.
        sources.extend(stored.sources.into_iter().map(|source| {
            if live {
                Box::new(source.topology())
            } else {
                source
            }
        }));
        let on_tofu = sources.iter().any(|source| {
            source
                .topology()
                .nodes()
                .iter()
                .any(|node| tofu::coordinates(&node.id).is_some())
        });
        let source = if sources.len() == 1 && !(on_tofu && self.sim.is_none() && !live) {
            sources.remove(0)
        } else {
            let mut combiner = Combiner::default();
            combiner.tofu_extent = self.tofu_extent;
            let skew = self.skew.map_or(
                if sources.len() > 1 {
                    time::SECOND / 10
                } else {
                    0
                },
                |skew| skew.as_nanos() as Nanos,
            );
            Box::new(MergedCollector::new(
                sources,
                combiner,
                Some(skew).filter(|_| !live),
            ))
        };
        stored.names.splice(
            ..0,
            files::name_map(self.node_name_map.as_deref(), &mut problems)?,
        );
        let source = adjusted::source(
            source,
            stored.names,
            self.routing.as_deref().map(|kind| kind == "adaptive"),
            self.since,
            self.until,
        );
        Ok(Input {
            simulated: source.topology().simulated,
            source,
            name: names.join(" and "),
            live,
            hosts,
            problems,
        })
    }
}
