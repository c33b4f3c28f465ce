//! Ranks with the hosts that they run on.

use super::Things;
use crate::explore::ranks::{Rank, RankRow};
use fabtop_model::NodeId;
use fabtop_model::text::printable;
use fabtop_topology::short_name;
use std::collections::BTreeMap;

/// What the page calls a process's host. Adapters often give only the first part of its name.
pub(super) fn host_of(rank: &Rank, hosts: &BTreeMap<String, Vec<NodeId>>) -> String {
    let name = printable(&rank.process.host);
    let short = short_name(&name);

    if !hosts.contains_key(&*name) && hosts.contains_key(short) {
        return short.into();
    }
    name.into_owned()
}

impl Things<'_> {
    /// The row of one of the scene's ranks.
    pub fn rank_row(&self, rank: &Rank) -> RankRow {
        rank.row(host_of(rank, &self.hosts), &self.scene.report)
    }

    /// The row of the process with this id, if it ran at this time.
    pub fn rank(&self, id: &str) -> Option<RankRow> {
        let mut ranks = self.scene.ranks.iter();
        let rank = ranks.find(|rank| rank.id() == id)?;
        Some(self.rank_row(rank))
    }

    /// The processes that ran on one of [`Things::host_names`].
    pub(super) fn ranks_on(&self, host: &str) -> &[&Rank] {
        self.ranks.get(host).map_or(&[], Vec::as_slice)
    }
}
