//! Every text format, and then every check on what it gave.
#![no_main]

use fabtop_engine::{Engine, Options, Outlook};
use fabtop_formats::Files;
use fabtop_model::{Collector, Frame};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| diagnose(bytes));

fn diagnose(bytes: &[u8]) {
    let Ok(Some(content)) = fabtop_formats::parse("input", bytes) else {
        return;
    };

    let options = Options {
        expected: Some(content.cables.clone()),
        ..Options::default()
    };
    let mut engine = Engine::new(fabtop_checks::REGISTRY, options, Outlook::WholeSpan);
    let mut files = Files::merge(vec![content], 0, &mut Vec::new());
    engine.set_topology(&files.topology());

    let mut frame = Frame::default();
    while files.read(&mut frame, &mut Vec::new()) {
        engine.push(&frame);
    }
    if let Some(window) = files.differences() {
        engine.push_window(&window);
    }

    engine.report();
}
