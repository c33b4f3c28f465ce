//! The sample files that lie beside the project, and are no part of it.

use std::path::{Path, PathBuf};

/// The path of a sample, which must exist.
///
/// A test that calls this is marked `#[ignore = "needs the samples in ../shared"]`. It then shows
/// as skipped wherever it is not asked for, and cannot pass without its sample.
#[track_caller]
pub fn sample(path: &str) -> PathBuf {
    match find_sample(path) {
        Some(found) => found,
        None => panic!("the sample {path} is not in ../shared/samples"),
    }
}

/// The path of a sample if it exists, for a benchmark that can do without.
pub fn find_sample(path: &str) -> Option<PathBuf> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples");
    let path = samples.join(path);

    if !path.exists() {
        eprintln!("{} is absent", path.display());
        return None;
    }

    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "the sample no/such/file is not in ../shared/samples")]
    fn a_missing_sample_fails_its_test() {
        sample("no/such/file");
    }
}
