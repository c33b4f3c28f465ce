//! The evidence for one root in one window.

use super::loads::Activity;
use super::root::Root;
use fabtop_model::{PortId, Queue};

/// A port that waits for a root, directly or through others.
pub struct Victim {
    pub port: PortId,
    /// The index of the victim that it waits for, or `None` if it waits for the root.
    pub parent: Option<usize>,
    /// It is `None` if the port was not read, and stalls on both sides imply its own.
    pub stall: Option<f64>,
}

/// How the length of a tick was arrived at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tick {
    /// The user gave these seconds.
    Given(f64),
    /// It follows from each link's rate, and is multiplied by this to fit the traffic.
    Estimated { scale: f64 },
}

/// A root with its victims, and what else the window says about it.
pub struct Case {
    pub root: Root,
    pub activity: Activity,
    /// Each of the root's other candidates, with the share of its link that it used.
    pub candidates_used: Vec<(PortId, Option<f64>)>,
    pub victims: Vec<Victim>,
    /// The largest stall of the root or a victim.
    pub peak_stall: f64,
    /// The bytes a second that the senders behind it could have sent while they waited.
    pub lost_bandwidth: f64,
    /// The port of the one host to which all of the root's traffic seems to go on.
    pub sole_receiver: Option<PortId>,
    /// How many uplinks the root's switch has.
    pub uplinks: usize,
    /// The stall of each of the root's lanes.
    pub lane_stalls: Vec<(Queue, f64)>,
    pub tick: Tick,
    pub has_static_routes: bool,
}
