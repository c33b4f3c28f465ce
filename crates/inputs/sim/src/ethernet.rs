//! The counters and settings of a simulated Ethernet port.

use crate::counter_model::{Activity, CounterModel};
use crate::scenario::Scenario;
use fabtop_model::{Counter, LinkLayer, Topology, catalogue};

/// The size of every packet.
const PACKET_BYTES: f64 = 4096.0;

const MICROSECONDS_PER_SECOND: f64 = 1e6;

/// Most sites put RoCE on this priority. It is lane 0, and further lanes take the next ones.
const FIRST_PRIORITY: usize = 3;

/// Ethernet has this many priorities, and so at most this many lanes.
pub const PRIORITIES: usize = catalogue::PRIORITIES as usize;

/// The rate of a cable of which neither end states one.
const DEFAULT_GBPS: f32 = 200.0;

/// A port whose counters of traffic and errors have these names, in the order of their rises.
pub struct Ethernet([&'static str; 7]);

/// A switch's port, as IF-MIB counts it.
pub const SWITCH: Ethernet = Ethernet([
    "ifHCOutOctets",
    "ifHCInOctets",
    "ifHCOutUcastPkts",
    "ifHCInUcastPkts",
    "ifInErrors",
    "ifInDiscards",
    "ifOutDiscards",
]);

/// A host's port, as mlx5 counts it.
pub const ADAPTER: Ethernet = Ethernet([
    "tx_bytes_phy",
    "rx_bytes_phy",
    "tx_packets_phy",
    "rx_packets_phy",
    "rx_crc_errors_phy",
    "rx_discards_phy",
    "tx_discards_phy",
]);

impl CounterModel for Ethernet {
    fn counters(&self, scenario: &Scenario) -> Vec<Counter> {
        let mut counters = Vec::from(self.0.map(catalogue::of_interface));

        for priority in priorities(scenario) {
            for name in [
                format!("rx_prio{priority}_pause"),
                format!("rx_prio{priority}_pause_duration"),
                format!("tx_prio{priority}_pause"),
                format!("tx_prio{priority}_pause_duration"),
            ] {
                counters.push(catalogue::of_interface(&name));
            }
        }

        counters
    }

    fn rises(&self, activity: &Activity) -> Vec<f64> {
        let frames = |count| activity.stretched_bytes(count) / PACKET_BYTES;
        let microseconds = |slots| activity.share(slots) * MICROSECONDS_PER_SECOND;

        let mut rises = vec![
            activity.sent_bytes(),
            activity.received_bytes(),
            activity.sent_bytes() / PACKET_BYTES,
            activity.received_bytes() / PACKET_BYTES,
            f64::from(activity.far.damaged),
            f64::from(activity.far.overflowed),
            f64::from(activity.near.discarded),
        ];
        for (received, sent) in activity.pauses_received.iter().zip(activity.pauses_sent) {
            rises.extend([
                frames(received.frames),
                microseconds(received.paused),
                frames(sent.frames),
                microseconds(sent.asked),
            ]);
        }

        rises
    }
}

/// The priority of each lane.
fn priorities(scenario: &Scenario) -> impl Iterator<Item = u8> + use<> {
    let lanes = scenario.lane_weights.len().max(1);
    (0..lanes).map(|lane| ((FIRST_PRIORITY + lane) % PRIORITIES) as u8)
}

/// Whether the topology has cables, and all of them are Ethernet's.
pub fn is_ethernet(topology: &Topology) -> bool {
    let mut ends = topology.links().flat_map(|(near, far)| [near, far]);
    let has_cables = topology.links().next().is_some();

    has_cables && ends.all(|end| topology[end].link_layer == LinkLayer::Ethernet)
}

/// Gives both ends of each cable one rate, and tells the hosts which priorities are lossless.
pub fn configure(topology: &mut Topology, scenario: &Scenario) {
    let mut lossless: Vec<u8> = priorities(scenario).collect();
    lossless.sort_unstable();

    for (near, far) in topology.links().collect::<Vec<_>>() {
        let stated = [near, far].map(|end| topology[end].stated_gbps);
        let known = stated.into_iter().flatten().filter(|&gbps| gbps > 0.0);
        let gbps = known.reduce(f32::min).unwrap_or(DEFAULT_GBPS);

        for end in [near, far] {
            topology[end].stated_gbps = Some(gbps);
            if let Some(netdev) = &mut topology[end].netdev {
                netdev.pfc_priorities = Some(lossless.clone());
            }
        }
    }
}
