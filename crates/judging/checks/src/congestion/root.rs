//! What the search for roots returns.

use fabtop_model::{Confidence, PortId};

/// Why a root holds traffic up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The host at its far end does not take what it sends.
    SlowReceiver,
    /// More is sent to it than its link carries.
    Contention,
    /// It is full for only a part of the window.
    Burst,
    /// All uplinks of its switch are full.
    Uplinks,
    /// It is one of a circle of ports that wait for each other.
    Deadlock,
    /// The stalls lead to a node that the input does not cover.
    OutOfView,
}

/// A port at which stalls end.
#[derive(Clone, Debug)]
pub struct Root {
    pub port: PortId,
    pub cause: Cause,
    pub confidence: Confidence,
    /// The other ports of a group of uplinks, or of a circle.
    pub group_ports: Vec<PortId>,
    /// Ports that could also explain the stalls, and were not chosen.
    pub other_candidates: Vec<PortId>,
}

impl Root {
    pub fn new(port: PortId, cause: Cause, confidence: Confidence) -> Root {
        Root {
            port,
            cause,
            confidence,
            group_ports: Vec::new(),
            other_candidates: Vec::new(),
        }
    }

    /// One root for several ports, of which there must be at least one.
    pub fn of_group(ports: &[PortId], cause: Cause, confidence: Confidence) -> Root {
        Root {
            group_ports: ports[1..].to_vec(),
            ..Root::new(ports[0], cause, confidence)
        }
    }

    /// Its own port, and then the rest of its group.
    pub fn ports(&self) -> impl Iterator<Item = PortId> + '_ {
        std::iter::once(self.port).chain(self.group_ports.iter().copied())
    }
}
