//! What is asked of a subnet once it has been walked, where a check needs it.

mod arbitration;
mod forwarding;
mod managers;
mod multicast;
mod partitions;

pub use arbitration::read_arbitration;
pub use forwarding::{read_lfts, routes_into_dead_link};
pub use managers::{read_managers, same_roles};
pub use multicast::read_mfts;
pub use partitions::read_partitions;
