//! Numbers as tools print them, and as spreadsheets save them.

/// The hexadecimal digits of a GUID in full, which are the most that fit in 64 bits.
pub const GUID_DIGITS: usize = 16;

/// The ways in which locales set thousands apart.
const THOUSANDS_MARKS: [char; 8] = [',', '.', ' ', '\'', '\u{2019}', '_', '\u{a0}', '\u{202f}'];

/// The value of each byte as a hexadecimal digit, or all ones if it is none.
static HEX_DIGITS: [u8; 256] = {
    let mut table = [u8::MAX; 256];
    let mut byte = 0;

    while byte < table.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }

    table
};

/// Reads a decimal number, or a hexadecimal one after `0x`.
pub fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    match strip_0x(text) {
        Some(digits) => hex(digits),
        None => text.parse::<u64>().ok()?.try_into().ok(),
    }
}

/// What follows `0x` or `0X`.
#[inline]
pub fn strip_0x(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// Reads hexadecimal digits that have no `0x`.
pub fn hex<T: TryFrom<u64>>(digits: &str) -> Option<T> {
    let significant = digits.trim_start_matches('0');
    if digits.is_empty() || significant.len() > GUID_DIGITS {
        return None;
    }

    // No branch depends on a digit, since the processor cannot predict those of a GUID.
    let mut value = 0u64;
    let mut bits_seen = 0;
    for byte in significant.bytes() {
        let digit = HEX_DIGITS[usize::from(byte)];
        value = value << 4 | u64::from(digit);
        bits_seen |= digit;
    }

    if bits_seen > 0xf {
        return None;
    }
    value.try_into().ok()
}

/// Reads a count as a table holds it, but only if every digit of it is there.
pub fn exact_count(cell: &str) -> Option<u64> {
    number(cell)
        .or_else(|| scientific_count(cell))
        .or_else(|| grouped_count(cell))
}

/// Reads scientific notation that shows every digit, such as `1.234567E+06`.
fn scientific_count(cell: &str) -> Option<u64> {
    let (mantissa, exponent) = cell.split_once(['E', 'e'])?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (shifted, remainder) = fraction.split_at_checked(exponent.parse().ok()?)?;

    if remainder.bytes().any(|digit| digit != b'0') {
        return None;
    }
    format!("{whole}{shifted}").parse().ok()
}

/// Reads a count that ends in `.0`, or has its thousands set apart.
fn grouped_count(cell: &str) -> Option<u64> {
    let zero_fractions = [".0", ",0", ".00", ",00"];
    let whole = zero_fractions
        .iter()
        .find_map(|fraction| cell.strip_suffix(fraction))
        .unwrap_or(cell);

    // A leading apostrophe makes a spreadsheet keep a number as text.
    let whole = whole.trim_start_matches('\'');
    let groups: Vec<&str> = whole.split(THOUSANDS_MARKS).collect();

    let (first, others) = groups.split_first()?;
    let is_in_thousands = first.len() <= 3 && others.iter().all(|group| group.len() == 3);
    if !others.is_empty() && !is_in_thousands {
        return None;
    }
    groups.concat().parse().ok()
}

/// Reads a finite number with a decimal point or a decimal comma, such as `1,5E-12`.
pub fn decimal(cell: &str) -> Option<f64> {
    let value: f64 = match cell.parse() {
        Ok(value) => value,
        Err(_) => {
            let plain = cell.replace(',', ".").replace('\u{2212}', "-");
            plain.trim_start_matches('\'').parse().ok()?
        }
    };

    value.is_finite().then_some(value)
}

/// Whether the cell is in a spreadsheet's scientific notation, and has lost digits to it.
pub fn is_rounded(cell: &str) -> bool {
    let is_scientific = cell.contains('+') && cell.to_ascii_uppercase().contains("E+");

    is_scientific && decimal(cell).is_some() && exact_count(cell).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_count_agree() {
        for cell in [
            "1,234,567",
            "1 234 567",
            "1234567.0",
            "0x12d687",
            "1.234567E+06",
        ] {
            assert_eq!(exact_count(cell), Some(1_234_567), "{cell}");
        }
    }

    #[test]
    fn a_count_that_is_not_exact_is_refused() {
        for cell in ["1.5", "1.2E+14", "-1", "12,34"] {
            assert_eq!(exact_count(cell), None, "{cell}");
        }
    }

    #[test]
    fn hexadecimal_may_be_padded_but_must_fit() {
        assert_eq!(hex::<u8>("000000000000000000ff"), Some(255));
        assert_eq!(hex::<u8>("100"), None);
        assert_eq!(hex::<u64>("10000000000000000"), None);
        assert_eq!(hex::<u64>("12g4"), None);
        assert_eq!(hex::<u64>(""), None);
    }

    #[test]
    fn a_decimal_may_have_a_comma_but_must_be_finite() {
        assert_eq!(decimal("1,5E-12"), Some(1.5e-12));
        assert_eq!(decimal("inf"), None);
    }
}
