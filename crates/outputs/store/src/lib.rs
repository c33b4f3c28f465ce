//! Recordings: folders of Parquet files that hold inventories, readings and events.
//!
//! `docs/recordings.md` describes the format. These rules hold throughout:
//!
//! - A reading or an event is first appended to a journal. A closed journal becomes Parquet, and
//!   is removed only after that, so everything is whole somewhere at every moment.
//! - A Parquet file appears whole or not at all, and never changes. No byte of it is parsed before
//!   it has passed a checksum.
//! - Each host touches only the files that bear its name, and numbers them in order of writing.
//!   That order, and never the clock, decides what is read first and what is dropped first.
//! - Format 2 is written. Formats 1 and 2 are read, also from one folder.

mod error;
mod files;
mod format1;
pub mod interchange;
mod journal;
mod parquet_file;
mod read;
mod schema;
mod tables;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod write;

pub use files::manifest::{FORMAT, Manifest, is_manifest, is_recording, jobs};
pub use read::events::{events, records_events};
pub use read::history::{PortFilter, Query, open, open_query, spans};
pub use read::moment::{State, open_findings, state_at};
pub use write::recorder::Recorder;
pub use write::retention::Bounds;

// This is for the fuzzer, which could never get past a checksum.
#[doc(hidden)]
pub use format1::parse_layout as decode_layout;
