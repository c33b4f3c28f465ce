//! The journal of readings, which is the same in formats 1 and 2.
//!
//! It holds frames of one layout. A record is its CRC-32, the frame's time, each owner's time,
//! each value, and a bit for each value that is present, all little-endian. Records are of one
//! size, so any value can be found without reading the rest.

use crate::error::FileError;
use crate::files::name::FileName;
use bytes::Buf;
use fabtop_model::{Frame, Layout, Nanos};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

const CHECKSUM_BYTES: usize = size_of::<u32>();
const WORD_BYTES: usize = size_of::<u64>();
const FLAGS_IN_BYTE: usize = u8::BITS as usize;

/// Where the sections of a record begin, counted from the end of its checksum.
#[derive(Clone, Copy)]
struct Offsets {
    times: usize,
    values: usize,
    flags: usize,
    end: usize,
}

impl Offsets {
    fn of(layout: &Layout) -> Offsets {
        let times = WORD_BYTES;
        let values = times + WORD_BYTES * layout.owners.len();
        let flags = values + WORD_BYTES * layout.series();
        let end = flags + layout.series().div_ceil(FLAGS_IN_BYTE);

        Offsets {
            times,
            values,
            flags,
            end,
        }
    }
}

/// Replaces `record` with the frame's record.
pub fn encode(frame: &Frame, record: &mut Vec<u8>) {
    record.clear();
    record.extend([0; CHECKSUM_BYTES]);
    record.extend(frame.time.to_le_bytes());
    record.extend(frame.times.iter().flat_map(|time| time.to_le_bytes()));
    record.extend(frame.values.iter().flat_map(|value| value.to_le_bytes()));
    record.extend(frame.present.chunks(FLAGS_IN_BYTE).map(pack_flags));

    let (checksum, body) = record.split_at_mut(CHECKSUM_BYTES);
    checksum.copy_from_slice(&crc32fast::hash(body).to_le_bytes());
}

fn pack_flags(flags: &[bool]) -> u8 {
    let mut byte = 0;
    for (bit, &flag) in flags.iter().enumerate() {
        byte |= u8::from(flag) << bit;
    }
    byte
}

fn is_set(flags: &[u8], bit: usize) -> bool {
    flags[bit / FLAGS_IN_BYTE] >> (bit % FLAGS_IN_BYTE) & 1 == 1
}

/// A record that has passed its checksum.
#[derive(Clone, Copy)]
pub struct Record {
    /// The time of its frame.
    pub time: Nanos,
    /// Where its body begins in the file.
    offset: u64,
}

/// A journal that is open for reading. It shows the records that were complete when it was opened.
pub struct FrameJournal {
    file: File,
    offsets: Offsets,
    /// The layout of its frames.
    pub layout: Arc<Layout>,
    /// Its sound records.
    pub records: Vec<Record>,
    /// How many records failed their checksums.
    pub damaged: usize,
}

impl FrameJournal {
    /// Opens a journal, and checks each of its records.
    pub fn open(
        recording: &Path,
        name: &FileName,
        layout: Arc<Layout>,
    ) -> Result<FrameJournal, FileError> {
        if !name.is_format_1() && !name.matches(&[]) {
            return Err(FileError::Checksum);
        }

        let mut journal = FrameJournal {
            file: File::open(name.path(recording))?,
            offsets: Offsets::of(&layout),
            layout,
            records: Vec::new(),
            damaged: 0,
        };
        journal.check_records()?;
        Ok(journal)
    }

    fn check_records(&mut self) -> io::Result<()> {
        let mut record = vec![0; CHECKSUM_BYTES + self.offsets.end];
        let record_bytes = record.len() as u64;

        for number in 0..self.file.metadata()?.len() / record_bytes {
            let start = number * record_bytes;
            self.file.read_exact_at(&mut record, start)?;

            let (checksum, mut body) = record.split_at(CHECKSUM_BYTES);
            if checksum != crc32fast::hash(body).to_le_bytes() {
                self.damaged += 1;
                continue;
            }

            self.records.push(Record {
                time: body.get_i64_le(),
                offset: start + CHECKSUM_BYTES as u64,
            });
        }
        Ok(())
    }

    /// Reads what one record holds for some neighbouring owners, of which there must be one.
    pub fn read_owners(&self, record: Record, owners: Range<usize>) -> io::Result<Excerpt> {
        let first_slot = self.layout.owners[owners.start].first;
        let end_slot = self.layout.owners[owners.end - 1].slots().end;
        let flag_bytes = first_slot / FLAGS_IN_BYTE..end_slot.div_ceil(FLAGS_IN_BYTE);

        let read = |section: usize, items: Range<usize>, item_bytes: usize| {
            let mut bytes = vec![0; items.len() * item_bytes];
            let offset = record.offset + (section + items.start * item_bytes) as u64;
            self.file.read_exact_at(&mut bytes, offset)?;
            io::Result::Ok(bytes)
        };

        Ok(Excerpt {
            frame_time: record.time,
            first_owner: owners.start,
            first_slot,
            times: read(self.offsets.times, owners, WORD_BYTES)?,
            values: read(self.offsets.values, first_slot..end_slot, WORD_BYTES)?,
            flags: read(self.offsets.flags, flag_bytes, 1)?,
        })
    }
}

/// One frame's readings of some neighbouring owners. Owners and slots are numbered as in the frame.
pub struct Excerpt {
    /// When the reading began.
    pub frame_time: Nanos,
    first_owner: usize,
    first_slot: usize,
    times: Vec<u8>,
    values: Vec<u8>,
    flags: Vec<u8>,
}

impl Excerpt {
    /// When the owner was read.
    #[inline]
    pub fn time(&self, owner: usize) -> Nanos {
        let (times, _) = self.times.as_chunks();
        Nanos::from_le_bytes(times[owner - self.first_owner])
    }

    /// The raw value in a slot, if it was read.
    #[inline]
    pub fn get(&self, slot: usize) -> Option<u64> {
        let index = slot - self.first_slot;
        let first_bit = self.first_slot % FLAGS_IN_BYTE;
        if !is_set(&self.flags, first_bit + index) {
            return None;
        }

        let (values, _) = self.values.as_chunks();
        Some(u64::from_le_bytes(values[index]))
    }
}
