//! The kinds of root that users are told of, each with its own remedy.

use super::case::Case;
use super::root::Cause;
use fabtop_model::{PortId, Topology};

/// The `kind` field of a finding's evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    SlowReceiver,
    Deadlock,
    OutOfView,
    Uplinks,
    Standstill,
    /// The stalls end at one switch, and the counters cannot tell at which of its outputs.
    Undecided,
    Unprovable,
    /// The link is full, and this lane yields to one of higher weight, as it was set up to.
    Qos {
        lane: u8,
    },
    NarrowLink,
    Burst,
    Incast,
    Collision,
}

impl Kind {
    pub fn of(topology: &Topology, case: &Case, stall_threshold: f64) -> Kind {
        let port = case.root.port;

        match case.root.cause {
            Cause::SlowReceiver => Kind::SlowReceiver,
            Cause::Deadlock => Kind::Deadlock,
            Cause::OutOfView => Kind::OutOfView,
            Cause::Uplinks => Kind::Uplinks,
            Cause::Standstill => Kind::Standstill,
            Cause::Undecided => Kind::Undecided,
            Cause::Unprovable => Kind::Unprovable,
            Cause::Burst if is_narrow(topology, port) => Kind::NarrowLink,
            Cause::Burst => Kind::Burst,
            Cause::Contention => {
                if let Some(lane) = yielding_lane(topology, case, stall_threshold) {
                    Kind::Qos { lane }
                } else if is_narrow(topology, port) {
                    Kind::NarrowLink
                } else if case.sole_receiver.is_some() {
                    Kind::Incast
                } else {
                    Kind::Collision
                }
            }
        }
    }
}

/// The lane that waits most, if a lane of higher weight waits less than half as much.
fn yielding_lane(topology: &Topology, case: &Case, stall_threshold: f64) -> Option<u8> {
    let weights = topology[case.root.port].vl_arbitration.as_ref()?;
    let weight = |lane: Option<u8>| weights.get(usize::from(lane?));

    let &(worst, worst_stall) = case
        .lane_stalls
        .iter()
        .max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    if worst_stall < stall_threshold {
        return None;
    }

    for &(other, stall) in &case.lane_stalls {
        if weight(other.class) > weight(worst.class) && stall < worst_stall / 2.0 {
            return worst.class;
        }
    }

    None
}

/// Whether the port's link is slower than most links of its switch.
fn is_narrow(topology: &Topology, port: PortId) -> bool {
    let capacity = |port| match topology.link_rate(port) {
        Some(rate) => rate.bytes_per_second(),
        None => topology[port].capacity(),
    };
    let Some(own) = capacity(port) else {
        return false;
    };

    let mut links = 0;
    let mut faster_links = 0;
    for other in topology.node_of(port).ports() {
        if topology[other].peer.is_some()
            && let Some(theirs) = capacity(other)
        {
            links += 1;
            faster_links += usize::from(own < theirs);
        }
    }

    2 * faster_links > links
}
