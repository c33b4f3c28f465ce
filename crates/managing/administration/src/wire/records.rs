//! The records. Each `WIDTHS` gives the bits of its components, in the order of the mask.

use super::Gid;
use fabtop_subnet::Attribute;
use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

#[derive(Default, IntoBytes, Immutable)]
#[repr(C)]
pub struct ClassPortInfo {
    pub base_version: u8,
    pub class_version: u8,
    pub capabilities: U16,
    /// CapabilityMask2, above the five bits of RespTimeValue.
    pub capabilities_2_and_time: U32,
    pub redirect: Contact,
    pub trap: Contact,
}

/// Where requests or traps are to go instead. Without a LID they go where they did.
#[derive(Default, IntoBytes, Immutable)]
#[repr(C)]
pub struct Contact {
    pub address: [u8; 24],
    pub queue_pair: U32,
    pub q_key: U32,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct NodeRecord {
    pub lid: U16,
    pub reserved: U16,
    pub info: [u8; 40],
    pub description: Attribute,
}

impl NodeRecord {
    pub const LID: u32 = 0;
    pub const NODE_GUID: u32 = 7;
    pub const PORT_GUID: u32 = 8;
    pub const WIDTHS: &[u16] = &[16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512];
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PortInfoRecord {
    pub lid: U16,
    pub port: u8,
    pub options: u8,
    pub info: Attribute,
}

impl PortInfoRecord {
    pub const LID: u32 = 0;
    pub const OPTIONS: u32 = 2;
    pub const CAPABILITIES: u32 = 7;
    pub const CAPABILITIES_2: u32 = 53;
    pub const WIDTHS: &[u16] = &[
        16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4, 4, 4, 4, 4, 4, 8,
        8, 8, 4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8, 1, 2, 5, 3, 5, 4, 4, 16, 8, 24, 16, 4, 4,
        3, 5,
    ];
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct LinkRecord {
    pub from_lid: U16,
    pub from_port: u8,
    pub to_port: u8,
    pub to_lid: U16,
}

impl LinkRecord {
    pub const FROM_LID: u32 = 0;
    pub const TO_LID: u32 = 3;
    pub const WIDTHS: &[u16] = &[16, 8, 8, 16];
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct SmInfoRecord {
    pub lid: U16,
    pub reserved: U16,
    pub guid: U64,
    pub sm_key: U64,
    pub activity: U32,
    pub priority_and_state: u8,
}

impl SmInfoRecord {
    pub const LID: u32 = 0;
    pub const WIDTHS: &[u16] = &[16, 16, 64, 64, 32, 4, 4];
}

/// What comes before the table in a record of SL2VL or of arbitration.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct TableId {
    pub lid: U16,
    /// The input and the output port for SL2VL, and the port and the block for arbitration.
    pub numbers: [u8; 2],
    pub reserved: U32,
}

#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PathRecord {
    pub service_id: U64,
    pub dgid: Gid,
    pub sgid: Gid,
    pub dlid: U16,
    pub slid: U16,
    /// RawTraffic, three reserved bits, FlowLabel and HopLimit.
    pub flow_and_hops: U32,
    pub traffic_class: u8,
    pub reversible_and_count: u8,
    pub pkey: U16,
    pub qos_class_and_sl: U16,
    /// This and the next two have a selector in their upper two bits.
    pub mtu: u8,
    pub rate: u8,
    pub lifetime: u8,
    pub preference: u8,
    pub reserved: [u8; 6],
}

/// The components of a path record. That of a selector comes just before its value's.
pub mod path {
    pub const SERVICE_ID_HIGH: u32 = 0;
    pub const SERVICE_ID_LOW: u32 = 1;
    pub const DGID: u32 = 2;
    pub const SGID: u32 = 3;
    pub const DLID: u32 = 4;
    pub const SLID: u32 = 5;
    pub const RAW_TRAFFIC: u32 = 6;
    pub const FLOW_LABEL: u32 = 8;
    pub const HOP_LIMIT: u32 = 9;
    pub const TRAFFIC_CLASS: u32 = 10;
    pub const REVERSIBLE: u32 = 11;
    pub const COUNT: u32 = 12;
    pub const PKEY: u32 = 13;
    pub const SL: u32 = 15;
    pub const MTU: u32 = 17;
    pub const RATE: u32 = 19;
    pub const LIFETIME: u32 = 21;
}

impl PathRecord {
    pub const RAW_TRAFFIC_BIT: u32 = 1 << 31;
    pub const FLOW_LABEL_BITS: u32 = 0x0fff_ff00;
    pub const HOP_LIMIT_BITS: u32 = 0xff;
    pub const REVERSIBLE_BIT: u8 = 0x80;

    pub fn sl(&self) -> u8 {
        (self.qos_class_and_sl.get() & 0xf) as u8
    }
}

/// MCMemberRecord, which describes a group and one port's part in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct MemberRecord {
    pub mgid: Gid,
    pub port_gid: Gid,
    pub q_key: U32,
    pub mlid: U16,
    pub mtu: u8,
    pub traffic_class: u8,
    pub pkey: U16,
    pub rate: u8,
    pub lifetime: u8,
    /// SL, FlowLabel and HopLimit.
    pub sl_flow_and_hops: U32,
    pub scope_and_state: u8,
    pub proxy: u8,
    pub reserved: U16,
}

/// The components of a member record. That of a selector comes just before its value's.
pub mod member {
    pub const MGID: u32 = 0;
    pub const PORT_GID: u32 = 1;
    pub const Q_KEY: u32 = 2;
    pub const MLID: u32 = 3;
    pub const MTU: u32 = 5;
    pub const TRAFFIC_CLASS: u32 = 6;
    pub const PKEY: u32 = 7;
    pub const RATE: u32 = 9;
    pub const LIFETIME: u32 = 11;
    pub const SL: u32 = 12;
    pub const FLOW_LABEL: u32 = 13;
    pub const HOP_LIMIT: u32 = 14;
    pub const SCOPE: u32 = 15;
    pub const JOIN_STATE: u32 = 16;
    pub const PROXY: u32 = 17;
}

impl MemberRecord {
    pub const PROXY_BIT: u8 = 0x80;
    pub const SL_SHIFT: u32 = 28;
    pub const WIDTHS: &[u16] = &[128, 128, 32, 16, 2, 6, 8, 16, 2, 6, 2, 6, 4, 20, 8, 4, 4, 1];

    pub fn sl(&self) -> u8 {
        (self.sl_flow_and_hops.get() >> Self::SL_SHIFT) as u8
    }

    pub fn scope(&self) -> u8 {
        self.scope_and_state >> 4
    }

    pub fn join_state(&self) -> u8 {
        self.scope_and_state & 0xf
    }

    pub fn set_join_state(&mut self, state: u8) {
        self.scope_and_state = (self.scope() << 4) | state;
    }
}

/// A subscription to events. A number with all bits set stands for any.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct InformInfo {
    pub gid: Gid,
    pub first_lid: U16,
    pub last_lid: U16,
    pub reserved: U16,
    pub is_generic: u8,
    pub subscribes: u8,
    pub kind: U16,
    /// A vendor's notices have a device's id here.
    pub trap_number: U16,
    pub queue_pair_and_time: U32,
    /// Its low 24 bits are the type of the node, or the vendor's id.
    pub producer: U32,
}

/// A trap's notice, as a report carries it.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Notice {
    pub trap: Attribute,
    pub issuer: Gid,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_components_fill_their_records() {
        let bits = |widths: &[u16]| usize::from(widths.iter().sum::<u16>());

        assert_eq!(bits(NodeRecord::WIDTHS), 8 * size_of::<NodeRecord>());
        assert_eq!(
            bits(PortInfoRecord::WIDTHS),
            8 * size_of::<PortInfoRecord>()
        );
        assert_eq!(bits(LinkRecord::WIDTHS), 8 * size_of::<LinkRecord>());
        assert_eq!(bits(SmInfoRecord::WIDTHS), 8 * size_of::<SmInfoRecord>());
        assert_eq!(
            bits(MemberRecord::WIDTHS) + 23,
            8 * size_of::<MemberRecord>()
        );
    }
}
