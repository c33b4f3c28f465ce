//! Capture files, and the same bytes as one packet of each link.
#![no_main]

use fabtop_packets::{Flows, Packet, Pauses};
use std::hint::black_box;
use std::ops::ControlFlow;

/// Asks a packet all that `decode` would.
fn examine(packet: Option<Packet>, flows: &mut Flows) {
    let Some(packet) = packet else {
        return;
    };

    flows.add(&packet);
    black_box(packet.mad_name());
    black_box(packet.directed_route());
    black_box(packet.opcode().to_string());
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut flows = Flows::default();
    let mut pauses = Pauses::default();

    examine(Packet::infiniband(bytes), &mut flows);
    examine(Packet::ethernet(bytes), &mut flows);

    let _ = fabtop_packets::read(bytes, |record| {
        examine(record.packet, &mut flows);
        if let Some(pause) = &record.pause {
            pauses.add(pause);
        }
        ControlFlow::Continue(())
    });
});
