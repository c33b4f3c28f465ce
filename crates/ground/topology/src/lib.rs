//! What follows from a topology: merging, finding what a user named, subnets, hosts and shape.

mod lookup;
mod merge;
pub mod shape;
mod subnets;
pub mod torus;

pub use lookup::{Lookup, LookupError, Part};
pub use merge::{Conflict, merge};
pub use subnets::{Subnet, subnets};
