//! A probe's pairs, as `probe` and `diagnose` print them.

use fabtop_model::{Nanos, Pair, PortKey, PortRef, Report, Topology, time};
use serde::{Serialize, Serializer};
use std::io::{self, Write};

/// The pairs of a topology's probe. In JSON they are a list, which is written as it is made.
pub struct Pairs<'a> {
    topology: &'a Topology,
    pairs: Vec<&'a Pair>,
}

/// The body of a JSON document: a report's fields, and `pairs` if there was a probe.
#[derive(Serialize)]
pub struct ReportWithPairs<'a> {
    /// What was found.
    #[serde(flatten)]
    pub report: &'a Report,
    /// What was measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairs: Option<Pairs<'a>>,
}

impl<'a> Pairs<'a> {
    /// All pairs, or `None` if the topology was not probed.
    pub fn of(topology: &'a Topology) -> Option<Pairs<'a>> {
        let pairs = topology.probe.as_ref()?.pairs.iter().collect();
        Some(Pairs { topology, pairs })
    }

    /// Keeps the pairs that have an end at such a port.
    pub fn touching(mut self, is_wanted: impl Fn(&PortRef) -> bool) -> Pairs<'a> {
        self.pairs
            .retain(|pair| is_wanted(&pair.from) || is_wanted(&pair.to));
        self
    }

    /// Writes the matrices, and the table of a sweep. They belong below the report.
    pub fn write(&self, everything: bool, out: &mut dyn Write) -> io::Result<()> {
        fabtop_terminal::probe::write(self.topology, &self.pairs, everything, out)
    }
}

impl Serialize for Pairs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.pairs.iter().map(|pair| Row::of(self.topology, pair)))
    }
}

#[derive(Serialize)]
struct Row<'a> {
    from: End<'a>,
    to: End<'a>,
    round: u32,
    #[serde(with = "time")]
    time: Nanos,
    operation: &'static str,
    both_ways: bool,
    size_bytes: u32,
    bandwidth_gbps: Option<f64>,
    latency: Option<LatencyRow>,
    failure: Option<&'static str>,
}

#[derive(Serialize)]
struct End<'a> {
    node: String,
    port: &'a PortKey,
    host: Option<&'a str>,
    device: Option<&'a str>,
}

#[derive(Serialize)]
struct LatencyRow {
    size_bytes: u32,
    min_seconds: f64,
    median_seconds: f64,
    p99_seconds: f64,
    max_seconds: f64,
}

impl<'a> Row<'a> {
    fn of(topology: &'a Topology, pair: &'a Pair) -> Row<'a> {
        Row {
            from: End::of(topology, &pair.from),
            to: End::of(topology, &pair.to),
            round: pair.round,
            time: pair.time,
            operation: pair.operation.name(),
            both_ways: pair.both_ways,
            size_bytes: pair.size,
            bandwidth_gbps: pair.bandwidth.map(|bytes| bytes * 8.0 / 1e9),
            latency: pair.latency.map(|latency| LatencyRow {
                size_bytes: latency.size,
                min_seconds: latency.min,
                median_seconds: latency.median,
                p99_seconds: latency.p99,
                max_seconds: latency.max,
            }),
            failure: pair.failure.map(|failure| failure.name()),
        }
    }
}

impl<'a> End<'a> {
    fn of(topology: &'a Topology, port: &'a PortRef) -> End<'a> {
        let names = topology
            .find(&port.node)
            .and_then(|node| topology[node].host_and_rail());

        End {
            node: port.node.to_string(),
            port: &port.port,
            host: names.map(|(host, _)| host),
            device: names
                .map(|(_, device)| device)
                .filter(|device| !device.is_empty()),
        }
    }
}
