//! All that is known of one host, switch or cable.

use super::concerns::Subject;
use super::nodes::NodeFacts;
use super::physical::EndFacts;
use super::ports::PortRow;
use super::totals::Totals;
use super::{ThingLink, Things, shown};
use crate::explore::ranks::RankRow;
use crate::explore::{EventSummary, FindingSummary};
use fabtop_engine::cable_ends;
use fabtop_model::text::printable;
use fabtop_model::{Finding, Identity, NodeId, PortId, PortKey, PortRef, time};
use serde::Serialize;
use std::collections::BTreeSet;
use utoipa::ToSchema;

/// A document has at most this many events, and as many findings of each kind.
const MAX_LISTED: usize = 50;

/// A host's document has at most this many of its processes.
const MAX_RANKS: usize = 512;

/// A host, a switch or a cable.
#[derive(Debug, Serialize, ToSchema)]
pub struct Details {
    /// Its name for people.
    pub name: String,
    /// Whether it is in the topology. What has gone has only findings and events.
    pub present: bool,
    /// The switch, or the host's adapters.
    pub nodes: Vec<NodeFacts>,
    /// The adapters that the host should have, and lacks.
    pub absent_adapters: Vec<String>,
    /// The hosts and switches that it is cabled to, or that the cable joins.
    pub neighbours: Vec<ThingLink>,
    /// Its ports.
    pub ports: Vec<PortRow>,
    /// The first of a host's processes that have counters.
    pub ranks: Vec<RankRow>,
    /// How many those are.
    pub rank_count: usize,
    /// More on each end of a cable, in the order of `ports`.
    pub ends: Vec<EndFacts>,
    /// Its ports' counters at the last reading.
    pub totals: Totals,
    /// When that reading began, if the input has times.
    pub read_at: Option<String>,
    /// Why the lack of findings would not mean that it is fine.
    pub no_verdict: Option<String>,
    /// The first of the findings that blame it. A host answers for both ends of its cables.
    pub blamed_by: Vec<FindingSummary>,
    /// How many findings blame it.
    pub blamed_count: usize,
    /// The first of the other findings from which it suffers.
    pub suffers_from: Vec<FindingSummary>,
    /// How many those are.
    pub suffers_count: usize,
    /// Its latest events, newest first.
    pub events: Vec<EventSummary>,
    /// How many events it has.
    pub event_count: usize,
}

impl Things<'_> {
    /// The host of this name, unless nothing tells of it.
    pub fn host(&self, name: &str) -> Option<Details> {
        let Some(nodes) = self.hosts.get(name) else {
            // An adapter that named no host was a host of its own, called by its id.
            let adapter = Subject::Node(name.to_owned().into());
            return self.gone(name, &[Subject::Host(name.into()), adapter]);
        };

        let mut details = self.of_nodes(name, nodes, &self.host_subjects(name, nodes));
        for absent in self.topology.local_hosts.get(name).into_iter().flatten() {
            let name = absent.device.as_ref().or(absent.pci_address.as_ref());
            let name = printable(name.map_or("unnamed", String::as_str));
            details.absent_adapters.push(name.into_owned());
        }

        let ranks = self.ranks_on(name);
        let listed = ranks.iter().take(MAX_RANKS);
        details.ranks = listed.map(|rank| self.rank_row(rank)).collect();
        details.rank_count = ranks.len();

        Some(details)
    }

    /// The switch, router or other node with this id, unless nothing tells of it.
    pub fn switch(&self, id: &str) -> Option<Details> {
        let identity = Identity::from(id.to_owned());
        let subjects = [Subject::Node(identity.clone())];

        match self.topology.find(&identity) {
            Some(node) => Some(self.of_nodes(&self.topology[node].name(), &[node], &subjects)),
            None => self.gone(id, &subjects),
        }
    }

    /// The cable at the port with this id, unless nothing tells of that port.
    pub fn cable(&self, id: &str) -> Option<Details> {
        let topology = self.topology;
        let references = references(id);

        let Some(port) = references.iter().find_map(|port| topology.find_port(port)) else {
            let subjects: Vec<Subject> = references.into_iter().map(Subject::Port).collect();
            return self.gone(id, &subjects);
        };

        let ends = cable_ends(topology, port);
        let labels: Vec<String> = ends.iter().map(|&end| topology.label(end)).collect();
        let mut details = self.details(&labels.join(" ↔ "), &ends, &self.port_subjects(&ends));

        for &end in &ends {
            let node = ThingLink::to_node(topology, topology[end].node);
            details.neighbours.push(node);
            details.ends.push(self.end_facts(end));
        }

        details.neighbours.dedup();
        Some(details)
    }

    pub(super) fn host_subjects(&self, name: &str, nodes: &[NodeId]) -> Vec<Subject> {
        let mut subjects = vec![Subject::Host(name.into())];

        for &node in nodes {
            subjects.push(Subject::Node(self.topology[node].id.clone()));

            // What the far end of an adapter's cable sends is all for this host.
            if !self.topology[node].is_switch() {
                let ports = self.topology[node].ports();
                let far_ends: Vec<PortId> =
                    ports.filter_map(|port| self.topology[port].peer).collect();
                subjects.extend(self.port_subjects(&far_ends));
            }
        }

        subjects
    }

    pub(super) fn port_subjects(&self, ports: &[PortId]) -> Vec<Subject> {
        let references = ports.iter().map(|&port| self.topology.reference(port));
        references.map(Subject::Port).collect()
    }

    pub(super) fn neighbours(&self, ports: &[PortId]) -> BTreeSet<ThingLink> {
        let nodes = ports
            .iter()
            .filter_map(|&port| self.topology.far_node(port));
        nodes
            .map(|node| ThingLink::to_node(self.topology, node))
            .collect()
    }

    fn of_nodes(&self, name: &str, nodes: &[NodeId], subjects: &[Subject]) -> Details {
        let ports = self.ports_of(nodes);

        Details {
            nodes: nodes.iter().map(|&node| self.node_facts(node)).collect(),
            neighbours: self.neighbours(&ports).into_iter().collect(),
            ..self.details(name, &ports, subjects)
        }
    }

    fn gone(&self, name: &str, subjects: &[Subject]) -> Option<Details> {
        let mut details = self.details(&printable(name), &[], subjects);
        details.present = false;

        let mentions = details.blamed_count + details.suffers_count + details.event_count;
        (mentions > 0).then_some(details)
    }

    fn details(&self, name: &str, ports: &[PortId], subjects: &[Subject]) -> Details {
        let involvement = self.concerns.involvement(subjects);
        let events = self.concerns.events.of(subjects);
        let latest_events = events.iter().rev().take(MAX_LISTED);
        let read_at = self.scene.frame.time;

        Details {
            name: name.into(),
            present: true,
            nodes: Vec::new(),
            absent_adapters: Vec::new(),
            neighbours: Vec::new(),
            ports: ports.iter().map(|&port| self.port_row(port)).collect(),
            ranks: Vec::new(),
            rank_count: 0,
            ends: Vec::new(),
            totals: self.totals(ports),
            read_at: (read_at > 0).then(|| time::rfc3339(read_at)),
            no_verdict: shown(self.scene.report.no_verdict.first().map(String::as_str)),
            blamed_by: summaries(&involvement.blaming),
            blamed_count: involvement.blaming.len(),
            suffers_from: summaries(&involvement.suffered),
            suffers_count: involvement.suffered.len(),
            events: latest_events
                .map(|&place| EventSummary::new(&self.scene.events[place]))
                .collect(),
            event_count: events.len(),
        }
    }
}

fn summaries(findings: &[&Finding]) -> Vec<FindingSummary> {
    let first = findings.iter().take(MAX_LISTED);
    first.map(|finding| FindingSummary::new(finding)).collect()
}

/// The ports that `NODE:PORT` can mean. The names of nodes and of interfaces may both hold colons.
fn references(id: &str) -> Vec<PortRef> {
    let reference = |(colon, _)| PortRef {
        node: id[..colon].to_owned().into(),
        port: PortKey::parse(&id[colon + 1..]),
    };

    id.rmatch_indices(':').map(reference).collect()
}
