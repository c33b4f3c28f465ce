//! The segments of libdazzle and EggCounter.
//!
//! A segment is made of 64-byte cells. Its header is followed by groups, each of which has eight
//! records and then a cell for each CPU, with a slot for each of the eight. The writer never checks
//! its capacity, so every place is checked against the file's true length.

use super::buffer::{Buffer, read_exactly, text, u32_at, u64_at};
use super::error::SegmentError;
use fabtop_model::{Counter, SeriesKind};
use std::collections::HashSet;
use std::fs::File;

const MAGIC: u32 = 0x7116_7125;
const CELL_BYTES: usize = 64;
const SLOT_BYTES: usize = 8;
const RECORD_BYTES: usize = 128;
const HEADER_CELLS: usize = 2;
const COUNTERS_IN_GROUP: usize = 8;

/// The cells that a group's records fill.
const RECORD_CELLS: usize = COUNTERS_IN_GROUP * RECORD_BYTES / CELL_BYTES;

const MAX_CPUS: usize = 65_536;
const MAX_SEGMENT_BYTES: u64 = 4 << 20;

/// The offsets of the header's fields, each of which is a `u32`.
mod header {
    pub const MAGIC: usize = 0;
    pub const SIZE: usize = 4;
    pub const CPUS: usize = 8;
    pub const FIRST_CELL: usize = 12;
    pub const COUNT: usize = 16;
    pub const BYTES: usize = 20;
}

/// The offsets of a record's fields.
mod record {
    use std::ops::Range;

    /// A `u32` with the cell of CPU 0 in its low bits, and the slot in that cell above them.
    pub const PLACE: usize = 0;
    pub const CELL_BITS: u32 = 29;
    pub const CATEGORY: Range<usize> = 4..24;
    pub const NAME: Range<usize> = 24..56;
    pub const DESCRIPTION: Range<usize> = 56..128;
}

/// Reads the counters of one segment.
pub struct Reader {
    cpus: usize,
    /// The number of counters according to the header.
    claimed: usize,
    /// How much of the file is read.
    length: usize,
    /// The offset of each described counter's slot for CPU 0.
    first_slots: Vec<usize>,
    buffer: Buffer,
}

impl Reader {
    /// Reads the header, or returns `None` while that is still being filled.
    pub fn open(file: &File) -> Result<Option<Reader>, SegmentError> {
        let mut bytes = [0; header::BYTES];
        read_exactly(file, 0, &mut bytes)?;
        if u32_at(&bytes, header::SIZE) == 0 {
            return Ok(None);
        }

        let cpus = u32_at(&bytes, header::CPUS) as usize;
        let is_valid = u32_at(&bytes, header::MAGIC) == MAGIC
            && u32_at(&bytes, header::FIRST_CELL) as usize == HEADER_CELLS
            && (1..=MAX_CPUS).contains(&cpus);
        if !is_valid {
            return Err(SegmentError::NoDazzleHeader);
        }

        let length = file.metadata().map_err(SegmentError::Read)?.len();
        Ok(Some(Reader {
            cpus,
            claimed: u32_at(&bytes, header::COUNT) as usize,
            length: length.min(MAX_SEGMENT_BYTES) as usize,
            first_slots: Vec::new(),
            buffer: Buffer::default(),
        }))
    }

    /// Describes the counters. After an error, only those before it are read.
    pub fn describe(
        &mut self,
        file: &File,
        counters: &mut Vec<Counter>,
    ) -> Result<(), SegmentError> {
        self.first_slots.clear();
        let bytes = self.buffer.read(file, 0, self.length)?;
        let group_cells = RECORD_CELLS + self.cpus;
        let mut names = HashSet::new();

        for index in 0..self.claimed {
            let group_cell = HEADER_CELLS + group_cells * (index / COUNTERS_IN_GROUP);
            let group_range = group_cell * CELL_BYTES..(group_cell + group_cells) * CELL_BYTES;
            let group = bytes.get(group_range).ok_or(SegmentError::Overrun {
                claimed: self.claimed,
                room: index,
            })?;

            let record = &group[RECORD_BYTES * (index % COUNTERS_IN_GROUP)..][..RECORD_BYTES];
            let place = u32_at(record, record::PLACE) as usize;
            let cell = place & ((1 << record::CELL_BITS) - 1);
            let slot = place >> record::CELL_BITS;

            // A blank record is left where a pid was used again.
            if cell == 0 {
                continue;
            }
            if cell != group_cell + RECORD_CELLS {
                return Err(SegmentError::MisplacedCounter(index));
            }

            let mut counter = describe_record(record);
            if names.contains(&counter.name) {
                counter.name += &format!("#{index}");
            }
            names.insert(counter.name.clone());

            counters.push(counter);
            self.first_slots.push(cell * CELL_BYTES + slot * SLOT_BYTES);
        }

        Ok(())
    }

    /// Gives `each` the value of every described counter, in order.
    pub fn values(&mut self, file: &File, mut each: impl FnMut(u64)) -> Result<(), SegmentError> {
        let bytes = self.buffer.read(file, 0, self.length)?;

        for first_slot in &self.first_slots {
            let slots = (0..self.cpus).map(|cpu| u64_at(bytes, first_slot + cpu * CELL_BYTES));
            each(slots.fold(0, u64::wrapping_add));
        }

        Ok(())
    }
}

fn describe_record(record: &[u8]) -> Counter {
    let category = text(&record[record::CATEGORY]);
    let name = text(&record[record::NAME]);

    Counter {
        // Nothing in the format says whether a value may fall.
        kind: SeriesKind::IntegerGauge,
        help: text(&record[record::DESCRIPTION]),
        ..Counter::plain(format!("{category}.{name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::put;
    use std::io::Write;

    const CPUS: usize = 2;
    const FIRST_VALUE_CELL: usize = HEADER_CELLS + RECORD_CELLS;

    /// A segment with room for one group. Two counters are named `a.b`, and the second is 30.
    fn segment(claimed: u32) -> File {
        let mut bytes = vec![0; (FIRST_VALUE_CELL + CPUS) * CELL_BYTES];
        let header = [MAGIC, 4096, CPUS as u32, HEADER_CELLS as u32, claimed];
        put(&mut bytes, 0, header.map(u32::to_ne_bytes).as_flattened());

        for index in 0..2 {
            let record = &mut bytes[HEADER_CELLS * CELL_BYTES + index * RECORD_BYTES..];
            let place = (FIRST_VALUE_CELL | (index << record::CELL_BITS)) as u32;
            put(record, record::PLACE, &place.to_ne_bytes());
            put(record, record::CATEGORY.start, b"a");
            put(record, record::NAME.start, b"b");
        }

        for cpu in 0..CPUS {
            let second_slot = (FIRST_VALUE_CELL + cpu) * CELL_BYTES + SLOT_BYTES;
            put(&mut bytes, second_slot, &15u64.to_ne_bytes());
        }

        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        file
    }

    #[test]
    fn counters_of_one_name_are_kept_apart_and_summed_over_cpus() {
        let file = segment(2);
        let mut reader = Reader::open(&file).unwrap().unwrap();
        let mut counters = Vec::new();
        let mut values = Vec::new();

        reader.describe(&file, &mut counters).unwrap();
        reader.values(&file, |value| values.push(value)).unwrap();

        assert_eq!(counters[0].name, "a.b");
        assert_eq!(counters[1].name, "a.b#1");
        assert_eq!(values, [0, 30]);
    }

    #[test]
    fn an_overrun_segment_still_gives_the_counters_that_fit() {
        let file = segment(9);
        let mut reader = Reader::open(&file).unwrap().unwrap();
        let mut counters = Vec::new();

        let error = reader.describe(&file, &mut counters).unwrap_err();

        let message = "is overrun: it claims 9 counters and has room for 8";
        assert_eq!(error.to_string(), message);
        assert_eq!(counters.len(), 2);
    }
}
