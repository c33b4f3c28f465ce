//! Packets summed by queue pair.

use crate::packet::{Address, Packet};
use crate::sequence::{Requests, Responses};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// What the packets of one flow have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FlowKey {
    /// The sender.
    pub source: Address,
    /// The receiver.
    pub destination: Address,
    /// The receiver's queue pair.
    pub dest_qp: u32,
    /// The sender's queue pair, which only datagrams name.
    pub source_qp: Option<u32>,
}

/// The sums of one flow.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Flow {
    /// How many packets it has.
    pub packets: u64,
    /// The bytes of their payloads.
    pub bytes: u64,
    /// How often requests or read responses skipped sequence numbers.
    pub sequence_gaps: u64,
    /// How many of those did not advance the sequence number.
    pub retransmissions: u64,
    /// How many packets were negative acknowledgements.
    pub naks: u64,
    /// How many told of congestion.
    pub congestion_marks: u64,
    /// How many of those had IP's mark "congestion experienced".
    pub ecn_marks: u64,
    /// How many of those were congestion notifications.
    pub cnps: u64,
    /// How many failed either check.
    pub bad_crcs: u64,
    /// How many were cut by the capture, and so could not be checked.
    pub unchecked_crcs: u64,
    #[serde(skip)]
    requests: Requests,
    #[serde(skip)]
    responses: Responses,
}

impl Flow {
    fn add(&mut self, packet: &Packet) {
        let opcode = packet.opcode();
        self.packets += 1;
        self.bytes += packet.payload_bytes as u64;

        if packet.is_nak() {
            self.naks += 1;
        }
        if packet.tells_of_congestion() {
            self.congestion_marks += 1;
            self.ecn_marks += u64::from(packet.marked);
            self.cnps += u64::from(opcode.is_congestion_notification());
        }
        if packet.icrc_good == Some(false) || packet.vcrc_good == Some(false) {
            self.bad_crcs += 1;
        } else if packet.icrc_good.is_none() {
            self.unchecked_crcs += 1;
        }

        // Datagrams share their numbers among destinations, and an acknowledgement covers many.
        let step = if opcode.is_congestion_notification() || opcode.is_unreliable_datagram() {
            return;
        } else if opcode.is_read_response() {
            self.responses.follow(opcode, packet.sequence())
        } else if opcode.is_response() {
            return;
        } else {
            self.requests.follow(opcode, packet.sequence())
        };

        self.sequence_gaps += u64::from(step.shows_gap);
        self.retransmissions += u64::from(step.is_resent);
    }
}

/// The flows of a capture.
#[derive(Default)]
pub struct Flows(FxHashMap<FlowKey, Flow>);

impl Flows {
    /// Counts a packet in its flow.
    pub fn add(&mut self, packet: &Packet) {
        let key = FlowKey {
            source: packet.source,
            destination: packet.destination,
            dest_qp: packet.queue_pair(),
            source_qp: packet.source_queue_pair(),
        };

        self.0.entry(key).or_default().add(packet);
    }

    /// Every flow, starting with the one that has the most bytes.
    pub fn largest_first(self) -> Vec<(FlowKey, Flow)> {
        let mut flows: Vec<_> = self.0.into_iter().collect();
        flows.sort_by_key(|(key, flow)| (Reverse(flow.bytes), *key));
        flows
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opcode::Opcode;
    use crate::testing::{RC_READ_REQUEST, RC_SEND_ONLY, sealed_packet};

    fn flow_of(opcode: Opcode, sequences: &[u32]) -> Flow {
        let mut flow = Flow::default();

        for &sequence in sequences {
            let bytes = sealed_packet(opcode, sequence);
            flow.add(&Packet::infiniband(&bytes).unwrap());
        }

        flow
    }

    #[test]
    fn wrapping_around_is_neither_a_gap_nor_a_retransmission() {
        let flow = flow_of(RC_SEND_ONLY, &[0xff_ffff, 0, 1]);

        assert_eq!([flow.sequence_gaps, flow.retransmissions], [0, 0]);
    }

    #[test]
    fn a_lost_packet_makes_a_gap_and_then_retransmissions() {
        let flow = flow_of(RC_SEND_ONLY, &[1, 3, 2, 3, 4]);

        assert_eq!([flow.sequence_gaps, flow.retransmissions], [1, 2]);
    }

    #[test]
    fn a_jump_after_a_read_is_no_gap() {
        assert_eq!(flow_of(RC_READ_REQUEST, &[1, 17]).sequence_gaps, 0);
    }

    #[test]
    fn the_numbers_of_datagrams_are_not_followed() {
        let flow = flow_of(Opcode::UD_SEND_ONLY, &[5, 5, 9]);

        assert_eq!(flow.packets, 3);
        assert_eq!([flow.sequence_gaps, flow.retransmissions], [0, 0]);
    }
}
