//! Version 1 of the segment, which fabtop's reader shares. It is not part of this crate's API.
//!
//! A header is followed by chunks. A chunk has the records of 16 counters, and a row of their slots
//! for each CPU. A row's first half is added to within restartable sequences, and its second half
//! atomically, so the two kinds of add never meet. The file is sparse, and its numbers are in the
//! writer's byte order.

/// How a segment's file name begins.
pub const PREFIX: &str = "fabtop-";

/// The first bytes of a segment.
pub const MAGIC: [u8; 8] = *b"FABTOPCT";

/// The number of this format.
pub const VERSION: u32 = 1;

/// The largest page of any machine that this runs on. Chunks and their rows begin at multiples.
pub const ALIGNMENT: usize = 64 << 10;

/// How many rows a chunk has.
pub const CPUS: usize = 1024;

/// The size of one counter's slot in a row.
pub const SLOT_BYTES: usize = size_of::<u64>();

/// The size of one CPU's row, which is that of the largest cache line.
pub const ROW_BYTES: usize = 256;

/// The size of the half of a row that one kind of add uses.
pub const HALF_ROW_BYTES: usize = ROW_BYTES / 2;

/// How many counters share a chunk.
pub const CHUNK_COUNTERS: usize = 16;

/// The size of a chunk: its records, padded to [`ALIGNMENT`], and then its rows.
pub const CHUNK_BYTES: usize = ALIGNMENT + CPUS * ROW_BYTES;

/// The size of the record that describes one counter.
pub const RECORD_BYTES: usize = 256;

/// How many counters a segment can hold.
pub const MAX_COUNTERS: usize = 1 << 17;

const _: () = assert!(CHUNK_COUNTERS * SLOT_BYTES == HALF_ROW_BYTES);
const _: () = assert!(CHUNK_BYTES.is_multiple_of(ALIGNMENT));
const _: () = assert!(MAX_COUNTERS.is_multiple_of(CHUNK_COUNTERS));

/// The offsets of the header's fields. Each text ends with a NUL.
pub mod header {
    use std::ops::Range;

    /// The format's number, as a `u32`.
    pub const VERSION: usize = 8;
    /// The writer's process id, as a `u32`.
    pub const PID: usize = 12;
    /// The clock ticks from boot to the process's start, as a `u64`.
    pub const STARTED: usize = 16;
    /// The number of counters, as a `u32`. It is raised after a record is filled.
    pub const COUNT: usize = 24;
    /// The MPI rank, as a `u32`, or else [`NO_RANK`].
    pub const RANK: usize = 28;
    /// The name of the program.
    pub const COMMAND: Range<usize> = 32..64;
    /// The scheduler's id of the job.
    pub const JOB: Range<usize> = 64..128;
    /// The value of `FABTOP_COUNTERS_KEEP`, by which a wrapper knows its own job's segments.
    pub const KEEPER: Range<usize> = 128..192;
    /// The size of the header.
    pub const BYTES: usize = 192;

    /// The rank of a process that has none.
    pub const NO_RANK: u32 = u32::MAX;

    const _: () = assert!(COUNT.is_multiple_of(size_of::<u32>()));
}

/// The offsets of a record's fields. Each text ends with a NUL.
pub mod record {
    use std::ops::Range;

    /// The sum at the last reset, as a `u64`. It is subtracted from the sum of the slots.
    pub const BASELINE: usize = 0;
    /// How many rows may hold anything, as a `u32`.
    pub const ROWS: usize = 8;
    /// A byte that is 1 for a gauge.
    pub const IS_GAUGE: usize = 12;
    /// The first part of the counter's name.
    pub const CATEGORY: Range<usize> = 16..48;
    /// The second part of the counter's name.
    pub const NAME: Range<usize> = 48..112;
    /// What the counter counts.
    pub const DESCRIPTION: Range<usize> = 112..240;
    /// Its unit, which may be empty.
    pub const UNIT: Range<usize> = 240..256;

    const _: () = assert!(BASELINE.is_multiple_of(size_of::<u64>()));
    const _: () = assert!(ROWS.is_multiple_of(size_of::<u32>()));
}

const _: () = assert!(record::UNIT.end == RECORD_BYTES);

/// Where a chunk begins in the file.
pub const fn chunk_offset(chunk: usize) -> usize {
    ALIGNMENT + chunk * CHUNK_BYTES
}

/// Writes text into a zeroed field. It is cut between characters, leaving room for the NUL.
pub(crate) fn put_text(field: &mut [u8], text: &str) {
    let length = text.floor_char_boundary(field.len() - 1);
    field[..length].copy_from_slice(&text.as_bytes()[..length]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_lie_where_the_manual_says() {
        assert_eq!(chunk_offset(0), 64 * 1024);
        assert_eq!(chunk_offset(2), (64 + 2 * 320) * 1024);
    }

    #[test]
    fn long_text_leaves_room_for_its_nul() {
        let mut field = [0; 4];

        put_text(&mut field, "abcdef");

        assert_eq!(&field, b"abc\0");
    }

    #[test]
    fn text_is_never_cut_within_a_character() {
        let mut field = [0; 4];

        put_text(&mut field, "abµs");

        assert_eq!(&field, b"ab\0\0");
    }
}
