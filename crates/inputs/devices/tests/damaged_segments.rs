//! The readers, on damaged segments and at their cost in allocations.
#![allow(unsafe_code)]

use fabtop_devices::apps::Segment;
use fabtop_devices::{Local, Selection};
use fabtop_model::{Collector, Frame};
use proptest::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::os::unix::fs::FileExt;

fabtop_counters::counter!(SENDS, "mpi", "sends", "Messages sent");

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes everything on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller promised.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as the caller promised.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_warm_sample_allocates_nothing() {
    let root = tempfile::tempdir().unwrap();
    let port = root.path().join("sys/class/infiniband/mlx5_0/ports/1");
    std::fs::create_dir_all(port.join("counters")).unwrap();
    [
        ("state", "4: ACTIVE"),
        ("counters/port_xmit_data", "1"),
        ("counters/symbol_error", "N/A"),
    ]
    .iter()
    .for_each(|(name, text)| std::fs::write(port.join(name), text).unwrap());
    let (mut local, mut frame, mut problems) = (
        Local::open(Selection {
            root: Some(root.path().into()),
            ..Selection::default()
        }),
        Frame::default(),
        Vec::new(),
    );
    local.read(&mut frame, &mut problems);
    let before = ALLOCATIONS.get();
    local.conclude();
    local.read(&mut frame, &mut problems);
    assert_eq!(
        (ALLOCATIONS.get() - before, &frame.present[..]),
        (0, &[true, false][..])
    );
}

/// This process's own segment, and a libdazzle segment with one counter, by their names.
fn whole_segments() -> [(String, Vec<u8>); 2] {
    let own = fabtop_devices::apps::segments(
        &Selection {
            pids: vec![std::process::id()],
            ..Selection::default()
        },
        &mut Vec::new(),
    )
    .into_iter()
    .find(|segment| segment.live)
    .unwrap()
    .path;
    let mut dazzle = vec![0; 16384];
    [
        (0, 0x7116_7125),
        (4, 16384),
        (8, 2),
        (12, 2),
        (16, 1),
        (128, 18),
        (0x4c0, 42u32),
    ]
    .iter()
    .for_each(|&(at, word)| dazzle[at..at + 4].copy_from_slice(&word.to_ne_bytes()));
    [
        (
            own.file_name().unwrap().to_str().unwrap().into(),
            std::fs::read(&own).unwrap(),
        ),
        ("EggCounters-1".into(), dazzle),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: proptest::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_segment_is_read_or_reported(which in 0..2usize, edits in prop::collection::vec((prop_oneof![0..40u64, 128..140u64, 65536..65552u64], any::<u8>()), 0..4), cut in prop::option::of(0..140_000u64)) {
        SENDS.add(42 - SENDS.get());
        let (folder, (name, bytes)) = (tempfile::tempdir().unwrap(), &whole_segments()[which]);
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        let file = std::fs::File::options().write(true).open(&path).unwrap();
        edits.iter().for_each(|&(at, byte)| file.write_all_at(&[byte], at).unwrap());
        let Ok(Some(mut segment)) = Segment::open(path, &Selection::default()) else { return if edits.is_empty() { Err(TestCaseError::fail("whole, and refused")) } else { Ok(()) } };
        let (counters, mut values) = (segment.counters(&mut None), Vec::new());
        cut.into_iter().for_each(|length| file.set_len(length).unwrap());
        let result = segment.values(|value| values.push(value));
        prop_assert!(result.is_err() || values.len() == counters.len());
        prop_assert!(!edits.is_empty() || values == [42] || cut.is_some() && result.is_err());
    }
}
