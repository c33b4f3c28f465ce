//! The layout of the administrator's MADs (InfiniBand specification, volume 1, chapter 15).

mod records;

pub use records::{
    ClassPortInfo, InformInfo, LinkRecord, MemberRecord, NodeRecord, Notice, PathRecord,
    PortInfoRecord, SmInfoRecord, TableId, member, path,
};

use fabtop_infiniband::wire::MAD_BYTES;
use fabtop_model::Guid;
use strum::{FromRepr, IntoStaticStr};
use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The version of the class of subnet administration.
pub const CLASS_VERSION: u8 = 2;

/// The methods of the requests that reach the administrator, whether or not it supports them.
pub const REQUEST_METHODS: [u8; 6] = [
    method::GET,
    method::SET,
    method::GET_TABLE,
    method::GET_TRACE_TABLE,
    method::GET_MULTI,
    method::DELETE,
];

pub const BASE_VERSION: u8 = 1;
pub const DATA_BYTES: usize = MAD_BYTES - size_of::<Header>();

/// Records lie at multiples of this, which is also the unit of the attribute offset.
pub const WORD_BYTES: usize = 8;

pub mod method {
    pub use fabtop_infiniband::wire::method::{GET, SET};

    pub const REPORT: u8 = 0x06;
    pub const GET_TABLE: u8 = 0x12;
    pub const GET_TRACE_TABLE: u8 = 0x13;
    pub const GET_MULTI: u8 = 0x14;
    pub const DELETE: u8 = 0x15;

    /// The bit that makes a method its own response.
    pub const RESPONSE_BIT: u8 = 0x80;
}

/// The attributes that the administrator has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, IntoStaticStr)]
#[repr(u16)]
pub enum AttributeId {
    ClassPortInfo = 0x01,
    InformInfo = 0x03,
    NodeRecord = 0x11,
    PortInfoRecord = 0x12,
    #[strum(serialize = "SLtoVLMappingTableRecord")]
    Sl2VlRecord = 0x13,
    #[strum(serialize = "SMInfoRecord")]
    SmInfoRecord = 0x18,
    LinkRecord = 0x20,
    PathRecord = 0x35,
    #[strum(serialize = "VLArbitrationTableRecord")]
    ArbitrationRecord = 0x36,
    #[strum(serialize = "MCMemberRecord")]
    MemberRecord = 0x38,
}

/// The status of a request that is not carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u16)]
pub enum Refusal {
    Busy = 0x0001,
    BadVersion = 0x0004,
    UnsupportedMethod = 0x0008,
    UnsupportedAttribute = 0x000c,
    NoResources = 0x0100,
    Invalid = 0x0200,
    NoRecords = 0x0300,
    TooManyRecords = 0x0400,
    InvalidGid = 0x0500,
    InsufficientComponents = 0x0600,
    Denied = 0x0700,
}

/// All that comes before the first record.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Header {
    pub base_version: u8,
    pub class: u8,
    pub class_version: u8,
    pub method: u8,
    pub status: U16,
    pub class_specific: U16,
    pub transaction: U64,
    pub attribute: U16,
    pub reserved: U16,
    pub modifier: U32,
    pub rmpp: Rmpp,
    pub sm_key: U64,
    /// The distance from one record to the next, in words.
    pub attribute_offset: U16,
    pub reserved_2: U16,
    /// A bit for each field of the record that the request states.
    pub component_mask: U64,
}

/// The header of the protocol that splits a long message into packets.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Rmpp {
    version: u8,
    kind: u8,
    flags: u8,
    status: u8,
    segment: U32,
    length: U32,
}

impl Rmpp {
    /// Version 1, data, active. The kernel numbers the segments.
    pub const ACTIVE: Rmpp = Rmpp {
        version: 1,
        kind: 1,
        flags: 1,
        status: 0,
        segment: U32::ZERO,
        length: U32::ZERO,
    };
}

/// The global address of a port or of a group.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable,
)]
#[repr(transparent)]
pub struct Gid(pub [u8; 16]);

impl Gid {
    pub const NONE: Gid = Gid([0; 16]);

    /// The prefix to which every port answers, whatever its subnet's is.
    pub const LINK_LOCAL_PREFIX: u64 = 0xfe80 << 48;

    pub fn new(prefix: u64, guid: Guid) -> Gid {
        Gid(((u128::from(prefix) << 64) | u128::from(guid.0)).to_be_bytes())
    }

    pub fn prefix(self) -> u64 {
        (u128::from_be_bytes(self.0) >> 64) as u64
    }

    pub fn guid(self) -> Guid {
        Guid(u128::from_be_bytes(self.0) as u64)
    }

    pub fn is_multicast(self) -> bool {
        self.0[0] == 0xff
    }
}
