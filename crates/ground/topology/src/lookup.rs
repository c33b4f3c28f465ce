//! Finding the node or port that a user named.

use fabtop_model::text::{listed, printable};
use fabtop_model::{Guid, Lid, Node, NodeId, PortId, PortKey, Topology};

/// Shorter text is taken for a name or a LID, though it may be hexadecimal.
const MIN_GUID_LENGTH: usize = 11;

/// Why a name gave no one node or port.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LookupError {
    /// No node fits.
    #[error(
        "no node has the name, GUID or LID \"{}\"; `fabtop discover` lists them",
        printable(.0)
    )]
    NoNode(String),
    /// Several nodes fit.
    #[error(
        "\"{}\" names {} nodes: {}; give one's GUID",
        printable(name),
        candidates.len(),
        listed(candidates, 8)
    )]
    Ambiguous {
        /// What the user gave.
        name: String,
        /// The name and id of each node that fits.
        candidates: Vec<String>,
    },
    /// The node lacks the port.
    #[error("{node} has no port {} in use", printable(port))]
    NoPort {
        /// The node's name.
        node: String,
        /// What the user gave as the port.
        port: String,
    },
    /// The input knows none of the node's ports.
    #[error("{0} has no known port")]
    NoPorts(String),
}

/// A node, or one port of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// The node.
    pub node: NodeId,
    /// The port, or `None` for the whole node.
    pub port: Option<PortId>,
}

impl Part {
    /// Whether `port` is this port, or any port of this whole node.
    pub fn covers(self, topology: &Topology, port: PortId) -> bool {
        topology[port].node == self.node && self.port.is_none_or(|only| only == port)
    }
}

/// Finds in a topology what a user named.
pub trait Lookup {
    /// Finds a node by its id, GUID, name, description, host or LID, tried in this order.
    fn resolve(&self, text: &str) -> Result<NodeId, LookupError>;

    /// Finds `NODE`, `NODE[3]` or `NODE:3`. An interface's name may stand for the number.
    fn resolve_part(&self, text: &str) -> Result<Part, LookupError>;

    /// Finds the port at which traffic to `text` ends.
    ///
    /// That is the port named, the one with that LID or GUID, or else the first cabled one.
    fn resolve_endpoint(&self, text: &str) -> Result<PortId, LookupError>;
}

impl Lookup for Topology {
    fn resolve(&self, text: &str) -> Result<NodeId, LookupError> {
        let text = text.trim();

        match candidates(self, text).as_slice() {
            [node] => Ok(*node),
            [] => Err(LookupError::NoNode(text.into())),
            nodes => {
                let describe =
                    |&node: &NodeId| format!("{} ({})", self[node].name(), self[node].id);
                Err(LookupError::Ambiguous {
                    name: text.into(),
                    candidates: nodes.iter().map(describe).collect(),
                })
            }
        }
    }

    fn resolve_part(&self, text: &str) -> Result<Part, LookupError> {
        // A node's own name may hold brackets or a colon, so the whole text is tried first.
        let error = match self.resolve(text) {
            Ok(node) => return Ok(Part { node, port: None }),
            Err(error) => error,
        };

        let Some((name, port)) = split_port(text) else {
            return Err(error);
        };
        let key = PortKey::parse(port);

        let node = match self.resolve(name) {
            Ok(node) => node,
            Err(error_of_name) if matches!(key, PortKey::Number(_)) => return Err(error_of_name),
            Err(_) => return Err(error),
        };

        match self.find_keyed_port(node, &key) {
            Some(port) => Ok(Part {
                node,
                port: Some(port),
            }),
            None => Err(LookupError::NoPort {
                node: self[node].name(),
                port: port.into(),
            }),
        }
    }

    fn resolve_endpoint(&self, text: &str) -> Result<PortId, LookupError> {
        let part = self.resolve_part(text)?;
        let node = &self[part.node];

        let mut addressed_by_text = ports_with_lid(self, text);
        if let Some(port) = Guid::parse(text).and_then(|guid| self.find_port_guid(guid)) {
            addressed_by_text.push(port);
        }
        addressed_by_text.retain(|&port| self[port].node == part.node);

        let first_cabled = node.ports().find(|&port| self[port].peer.is_some());
        let port = part
            .port
            .or(addressed_by_text.first().copied())
            .or(first_cabled)
            .or(node.ports().next())
            .ok_or_else(|| LookupError::NoPorts(node.name()))?;

        Ok(self.addressed(port))
    }
}

/// The nodes that fit `text` in the first way that any does.
fn candidates(topology: &Topology, text: &str) -> Vec<NodeId> {
    if let Some(node) = topology.find(&text.to_owned().into()) {
        return vec![node];
    }

    if text.len() >= MIN_GUID_LENGTH
        && let Some(guid) = Guid::parse(text)
        && let Some(node) = topology.find_guid(guid)
    {
        return vec![node];
    }

    for fits in [has_name, is_in_host] {
        let mut nodes: Vec<NodeId> = topology.node_ids().collect();
        nodes.retain(|&node| fits(&topology[node], text));
        if !nodes.is_empty() {
            return nodes;
        }
    }

    let ports = ports_with_lid(topology, text);
    let mut nodes: Vec<NodeId> = ports.iter().map(|&port| topology[port].node).collect();

    // An adapter may have the same LID in two subnets.
    nodes.sort();
    nodes.dedup();
    nodes
}

fn has_name(node: &Node, text: &str) -> bool {
    node.description.trim() == text || node.name() == text
}

fn is_in_host(node: &Node, text: &str) -> bool {
    match node.host_and_rail() {
        Some((host, rail)) => text == host || text == format!("{host}/{rail}"),
        None => false,
    }
}

fn ports_with_lid(topology: &Topology, text: &str) -> Vec<PortId> {
    let number = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let Some(lid) = number.ok().and_then(Lid::assigned) else {
        return Vec::new();
    };

    let answers = |&port: &PortId| topology[port].lids().any(|own| own == lid);
    topology.port_ids().filter(answers).collect()
}

fn split_port(text: &str) -> Option<(&str, &str)> {
    match text.strip_suffix(']') {
        Some(rest) => rest.rsplit_once('['),
        None => text.rsplit_once(':'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::NodeKind;

    /// A host with two adapters, whose ports have the LIDs 1 and 2.
    fn two_rails() -> Topology {
        let mut topology = Topology::default();

        for rail in 0..2 {
            let node = topology.node(Guid(0x200_0000_0000 + rail), NodeKind::Adapter);
            topology[node].description = format!("gpu01 mlx5_{rail}");
            let port = topology.port(node, 1);
            topology[port].lid = Lid::assigned(rail + 1);
        }

        topology
    }

    #[test]
    fn a_node_is_found_by_each_of_its_names() {
        for text in ["gpu01 mlx5_1", "gpu01/mlx5_1", "2", "0x2", "20000000001"] {
            assert_eq!(two_rails().resolve(text), Ok(NodeId(1)), "{text}");
        }
    }

    #[test]
    fn a_host_with_several_adapters_is_ambiguous() {
        let message = two_rails().resolve("gpu01").unwrap_err().to_string();

        assert!(message.starts_with("\"gpu01\" names 2 nodes: gpu01 mlx5_0 (0x"));
    }

    #[test]
    fn a_port_is_found_by_number_or_interface() {
        let mut topology = two_rails();
        let named = topology.keyed_port(NodeId(0), &PortKey::parse("ib0"));

        let port_of = |text| topology.resolve_part(text).map(|part| part.port);

        assert_eq!(port_of("gpu01 mlx5_1:1"), Ok(Some(PortId(1))));
        assert_eq!(port_of("gpu01 mlx5_0[ib0]"), Ok(Some(named)));
        assert!(matches!(
            port_of("gpu01 mlx5_0[2]"),
            Err(LookupError::NoPort { .. })
        ));
    }

    #[test]
    fn a_name_that_holds_a_colon_is_not_taken_for_a_port() {
        let mut topology = two_rails();
        topology[NodeId(0)].description = "rack:1".into();

        let part = topology.resolve_part("rack:1").unwrap();

        assert_eq!(part.node, NodeId(0));
        assert_eq!(part.port, None);
    }

    #[test]
    fn a_lid_that_two_subnets_use_is_ambiguous() {
        let mut topology = two_rails();
        topology[PortId(1)].lid = Some(Lid(1));

        let error = topology.resolve("1").unwrap_err();

        assert!(error.to_string().starts_with("\"1\" names 2 nodes"));
    }

    #[test]
    fn a_lid_that_one_adapter_has_in_two_subnets_names_that_adapter() {
        let mut topology = two_rails();
        let second_port = topology.port(NodeId(0), 2);
        topology[second_port].lid = Some(Lid(1));

        assert_eq!(topology.resolve("1"), Ok(NodeId(0)));
    }

    #[test]
    fn traffic_to_a_lid_ends_at_the_port_that_has_it() {
        let mut topology = two_rails();
        let second_port = topology.port(NodeId(0), 2);
        topology[second_port].lid = Some(Lid(9));

        assert_eq!(topology.resolve_endpoint("9"), Ok(second_port));
        assert_eq!(topology.resolve_endpoint("gpu01 mlx5_0"), Ok(PortId(0)));
    }

    #[test]
    fn an_unknown_name_is_reported_without_its_port() {
        let error = two_rails().resolve_part("leaf09[3]").unwrap_err();

        assert_eq!(error, LookupError::NoNode("leaf09".into()));
    }
}
