//! Why an engine refuses a topology.

/// Why an engine does not fit. Each message follows the words "ENGINE does not fit:".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RouteError {
    /// There are no switches, or too many.
    #[error("it routes 1 to {max} switches, and there are {found}")]
    SwitchCount {
        /// The most that can be routed.
        max: usize,
        /// How many there are.
        found: usize,
    },
    /// The unicast LIDs do not suffice.
    #[error("the ports need more than 49,151 LIDs; lower --lmc")]
    OutOfLids,
    /// Two leaves are not joined at all.
    #[error("no cables lead from {from} to {to}")]
    Disconnected {
        /// The name of one leaf.
        from: String,
        /// The name of the other.
        to: String,
    },
    /// The node with this name was given as a root.
    #[error("the root {0} is not a switch")]
    RootIsNoSwitch(String),
    /// The roots leave two leaves without a legal path.
    #[error("no path from {from} to {to} goes only up and then down under these roots")]
    NoUpDownPath {
        /// The name of the sending leaf.
        from: String,
        /// The name of the receiving leaf.
        to: String,
    },
    /// The topology has this shape, and not that of a fat-tree.
    #[error("it needs a fat-tree or --roots, and found: {0}")]
    NoFatTree(String),
    /// The topology is no torus, or too much of it is missing.
    #[error(
        "it needs a ring or a 2D or 3D torus that lacks at most one switch \
         and a fifth of its links"
    )]
    NoTorus,
    /// One ring of a torus has two gaps.
    #[error("failures cut a ring in two between {from} and {to}; use updn")]
    RingIsCut {
        /// The name of the sending switch.
        from: String,
        /// The name of the receiving switch.
        to: String,
    },
    /// The topology has this shape, and not that of a Dragonfly+.
    #[error("it needs groups of leaves and spines with links between spines, and found: {0}")]
    NoDragonfly(String),
    /// Two leaves of a Dragonfly+ have no path that two lanes can keep free of credit loops.
    #[error("too many links are missing between {from} and {to}; use updn")]
    TooFewLinks {
        /// The name of the sending leaf.
        from: String,
        /// The name of the receiving leaf.
        to: String,
    },
}
