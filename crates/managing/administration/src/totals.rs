//! What the administrator has done and holds, for the status and the metrics.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The administrator's counts. No name in them comes from a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// The requests so far, by attribute and then by outcome.
    pub requests: BTreeMap<String, BTreeMap<String, u64>>,
    /// The multicast groups that exist.
    pub groups: usize,
    /// The members of all those together.
    pub memberships: usize,
    /// The subscriptions to events.
    pub subscriptions: usize,
    /// The reports that a subscriber has acknowledged.
    pub reports_delivered: u64,
    /// The reports that were never acknowledged, or for which there was no room.
    pub reports_lost: u64,
}
