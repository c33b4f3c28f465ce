//! Numbers, times and words within a line.

use fabtop_model::{Nanos, time};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// Decimal, or hexadecimal after `0x`.
pub fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => hex(digits),
        None => text.parse::<u64>().ok()?.try_into().ok(),
    }
}

pub fn hex<T: TryFrom<u64>>(digits: &str) -> Option<T> {
    let digits = Some(digits.trim_start_matches('0'))
        .filter(|rest| !digits.is_empty() && rest.len() <= 16)?;
    // No branch depends on a digit, since those of GUIDs cannot be predicted.
    let (value, all) = digits
        .bytes()
        .map(|byte| HEX_DIGITS[usize::from(byte)])
        .fold((0u64, 0), |(value, all), digit| {
            (value << 4 | u64::from(digit), all | digit)
        });
    value.try_into().ok().filter(|_| all < 16)
}

static HEX_DIGITS: [u8; 256] = {
    let (mut table, mut byte) = ([u8::MAX; 256], 0);
    while byte < 128 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

/// As `split_once` with an ASCII character, and several times as quick on the short spans between a line's marks.
#[inline]
pub fn cut(text: &str, mark: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == mark)?;
    Some((&text[..at], &text[at + 1..]))
}

pub fn word_after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_once(label)?.1.split_ascii_whitespace().next()
}

pub fn number_after<T: TryFrom<u64>>(line: &str, label: &str) -> Option<T> {
    number(word_after(line, label)?.trim_end_matches([',', ':', ')']))
}

/// What stands before, between and after the first and the last `quote`. Descriptions may hold quotes themselves.
pub fn quoted(text: &str, quote: char) -> Option<(&str, &str, &str)> {
    let (before, rest) = cut(text, quote as u8)?;
    rest.bytes()
        .rposition(|byte| byte == quote as u8)
        .map(|at| (before, &rest[..at], &rest[at + 1..]))
}

/// A row's cells, trimmed.
pub fn cells(line: &str, separator: u8) -> Vec<std::borrow::Cow<'_, str>> {
    if separator == b' ' {
        return line.split_whitespace().map(Into::into).collect();
    } else if !line.contains('"') {
        return line
            .split(char::from(separator))
            .map(|cell| cell.trim().into())
            .collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    let record = reader
        .records()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    record
        .iter()
        .map(|cell| cell.trim().trim_matches('"').to_owned().into())
        .collect()
}

/// Letters and digits alone, in lower case, so that spellings of a column's name compare equal.
pub fn key(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// A spreadsheet's scientific notation, in which digits are lost.
pub fn is_rounded(cell: &str) -> bool {
    cell.to_ascii_uppercase().contains("E+")
        && cell.replace(',', ".").parse::<f64>().is_ok()
        && count(cell).is_none()
}

/// Scientific notation that shows every digit.
fn spelled_out(cell: &str) -> Option<u64> {
    let (mantissa, exponent) = cell.split_once(['E', 'e'])?;
    let ((first, rest), places) = (
        mantissa.split_once(['.', ',']).unwrap_or((mantissa, "")),
        exponent.parse().ok()?,
    );
    rest.split_at_checked(places)
        .filter(|(_, beyond)| beyond.bytes().all(|digit| digit == b'0'))
        .and_then(|(digits, _)| format!("{first}{digits}").parse().ok())
}

/// A count as a table holds it: perhaps with `.0`, or with its thousands set apart.
pub fn count(cell: &str) -> Option<u64> {
    number(cell).or_else(|| spelled_out(cell)).or_else(|| {
        let whole = [".0", ",0", ".00", ",00"]
            .iter()
            .find_map(|ending| cell.strip_suffix(ending))
            .unwrap_or(cell)
            .trim_start_matches('\'');
        let groups: Vec<&str> = whole
            .split([',', '.', ' ', '\'', '\u{2019}', '_', '\u{a0}', '\u{202f}'])
            .collect();
        let regular = groups.len() == 1
            || (groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3));
        groups.concat().parse().ok().filter(|_| regular)
    })
}

fn unix_time(text: &str) -> Option<Nanos> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let (whole, fraction): (u64, f64) = (
        whole.parse().ok()?,
        format!("0.{fraction}0")
            .parse()
            .ok()
            .filter(|fraction| *fraction < 1.0)?,
    );
    let unit: u64 = [
        (100_000_000_000, 1_000_000_000),
        (100_000_000_000_000, 1_000_000),
        (100_000_000_000_000_000, 1000),
    ]
    .iter()
    .find(|row| whole < row.0)
    .map_or(1, |row| row.1);
    whole
        .checked_mul(unit)?
        .checked_add((fraction * unit as f64).round() as u64)?
        .try_into()
        .ok()
}

/// RFC 3339 and its near spellings, or Unix time in s, ms, µs or ns. A time without a zone is UTC.
pub fn parse_time(text: &str) -> Result<Nanos, String> {
    let text = text.trim();
    if let Some(time) = unix_time(text) {
        return Ok(time);
    }
    let plain = text
        .replace(" UTC", "")
        .replace(" GMT", "")
        .replace(" +", "+")
        .replace(" -", "-");
    let civil = |format: &str| {
        let clocks = ["%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M"];
        clocks.iter().find_map(|clock| {
            DateTime::strptime(
                format!("{format} {clock}"),
                plain.replace(['/', '.'], "/").replacen(", ", " ", 1),
            )
            .ok()
        })
    };
    let by_day = match (civil("%d/%m/%Y"), civil("%m/%d/%Y")) {
        (Some(a), Some(b)) if a != b => {
            return Err(format!(
                "\"{text}\" could have the day or the month first; write times as 2026-12-21T09:00:00Z"
            ));
        }
        (a, b) => a.or(b),
    };
    let unzoned = || {
        plain
            .replace('/', "-")
            .parse()
            .ok()
            .or(by_day)
            .or_else(|| civil("%d %b %Y"))
            .or_else(|| civil("%b %d %Y"))
    };
    let instant = plain
        .parse()
        .ok()
        .or_else(|| {
            jiff::fmt::rfc2822::parse(text)
                .ok()
                .map(|zoned| zoned.timestamp())
        })
        .or_else(|| TimeZone::UTC.to_timestamp(unzoned()?).ok());
    instant.and_then(time::from_timestamp).ok_or_else(|| {
        format!("\"{text}\" is not a time such as 2026-12-21T09:00:00Z or 1797843600")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        let spellings = "2026-12-21T09:00:00Z|2026-12-21 10:00:00+01:00|2026-12-21 09:00:00 UTC +0000|2026/12/21 09:00:00|21.12.2026 09:00:00|12/21/2026 9:00:00 AM|1797843600|1797843600.0|1797843600000|1797843600000000|1797843600000000000";
        spellings
            .split('|')
            .for_each(|text| assert_eq!(parse_time(text), Ok(1_797_843_600_000_000_000), "{text}"));
        assert!(
            parse_time("01/02/2026 09:00:00")
                .unwrap_err()
                .contains("day or the month")
        );
    }

    #[test]
    fn counts_are_exact_or_refused() {
        assert_eq!(
            [
                "1,234,567",
                "1 234 567",
                "1234567.0",
                "0x12d687",
                "1.234567E+06"
            ]
            .map(count),
            [Some(1_234_567); 5]
        );
        assert_eq!(["1.5", "1.2E+14", "-1", "12,34"].map(count), [None; 4]);
    }
}
