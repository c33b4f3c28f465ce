//! The records of which a network is made. They are small, because each hop touches several.

use super::pfc::Thresholds;
use crate::traffic::RunningFlow;
use std::collections::VecDeque;
use std::sync::Arc;

/// Stands for an index or a slot that there is not, where an `Option` would double the field.
pub const NONE: u32 = u32::MAX;

/// A slot is cut into this many steps, to time the links that do not send one packet in each.
pub const STEPS_PER_SLOT: u64 = 1024;

/// How the switches work.
#[derive(Clone, Debug)]
pub struct Mechanics {
    /// How many packets the buffer of each lane of each input holds.
    pub buffer_packets: u16,
    /// How many packets each lane may send in its turn. A lane that is not listed may send one.
    pub weights: Vec<u16>,
    /// Packets climb by the least busy uplink, and not by the one in the table.
    pub adaptive: bool,
    /// Packets climb by a random uplink, however busy it is. This overrides `adaptive`.
    pub sprayed: bool,
    /// Only the oldest packet of an input may move, where otherwise each output has its own queue.
    pub fifo_inputs: bool,
    /// The slots after which a packet that is stuck at the head of a queue is discarded.
    pub timeout: Option<u32>,
    /// Buffers pause their senders at these thresholds, where otherwise they give credits.
    pub pfc: Option<Thresholds>,
    /// The seed of the random choices.
    pub seed: u64,
}

impl Default for Mechanics {
    fn default() -> Self {
        Mechanics {
            buffer_packets: 16,
            weights: Vec::new(),
            adaptive: false,
            sprayed: false,
            fifo_inputs: false,
            timeout: None,
            pfc: None,
            seed: 1,
        }
    }
}

/// What one port has done in the current interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// The packets that it sent.
    pub sent: u32,
    /// The slots in which its link was idle, and flow control held a packet back.
    pub stalled: u32,
    /// The packets that its cable damaged.
    pub damaged: u32,
    /// The packets that it discarded after the timeout.
    pub discarded: u32,
    /// The packets that it sent into a full buffer, which lost them.
    pub overflowed: u32,
}

/// A packet on its way.
#[derive(Clone, Copy, Default)]
pub struct Packet {
    /// The packet behind it in its queue. It means nothing in the last packet.
    pub next: u32,
    /// The host to which it goes.
    pub destination: u32,
    /// The channel whose credit it holds.
    pub held: u32,
    /// The channel for which it waits.
    pub wanted: u32,
    /// The slot in which it joined that channel's queue. It can leave in the next at the earliest.
    pub queued_at: u32,
    /// The low bits of the host that sent it, which are enough for a hash.
    pub source: u16,
    /// Its service level.
    pub sl: u8,
}

/// One lane of a sending port, with the queue of packets that wait for it.
#[derive(Clone, Copy, Default)]
pub struct Channel {
    /// The first packet of the queue, if it has any.
    pub(super) head: u32,
    /// The last packet of the queue, if it has any.
    pub(super) tail: u32,
    /// The length of the queue.
    pub(super) queued: u16,
    /// How many more packets the buffer at the far end can take.
    pub(super) credits: u16,
    /// The last slot in which a packet left the queue.
    pub(super) moved_at: u32,
    /// The slots of the current interval in which flow control held its packet back.
    pub starved: u32,
    /// The slots of the current interval in which it had a packet and sent none.
    pub waited: u32,
    /// The last slot in which it was starved.
    pub starved_at: u32,
}

impl Channel {
    /// Counts the slot `now` as starved, but only once.
    #[inline]
    pub(super) fn starve(&mut self, now: u32) {
        self.starved += u32::from(self.starved_at != now);
        self.starved_at = now;
    }
}

/// A sending port with its cable.
#[derive(Clone, Default)]
pub struct Link {
    /// The steps that one packet takes.
    pub period: u64,
    /// The step at which it has finished its last packet.
    pub free_at: u64,
    /// The packets that wait for any of its lanes.
    pub queued: u32,
    /// The node id of the switch at the far end, or [`NONE`].
    pub far_switch: u32,
    /// The host at the far end, or [`NONE`].
    pub far_host: u32,
    /// The number of the port at the far end.
    pub far_number: u8,
    /// The number of the sending port.
    pub number: u8,
    /// The lane whose turn it is.
    pub current_lane: u8,
    /// How many more packets that lane may send in this turn.
    pub packets_left: u16,
    /// The share of its packets that arrive damaged.
    pub damage: f32,
}

/// A host's port, which sends its flows and takes packets out of the network.
#[derive(Default)]
pub struct Host {
    /// The port's id.
    pub port: u32,
    /// The port's LID.
    pub lid: usize,
    /// The service level of its path to each LID, where the routes need any.
    pub path_sls: Option<Arc<[u8]>>,
    /// What it sends.
    pub flows: Vec<RunningFlow>,
    /// The flow that is asked first, so that all take turns.
    pub next_flow: usize,
    /// How many packets it has taken in.
    pub received: u64,
    /// The steps that it needs to take one packet in. It is 0 for a host that keeps up.
    pub drain_period: u64,
    /// The step at which it has finished taking in its last packet.
    pub drained_at: u64,
    /// For each packet that it has yet to take in, the channel whose credit that packet holds.
    pub undrained: VecDeque<u32>,
}
