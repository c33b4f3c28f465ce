//! Small files that are kept open and read again without allocating.
#![allow(unsafe_code)]

use fabtop_model::Problem;
use std::fs::File;
use std::hash::Hasher;
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Never blocks, even on a pipe.
pub fn open(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}

/// A small file's text, trimmed.
pub fn text(path: impl AsRef<Path>) -> Option<String> {
    let mut bytes = Vec::new();
    open(path.as_ref())
        .ok()?
        .take(1 << 16)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// The names in a folder, with `mlx5_2` before `mlx5_10`.
pub fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names: Vec<String> = folder
        .as_ref()
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort_by_cached_key(|name| {
        (
            name.trim_end_matches(|c: char| c.is_ascii_digit())
                .to_owned(),
            name.len(),
            name.clone(),
        )
    });
    names
}

/// Decimal, or hexadecimal after `0x`.
#[inline]
pub fn number(text: &[u8]) -> Option<u64> {
    let (digits, radix) = text
        .strip_prefix(b"0x")
        .map_or((text, 10), |digits| (digits, 16));
    digits.first()?;
    digits.iter().try_fold(0u64, |value, &digit| {
        value
            .checked_mul(radix.into())?
            .checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

pub struct Value {
    file: Option<File>,
    path: PathBuf,
    failing: bool,
}

impl Value {
    pub fn new(path: PathBuf) -> Value {
        Value {
            file: open(&path).ok(),
            path,
            failing: false,
        }
    }

    /// A failure is reported when it begins, and not at each reading.
    #[inline]
    pub fn read(&mut self, problems: &mut Vec<Problem>) -> Option<u64> {
        let mut buffer = [0; 40];
        // A file that would not stay open, for want of descriptors perhaps, is opened each time.
        let length = match &self.file {
            Some(file) => file.read_at(&mut buffer, 0),
            None => open(&self.path).and_then(|file| file.read_at(&mut buffer, 0)),
        };
        let text = length.map(|length| buffer[..length].trim_ascii());
        let value = text.as_ref().ok().and_then(|text| number(text));
        if !std::mem::replace(&mut self.failing, value.is_none()) && self.failing {
            let why = text.map_or_else(
                |error| format!("cannot be read: {error}"),
                |text| {
                    format!(
                        "holds \"{}\", which is no count",
                        String::from_utf8_lossy(text)
                    )
                },
            );
            problems.push(Problem::new(self.path.display(), why));
        }
        value
    }
}

/// Notices when the listing of a folder, or the text of a file, changes.
#[derive(Default)]
pub struct Watch {
    /// `None` for what could not be opened.
    watched: Vec<(PathBuf, Option<File>, u64)>,
}

fn fingerprint(mut file: &File) -> u64 {
    let (mut hasher, mut buffer) = (rustc_hash::FxHasher::default(), [0; 2048]);
    if let Ok(length) = file.read_at(&mut buffer[..256], 0) {
        hasher.write(&buffer[..length]);
    } else if file.rewind().is_ok() {
        // SAFETY: the kernel writes no more than the buffer holds.
        while let Ok(length @ 1..) = usize::try_from(unsafe {
            libc::syscall(
                libc::SYS_getdents64,
                file.as_raw_fd(),
                buffer.as_mut_ptr(),
                buffer.len(),
            )
        }) {
            hasher.write(&buffer[..length]);
            buffer.fill(0);
        }
    }
    hasher.finish()
}

impl Watch {
    pub fn add(&mut self, path: PathBuf) {
        let file = open(&path).ok();
        let print = file.as_ref().map_or(0, fingerprint);
        self.watched.push((path, file, print));
    }

    pub fn changed(&self) -> bool {
        self.watched.iter().any(|(path, file, print)| {
            file.as_ref()
                .map_or_else(|| open(path).is_ok(), |file| fingerprint(file) != *print)
        })
    }
}
