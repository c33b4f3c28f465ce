//! A fabric whose driver names no link layer. Amazon's EFA is one, and its switches are out of reach.

use super::PortCommand;
use super::infiniband::{self, Infiniband};
use super::kind::{Advice, FabricKind, Queueing};
use crate::{PortId, Topology};

/// Such a driver may still offer InfiniBand's counters, so only the advice differs.
pub(super) struct Unnamed;

impl FabricKind for Unnamed {
    fn source_name(&self) -> &'static str {
        Infiniband.source_name()
    }

    fn queueing(&self) -> Queueing {
        Infiniband.queueing()
    }

    fn advice(&self) -> Advice {
        Advice {
            flapping: "report the device to whoever runs the fabric, and move the job.",
            discards: "the device dropped packets that it had received; \
                       see whether the application posts its receives in time.",
            loss: "on EFA, keep the job's instances in one cluster placement group. If one \
                   instance stands out, replace it, and report it to the provider.",
            no_answer: "see whether the peer crashed or was stopped. On EFA, the security group \
                        must allow all traffic to and from itself; if it does, report the \
                        instance to the provider.",
            ..infiniband::ADVICE
        }
    }

    fn tick_seconds(&self, topology: &Topology, port: PortId) -> Option<f64> {
        Infiniband.tick_seconds(topology, port)
    }

    fn bandwidth_test(&self, hosts: &[String]) -> Option<String> {
        Infiniband.bandwidth_test(hosts)
    }

    fn command(&self, topology: &Topology, port: PortId, command: PortCommand) -> Option<String> {
        Infiniband.command(topology, port, command)
    }
}
