//! What lies behind a recording's checksums: a layout, then after a NUL the values of two frames,
//! and every check on them.
//!
//! The layout is one document, as in format 1. Format 2 has the same types and builders.
#![no_main]

use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{Frame, Layout};
use std::sync::Arc;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| judge(bytes));

fn judge(bytes: &[u8]) {
    let json_length = bytes.iter().take_while(|&&byte| byte != 0).count();
    let (json, readings) = bytes.split_at(json_length);
    let Ok(layout) = fabtop_store::decode_layout(&String::from_utf8_lossy(json)) else {
        return;
    };

    let registry = fabtop_checks::REGISTRY;
    let mut engine = Engine::new(registry, Options::default(), Outlook::WholeSpan);
    engine.set_topology(&layout.topology);

    for reading in readings.chunks(readings.len() / 2 + 1) {
        engine.push(&frame_from(reading, &layout));
    }
    engine.report();
}

/// Any bytes are a frame. The values for which there are too few stay missing.
fn frame_from(bytes: &[u8], layout: &Arc<Layout>) -> Frame {
    let (words, _) = bytes.as_chunks();
    let mut words = words.iter().map(|&word| i64::from_le_bytes(word));

    let mut frame = Frame::empty(layout.clone(), words.next().unwrap_or(0));
    for (time, word) in frame.times.iter_mut().zip(&mut words) {
        *time = word;
    }
    for (slot, word) in (0..layout.series()).zip(words) {
        frame.set(slot, word.cast_unsigned());
    }
    frame
}
