//! All that a node and its ports are called, for the page to search among.

use super::shown;
use fabtop_model::{NodeId, Topology};
use serde::Serialize;
use utoipa::ToSchema;

/// The names of one node.
#[derive(Debug, Serialize, ToSchema)]
pub struct NodeNames {
    /// Its GUID, or else its name in the input.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// `switch`, `adapter` or `router`.
    pub kind: &'static str,
    /// The host that it is in.
    pub host: Option<String>,
    /// Its NodeDescription, where that is not its name.
    pub description: Option<String>,
    /// The GUIDs of its chassis and its ports, where they are not its id.
    pub guids: Vec<String>,
    /// Its ports.
    pub ports: Vec<PortNames>,
}

/// The names of one port.
#[derive(Debug, Serialize, ToSchema)]
pub struct PortNames {
    /// Its number, or its interface's name.
    pub key: String,
    /// What follows the node's name in its label, such as `[12]`.
    pub suffix: String,
    /// Its module's serial number.
    pub serial: Option<String>,
}

impl NodeNames {
    /// The names of a node.
    pub fn new(topology: &Topology, id: NodeId) -> NodeNames {
        let node = &topology[id];
        let name = node.name();

        let all_ports = node.port(0).into_iter().chain(node.ports());
        let mut guids = Vec::from_iter(node.system);
        guids.extend(all_ports.filter_map(|port| topology[port].guid));
        guids.retain(|&guid| Some(guid) != node.id.guid());
        guids.dedup();

        let mut ports = Vec::new();
        for port in node.ports() {
            let label = topology.label(port);
            let module = topology[port].module();

            ports.push(PortNames {
                key: topology[port].key().to_string(),
                suffix: label.strip_prefix(&name).unwrap_or_default().into(),
                serial: shown(module.and_then(|module| module.serial.as_deref())),
            });
        }

        NodeNames {
            id: node.id.to_string(),
            kind: node.kind.name(),
            host: topology.is_on_host(id).then(|| node.host()),
            description: shown(Some(node.description.trim())).filter(|text| *text != name),
            guids: guids.iter().map(ToString::to_string).collect(),
            ports,
            name,
        }
    }
}
