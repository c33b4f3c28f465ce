//! InfiniBand: credits on each virtual lane, and waits that are counted in ticks.

use super::PortCommand;
use super::commands::probe_line;
use super::kind::{Advice, FabricKind, Queueing, Terms};
use crate::{Guid, Port, PortId, Speed, Topology};
use std::ops::RangeInclusive;

// These are the device ids of NVIDIA's chips. An adapter's virtual functions lie in its range.
const SWITCHX: u16 = 0xc738;
const SWITCH_IB: u16 = 0xcb20;
const SWITCH_IB_2: u16 = 0xcf08;
const QUANTUM: RangeInclusive<u16> = 0xd2f0..=0xd2ff;
const CONNECTX_3_TO_5: RangeInclusive<u16> = 0x1003..=0x101a;
const CONNECTX_6_TO_8: RangeInclusive<u16> = 0x101b..=0x1023;
const BLUEFIELD_1: RangeInclusive<u16> = 0xa2d2..=0xa2d3;
const BLUEFIELD_2_TO_4: RangeInclusive<u16> = 0xa2d6..=0xa2df;

/// PortSamplesControl's Tick on Quantum and later, for ports that were not asked.
const USUAL_TICK_SINCE_HDR: u8 = 7;

/// The same on earlier devices.
const USUAL_TICK_BEFORE_HDR: u8 = 31;

pub(super) const ADVICE: Advice = Advice {
    flapping: "replace the cable soon, since each drop makes the subnet reroute.",
    out_of_view: "run `fabtop diagnose --fabric`, or add the topology and the switches' counters.",
    deadlock: "change to a routing engine that is free of credit loops; \
               `fabtop plan` ranks those that fit.",
    collision: "compare routings with `fabtop plan`, turn on adaptive routing, \
                or place the job on fewer switches.",
    spreading: "compare routings with `fabtop plan`, or turn on adaptive routing.",
    blind_spot: "clear the counters with `fabtop reset --fabric --saturated`, and look again.",
    stuck_counter: "reload the device's driver when it is idle, which clears them.",
    not_active: "check that a subnet manager runs and reaches it (`fabtop discover --managers`), \
                 and read its log.",
    discards: "packets were dropped by congestion, routing or partitions, \
               not by the cable; see the other findings.",
    loss: "InfiniBand should lose nothing, so run `fabtop diagnose --fabric` to find the link \
           that damages or discards packets.",
    no_answer: "see whether the peer crashed or its job ended. If not, run \
                `fabtop diagnose --fabric` to find a link that is down or a broken route.",
};

pub(super) const TERMS: Terms = Terms {
    waits: "waits for credit",
    deadlock: "Deadlock",
    stall_counters: "wait counters",
    wrong_stalls: "the wait counters or --tick are wrong",
    stall_unknown: "the wait counter is saturated or absent",
    no_stalls: "stall unknown: no port's wait counter could be used",
    damage: None,
};

/// The age of a chip, which decides how it counts ticks at whatever speed its link runs.
#[derive(Clone, Copy)]
enum Generation {
    BeforeHdr,
    SinceHdr,
}

impl Generation {
    fn of_device(id: u16) -> Option<Generation> {
        if QUANTUM.contains(&id) || CONNECTX_6_TO_8.contains(&id) || BLUEFIELD_2_TO_4.contains(&id)
        {
            return Some(Generation::SinceHdr);
        }

        let is_older_switch = [SWITCHX, SWITCH_IB, SWITCH_IB_2].contains(&id);
        let is_older_adapter = CONNECTX_3_TO_5.contains(&id) || BLUEFIELD_1.contains(&id);
        (is_older_switch || is_older_adapter).then_some(Generation::BeforeHdr)
    }

    /// An unknown chip is at least as new as the best speed that its port runs at or enables.
    fn of_speeds(port: &Port) -> Generation {
        let mut rates = [port.rate, port.max_enabled_rate].into_iter().flatten();

        if rates.any(|rate| rate.speed >= Speed::Hdr) {
            Generation::SinceHdr
        } else {
            Generation::BeforeHdr
        }
    }
}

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
        ADVICE
    }

    fn has_subnet_manager(&self) -> bool {
        true
    }

    /// A tick lasts for Tick + 1 bytes: of the whole link on newer chips, and of a lane on older.
    fn tick_seconds(&self, topology: &Topology, port: PortId) -> Option<f64> {
        let rate = topology[port].rate?;
        let tick = topology[port].tick;
        let generation = Generation::of_device(topology.node_of(port).device_id)
            .unwrap_or_else(|| Generation::of_speeds(&topology[port]));

        let bytes_of_link = match generation {
            Generation::SinceHdr => f64::from(tick.unwrap_or(USUAL_TICK_SINCE_HDR)) + 1.0,
            Generation::BeforeHdr => {
                let bytes_of_lane = f64::from(tick.unwrap_or(USUAL_TICK_BEFORE_HDR)) + 1.0;
                bytes_of_lane * f64::from(rate.width)
            }
        };

        Some(bytes_of_link / rate.bytes_per_second()?)
    }

    fn bandwidth_test(&self, hosts: &[String]) -> Option<String> {
        Some(probe_line(hosts))
    }

    fn can_reset_counters(&self) -> bool {
        true
    }

    fn command(&self, topology: &Topology, port: PortId, command: PortCommand) -> Option<String> {
        let number = topology[port].number;
        if topology[port].interface.is_some() {
            return None;
        }

        let by_guid = port_guid(topology, port).map(|guid| format!("-G {guid}"));
        let tool = match command {
            PortCommand::ShowCounters => "perfquery",
            PortCommand::ShowRates => "ibportstate",
            PortCommand::ShowSettings => "smpquery portinfo",
            PortCommand::ShowPartitions => "smpquery pkeys",
            PortCommand::Disable if topology.node_of(port).is_switch() && number > 0 => {
                // A LID from an old dump or from another subnet would hit some other switch.
                return Some(format!("ibportstate {} {number} disable", by_guid?));
            }
            PortCommand::Disable => return None,
        };

        let address = topology.lid(port).map(|lid| lid.to_string()).or(by_guid)?;
        Some(format!("{tool} {address} {number}"))
    }
}

/// The GUID by which the port is reached. A switch's own stands in for that of its port 0.
fn port_guid(topology: &Topology, port: PortId) -> Option<Guid> {
    let node = topology.node_of(port);
    let of_switch = node.id.guid().filter(|_| node.is_switch());

    topology[topology.addressed(port)].guid.or(of_switch)
}

#[cfg(test)]
mod tests {
    use crate::{Guid, NodeKind, Rate, Topology};

    const UNKNOWN_DEVICE: u16 = 0;
    const EDR_TICK_OF_LINK: Option<f64> = Some(8.0 / 12.5e9);
    const EDR_TICK_OF_LANE: Option<f64> = Some(32.0 / 3.125e9);

    fn tick(device_id: u16, rate: &str, max_enabled_rate: &str) -> Option<f64> {
        let mut topology = Topology::default();
        let switch = topology.node(Guid(1), NodeKind::Switch);
        topology[switch].device_id = device_id;

        let port = topology.port(switch, 1);
        topology[port].rate = Rate::parse(rate);
        topology[port].max_enabled_rate = Rate::parse(max_enabled_rate);

        topology.tick_seconds(port)
    }

    #[test]
    fn the_tick_follows_the_link_since_hdr_and_one_lane_before() {
        assert_eq!(tick(UNKNOWN_DEVICE, "4xHDR", ""), Some(8.0 / 25e9));
        assert_eq!(tick(UNKNOWN_DEVICE, "4xEDR", ""), EDR_TICK_OF_LANE);
        assert_eq!(tick(UNKNOWN_DEVICE, "4x???", ""), None);
    }

    #[test]
    fn a_newer_chip_keeps_its_rule_on_a_slow_link() {
        for id in [0xd2f0, 0xd2f2, 0x101b, 0x1021, 0xa2dc] {
            assert_eq!(tick(id, "4xEDR", "4xEDR"), EDR_TICK_OF_LINK, "{id:#x}");
        }
    }

    #[test]
    fn an_older_chip_keeps_its_rule_whatever_its_port_claims_to_enable() {
        for id in [0xc738, 0xcb20, 0xcf08, 0x1003, 0x1017, 0xa2d2] {
            assert_eq!(tick(id, "4xEDR", "4xHDR"), EDR_TICK_OF_LANE, "{id:#x}");
        }
    }

    #[test]
    fn an_unknown_chip_is_judged_by_its_best_enabled_speed() {
        assert_eq!(tick(UNKNOWN_DEVICE, "4xEDR", "4xHDR"), EDR_TICK_OF_LINK);
    }
}
