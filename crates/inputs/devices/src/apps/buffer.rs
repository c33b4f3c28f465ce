//! Copying parts of a segment, and picking fields out of the copy.

use super::error::SegmentError;
use std::fs::File;
use std::os::unix::fs::FileExt;

/// A buffer starts at a multiple of this, so that the kernel copies each 64-bit slot whole.
const ALIGNMENT: usize = 256;

/// Aligned memory that is used again for every read, and so soon stops allocating.
#[derive(Default)]
pub struct Buffer {
    storage: Vec<u8>,
}

impl Buffer {
    /// Copies `length` bytes of the file, from `offset` on.
    pub fn read(
        &mut self,
        file: &File,
        offset: usize,
        length: usize,
    ) -> Result<&[u8], SegmentError> {
        if self.storage.len() < length + ALIGNMENT {
            self.storage.resize(length + ALIGNMENT, 0);
        }

        let address = self.storage.as_ptr().addr();
        let padding = address.next_multiple_of(ALIGNMENT) - address;
        let bytes = &mut self.storage[padding..][..length];

        read_exactly(file, offset, bytes)?;
        Ok(bytes)
    }
}

/// Fills `bytes` from the file, from `offset` on.
pub fn read_exactly(file: &File, offset: usize, bytes: &mut [u8]) -> Result<(), SegmentError> {
    file.read_exact_at(bytes, offset as u64)
        .map_err(SegmentError::Read)
}

/// The `u32` at an offset, or 0 past the end.
pub fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    field(bytes, offset).map_or(0, u32::from_ne_bytes)
}

/// The `u64` at an offset, or 0 past the end.
pub fn u64_at(bytes: &[u8], offset: usize) -> u64 {
    field(bytes, offset).map_or(0, u64::from_ne_bytes)
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// The text of a field, up to its first NUL if it has one.
pub fn text(field: &[u8]) -> String {
    let nul = field.iter().position(|&byte| byte == 0);
    let length = nul.unwrap_or(field.len());

    String::from_utf8_lossy(&field[..length]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_aligned() {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(b"abcdef", 0).unwrap();
        let mut buffer = Buffer::default();

        let bytes = buffer.read(&file, 2, 3).unwrap();

        assert_eq!(bytes, b"cde");
        assert_eq!(bytes.as_ptr().addr() % ALIGNMENT, 0);
    }

    #[test]
    fn a_number_past_the_end_is_zero() {
        assert_eq!(u32_at(&[0xff; 6], 2), u32::MAX);
        assert_eq!(u32_at(&[0xff; 6], 3), 0);
        assert_eq!(u64_at(&[0xff; 6], 99), 0);
    }

    #[test]
    fn text_ends_at_a_nul_or_with_its_field() {
        assert_eq!(text(b"ab\0cd"), "ab");
        assert_eq!(text(b"abcd"), "abcd");
    }
}
