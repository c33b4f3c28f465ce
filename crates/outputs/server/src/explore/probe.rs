//! What a probe measured: its matrices, and its pairs.

use super::things::ThingLink;
use fabtop_model::text::printable;
use fabtop_model::{AbsentRank, Pair, PairFailure, PortRef, Topology};
use fabtop_tomography::matrix::{Axes, Layer, Matrix, matrices};
use serde::Serialize;
use std::collections::HashMap;
use utoipa::ToSchema;

const GBPS_PER_BYTE_A_SECOND: f64 = 8.0 / 1e9;
const MICROSECONDS_PER_SECOND: f64 = 1e6;

/// The last probe. Without one, it has no pairs and no matrices.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct ProbeDocument {
    /// How many measurements it made.
    pub pair_count: usize,
    /// The ranks that took no part or left early, in words.
    pub absent: Vec<String>,
    /// One for each operation.
    pub matrices: Vec<ProbeMatrix>,
}

/// All that was measured with one operation.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProbeMatrix {
    /// `write`, `read` or `send`.
    pub operation: &'static str,
    /// Whether data went both ways at once.
    pub both_ways: bool,
    /// `leaf-by-rail`, `host-by-rail` or `sender-by-receiver`.
    pub axes: &'static str,
    /// The rows.
    pub rows: Vec<ProbeRow>,
    /// The names of the columns.
    pub columns: Vec<String>,
    /// The bandwidth in Gb/s, with the largest messages.
    pub bandwidth: Option<ProbeLayer>,
    /// The pairs' median latencies in microseconds, with the smallest messages.
    pub latency: Option<ProbeLayer>,
}

/// A row of a matrix.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProbeRow {
    /// Its name.
    pub name: String,
    /// The leaf or the host, if only one has that name.
    pub link: Option<ThingLink>,
}

/// One quantity over a matrix.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProbeLayer {
    /// The bytes in each message.
    pub size_bytes: u32,
    /// The cells in which something was tried.
    pub cells: Vec<ProbeCell>,
}

/// The pairs that have an end in one place.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProbeCell {
    /// An index of the matrix's rows.
    pub row: usize,
    /// An index of its columns.
    pub column: usize,
    /// The middle value, unless all failed.
    pub median: Option<f64>,
    /// The worst value, unless all failed.
    pub worst: Option<f64>,
    /// One pair is far worse than is usual.
    pub stands_out: bool,
    /// Most pairs are far worse than is usual, or failed.
    pub is_mostly_bad: bool,
    /// One pair failed.
    pub has_failure: bool,
}

/// One measurement.
#[derive(Debug, Serialize, ToSchema)]
pub struct PairRow {
    /// The port that the data left.
    pub from: ThingLink,
    /// The port that the data reached.
    pub to: ThingLink,
    /// The round, from 0.
    pub round: u32,
    /// `write`, `read` or `send`.
    pub operation: &'static str,
    /// Whether data went both ways at once.
    pub both_ways: bool,
    /// The bytes in each message.
    pub size_bytes: u32,
    /// The bandwidth.
    pub bandwidth_gbps: Option<f64>,
    /// The median latency.
    pub median_microseconds: Option<f64>,
    /// The 99th percentile of the latency.
    pub p99_microseconds: Option<f64>,
    /// Why it failed, if it did.
    pub failure: Option<&'static str>,
}

/// The pairs of the topology's probe.
pub fn pairs(topology: &Topology) -> &[Pair] {
    topology.probe.as_ref().map_or(&[], |probe| &probe.pairs)
}

impl ProbeDocument {
    /// The document of the topology's probe.
    pub fn new(topology: &Topology) -> ProbeDocument {
        let Some(probe) = &topology.probe else {
            return ProbeDocument::default();
        };

        let links = links_by_name(topology);
        let pairs: Vec<&Pair> = probe.pairs.iter().collect();
        let matrices = matrices(topology, &pairs).into_iter();

        ProbeDocument {
            pair_count: pairs.len(),
            absent: probe.absent.iter().map(describe_absence).collect(),
            matrices: matrices
                .map(|matrix| probe_matrix(&matrix, &links))
                .collect(),
        }
    }
}

/// A name that several things share leads nowhere, since it could open the wrong one.
fn links_by_name(topology: &Topology) -> HashMap<String, Option<ThingLink>> {
    let mut links = HashMap::new();

    for node in topology.node_ids() {
        let link = ThingLink::to_node(topology, node);
        let known = links
            .entry(link.label.clone())
            .or_insert(Some(link.clone()));

        if *known != Some(link) {
            *known = None;
        }
    }

    links
}

fn describe_absence(absent: &AbsentRank) -> String {
    let mut text = format!("Rank {}", absent.rank);
    if let Some(host) = &absent.host {
        text += &format!(" on {host}");
    }

    text += match absent.left_in_round {
        Some(_) => " left early",
        None => " took no part",
    };
    if let Some(reason) = &absent.reason {
        text += &format!(": {reason}");
    }

    printable(&text).into_owned()
}

fn probe_matrix(matrix: &Matrix, links: &HashMap<String, Option<ThingLink>>) -> ProbeMatrix {
    let row = |name: &String| ProbeRow {
        name: printable(name).into_owned(),
        link: links.get(name).cloned().flatten(),
    };

    ProbeMatrix {
        operation: matrix.operation.name(),
        both_ways: matrix.both_ways,
        axes: match matrix.axes {
            Axes::LeafByRail => "leaf-by-rail",
            Axes::HostByRail => "host-by-rail",
            Axes::SenderByReceiver => "sender-by-receiver",
        },
        rows: matrix.rows.iter().map(row).collect(),
        columns: matrix
            .columns
            .iter()
            .map(|name| printable(name).into_owned())
            .collect(),
        bandwidth: matrix
            .bandwidth
            .as_ref()
            .map(|layer| probe_layer(layer, GBPS_PER_BYTE_A_SECOND)),
        latency: matrix
            .latency
            .as_ref()
            .map(|layer| probe_layer(layer, MICROSECONDS_PER_SECOND)),
    }
}

fn probe_layer(layer: &Layer, scale: f64) -> ProbeLayer {
    let mut cells = Vec::new();

    for (position, cell) in &layer.cells {
        cells.push(ProbeCell {
            row: position.row,
            column: position.column,
            median: cell.spread.map(|spread| scaled(spread.median, scale)),
            worst: cell.spread.map(|spread| scaled(spread.worst, scale)),
            stands_out: cell.stands_out,
            is_mostly_bad: cell.is_mostly_bad,
            has_failure: cell.has_failure,
        });
    }

    ProbeLayer {
        size_bytes: layer.size,
        cells,
    }
}

/// Digits past the sixth decimal are noise, and would double the document.
fn scaled(value: f64, scale: f64) -> f64 {
    (value * scale * 1e6).round() / 1e6
}

impl PairRow {
    /// The row of a pair.
    pub fn new(topology: &Topology, pair: &Pair) -> PairRow {
        let end = |reference: &PortRef| match topology.find_port(reference) {
            Some(port) => ThingLink::to_port(topology, port),
            None => ThingLink {
                view: "cable",
                label: printable(&reference.to_string()).into_owned(),
                id: reference.to_string(),
            },
        };
        let microseconds = |seconds| scaled(seconds, MICROSECONDS_PER_SECOND);

        PairRow {
            from: end(&pair.from),
            to: end(&pair.to),
            round: pair.round,
            operation: pair.operation.name(),
            both_ways: pair.both_ways,
            size_bytes: pair.size,
            bandwidth_gbps: pair
                .bandwidth
                .map(|bytes| scaled(bytes, GBPS_PER_BYTE_A_SECOND)),
            median_microseconds: pair.latency.map(|latency| microseconds(latency.median)),
            p99_microseconds: pair.latency.map(|latency| microseconds(latency.p99)),
            failure: pair.failure.map(PairFailure::name),
        }
    }
}
