//! What rank 0 and the other ranks tell each other.

use fabtop_model::{Nanos, Pair, PortRef, Problem, Topology};
use fabtop_store::interchange;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// What a rank brings to the meeting.
#[derive(Default, Serialize, Deserialize)]
pub struct Greeting {
    pub host: String,
    /// Its host's devices.
    #[serde(with = "interchange::topology")]
    pub inventory: Topology,
    /// The ports that it could send on. Orders name a port by its index here.
    pub offers: Vec<Offer>,
    /// Why it has no such port, with the remedy.
    pub refusal: Option<String>,
    /// Why other ports that have a link cannot send.
    pub problems: Vec<Problem>,
}

/// A port that a rank could send on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offer {
    pub device: String,
    pub number: u8,
    /// Its subnet prefix on InfiniBand, or its IP network on Ethernet if it has an address.
    pub network: Option<String>,
}

/// One step of a rank's work.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Register memory for these ports, and perhaps begin to read the host's counters.
    Open { ports: Vec<usize>, samples: bool },
    /// Make an endpoint on each of these ports, and tell its address.
    Prepare { ports: Vec<usize> },
    /// Connect the endpoints, and measure.
    Measure {
        round: u32,
        /// When to begin, so that the pairs of a round run at once.
        start: Nanos,
        tasks: Vec<Task>,
    },
    /// Free everything, and tell what the counters did.
    Finish,
}

/// One end of a match.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub port: usize,
    pub own: PortRef,
    pub peer: PortRef,
    pub peer_address: Value,
    /// Whether this end sends in the round's first half.
    pub is_first: bool,
}

/// What came of an order.
#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    /// Why a port could not do its part, with the remedy.
    pub refusals: BTreeMap<usize, String>,
    /// The address of each new endpoint.
    pub addresses: BTreeMap<usize, Value>,
    #[serde(with = "interchange::pairs")]
    pub pairs: Vec<Pair>,
    /// The host's devices at the end. Its probe has what their counters did.
    #[serde(with = "interchange::topology")]
    pub inventory: Topology,
    pub problems: Vec<Problem>,
}
