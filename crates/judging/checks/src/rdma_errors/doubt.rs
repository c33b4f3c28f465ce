//! Counts that may be harmless or grave, which only the port's traffic could tell.

use super::blame::resends;
use crate::advice::labels;
use crate::tally::{ADD_TRAFFIC, Counted, Tally};
use fabtop_model::{Fault, PortId, Topology};

/// Fewer resends or refusals than this would hardly be a fault at any traffic.
const MANY_EVENTS: f64 = 1000.0;

/// A few jobs that were killed leave fewer exhausted retries than this.
const MANY_GIVE_UPS: f64 = 100.0;

/// Why these ports cannot be called fine, if some have many errors and no counter of traffic.
pub fn of(topology: &Topology, ports: &[Counted]) -> Option<String> {
    let doubtful = ports.iter().filter(|counted| is_in_doubt(&counted.recent));
    let doubtful: Vec<PortId> = doubtful.map(|counted| counted.port).collect();
    if doubtful.is_empty() {
        return None;
    }

    Some(format!(
        "the transport of {} has counted many errors, and no traffic to weigh them against; \
         {ADD_TRAFFIC}",
        labels(topology, &doubtful)
    ))
}

fn is_in_doubt(tally: &Tally) -> bool {
    // A watch sees whether refusals last, and so needs no traffic to judge them.
    let refusals = [Fault::NoReceive, Fault::PeerNotReady].map(|fault| tally.faults(fault));
    let has_refusals = !tally.is_timed && refusals.iter().any(|&count| count >= MANY_EVENTS);

    let has_many = has_refusals
        || resends(tally) >= MANY_EVENTS
        || tally.faults(Fault::GaveUp) >= MANY_GIVE_UPS;
    has_many && tally.packets().is_none()
}
