//! Counter segments of both formats. The input is also put where a sparse segment has its records and rows.
#![no_main]

use std::os::unix::fs::FileExt;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = std::env::temp_dir().join(format!("fabtop-fuzz-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    for (name, copies) in [("DzlCounters-1", 1), ("fabtop-1-1-0", 3)] {
        let file = std::fs::File::create(folder.join(name)).unwrap();
        (0..copies).for_each(|copy| {
            file.write_all_at(bytes.get(192 * copy..).unwrap_or(&[]), (copy as u64) << 16).unwrap()
        });
        if let Ok(Some(mut segment)) = fabtop_devices::apps::Segment::open(folder.join(name), &Default::default()) {
            let (counters, mut values) = (segment.counters(&mut None), 0);
            assert!(segment.values(|_| values += 1).is_err() || values == counters.len());
        }
    }
    std::fs::remove_dir_all(folder).unwrap();
});
