//! Priority flow control.
//!
//! A sender knows nothing of the buffer at its far end, and sends until it is told to stop. The
//! receiver says so when its buffer reaches the XOFF threshold, and takes it back at the XON
//! threshold. Either word needs time to act. What arrives meanwhile must fit into the headroom
//! above XOFF, or it is lost.

use super::parts::Channel;
use std::collections::VecDeque;

/// The longest pause lasts 1,024 packets of 4 KiB, and a receiver renews it at half that time.
const RENEWAL_SLOTS: u32 = 512;

/// When a buffer pauses its sender.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    /// With this many packets it sends a pause. The rest of the buffer is headroom.
    pub xoff_packets: u16,
    /// With this few it lets the sender resume.
    pub xon_packets: u16,
    /// The slots that pass until a sender obeys.
    pub delay_slots: u16,
}

/// The pauses of one channel in the current interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct PauseTally {
    /// The frames that its receiver sent, both to pause and to resume.
    pub frames: u32,
    /// The slots in which its receiver asked for a pause.
    pub asked: u32,
    /// The slots in which its sender was paused, whether or not it had a packet.
    pub paused: u32,
}

/// A pause frame on its way.
struct PauseFrame {
    /// The last slot in which the sender has yet to hear of it.
    arrives_after: u32,
    channel: usize,
    is_xoff: bool,
}

/// The state of PFC on every channel. All vectors are indexed by channel.
pub struct Pfc {
    pub tallies: Vec<PauseTally>,
    thresholds: Thresholds,
    buffer_packets: u16,
    /// The slot of the receiver's last XOFF, until it sends an XON.
    xoff_sent_at: Vec<Option<u32>>,
    /// What the sender last heard.
    is_paused: Vec<bool>,
    /// All take equally long, so the oldest arrives first.
    in_flight: VecDeque<PauseFrame>,
}

impl Pfc {
    pub fn new(thresholds: Thresholds, buffer_packets: u16, channels: usize) -> Pfc {
        Pfc {
            tallies: vec![PauseTally::default(); channels],
            thresholds,
            buffer_packets,
            xoff_sent_at: vec![None; channels],
            is_paused: vec![false; channels],
            in_flight: VecDeque::new(),
        }
    }

    #[inline]
    pub fn is_paused(&self, channel: usize) -> bool {
        self.is_paused[channel]
    }

    /// Counts the slot `now`, lets each receiver look at its buffer, and delivers what is due.
    pub fn end_slot(&mut self, now: u32, channels: &[Channel]) {
        for (index, channel) in channels.iter().enumerate() {
            let tally = &mut self.tallies[index];
            tally.paused += u32::from(self.is_paused[index]);
            tally.asked += u32::from(self.xoff_sent_at[index].is_some());

            self.watch_buffer(now, index, self.buffer_packets - channel.credits);
        }

        while let Some(frame) = self.in_flight.front()
            && frame.arrives_after <= now
        {
            self.is_paused[frame.channel] = frame.is_xoff;
            self.in_flight.pop_front();
        }
    }

    #[inline]
    fn watch_buffer(&mut self, now: u32, channel: usize, packets: u16) {
        let is_xoff = match self.xoff_sent_at[channel] {
            None if packets >= self.thresholds.xoff_packets => true,
            Some(_) if packets <= self.thresholds.xon_packets => false,
            Some(sent_at) if now - sent_at >= RENEWAL_SLOTS => true,
            _ => return,
        };

        self.xoff_sent_at[channel] = is_xoff.then_some(now);
        self.tallies[channel].frames += 1;
        self.in_flight.push_back(PauseFrame {
            arrives_after: now + u32::from(self.thresholds.delay_slots),
            channel,
            is_xoff,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the sender is paused after each slot, at whose end the buffer holds so many packets.
    fn pauses(delay_slots: u16, fills: &[u16]) -> (Vec<u8>, PauseTally) {
        let thresholds = Thresholds {
            xoff_packets: 6,
            xon_packets: 3,
            delay_slots,
        };
        let mut pfc = Pfc::new(thresholds, 8, 1);
        let mut paused = Vec::new();

        for (now, packets) in (1..).zip(fills) {
            let channel = Channel {
                credits: 8 - packets,
                ..Channel::default()
            };
            pfc.end_slot(now, &[channel]);
            paused.push(u8::from(pfc.is_paused(0)));
        }

        (paused, pfc.tallies[0])
    }

    #[test]
    fn between_the_thresholds_nothing_changes() {
        let (paused, tally) = pauses(0, &[4, 5, 6, 5, 4, 3, 4, 5]);

        assert_eq!(paused, [0, 0, 1, 1, 1, 0, 0, 0]);
        assert_eq!([tally.frames, tally.asked, tally.paused], [2, 3, 3]);
    }

    #[test]
    fn a_sender_obeys_late() {
        let (paused, _) = pauses(2, &[6, 7, 8, 3, 2, 1]);

        assert_eq!(paused, [0, 0, 1, 1, 1, 0]);
    }

    #[test]
    fn a_lasting_pause_is_renewed() {
        let (_, tally) = pauses(0, &[8; 2000]);

        assert_eq!(tally.frames, 4);
    }
}
