//! The segments of `fabtop-counters`, whose `format` module describes them.

use super::buffer::{Buffer, read_exactly, text, u32_at, u64_at};
use super::error::SegmentError;
use fabtop_counters::format::{
    self, ALIGNMENT, CHUNK_COUNTERS, CPUS, HALF_ROW_BYTES, MAX_COUNTERS, RECORD_BYTES, ROW_BYTES,
    SLOT_BYTES, header, record,
};
use fabtop_model::{Counter, Process, SeriesKind, Unit};
use std::fs::File;

/// What a segment says about itself.
pub struct Header {
    /// The writer, without its host.
    pub process: Process,
    /// The word under which the writer was asked to keep the segment.
    pub keeper: String,
    /// How many counters there are.
    pub count: usize,
}

impl Header {
    /// Reads the header of this process's segment, or `None` while that is still being filled.
    ///
    /// `has_writer` tells whether the process ran just before this call.
    pub fn read(file: &File, pid: u32, has_writer: bool) -> Result<Option<Header>, SegmentError> {
        let mut bytes = [0; header::BYTES];
        let is_whole = read_exactly(file, 0, &mut bytes).is_ok();

        let version = u32_at(&bytes, header::VERSION);
        if version == 0 && has_writer {
            return Ok(None);
        }

        if !is_whole || !bytes.starts_with(&format::MAGIC) || u32_at(&bytes, header::PID) != pid {
            return Err(SegmentError::NoHeader);
        }
        if version != format::VERSION {
            return Err(SegmentError::NewerFormat(version));
        }

        let count = u32_at(&bytes, header::COUNT) as usize;
        if count > MAX_COUNTERS {
            return Err(SegmentError::TooManyCounters);
        }

        let rank = u32_at(&bytes, header::RANK);
        let job = text(&bytes[header::JOB]);
        let process = Process {
            pid,
            started: u64_at(&bytes, header::STARTED),
            command: text(&bytes[header::COMMAND]),
            rank: (rank != header::NO_RANK).then_some(rank),
            job: (!job.is_empty()).then_some(job),
            ..Process::default()
        };

        Ok(Some(Header {
            process,
            keeper: text(&bytes[header::KEEPER]),
            count,
        }))
    }
}

/// A chunk that is in use.
#[derive(Clone, Copy)]
struct Chunk {
    offset: usize,
    counters: usize,
}

/// The chunks that hold this many counters.
fn chunks(count: usize) -> impl Iterator<Item = Chunk> {
    (0..count.div_ceil(CHUNK_COUNTERS)).map(move |index| Chunk {
        offset: format::chunk_offset(index),
        counters: (count - index * CHUNK_COUNTERS).min(CHUNK_COUNTERS),
    })
}

/// Reads the counters of one segment.
pub struct Reader {
    count: usize,
    buffer: Buffer,
}

impl Reader {
    /// Prepares to read as many counters as the header claims.
    pub fn new(count: usize) -> Reader {
        Reader {
            count,
            buffer: Buffer::default(),
        }
    }

    /// Describes the counters. After an error, only those before it are read.
    pub fn describe(
        &mut self,
        file: &File,
        counters: &mut Vec<Counter>,
    ) -> Result<(), SegmentError> {
        let claimed = std::mem::take(&mut self.count);

        for chunk in chunks(claimed) {
            let records = self.records(file, chunk)?;
            counters.extend(records.map(describe_record));
            self.count += chunk.counters;
        }

        Ok(())
    }

    /// Gives `each` the value of every counter, in order.
    pub fn values(&mut self, file: &File, mut each: impl FnMut(u64)) -> Result<(), SegmentError> {
        for chunk in chunks(self.count) {
            let values = self.values_in(file, chunk)?;
            for &value in &values[..chunk.counters] {
                each(value);
            }
        }

        Ok(())
    }

    fn records(
        &mut self,
        file: &File,
        chunk: Chunk,
    ) -> Result<impl Iterator<Item = &[u8]>, SegmentError> {
        let length = chunk.counters * RECORD_BYTES;
        let bytes = self.buffer.read(file, chunk.offset, length)?;

        Ok(bytes.chunks(RECORD_BYTES))
    }

    /// A value is the sum of its slots in all rows that are in use, less its baseline.
    fn values_in(
        &mut self,
        file: &File,
        chunk: Chunk,
    ) -> Result<[u64; CHUNK_COUNTERS], SegmentError> {
        let mut values = [0u64; CHUNK_COUNTERS];
        let mut rows_in_use = 0;

        for (value, record) in values.iter_mut().zip(self.records(file, chunk)?) {
            *value = u64_at(record, record::BASELINE).wrapping_neg();
            rows_in_use = rows_in_use.max(u32_at(record, record::ROWS) as usize);
        }
        if rows_in_use > CPUS {
            return Err(SegmentError::TooManyRows(rows_in_use));
        }

        let first_row = chunk.offset + ALIGNMENT;
        let rows = self.buffer.read(file, first_row, rows_in_use * ROW_BYTES)?;
        for half_row in rows.chunks(HALF_ROW_BYTES) {
            for (index, value) in values.iter_mut().enumerate() {
                *value = value.wrapping_add(u64_at(half_row, index * SLOT_BYTES));
            }
        }

        Ok(values)
    }
}

fn describe_record(record: &[u8]) -> Counter {
    let category = text(&record[record::CATEGORY]);
    let name = text(&record[record::NAME]);

    let mut counter = Counter::plain(format!("{category}.{name}"));
    counter.help = text(&record[record::DESCRIPTION]);
    if record[record::IS_GAUGE] != 0 {
        counter.kind = SeriesKind::IntegerGauge;
    }

    set_unit(&mut counter, &text(&record[record::UNIT]));
    counter
}

/// Converts the unit that the program named. One that is not known is kept in the help.
fn set_unit(counter: &mut Counter, name: &str) {
    let (unit, scale) = match name.to_lowercase().as_str() {
        "" | "events" => (Unit::Events, 1.0),
        "bytes" | "b" => (Unit::Bytes, 1.0),
        "packets" => (Unit::Packets, 1.0),
        "ticks" => (Unit::Ticks, 1.0),
        "seconds" | "s" => (Unit::Seconds, 1.0),
        "milliseconds" | "ms" => (Unit::Seconds, 1e-3),
        "microseconds" | "us" => (Unit::Seconds, 1e-6),
        "nanoseconds" | "ns" => (Unit::Seconds, 1e-9),
        _ => {
            counter.help += &format!(" ({name})");
            return;
        }
    };

    counter.unit = unit;
    counter.scale = scale;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{native_segment, put};
    use std::io::Write;

    const PID: u32 = 42;
    const FIRST_RECORD: usize = format::chunk_offset(0);

    /// A segment whose counter is 5, with one field overwritten.
    fn segment_with(offset: usize, field: &[u8]) -> File {
        let mut bytes = native_segment(PID, 5);
        put(&mut bytes, offset, field);

        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        file
    }

    fn values(file: &File) -> Result<Vec<u64>, SegmentError> {
        let mut values = Vec::new();
        Reader::new(1).values(file, |value| values.push(value))?;
        Ok(values)
    }

    #[test]
    fn a_newer_format_is_named() {
        let file = segment_with(header::VERSION, &2u32.to_ne_bytes());

        let result = Header::read(&file, PID, false);

        assert!(matches!(result, Err(SegmentError::NewerFormat(2))));
    }

    #[test]
    fn a_header_must_name_the_process_of_its_file() {
        let file = segment_with(header::PID, &7u32.to_ne_bytes());

        let result = Header::read(&file, PID, false);

        assert!(matches!(result, Err(SegmentError::NoHeader)));
    }

    #[test]
    fn both_halves_of_a_row_are_added() {
        let atomic_slot = FIRST_RECORD + ALIGNMENT + HALF_ROW_BYTES;
        let file = segment_with(atomic_slot, &30u64.to_ne_bytes());

        assert_eq!(values(&file).unwrap(), [35]);
    }

    #[test]
    fn the_baseline_is_subtracted() {
        let file = segment_with(FIRST_RECORD + record::BASELINE, &2u64.to_ne_bytes());

        assert_eq!(values(&file).unwrap(), [3]);
    }

    #[test]
    fn a_record_cannot_claim_more_rows_than_a_chunk_has() {
        let file = segment_with(FIRST_RECORD + record::ROWS, &1025u32.to_ne_bytes());

        let result = values(&file);

        assert!(matches!(result, Err(SegmentError::TooManyRows(1025))));
    }

    #[test]
    fn a_time_is_scaled_to_seconds() {
        let mut counter = Counter::default();

        set_unit(&mut counter, "NS");

        assert_eq!(counter.unit, Unit::Seconds);
        assert_eq!(counter.scale, 1e-9);
    }

    #[test]
    fn an_unknown_unit_is_kept_in_the_help() {
        let mut counter = Counter {
            help: "Work".into(),
            ..Counter::default()
        };

        set_unit(&mut counter, "flops");

        assert_eq!(counter.help, "Work (flops)");
    }
}
