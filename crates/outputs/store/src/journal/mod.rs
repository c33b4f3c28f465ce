//! The files to which readings and events are appended before they become Parquet.
//!
//! Each record has a checksum of its own, so damage costs only the record that it hits. A last
//! record that is incomplete was still being written, and is not damage.

pub mod appender;
pub mod events;
pub mod frames;
