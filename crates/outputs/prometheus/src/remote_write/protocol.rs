//! The messages of remote write, and how a line of text becomes one.

use prost::Message;

/// The NaN that the specification reserves for "this series has ended".
pub const STALE_MARKER: f64 = f64::from_bits(0x7ff0_0000_0000_0002);

/// One line of the text format.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The metric's name and its labels, without the closing brace.
    pub series: &'a str,
    /// The sample's value.
    pub value: f64,
}

/// The samples in a piece of fabtop's own text, which always has braces and never a timestamp.
pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let samples = text.lines().filter(|line| !line.starts_with('#'));

    samples.filter_map(|line| {
        let (series, value) = line.rsplit_once("} ")?;
        let value = value.parse().ok()?;
        Some(Line { series, value })
    })
}

/// One label. The protocol wants them sorted by name.
#[derive(Message, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    /// Its name.
    #[prost(string, tag = "1")]
    pub name: String,
    /// Its value, with nothing escaped.
    #[prost(string, tag = "2")]
    pub value: String,
}

impl Label {
    fn new(name: &str, value: impl Into<String>) -> Label {
        Label {
            name: name.into(),
            value: value.into(),
        }
    }
}

#[derive(Message)]
struct Sample {
    #[prost(double, tag = "1")]
    value: f64,
    /// Milliseconds since the Unix epoch.
    #[prost(int64, tag = "2")]
    timestamp: i64,
}

/// A series with one sample.
#[derive(Message)]
pub struct TimeSeries {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
}

impl TimeSeries {
    /// The line's sample at a time in milliseconds, with the labels that a scraper would add.
    pub fn new(line: Line, instance: &str, timestamp: i64) -> TimeSeries {
        let mut labels = parse_labels(line.series);
        labels.push(Label::new("job", "fabtop"));
        labels.push(Label::new("instance", instance));
        labels.sort();

        let value = line.value;
        let samples = vec![Sample { value, timestamp }];
        TimeSeries { labels, samples }
    }
}

#[derive(Message)]
struct WriteRequest {
    #[prost(message, repeated, tag = "1")]
    timeseries: Vec<TimeSeries>,
}

/// The body of a request.
pub fn encode(timeseries: Vec<TimeSeries>) -> Vec<u8> {
    let message = WriteRequest { timeseries }.encode_to_vec();

    // Snappy fails only on input of more than 4 GB.
    let compressed = snap::raw::Encoder::new().compress_vec(&message);
    let mut body = compressed.unwrap_or_default();

    // The queue counts a body's length, so the body must not keep the room for the worst case.
    body.shrink_to_fit();
    body
}

/// The labels of a [`Line::series`], with the metric's name as `__name__`.
pub fn parse_labels(series: &str) -> Vec<Label> {
    let (metric, mut rest) = series.split_once('{').unwrap_or((series, ""));
    let mut labels = vec![Label::new("__name__", metric)];

    while let Some((name, quoted)) = rest.split_once("=\"") {
        let mut letters = quoted.chars();
        let value = unescape_to_quote(&mut letters);

        labels.push(Label::new(name.trim_start_matches(','), value));
        rest = letters.as_str();
    }

    labels
}

/// Takes a label's value and its closing quote from `letters`.
fn unescape_to_quote(letters: &mut std::str::Chars) -> String {
    let mut value = String::new();

    while let Some(letter) = letters.next() {
        match letter {
            '"' => break,
            '\\' => value.extend(letters.next()),
            _ => value.push(letter),
        }
    }

    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_unescaped_and_sorted() {
        let text = "# HELP x\nfabtop_up{name=\"a\\\"} b\\\\\",kind=\"x\"} 1.5\n";

        let line = lines(text).next().unwrap();
        let series = TimeSeries::new(line, "node1", 7);

        assert_eq!(line.value, 1.5);
        assert_eq!(
            series.labels,
            [
                Label::new("__name__", "fabtop_up"),
                Label::new("instance", "node1"),
                Label::new("job", "fabtop"),
                Label::new("kind", "x"),
                Label::new("name", "a\"} b\\"),
            ]
        );
    }

    #[test]
    fn a_stale_marker_keeps_its_bits_on_the_wire() {
        let line = Line {
            series: "fabtop_up{",
            value: STALE_MARKER,
        };

        let body = encode(vec![TimeSeries::new(line, "node1", 7)]);

        let message = snap::raw::Decoder::new().decompress_vec(&body).unwrap();
        let request = WriteRequest::decode(&message[..]).unwrap();
        let sample = &request.timeseries[0].samples[0];
        assert_eq!(sample.value.to_bits(), 0x7ff0_0000_0000_0002);
        assert_eq!(sample.timestamp, 7);
    }
}
