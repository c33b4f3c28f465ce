//! One finding, with all that it names.

use super::things::ThingLink;
use super::victims::{self, Victim};
use super::{FindingSummary, Paged, Paging, Scene};
use fabtop_model::text::printable;
use fabtop_model::{
    Confidence, Episode, EventKind, Finding, Identity, Place, PortRef, Repair, Topology, time,
};
use fabtop_terminal::report as wording;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;
use utoipa::ToSchema;

/// How many ports are worth a chart each.
const MAX_CHARTED_PORTS: usize = 3;

/// A finding. The paging applies to each of its lists alike.
#[derive(Serialize, ToSchema)]
pub struct FindingDocument {
    /// The fields that lists show.
    #[serde(flatten)]
    summary: FindingSummary,
    /// Whether the report has it. If not, it is as its last event told of it.
    in_report: bool,
    /// When it cleared, if it is no longer in the report.
    cleared_at: Option<String>,
    /// How sure the check is: `low`, `medium` or `high`.
    #[schema(value_type = String)]
    confidence: Confidence,
    /// Further sentences.
    details: Vec<String>,
    /// What to do next. Commands stand between backticks.
    advice: String,
    /// All of it as text, as `diagnose` prints it.
    text: String,
    /// The ports that are worth a chart: the first at fault, and the first victim.
    pub charted: Vec<NamedPort>,
    /// The process that it names as a straggler, if that has counters at this time.
    rank: Option<ThingLink>,
    /// The cables, ports and devices to attend to.
    repairs: Paged<RepairRow>,
    /// The ports that suffer. Each follows the one that it waits for.
    victims: Paged<Victim>,
    /// The hosts that suffer.
    hosts: Paged<String>,
    /// When it held traffic up, newest first.
    episodes: Paged<EpisodeRow>,
    /// The numbers behind it.
    evidence: Vec<Evidence>,
}

/// A port with its name for people.
#[derive(Serialize, ToSchema)]
pub struct NamedPort {
    /// `NODE:PORT`.
    pub id: String,
    /// Its name.
    pub label: String,
}

/// One thing to attend to.
#[derive(Serialize, ToSchema)]
struct RepairRow {
    /// What is wrong with it, where that is more particular than the summary.
    fault: Option<String>,
    /// A device, a port, or the two ends of a cable.
    ends: Vec<RepairEnd>,
    /// What is plugged in, as a sentence.
    parts: Option<String>,
    /// The labels that a cabling plan gives its cables.
    cable_labels: Vec<String>,
}

/// A device or one of its ports.
#[derive(Serialize, ToSchema)]
struct RepairEnd {
    /// The device's name.
    device: String,
    /// The device's id. One that is absent has none.
    id: Option<String>,
    /// Whether the topology has it as a switch.
    is_switch: bool,
    /// The host that the topology has it in.
    host: Option<String>,
    /// The port's number or name.
    port: Option<String>,
    /// What the faceplate says of the port.
    label: Option<String>,
    /// Where the device stands, if a cabling plan says.
    rack: Option<String>,
}

/// An unbroken stretch of congestion.
#[derive(Serialize, ToSchema)]
struct EpisodeRow {
    /// When it began.
    start: String,
    /// When it ended.
    end: String,
    /// The largest share of a window for which a port waited.
    peak_stall: f64,
    /// The most ports that waited in one window.
    victims: usize,
}

/// One field of the evidence, as in `diagnose --json`. A port in it also has a `label`.
#[derive(Serialize, ToSchema)]
struct Evidence {
    /// The field's name.
    name: String,
    /// Its value, unless that is a list.
    value: Value,
    /// Its items, if it is a list.
    list: Option<Paged<Value>>,
}

/// The finding of this id, from the report or else from the last event that told of it.
pub fn finding(scene: &Scene, id: &str, paging: Paging) -> Option<FindingDocument> {
    let mut findings = scene.report.findings.iter();
    if let Some(finding) = findings.find(|finding| finding.id == id) {
        return Some(FindingDocument::new(finding, scene, paging));
    }

    for event in scene.events.iter().rev() {
        if let Some(finding) = event.finding.as_deref().filter(|finding| finding.id == id) {
            let has_cleared = event.kind == EventKind::FindingCleared;

            return Some(FindingDocument {
                in_report: false,
                cleared_at: has_cleared.then(|| time::rfc3339(event.time)),
                ..FindingDocument::new(finding, scene, paging)
            });
        }
    }

    None
}

fn straggler(finding: &Finding, scene: &Scene) -> Option<ThingLink> {
    let rank = scene.ranks.iter().find(|rank| rank.is_named_by(finding))?;

    Some(ThingLink {
        view: "rank",
        label: rank.name(),
        id: rank.id(),
    })
}

impl FindingDocument {
    /// The document of a finding of the scene's report.
    pub fn new(finding: &Finding, scene: &Scene, paging: Paging) -> FindingDocument {
        let topology = &scene.topology;
        let repairs = repairs(finding, topology);
        let victims = victims::in_tree_order(finding, topology);
        let details = finding.details.iter();

        let mut evidence = Vec::new();
        for (name, value) in &finding.evidence {
            evidence.push(Evidence::new(name, value, topology, paging));
        }

        FindingDocument {
            summary: FindingSummary::new(finding),
            in_report: true,
            cleared_at: None,
            confidence: finding.confidence,
            details: details.map(|line| printable(line).into()).collect(),
            advice: printable(&finding.advice).into(),
            text: as_text(finding, scene),
            rank: straggler(finding, scene),
            charted: charted(finding, topology),
            repairs: paging.page(repairs.iter(), |repair| RepairRow::new(repair, topology)),
            victims: paging.page(victims, |victim| victim),
            hosts: paging.page(finding.hosts.iter(), String::clone),
            episodes: paging.page(finding.episodes.iter().rev(), EpisodeRow::new),
            evidence,
        }
    }

    /// The length of its longest list.
    pub fn longest_list(&self) -> usize {
        let of_evidence = self.evidence.iter().filter_map(|field| field.list.as_ref());
        let totals = [
            self.repairs.total,
            self.victims.total,
            self.hosts.total,
            self.episodes.total,
        ];

        let totals = totals.into_iter().chain(of_evidence.map(|list| list.total));
        totals.max().unwrap_or_default()
    }
}

fn as_text(finding: &Finding, scene: &Scene) -> String {
    let watched_seconds = scene.report.window.map_or(0.0, |span| span.seconds());
    let mark = if scene.topology.simulated {
        "SIMULATED "
    } else {
        ""
    };
    let severity = finding.severity.name().to_uppercase();
    let location = printable(&finding.location);

    let mut lines = vec![format!("{mark}{severity} {} {location}", finding.check)];
    lines.extend(wording::body(finding, watched_seconds));
    lines.join("\n  ")
}

fn charted(finding: &Finding, topology: &Topology) -> Vec<NamedPort> {
    let at_fault = finding.ports.iter().take(MAX_CHARTED_PORTS);
    let first_victim = finding.tree.first().map(|branch| &branch.port);

    let named = at_fault.chain(first_victim).filter_map(|port| {
        let label = topology.label(topology.find_port(port)?);
        let id = port.to_string();
        Some(NamedPort { id, label })
    });
    named.take(MAX_CHARTED_PORTS).collect()
}

/// The finding's repairs, and one more for each port at fault that none of them names.
fn repairs(finding: &Finding, topology: &Topology) -> Vec<Repair> {
    let key_of = |end: &Place| (end.id.clone(), end.port.clone());
    let mut repairs = finding.repairs.clone();

    let ends = repairs.iter().flat_map(|repair| &repair.ends);
    let mut named: HashSet<_> = ends.map(key_of).collect();

    for port in finding
        .ports
        .iter()
        .filter_map(|port| topology.find_port(port))
    {
        if !named.contains(&key_of(&Place::of_port(topology, port))) {
            let repair = Repair::of_cable(topology, port);
            named.extend(repair.ends.iter().map(key_of));
            repairs.push(repair);
        }
    }

    repairs
}

impl RepairRow {
    fn new(repair: &Repair, topology: &Topology) -> RepairRow {
        let end_of = |place: &Place| {
            let identity = place.id.clone().map(Identity::from);
            let node = identity.and_then(|identity| Some(&topology[topology.find(&identity)?]));
            let adapter = node.filter(|node| node.is_host_adapter());

            RepairEnd {
                device: place.device.clone(),
                id: place.id.clone(),
                is_switch: node.is_some_and(|node| node.is_switch()),
                host: adapter.map(|adapter| adapter.host()),
                port: place.port.clone(),
                label: place.label.clone(),
                rack: repair.racks.get(&place.device).cloned(),
            }
        };

        RepairRow {
            fault: repair.fault.clone(),
            ends: repair.ends.iter().map(end_of).collect(),
            parts: repair.parts(),
            cable_labels: repair.cable_labels.clone(),
        }
    }
}

impl EpisodeRow {
    fn new(episode: &Episode) -> EpisodeRow {
        EpisodeRow {
            start: time::rfc3339(episode.span.start),
            end: time::rfc3339(episode.span.end),
            peak_stall: episode.peak_stall,
            victims: episode.victims,
        }
    }
}

impl Evidence {
    fn new(name: &str, value: &Value, topology: &Topology, paging: Paging) -> Evidence {
        let name = name.to_owned();
        let labelled = |value: &Value| {
            let mut value = value.clone();
            label_ports(&mut value, topology);
            value
        };

        match value.as_array() {
            Some(items) => Evidence {
                name,
                value: Value::Null,
                list: Some(paging.page(items.iter(), labelled)),
            },
            None => Evidence {
                name,
                value: labelled(value),
                list: None,
            },
        }
    }
}

fn label_ports(value: &mut Value, topology: &Topology) {
    if let Ok(reference) = PortRef::deserialize(&*value)
        && let Some(port) = topology.find_port(&reference)
        && let Some(fields) = value.as_object_mut()
    {
        fields.entry("label").or_insert(topology.label(port).into());
        return;
    }

    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => return,
    };
    for child in children {
        label_ports(child, topology);
    }
}
