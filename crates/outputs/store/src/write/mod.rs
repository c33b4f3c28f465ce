//! One host's side of a recording.
//!
//! The caller's thread only appends to journals, and writes a layout when there is a new one.
//! Another thread turns closed journals into Parquet and drops old files.

mod compaction;
mod event_log;
mod frame_log;
mod host_folder;
mod layouts;
pub mod recorder;
pub mod retention;
