//! A series as Prometheus stored it.

use crate::text::PREFIX;
use fabtop_model::{Nanos, time};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::str::FromStr;

/// The unit of Prometheus's times.
pub const MILLISECOND: Nanos = time::SECOND / 1000;

/// The labels of a series, with its metric's name as `__name__`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct LabelSet(pub BTreeMap<String, String>);

impl LabelSet {
    /// A label's value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A label's value, or the empty text that Prometheus takes a missing label for.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or("")
    }

    /// A label's value as a number.
    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// The metric's name, without `fabtop_`.
    pub fn metric(&self) -> &str {
        self.text("__name__").strip_prefix(PREFIX).unwrap_or("")
    }
}

/// One value of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<T = f64> {
    /// The time of its scrape, in milliseconds since the Unix epoch.
    pub millis: i64,
    /// The value.
    pub value: T,
}

/// Each series of one agent, with its samples in the order of time.
pub type Stored = BTreeMap<LabelSet, Vec<Sample>>;

/// The value in the scrape at this time, among samples that are in the order of time.
pub fn value_at<T: Copy>(samples: &[Sample<T>], millis: i64) -> Option<T> {
    let found = samples.binary_search_by_key(&millis, |sample| sample.millis);
    Some(samples[found.ok()?].value)
}
