//! Which ports keep others waiting, in one interval between readings.
//!
//! A port waits because packets in the next switch hold all its credits. So its wait is charged to
//! the outputs for which those packets are queued, in equal parts for each credit. Accounts are
//! settled after each short epoch, so that a port that is a bottleneck only in bursts is seen.
//! Under PFC, the packets in the buffer that sent the pause share the charge in the same way.

use crate::network::Network;
use fabtop_model::PortId;

/// How often the queues are sampled. A prime does not keep step with any traffic.
const SLOTS_PER_SAMPLE: u32 = 7;

/// An epoch is several times as long as a buffer takes to fill, and shorter than a burst.
const SLOTS_PER_EPOCH: u32 = 14 * SLOTS_PER_SAMPLE;

/// A link limits its traffic only if it is sending for this share of an epoch.
const MIN_BUSY_SHARE: f64 = 0.9;

/// A bottleneck causes waits that add up to this share of the time, or more.
pub const MIN_CAUSED_WAIT: f64 = 0.05;

/// What one port did to others in an interval. All are shares of that interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Account {
    /// The epochs in which it was a bottleneck.
    pub as_bottleneck: f64,
    /// The waits that it caused in those epochs. With several feeders, they may exceed 1.
    pub caused: f64,
    /// Its own waits for credit.
    pub waited: f64,
}

/// What one port did in the current epoch, in slots.
#[derive(Clone, Copy, Default)]
struct Epoch {
    /// The time for which its link had been sending when the epoch began.
    busy_before: f64,
    /// Its own waits for credit.
    waited: f64,
    /// The part of those for which a slow host held the credits.
    waited_for_host: f64,
    /// The waits of its feeders that are charged to it.
    charged: f64,
}

impl Epoch {
    /// The waits that began at this port, given the share of the epoch for which it was sending.
    fn caused(&self, busy_share: f64) -> f64 {
        if busy_share < MIN_BUSY_SHARE {
            return self.waited_for_host;
        }

        // A port passes its own waits on to its feeders, so only what exceeds them is its doing.
        (self.charged - self.waited).max(self.waited_for_host)
    }
}

/// One lane's waits for credit, in slots.
#[derive(Clone, Copy, Default)]
struct LaneWaits {
    in_interval: u32,
    since_last_sample: u32,
}

/// The accounts of all the network's ports for one interval.
pub struct Ledger {
    /// Indexed by port.
    accounts: Vec<Account>,
    /// Indexed by port.
    epochs: Vec<Epoch>,
    /// Indexed by channel.
    lanes: Vec<LaneWaits>,
    interval_slots: f64,
}

impl Ledger {
    /// Runs the network for the `slots` of an interval that has just been started.
    pub fn record(network: &mut Network, slots: u32) -> Ledger {
        let ports = network.tallies.len();
        let mut ledger = Ledger {
            accounts: vec![Account::default(); ports],
            epochs: vec![Epoch::default(); ports],
            lanes: vec![LaneWaits::default(); network.starved_slots().count()],
            interval_slots: f64::from(slots),
        };

        for epoch_slots in pieces(slots, SLOTS_PER_EPOCH) {
            for sample_slots in pieces(epoch_slots, SLOTS_PER_SAMPLE) {
                network.run(sample_slots);
                ledger.sample(network);
            }
            ledger.settle(network, f64::from(epoch_slots));
        }

        ledger
    }

    /// The account of one port.
    pub fn account(&self, port: PortId) -> Account {
        self.accounts[port.index()]
    }

    /// Every port of the network, including those that no reader sees.
    pub fn ports(&self) -> impl Iterator<Item = PortId> {
        (0..self.accounts.len() as u32).map(PortId)
    }

    fn sample(&mut self, network: &Network) {
        let mut has_any_waited = false;

        for (channel, starved) in network.starved_slots().enumerate() {
            let lane = &mut self.lanes[channel];
            lane.since_last_sample = starved - lane.in_interval;
            lane.in_interval = starved;

            if lane.since_last_sample > 0 {
                let port = network.port_of(channel);
                self.epochs[port.index()].waited += f64::from(lane.since_last_sample);
                has_any_waited = true;
            }
        }

        if has_any_waited {
            self.charge_holders_of_credits(network);
        }
    }

    fn charge_holders_of_credits(&mut self, network: &Network) {
        for packet in network.waiting() {
            let waited = self.lanes[packet.held].since_last_sample;
            if waited == 0 {
                continue;
            }

            let part = f64::from(waited) / f64::from(network.blocking_packets(packet.held));
            match packet.wanted {
                Some(output) => self.epochs[network.port_of(output).index()].charged += part,
                None => self.epochs[network.port_of(packet.held).index()].waited_for_host += part,
            }
        }
    }

    /// Ends an epoch of this many slots, and begins the next.
    fn settle(&mut self, network: &Network, slots: f64) {
        for (port, epoch) in self.epochs.iter_mut().enumerate() {
            let busy = network.busy_slots(port);
            let caused = epoch.caused((busy - epoch.busy_before) / slots);

            let account = &mut self.accounts[port];
            account.waited += epoch.waited / self.interval_slots;
            if caused >= MIN_CAUSED_WAIT * slots {
                account.as_bottleneck += slots / self.interval_slots;
                account.caused += caused / self.interval_slots;
            }

            *epoch = Epoch {
                busy_before: busy,
                ..Epoch::default()
            };
        }
    }
}

/// Cuts `total` into pieces of `size`, of which the last may be shorter.
fn pieces(total: u32, size: u32) -> impl Iterator<Item = u32> {
    let starts = (0..total).step_by(size as usize);
    starts.map(move |start| size.min(total - start))
}
