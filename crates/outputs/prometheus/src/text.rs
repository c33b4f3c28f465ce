//! Writing Prometheus's text format.

use fabtop_model::text::printable;
use std::fmt::{self, Display, Write};

/// What the name of every metric starts with.
pub(crate) const PREFIX: &str = "fabtop_";

/// Numbers outside this range are written with an exponent, in place of a long run of zeros.
const PLAIN_MAGNITUDES: std::ops::Range<f64> = 1e-9..1e21;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum MetricType {
    Counter,
    Gauge,
    Histogram,
}

/// A metric's name, type and help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Family {
    /// Its name, without `fabtop_`.
    pub name: &'static str,
    help: &'static str,
    metric_type: MetricType,
}

impl Family {
    /// A metric that only rises. Its name should end with `_total`.
    pub const fn counter(name: &'static str, help: &'static str) -> Family {
        Family::new(name, help, MetricType::Counter)
    }

    /// A metric that goes up and down.
    pub const fn gauge(name: &'static str, help: &'static str) -> Family {
        Family::new(name, help, MetricType::Gauge)
    }

    pub(crate) const fn histogram(name: &'static str, help: &'static str) -> Family {
        Family::new(name, help, MetricType::Histogram)
    }

    const fn new(name: &'static str, help: &'static str, metric_type: MetricType) -> Family {
        Family {
            name,
            help,
            metric_type,
        }
    }

    /// The two comment lines that come before its samples.
    pub(crate) fn heading(self) -> String {
        let Family { name, help, .. } = self;
        let metric_type = match self.metric_type {
            MetricType::Counter => "counter",
            MetricType::Gauge => "gauge",
            MetricType::Histogram => "histogram",
        };

        format!("# HELP {PREFIX}{name} {help}\n# TYPE {PREFIX}{name} {metric_type}\n")
    }
}

/// The labels of one series, as they stand between its braces.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Labels(String);

impl Labels {
    /// One label.
    pub fn of(name: &str, value: impl Display) -> Labels {
        Labels::default().with(name, value)
    }

    /// Adds a label. An empty value is left out, since to Prometheus that is the same.
    pub fn with(mut self, name: &str, value: impl Display) -> Labels {
        let value = value.to_string();
        if value.is_empty() {
            return self;
        }

        if !self.0.is_empty() {
            self.0.push(',');
        }

        let escaped = printable(&value).replace('\\', "\\\\").replace('"', "\\\"");
        let _ = write!(self.0, "{name}=\"{escaped}\"");
        self
    }

    /// Adds a label if its value is known.
    pub fn with_optional(self, name: &str, value: Option<impl Display>) -> Labels {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// A floating-point value as the format spells it.
pub(crate) struct Float(pub f64);

impl Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Float(value) = *self;

        if value == f64::INFINITY {
            f.write_str("+Inf")
        } else if value == f64::NEG_INFINITY {
            f.write_str("-Inf")
        } else if value == 0.0 || PLAIN_MAGNITUDES.contains(&value.abs()) {
            write!(f, "{value}")
        } else {
            write!(f, "{value:e}")
        }
    }
}

/// Metrics as text. All samples of a family must follow its heading without a break.
#[derive(Debug, Default)]
pub struct Text(String);

impl Text {
    /// Begins a family.
    pub fn heading(&mut self, family: Family) {
        self.0.push_str(&family.heading());
    }

    /// Adds a sample to the family that was last begun.
    pub fn sample(&mut self, family: Family, labels: &Labels, value: impl Display) {
        let _ = writeln!(self.0, "{PREFIX}{}{{{}}} {value}", family.name, labels.0);
    }

    /// Writes a family that has one sample and no labels.
    pub fn single(&mut self, family: Family, value: impl Display) {
        self.heading(family);
        self.sample(family, &Labels::default(), value);
    }

    /// All that was written.
    pub fn into_string(self) -> String {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_backslashes_and_newlines_cannot_end_a_label() {
        let labels = Labels::of("name", "a\"b\\c\nd");

        assert_eq!(labels.as_str(), "name=\"a\\\"b\\\\c\u{fffd}d\"");
    }

    #[test]
    fn empty_and_unknown_labels_are_left_out() {
        let labels = Labels::of("host", "")
            .with("pid", 7)
            .with_optional("rank", None::<u32>)
            .with_optional("job_id", Some("12"));

        assert_eq!(labels.as_str(), "pid=\"7\",job_id=\"12\"");
    }

    #[test]
    fn floats_are_short_and_spelt_as_prometheus_spells_them() {
        let values = [0.0, -41.5, 1.5e-254, f64::INFINITY, f64::NAN];

        assert_eq!(
            values.map(|value| Float(value).to_string()),
            ["0", "-41.5", "1.5e-254", "+Inf", "NaN"]
        );
    }

    #[test]
    fn a_family_states_its_help_and_type() {
        let mut text = Text::default();

        text.single(Family::counter("reads_total", "Reads."), 3);

        assert_eq!(
            text.into_string(),
            "# HELP fabtop_reads_total Reads.\n\
             # TYPE fabtop_reads_total counter\n\
             fabtop_reads_total{} 3\n"
        );
    }
}
