//! Why a part is slow, by the counters that were read during the probe and by its PCIe link.

use fabtop_model::{PortActivity, PortId, Probe, Topology};
use fabtop_tomography::{Part, pcie_limit};
use std::collections::HashMap;

/// A link that sent this share of its rate is not slow.
const FULL: f64 = 0.85;

/// A switch that waits for an adapter for this share of the time is held up by it.
const HELD_UP: f64 = 0.1;

/// A bandwidth between these shares of what a PCIe link carries is set by that link.
const NEAR_PCIE_LIMIT: std::ops::Range<f64> = 0.7..1.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// The link ran at this share of its rate, so other traffic took the rest.
    OtherTraffic {
        peak_use: f64,
    },
    /// The adapter's PCIe path carries no more than so many bytes a second.
    Pcie {
        limit: f64,
    },
    /// The link's two ends counted so many errors.
    Errors {
        count: u64,
    },
    /// The switch waited for the adapter for this share of the time.
    Host {
        peak_stall: f64,
    },
    /// The counters at both ends were read, and show nothing.
    NoErrors,
    /// One end shows nothing. What the other end dropped or found damaged is not known.
    NoErrorsAtOneEnd,
    Unknown,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Cause::OtherTraffic { .. } => "other-traffic",
            Cause::Pcie { .. } => "pcie",
            Cause::Errors { .. } => "errors",
            Cause::Host { .. } => "host",
            Cause::NoErrors | Cause::NoErrorsAtOneEnd | Cause::Unknown => "unknown",
        }
    }
}

/// What the ports' counters did during the probe.
pub struct Counters<'a> {
    topology: &'a Topology,
    by_port: HashMap<PortId, &'a PortActivity>,
}

impl<'a> Counters<'a> {
    pub fn new(topology: &'a Topology, probe: &'a Probe) -> Self {
        let known =
            |activity: &'a PortActivity| Some((topology.find_port(&activity.port)?, activity));

        Counters {
            topology,
            by_port: probe.activity.iter().filter_map(known).collect(),
        }
    }

    /// The errors at both ends of the part's cable, if either was read.
    pub fn errors(&self, part: Part) -> Option<u64> {
        let port = port_of(part)?;
        let ends = std::iter::once(port).chain(self.topology[port].peer);

        ends.filter_map(|end| self.by_port.get(&end)?.errors)
            .reduce(u64::saturating_add)
    }

    fn has_both_ends(&self, part: Part) -> bool {
        let near = port_of(part);
        let far = near.and_then(|port| self.topology[port].peer);
        let errors = |end: Option<PortId>| self.by_port.get(&end?)?.errors;

        errors(near).is_some() && errors(far).is_some()
    }

    /// Why the part fails, or is late.
    pub fn cause_of_trouble(&self, part: Part) -> Cause {
        match self.errors(part) {
            Some(0) if self.has_both_ends(part) => Cause::NoErrors,
            Some(0) => Cause::NoErrorsAtOneEnd,
            Some(count) => Cause::Errors { count },
            None => Cause::Unknown,
        }
    }

    /// Why only so many bytes a second get through the part.
    pub fn cause_of_slowness(&self, part: Part, bandwidth: f64) -> Cause {
        let adapter = part.adapter();
        if let Some(limit) = adapter.and_then(|port| limiting_pcie(self.topology, port, bandwidth))
        {
            return Cause::Pcie { limit };
        }

        // A link that damages packets may be full of the copies that are sent again.
        let trouble = self.cause_of_trouble(part);
        if let Cause::Errors { .. } = trouble {
            return trouble;
        }

        let sender = match part {
            Part::Receive(port) => self.topology[port].peer,
            _ => port_of(part),
        };
        let Some(activity) = sender.and_then(|port| self.by_port.get(&port)) else {
            return trouble;
        };

        if let Some(peak_use) = activity.peak_use
            && peak_use >= FULL
        {
            return Cause::OtherTraffic { peak_use };
        }

        match (part, activity.peak_stall) {
            (Part::Receive(_), Some(peak_stall)) if peak_stall >= HELD_UP => {
                Cause::Host { peak_stall }
            }
            _ => trouble,
        }
    }
}

/// What the adapter's PCIe path carries, if that accounts for this bandwidth.
pub fn limiting_pcie(topology: &Topology, port: PortId, bandwidth: f64) -> Option<f64> {
    let limit = pcie_limit(topology.node_of(port))?;
    NEAR_PCIE_LIMIT
        .contains(&(bandwidth / limit))
        .then_some(limit)
}

/// One end of the part's cable, if it is a single cable.
pub fn port_of(part: Part) -> Option<PortId> {
    match part {
        Part::Trunk(port) | Part::Cable(port) => Some(port),
        _ => part.adapter(),
    }
}
