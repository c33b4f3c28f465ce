//! The counters of a simulated InfiniBand port.

use crate::counter_model::{Activity, CounterModel};
use crate::scenario::Scenario;
use fabtop_model::{Counter, catalogue};

/// The size of every packet.
const PACKET_BYTES: f64 = 2048.0;

/// The bytes in one count of the data counters.
const WORD_BYTES: f64 = 4.0;

/// The seconds in a tick of a port whose rate is not known.
const DEFAULT_TICK: f64 = 4e-9;

/// The counters that every port has, in the order of their rises.
const COUNTERS: [&str; 8] = [
    "PortXmitData",
    "PortRcvData",
    "PortXmitPkts",
    "PortRcvPkts",
    "PortXmitWait",
    "SymbolErrorCounter",
    "PortRcvErrors",
    "PortXmitDiscards",
];

/// A port with 64-bit counters. Each lane that has a weight also has a wait counter of its own.
pub struct Infiniband;

impl CounterModel for Infiniband {
    fn counters(&self, scenario: &Scenario) -> Vec<Counter> {
        let wide = |name: &str| catalogue::counter(name).wide();

        let mut counters = Vec::from(COUNTERS.map(wide));
        for lane in 0..scenario.lane_weights.len() {
            counters.push(wide(&format!("PortVLXmitWait{lane}")));
        }

        counters
    }

    fn rises(&self, activity: &Activity) -> Vec<f64> {
        let scenario = activity.scenario;
        let true_tick = activity.estimated_tick.unwrap_or(DEFAULT_TICK) * scenario.tick_error;
        let ticks = |slots| activity.share(slots) / true_tick;

        // The receiver counts a damaged packet as a symbol error, and as a receive error.
        let damaged = f64::from(activity.far.damaged);

        let mut rises = vec![
            activity.sent_bytes() / WORD_BYTES,
            activity.received_bytes() / WORD_BYTES,
            activity.sent_bytes() / PACKET_BYTES,
            activity.received_bytes() / PACKET_BYTES,
            ticks(activity.near.stalled),
            damaged,
            damaged,
            f64::from(activity.near.discarded),
        ];
        for channel in activity.channels.iter().take(scenario.lane_weights.len()) {
            rises.push(ticks(channel.waited.max(channel.starved)));
        }

        rises
    }
}
