//! How a fabric is meant to be cabled.

use crate::{Rate, Topology};

#[derive(Clone, Debug, PartialEq)]
pub struct CableEnd {
    /// GUIDs or names of the node, tried in order.
    pub names: Vec<String>,
    /// A port's number, or its faceplate label.
    pub port: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cable {
    pub ends: [CableEnd; 2],
    pub rate: Option<Rate>,
}

impl Topology {
    /// A node is named after its GUID too, so that a replaced adapter is still the same node.
    pub fn cables(&self) -> Vec<Cable> {
        let end = |port| CableEnd {
            names: vec![self.node_of(port).id.to_string(), self.node_of(port).name()],
            port: self[port].number.to_string(),
        };
        self.links().map(|(a, b)| Cable { ends: [end(a), end(b)], rate: self.link_rate(a) }).collect()
    }
}
