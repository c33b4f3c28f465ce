//! This node: RDMA sysfs, TofuD, BlueField and applications' segments. Every reader takes a root folder.

pub mod apps;
pub mod bluefield;
mod files;
mod local;
mod rdma;
mod tofu;

pub use local::{Local, Selection, host_name};
