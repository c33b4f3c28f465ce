//! The flags that name an input and narrow it.

use super::fabric::FabricArgs;
use super::local::LocalArgs;
use super::prometheus::AccessArgs;
use super::simulator::SimulatorArgs;
use crate::pacing;
use anyhow::{Result, bail};
use fabtop_devices::Selection;
use fabtop_job::{HostNames, Job};
use fabtop_model::{Nanos, hostlist, time, tofu};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

/// Which input to read, and how much of it.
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

    /// The built-in simulator: a scenario's name (`fabtop sim` lists them), a TOML file or a CSV
    /// of flows
    #[arg(long, value_name = "SCENARIO", conflicts_with = "fabric")]
    pub sim: Option<String>,

    /// What `serve` agents stored in Prometheus or VictoriaMetrics, by default in the last 5
    /// minutes
    #[arg(long, value_name = "URL", conflicts_with_all = ["fabric", "local", "sim"])]
    pub prometheus: Option<String>,

    /// Also read switches' or hosts' counters from there: snmp, gnmic-sonic, gnmic-arista,
    /// node-exporter or a TOML file
    #[arg(long, value_name = "MAPPING", requires = "prometheus")]
    pub mapping: Vec<String>,

    /// Only what affects these hosts, as in gpu[001-040]
    #[arg(long, value_name = "HOSTLIST")]
    pub nodes: Option<String>,

    /// Only what affects this Slurm job's hosts; `diagnose` also takes the job's times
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

    /// How to reach the live fabric.
    #[command(flatten)]
    pub subnet: FabricArgs,

    /// What to read on this node.
    #[command(flatten)]
    pub node_args: LocalArgs,

    /// How to reach Prometheus.
    #[command(flatten)]
    pub access: AccessArgs,

    /// What to change in the simulator's scenario.
    #[command(flatten)]
    pub simulator: SimulatorArgs,
}

/// Reads `now`, an age such as `2h` or `2h ago`, or a date. A bare number is a Unix time.
fn instant(text: &str) -> Result<Nanos, String> {
    if text == "now" {
        return Ok(time::now());
    }

    let has_unit = text.contains(char::is_alphabetic);
    if has_unit && let Ok(age) = time::parse_seconds(text.trim_end_matches("ago")) {
        return Ok(time::now() - (age * time::SECOND as f64) as Nanos);
    }

    fabtop_formats::parse_time(text).map_err(|error| error.to_string())
}

fn tofu_extent(text: &str) -> Result<tofu::Coordinates, &'static str> {
    tofu::parse_extent(text).ok_or("expected three sizes from 1 to 32, such as 24,23,24")
}

impl InputArgs {
    /// Whether no flag names an input, so that the command's default applies.
    pub fn names_nothing(&self) -> bool {
        self.files.is_empty()
            && !self.fabric
            && !self.names_this_node()
            && self.sim.is_none()
            && self.prometheus.is_none()
    }

    /// What the flags select of this node's devices and processes.
    pub fn selection(&self) -> Selection {
        let local = self.node_args.clone();
        let mut selection = Selection {
            root: local.root,
            devices: local.device,
            excluded: local.exclude_device,
            counters: self.counter.clone(),
            pids: local.pid,
            tofu_position: local.tofu_position,
            ..Selection::default()
        };

        // Beside --fabric, -C and -P choose the way into the subnet and narrow nothing.
        if !self.fabric {
            selection.devices.extend(self.subnet.ca.clone());
            selection.port = self.subnet.common_port();
        }

        selection.host = fabtop_devices::host_name(&selection);
        selection
    }

    /// Whether `--since` or `--until` was given.
    pub fn bounds_time(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    /// Whether a flag names this node as an input.
    pub fn names_this_node(&self) -> bool {
        self.local || self.node_args.root.is_some()
    }

    /// The hosts that `--nodes` or `--job` chose. Those of a job have the names of Slurm's nodes.
    pub fn hosts(&self) -> Result<Option<BTreeSet<String>>> {
        if let Some(list) = &self.nodes {
            let hosts = hostlist::expand(list)?;
            return Ok(Some(hosts.into_iter().collect()));
        }
        let Some(id) = &self.job else {
            return Ok(None);
        };

        let job = Job::find(id, self.since, self.until)?;
        Ok(Some(job.hosts))
    }

    /// What else the chosen hosts may be called.
    pub(super) fn host_names(&self) -> HostNames {
        match self.job {
            Some(_) => HostNames::ask_slurm(),
            None => HostNames::default(),
        }
    }

    /// Refuses flags that contradict each other in ways that clap cannot see.
    pub fn check(&self) -> Result<()> {
        if let Some(since) = self.since
            && let Some(until) = self.until
            && since > until
        {
            bail!("--since is after --until; swap them");
        }

        let tunes_simulator = self.simulator.topology.is_some() || self.simulator.seed.is_some();
        if tunes_simulator && self.sim.is_none() {
            bail!(
                "--topology and --seed are for the simulator; add --sim healthy, or name a \
                 topology as a FILE"
            );
        }

        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Parser;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        input: InputArgs,
    }

    fn args(line: &str) -> InputArgs {
        Line::parse_from(format!("fabtop {line}").split_whitespace()).input
    }

    #[test]
    fn a_time_is_a_date_or_an_age() {
        let age = time::seconds(instant("2h ago").unwrap(), time::now());

        assert_eq!(instant("2001-09-09T01:46:40Z"), Ok(10i64.pow(18)));
        assert!((7200.0..7300.0).contains(&age), "{age}");
    }

    #[test]
    fn a_root_folder_names_this_node() {
        assert!(args("--nodes gpu1").names_nothing());
        assert!(!args("--root /").names_nothing());
    }

    #[test]
    fn an_adapter_narrows_this_node_unless_it_leads_to_the_fabric() {
        assert_eq!(args("--local -C mlx5_1").selection().devices, ["mlx5_1"]);
        assert_eq!(args("--local --fabric -P 2").selection().port, None);
    }

    #[test]
    fn a_hostlist_is_expanded() {
        let hosts = args("--nodes gpu[1-2]").hosts().unwrap().unwrap();

        assert_eq!(Vec::from_iter(hosts), ["gpu1", "gpu2"]);
    }

    #[test]
    fn a_span_that_runs_backwards_is_refused() {
        let error = args("--since 1h --until 2h").check().unwrap_err();

        assert_eq!(error.to_string(), "--since is after --until; swap them");
    }
}
