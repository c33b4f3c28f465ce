//! Hands out the places of counters, chunk by chunk. Nothing here allocates.
//!
//! Where the file cannot be had or cannot grow, private memory of the same layout serves.

use crate::cell::{Cell, Kind, Place};
use crate::format::{
    ALIGNMENT, CHUNK_BYTES, CHUNK_COUNTERS, MAX_COUNTERS, RECORD_BYTES, SLOT_BYTES, put_text,
    record,
};
use crate::header::KEEP_VARIABLE;
use crate::memory::{self, SMALL_PAGE_BYTES};
use crate::os;
use crate::segment_file::SegmentFile;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

const MAX_CHUNKS: usize = MAX_COUNTERS / CHUNK_COUNTERS;

// Mapping a chunk commits its first page alone, so all of its records must lie in that.
const _: () = assert!(CHUNK_COUNTERS * RECORD_BYTES <= SMALL_PAGE_BYTES);

/// Where each chunk is mapped. The table is static, since it would not fit a signal's stack.
static CHUNKS: [AtomicPtr<u8>; MAX_CHUNKS] = [const { AtomicPtr::new(null_mut()) }; _];

/// The memory of all counters of this copy of the library.
pub struct Segment {
    file: Option<SegmentFile>,
    /// How many places have been handed out.
    count: usize,
}

impl Segment {
    /// Creates a segment with no counters.
    ///
    /// # Safety
    ///
    /// No other segment may exist, since all share one table of chunks.
    pub unsafe fn create() -> Segment {
        let file = if os::is_switched_on(c"FABTOP_COUNTERS_DISABLE") {
            None
        } else {
            SegmentFile::create()
        };

        Segment { file, count: 0 }
    }

    /// Writes the cell's record in the next free place, and returns that if there is one.
    pub fn append(&mut self, cell: &Cell) -> Option<Place> {
        let chunk = self.count / CHUNK_COUNTERS;
        let index_in_chunk = self.count % CHUNK_COUNTERS;

        let table_entry = CHUNKS.get(chunk)?;
        if index_in_chunk == 0 {
            table_entry.store(self.map_chunk(chunk)?, Relaxed);
        }

        let start = table_entry.load(Relaxed);
        let place = Place {
            record: start.wrapping_add(index_in_chunk * RECORD_BYTES),
            slot: start.wrapping_add(ALIGNMENT + index_in_chunk * SLOT_BYTES),
        };

        let record = place.record.cast::<[u8; RECORD_BYTES]>();
        // SAFETY: the record lies in the chunk's first page, and no cell has it yet.
        unsafe { record.write(encode_record(cell)) };

        self.count += 1;
        if let Some(file) = &self.file {
            file.publish_count(self.count);
        }

        Some(place)
    }

    fn map_chunk(&mut self, chunk: usize) -> Option<*mut u8> {
        let shared = self.file.as_mut().and_then(|file| file.grow(chunk));
        shared.or_else(|| memory::map_private(CHUNK_BYTES))
    }

    /// Changes the rank that readers see.
    pub fn publish_rank(&self, rank: u32) {
        if let Some(file) = &self.file {
            file.publish_rank(rank);
        }
    }

    /// Removes the file, unless it is to be kept. The memory stays, since threads may still count.
    pub fn remove_file(&self) {
        if let Some(file) = &self.file
            && !os::is_switched_on(KEEP_VARIABLE)
        {
            file.unlink();
        }
    }

    /// Gives all of the memory back, and leaves the file.
    ///
    /// # Safety
    ///
    /// No cell may still have a place in this segment.
    pub unsafe fn unmap(self) {
        let mapped_chunks = self.count.div_ceil(CHUNK_COUNTERS);

        for start in &CHUNKS[..mapped_chunks] {
            // SAFETY: `append` mapped the chunk, and the caller promises that it is unused.
            unsafe { memory::unmap(start.load(Relaxed), CHUNK_BYTES) };
        }

        if let Some(file) = self.file {
            file.unmap_header();
        }
    }
}

fn encode_record(cell: &Cell) -> [u8; RECORD_BYTES] {
    let mut bytes = [0; RECORD_BYTES];

    bytes[record::IS_GAUGE] = u8::from(cell.kind == Kind::Gauge);
    put_text(&mut bytes[record::CATEGORY], cell.text.category);
    put_text(&mut bytes[record::NAME], cell.text.name);
    put_text(&mut bytes[record::DESCRIPTION], cell.text.description);
    put_text(&mut bytes[record::UNIT], cell.text.unit);

    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Gauge;

    #[test]
    fn a_record_has_its_fields_where_the_manual_says() {
        let gauge = Gauge::__unregistered("mpi", "queued", "Waiting", "bytes");

        let record = encode_record(gauge.cell());

        assert_eq!(record[12], 1);
        assert!(record[16..].starts_with(b"mpi\0"));
        assert!(record[48..].starts_with(b"queued\0"));
        assert!(record[112..].starts_with(b"Waiting\0"));
        assert!(record[240..].starts_with(b"bytes\0"));
    }
}
