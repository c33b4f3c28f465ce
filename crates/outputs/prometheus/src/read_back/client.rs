//! The two requests of Prometheus's HTTP API that reading back needs.

use super::series::{LabelSet, MILLISECOND, Sample};
use crate::Endpoint;
use fabtop_model::{Nanos, limits};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::io::BufReader;

const MAX_RESPONSE_BYTES: u64 = 256 << 20;

/// Why nothing could be read back. Each message is worded to follow the server's URL.
#[derive(Debug, thiserror::Error)]
pub enum ReadBackError {
    /// No answer came.
    #[error("cannot be reached: {0}; check the URL, and for TLS --prometheus-ca-file")]
    Unreachable(ureq::Error),
    /// The server wants other credentials.
    #[error("refused with status {0}; set FABTOP_PROMETHEUS_TOKEN or FABTOP_PROMETHEUS_BASIC")]
    Refused(u16),
    /// The server answered with another error.
    #[error("answered with status {0}; give the server's base URL, or a shorter span")]
    Failed(u16),
    /// The answer could not be parsed.
    #[error(
        "gave an answer that is too large or not Prometheus's ({0}); give the server's base URL"
    )]
    Malformed(serde_json::Error),
    /// The span holds more than would fit in memory.
    #[error(
        "holds more than {} samples in that span; narrow it with --since and --until",
        limits::SERIES
    )]
    TooManySamples,
    /// No agent stored anything in the span.
    #[error(
        "holds no samples of `fabtop serve` in that span; check --since and --until, or add \
         --mapping for other exporters' counters"
    )]
    Empty,
    /// No counter of a mapping was found.
    #[error(
        "holds no counter of the mapping {mapping} in that span, such as {example}; check --since \
         and --until, and the mapping's metrics, `select` and `node_label`"
    )]
    Unmatched {
        /// The preset or the file.
        mapping: String,
        /// One of the selectors that gave nothing.
        example: String,
    },
    /// A mapping's counters were found, but none could be tied to a port.
    #[error(
        "has no port for the mapping {mapping} in series such as {example}; check the mapping's \
         `interface_label`, `priority_label` and `ignore_interfaces`"
    )]
    Unplaced {
        /// The preset or the file.
        mapping: String,
        /// One of the series.
        example: String,
    },
}

/// A stretch of time in milliseconds since the Unix epoch, which includes its end and not `after`.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// The last millisecond before it.
    pub after: i64,
    /// Its last millisecond.
    pub end: i64,
}

impl Range {
    /// The range that includes both times.
    pub fn between(since: Nanos, until: Nanos) -> Range {
        Range {
            after: since / MILLISECOND - 1,
            end: until / MILLISECOND,
        }
    }
}

#[derive(Deserialize)]
struct Answer<T> {
    data: T,
}

#[derive(Deserialize)]
struct Matrix {
    result: Vec<Series>,
}

/// One series of an answer.
#[derive(Deserialize)]
pub struct Series {
    /// Its labels.
    pub metric: LabelSet,
    /// Each sample's time in seconds, and its value as text.
    values: Vec<(f64, String)>,
}

impl Series {
    /// Its samples within the range, without the NaNs as which some servers give stale markers.
    pub fn samples(&self, range: Range) -> Vec<Sample> {
        let mut samples = Vec::new();

        for (seconds, text) in &self.values {
            let millis = (seconds * 1e3).round() as i64;
            let value = text.parse().unwrap_or(f64::NAN);

            if range.after < millis && millis <= range.end && !value.is_nan() {
                samples.push(Sample { millis, value });
            }
        }

        samples
    }
}

/// The values of a label among the series that fit a selector in about that range.
pub fn label_values(
    endpoint: &Endpoint,
    label: &str,
    selector: &str,
    range: Range,
) -> Result<Vec<String>, ReadBackError> {
    let parameters = [
        ("match[]", selector),
        ("start", &as_seconds(range.after)),
        ("end", &as_seconds(range.end)),
    ];

    let path = format!("api/v1/label/{label}/values");
    get(endpoint, &path, &parameters)
}

/// The raw samples that fit a selector in the range, and perhaps a few from just before it.
pub fn select(
    endpoint: &Endpoint,
    selector: &str,
    range: Range,
) -> Result<Vec<Series>, ReadBackError> {
    let whole_seconds = (range.end - range.after) / 1000 + 1;
    let query = format!("{selector}[{whole_seconds}s]");
    let parameters = [("query", &*query), ("time", &as_seconds(range.end))];

    let matrix: Matrix = get(endpoint, "api/v1/query", &parameters)?;
    Ok(matrix.result)
}

fn as_seconds(millis: i64) -> String {
    format!("{:.3}", millis as f64 / 1e3)
}

fn get<T: DeserializeOwned>(
    endpoint: &Endpoint,
    path: &str,
    parameters: &[(&str, &str)],
) -> Result<T, ReadBackError> {
    let request = endpoint.get(path).query_pairs(parameters.iter().copied());
    let mut response = request.call().map_err(ReadBackError::Unreachable)?;

    match response.status().as_u16() {
        200 => {}
        status @ (401 | 403) => return Err(ReadBackError::Refused(status)),
        status => return Err(ReadBackError::Failed(status)),
    }

    let body = response.body_mut().with_config().limit(MAX_RESPONSE_BYTES);
    let answer: Answer<T> =
        serde_json::from_reader(BufReader::new(body.reader())).map_err(ReadBackError::Malformed)?;

    Ok(answer.data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_markers_and_samples_of_the_range_before_are_left_out() {
        let answer = r#"{"metric": {}, "values": [[1, "5"], [1.5, "6"], [2, "NaN"]]}"#;
        let series: Series = serde_json::from_str(answer).unwrap();
        let range = Range {
            after: 1000,
            end: 2000,
        };

        let expected = Sample {
            millis: 1500,
            value: 6.0,
        };
        assert_eq!(series.samples(range), [expected]);
    }
}
