//! Exact per-CPU counters in shared memory, which `fabtop counters --local` reads without stopping
//! the writer.
//!
//! ```
//! fabtop_counters::counter!(SENDS, "mpi", "sends", "Messages sent");
//! fabtop_counters::gauge!(pub QUEUED, "mpi", "queued", "Bytes waiting to be sent", "bytes");
//!
//! SENDS.add(1);
//! QUEUED.sub(64);
//! assert_eq!(SENDS.get(), 1);
//! assert_eq!(QUEUED.get(), -64);
//! ```
//!
//! Updates never fail, and are safe in signal handlers. A forked child starts again from zero.
//! Text is cut to 31 bytes of category, 63 of name, 127 of description and 15 of unit. The crate
//! works only on Linux.
#![allow(unsafe_code)]
#![deny(missing_docs)]

mod cell;
mod ffi;
#[doc(hidden)]
pub mod format;
mod header;
mod macros;
mod memory;
mod metrics;
mod os;
mod registry;
#[cfg(target_arch = "x86_64")]
mod rseq;
mod segment;
mod segment_file;
mod update;

pub use metrics::{Counter, Gauge};
