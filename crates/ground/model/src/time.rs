//! Instants, as nanoseconds since the Unix epoch, and spans between them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// An instant in nanoseconds since the Unix epoch, or the difference of two.
pub type Nanos = i64;

/// One second.
pub const SECOND: Nanos = 1_000_000_000;

/// The time between two instants. In JSON both are RFC 3339 text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// When it began.
    #[serde(with = "self")]
    pub start: Nanos,
    /// When it ended.
    #[serde(with = "self")]
    pub end: Nanos,
}

impl Span {
    /// How long it lasted.
    pub fn seconds(&self) -> f64 {
        seconds(self.start, self.end)
    }

    /// Both ends for a sentence, as in "from START to END".
    pub fn in_words(&self) -> String {
        format!("from {} to {}", brief(self.start), brief(self.end))
    }
}

/// Text that is not a length of time.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("expected a positive number and a unit (ns, us, ms, s, m, h or d), such as 5s")]
pub struct InvalidDuration;

/// The time on this host's clock.
pub fn now() -> Nanos {
    from_timestamp(Timestamp::now()).unwrap_or(0)
}

/// Returns `None` for an instant outside the years 1678 to 2262.
pub fn from_timestamp(timestamp: Timestamp) -> Option<Nanos> {
    timestamp.as_nanosecond().try_into().ok()
}

/// The seconds from one instant to another.
#[inline]
pub fn seconds(from: Nanos, to: Nanos) -> f64 {
    to.saturating_sub(from) as f64 / 1e9
}

/// The instant in UTC and to the nanosecond, for programs.
pub fn rfc3339(time: Nanos) -> String {
    let timestamp = Timestamp::from_nanosecond(time.into()).unwrap_or_default();
    timestamp.to_string()
}

/// The instant in UTC and to the second, for people.
pub fn brief(time: Nanos) -> String {
    let whole_seconds = time.div_euclid(SECOND);
    rfc3339(whole_seconds.saturating_mul(SECOND))
}

/// Reads `4ns`, `1.5s`, `10m`, `7d` and so on as seconds. A bare number is seconds.
pub fn parse_seconds(text: &str) -> Result<f64, InvalidDuration> {
    let text = text.trim();
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);

    let number: f64 = number.trim().parse().map_err(|_| InvalidDuration)?;
    let seconds_in_unit = match unit {
        "ps" => 1e-12,
        "ns" => 1e-9,
        "us" | "µs" => 1e-6,
        "ms" => 1e-3,
        "s" | "" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        "d" => 86400.0,
        _ => return Err(InvalidDuration),
    };

    let seconds = number * seconds_in_unit;
    if seconds > 0.0 && seconds < 1e9 {
        Ok(seconds)
    } else {
        Err(InvalidDuration)
    }
}

/// Writes an instant as RFC 3339 text, for `#[serde(with = "time")]`.
pub fn serialize<S: serde::Serializer>(time: &Nanos, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&rfc3339(*time))
}

/// Reads an instant from RFC 3339 text, for `#[serde(with = "time")]`.
pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Nanos, D::Error> {
    use serde::de::Error;

    let text = String::deserialize(deserializer)?;
    let timestamp = text.parse().map_err(Error::custom)?;
    from_timestamp(timestamp).ok_or_else(|| Error::custom("the time is out of range"))
}

/// An instant that may be unknown, as RFC 3339 text or null.
pub mod optional {
    use super::Nanos;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Text(#[serde(with = "super")] Nanos);

    /// Writes the instant, for `#[serde(with = "time::optional")]`.
    pub fn serialize<S: Serializer>(time: &Option<Nanos>, to: S) -> Result<S::Ok, S::Error> {
        time.map(Text).serialize(to)
    }

    /// Reads the instant, for `#[serde(with = "time::optional")]`.
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Nanos>, D::Error> {
        let text = Option::<Text>::deserialize(from)?;
        Ok(text.map(|text| text.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_with_their_units() {
        assert_eq!(parse_seconds("1.5"), Ok(1.5));
        assert_eq!(parse_seconds(" 10 m"), Ok(600.0));
        assert_eq!(parse_seconds("4ns"), Ok(4e-9));
    }

    #[test]
    fn a_duration_must_be_positive_and_have_a_known_unit() {
        for text in ["", "0s", "-1s", "5 fortnights", "NaN", "inf"] {
            assert_eq!(parse_seconds(text), Err(InvalidDuration), "{text}");
        }
    }

    #[test]
    fn a_span_goes_through_json_to_the_nanosecond() {
        let span = Span {
            start: 1,
            end: 1_798_220_134_664_262_752,
        };

        let json = serde_json::to_string(&span).unwrap();

        assert!(json.contains("1970-01-01T00:00:00.000000001Z"));
        assert_eq!(serde_json::from_str::<Span>(&json).unwrap(), span);
    }
}
