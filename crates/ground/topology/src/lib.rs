//! What follows from a topology: merging, finding what a user named, subnets, hosts, shape
//! and design.

mod baseline;
pub mod design;
mod fill;
mod hosts;
mod interface_names;
pub mod lldp;
mod lookup;
mod merge;
mod named;
mod probes;
pub mod shape;
mod subnets;
mod switches;
#[cfg(test)]
mod testing;
pub mod torus;

pub use baseline::without_what_changes;
pub use hosts::{Host, Rail, RailPort, hosts};
pub use interface_names::{UNKNOWN_HOST, is_mac, kind_of_interface, short_name};
pub use lookup::{Lookup, LookupError, Part};
pub use merge::{Conflict, Merger, cabled_interface, merge};
pub use named::{Named, endpoints};
pub use subnets::{Subnet, subnets};
