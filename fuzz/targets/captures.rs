//! Capture files, and the same bytes as one packet of each link.
#![no_main]

use fabtop_infiniband::capture::{Flows, Packet, opcode_name, read};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut flows = Flows::default();
    let mut take = |packet: Option<Packet>| {
        packet.iter().for_each(|packet| {
            _ = (flows.add(packet), packet.mad_name(), packet.directed_route(), opcode_name(packet.opcode()))
        });
        true
    };
    take(Packet::infiniband(bytes));
    take(Packet::ethernet(bytes));
    let _ = read(bytes, |record| take(record.packet));
});
