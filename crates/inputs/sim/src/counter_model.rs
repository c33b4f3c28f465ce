//! How a kind of hardware counts what its ports do.

use crate::network::{Channel, Network, PauseTally, Tally};
use crate::scenario::Scenario;
use fabtop_model::{Counter, PortId, Topology};

/// What one port did in the last interval, stretched to a second.
pub struct Activity<'a> {
    /// What is simulated.
    pub scenario: &'a Scenario,
    /// The port's own tally.
    pub near: Tally,
    /// The tally of the port at the other end of its cable.
    pub far: Tally,
    /// The port's lanes.
    pub channels: &'a [Channel],
    /// The pauses that stopped each of its lanes, on Ethernet.
    pub pauses_received: &'a [PauseTally],
    /// The pauses with which it stopped each lane of the far end.
    pub pauses_sent: &'a [PauseTally],
    /// The seconds that fabtop takes one tick of the port's wait counter to last.
    pub estimated_tick: Option<f64>,
    slot_rate: f64,
}

impl<'a> Activity<'a> {
    /// Reads a port's activity out of the network.
    pub fn of(
        port: PortId,
        topology: &Topology,
        network: &'a Network,
        scenario: &'a Scenario,
    ) -> Activity<'a> {
        let peer = topology[port].peer.unwrap_or(port);

        Activity {
            scenario,
            near: network.tallies[port.index()],
            far: network.tallies[peer.index()],
            channels: network.channels_of(port),
            pauses_received: network.pauses_of(port),
            pauses_sent: network.pauses_of(peer),
            estimated_tick: topology.tick_seconds(port),
            slot_rate: network.slot_rate,
        }
    }

    /// The share of the interval that so many slots make, which is also their seconds.
    pub fn share(&self, slots: u32) -> f64 {
        f64::from(slots) / f64::from(self.scenario.slots)
    }

    /// The bytes for which so many simulated packets stand.
    pub fn stretched_bytes(&self, packets: u32) -> f64 {
        self.share(packets) * self.slot_rate
    }

    /// The bytes that the port sent.
    pub fn sent_bytes(&self) -> f64 {
        self.stretched_bytes(self.near.sent)
    }

    /// The bytes that the port received.
    pub fn received_bytes(&self) -> f64 {
        self.stretched_bytes(self.far.sent)
    }
}

/// The counters of one kind of port.
pub trait CounterModel {
    /// The counters that each port has.
    fn counters(&self, scenario: &Scenario) -> Vec<Counter>;

    /// What each of those counters rose by.
    fn rises(&self, activity: &Activity) -> Vec<f64>;
}
