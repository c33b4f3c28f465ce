//! What the search for roots returns.

use fabtop_model::{Confidence, PortId, Topology};

/// Stalls of this share of the time are a warning even if only their switch is known.
const HEAVY_STALL: f64 = 0.2;

/// Why a root holds traffic up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The host at its far end does not take what it sends.
    SlowReceiver,
    /// More is sent to it than its link carries.
    Contention,
    /// It is full for only a part of the window.
    Burst,
    /// Several uplinks of its switch hold traffic up together.
    Uplinks,
    /// It is one of a circle of ports that wait for each other.
    Deadlock,
    /// The stalls lead to a node that the input does not cover.
    OutOfView,
    /// Most of the fabric stands still, and no one host or circle accounts for that.
    Standstill,
    /// The stalls end at its switch, and it is only the likeliest of several outputs.
    Undecided,
    /// It is full, and the wait counters that would show a backlog are stuck or missing.
    Unprovable,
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

    /// The likeliest output of a switch that causes stalls of `pressure`, where others fit too.
    ///
    /// The output is a guess, but that heavy stalls end at its switch is none.
    pub fn undecided(likeliest: PortId, pressure: f64) -> Root {
        let confidence = if pressure >= HEAVY_STALL {
            Confidence::Medium
        } else {
            Confidence::Low
        };

        Root::new(likeliest, Cause::Undecided, confidence)
    }

    /// One root for several ports, of which there must be at least one.
    pub fn of_group(ports: &[PortId], cause: Cause, confidence: Confidence) -> Root {
        Root {
            group_ports: ports[1..].to_vec(),
            ..Root::new(ports[0], cause, confidence)
        }
    }

    /// What tells its finding from others. What is undecided at one switch is one finding.
    pub fn key(&self, topology: &Topology) -> String {
        match self.cause {
            Cause::Deadlock => format!("deadlock:{}", topology.reference(self.port)),
            Cause::Standstill => "standstill".into(),
            Cause::Undecided => topology.node_of(self.port).id.to_string(),
            _ => topology.reference(self.port).to_string(),
        }
    }

    /// Its own port, and then the rest of its group.
    pub fn ports(&self) -> impl Iterator<Item = PortId> + '_ {
        std::iter::once(self.port).chain(self.group_ports.iter().copied())
    }
}
