//! Moving one packet: out of its queue, across a cable, and into the next queue.

use super::parts::{Channel, NONE};
use super::state::Network;

/// A packet that is inside the network.
#[derive(Clone, Copy, Debug)]
pub struct WaitingPacket {
    /// The number of the channel whose credit it holds.
    pub held: usize,
    /// The number of the channel for which it waits, or `None` if it waits for a slow host.
    pub wanted: Option<usize>,
}

impl Network {
    /// Every packet that has been sent, and is neither delivered nor dropped.
    pub fn waiting(&self) -> impl Iterator<Item = WaitingPacket> + '_ {
        let in_queues = self.channels.iter().flat_map(|channel| self.queue(channel));

        // The first packet of a FIFO is in a queue too, and the others wait for what it waits for.
        let in_fifos = self.fifos.iter().flat_map(|fifo| {
            let behind_first = fifo.iter().skip(1);
            behind_first.map(|_| fifo[0])
        });
        let in_switches = in_queues.chain(in_fifos).map(|id| {
            let packet = &self.packets[id as usize];
            WaitingPacket {
                held: packet.held as usize,
                wanted: Some(packet.wanted as usize),
            }
        });

        let undrained = self.hosts.iter().flat_map(|host| &host.undrained);
        let in_hosts = undrained.map(|&held| WaitingPacket {
            held: held as usize,
            wanted: None,
        });

        in_switches.chain(in_hosts)
    }

    fn queue(&self, channel: &Channel) -> impl Iterator<Item = u32> + '_ {
        let behind = |&id: &u32| Some(self.packets.get(id as usize)?.next);
        std::iter::successors(Some(channel.head), behind).take(channel.queued.into())
    }

    /// Takes the head of a queue out of its switch, which gives a credit back upstream.
    #[inline]
    pub(super) fn dequeue(&mut self, port: usize, channel: usize) -> u32 {
        let channel = &mut self.channels[channel];
        let id = channel.head;
        let packet = self.packets[id as usize];

        channel.head = packet.next;
        channel.queued -= 1;
        channel.moved_at = self.now;
        self.links[port].queued -= 1;
        self.channels[packet.held as usize].credits += 1;

        if let Some(fifo) = self.fifos.get_mut(packet.held as usize) {
            fifo.pop_front();
            if let Some(&behind) = fifo.front() {
                self.enqueue(behind);
            }
        }

        id
    }

    /// Puts a packet at the end of the queue of the channel that it wants.
    #[inline]
    fn enqueue(&mut self, id: u32) {
        let packet = &mut self.packets[id as usize];
        packet.queued_at = self.now;
        let wanted = packet.wanted as usize;

        let port = self.port_of(wanted);
        self.links[port.index()].queued += 1;

        let channel = &mut self.channels[wanted];
        if channel.queued == 0 {
            channel.head = id;
        } else {
            self.packets[channel.tail as usize].next = id;
        }
        channel.tail = id;
        channel.queued += 1;
    }

    /// Sends a packet on a channel of `port`, which must be free and not blocked.
    #[inline]
    pub(super) fn transmit(&mut self, port: usize, channel: usize, id: u32) {
        let slot_start = self.slot_start();
        let link = &mut self.links[port];
        link.free_at = link.free_at.max(slot_start) + link.period;
        self.tallies[port].sent += 1;

        if link.damage > 0.0 && self.rng.f32() < link.damage {
            self.tallies[port].damaged += 1;
            self.drop_packet(id);
        } else if self.channels[channel].credits == 0 {
            self.tallies[port].overflowed += 1;
            self.drop_packet(id);
        } else if link.far_switch == NONE {
            self.enter_host(port, channel, id);
        } else {
            self.enter_switch(port, channel, id);
        }
    }

    #[inline]
    fn enter_host(&mut self, port: usize, channel: usize, id: u32) {
        let Some(host) = self.hosts.get_mut(self.links[port].far_host as usize) else {
            self.drop_packet(id);
            return;
        };
        self.free_packets.push(id);

        // A host that keeps up gives the credit back at once, so none is taken.
        if host.drain_period == 0 {
            host.received += 1;
            self.delivered += 1;
        } else {
            self.channels[channel].credits -= 1;
            host.undrained.push_back(channel as u32);
        }
    }

    #[inline]
    fn enter_switch(&mut self, port: usize, channel: usize, id: u32) {
        let Some(wanted) = self.next_channel(port, id) else {
            self.drop_packet(id);
            return;
        };

        self.channels[channel].credits -= 1;
        let packet = &mut self.packets[id as usize];
        packet.held = channel as u32;
        packet.wanted = wanted as u32;

        // In a FIFO, a packet asks for its output only when all before it have left.
        if let Some(fifo) = self.fifos.get_mut(channel) {
            fifo.push_back(id);
            if fifo.len() > 1 {
                return;
            }
        }

        self.enqueue(id);
    }

    /// The channel by which a packet that `port` sent leaves the next switch, if it has a route.
    #[inline]
    fn next_channel(&mut self, port: usize, id: u32) -> Option<usize> {
        let link = &self.links[port];
        let packet = self.packets[id as usize];

        let backlog = |output: u32| {
            if self.mechanics.sprayed {
                return self.rng.u32(..);
            }

            // A random low byte breaks the ties between queues of one length.
            let queued = self.links[output as usize].queued;
            (queued << u8::BITS) | u32::from(self.rng.u8(..))
        };
        let output = self.forwarding.output(link.far_switch, &packet, backlog);
        let output_number = self.links.get(output as usize)?.number;

        let lane = match &self.sl2vls[link.far_switch as usize] {
            Some(sl2vl) => sl2vl.lane(link.far_number, output_number, packet.sl),
            None => packet.sl,
        };
        Some(self.channel(output as usize, lane))
    }

    pub(super) fn drop_packet(&mut self, id: u32) {
        self.dropped += 1;
        self.free_packets.push(id);
    }
}
