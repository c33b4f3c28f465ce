//! The RDMA adapters under `/sys/class/infiniband`.

mod attributes;
mod counters;
mod reader;

pub use reader::Rdma;
