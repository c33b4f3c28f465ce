//! The segments of libdazzle and EggCounter: groups of eight records, each followed by a 64-byte cell for each CPU.
//!
//! The writer never checks its capacity, so every place is checked against the file's true length.

use super::native::read_rows;
use super::{Row, read_at, text, word};
use fabtop_model::Counter;
use std::collections::HashSet;
use std::fs::File;

const MAGIC: u32 = 0x7116_7125;
const CELL_BYTES: usize = 64;
const RECORD_BYTES: usize = 128;
const MOST_BYTES: u64 = 4 << 20;

pub struct Reader {
    cpus: usize,
    claimed: usize,
    rows: Vec<Row>,
    length: usize,
    /// Each counter's slot for CPU 0.
    slots: Vec<usize>,
}

impl Reader {
    /// `None` while its writer has not yet filled the header.
    pub fn open(file: &File) -> Result<Option<Reader>, String> {
        let mut header = [0; 20];
        read_at(file, &mut header, 0)?;
        let [magic, size, cpus, first, claimed] =
            [0, 4, 8, 12, 16].map(|at| u32::from_ne_bytes(word(&header, at)));
        if size == 0 {
            return Ok(None);
        } else if magic != MAGIC || first != 2 || !(1..=65_536).contains(&cpus) {
            return Err("is corrupt: it has no libdazzle header".into());
        }
        let length = file
            .metadata()
            .map_or(0, |about| about.len())
            .min(MOST_BYTES) as usize
            / size_of::<Row>();
        Ok(Some(Reader {
            cpus: cpus as usize,
            claimed: claimed as usize,
            rows: vec![Row([0; 256])],
            length,
            slots: Vec::new(),
        }))
    }

    pub fn describe(&mut self, file: &File, counters: &mut Vec<Counter>) -> Result<(), String> {
        let (bytes, mut names) = (
            read_rows(&mut self.rows, self.length, file, 0)?,
            HashSet::new(),
        );
        self.slots.clear();
        for index in 0..self.claimed {
            let group = CELL_BYTES * (2 + (16 + self.cpus) * (index / 8));
            if group + CELL_BYTES * (16 + self.cpus) > bytes.len() {
                return Err(format!(
                    "is overrun: it claims {} counters and has room for {index}",
                    self.claimed
                ));
            }
            let record = &bytes[group + RECORD_BYTES * (index % 8)..][..RECORD_BYTES];
            let place = u32::from_ne_bytes(word(record, 0)) as usize;
            match place & 0x1fff_ffff {
                // A blank record, left where a pid was used again.
                0 => continue,
                cell if cell != group / CELL_BYTES + 16 => {
                    return Err(format!("is corrupt at counter {index}"));
                }
                cell => self.slots.push(cell * CELL_BYTES + 8 * (place >> 29)),
            }
            // Names need not be unique, and nothing says whether a value may fall.
            let name = format!("{}.{}", text(&record[4..24]), text(&record[24..56]));
            let name = if names.insert(name.clone()) {
                name
            } else {
                format!("{name}#{index}")
            };
            counters.push(Counter {
                kind: fabtop_model::SeriesKind::IntegerGauge,
                help: text(&record[56..]),
                ..Counter::plain(name)
            });
        }
        Ok(())
    }

    pub fn values(&mut self, file: &File, each: impl FnMut(u64)) -> Result<(), String> {
        let bytes = read_rows(&mut self.rows, self.length, file, 0)?;
        let sum = |slot: &usize| {
            (0..self.cpus).fold(0u64, |sum, cpu| {
                sum.wrapping_add(u64::from_ne_bytes(word(bytes, slot + cpu * CELL_BYTES)))
            })
        };
        self.slots.iter().map(sum).for_each(each);
        Ok(())
    }
}
