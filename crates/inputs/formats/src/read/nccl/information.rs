//! The few lines of information that tell a host's address and adapters.
//!
//! ```text
//! Bootstrap : Using eth0:192.0.2.5<0>
//! NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0:192.0.2.5<0>
//! NET/IB : Made virtual device [2] name=mlx5_0+mlx5_1 speed=800000 ndevs=2
//! Channel 00/0 : 9[1] -> 1[1] [receive] via NET/IB/1/GDRDMA
//! ```

use super::warning::{adapter_name, socket_address};
use fabtop_model::NcclHost;
use std::collections::BTreeMap;

/// The most addresses, adapters, processes or devices that are kept of one host.
const MAX_OF_HOST: usize = 256;

/// What is known of a host so far.
#[derive(Default)]
pub struct HostReader {
    pub host: NcclHost,
    /// The adapters behind each of a process's devices, by its pid and the device's index.
    devices: BTreeMap<u32, BTreeMap<u8, Vec<String>>>,
}

/// Whether a process writes this message as it starts.
pub fn is_start(message: &str) -> bool {
    message.starts_with("Bootstrap") && message.contains(": Using ")
}

impl HostReader {
    /// Reads a message of the process with this pid.
    pub fn read(&mut self, pid: u32, message: &str) -> Option<()> {
        if message.starts_with("Channel ") {
            return self.read_connection(pid, message);
        }
        if is_start(message) {
            return self.read_address(message.split_once(": Using ")?.1);
        }

        let rest = message.strip_prefix("NET/IB : ")?;
        if let Some(rest) = rest.strip_prefix("Made virtual device [") {
            let (index, rest) = rest.split_once("] name=")?;
            let names = rest.split_once(' ')?.0.split('+');
            return self.add_device(pid, index, names.filter_map(adapter_name).collect());
        }

        let (devices, socket) = rest.strip_prefix("Using")?.split_once("; OOB ")?;
        self.read_devices(pid, devices);
        self.read_address(socket)
    }

    fn read_address(&mut self, socket: &str) -> Option<()> {
        let (_interface, address) = socket.split_once(':')?;

        if self.host.addresses.len() < MAX_OF_HOST {
            self.host.addresses.insert(socket_address(address)?);
        }
        Some(())
    }

    fn read_devices(&mut self, pid: u32, list: &str) {
        // Where 2.20 to 2.23 merge devices, the list mixes two kinds of index.
        let has_true_indices = !list.contains("={");

        for entry in list.split('[') {
            let Some((index, rest)) = entry.split_once(']') else {
                continue;
            };
            let name = rest.trim_ascii().split_once(':');
            let Some(name) = name.and_then(|(name, _)| adapter_name(name)) else {
                continue;
            };

            if self.host.adapters.len() < MAX_OF_HOST {
                self.host.adapters.insert(name.clone());
            }
            if has_true_indices {
                self.add_device(pid, index, vec![name]);
            }
        }
    }

    fn add_device(&mut self, pid: u32, index: &str, adapters: Vec<String>) -> Option<()> {
        if self.devices.len() < MAX_OF_HOST || self.devices.contains_key(&pid) {
            let devices = self.devices.entry(pid).or_default();
            devices.insert(index.parse().ok()?, adapters);
        }
        Some(())
    }

    /// An index with a rank in brackets is that rank's device, and is no number here.
    fn read_connection(&mut self, pid: u32, message: &str) -> Option<()> {
        let (_, path) = message.split_once(" via NET/")?;
        let (network, rest) = path.split_once('/')?;
        if network == "Socket" {
            return None;
        }

        let index: u8 = rest.split('/').next()?.parse().ok()?;
        let adapters = self.devices.get(&pid)?.get(&index)?;

        let used = self.host.used_adapters.entry(pid).or_default();
        for adapter in adapters {
            if used.len() < MAX_OF_HOST && !used.contains(adapter) {
                used.insert(adapter.clone());
            }
        }
        Some(())
    }
}
