//! Finding the node or port that a user named.

use crate::text::{listed, printable};
use crate::{Guid, Lid, Node, NodeId, PortId, Topology};

/// A node, or one port of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    pub node: NodeId,
    pub port: Option<PortId>,
}

impl Part {
    pub fn covers(self, topology: &Topology, port: PortId) -> bool {
        topology[port].node == self.node && self.port.is_none_or(|only| only == port)
    }
}

impl Topology {
    /// By id, GUID, name, description, host or LID, tried in this order.
    pub fn resolve(&self, text: &str) -> Result<NodeId, String> {
        let text = text.trim();
        let by_guid = || Guid::parse(text).filter(|_| text.len() > 10).and_then(|guid| self.find_guid(guid));
        if let Some(node) = self.find(&text.to_owned().into()).or_else(by_guid) {
            return Ok(node);
        }
        let tests: [&dyn Fn(&Node) -> bool; 2] =
            [&|node| node.description.trim() == text || node.name() == text, &|node| {
                node.host_and_rail().is_some_and(|(host, rail)| host == text || format!("{host}/{rail}") == text)
            }];
        let mut found =
            tests.iter().map(|test| self.node_ids().filter(|&node| test(&self[node])).collect::<Vec<_>>());
        let found = found
            .find(|nodes| !nodes.is_empty())
            .unwrap_or_else(|| self.with_lid(text).map(|port| self[port].node).collect());
        match found[..] {
            [node] => Ok(node),
            [] => Err(format!(
                "no node has the name, GUID or LID \"{}\"; `fabtop discover` lists them",
                printable(text)
            )),
            _ => {
                let names = found.iter().map(|&node| format!("{} ({})", self[node].name(), self[node].id));
                Err(format!(
                    "\"{}\" names {} nodes: {}; give one's GUID",
                    printable(text),
                    found.len(),
                    listed(names, 8)
                ))
            }
        }
    }

    fn with_lid(&self, text: &str) -> impl Iterator<Item = PortId> + '_ {
        let number = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        let lid = number.ok().and_then(Lid::assigned);
        self.port_ids().filter(move |&port| lid.is_some_and(|lid| self[port].lids().any(|own| own == lid)))
    }

    /// `NODE`, `NODE[3]` or `NODE:3`.
    pub fn resolve_part(&self, text: &str) -> Result<Part, String> {
        let whole = self.resolve(text);
        let split = text.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).or(text.rsplit_once(':'));
        let Some((name, Ok(number))) =
            split.map(|(name, number)| (name, number.parse())).filter(|_| whole.is_err())
        else {
            return whole.map(|node| Part { node, port: None });
        };
        let node = self.resolve(name)?;
        let port =
            self[node].port(number).ok_or_else(|| format!("{} has no port {number} in use", self[node].name()))?;
        Ok(Part { node, port: Some(port) })
    }

    /// The port at which traffic to `text` ends: the one named, the one with that LID, or the first cabled one.
    pub fn resolve_endpoint(&self, text: &str) -> Result<PortId, String> {
        let Part { node, port } = self.resolve_part(text)?;
        let own = |&port: &PortId| self[port].node == node;
        let exact = || {
            self.with_lid(text)
                .find(own)
                .or(Guid::parse(text).and_then(|guid| self.find_port_guid(guid)).filter(own))
        };
        let first = || self[node].ports().find(|&port| self[port].peer.is_some()).or(self[node].ports().next());
        let port =
            port.or_else(exact).or_else(first).ok_or_else(|| format!("{} has no known port", self[node].name()))?;
        Ok(self.addressed(port))
    }
}
