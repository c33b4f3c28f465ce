//! What one file says.

use crate::readings::Readings;
use fabtop_model::{Cable, Guid, Lid, NodeId, NodeKind, PortId, Problem, Topology, limits};

#[derive(Default)]
pub struct Content {
    pub name: String,
    pub formats: Vec<&'static str>,
    pub topology: Topology,
    pub cables: Vec<Cable>,
    pub names: Vec<(Guid, String)>,
    /// A table of flows for the simulator: its header, and its rows with their line numbers.
    pub flows: (Vec<String>, Vec<(usize, Vec<String>)>),
    pub problems: Vec<Problem>,
    /// Where files disagree, the one of lower rank wins.
    pub(crate) rank: usize,
    pub(crate) readings: Readings,
    /// Changes over `pause` seconds, where the file holds such.
    pub(crate) differences: Readings,
    pub(crate) pause: Option<f64>,
    /// When the tool ran, where the file says.
    pub(crate) stamp: Option<fabtop_model::Nanos>,
    /// By port GUID.
    pub(crate) lids: Vec<(Guid, Lid)>,
    /// The node that the tool ran on, and the directed routes at which it got no answer.
    pub(crate) origin: Option<Guid>,
    pub(crate) silent_routes: Vec<Vec<u8>>,
    pub(crate) line: usize,
    pub(crate) unlisted: usize,
}

impl Content {
    pub(crate) fn complain(&mut self, message: impl std::fmt::Display) {
        match self.problems.len() < limits::LISTED_PROBLEMS {
            true => self.problems.push(Problem::new(
                format!("{}:{}", self.name, self.line),
                message,
            )),
            false => self.unlisted += 1,
        }
    }

    /// A port, from an input that gives a switch's GUID but only an adapter port's.
    pub(crate) fn port_by_guid(&mut self, kind: NodeKind, guid: Guid, number: u8) -> PortId {
        let node = self.topology.find_guid(guid).unwrap_or_else(|| {
            let node = self.topology.add_node(guid.into(), kind);
            self.topology[node].known_by_port = kind != NodeKind::Switch;
            node
        });
        let port = self.topology.port(node, number);
        if self.topology[node].known_by_port {
            self.topology.set_port_guid(port, guid);
        }
        port
    }

    pub(crate) fn node_by_lid(&mut self, lid: Lid) -> NodeId {
        self.topology.node(format!("lid:{lid}"), NodeKind::Adapter)
    }

    /// Gives the port its LID, or its switch.
    pub(crate) fn set_lid(&mut self, port: PortId, lid: u64) {
        let node = self.topology[port].node;
        let port = if self.topology[node].is_switch() {
            self.topology.port(node, 0)
        } else {
            port
        };
        self.topology[port].lid = self.topology[port].lid.or(Lid::assigned(lid));
    }

    pub(crate) fn describe(&mut self, node: NodeId, description: &str) {
        if self.topology[node].description.is_empty() {
            self.topology[node].description = description.into();
        }
    }

    pub(crate) fn cable(&mut self, a: PortId, b: PortId) {
        if !self.topology.connect(a, b) {
            self.complain(format!(
                "{} or {} is already cabled elsewhere; the earlier line was kept",
                self.topology.label(a),
                self.topology.label(b)
            ));
        }
    }
}
