//! Reads this node: RDMA sysfs, TofuD, BlueField and applications' segments.
//!
//! [`Local`] is the collector. It scans for what there is to read, reads that again and again, and
//! scans anew when something changes. Any folder can stand for `/`, which is how it is tested.

pub mod apps;
pub mod bluefield;
mod budget;
mod counter_file;
mod files;
mod filler;
mod hardware;
mod local;
mod network;
mod rdma;
mod scan;
mod selection;
#[cfg(test)]
mod testing;
mod tofu;
mod watch;

pub use local::Local;
pub use rdma::lacks_infiniband;
pub use selection::{Selection, host_name};
