//! Parquet files whose every byte is covered by a checksum, and that can still be read in pieces.
//!
//! The file's name has the checksum of its footer, and the footer has that of each row group. So
//! one port's rows can be trusted without reading those of all the others.

mod notes;
pub mod reader;
pub mod writer;
