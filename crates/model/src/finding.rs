//! What a diagnosis says. The field names are the JSON contract.

use crate::shape::Shape;
use crate::{Nanos, PortId, PortRef, Topology, time};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::str::FromStr;

macro_rules! checks {
    ($($check:ident $name:literal,)+) => {
        /// In the order in which findings of equal severity are listed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Check { $(#[serde(rename = $name)] $check,)+ }

        impl Check {
            pub const ALL: &[Check] = &[$(Check::$check,)+];

            pub fn name(self) -> &'static str {
                match self { $(Check::$check => $name,)+ }
            }
        }
    };
}

checks! {
    CongestionRoot "congestion-root",
    CreditLoop "credit-loop",
    SubnetManager "subnet-manager",
    DuplicateGuid "duplicate-guid",
    DuplicateLid "duplicate-lid",
    RouteUnreachable "route-unreachable",
    SlowHost "slow-host",
    LinkFlapping "link-flapping",
    LinkErrors "link-errors",
    LinkDegraded "link-degraded",
    LinkNotActive "link-not-active",
    UnresponsiveNode "unresponsive-node",
    TopologyMismatch "topology-mismatch",
    LinkMismatch "link-mismatch",
    Partition "partition",
    RouteImbalance "route-imbalance",
    FirmwareMismatch "firmware-mismatch",
    DuplicateDescription "duplicate-description",
    CounterSaturated "counter-saturated",
}

impl FromStr for Check {
    type Err = String;

    fn from_str(name: &str) -> Result<Check, String> {
        let names = || Check::ALL.iter().map(|check| check.name()).collect::<Vec<_>>().join(", ");
        Check::ALL
            .iter()
            .copied()
            .find(|check| check.name() == name)
            .ok_or_else(|| format!("the checks are {}", names()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["info", "warning", "critical"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

/// A victim's place in a congestion tree.
#[derive(Clone, Debug, Serialize)]
pub struct Branch {
    pub port: PortRef,
    pub label: String,
    /// The index of the branch that it waits for; `None` if it waits for the root.
    pub parent: Option<usize>,
    /// `None` where the port was not read, and stalls on both sides imply its own.
    pub stall: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Span {
    #[serde(serialize_with = "time::serialize")]
    pub start: Nanos,
    #[serde(serialize_with = "time::serialize")]
    pub end: Nanos,
}

impl Span {
    pub fn seconds(&self) -> f64 {
        time::seconds(self.start, self.end)
    }
}

/// An unbroken stretch of time during which one root held traffic up.
#[derive(Clone, Debug, Serialize)]
pub struct Episode {
    #[serde(flatten)]
    pub span: Span,
    pub peak_stall: f64,
    pub victims: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: String,
    pub check: Check,
    pub severity: Severity,
    pub confidence: Confidence,
    /// What is at fault, in words.
    pub location: String,
    pub summary: String,
    pub details: Vec<String>,
    pub ports: Vec<PortRef>,
    pub victims: Vec<PortRef>,
    /// The hosts that suffer.
    pub hosts: Vec<String>,
    pub tree: Vec<Branch>,
    pub episodes: Vec<Episode>,
    pub evidence: Map<String, Value>,
    pub advice: String,
    /// Ranks findings of one check and severity, highest first.
    #[serde(skip)]
    pub weight: f64,
}

impl Finding {
    /// `key` tells it from the check's other findings, and must not change from run to run.
    pub fn new(
        check: Check,
        severity: Severity,
        key: impl std::fmt::Display,
        location: impl Into<String>,
    ) -> Finding {
        Finding {
            id: format!("{}:{key}", check.name()),
            check,
            severity,
            confidence: Confidence::High,
            location: location.into(),
            summary: String::new(),
            details: Vec::new(),
            ports: Vec::new(),
            victims: Vec::new(),
            hosts: Vec::new(),
            tree: Vec::new(),
            episodes: Vec::new(),
            evidence: Map::new(),
            advice: String::new(),
            weight: 0.0,
        }
    }

    /// A finding about the cable at `port`, the same from whichever end.
    pub fn on_cable(check: Check, severity: Severity, topology: &Topology, port: PortId) -> Finding {
        let mut ends: Vec<PortId> = topology[port].peer.into_iter().chain([port]).collect();
        ends.sort_by_key(|&end| (topology.node_of(end).kind, topology.reference(end)));
        Finding::new(check, severity, topology.reference(ends[0]), topology.link_label(ends[0], "<->"))
            .at(topology, ends)
    }

    /// Names the ports at fault, and their hosts as those that suffer.
    pub fn at(mut self, topology: &Topology, ports: impl IntoIterator<Item = PortId>) -> Finding {
        for port in ports {
            self.ports.push(topology.reference(port));
            let node = topology.node_of(port);
            self.hosts.extend(node.is_host_adapter().then(|| node.host()));
        }
        self
    }

    pub fn says(self, summary: impl Into<String>, advice: impl Into<String>) -> Finding {
        Finding { summary: summary.into(), advice: advice.into(), ..self }
    }

    pub fn with(mut self, name: &str, evidence: impl Serialize) -> Finding {
        self.evidence.insert(name.into(), serde_json::to_value(evidence).unwrap_or_default());
        self
    }

    pub fn weighing(self, weight: f64) -> Finding {
        Finding { weight, ..self }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub check: Check,
    pub reason: String,
}

/// What a report saw, and what it could not judge.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub switches: usize,
    pub adapters: usize,
    pub links: usize,
    pub ports: usize,
    pub ports_read: usize,
    pub ports_stall_unknown: usize,
    pub readings: usize,
    pub shape: Option<Shape>,
    /// Pairs of adapters whose route arrives, by the number of switches that it crosses.
    pub routes: Option<std::collections::BTreeMap<usize, u64>>,
    pub silenced: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    #[serde(serialize_with = "span_or_nulls")]
    pub window: Option<Span>,
    pub coverage: Coverage,
}

fn span_or_nulls<S: serde::Serializer>(span: &Option<Span>, serializer: S) -> Result<S::Ok, S::Error> {
    match span {
        Some(span) => span.serialize(serializer),
        None => serde_json::json!({"start": null, "end": null}).serialize(serializer),
    }
}
