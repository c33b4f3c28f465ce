//! The work of a master subnet manager, in the order in which it is done.
//!
//! [`sweep`] reads the devices into a [`Subnet`], [`lids`] gives its ports addresses, [`routes`]
//! computes and audits its tables, and a [`Programmer`] sends what differs. Only that last step
//! changes how the subnet carries traffic.

pub mod lids;
mod model;
mod program;
pub mod routes;
pub mod sweep;
#[cfg(test)]
mod testing;

pub use model::{Attribute, Node, Port, PortAt, Subnet, Switch, capability};
pub use program::{Changes, FIRST_MLID, GroupMember, MulticastGroup, Programmer, Settings};
