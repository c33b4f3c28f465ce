//! What an audit finds.

use crate::walk::End;
use fabtop_model::{NodeId, PortId};
use std::collections::BTreeMap;

/// The routes that fail at one switch in one way.
#[derive(Clone, Debug, Default)]
pub struct Break {
    /// How many pairs are cut off.
    pub pairs: u64,
    /// The hosts' ports that they cannot reach.
    pub destinations: Vec<PortId>,
}

/// One virtual lane of a sending port, which has credits of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    /// The sending port.
    pub port: PortId,
    /// The lane. It is 0 where no SL2VL table is known.
    pub lane: u8,
}

/// A circle of buffers that can deadlock once all of them are full.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Each hop waits for the next, and the last for the first.
    pub hops: Vec<Hop>,
}

/// What the routes between all hosts of a subnet do.
///
/// A pair is a sending port and a destination LID, so with LMC two hosts make several pairs.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// The pairs that arrive, by the number of switches that they cross.
    pub histogram: BTreeMap<usize, u64>,
    /// The routes that do not arrive, by the switch at which they end and the reason.
    pub breaks: BTreeMap<(NodeId, End), Break>,
    /// How many pairs cross more switches than the shortest path does.
    pub detours: u64,
    /// How many pairs leave by each switch's port, indexed by [`PortId`].
    pub pairs: Vec<u64>,
    /// How many different LIDs those pairs lead to, indexed by [`PortId`].
    pub destinations: Vec<u32>,
    /// One credit loop for each set of buffers that all depend on each other.
    pub loops: Vec<Loop>,
    /// Whether SL2VL tables were known. If not, all traffic is taken to share one lane.
    pub lanes_known: bool,
    /// Whether the paths' service levels were known. If not, all are taken to be 0.
    pub levels_known: bool,
}

impl Audit {
    /// How many pairs arrive.
    pub fn arrived(&self) -> u64 {
        self.histogram.values().sum()
    }

    /// How many pairs are known to fail.
    pub fn broken(&self) -> u64 {
        self.pairs_that_end(|end| end != End::Unknown)
    }

    /// How many pairs cannot be followed, because a table or a cable is not known.
    pub fn unknown(&self) -> u64 {
        self.pairs_that_end(|end| end == End::Unknown)
    }

    fn pairs_that_end(&self, is_counted: impl Fn(End) -> bool) -> u64 {
        let mut pairs = 0;

        for (&(_, end), broken) in &self.breaks {
            if is_counted(end) {
                pairs += broken.pairs;
            }
        }

        pairs
    }
}
