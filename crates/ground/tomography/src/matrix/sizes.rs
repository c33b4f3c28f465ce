//! A sweep of sizes, over all pairs.

use super::{Quantity, Spread};
use fabtop_model::Pair;
use std::collections::BTreeMap;

/// What all pairs measured with messages of one size.
#[derive(Clone, Debug, PartialEq)]
pub struct SizeSummary {
    /// The bytes in each message.
    pub size: u32,
    /// Bytes a second.
    pub bandwidth: Option<Spread>,
    /// The pairs' median seconds.
    pub latency: Option<Spread>,
    /// The pairs' 99th percentiles.
    pub latency_p99: Option<Spread>,
    /// How many measurements failed.
    pub failures: usize,
}

#[derive(Default)]
struct Values {
    bandwidths: Vec<f64>,
    medians: Vec<f64>,
    tails: Vec<f64>,
    failures: usize,
}

/// Latency counts at the size of its own messages, which may not be that of the pair.
pub(super) fn summaries(pairs: &[&Pair]) -> Vec<SizeSummary> {
    let mut by_size: BTreeMap<u32, Values> = BTreeMap::new();

    for pair in pairs {
        if pair.failure.is_some() {
            by_size.entry(pair.size).or_default().failures += 1;
            continue;
        }

        if let Some(bandwidth) = Quantity::Bandwidth.value(pair) {
            by_size
                .entry(pair.size)
                .or_default()
                .bandwidths
                .push(bandwidth);
        }
        if let Some(latency) = pair.latency {
            let values = by_size.entry(latency.size).or_default();
            values.medians.push(latency.median);
            values.tails.push(latency.p99);
        }
    }

    let mut summaries = Vec::new();
    for (size, values) in by_size {
        summaries.push(SizeSummary {
            size,
            bandwidth: Quantity::Bandwidth.spread(values.bandwidths),
            latency: Quantity::Latency.spread(values.medians),
            latency_p99: Quantity::Latency.spread(values.tails),
            failures: values.failures,
        });
    }

    summaries
}
