//! InfiniBand: credits on each virtual lane, and waits that are counted in ticks.

use super::kind::{Advice, FabricKind, Queueing};
use crate::text::shell_word;
use crate::{PortId, Speed, Topology};
use std::ops::RangeInclusive;

/// The device ids of NVIDIA's Quantum switches.
const QUANTUM: RangeInclusive<u16> = 0xd2f0..=0xd2ff;

/// PortSamplesControl's Tick on Quantum and later, for ports that were not asked.
const USUAL_TICK_SINCE_HDR: u8 = 7;

/// The same on earlier devices.
const USUAL_TICK_BEFORE_HDR: u8 = 31;

pub(super) struct Infiniband;

impl FabricKind for Infiniband {
    fn source_name(&self) -> &'static str {
        "infiniband"
    }

    fn queueing(&self) -> Queueing {
        Queueing {
            stall_excludes_sending: true,
            switches_are_hosts: false,
        }
    }

    fn advice(&self) -> Advice {
        Advice {
            flapping: "disable the port, since each drop makes the subnet reroute, \
                       and replace the cable.",
            out_of_view: "run `fabtop diagnose --fabric`, \
                          or add the topology and the switches' counters.",
        }
    }

    /// A tick lasts for Tick + 1 bytes: of the whole link from HDR on, and of one lane before.
    fn tick_seconds(&self, topology: &Topology, port: PortId) -> Option<f64> {
        let rate = topology[port].rate?;
        let tick = topology[port].tick;
        let is_quantum = QUANTUM.contains(&topology.node_of(port).device_id);

        let bytes_of_link = if is_quantum || rate.speed >= Speed::Hdr {
            f64::from(tick.unwrap_or(USUAL_TICK_SINCE_HDR)) + 1.0
        } else {
            let bytes_of_lane = f64::from(tick.unwrap_or(USUAL_TICK_BEFORE_HDR)) + 1.0;
            bytes_of_lane * f64::from(rate.width)
        };

        Some(bytes_of_link / rate.bytes_per_second()?)
    }

    fn bandwidth_test(&self, sender: &str, receiver: &str) -> Option<String> {
        let target = shell_word(receiver);

        Some(format!(
            "Confirm with `ib_write_bw` on {receiver} and `ib_write_bw {target}` on {sender}."
        ))
    }

    fn counter_query(&self, topology: &Topology, port: PortId) -> Option<String> {
        let lid = topology.lid(port)?;
        Some(format!("perfquery {lid} {}", topology[port].number))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Guid, NodeKind, Rate, Topology};

    fn tick_at(rate: &str) -> Option<f64> {
        let mut topology = Topology::default();
        let switch = topology.node(Guid(1), NodeKind::Switch);
        let port = topology.port(switch, 1);
        topology[port].rate = Rate::parse(rate);

        topology.tick_seconds(port)
    }

    #[test]
    fn the_tick_follows_the_link_since_hdr_and_one_lane_before() {
        assert_eq!(tick_at("4xHDR"), Some(8.0 / 25e9));
        assert_eq!(tick_at("4xEDR"), Some(32.0 / 3.125e9));
        assert_eq!(tick_at("4x???"), None);
    }
}
