//! The files with which a site configures OpenSM, which `fabtop-sm` obeys and `diagnose` checks.
//!
//! Each parser reads the whole text, and returns what it understood beside a list of mistakes.
//! No message holds the value of a key.

mod guids;
mod mistake;
mod number;
mod options;
mod partitions;

pub use guids::{LidRange, guid_list, guid2lid, guid2mkey};
pub use mistake::{Mistake, Parsed};
pub use options::{Key, Options, PortRole, Qos, VlWeight};
pub use partitions::{
    DEFAULT_PKEY, EndPort, EndPortKind, FULL_MEMBER, Group, Member, Membership, Partition,
    Partitions, Ports,
};

/// Where Debian and Red Hat keep these files.
pub const SITE_FOLDERS: [&str; 2] = ["/etc/opensm", "/etc/rdma"];
