//! Applications' counter segments in `/dev/shm`.
//!
//! A segment is untrusted. It is read with `pread` and never mapped, so that one that shrinks
//! cannot raise a signal.

mod buffer;
mod dazzle;
mod error;
mod liveness;
mod native;
mod reader;
mod segment;
mod segment_file;

pub use error::SegmentError;
pub(crate) use reader::Apps;
pub use segment::{Description, Segment, folder, segments};
