//! An InfiniBand management stack without hardware, for tests and benchmarks.
//!
//! ibsim answers MADs, and OpenSM manages the fabric that it simulates. Real RDMA traffic runs in an
//! emulated guest, and Slurm on loopback. Everything here panics on failure, as a test does.

mod lab;
pub mod net;
mod process;
mod rdma;
mod samples;
mod slurm;
mod standin;
mod timing;

pub use lab::Lab;
pub use process::{Daemon, eventually, free_port};
pub use rdma::{RdmaLab, RdmaRun, RdmaStep};
pub use samples::{find_sample, sample};
pub use slurm::Slurm;
pub use standin::EVERY_NODE;
pub use timing::{Timing, median, timed};
