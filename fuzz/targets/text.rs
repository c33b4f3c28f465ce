//! Every text format, and then every check on what it gave.
#![no_main]

use fabtop_model::{Frame, Collector};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Some(content)) = fabtop_formats::parse("input", bytes) else { return };
    let options = fabtop_checks::Options { expected: Some(content.cables.clone()), ..Default::default() };
    let (mut files, mut frame) =
        (fabtop_formats::Files::merge(vec![content], 0, &mut Vec::new()), Frame::default());
    let mut diagnosis = fabtop_checks::Diagnosis::new(options);
    while files.read(&mut frame, &mut Vec::new()) {
        diagnosis.push(&frame);
    }
    files.differences().iter().for_each(|window| diagnosis.push_window(window));
    diagnosis.report(&files.topology());
});
