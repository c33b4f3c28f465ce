//! Hosts that send the subnet administrator any requests and traps, while their links bounce.
#![no_main]

use fabtop_administration::{Administrator, Answer, CLASS_VERSION, Peer, Snapshot};
use fabtop_infiniband::wire::{MAD_BYTES, class, port_info};
use fabtop_model::Lid;
use fabtop_subnet::Subnet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Each step has a byte for what happens, one for the sender, and enough for the longest record.
const STEP_BYTES: usize = 168;
const LIDS: u8 = 12;

fn publish(administrator: &mut Administrator, subnet: &Subnet) {
    administrator.publish(Snapshot {
        subnet: subnet.clone(),
        options: Arc::default(),
        partitions: Arc::default(),
        managers: Vec::new(),
    });
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut subnet = Subnet::example();
    let mut administrator = Administrator::default();
    let mut now = Instant::now();
    publish(&mut administrator, &subnet);

    for step in bytes.chunks(STEP_BYTES) {
        let mut mad = [0; MAD_BYTES];
        mad[..step.len()].copy_from_slice(step);

        let [action, sender, state, ..] = mad;
        let from = Peer {
            lid: (sender % LIDS).into(),
            ..Peer::default()
        };

        match action {
            0 => administrator.forward_trap(&std::array::from_fn(|index| mad[2 + index])),
            1 => {
                let port = subnet.find_lid(Lid(from.lid));
                if let Some(info) = port.and_then(|port| subnet[port].info.as_mut()) {
                    port_info::STATE.set(info, state.into());
                }
                publish(&mut administrator, &subnet);
            }
            _ => {
                mad[..3].copy_from_slice(&[1, class::ADMINISTRATION, CLASS_VERSION]);
                if let Some(Answer::Read(read)) = administrator.answer(&mad, from, now) {
                    administrator.finish(&read, Some(&[0; 64]));
                }
            }
        }

        now += Duration::from_millis(500);
        administrator.due_reports(now);
    }

    let groups = administrator.take_groups();
    let members: usize = groups.iter().map(|group| group.members.len()).sum();
    assert_eq!(members, administrator.totals().memberships);
});
