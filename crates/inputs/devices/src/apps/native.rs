//! The segments of `fabtop-counters`.
#![allow(unsafe_code)]

use super::{Row, read_at, text, word};
use fabtop_counters::format::{
    self, ALIGNMENT, CHUNK_COUNTERS, CPUS, RECORD_BYTES, ROW_BYTES, header, record,
};
use fabtop_model::{Counter, Process, Unit};
use std::fs::File;
use std::os::fd::AsRawFd;

pub struct Reader {
    count: usize,
    rows: Vec<Row>,
}

/// Whether the writer still holds its lock. Nothing is locked here.
pub fn is_locked(file: &File) -> bool {
    // SAFETY: all zeroes asks about the whole file, and the kernel writes only this structure.
    unsafe {
        let mut lock = libc::flock {
            l_type: libc::F_RDLCK as _,
            ..std::mem::zeroed()
        };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &mut lock) == 0
            && i32::from(lock.l_type) != libc::F_UNLCK
    }
}

/// Fills `count` rows from the file.
pub(super) fn read_rows<'a>(
    rows: &'a mut Vec<Row>,
    count: usize,
    file: &File,
    offset: usize,
) -> Result<&'a [u8], String> {
    rows.resize(rows.len().max(count), Row([0; ROW_BYTES]));
    // SAFETY: rows are plain bytes without padding, and there are at least `count`.
    let bytes = unsafe {
        std::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), count * size_of_val(&rows[0].0))
    };
    read_at(file, bytes, offset).map(|()| &*bytes)
}

fn describe(record: &[u8]) -> Counter {
    let [category, name, help, unit] = record::TEXT.map(|field| text(&record[field]));
    let (unit, scale, help) = match unit.to_lowercase().as_str() {
        "bytes" | "b" => (Unit::Bytes, 1.0, help),
        "packets" => (Unit::Packets, 1.0, help),
        "ticks" => (Unit::Ticks, 1.0, help),
        "seconds" | "s" => (Unit::Seconds, 1.0, help),
        "milliseconds" | "ms" => (Unit::Seconds, 1e-3, help),
        "microseconds" | "us" => (Unit::Seconds, 1e-6, help),
        "nanoseconds" | "ns" => (Unit::Seconds, 1e-9, help),
        "" | "events" => (Unit::Events, 1.0, help),
        _ => (Unit::Events, 1.0, format!("{help} ({unit})")),
    };
    Counter {
        unit,
        scale,
        help,
        kind: if record[record::IS_GAUGE] != 0 {
            fabtop_model::SeriesKind::IntegerGauge
        } else {
            fabtop_model::SeriesKind::Count
        },
        ..Counter::plain(format!("{category}.{name}"))
    }
}

impl Reader {
    /// Also returns its keeper. `None` while its writer has not yet filled the header.
    pub fn open(file: &File, process: &mut Process) -> Result<Option<(Reader, String)>, String> {
        let mut bytes = [0; header::BYTES];
        let read = read_at(file, &mut bytes, 0);
        let number = |at| u32::from_ne_bytes(word(&bytes, at));
        match number(header::VERSION) {
            0 if is_locked(file) => return Ok(None),
            _ if read.is_err()
                || bytes[..8] != format::MAGIC
                || number(header::PID) != process.pid =>
            {
                return Err("is corrupt: it has no counter segment's header".into());
            }
            format::VERSION if number(header::COUNT) as usize <= format::MOST_COUNTERS => {}
            format::VERSION => {
                return Err("is corrupt: it claims more counters than a segment holds".into());
            }
            version => {
                return Err(format!(
                    "is of format {version}; read it with a newer fabtop"
                ));
            }
        }
        (process.started, process.command) = (
            u64::from_ne_bytes(word(&bytes, header::STARTED)),
            text(&bytes[header::COMMAND]),
        );
        (process.rank, process.job) = (
            Some(number(header::RANK)).filter(|&rank| rank != u32::MAX),
            Some(text(&bytes[header::JOB])).filter(|job| !job.is_empty()),
        );
        Ok(Some((
            Reader {
                count: number(header::COUNT) as usize,
                rows: vec![Row([0; ROW_BYTES])],
            },
            text(&bytes[header::KEEPER]),
        )))
    }

    /// Each chunk's offset, and how many counters it has.
    fn chunks(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let count = self.count;
        (0..count.div_ceil(CHUNK_COUNTERS)).map(move |chunk| {
            (
                format::chunk_offset(chunk),
                (count - chunk * CHUNK_COUNTERS).min(CHUNK_COUNTERS),
            )
        })
    }

    pub fn describe(&mut self, file: &File, counters: &mut Vec<Counter>) -> Result<(), String> {
        let result = self.chunks().try_for_each(|(offset, count)| {
            read_rows(&mut self.rows, count, file, offset)
                .map(|records| counters.extend(records.chunks(RECORD_BYTES).map(describe)))
        });
        self.count = counters.len();
        result
    }

    pub fn values(&mut self, file: &File, mut each: impl FnMut(u64)) -> Result<(), String> {
        for (offset, count) in self.chunks() {
            let (mut sums, mut rows) = ([0u64; CHUNK_COUNTERS], 0);
            for (sum, record) in sums
                .iter_mut()
                .zip(read_rows(&mut self.rows, count, file, offset)?.chunks(RECORD_BYTES))
            {
                *sum = u64::from_ne_bytes(word(record, record::BASELINE)).wrapping_neg();
                rows = rows.max(u32::from_ne_bytes(word(record, record::ROWS)) as usize);
            }
            if rows > CPUS {
                return Err(format!("is corrupt: a counter claims {rows} CPUs"));
            }
            for half in
                read_rows(&mut self.rows, rows, file, offset + ALIGNMENT)?.chunks(ROW_BYTES / 2)
            {
                sums.iter_mut().enumerate().for_each(|(at, sum)| {
                    *sum = sum.wrapping_add(u64::from_ne_bytes(word(half, 8 * at)))
                });
            }
            sums[..count].iter().copied().for_each(&mut each);
        }
        Ok(())
    }
}
