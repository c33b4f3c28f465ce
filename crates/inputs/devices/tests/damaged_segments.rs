//! A damaged segment is either read or reported, and never causes a panic.

use fabtop_devices::Selection;
use fabtop_devices::apps::{Segment, segments};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

/// The value of the only counter in each whole segment.
const VALUE: u64 = 42;

fabtop_counters::counter!(SENDS, "mpi", "sends", "Messages sent");

struct WholeSegment {
    name: String,
    bytes: Vec<u8>,
}

/// A copy of this process's own segment.
fn native_segment() -> WholeSegment {
    SENDS.add(VALUE - SENDS.get());

    let this_process = Selection {
        pids: vec![std::process::id()],
        ..Selection::default()
    };
    let found = segments(&this_process, &mut Vec::new());
    let path = &found.iter().find(|segment| segment.live).unwrap().path;

    WholeSegment {
        name: path.file_name().unwrap().to_str().unwrap().into(),
        bytes: fs::read(path).unwrap(),
    }
}

/// A libdazzle segment for two CPUs.
fn dazzle_segment() -> WholeSegment {
    let mut bytes = vec![0; 16384];
    let mut put = |offset: usize, field: u32| {
        bytes[offset..][..4].copy_from_slice(&field.to_ne_bytes());
    };

    put(0, 0x7116_7125); // The magic number.
    put(4, 16384); // The size.
    put(8, 2); // The number of CPUs.
    put(12, 2); // The first cell after the header.
    put(16, 1); // The number of counters.
    put(128, 18); // The cell of the counter's value on the first CPU.
    put(19 * 64, VALUE as u32); // Its value on the second CPU.

    WholeSegment {
        name: "EggCounters-1".into(),
        bytes,
    }
}

/// An offset in the header, in libdazzle's first record, or in our own first record.
fn sensitive_offset() -> impl Strategy<Value = u64> {
    prop_oneof![0..40u64, 128..140u64, 65536..65552u64]
}

/// Overwrites bytes before the segment is opened, and may cut it after it is described.
fn read_damaged(whole: &WholeSegment, edits: &[(u64, u8)], cut_to: Option<u64>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(&whole.name);
    fs::write(&path, &whole.bytes).unwrap();

    let file = File::options().write(true).open(&path).unwrap();
    for &(offset, byte) in edits {
        file.write_all_at(&[byte], offset).unwrap();
    }

    let Ok(Some(mut segment)) = Segment::open(path, &Selection::default()) else {
        assert!(!edits.is_empty(), "a whole segment was refused");
        return;
    };
    let counters = segment.describe().counters;
    if let Some(length) = cut_to {
        file.set_len(length).unwrap();
    }

    let mut values = Vec::new();
    let result = segment.values(|value| values.push(value));

    if result.is_ok() {
        assert_eq!(values.len(), counters.len());
    }

    let cut_was_reported = cut_to.is_some() && result.is_err();
    if edits.is_empty() && !cut_was_reported {
        assert_eq!(values, [VALUE]);
    }
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_damaged_segment_is_read_or_reported(
        is_native in any::<bool>(),
        edits in prop::collection::vec((sensitive_offset(), any::<u8>()), 0..4),
        cut_to in prop::option::of(0..140_000u64),
    ) {
        let whole = if is_native { native_segment() } else { dazzle_segment() };
        read_damaged(&whole, &edits, cut_to);
    }
}
