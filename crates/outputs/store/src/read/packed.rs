//! A series in memory, about as small as it is on disk and far quicker to step through.

const WORD_BYTES: usize = size_of::<u64>();

/// Values that are kept as their differences, each in as few bytes as the widest needs.
pub struct PackedSeries {
    /// The value that comes next.
    value: u64,
    /// The smallest difference, which is taken off all of them.
    min_step: u64,
    /// How many bytes a difference takes.
    width: usize,
    /// The differences, and then padding that lets each be loaded as a whole word.
    bytes: Box<[u8]>,
    /// Where the next difference begins.
    cursor: usize,
}

impl PackedSeries {
    /// Packs the values. Differences wrap, so any 64 bits come back exactly.
    pub fn new(values: &[i64]) -> PackedSeries {
        let steps = || values.windows(2).map(|pair| pair[1].wrapping_sub(pair[0]));
        let min_step = steps().min().unwrap_or(0);
        let max_step = steps().max().unwrap_or(0);

        let bits = u64::BITS - max_step.abs_diff(min_step).leading_zeros();
        let width = bits.div_ceil(u8::BITS) as usize;

        // Each word's unused high bytes are overwritten by the next.
        let mut bytes = vec![0; width * values.len() + WORD_BYTES];
        for (index, step) in steps().enumerate() {
            let word = step.abs_diff(min_step).to_le_bytes();
            bytes[index * width..][..WORD_BYTES].copy_from_slice(&word);
        }

        PackedSeries {
            value: values.first().map_or(0, |first| first.cast_unsigned()),
            min_step: min_step.cast_unsigned(),
            width,
            bytes: bytes.into(),
            cursor: 0,
        }
    }

    /// Returns the next value. It must be called no more often than there were values.
    #[inline]
    pub fn next_value(&mut self) -> u64 {
        let word = self.bytes[self.cursor..].first_chunk().copied();
        let word = u64::from_le_bytes(word.unwrap_or_default());
        let unused_bits = u8::BITS * (WORD_BYTES - self.width) as u32;
        let step = word & u64::MAX.unbounded_shr(unused_bits);

        let value = self.value;
        self.value = value.wrapping_add(self.min_step).wrapping_add(step);
        self.cursor += self.width;
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn any_values_come_back_exactly(seeds: Vec<i64>, shift in 0..64) {
            let values: Vec<i64> = seeds.iter().map(|seed| seed >> shift).collect();

            let mut packed = PackedSeries::new(&values);

            for value in values {
                prop_assert_eq!(packed.next_value().cast_signed(), value);
            }
        }
    }

    #[test]
    fn a_steady_rise_takes_no_bytes_for_its_steps() {
        let values: Vec<i64> = (0..1000).map(|step| 5 + 72 * step).collect();

        assert_eq!(PackedSeries::new(&values).bytes.len(), WORD_BYTES);
    }
}
