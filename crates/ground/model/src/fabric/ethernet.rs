//! Ethernet, as RoCE and iWARP adapters use it. It has no subnet manager and no LIDs.

use super::PortCommand;
use super::infiniband::Infiniband;
use super::kind::{Advice, FabricKind, Queueing};
use crate::text::{printable, shell_word};
use crate::{PortId, Topology};

pub(super) struct Ethernet;

impl FabricKind for Ethernet {
    /// Linux lists every RDMA device under this class, whatever its link layer.
    fn source_name(&self) -> &'static str {
        "infiniband"
    }

    fn queueing(&self) -> Queueing {
        Infiniband.queueing()
    }

    fn advice(&self) -> Advice {
        Advice {
            flapping: "shut the port down, since each drop breaks the connections that cross it, \
                       and replace the cable.",
            out_of_view: "look at the pause counters of the switch that this port leads to.",
        }
    }

    fn command(&self, topology: &Topology, port: PortId, command: PortCommand) -> Option<String> {
        let local = topology.node_of(port).local.as_ref()?;
        let link = format!("{}/{}", printable(&local.device), topology[port].number);

        (command == PortCommand::ShowCounters)
            .then(|| format!("rdma statistic show link {}", shell_word(&link)))
    }

    fn bandwidth_test(&self, hosts: &[String]) -> Option<String> {
        Infiniband.bandwidth_test(hosts)
    }
}
