//! Version 1 of the segment, shared with fabtop's reader. Not part of this crate's API.
//!
//! A header is followed by chunks. A chunk has 16 counters' records, and a row of their slots for each CPU. A row's
//! first half is added to within restartable sequences, and its second half atomically, so the two never meet.
//! The file is sparse, and numbers are in the writer's byte order.

use std::ops::Range;

pub const PREFIX: &str = "fabtop-";
pub const MAGIC: [u8; 8] = *b"FABTOPCT";
pub const VERSION: u32 = 1;
/// The largest page of any machine that this runs on.
pub const ALIGNMENT: usize = 64 << 10;
pub const CPUS: usize = 1024;
/// The largest cache line.
pub const ROW_BYTES: usize = 256;
pub const CHUNK_COUNTERS: usize = 16;
pub const CHUNK_BYTES: usize = ALIGNMENT + CPUS * ROW_BYTES;
pub const RECORD_BYTES: usize = 256;
pub const MOST_COUNTERS: usize = 1 << 17;

pub mod header {
    use super::Range;

    pub const VERSION: usize = 8;
    pub const PID: usize = 12;
    /// Clock ticks from boot to the process's start.
    pub const STARTED: usize = 16;
    /// Raised after a record is filled.
    pub const COUNT: usize = 24;
    /// All ones if unknown.
    pub const RANK: usize = 28;
    pub const COMMAND: Range<usize> = 32..64;
    pub const JOB: Range<usize> = 64..128;
    /// The value of `FABTOP_COUNTERS_KEEP`, by which a wrapper knows its own job's segments.
    pub const KEEPER: Range<usize> = 128..192;
    pub const BYTES: usize = 192;
}

pub mod record {
    use super::Range;

    /// The sum at the last reset, which is subtracted.
    pub const BASELINE: usize = 0;
    /// Rows that may hold anything.
    pub const ROWS: usize = 8;
    pub const IS_GAUGE: usize = 12;
    /// Category, name, description and unit, each ended by a NUL.
    pub const TEXT: [Range<usize>; 4] = [16..48, 48..112, 112..240, 240..256];
}

pub const fn chunk_offset(chunk: usize) -> usize {
    ALIGNMENT + chunk * CHUNK_BYTES
}
