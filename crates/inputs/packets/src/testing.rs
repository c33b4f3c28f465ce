//! Packets for the unit tests.

use crate::checksums::{ICRC_BYTES, seal};
use crate::headers::{BTH, LRH, bth, lrh};
use crate::opcode::Opcode;

pub const RC_SEND_ONLY: Opcode = Opcode(0x04);
pub const RC_READ_REQUEST: Opcode = Opcode(0x0c);

/// A base transport header and 32 zeros, of which any extended headers take the first.
pub fn transport(opcode: Opcode, sequence: u32) -> Vec<u8> {
    let mut bytes = vec![0; BTH.bytes + 32];

    bth::OPCODE.set(&mut bytes, opcode.0.into());
    bth::DEST_QP.set(&mut bytes, 0x102);
    bth::PSN.set(&mut bytes, sequence.into());

    bytes
}

/// A whole InfiniBand packet from LID 6 to LID 5.
pub fn sealed_packet(opcode: Opcode, sequence: u32) -> Vec<u8> {
    let mut packet = vec![0; LRH.bytes];
    packet.extend(transport(opcode, sequence));
    let length_words = (packet.len() + ICRC_BYTES) / 4;

    lrh::NEXT_HEADER.set(&mut packet, lrh::NEXT_IS_BTH);
    lrh::DLID.set(&mut packet, 5);
    lrh::SLID.set(&mut packet, 6);
    lrh::LENGTH_WORDS.set(&mut packet, length_words as u64);

    seal(&mut packet);
    packet
}
