//! Why a scenario cannot run.

use crate::build::FormError;
use crate::tofu::IncompleteBox;
use fabtop_model::hostlist::HostListError;
use fabtop_model::text::printable;
use fabtop_routing::engine::{Engine, RouteError, UnknownEngine};
use fabtop_topology::LookupError;

/// Why a scenario cannot run on its topology.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// The topology cannot be generated.
    #[error(transparent)]
    Form(#[from] FormError),
    /// The given TofuD routers cannot be routed.
    #[error(transparent)]
    IncompleteBox(#[from] IncompleteBox),
    /// The scenario names an engine that there is not.
    #[error(transparent)]
    UnknownEngine(#[from] UnknownEngine),
    /// The topology cannot be routed.
    #[error("{} does not fit: {reason}", engine.name())]
    Unfit {
        /// The engine that was named, or else the last that was tried.
        engine: Engine,
        /// Why it refused.
        reason: RouteError,
    },
    /// The scenario's keys do not go with its kind of fabric. The text states the rule.
    #[error("{0}")]
    WrongFabric(&'static str),
    /// The thresholds of PFC do not fit into the buffer.
    #[error(
        "xon_packets ({xon}) must be below xoff_packets ({xoff}), which is at most \
         buffer_packets ({buffer}) and by default that less delay_slots"
    )]
    Thresholds {
        /// The XON threshold.
        xon: u16,
        /// The XOFF threshold.
        xoff: u16,
        /// The size of the buffer.
        buffer: u16,
    },
    /// There is no one to send to.
    #[error("a simulation needs at least two hosts")]
    TooFewHosts,
    /// A host list is malformed.
    #[error(transparent)]
    HostList(#[from] HostListError),
    /// The topology has no host with this name.
    #[error(
        "no host is called \"{}\"; `fabtop discover --sim healthy` lists them",
        printable(.0)
    )]
    NoSuchHost(String),
    /// The place of a fault is not in the topology.
    #[error(transparent)]
    Lookup(#[from] LookupError),
    /// A fault needs a link that traffic crosses, and there is none.
    #[error("no route joins two hosts")]
    NoRoute,
    /// A collision was given a place.
    #[error("a collision takes no `at`; to place one, give its flows as traffic")]
    PlacedCollision,
}
