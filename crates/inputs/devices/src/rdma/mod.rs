//! The RDMA adapters under `/sys/class/infiniband`.

mod absent;
mod attachment;
mod attributes;
mod counters;
mod gids;
mod link_layers;
mod pci;
mod pkeys;
mod reader;
mod sub_device;

pub use absent::Roster;
pub use link_layers::lacks_infiniband;
pub use reader::Rdma;
