//! The rows of the lists of all hosts, switches and cables.

use super::concerns::{Standing, Subject};
use super::ports::{Activity, LinkFacts, distinct, is_up};
use super::{ThingLink, Things};
use fabtop_model::{NodeId, PortId};
use serde::Serialize;
use utoipa::ToSchema;

/// A host in brief.
#[derive(Debug, Serialize, ToSchema)]
pub struct HostRow {
    /// Its name, which is its id.
    pub name: String,
    /// How many adapters it has.
    pub adapters: usize,
    /// How many of their ports are known to be up.
    pub ports_up: usize,
    /// The names of what it is cabled to.
    pub neighbours: Vec<String>,
    /// Its adapters' firmware.
    pub firmware: Option<String>,
    /// What its ports did.
    #[serde(flatten)]
    pub activity: Activity,
    /// Its findings.
    #[serde(flatten)]
    pub standing: Standing,
}

/// A switch or a router in brief.
#[derive(Debug, Serialize, ToSchema)]
pub struct SwitchRow {
    /// Its GUID, or else its name in the input.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// Its LID.
    pub lid: Option<u16>,
    /// How many of its ports are known to be up.
    pub ports_up: usize,
    /// How many hosts it is cabled to.
    pub hosts: usize,
    /// Its firmware.
    pub firmware: Option<String>,
    /// Its chip's temperature, in degrees Celsius.
    pub temperature: Option<f64>,
    /// What its ports did.
    #[serde(flatten)]
    pub activity: Activity,
    /// Its findings.
    #[serde(flatten)]
    pub standing: Standing,
}

/// A cable in brief.
#[derive(Debug, Serialize, ToSchema)]
pub struct CableRow {
    /// The id of its first end, as `NODE:PORT`.
    pub id: String,
    /// The name of that end.
    pub label: String,
    /// The name of its other end, if that is known.
    pub peer: Option<String>,
    /// Its link.
    #[serde(flatten)]
    pub link: LinkFacts,
    /// What its ends did.
    #[serde(flatten)]
    pub activity: Activity,
    /// Its findings.
    #[serde(flatten)]
    pub standing: Standing,
}

impl Things<'_> {
    /// The row of one of [`Things::host_names`].
    pub fn host_row(&self, name: &str) -> HostRow {
        let nodes = self.hosts.get(name).map_or(&[][..], Vec::as_slice);
        let ports = self.ports_of(nodes);
        let neighbours = self.neighbours(&ports).into_iter();

        HostRow {
            name: name.into(),
            adapters: nodes.len(),
            ports_up: self.count_up(&ports),
            neighbours: neighbours.map(|neighbour| neighbour.label).collect(),
            firmware: distinct(nodes.iter().map(|&node| &self.topology[node].firmware)),
            activity: self.activity(&ports),
            standing: self.concerns.standing(&self.host_subjects(name, nodes)),
        }
    }

    /// The row of one of [`Things::switches`].
    pub fn switch_row(&self, node: NodeId) -> SwitchRow {
        let facts = self.node_facts(node);
        let ports = self.ports_of(&[node]);
        let neighbours = self.neighbours(&ports);
        let subject = Subject::Node(self.topology[node].id.clone());

        SwitchRow {
            id: facts.id,
            name: facts.name,
            lid: facts.lids.first().copied(),
            ports_up: self.count_up(&ports),
            hosts: neighbours.iter().filter(|link| link.view == "host").count(),
            firmware: facts.firmware,
            temperature: facts.health.temperature,
            activity: self.activity(&ports),
            standing: self.concerns.standing(&[subject]),
        }
    }

    /// The row of one of [`Things::cables`].
    pub fn cable_row(&self, ends: &[PortId]) -> CableRow {
        let first = ThingLink::to_port(self.topology, ends[0]);

        CableRow {
            id: first.id,
            label: first.label,
            peer: ends.get(1).map(|&end| self.topology.label(end)),
            link: self.link_facts(ends),
            activity: self.activity(ends),
            standing: self.concerns.standing(&self.port_subjects(ends)),
        }
    }

    fn count_up(&self, ports: &[PortId]) -> usize {
        ports
            .iter()
            .filter(|&&port| is_up(&self.topology[port]))
            .count()
    }
}
