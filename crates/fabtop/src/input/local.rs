//! This node as an input.

use fabtop_devices::Selection;
use fabtop_model::tofu;
use std::path::PathBuf;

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

pub fn folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text))
        .filter(|path| path.is_dir())
        .ok_or("there is no such folder")
}

fn position(text: &str) -> Result<tofu::Coordinates, &'static str> {
    tofu::parse(text).ok_or("expected six coordinates, such as 3,0,7,1,2,0")
}

impl super::InputArgs {
    pub fn selection(&self) -> Selection {
        let LocalArgs {
            root,
            device,
            exclude_device: excluded,
            pid: pids,
            tofu_position,
        } = self.node_args.clone();
        // Beside --fabric, -C and -P choose the way into the subnet and narrow nothing.
        let (adapter, port) = if self.fabric {
            (None, None)
        } else {
            (self.subnet.ca.clone(), self.subnet.port)
        };
        let selection = Selection {
            root,
            devices: device.into_iter().chain(adapter).collect(),
            excluded,
            port,
            counters: self.counter.clone(),
            pids,
            tofu_position,
            ..Selection::default()
        };
        Selection {
            host: fabtop_devices::host_name(&selection),
            ..selection
        }
    }
}
