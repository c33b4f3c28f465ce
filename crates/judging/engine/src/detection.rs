//! What a check detects, and how that becomes words.
//!
//! A detection holds typed evidence and no prose. It is worded only when a report or an event
//! needs it, so judging a long recording words each finding once, and not once for each window.

use fabtop_model::{Branch, Confidence, Nanos, PortId, PortRef, Repair, Severity, Topology};
use serde::Serialize;
use serde_json::{Map, Value};
use std::fmt::Display;
use std::sync::Arc;

/// The facts behind a detection. Each check has a type of its own for them.
pub trait Evidence: Send {
    /// Puts the facts into words and into JSON.
    fn describe(&self, context: &Context) -> Description;
}

/// One fault that a check sees at one moment.
pub struct Detection {
    /// What tells it from the check's other findings. It must be the same from run to run.
    pub key: String,
    /// How soon somebody should act.
    pub severity: Severity,
    /// How sure the check is.
    pub confidence: Confidence,
    /// Ranks the findings of one check and severity, highest first.
    pub weight: f64,
    /// The topology to which the ids in `ports` and in `evidence` belong.
    pub topology: Arc<Topology>,
    /// The ports at fault, and no others.
    pub ports: Vec<PortId>,
    /// For congestion, how bad this window was. The tracker gathers these into episodes.
    pub pressure: Option<Pressure>,
    /// When the fault began, if the check can tell that only some windows later.
    pub began: Option<Nanos>,
    /// The facts behind it.
    pub evidence: Box<dyn Evidence>,
}

/// How hard a root held traffic up during one window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pressure {
    /// The largest share of the window for which a port waited.
    pub peak_stall: f64,
    /// How many ports waited.
    pub victims: usize,
}

impl Detection {
    /// A detection of high confidence that blames no port yet.
    pub fn new(
        topology: &Arc<Topology>,
        key: impl Display,
        severity: Severity,
        evidence: impl Evidence + 'static,
    ) -> Detection {
        Detection {
            key: key.to_string(),
            severity,
            confidence: Confidence::High,
            weight: 0.0,
            topology: topology.clone(),
            ports: Vec::new(),
            pressure: None,
            began: None,
            evidence: Box::new(evidence),
        }
    }

    /// A detection that blames the cable at `port`, and is the same from either end.
    pub fn on_cable(
        topology: &Arc<Topology>,
        port: PortId,
        severity: Severity,
        evidence: impl Evidence + 'static,
    ) -> Detection {
        let ends = cable_ends(topology, port);
        let key = topology.reference(ends[0]);

        Detection::new(topology, key, severity, evidence).blaming(ends)
    }

    /// Adds to the ports at fault.
    pub fn blaming(mut self, ports: impl IntoIterator<Item = PortId>) -> Detection {
        self.ports.extend(ports);
        self
    }

    /// Sets the weight.
    pub fn weighing(self, weight: f64) -> Detection {
        Detection { weight, ..self }
    }

    /// Sets the confidence.
    pub fn with_confidence(self, confidence: Confidence) -> Detection {
        Detection { confidence, ..self }
    }
}

/// The known ends of the cable at `port`, in an order that is the same from either: switches first.
pub fn cable_ends(topology: &Topology, port: PortId) -> Vec<PortId> {
    let mut ends = Vec::from_iter(topology[port].peer);
    ends.push(port);

    ends.sort_by_key(|&end| (topology.node_of(end).kind, topology.reference(end)));
    ends
}

/// What evidence may draw on while it is worded.
pub struct Context<'a> {
    /// The detection's topology.
    pub topology: &'a Topology,
    /// The detection's ports at fault.
    pub ports: &'a [PortId],
    /// How many findings of the same check weigh more. Costly details are for the first few.
    pub rank: usize,
}

impl Context<'_> {
    /// The location of a detection that was made by [`Detection::on_cable`].
    pub fn cable(&self) -> String {
        match self.ports.first() {
            Some(&port) => self.topology.link_label(port, "<->"),
            None => String::new(),
        }
    }
}

/// Evidence in words and in JSON. The fields are those of a [`fabtop_model::Finding`].
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// What is at fault.
    pub location: String,
    /// What is wrong with it.
    pub summary: String,
    /// What to do next.
    pub advice: String,
    /// Further lines.
    pub details: Vec<String>,
    /// The ports that suffer.
    pub victims: Vec<PortRef>,
    /// The hosts that suffer, if they are not simply those of the ports at fault.
    pub hosts: Option<Vec<String>>,
    /// The things to mend, if they are not simply the cables of the ports at fault.
    pub repairs: Option<Vec<Repair>>,
    /// The victims of congestion, as a tree.
    pub tree: Vec<Branch>,
    /// The numbers, for programs.
    pub evidence: Map<String, Value>,
}

impl Description {
    /// The three things that every finding says.
    pub fn new(
        location: impl Into<String>,
        summary: impl Into<String>,
        advice: impl Into<String>,
    ) -> Description {
        Description {
            location: location.into(),
            summary: summary.into(),
            advice: advice.into(),
            ..Description::default()
        }
    }

    /// Adds a field to the JSON evidence.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Description {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.evidence.insert(name.into(), value);
        self
    }
}
