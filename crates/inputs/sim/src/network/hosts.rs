//! What a host does in one slot.

use super::parts::{Packet, STEPS_PER_SLOT};
use super::state::Network;

/// What came of asking one flow for a packet.
enum Attempt {
    Sent,
    NothingToSend,
    Blocked,
}

impl Network {
    /// Lets a slow host take in what it can, which gives those packets' credits back.
    #[inline(always)]
    pub(super) fn drain_host(&mut self, host: usize) {
        let slot_start = self.slot_start();
        let host = &mut self.hosts[host];

        while host.drained_at < slot_start + STEPS_PER_SLOT {
            let Some(held) = host.undrained.pop_front() else {
                break;
            };

            host.drained_at = host.drained_at.max(slot_start) + host.drain_period;
            host.received += 1;
            self.delivered += 1;
            self.channels[held as usize].credits += 1;
        }
    }

    /// Asks the host's flows in turn, until its link is busy or a whole round has sent nothing.
    #[inline]
    pub(super) fn serve_host<const PFC: bool>(&mut self, host: usize) {
        let port = self.hosts[host].port as usize;
        let flows = self.hosts[host].flows.len();

        let mut flow = self.hosts[host].next_flow;
        let mut untried = flows;
        let mut has_sent = false;
        let mut is_starved = false;

        while untried > 0 && self.is_free(port) {
            let attempt = self.try_to_send::<PFC>(host, port, flow);
            untried -= 1;
            flow = if flow + 1 == flows { 0 } else { flow + 1 };

            match attempt {
                Attempt::Sent => {
                    self.hosts[host].next_flow = flow;
                    untried = flows;
                    has_sent = true;
                }
                Attempt::Blocked => is_starved = true,
                Attempt::NothingToSend => {}
            }
        }

        if is_starved && !has_sent {
            self.tallies[port].stalled += 1;
        }
    }

    #[inline]
    fn try_to_send<const PFC: bool>(&mut self, host: usize, port: usize, flow: usize) -> Attempt {
        let sender = &self.hosts[host];
        let running = &sender.flows[flow];
        if !running.is_ready(self.now, self.interval, sender.received) {
            return Attempt::NothingToSend;
        }

        let flow_sl = running.flow.level;
        let channel = self.channel(port, flow_sl);
        if self.is_blocked::<PFC>(channel) {
            self.channels[channel].starve(self.now);
            return Attempt::Blocked;
        }

        let destination = self.hosts[host].flows[flow].send(self.now, &mut self.rng);
        let packet = self.add_packet(Packet {
            source: host as u16,
            destination,
            sl: flow_sl | self.path_sl(host, destination),
            ..Packet::default()
        });

        self.injected += 1;
        self.transmit(port, channel, packet);
        Attempt::Sent
    }

    /// The bits of the service level that the routes need, to stay free of credit loops.
    #[inline]
    fn path_sl(&self, host: usize, destination: u32) -> u8 {
        let Some(path_sls) = &self.hosts[host].path_sls else {
            return 0;
        };

        let lid = self.hosts[destination as usize].lid;
        path_sls.get(lid).copied().unwrap_or(0)
    }

    #[inline]
    fn add_packet(&mut self, packet: Packet) -> u32 {
        if let Some(id) = self.free_packets.pop() {
            self.packets[id as usize] = packet;
            return id;
        }

        self.packets.push(packet);
        self.packets.len() as u32 - 1
    }
}
