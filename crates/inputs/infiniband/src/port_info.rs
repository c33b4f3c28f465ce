//! From PortInfo to what the model knows of a port.

use crate::wire::port_info::*;
use fabtop_model::{Lid, Port, PortState, Rate, Speed};

pub const IS_MANAGER: u32 = 1 << 1;
const HAS_EXTENDED_SPEEDS: u32 = 1 << 14;
const HAS_CAPABILITIES2: u32 = 1 << 15;
const HAS_SECOND_SPEEDS: u16 = 1 << 11;

/// Which speed fields are valid. A switch says so for all its ports in port 0's PortInfo.
#[derive(Clone, Copy, Default)]
pub struct SpeedFields {
    extended: bool,
    second: bool,
}

impl SpeedFields {
    pub fn of(info: &[u8]) -> SpeedFields {
        let capabilities = CAPABILITIES.get(info) as u32;
        let second = capabilities & HAS_CAPABILITIES2 != 0
            && CAPABILITIES2.get(info) as u16 & HAS_SECOND_SPEEDS != 0;
        SpeedFields {
            extended: capabilities & HAS_EXTENDED_SPEEDS != 0,
            second,
        }
    }
}

/// What a switch's port 0 and every other node's ports hold.
pub fn read_address(port: &mut Port, info: &[u8]) {
    port.lid = Lid::assigned(LID.get(info));
    port.lmc = LMC.get(info) as u8;
    port.sm_lid = Lid::assigned(MANAGER_LID.get(info));
    port.capability_mask = Some(CAPABILITIES.get(info) as u32);
}

pub fn read_link(port: &mut Port, info: &[u8], valid: SpeedFields) {
    port.state = PortState::from_code(STATE.get(info));
    port.physical_state = Some(PHYSICAL.get(info) as u8);
    // A port that is down shows a width and a speed that mean nothing.
    if port.state.is_none_or(|state| state == PortState::Down) {
        return;
    }
    let rate = |width, legacy, extended: u64, second: u64| {
        let speed = Speed::from_masks(
            legacy,
            extended * u64::from(valid.extended),
            second * u64::from(valid.second),
        );
        Some(Rate {
            width: Rate::width_from_mask(width)?,
            speed,
        })
    };
    port.rate = rate(
        WIDTH.get(info),
        SPEED.get(info),
        EXTENDED_SPEED.get(info),
        SECOND_SPEED.get(info),
    );
    // No adapter or cable of today has more than four lanes, whatever the masks offer.
    let widths = WIDTH_SUPPORTED.get(info) & WIDTH_ENABLED.get(info) & 0x13;
    let extended = EXTENDED_SPEED_SUPPORTED.get(info) & EXTENDED_SPEED_ENABLED.get(info);
    port.max_enabled_rate = rate(
        widths,
        SPEED_SUPPORTED.get(info) & SPEED_ENABLED.get(info),
        extended,
        SECOND_SPEED_ENABLED.get(info),
    );
    port.mtu = Some(MTU.get(info))
        .filter(|code| (1..=5).contains(code))
        .map(|code| 128 << code);
    port.operational_vls = [1, 2, 4, 8, 15]
        .get(LANES.get(info).wrapping_sub(1) as usize)
        .copied();
}
