//! The journal of events. A record is one line: a CRC-32 in hexadecimal, a space, and JSON.

use crate::error::FileError;
use crate::files::name::FileName;
use fabtop_model::Event;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::Path;

/// An event as it is stored. Its JSON is that of fabtop's output, which is promised to stay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EventRecord {
    /// It repeats the last event of a finding that was still open when its file was begun.
    ///
    /// So the findings of any moment follow from one file, whatever became of the earlier ones.
    pub carried: bool,
    /// The event.
    pub event: Event,
}

/// The contents of one file of events.
#[derive(Default)]
pub struct EventRecords {
    /// The sound records, in order of writing.
    pub records: Vec<EventRecord>,
    /// How many records could not be read.
    pub damaged: usize,
}

/// Appends an event's line to `lines`.
pub fn encode(record: &EventRecord, lines: &mut Vec<u8>) -> io::Result<()> {
    let json = serde_json::to_string(record)?;
    writeln!(lines, "{:08x} {json}", crc32fast::hash(json.as_bytes()))
}

/// Reads a whole journal.
pub fn read(recording: &Path, name: &FileName) -> Result<EventRecords, FileError> {
    if !name.matches(&[]) {
        return Err(FileError::Checksum);
    }

    let bytes = std::fs::read(name.path(recording))?;
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');

    let mut contents = EventRecords::default();
    for line in lines.filter_map(|line| line.strip_suffix(b"\n")) {
        match decode(line) {
            Some(record) => contents.records.push(record),
            None => contents.damaged += 1,
        }
    }
    Ok(contents)
}

fn decode(line: &[u8]) -> Option<EventRecord> {
    let (checksum, json) = str::from_utf8(line).ok()?.split_once(' ')?;
    if u32::from_str_radix(checksum, 16).ok()? != crc32fast::hash(json.as_bytes()) {
        return None;
    }

    serde_json::from_str(json).ok()
}
