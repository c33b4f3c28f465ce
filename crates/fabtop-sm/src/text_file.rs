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

/// The text of a file, in whichever Unicode encoding and with whichever line ends it was saved.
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
    let text = text.trim_start_matches('\u{feff}');

    // With bare carriage returns the file would be one line, and a comment would hide all of it.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A file that a failed copy has left empty is valid, but seldom what was meant.
fn read_expecting_text(path: &Path) -> Result<String> {
    let text = read(path)?;

    if text.trim().is_empty() && path.is_file() {
        tracing::warn!("{} is empty", path.display());
    }
    Ok(text)
}

/// Parses a file whose every line matters, so that one which cannot be read refuses it.
pub fn parse<T>(path: &Path, parser: impl Fn(&str) -> Parsed<T>) -> Result<T> {
    let parsed = parser(&read_expecting_text(path)?);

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
    Ok(logged(path, parser(&read_expecting_text(path)?)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_and_encoding_gives_the_same_roots() {
        let file = tempfile::NamedTempFile::new().unwrap();

        for end in ["\n", "\r\n", "\r"] {
            let text = ["\u{feff}# spines", "0x2c9", "0x2ca"].join(end);
            let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();

            for bytes in [text.into_bytes(), utf16] {
                std::fs::write(file.path(), bytes).unwrap();

                let roots = parse(file.path(), fabtop_opensm::guid_list).unwrap();
                assert_eq!(roots, [0x2c9, 0x2ca]);
            }
        }
    }
}
