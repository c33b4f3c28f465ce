//! Times as tools, people and spreadsheets write them.

use fabtop_model::Nanos;
use fabtop_model::time::{self, SECOND};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// Unix time of this many units lies after the year 5000, so the unit must be a smaller one.
const MAX_UNIX_SECONDS: u64 = 100_000_000_000;

const CLOCK_FORMATS: [&str; 3] = ["%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M"];

/// Text that gives no one time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    /// It is a date either way round, such as `01/02/2026`.
    #[error("\"{0}\" could have the day or the month first; write times as 2026-12-21T09:00:00Z")]
    Ambiguous(String),
    /// It is in no known form.
    #[error("\"{0}\" is not a time such as 2026-12-21T09:00:00Z or 1797843600")]
    Unknown(String),
}

/// Reads RFC 3339 and its near spellings, or Unix time in s, ms, µs or ns.
///
/// A time without a zone is UTC.
pub fn parse_time(text: &str) -> Result<Nanos, TimeError> {
    let text = text.trim();
    if let Some(time) = unix_time(text) {
        return Ok(time);
    }

    let plain = text
        .replace(" UTC", "")
        .replace(" GMT", "")
        .replace(" +", "+")
        .replace(" -", "-");

    let day_first = civil_time(&plain, "%d/%m/%Y");
    let month_first = civil_time(&plain, "%m/%d/%Y");
    if day_first.is_some() && month_first.is_some() && day_first != month_first {
        return Err(TimeError::Ambiguous(text.into()));
    }

    let timestamp = plain.parse().ok().or_else(|| mail_time(text)).or_else(|| {
        let unzoned = day_first.or(month_first).or_else(|| unzoned_time(&plain))?;
        TimeZone::UTC.to_timestamp(unzoned).ok()
    });

    timestamp
        .and_then(time::from_timestamp)
        .ok_or_else(|| TimeError::Unknown(text.into()))
}

fn unix_time(text: &str) -> Option<Nanos> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let whole: u64 = whole.parse().ok()?;
    let fraction: f64 = format!("0.{fraction}0").parse().ok()?;
    if fraction >= 1.0 {
        return None;
    }

    let unit = nanos_in_unit(whole);
    let fraction = (fraction * unit as f64).round() as u64;
    let nanos = whole.checked_mul(unit)?.checked_add(fraction)?;
    nanos.try_into().ok()
}

/// Tells the unit of a Unix time by its size.
fn nanos_in_unit(mut whole: u64) -> u64 {
    let mut unit = SECOND as u64;

    while whole >= MAX_UNIX_SECONDS && unit > 1 {
        whole /= 1000;
        unit /= 1000;
    }

    unit
}

fn mail_time(text: &str) -> Option<Timestamp> {
    let zoned = jiff::fmt::rfc2822::parse(text).ok()?;
    Some(zoned.timestamp())
}

/// Reads a date that has its year first, or its month by name.
fn unzoned_time(text: &str) -> Option<DateTime> {
    let year_first = text.replace('/', "-").parse().ok();

    year_first
        .or_else(|| civil_time(text, "%d %b %Y"))
        .or_else(|| civil_time(text, "%b %d %Y"))
}

/// Reads a date in this format, followed by a time of day.
fn civil_time(text: &str, date_format: &str) -> Option<DateTime> {
    let text = text.replace('.', "/").replacen(", ", " ", 1);

    CLOCK_FORMATS.iter().find_map(|clock_format| {
        DateTime::strptime(format!("{date_format} {clock_format}"), &text).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        let spellings = [
            "2026-12-21T09:00:00Z",
            "2026-12-21 10:00:00+01:00",
            "2026-12-21 09:00:00 UTC +0000",
            "2026/12/21 09:00:00",
            "21.12.2026 09:00:00",
            "12/21/2026 9:00:00 AM",
            "1797843600",
            "1797843600.0",
            "1797843600000",
            "1797843600000000",
            "1797843600000000000",
        ];

        for text in spellings {
            assert_eq!(parse_time(text), Ok(1_797_843_600 * SECOND), "{text}");
        }
    }

    #[test]
    fn a_date_that_reads_both_ways_is_refused() {
        let error = parse_time("01/02/2026 09:00:00").unwrap_err();

        assert!(matches!(error, TimeError::Ambiguous(_)));
        assert!(error.to_string().contains("day or the month"));
    }
}
