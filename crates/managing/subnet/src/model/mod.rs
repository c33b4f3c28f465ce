//! A subnet as its manager knows it: the devices' own attributes, and what is planned for them.

mod example;
mod node;
mod reach;
mod subnet;

pub use node::{Node, Port, Switch};
pub use subnet::{PortAt, Subnet};

/// The data of one SMP.
pub type Attribute = [u8; fabtop_infiniband::wire::SMP_DATA_BYTES];

/// The attribute at the start of a reply's data.
pub(crate) fn attribute_of(reply: &[u8]) -> Attribute {
    std::array::from_fn(|index| reply[index])
}

/// The bits of PortInfo's CapabilityMask.
pub mod capability {
    /// A subnet manager runs on the port.
    pub const IS_SM: u64 = 1 << 1;
    /// It has SL2VL tables.
    pub const SL_MAPPING: u64 = 1 << 6;
    /// It has the speeds from FDR on.
    pub const EXTENDED_SPEEDS: u64 = 1 << 14;
    /// Its users can be told to register with the administrator again.
    pub const CLIENT_REREGISTRATION: u64 = 1 << 25;
    /// Its switch heeds MulticastFDBTop.
    pub const MULTICAST_FDB_TOP: u64 = 1 << 30;
}
