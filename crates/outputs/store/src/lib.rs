//! Recordings, format 1. `docs/recordings.md` has the schema.
//!
//! A frame is first appended to a journal. A full journal becomes a part: a Parquet file of ports and one of other
//! values. The journal is removed only once both are in place, so every frame is whole somewhere at every moment.

mod journal;
mod layouts;
mod names;
mod parts;
mod reader;
mod rows;
mod tables;
mod writer;

pub use names::{Manifest, is_recording};
pub use reader::open;
pub use writer::{Bounds, Recorder};

/// For the fuzzer, which could never get past a checksum.
#[doc(hidden)]
pub use {journal::decode as decode_frame, layouts::from_json as decode_layout};

pub const FORMAT: u32 = 1;
