//! What a switch's port does in one slot.

use super::state::{Network, is_blocked};

impl Network {
    /// Sends as much as the link and flow control allow, and counts the waits of what is left.
    pub(super) fn serve_switch_port<const PFC: bool>(&mut self, port: usize) {
        let channels = self.channel_range(port);

        let mut has_sent = false;
        while self.is_free(port) {
            let Some(lane) = self.arbitrate::<PFC>(port) else {
                break;
            };

            let channel = channels.start + lane;
            let packet = self.dequeue(port, channel);
            self.transmit(port, channel, packet);
            has_sent = true;
        }

        let mut is_starved = false;
        for channel in channels {
            let Some(slots_stuck) = self.slots_stuck(channel) else {
                continue;
            };

            // A slow link that is still busy with an earlier packet makes no lane wait.
            let could_send = has_sent || self.is_free(port);
            self.channels[channel].waited += u32::from(could_send);

            if self.is_blocked::<PFC>(channel) {
                is_starved = true;
                self.channels[channel].starve(self.now);
                self.discard_if_timed_out(port, channel, slots_stuck);
            }
        }

        if is_starved && !has_sent && self.is_free(port) {
            self.tallies[port].stalled += 1;
        }
    }

    /// Picks the lane that sends next, by weighted round robin among those that can.
    #[inline]
    fn arbitrate<const PFC: bool>(&mut self, port: usize) -> Option<usize> {
        let range = self.channel_range(port);
        let first = range.start;
        let channels = &self.channels[range];
        let can_send = |lane: usize| {
            let channel = &channels[lane];
            channel.queued > 0
                && !is_blocked::<PFC>(channel, first + lane, &self.pfc)
                && self.packets[channel.head as usize].queued_at < self.now
        };

        let link = &mut self.links[port];
        let current = usize::from(link.current_lane);

        if link.packets_left == 0 || !can_send(current) {
            let mut in_turn = (current + 1..self.lanes).chain(0..=current);
            let lane = in_turn.find(|&lane| can_send(lane))?;
            let weight = self.mechanics.weights.get(lane).copied().unwrap_or(1);

            link.current_lane = lane as u8;
            link.packets_left = weight.max(1);
        }

        link.packets_left -= 1;
        Some(link.current_lane.into())
    }

    /// For how many slots the channel's first packet could have left and has not, if for any.
    #[inline]
    fn slots_stuck(&self, channel: usize) -> Option<u32> {
        let channel = &self.channels[channel];
        if channel.queued == 0 || channel.moved_at == self.now {
            return None;
        }

        let queued_at = self.packets[channel.head as usize].queued_at;
        if queued_at == self.now {
            return None;
        }

        Some(self.now - channel.moved_at.max(queued_at))
    }

    #[inline]
    fn discard_if_timed_out(&mut self, port: usize, channel: usize, slots_stuck: u32) {
        if let Some(timeout) = self.mechanics.timeout
            && slots_stuck > timeout
        {
            let packet = self.dequeue(port, channel);
            self.tallies[port].discarded += 1;
            self.drop_packet(packet);
        }
    }
}
