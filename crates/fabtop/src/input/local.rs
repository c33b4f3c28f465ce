//! This node as an input.

use anyhow::{Result, bail};
use fabtop_devices::Selection;
use fabtop_model::tofu;
use std::path::PathBuf;

/// What to read on this node.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "This node")]
pub struct LocalArgs {
    /// A folder that stands for / before /sys, /proc and /dev/shm
    #[arg(long, value_name = "DIR", value_parser = folder)]
    pub root: Option<PathBuf>,

    /// Only the devices or BlueField blocks whose names fit, as in 'mlx5_*' or tofu
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub device: Vec<String>,

    /// Leave out the devices whose names fit
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub exclude_device: Vec<String>,

    /// Only this process's counters
    #[arg(long, value_name = "PID", value_delimiter = ',')]
    pub pid: Vec<u32>,

    /// This node's TofuD coordinates [default: from /proc/tofu/position]
    #[arg(long, value_name = "X,Y,Z,A,B,C", value_parser = position)]
    pub tofu_position: Option<tofu::Coordinates>,
}

/// Reads a flag's folder, which must exist.
pub fn folder(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    if !path.is_dir() {
        return Err("there is no such folder");
    }

    Ok(path)
}

fn position(text: &str) -> Result<tofu::Coordinates, &'static str> {
    tofu::parse(text).ok_or("expected six coordinates, such as 3,0,7,1,2,0")
}

/// Says why a node on which nothing was found cannot be read.
///
/// That is no error if the run has other input or problems to show, unless a process was named.
pub(super) fn refuse_empty_node(selection: &Selection, has_more_to_show: bool) -> Result<()> {
    if let Some(pid) = selection.pids.first() {
        bail!(
            "process {pid} has no counters that can be read in {}; is it instrumented, and yours?",
            fabtop_devices::apps::folder(selection).display()
        );
    }

    if !has_more_to_show {
        bail!(
            "found no RDMA device (/sys/class/infiniband), TofuD router (/proc/tofu), BlueField \
             (/sys/class/hwmon) or instrumented process (/dev/shm) to read; name a file, or try \
             --sim incast"
        );
    }

    Ok(())
}
