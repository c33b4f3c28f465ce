//! Counter segments of both formats.
#![no_main]

use fabtop_devices::Selection;
use fabtop_devices::apps::Segment;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// The header, the first records and the first rows of our own segment lie this far apart.
const PART_SPACING: u64 = 64 << 10;

/// Each of those three parts starts this much further into the input than the one before.
const INPUT_STEP: usize = 192;

/// Writes the input at the start of each part of a sparse file, and reads that as a segment.
fn write_and_read(path: PathBuf, input: &[u8], parts: usize) {
    let file = File::create(&path).unwrap();
    for part in 0..parts {
        let bytes = input.get(part * INPUT_STEP..).unwrap_or_default();
        let offset = part as u64 * PART_SPACING;
        file.write_all_at(bytes, offset).unwrap();
    }

    let Ok(Some(mut segment)) = Segment::open(path, &Selection::default()) else {
        return;
    };
    let counters = segment.describe().counters;

    let mut values = 0;
    let result = segment.values(|_| values += 1);
    if result.is_ok() {
        assert_eq!(values, counters.len());
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = std::env::temp_dir().join(format!("fabtop-fuzz-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();

    write_and_read(folder.join("DzlCounters-1"), input, 1);
    write_and_read(folder.join("fabtop-1-1-0"), input, 3);

    fs::remove_dir_all(folder).unwrap();
});
