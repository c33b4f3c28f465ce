//! From PortInfo to what the model knows of a port.

use crate::wire::port_info as field;
use fabtop_model::{Lid, Port, PortState, Rate, Speed};

// Bits of the CapabilityMask.
const IS_SM: u32 = 1 << 1;
const HAS_EXTENDED_SPEEDS: u32 = 1 << 14;
const HAS_CAPABILITIES_2: u32 = 1 << 15;

// Bits of the CapabilityMask2.
const HAS_EXTENDED_SPEEDS_2: u16 = 1 << 11;

/// The bits for 1X, 2X and 4X. No adapter or cable has more lanes, whatever the masks offer.
const WIDTHS_UP_TO_4X: u64 = 0b1_0011;

/// The value of LinkSpeedExtEnabled that is no mask, and turns all those speeds off.
const EXTENDED_SPEEDS_DISABLED: u64 = 30;

/// Which of the optional speed fields are valid. A switch's port 0 says so for all its ports.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpeedFields {
    extended: bool,
    extended_2: bool,
}

impl SpeedFields {
    /// Reads the masks of an end port.
    pub fn of(info: &[u8]) -> SpeedFields {
        let mask = field::CAPABILITIES.get(info) as u32;
        let mask_2 = field::CAPABILITIES_2.get(info) as u16;

        SpeedFields {
            extended: mask & HAS_EXTENDED_SPEEDS != 0,
            extended_2: mask & HAS_CAPABILITIES_2 != 0 && mask_2 & HAS_EXTENDED_SPEEDS_2 != 0,
        }
    }

    /// The best speed in the masks that are valid.
    fn speed(self, legacy: u64, extended: u64, extended_2: u64) -> Speed {
        let extended = if self.extended { extended } else { 0 };
        let extended_2 = if self.extended_2 { extended_2 } else { 0 };

        Speed::from_masks(legacy, extended, extended_2)
    }
}

/// Whether a subnet manager runs on the port.
pub fn has_manager(port: &Port) -> bool {
    port.capability_mask.is_some_and(|mask| mask & IS_SM != 0)
}

/// Whether the port's link is up, even if it carries no traffic yet.
pub fn has_link(port: &Port) -> bool {
    port.state > Some(PortState::Down)
}

/// Whether the port's link is up, and waits for the subnet manager to activate it.
pub fn awaits_manager(port: &Port) -> bool {
    matches!(port.state, Some(PortState::Init | PortState::Armed))
}

/// Enters the fields that are valid on a switch's port 0, and on every port of other nodes.
pub fn read_address(port: &mut Port, info: &[u8]) {
    port.lid = Lid::assigned(field::LID.get(info));
    port.lid_unassigned = port.lid.is_none();
    port.lmc = field::LMC.get(info) as u8;
    port.sm_lid = Lid::assigned(field::SM_LID.get(info));
    port.gid_prefix = Some(field::GID_PREFIX.get(info)).filter(|&prefix| prefix != 0);
    port.capability_mask = Some(field::CAPABILITIES.get(info) as u32);
}

/// Enters the fields that are valid on a port that takes a cable.
pub fn read_link(port: &mut Port, info: &[u8], valid: SpeedFields) {
    port.state = PortState::from_code(field::STATE.get(info));
    port.physical_state = Some(field::PHYSICAL_STATE.get(info) as u8);

    // A port that is down shows a width and a speed that mean nothing.
    if !has_link(port) {
        return;
    }

    port.rate = active_rate(info, valid);
    port.max_enabled_rate = max_enabled_rate(info, valid);
    port.mtu = mtu_bytes(field::NEIGHBOR_MTU.get(info));
    port.operational_vls = lane_count(field::OPERATIONAL_VLS.get(info));
}

/// Whether a fresh PortInfo gives another state or address than `port` has.
pub fn differs(port: &Port, info: &[u8]) -> bool {
    let state = PortState::from_code(field::STATE.get(info));
    if port.state.is_some() && port.state != state {
        return true;
    }

    // Only a port whose address was read has a mask.
    let Some(mask) = port.capability_mask else {
        return false;
    };

    u64::from(mask) != field::CAPABILITIES.get(info)
        || port.lid != Lid::assigned(field::LID.get(info))
        || port.sm_lid != Lid::assigned(field::SM_LID.get(info))
}

/// The width and speed at which a link runs.
pub fn active_rate(info: &[u8], valid: SpeedFields) -> Option<Rate> {
    let width = Rate::width_from_mask(field::WIDTH.get(info))?;
    let speed = valid.speed(
        field::SPEED.get(info),
        field::EXTENDED_SPEED.get(info),
        field::EXTENDED_SPEED_2.get(info),
    );

    Some(Rate { width, speed })
}

fn max_enabled_rate(info: &[u8], valid: SpeedFields) -> Option<Rate> {
    let widths = field::WIDTH_SUPPORTED.get(info) & field::WIDTH_ENABLED.get(info);
    let width = Rate::width_from_mask(widths & WIDTHS_UP_TO_4X)?;

    let extended = match field::EXTENDED_SPEED_ENABLED.get(info) {
        EXTENDED_SPEEDS_DISABLED => 0,
        enabled => enabled & field::EXTENDED_SPEED_SUPPORTED.get(info),
    };
    let speed = valid.speed(
        field::SPEED_SUPPORTED.get(info) & field::SPEED_ENABLED.get(info),
        extended,
        field::EXTENDED_SPEED_2_SUPPORTED.get(info) & field::EXTENDED_SPEED_2_ENABLED.get(info),
    );

    Some(Rate { width, speed })
}

fn mtu_bytes(code: u64) -> Option<u16> {
    match code {
        1 => Some(256),
        2 => Some(512),
        3 => Some(1024),
        4 => Some(2048),
        5 => Some(4096),
        _ => None,
    }
}

/// Decodes VLCap and OperationalVLs.
pub fn lane_count(code: u64) -> Option<u8> {
    match code {
        1 => Some(1),
        2 => Some(2),
        3 => Some(4),
        4 => Some(8),
        5 => Some(15),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn info_in_state(state: u64) -> [u8; 64] {
        let mut info = [0; 64];
        field::STATE.set(&mut info, state);
        field::WIDTH.set(&mut info, 2);
        field::SPEED.set(&mut info, 4);
        field::NEIGHBOR_MTU.set(&mut info, 5);
        field::OPERATIONAL_VLS.set(&mut info, 4);
        info
    }

    fn port_from(info: &[u8]) -> Port {
        let mut port = Port::default();
        read_address(&mut port, info);
        read_link(&mut port, info, SpeedFields::of(info));
        port
    }

    #[test]
    fn an_active_port_has_a_rate_an_mtu_and_lanes() {
        let port = port_from(&info_in_state(4));

        assert_eq!(port.rate_name().unwrap(), "4xQDR");
        assert_eq!(port.mtu, Some(4096));
        assert_eq!(port.operational_vls, Some(8));
    }

    #[test]
    fn a_port_that_is_down_has_no_rate() {
        assert_eq!(port_from(&info_in_state(1)).rate, None);
    }

    #[test]
    fn a_new_state_or_lid_is_a_difference() {
        let mut info = info_in_state(4);
        let port = port_from(&info);
        assert!(!differs(&port, &info));
        assert!(differs(&port, &info_in_state(2)));

        field::LID.set(&mut info, 9);
        assert!(differs(&port, &info));
    }

    #[test]
    fn xdr_is_the_lowest_bit_of_each_of_its_fields() {
        let mut info = info_in_state(4);
        field::CAPABILITIES.set(&mut info, HAS_CAPABILITIES_2.into());
        field::CAPABILITIES_2.set(&mut info, HAS_EXTENDED_SPEEDS_2.into());
        field::WIDTH_SUPPORTED.set(&mut info, 2);
        field::WIDTH_ENABLED.set(&mut info, 2);
        // After a reserved bit come two for active, two for supported and three for enabled.
        info[56] = 0b0010_1001;

        let port = port_from(&info);

        assert_eq!(port.rate, Rate::parse("4xXDR"));
        assert_eq!(port.max_enabled_rate, Rate::parse("4xXDR"));
    }

    #[test]
    fn extended_speeds_that_are_disabled_are_not_expected() {
        let mut info = info_in_state(4);
        field::CAPABILITIES.set(&mut info, HAS_EXTENDED_SPEEDS.into());
        field::WIDTH_SUPPORTED.set(&mut info, 2);
        field::WIDTH_ENABLED.set(&mut info, 2);
        field::SPEED_SUPPORTED.set(&mut info, 7);
        field::SPEED_ENABLED.set(&mut info, 7);
        field::EXTENDED_SPEED_SUPPORTED.set(&mut info, 15);
        field::EXTENDED_SPEED_ENABLED.set(&mut info, 30);

        assert_eq!(port_from(&info).max_enabled_rate, Rate::parse("4xQDR"));
    }
}
