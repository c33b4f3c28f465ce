//! The records that only tell of the subnet, and change nothing.

mod inventory;
mod lanes;
mod paths;
mod route;

pub use inventory::{links, managers, nodes, ports};
pub use lanes::{TableRead, arbitration, sl2vl};
pub use paths::paths;

use crate::view::View;
use crate::wire::{BASE_VERSION, CLASS_VERSION, ClassPortInfo};
use fabtop_infiniband::wire::GSI_QKEY;

// The bits of the CapabilityMask.
const MULTICAST: u16 = 1 << 9;
const MATCHES_PORT_CAPABILITIES: u16 = 1 << 13;

// The bits of the CapabilityMask2.
const MULTICAST_TOP: u32 = 1 << 3;
const FULL_PORT_INFO: u32 = 1 << 6;
const EXTENDED_SPEEDS: u32 = 1 << 7;
const MATCHES_PORT_CAPABILITIES_2: u32 = 1 << 10;
const SEND_ONLY_FULL_MEMBERS: u32 = 1 << 12;
const WIDTH_2X: u32 = 1 << 13;
const SPEED_HDR: u32 = 1 << 15;
const SPEED_NDR: u32 = 1 << 17;

/// The code of 268 ms, within which a reply is to be expected.
const RESPONSE_TIME: u32 = 16;
const RESPONSE_TIME_BITS: u32 = 5;

/// What this administrator can do.
pub fn class_port_info(view: &View) -> ClassPortInfo {
    let mut capabilities = MATCHES_PORT_CAPABILITIES;
    if !view.options.disable_multicast {
        capabilities |= MULTICAST;
    }

    let capabilities_2 = MULTICAST_TOP
        | FULL_PORT_INFO
        | EXTENDED_SPEEDS
        | MATCHES_PORT_CAPABILITIES_2
        | SEND_ONLY_FULL_MEMBERS
        | WIDTH_2X
        | SPEED_HDR
        | SPEED_NDR;

    let mut info = ClassPortInfo {
        base_version: BASE_VERSION,
        class_version: CLASS_VERSION,
        capabilities: capabilities.into(),
        capabilities_2_and_time: ((capabilities_2 << RESPONSE_TIME_BITS) | RESPONSE_TIME).into(),
        ..ClassPortInfo::default()
    };

    info.redirect.queue_pair.set(1);
    info.redirect.q_key.set(GSI_QKEY);
    info.trap.q_key.set(GSI_QKEY);
    info
}
