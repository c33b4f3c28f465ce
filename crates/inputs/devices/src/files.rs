//! Reading the small files and the folders of sysfs and procfs.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// No attribute is longer than the largest page.
const MAX_TEXT_BYTES: u64 = 64 << 10;

/// Opens a file for reading. It never blocks, even on a pipe.
pub fn open(path: &Path) -> io::Result<File> {
    open_with_flags(path, libc::O_NONBLOCK)
}

/// Opens a file that any user may have made, and so never through a symbolic link.
pub fn open_untrusted(path: &Path) -> io::Result<File> {
    open_with_flags(path, libc::O_NONBLOCK | libc::O_NOFOLLOW)
}

fn open_with_flags(path: &Path, flags: i32) -> io::Result<File> {
    File::options().read(true).custom_flags(flags).open(path)
}

/// Whether an error is for want of file descriptors, and so says nothing about the file.
pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// A small file's text, trimmed.
pub fn try_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    open(path)?.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;

    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// The same, for a file that need not exist.
pub fn text(path: impl AsRef<Path>) -> Option<String> {
    try_text(path.as_ref()).ok()
}

/// The names in a folder, with `mlx5_2` before `mlx5_10`.
pub fn try_names(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        if let Ok(name) = entry?.file_name().into_string() {
            names.push(name);
        }
    }

    // Among names with one stem, the shorter has the lower number.
    names.sort_by(|a, b| {
        let by_stem = stem(a).cmp(stem(b));
        by_stem.then(a.len().cmp(&b.len())).then(a.cmp(b))
    });
    Ok(names)
}

/// The same, for a folder that need not exist.
pub fn names(folder: &Path) -> Vec<String> {
    try_names(folder).unwrap_or_default()
}

/// A name without the number at its end.
pub fn stem(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

/// Parses a decimal number, or a hexadecimal one after `0x`.
#[inline]
pub fn number(text: &[u8]) -> Option<u64> {
    match text.strip_prefix(b"0x") {
        Some(digits) => number_in_radix(digits, 16),
        None => number_in_radix(text, 10),
    }
}

#[inline]
fn number_in_radix(digits: &[u8], radix: u32) -> Option<u64> {
    if digits.is_empty() {
        return None;
    }

    let mut value = 0u64;
    for &digit in digits {
        let digit = char::from(digit).to_digit(radix)?;
        value = value.checked_mul(radix.into())?.checked_add(digit.into())?;
    }

    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn numbers_are_decimal_or_hexadecimal() {
        assert_eq!(number(b"010"), Some(10));
        assert_eq!(number(b"0x2a"), Some(42));
        assert_eq!(number(b"18446744073709551615"), Some(u64::MAX));
    }

    #[test]
    fn nothing_else_is_a_number() {
        for text in ["", "0x", "-1", "+1", "2a", "N/A", "18446744073709551616"] {
            assert_eq!(number(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn names_are_sorted_by_their_numbers() {
        let tree = Tree::new();
        for name in ["mlx5_10", "mlx5_2", "efa_0"] {
            tree.write(&format!("class/{name}"), "");
        }

        assert_eq!(names(&tree.path("class")), ["efa_0", "mlx5_2", "mlx5_10"]);
    }
}
