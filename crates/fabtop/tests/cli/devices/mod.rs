//! This node's adapters and its TofuD router.

mod health;
mod open_files;
mod real_hosts;
mod roce;
mod soft_roce;
mod sysfs;
mod tofu;

pub use tofu::tofu_node;
