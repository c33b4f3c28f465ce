//! A finding's victims as the rows of a tree.

use fabtop_model::{Finding, PortRef, Topology};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use utoipa::ToSchema;

/// A port that suffers.
#[derive(Serialize, ToSchema)]
pub struct Victim {
    /// `NODE:PORT`.
    id: String,
    /// Its name.
    label: String,
    /// How many ports lie between it and the root. It is null outside a congestion tree.
    depth: Option<usize>,
    /// The share of the time for which it waited.
    stall: Option<f64>,
}

/// Every victim. Each follows the one that it waits for, and those outside the tree come last.
pub fn in_tree_order(finding: &Finding, topology: &Topology) -> Vec<Victim> {
    let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    for (index, branch) in finding.tree.iter().enumerate().rev() {
        children.entry(branch.parent).or_default().push(index);
    }

    let mut take_children = |parent, depth: usize| {
        let indices = children.remove(&parent).unwrap_or_default();
        indices.into_iter().map(move |index| (index, depth))
    };

    let mut victims = Vec::new();
    let mut listed: HashSet<&PortRef> = HashSet::new();
    let mut stack: Vec<_> = take_children(None, 0).collect();

    while let Some((index, depth)) = stack.pop() {
        let branch = &finding.tree[index];
        stack.extend(take_children(Some(index), depth + 1));

        listed.insert(&branch.port);
        victims.push(Victim {
            id: branch.port.to_string(),
            label: branch.label.clone(),
            depth: Some(depth),
            stall: branch.stall,
        });
    }

    for port in finding.victims.iter().filter(|port| !listed.contains(port)) {
        let label = topology.find_port(port).map(|port| topology.label(port));

        victims.push(Victim {
            id: port.to_string(),
            label: label.unwrap_or_else(|| port.to_string()),
            depth: None,
            stall: None,
        });
    }

    victims
}
