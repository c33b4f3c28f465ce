//! The flags of `probe`.

use crate::commands::diagnose::FailOn;
use crate::input::{InputArgs, OpenOptions};
use crate::pacing;
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::{Needs, Operation};
use fabtop_probe::Workload;
use std::path::PathBuf;
use std::time::Duration;

/// The flags of `probe`.
#[derive(clap::Args)]
pub struct Args {
    /// The folder in which the ranks meet and record. All hosts must share it
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Pair this host's own adapters
    #[arg(long)]
    pub local: bool,
    /// Measure every pair of each rail, and not a few rounds
    #[arg(long)]
    pub all_pairs: bool,
    /// How long a rank may be late or silent
    #[arg(long, value_name = "TIME", value_parser = timeout, default_value = "60s")]
    pub timeout: Duration,

    /// How the data is moved
    #[arg(long, value_parser = operation(), default_value = "write", help_heading = "Traffic")]
    pub operation: Operation,
    /// The bytes in each message, as in 4096 or 1MiB
    #[arg(long, value_parser = size, default_value = "64KiB", help_heading = "Traffic")]
    pub size: u32,
    /// Measure each size from 64 bytes to 1MiB, in steps of four times
    #[arg(long, conflicts_with = "size", help_heading = "Traffic")]
    pub sweep: bool,
    /// Send in both directions at once
    #[arg(long, help_heading = "Traffic")]
    pub both_ways: bool,
    /// How long to measure each direction at each size
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    #[arg(default_value = "1s", help_heading = "Traffic")]
    pub duration: Duration,
    /// The service level that jobs use, as in NCCL_IB_SL
    #[arg(long, value_name = "0-15", value_parser = clap::value_parser!(u8).range(..=15))]
    #[arg(default_value_t = 0, help_heading = "Traffic")]
    pub service_level: u8,
    /// The traffic class that jobs use on RoCE, as in NCCL_IB_TC: 4 times the DSCP, plus 2 for ECN
    #[arg(long, value_name = "0-255")]
    #[arg(default_value_t = 0, help_heading = "Traffic")]
    pub traffic_class: u8,

    /// A topology or routes, by which pairs are chosen and links are named
    #[arg(value_name = "FILE", help_heading = "Input")]
    pub files: Vec<PathBuf>,
    /// Have rank 0 read the live subnet's topology, routes and counters
    #[arg(long, help_heading = "Input")]
    pub fabric: bool,
    /// The adapter through which to read it; repeat it for several subnets
    #[arg(short = 'C', long, value_name = "NAME", requires = "fabric")]
    #[arg(help_heading = "Input")]
    pub ca: Vec<String>,
    /// Only the devices whose names fit, as in 'mlx5_*'
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    #[arg(help_heading = "Input")]
    pub device: Vec<String>,
    /// Leave out the devices whose names fit
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    #[arg(help_heading = "Input")]
    pub exclude_device: Vec<String>,

    /// An earlier probe's recording, to compare with
    #[arg(long, value_name = "DIR", help_heading = "Report")]
    pub baseline: Vec<PathBuf>,
    /// A TOML file of thresholds and of findings to silence
    #[arg(long, value_name = "FILE", env = "FABTOP_CONFIG")]
    #[arg(help_heading = "Report")]
    pub config: Option<PathBuf>,
    /// The least severity that gives exit status 1
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    #[arg(help_heading = "Report")]
    pub fail_on: FailOn,
    /// Print every finding and matrix in full
    #[arg(long, help_heading = "Report")]
    pub all: bool,
    /// Print JSON
    #[arg(long, help_heading = "Report")]
    pub json: bool,
}

/// The sizes of `--sweep`.
const SWEEP: [u32; 8] = [
    64,
    256,
    1 << 10,
    4 << 10,
    16 << 10,
    64 << 10,
    256 << 10,
    1 << 20,
];

const MAX_SIZE: u32 = 8 << 20;

/// A shorter wait would take a busy file server for a dead rank.
const MIN_TIMEOUT: Duration = Duration::from_secs(1);

fn operation() -> impl TypedValueParser<Value = Operation> {
    PossibleValuesParser::new(["write", "read", "send"]).try_map(|name| name.parse::<Operation>())
}

fn size(text: &str) -> Result<u32, &'static str> {
    let size = text.parse::<ByteSize>().ok();
    let bytes = size.and_then(|size| u32::try_from(size.as_u64()).ok());

    bytes
        .filter(|bytes| (1..=MAX_SIZE).contains(bytes))
        .ok_or("expected a size from 1 byte to 8MiB, such as 4096 or 64KiB")
}

fn timeout(text: &str) -> Result<Duration, String> {
    let timeout = pacing::duration(text)?;
    if timeout < MIN_TIMEOUT {
        return Err("it must be at least 1s".into());
    }

    Ok(timeout)
}

impl Args {
    /// What each pair measures.
    pub(super) fn workload(&self) -> Workload {
        let sizes = if self.sweep {
            SWEEP.into()
        } else {
            vec![self.size]
        };

        Workload {
            operation: self.operation,
            sizes,
            both_ways: self.both_ways,
            duration: self.duration,
            service_level: self.service_level,
            traffic_class: self.traffic_class,
            ..Workload::default()
        }
    }

    /// This host's chosen devices, as an input.
    pub(super) fn host_input(&self) -> InputArgs {
        let mut input = InputArgs {
            local: true,
            ..InputArgs::default()
        };
        input.node_args.device = self.device.clone();
        input.node_args.exclude_device = self.exclude_device.clone();

        // Naming devices leaves out applications' counters, which are no part of a probe.
        if self.device.is_empty() {
            input.node_args.device.push("*".into());
        }
        input
    }

    /// Rank 0's input, which also has what is known of the fabric.
    pub(super) fn whole_input(&self) -> InputArgs {
        let mut input = self.host_input();
        input.files = self.files.clone();
        input.fabric = self.fabric;
        input.subnet.ca = self.ca.clone();
        input
    }
}

/// A host with no device is opened all the same, since its station says why it cannot send.
pub(super) fn open_options() -> OpenOptions {
    let needs = Needs {
        routes: true,
        managers: true,
        ..Needs::COUNTERS
    };

    OpenOptions {
        patient: true,
        quiet: true,
        survey: DiscoveryOptions {
            needs,
            follow: true,
        },
        ..OpenOptions::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Parser;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        args: Args,
    }

    fn classes(flags: &str) -> Option<[u8; 2]> {
        let line = Line::try_parse_from(format!("probe {flags}").split_whitespace());
        let workload = line.ok()?.args.workload();

        Some([workload.service_level, workload.traffic_class])
    }

    #[test]
    fn the_classes_reach_the_workload_if_they_fit_a_header() {
        assert_eq!(classes(""), Some([0, 0]));
        assert_eq!(
            classes("--service-level 15 --traffic-class 106"),
            Some([15, 106])
        );
        assert_eq!(classes("--service-level 16"), None);
        assert_eq!(classes("--traffic-class 256"), None);
    }
}
