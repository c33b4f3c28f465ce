//! The tally of what did not work at the first attempt, for the log.

use fabtop_model::text::listed;
use fabtop_model::{NodeId, Topology};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MAX_LISTED_NODES: usize = 5;

/// What went wrong with requests since the tally was last logged.
#[derive(Debug, Default)]
pub(crate) struct RetryTally {
    /// Attempts after the first.
    pub retries: u64,
    /// Attempts that had no reply in time.
    pub timeouts: u64,
    /// Attempts that were answered with "busy".
    pub busy: u64,
    /// Requests that were given up.
    pub failed: u64,
    /// The attempts that came to nothing, by node. `None` stands for all unidentified nodes.
    pub by_node: BTreeMap<Option<NodeId>, u64>,
}

impl RetryTally {
    pub fn blame(&mut self, node: Option<NodeId>) {
        *self.by_node.entry(node).or_default() += 1;
    }

    /// Logs one line, unless all went well. The requests must have named nodes of `topology`.
    pub fn log(&self, during: &str, topology: &Topology) {
        if self.by_node.is_empty() {
            return;
        }

        tracing::info!(
            retries = self.retries,
            timeouts = self.timeouts,
            busy = self.busy,
            failed = self.failed,
            worst = ?self.worst_nodes(topology),
            "some requests went unanswered during {during}"
        );
    }

    fn worst_nodes(&self, topology: &Topology) -> String {
        let mut ranked: Vec<_> = self.by_node.iter().collect();
        ranked.sort_by_key(|&(_, &attempts)| Reverse(attempts));

        let entries = ranked.into_iter().map(|(node, attempts)| {
            match node.and_then(|node| topology.nodes().get(node.index())) {
                Some(node) => format!("{} ({attempts})", node.name()),
                None => format!("unidentified nodes ({attempts})"),
            }
        });

        listed(entries, MAX_LISTED_NODES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::{Guid, NodeKind};

    #[test]
    fn the_worst_node_is_named_first() {
        let mut topology = Topology::default();
        let leaf = topology.node(Guid(1), NodeKind::Switch);
        topology[leaf].description = "leaf7".into();

        let mut tally = RetryTally::default();
        for node in [None, Some(leaf), Some(leaf)] {
            tally.blame(node);
        }

        let worst = tally.worst_nodes(&topology);
        assert_eq!(worst, "leaf7 (2), unidentified nodes (1)");
    }
}
