//! Findings and events in brief, as lists show them.

use fabtop_model::text::printable;
use fabtop_model::{Event, Finding, FindingState, PortRef, time};
use serde::Serialize;
use utoipa::ToSchema;

/// A finding in brief.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FindingSummary {
    /// The check's name and a key, which are the same from run to run.
    pub id: String,
    /// The check that found it.
    pub check: String,
    /// How soon somebody should act: `info`, `warning` or `critical`.
    pub severity: &'static str,
    /// Whether it still holds: `open`, `unobserved` or `cleared`.
    #[schema(value_type = String)]
    pub state: FindingState,
    /// What is at fault, in words.
    pub location: String,
    /// What is wrong with it.
    pub summary: String,
    /// How many hosts suffer.
    pub host_count: usize,
    /// When it was first seen, if the input has times.
    pub first_seen: Option<String>,
    /// When it was last seen, if the input has times.
    pub last_seen: Option<String>,
}

impl FindingSummary {
    /// The summary of a finding.
    pub fn new(finding: &Finding) -> FindingSummary {
        FindingSummary {
            id: finding.id.clone(),
            check: finding.check.clone(),
            severity: finding.severity.name(),
            state: finding.state,
            location: printable(&finding.location).into(),
            summary: printable(&finding.summary).into(),
            host_count: finding.hosts.len(),
            first_seen: finding.first_seen.map(time::rfc3339),
            last_seen: finding.last_seen.map(time::rfc3339),
        }
    }
}

/// An event in brief.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct EventSummary {
    /// When the change was seen.
    pub time: String,
    /// What kind of change it is, such as `link-down`.
    pub kind: &'static str,
    /// What changed, in words.
    pub location: String,
    /// What happened to it.
    pub summary: String,
    /// The id of the finding that changed, if one did.
    pub finding: Option<String>,
    /// That finding's severity.
    pub severity: Option<&'static str>,
    /// The id of the first port that it concerns.
    pub port: Option<String>,
}

impl EventSummary {
    /// The summary of an event.
    pub fn new(event: &Event) -> EventSummary {
        let finding = event.finding.as_deref();

        EventSummary {
            time: time::rfc3339(event.time),
            kind: event.kind.name(),
            location: printable(&event.location).into(),
            summary: printable(&event.summary).into(),
            finding: finding.map(|finding| finding.id.clone()),
            severity: finding.map(|finding| finding.severity.name()),
            port: event.ports.first().map(PortRef::to_string),
        }
    }
}
