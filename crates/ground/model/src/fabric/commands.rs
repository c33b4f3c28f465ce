//! The command lines that advice offers for pasting.

use crate::text::shell_word;
use crate::{PortId, Topology, hostlist};
use std::collections::BTreeSet;

/// What an operator may want to do with a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortCommand {
    /// Shows its error counters.
    ShowCounters,
    /// Shows the widths and speeds that it accepts.
    ShowRates,
    /// Shows its state, MTU and lanes.
    ShowSettings,
    /// Shows its partition keys.
    ShowPartitions,
    /// Takes its link down until it is enabled again.
    Disable,
}

impl Topology {
    /// The command line that does this, if the port's fabric has one and its address is known.
    pub fn command(&self, port: PortId, command: PortCommand) -> Option<String> {
        self.fabric(port).command(self, port, command)
    }
}

/// The line that probes these hosts. If Slurm cannot be told of each, it probes the user's allocation.
pub(super) fn probe_line(hosts: &[String]) -> String {
    let hosts: BTreeSet<&String> = hosts.iter().collect();
    if hosts.is_empty() || !hosts.iter().all(|host| is_host_name(host)) {
        return "srun --ntasks-per-node=1 fabtop probe -o probe".into();
    }

    let list = shell_word(&hostlist::compress(&hosts));
    match hosts.len() {
        1 => format!("srun -w {list} fabtop probe --local"),
        count => format!("srun -N {count} -w {list} fabtop probe -o probe"),
    }
}

/// A host whose name is unknown goes by its adapter's id. Slurm takes a name with a slash for a file.
fn is_host_name(host: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let starts_plainly = host.starts_with(|letter: char| letter.is_ascii_alphanumeric());

    starts_plainly && host.chars().all(is_plain) && !host.starts_with("0x")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Guid, LinkLayer, LocalDevice, NodeKind};

    #[test]
    fn a_probe_is_given_only_names_that_slurm_and_the_shell_take_for_hosts() {
        let line = |hosts: [&str; 2]| probe_line(&hosts.map(String::from));

        assert_eq!(
            line(["gpu02", "gpu01"]),
            "srun -N 2 -w 'gpu[01-02]' fabtop probe -o probe"
        );
        assert_eq!(
            line(["gpu01", "gpu01"]),
            "srun -w gpu01 fabtop probe --local"
        );
        for odd in ["a;b", "-x", "etc/hosts", "0x0002c90300000001", "lid:7", ""] {
            assert!(!line(["gpu01", odd]).contains("-w"), "{odd}");
        }
    }

    #[test]
    fn a_devices_name_is_quoted_and_an_adapter_is_never_disabled() {
        let mut topology = Topology::default();
        let adapter = topology.node(Guid(1), NodeKind::Adapter);
        let port = topology.port(adapter, 1);
        topology.set_port_guid(port, Guid(2));
        topology[adapter].local = Some(LocalDevice {
            host: "gpu01".into(),
            device: "a b".into(),
        });
        assert_eq!(topology.command(port, PortCommand::Disable), None);

        topology[port].link_layer = LinkLayer::Ethernet;

        let command = topology.command(port, PortCommand::ShowCounters);
        assert_eq!(command.unwrap(), "rdma statistic show link 'a b/1'");
    }
}
