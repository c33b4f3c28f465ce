//! What follows from a topology: merging, finding what a user named, subnets, hosts, shape
//! and design.

pub mod design;
mod fill;
mod hosts;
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

pub use hosts::{Host, Rail, RailPort, hosts};
pub use lookup::{Lookup, LookupError, Part};
pub use merge::{Conflict, merge};
pub use named::{Named, endpoints};
pub use subnets::{Subnet, subnets};
