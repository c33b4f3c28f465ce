//! Packets, buffers and flow control.
//!
//! Time moves in slots, each as long as one packet on the fastest link. A channel is one lane of a
//! sending port. A packet holds one credit of the channel that it last crossed, until it leaves
//! the buffer at that channel's far end. So a channel's credits, and the packets that hold the
//! rest, always add up to the buffer's size.
//!
//! On Ethernet the credits only count the room in that buffer. No sender looks at them: it obeys
//! the pauses of the `pfc` module, and a packet that finds no room is lost.
//!
//! This is the simulator's hot loop. Ports, channels and packets are plain indices into flat
//! vectors, a queue is a list that is linked through its packets, and packets are reused. Once the
//! buffers have filled, nothing is allocated.

mod ecmp;
mod forwarding;
mod hosts;
mod parts;
mod pfc;
mod queues;
mod state;
mod switches;

pub(crate) use ecmp::Ecmp;
pub(crate) use parts::Channel;
pub use parts::{Mechanics, Tally};
pub(crate) use pfc::PauseTally;
pub use pfc::Thresholds;
pub use queues::WaitingPacket;
pub use state::Network;

impl Network {
    /// Advances time by this many slots. In each, the switches send first, and then the hosts.
    pub fn run(&mut self, slots: u32) {
        if self.pfc.is_some() {
            self.run_slots::<true>(slots);
        } else {
            self.run_slots::<false>(slots);
        }
    }

    /// The loop is compiled once for each kind of flow control, so neither slows the other.
    fn run_slots<const PFC: bool>(&mut self, slots: u32) {
        for _ in 0..slots {
            self.now += 1;

            for index in 0..self.switch_ports.len() {
                let port = self.switch_ports[index] as usize;
                if self.links[port].queued > 0 {
                    self.serve_switch_port::<PFC>(port);
                }
            }

            for host in 0..self.hosts.len() {
                self.drain_host(host);
                self.serve_host::<PFC>(host);
            }

            if let Some(pfc) = &mut self.pfc {
                pfc.end_slot(self.now, &self.channels);
            }
        }
    }
}
