//! The checks that need no counters, behind a temporary adapter.

mod cabling;
mod identities;
mod links;
mod management;
mod routes;

use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Skip, Verdict, View, cable_ends,
};
use fabtop_model::{Confidence, Coverage, Needs, PortId, PortRef, Severity, Topology};

type Outcome = Result<Vec<Finding>, &'static str>;

pub enum Check {
    CreditLoop,
    RouteUnreachable,
    RouteImbalance,
    SubnetManager,
    Partition,
    DuplicateGuid,
    DuplicateLid,
    DuplicateDescription,
    FirmwareMismatch,
    LinkDegraded,
    LinkNotActive,
    LinkMismatch,
    UnresponsiveNode,
    TopologyMismatch,
}
pub const CREDIT_LOOP: Definition = Definition::of_topology(
    "credit-loop",
    Needs {
        routes: true,
        ..Needs::TOPOLOGY
    },
    |view| of_routes(view, routes::loops),
);
pub const ROUTE_UNREACHABLE: Definition = Definition::of_topology(
    "route-unreachable",
    Needs {
        routes: true,
        ..Needs::TOPOLOGY
    },
    |view| of_routes(view, routes::unreachable),
);
pub const ROUTE_IMBALANCE: Definition = Definition::of_topology(
    "route-imbalance",
    Needs {
        routes: true,
        ..Needs::TOPOLOGY
    },
    |view| of_routes(view, routes::imbalance),
);
pub const SUBNET_MANAGER: Definition = Definition::of_topology(
    "subnet-manager",
    Needs {
        managers: true,
        ..Needs::TOPOLOGY
    },
    |view| adapt(view, management::managers(view.topology, view.baseline)),
);
pub const PARTITION: Definition = Definition::of_topology(
    "partition",
    Needs {
        partitions: true,
        ..Needs::TOPOLOGY
    },
    |view| adapt(view, management::partitions(view.topology)),
);
pub const DUPLICATE_GUID: Definition =
    Definition::of_topology("duplicate-guid", Needs::TOPOLOGY, |view| {
        adapt(view, identities::guids(view.topology))
    });
pub const DUPLICATE_LID: Definition =
    Definition::of_topology("duplicate-lid", Needs::TOPOLOGY, |view| {
        adapt(view, identities::lids(view.topology))
    });
pub const DUPLICATE_DESCRIPTION: Definition =
    Definition::of_topology("duplicate-description", Needs::TOPOLOGY, |view| {
        adapt(view, identities::descriptions(view.topology))
    });
pub const FIRMWARE_MISMATCH: Definition =
    Definition::of_topology("firmware-mismatch", Needs::TOPOLOGY, |view| {
        adapt(view, identities::firmware(view.topology))
    });
pub const LINK_DEGRADED: Definition =
    Definition::of_topology("link-degraded", Needs::TOPOLOGY, |view| {
        adapt(view, links::degraded(view.topology))
    });
pub const LINK_NOT_ACTIVE: Definition =
    Definition::of_topology("link-not-active", Needs::TOPOLOGY, |view| {
        adapt(view, links::not_active(view.topology))
    });
pub const LINK_MISMATCH: Definition =
    Definition::of_topology("link-mismatch", Needs::TOPOLOGY, |view| {
        adapt(view, links::mismatched(view.topology))
    });
pub const UNRESPONSIVE_NODE: Definition =
    Definition::of_topology("unresponsive-node", Needs::TOPOLOGY, |view| {
        adapt(view, links::silent(view.topology))
    });
pub const TOPOLOGY_MISMATCH: Definition =
    Definition::of_topology("topology-mismatch", Needs::TOPOLOGY, |view| {
        adapt(
            view,
            view.options
                .expected
                .as_deref()
                .ok_or("it needs --expect")
                .map(|plan| cabling::compare(view.topology, plan)),
        )
    });

pub struct Finding {
    key: String,
    severity: Severity,
    confidence: Confidence,
    weight: f64,
    ports: Vec<PortId>,
    details: Vec<String>,
    victims: Vec<PortRef>,
    hosts: Vec<String>,
    words: Description,
}

impl Finding {
    fn new(
        _: Check,
        severity: Severity,
        key: impl std::fmt::Display,
        location: impl Into<String>,
    ) -> Finding {
        Finding {
            key: key.to_string(),
            severity,
            confidence: Confidence::High,
            weight: 0.0,
            ports: Vec::new(),
            details: Vec::new(),
            victims: Vec::new(),
            hosts: Vec::new(),
            words: Description::new(location, "", ""),
        }
    }
    fn on_cable(check: Check, severity: Severity, topology: &Topology, port: PortId) -> Finding {
        let ends = cable_ends(topology, port);
        Finding::new(
            check,
            severity,
            topology.reference(ends[0]),
            topology.link_label(ends[0], "<->"),
        )
        .at(topology, ends)
    }
    fn at(mut self, _: &Topology, ports: impl IntoIterator<Item = PortId>) -> Finding {
        self.ports.extend(ports);
        self
    }
    fn says(mut self, summary: impl Into<String>, advice: impl Into<String>) -> Finding {
        self.words.summary = summary.into();
        self.words.advice = advice.into();
        self
    }
    fn with(mut self, name: &str, value: impl serde::Serialize) -> Finding {
        self.words = self.words.with(name, value);
        self
    }
    fn weighing(self, weight: f64) -> Finding {
        Finding { weight, ..self }
    }
}

struct Worded(Description);

impl Evidence for Worded {
    fn describe(&self, _: &Context) -> Description {
        self.0.clone()
    }
}

fn adapt(view: &View, outcome: Outcome) -> Verdict {
    let mut detections = Vec::new();
    for old in outcome.map_err(Skip)? {
        let words = Description {
            details: old.details,
            victims: old.victims,
            hosts: Some(old.hosts).filter(|hosts| !hosts.is_empty()),
            ..old.words
        };
        detections.push(
            Detection::new(view.topology, old.key, old.severity, Worded(words))
                .blaming(old.ports)
                .weighing(old.weight)
                .with_confidence(old.confidence),
        );
    }
    Ok(detections.into())
}

fn of_routes(view: &View, check: fn(&routes::Routes) -> Vec<Finding>) -> Verdict {
    let mut coverage = Coverage {
        shape: Option::clone(&view.shape()),
        ..Coverage::default()
    };
    let routes = routes::Routes::of(view.topology, &mut coverage).map_err(Skip)?;
    let mut judgement = adapt(view, Ok(check(&routes)))?;
    judgement.routes = coverage.routes;
    for note in coverage.notes {
        judgement.gaps.push(Box::new(note));
    }
    Ok(judgement)
}

fn needs(known: bool, reason: &'static str) -> Result<(), &'static str> {
    if known { Ok(()) } else { Err(reason) }
}

/// The value that at least four in five of at least three have.
fn usual<T: Ord + Copy>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    let commonest = values.chunk_by(T::eq).max_by_key(|run| run.len())?;
    (commonest.len() >= 3 && commonest.len() * 5 + 1 >= values.len() * 4).then_some(commonest[0])
}
