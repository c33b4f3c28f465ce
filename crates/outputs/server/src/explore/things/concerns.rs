//! Which findings and events concern which things. Ids are used, so things that have gone count too.

use crate::explore::Scene;
use fabtop_model::text::printable;
use fabtop_model::{Finding, FindingState, Identity, PortKey, PortRef, Severity};
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use utoipa::ToSchema;

/// Something that findings and events can name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Host(String),
    /// A node, or any of its ports.
    Node(Identity),
    Port(PortRef),
}

/// The places in a list at which each subject is named.
#[derive(Default)]
pub(super) struct Mentions(HashMap<Subject, Vec<usize>>);

impl Mentions {
    fn add(&mut self, subject: Subject, place: usize) {
        let places = self.0.entry(subject).or_default();
        if places.last() != Some(&place) {
            places.push(place);
        }
    }

    fn add_ports(&mut self, ports: &[PortRef], place: usize) {
        for port in ports {
            self.add(Subject::Node(port.node.clone()), place);
            self.add(Subject::Port(port.clone()), place);
        }
    }

    fn add_hosts(&mut self, hosts: &[String], place: usize) {
        for host in hosts {
            self.add(Subject::Host(printable(host).into_owned()), place);
        }
    }

    /// A finding about a whole device or host may name it only in its repairs.
    fn add_repairs(&mut self, finding: &Finding, place: usize) {
        for end in finding.repairs.iter().flat_map(|repair| &repair.ends) {
            let Some(id) = &end.id else {
                self.add(Subject::Host(end.device.clone()), place);
                continue;
            };

            let node = Identity::from(id.clone());
            self.add(Subject::Node(node.clone()), place);

            if let Some(port) = end.port.as_deref().map(PortKey::parse) {
                self.add(Subject::Port(PortRef { node, port }), place);
            }
        }
    }

    pub fn of(&self, subjects: &[Subject]) -> BTreeSet<usize> {
        let places = subjects.iter().filter_map(|subject| self.0.get(subject));
        places.flatten().copied().collect()
    }
}

pub(super) struct Concerns<'a> {
    findings: &'a [Finding],
    blamed: Mentions,
    victims: Mentions,
    pub events: Mentions,
}

/// The findings that concern one thing, in the report's order.
pub(super) struct Involvement<'a> {
    pub blaming: Vec<&'a Finding>,
    pub suffered: Vec<&'a Finding>,
}

/// How findings concern one thing, in brief.
#[derive(Debug, Serialize, ToSchema)]
pub struct Standing {
    /// The worst severity among the findings that blame it and are not cleared.
    pub severity: Option<&'static str>,
    /// How many findings blame it.
    pub blamed: usize,
    /// From how many other findings it suffers.
    pub suffers: usize,
}

impl<'a> Concerns<'a> {
    pub fn of(scene: &'a Scene) -> Concerns<'a> {
        let mut concerns = Concerns {
            findings: &scene.report.findings,
            blamed: Mentions::default(),
            victims: Mentions::default(),
            events: Mentions::default(),
        };

        for (place, finding) in scene.report.findings.iter().enumerate() {
            concerns.blamed.add_ports(&finding.ports, place);
            concerns.blamed.add_repairs(finding, place);
            concerns.victims.add_ports(&finding.victims, place);
            concerns.victims.add_hosts(&finding.hosts, place);
        }

        for (place, event) in scene.events.iter().enumerate() {
            concerns.events.add_ports(&event.ports, place);
            concerns.events.add_hosts(&event.hosts, place);
        }

        concerns
    }

    pub fn involvement(&self, subjects: &[Subject]) -> Involvement<'a> {
        let blaming = self.blamed.of(subjects);
        let suffered = self.victims.of(subjects);
        let finding = |&place: &usize| &self.findings[place];

        Involvement {
            blaming: blaming.iter().map(finding).collect(),
            suffered: suffered.difference(&blaming).map(finding).collect(),
        }
    }

    pub fn standing(&self, subjects: &[Subject]) -> Standing {
        let Involvement { blaming, suffered } = self.involvement(subjects);
        let worst = blaming
            .iter()
            .filter(|finding| finding.state != FindingState::Cleared)
            .map(|finding| finding.severity)
            .max();

        Standing {
            severity: worst.map(Severity::name),
            blamed: blaming.len(),
            suffers: suffered.len(),
        }
    }
}
