//! Bit fields in network byte order.

use std::ops::Range;

/// A big-endian bit field, placed as the specification's tables place it.
///
/// It must lie within eight consecutive bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// How many bits come before it.
    pub offset: u16,
    /// Its length in bits, from 1 to 64.
    pub bits: u8,
}

impl Field {
    /// The field of `bits` bits that starts `offset` bits in.
    pub const fn new(offset: u16, bits: u8) -> Field {
        Field { offset, bits }
    }

    /// Reads the field. It is zero if `bytes` end before it does.
    #[inline]
    pub fn get(self, bytes: &[u8]) -> u64 {
        let Some(bytes) = bytes.get(self.byte_range()) else {
            return 0;
        };

        (big_endian(bytes) >> self.trailing_bits()) & self.max_value()
    }

    /// Writes the low bits of `value` to the field, which must lie within `bytes`.
    #[inline]
    pub fn set(self, bytes: &mut [u8], value: u64) {
        let bytes = &mut bytes[self.byte_range()];
        let mask = self.max_value() << self.trailing_bits();

        let kept = big_endian(bytes) & !mask;
        let written = (value << self.trailing_bits()) & mask;

        let word = (kept | written).to_be_bytes();
        bytes.copy_from_slice(&word[word.len() - bytes.len()..]);
    }

    /// The value with every bit set.
    #[inline]
    pub fn max_value(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    #[inline]
    fn end(self) -> usize {
        usize::from(self.offset) + usize::from(self.bits)
    }

    #[inline]
    fn byte_range(self) -> Range<usize> {
        usize::from(self.offset) / 8..self.end().div_ceil(8)
    }

    /// How many bits of the field's last byte come after it.
    #[inline]
    fn trailing_bits(self) -> usize {
        self.end().next_multiple_of(8) - self.end()
    }
}

#[inline]
fn big_endian(bytes: &[u8]) -> u64 {
    let mut value = 0;
    for &byte in bytes {
        value = (value << 8) | u64::from(byte);
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_may_straddle_bytes() {
        assert_eq!(Field::new(4, 8).get(&[0xab, 0xcd]), 0xbc);
    }

    #[test]
    fn a_field_past_the_end_reads_as_zero() {
        assert_eq!(Field::new(8, 16).get(&[0xff, 0xff]), 0);
    }

    #[test]
    fn writing_leaves_the_neighbouring_bits_alone() {
        let mut bytes = [0xff; 3];

        Field::new(6, 4).set(&mut bytes, 0xf0);

        assert_eq!(bytes, [0xfc, 0x3f, 0xff]);
    }

    #[test]
    fn all_64_bits_come_back() {
        let field = Field::new(8, 64);
        let mut bytes = [0; 10];

        field.set(&mut bytes, 0xfedc_ba98_7654_3210);

        assert_eq!(field.get(&bytes), 0xfedc_ba98_7654_3210);
    }
}
