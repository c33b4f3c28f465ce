//! The layout of MADs (InfiniBand specification, volume 1, chapters 13, 14 and 16).

pub const MAD_BYTES: usize = 256;
pub type Mad = [u8; MAD_BYTES];
/// Where the attribute starts, in subnet and in performance management alike.
pub const DATA: usize = 64;
pub const INITIAL_PATH: usize = 128;
pub const PERMISSIVE_LID: u16 = 0xffff;
pub const GSI_QKEY: u32 = 0x8001_0000;

/// A big-endian bit field: its first bit and its length.
#[derive(Clone, Copy, Debug)]
pub struct Field(pub u16, pub u8);

impl Field {
    /// Bytes past the end read as zero.
    #[inline]
    pub fn get(self, bytes: &[u8]) -> u64 {
        let (start, end) = (
            usize::from(self.0),
            usize::from(self.0) + usize::from(self.1),
        );
        let span = bytes.get(start / 8..end.div_ceil(8)).unwrap_or(&[]);
        span.iter()
            .fold(0, |value, &byte| value << 8 | u64::from(byte))
            >> (end.wrapping_neg() % 8)
            & u64::MAX >> (64 - self.1)
    }

    #[inline]
    pub fn set(self, bytes: &mut [u8], value: u64) {
        let (start, end) = (
            usize::from(self.0),
            usize::from(self.0) + usize::from(self.1),
        );
        let shift = end.wrapping_neg() % 8;
        let mask = u64::MAX >> (64 - self.1) << shift;
        for (n, byte) in bytes[start / 8..end.div_ceil(8)]
            .iter_mut()
            .rev()
            .enumerate()
        {
            *byte = *byte & !(mask >> (8 * n)) as u8 | ((value << shift & mask) >> (8 * n)) as u8;
        }
    }
}

macro_rules! fields {
    ($($module:ident { $($name:ident $start:literal $bits:literal),+ })+) => {
        $(pub mod $module { $(pub const $name: super::Field = super::Field($start, $bits);)+ })+
    };
}

fields! {
    header {
         CLASS 8 8, CLASS_VERSION 16 8, METHOD 24 8, STATUS 33 15, HOP_POINTER 48 8, HOP_COUNT 56 8,
        TRANSACTION 64 64, OWN_TRANSACTION 96 32, ATTRIBUTE 128 16, MODIFIER 160 32, M_KEY 192 64,
        ROUTE_SOURCE 256 16, ROUTE_DESTINATION 272 16
    }
    node_info {
        KIND 16 8, PORTS 24 8, SYSTEM_GUID 32 64, GUID 96 64, PORT_GUID 160 64, PARTITIONS 224 16, DEVICE 240 16,
        LOCAL_PORT 288 8, VENDOR 296 24
    }
    switch_info { TABLE_TOP 48 16, PARTITIONS 112 16, ENHANCED_PORT0 132 1 }
    port_info {
        M_KEY 0 64, LID 128 16, MANAGER_LID 144 16, CAPABILITIES 160 32, WIDTH_ENABLED 232 8, WIDTH_SUPPORTED 240 8,
        WIDTH 248 8, SPEED_SUPPORTED 256 4, STATE 260 4, PHYSICAL 264 4, LMC 277 3, SPEED 280 4, SPEED_ENABLED 284 4,
        MTU 288 4, LANES 344 4, ENFORCES_PARTITIONS 348 2, SECOND_SPEED 450 2, SECOND_SPEED_ENABLED 454 2,
        CAPABILITIES2 480 16, EXTENDED_SPEED 496 4, EXTENDED_SPEED_SUPPORTED 500 4, EXTENDED_SPEED_ENABLED 507 5
    }
    mellanox_port_info { SPEED 120 8 }
    sm_info { GUID 0 64, SM_KEY 64 64, ACTIVITY 128 32, PRIORITY 160 4, STATE 164 4 }
    class_port_info { CAPABILITIES 16 16, CAPABILITIES2 32 27 }
    samples_control { TICK 16 8 }
}

pub mod class {
    pub const SUBNET: u8 = 0x01;
    pub const PERFORMANCE: u8 = 0x04;
    pub const DIRECTED: u8 = 0x81;
}

pub mod method {
    pub const GET: u8 = 0x01;
    pub const SET: u8 = 0x02;
    pub const RESPONSE: u8 = 0x81;
}

pub mod attribute {
    pub const NODE_DESCRIPTION: u16 = 0x10;
    pub const NODE_INFO: u16 = 0x11;
    pub const SWITCH_INFO: u16 = 0x12;
    pub const PORT_INFO: u16 = 0x15;
    pub const PARTITION_TABLE: u16 = 0x16;
    pub const ARBITRATION_TABLE: u16 = 0x18;
    pub const FORWARDING_TABLE: u16 = 0x19;
    pub const SM_INFO: u16 = 0x20;
    pub const MELLANOX_PORT_INFO: u16 = 0xff90;

    pub const CLASS_PORT_INFO: u16 = 0x01;
    pub const SAMPLES_CONTROL: u16 = 0x10;
    pub const COUNTERS: u16 = 0x12;
    pub const LANE_WAIT: u16 = 0x1c;
    pub const COUNTERS_EXTENDED: u16 = 0x1d;
}

/// Zeroes every key that a MAD can hold.
pub fn redact(mad: &mut Mad) {
    if matches!(
        header::CLASS.get(mad) as u8,
        class::SUBNET | class::DIRECTED
    ) {
        header::M_KEY.set(mad, 0);
        match header::ATTRIBUTE.get(mad) as u16 {
            attribute::PORT_INFO => port_info::M_KEY.set(&mut mad[DATA..], 0),
            attribute::SM_INFO => sm_info::SM_KEY.set(&mut mad[DATA..], 0),
            _ => {}
        }
    }
}
