//! The sample files that lie beside the project, and are no part of it.

use std::io::Write;
use std::path::{Path, PathBuf};

/// A path among the samples. It says that the test is skipped if they are absent.
pub fn sample(path: &str) -> Option<PathBuf> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples");
    if !samples.is_dir() {
        // This is written past the harness, which hides what passing tests print.
        let _ = writeln!(std::io::stderr(), "skipped: the sample {path} is absent");
        return None;
    }

    Some(samples.join(path))
}
