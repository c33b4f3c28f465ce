//! Numbers as OpenSM reads them.

use std::ops::RangeInclusive;

/// Reads a number as C does: `0x` makes it hexadecimal, and a leading zero octal.
pub fn parse(text: &str) -> Option<u64> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return u64::from_str_radix(digits, 16).ok();
    }

    let radix = if text.starts_with('0') { 8 } else { 10 };
    u64::from_str_radix(text, radix).ok()
}

/// Reads a number within a range. The error says what is expected.
pub fn within<T: TryFrom<u64>>(text: &str, range: RangeInclusive<u64>) -> Result<T, String> {
    let number = parse(text).filter(|number| range.contains(number));

    number
        .and_then(|number| T::try_from(number).ok())
        .ok_or_else(|| format!("a number from {} to {}", range.start(), range.end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_chooses_the_radix() {
        let numbers = ["18", "0x12", "022", "0", "08", "12 "].map(parse);

        assert_eq!(numbers, [Some(18), Some(18), Some(18), Some(0), None, None]);
    }
}
