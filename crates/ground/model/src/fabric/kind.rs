//! What each kind of fabric must tell about itself.

use super::PortCommand;
use crate::{Family, Node, Port, PortId, Rate, Topology};

/// How a fabric's queues behave, which is all that the search for congestion knows of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queueing {
    /// A port cannot wait while it sends, so its use and its stall add up to at most one.
    ///
    /// That does not hold where each lane is counted alone, and waits while another sends.
    pub stall_excludes_sending: bool,
    /// Each switch is also a host, and delivers to it through a queue that has no counters.
    pub switches_are_hosts: bool,
}

/// A shape that every fabric of a kind has, so that it need not be recognised.
#[derive(Clone, Copy, Debug)]
pub struct FixedShape {
    /// Its name for programs.
    pub family: Family,
    /// Its name for people.
    pub summary: &'static str,
}

/// What to tell an operator, in the fabric's own terms. Each follows the word "Next:".
#[derive(Clone, Copy, Debug)]
pub struct Advice {
    /// For a link that goes down again and again.
    pub flapping: &'static str,
    /// For stalls that lead out of the nodes that were read.
    pub out_of_view: &'static str,
    /// For ports that wait for each other in a circle.
    pub deadlock: &'static str,
    /// For flows that share one link while others have room.
    pub collision: &'static str,
    /// How to use all of a switch's uplinks.
    pub spreading: &'static str,
    /// For a root that cannot be proven, since counters are stuck or missing.
    pub blind_spot: &'static str,
    /// For a counter that is stuck at its top, where `fabtop reset` cannot clear it.
    pub stuck_counter: &'static str,
    /// For a link that is up and not active.
    pub not_active: &'static str,
    /// For packets that a port discards.
    pub discards: &'static str,
    /// For packets that hosts have to send again.
    pub loss: &'static str,
    /// For packets that get no answer.
    pub no_answer: &'static str,
}

/// The fabric's own words for what findings tell of.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// What a stalled port does, as in "the port ... 40% of the time".
    pub waits: &'static str,
    /// What a circle of stalled ports is called.
    pub deadlock: &'static str,
    /// The counters that show stalls, in the plural.
    pub stall_counters: &'static str,
    /// What is wrong if the stalls that were measured cannot be true.
    pub wrong_stalls: &'static str,
    /// Why a port's stall may be unknown.
    pub stall_unknown: &'static str,
    /// Why the search for roots has nothing to go by.
    pub no_stalls: &'static str,
    /// A sentence that says what damage on a link is, where the counters' names do not.
    pub damage: Option<&'static str>,
}

/// All that differs between kinds of fabric: their queues, their layout and their advice.
pub trait FabricKind: Sync {
    /// The `source` field of its counters in output.
    fn source_name(&self) -> &'static str;

    /// How its queues behave.
    fn queueing(&self) -> Queueing;

    /// What to tell an operator.
    fn advice(&self) -> Advice;

    /// Its words. Most fabrics have InfiniBand's.
    fn terms(&self) -> Terms {
        super::infiniband::TERMS
    }

    /// Whether a subnet manager gives its ports their addresses, routes and partitions.
    fn has_subnet_manager(&self) -> bool {
        false
    }

    /// Whether its ports hold traffic back by pause frames and marks, in place of credits.
    fn has_pauses(&self) -> bool {
        false
    }

    /// Whether the discards that these counters of the port show are of traffic that may be lost.
    fn may_discard(&self, _port: &Port, _counters: &[&str]) -> bool {
        false
    }

    /// The estimated seconds in a tick of the port's wait counter, if it counts ticks.
    fn tick_seconds(&self, _topology: &Topology, _port: PortId) -> Option<f64> {
        None
    }

    /// A sentence that warns of what is unverified about congestion on this fabric.
    ///
    /// While there is one, no finding of congestion has high confidence.
    fn caveat(&self) -> Option<&'static str> {
        None
    }

    /// The command line that measures the bandwidth among these hosts.
    fn bandwidth_test(&self, _hosts: &[String]) -> Option<String> {
        None
    }

    /// The command line that does something with one port. Text from devices is quoted in it.
    fn command(
        &self,
        _topology: &Topology,
        _port: PortId,
        _command: PortCommand,
    ) -> Option<String> {
        None
    }

    /// Whether `fabtop reset` can clear its ports' counters.
    fn can_reset_counters(&self) -> bool {
        false
    }

    /// The rate of every link, where the fabric has only one.
    fn fixed_rate(&self) -> Option<Rate> {
        None
    }

    /// The shape of every such fabric, where there is only one.
    fn fixed_shape(&self) -> Option<FixedShape> {
        None
    }

    /// The name by which people know a port's number, where they do not use the number.
    fn port_name(&self, _number: u8) -> Option<&'static str> {
        None
    }

    /// The name under which a summary adds this port's traffic to that of others.
    fn port_group(&self, _number: u8) -> Option<String> {
        None
    }

    /// The node's cell on a map of three dimensions, where its identity gives one.
    fn grid_position(&self, _node: &Node) -> Option<[usize; 3]> {
        None
    }

    /// Adds the cables that follow from the nodes' identities.
    fn add_implied_cables(&self, _topology: &mut Topology) {}
}
