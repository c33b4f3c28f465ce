//! Ports that are stalled by the hosts at their far ends.

use super::graph::Direction;
use super::loads::Loads;
use super::root::{Cause, Root};
use fabtop_model::{Confidence, PortId, Signal, Window};

/// With fewer receivers at work than this, what most of them do is no standard.
const MIN_RECEIVERS: usize = 8;

/// A host that takes less than this share of its link's rate, and stalls nothing, is idle.
const IDLE: f64 = 0.05;

/// A receiver stands out if it stalls its link this many times as much as the usual one does.
const STANDS_OUT: f64 = 2.0;

/// The slow receivers that stand out from the rest.
pub fn find(loads: &Loads) -> Vec<Root> {
    let graph = &loads.graph;
    let faces_host = |&port: &PortId| {
        let far_node = graph.topology.far_node(port);
        far_node.is_some_and(|node| !graph.topology[node].is_switch())
    };

    let stalled: Vec<PortId> = loads.stalled.iter().copied().filter(faces_host).collect();
    let mut usual_stall = 0.0;

    if 2 * stalled.len() >= MIN_RECEIVERS {
        let mut receivers: Vec<PortId> = graph.topology.port_ids().collect();
        receivers.retain(|&port| {
            graph.direction(port) == Direction::ToHost && loads.busy_share(port) >= IDLE
        });
        receivers.sort_by(|&a, &b| loads.stall(a).total_cmp(&loads.stall(b)));

        if receivers.len() >= MIN_RECEIVERS {
            // If even a tenth of the hosts keep up, then the others could too.
            usual_stall = loads.stall(receivers[receivers.len() / 10]);
        }
    }

    let mut roots = Vec::new();
    for port in stalled {
        if loads.stall(port) >= STANDS_OUT * usual_stall || loads.stands_still(port) {
            roots.push(Root::new(port, Cause::SlowReceiver, Confidence::High));
        }
    }

    roots
}

/// Full links to hosts that may be roots, though nothing can prove it: the senders' waits are
/// unknown.
pub fn unprovable(loads: &Loads) -> Vec<Root> {
    let graph = &loads.graph;
    let mut roots = Vec::new();

    for port in graph.topology.port_ids() {
        if graph.direction(port) != Direction::ToHost || !loads.is_full(port) {
            continue;
        }

        let mut senders = graph.inputs_beside(port).to_vec();
        senders.retain(|&input| graph.feeds(input, port) && loads.used(input) >= IDLE);

        let is_one_stream = senders.iter().any(|&input| loads.send_alike(input, port));
        let shows_stall = senders.iter().any(|&input| loads.is_stalled(input));
        let hides_stall = senders.iter().any(|&input| !loads.knows_stall(input));

        if hides_stall && !shows_stall && !is_one_stream {
            roots.push(Root::new(port, Cause::Unprovable, Confidence::Low));
        }
    }

    roots
}

/// Whether the switch of this full output may pause a busy sender with neither end counting it.
pub fn may_pause_unseen(loads: &Loads, window: &Window, output: PortId) -> bool {
    let graph = &loads.graph;
    if !graph.topology.fabric(output).has_pauses() {
        return false;
    }

    let counts_its_pauses = |port: PortId| {
        let Some(owner) = loads[port].owner else {
            return false;
        };

        let mut signals = window.layout.owners[owner].set.signals.iter();
        signals.any(|(signal, _)| matches!(signal, Signal::PausesSent(_) | Signal::TimePausing(_)))
    };

    graph.inputs_beside(output).iter().any(|&input| {
        let is_busy = graph.feeds(input, output) && loads.used(input) >= IDLE;
        let is_counted =
            loads.knows_stall(input) || graph.peer(input).is_some_and(counts_its_pauses);

        is_busy && !is_counted
    })
}
