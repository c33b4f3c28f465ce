//! Reading a site's files, and saying what is wrong with them.

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use fabtop_model::text::printable;
use fabtop_opensm::Parsed;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_MEBIBYTES: u64 = 64;
const MAX_LOGGED_MISTAKES: usize = 20;

/// The text of a file, in whichever Unicode encoding it was saved.
pub fn read(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    let limit = MAX_MEBIBYTES << 20;

    let file = File::open(path).with_context(cannot_read)?;
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(file)
        .take(limit)
        .read_to_end(&mut bytes)
        .with_context(cannot_read)?;

    ensure!(
        (bytes.len() as u64) < limit,
        "{} has over {MAX_MEBIBYTES} MiB, so it is not a manager's file",
        path.display()
    );

    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Parses a file whose every line matters, so that one which cannot be read refuses it.
pub fn parse<T>(path: &Path, parser: impl Fn(&str) -> Parsed<T>) -> Result<T> {
    let parsed = parser(&read(path)?);

    if let Some(mistake) = parsed.mistakes.iter().find(|mistake| mistake.is_fatal) {
        bail!(
            "{}:{}: {}",
            path.display(),
            mistake.line,
            printable(&mistake.message)
        );
    }

    Ok(logged(path, parsed))
}

/// Parses a file in which a bad line costs only itself.
pub fn parse_leniently<T>(path: &Path, parser: impl Fn(&str) -> Parsed<T>) -> Result<T> {
    Ok(logged(path, parser(&read(path)?)))
}

fn logged<T>(path: &Path, parsed: Parsed<T>) -> T {
    for mistake in parsed.mistakes.iter().take(MAX_LOGGED_MISTAKES) {
        tracing::warn!(
            "{}:{}: {}",
            path.display(),
            mistake.line,
            printable(&mistake.message)
        );
    }

    if let Some(more @ 1..) = parsed.mistakes.len().checked_sub(MAX_LOGGED_MISTAKES) {
        tracing::warn!("{} has {more} more mistakes", path.display());
    }

    parsed.value
}
