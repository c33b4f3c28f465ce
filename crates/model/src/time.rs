//! Instants, as nanoseconds since the Unix epoch.

use jiff::Timestamp;

pub type Nanos = i64;
pub const SECOND: Nanos = 1_000_000_000;

pub fn now() -> Nanos {
    from_timestamp(Timestamp::now()).unwrap_or(0)
}

pub fn from_timestamp(timestamp: Timestamp) -> Option<Nanos> {
    timestamp.as_nanosecond().try_into().ok()
}

pub fn seconds(from: Nanos, to: Nanos) -> f64 {
    to.saturating_sub(from) as f64 / 1e9
}

pub fn rfc3339(time: Nanos) -> String {
    Timestamp::from_nanosecond(time.into()).unwrap_or_default().to_string()
}

/// To the second, for people.
pub fn brief(time: Nanos) -> String {
    rfc3339(time.div_euclid(SECOND).saturating_mul(SECOND))
}

pub fn serialize<S: serde::Serializer>(time: &Nanos, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&rfc3339(*time))
}

/// `4ns`, `1.5s`, `10m`, `7d` and so on, in seconds. A bare number is seconds.
pub fn parse_seconds(text: &str) -> Result<f64, String> {
    let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
    let scale = match unit {
        "ps" => 1e-12,
        "ns" => 1e-9,
        "us" | "µs" => 1e-6,
        "ms" => 1e-3,
        "s" | "" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        "d" => 86400.0,
        _ => f64::NAN,
    };
    let seconds = number.trim().parse().map_or(f64::NAN, |number: f64| number * scale);
    match seconds > 0.0 && seconds < 1e9 {
        true => Ok(seconds),
        false => Err("expected a positive number and a unit (ns, us, ms, s, m, h or d), such as 5s".into()),
    }
}
