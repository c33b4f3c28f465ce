//! Ethernet, as RoCE and iWARP adapters use it. It has no subnet manager and no LIDs.

use super::PortCommand;
use super::infiniband::Infiniband;
use super::kind::{Advice, FabricKind, Queueing, Terms};
use crate::text::{printable, shell_word};
use crate::{Port, PortId, Topology};

const ADVICE: Advice = Advice {
    flapping: "shut the port down, since each drop breaks the connections that cross it, \
               and replace the cable.",
    out_of_view: "look at the pause counters of the switch that this port leads to, \
                  or add the switches' pause durations and LLDP neighbours.",
    deadlock: "turn on the PFC watchdog on these switches, which breaks the circle. Then find \
               the route that goes down and up again, as after a link failed, or the flooding \
               of a lossless priority.",
    collision: "give ECMP more to hash with more queue pairs for each connection, turn on \
                adaptive routing, or place the job on fewer switches.",
    spreading: "give ECMP more to hash with more queue pairs for each connection, \
                or turn on adaptive routing.",
    blind_spot: "collect the octets and the pause durations of every port of that switch, \
                 and of what feeds it, and look again.",
    stuck_counter: "clear them on the switch, or reload the adapter's driver when it is idle.",
    not_active: "check that its interface is up and has an address (`ip address`).",
    discards: "a lossless priority should discard nothing, so check that both ends have PFC on \
               the same priority, and that the buffer's headroom suits the cable's length and \
               the MTU. The cable is not at fault.",
    loss: "look for discards and CRC errors on the switches along the path. Check that PFC is \
           on for RoCE's priority at every hop, that DSCP maps to it, and that the MTUs agree.",
    no_answer: "see whether the peer crashed or its job ended. If not, check the route and the \
                MTU with `ping -M do -s SIZE`, and whether a switch's PFC watchdog drops the \
                traffic.",
};

const TERMS: Terms = Terms {
    waits: "is paused",
    deadlock: "PFC deadlock",
    stall_counters: "pause durations",
    wrong_stalls: "the pause durations are read in the wrong unit",
    stall_unknown: "no pause duration is counted",
    no_stalls: "stall unknown: no port counts the time for which it is paused",
    damage: Some("Frames arrived with a bad CRC or bad symbols, and were dropped."),
};

pub(super) struct Ethernet;

impl FabricKind for Ethernet {
    /// Linux lists every RDMA device under this class, whatever its link layer.
    fn source_name(&self) -> &'static str {
        "infiniband"
    }

    /// One priority is paused while another sends.
    fn queueing(&self) -> Queueing {
        Queueing {
            stall_excludes_sending: false,
            switches_are_hosts: false,
        }
    }

    fn advice(&self) -> Advice {
        ADVICE
    }

    fn terms(&self) -> Terms {
        TERMS
    }

    fn has_pauses(&self) -> bool {
        true
    }

    /// Beside RoCE's lossless priority, the others drop packets by design.
    fn may_discard(&self, port: &Port, counters: &[&str]) -> bool {
        let netdev = port.netdev.as_ref();
        let Some(lossless) = netdev.and_then(|netdev| netdev.pfc_priorities.as_ref()) else {
            return false;
        };

        let priorities = counters
            .iter()
            .filter_map(|name| priority_of_discards(name));
        let priorities: Vec<u8> = priorities.collect();
        let hits_lossless = priorities.iter().any(|one| lossless.contains(one));

        !lossless.is_empty() && !priorities.is_empty() && !hits_lossless
    }

    fn command(&self, topology: &Topology, port: PortId, command: PortCommand) -> Option<String> {
        let local = topology.node_of(port).local.as_ref()?;
        if command != PortCommand::ShowCounters {
            return None;
        }

        if let Some(netdev) = &topology[port].netdev
            && !netdev.name.is_empty()
        {
            let interface = netdev.members.first().unwrap_or(&netdev.name);
            return Some(format!("ethtool -S {}", shell_word(&printable(interface))));
        }

        let link = format!("{}/{}", printable(&local.device), topology[port].number);
        Some(format!("rdma statistic show link {}", shell_word(&link)))
    }

    fn bandwidth_test(&self, hosts: &[String]) -> Option<String> {
        Infiniband.bandwidth_test(hosts)
    }
}

fn priority_of_discards(counter: &str) -> Option<u8> {
    let priority = counter.strip_prefix("rx_prio")?.strip_suffix("_discards")?;
    priority.parse().ok()
}
