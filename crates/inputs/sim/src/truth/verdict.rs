//! What a perfect diagnosis would find.

use fabtop_model::PortRef;
use serde::Serialize;
use std::collections::BTreeSet;

/// What a perfect diagnosis would find.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Truth {
    /// The ports that the queues confirm as bottlenecks, whether they were planted or not.
    pub roots: BTreeSet<PortRef>,
    /// The planted causes of congestion that the queues confirm. A diagnosis must name each.
    pub causes: Vec<Cause>,
    /// The other bottlenecks, and the causes that hardly bit. To name one is not wrong.
    pub also_true: BTreeSet<PortRef>,
    /// Both ends of each cable that damages packets.
    pub bad_cables: BTreeSet<PortRef>,
    /// The hosts' ports that send slower than they were asked to.
    pub slow_senders: BTreeSet<PortRef>,
    /// Whether a whole interval went by in which packets waited and none arrived.
    pub deadlock: bool,
}

/// A planted cause of congestion that held traffic up.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cause {
    /// What was planted.
    pub kind: CauseKind,
    /// Any one of these names it.
    pub ports: BTreeSet<PortRef>,
}

/// What can be planted to cause congestion.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CauseKind {
    /// Several hosts stream to one.
    Incast,
    /// A host takes in less than its link can bring.
    SlowReceiver,
    /// A link runs at a width of one.
    NarrowLink,
    /// The routes of several flows share one link.
    Collision,
}
