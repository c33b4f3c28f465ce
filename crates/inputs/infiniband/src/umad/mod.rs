//! This node's ports, through rdma-core's libibumad.

mod choice;
mod library;
mod local_port;
mod pair;
mod transport;

pub use choice::{choose, manager_of};
pub use library::Library;
pub use local_port::{LocalPort, local_ports};
pub use transport::{Umad, open};
