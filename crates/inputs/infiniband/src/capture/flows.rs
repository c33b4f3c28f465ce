//! Packets summed by queue pair.

use super::headers::{DATAGRAM, READ_REQUEST, is_notification, is_response};
use super::{Address, Packet};
use rustc_hash::FxHashMap;

const SEQUENCE_NUMBERS: u32 = 1 << 24;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Flow {
    pub packets: u64,
    /// Of payload.
    pub bytes: u64,
    pub sequence_gaps: u64,
    pub retransmissions: u64,
    pub naks: u64,
    pub congestion_marks: u64,
    pub bad_crcs: u64,
    /// The highest request so far, and whether it was a read, whose responses use up numbers of their own.
    #[serde(skip)]
    highest: Option<(u32, bool)>,
}

/// By source, destination, the destination's queue pair and, for datagrams, the source's.
#[derive(Default)]
pub struct Flows(pub FxHashMap<(Address, Address, u32, Option<u32>), Flow>);

impl Flows {
    pub fn add(&mut self, packet: &Packet) {
        let flow = self
            .0
            .entry((
                packet.source,
                packet.destination,
                packet.queue_pair(),
                packet.source_queue_pair(),
            ))
            .or_default();
        flow.packets += 1;
        flow.bytes += packet.payload_bytes as u64;
        flow.naks += u64::from(packet.is_nak());
        flow.congestion_marks += u64::from(packet.tells_of_congestion());
        flow.bad_crcs +=
            u64::from(packet.icrc_good == Some(false) || packet.vcrc_good == Some(false));
        // Responses echo the other side's numbers, and a datagram's are shared among its destinations.
        let (opcode, sequence) = (packet.opcode(), packet.sequence());
        if is_response(opcode) || is_notification(opcode) || opcode >> 5 == DATAGRAM {
            return;
        }
        match flow.highest.map(|(highest, was_read)| {
            (sequence.wrapping_sub(highest) % SEQUENCE_NUMBERS, was_read)
        }) {
            Some((ahead, _)) if ahead == 0 || ahead >= SEQUENCE_NUMBERS / 2 => {
                flow.retransmissions += 1
            }
            step => {
                flow.sequence_gaps += u64::from(matches!(step, Some((2.., false))));
                flow.highest = Some((sequence, opcode & 31 == READ_REQUEST));
            }
        }
    }
}
