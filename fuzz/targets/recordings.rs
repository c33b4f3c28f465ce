//! What lies behind a recording's checksums: a layout, then after a NUL its frames, and every check on them.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (json, frames) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    let Ok(layout) = fabtop_store::decode_layout(&String::from_utf8_lossy(json)) else { return };
    let mut diagnosis = fabtop_checks::Diagnosis::default();
    for frame in frames.chunks(frames.len() / 2 + 1).filter_map(|bytes| fabtop_store::decode_frame(bytes, &layout))
    {
        diagnosis.push(&frame);
    }
    diagnosis.report(&layout.topology);
});
