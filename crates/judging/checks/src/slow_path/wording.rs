//! A culprit in words and in JSON.

use super::cause::{Cause, port_of};
use super::culprit::{Culprit, Measured, Site};
use crate::advice::{hosts_of, isolation};
use fabtop_engine::{Context, Description, Evidence, cable_ends};
use fabtop_model::text::{bit_rate, count, listed, percent, scaled};
use fabtop_model::{Place, PortId, Repair, Topology};
use fabtop_tomography::{Part, Symptom, leaf};
use std::collections::BTreeSet;

/// A sentence names this many pairs or parts.
const MAX_NAMED: usize = 4;

impl Evidence for Culprit {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let summary = format!("{}{}", self.summary(topology), self.reason());

        let pair = |&(from, to): &(PortId, PortId)| {
            format!("{} -> {}", topology.label(from), topology.label(to))
        };
        let pairs = listed(self.pairs.iter().map(pair), MAX_NAMED);
        let seen = format!("Seen in {}: {pairs}.", count(self.results, "measurement"));

        let ends = self.ends();
        let suffering = match self.site {
            Site::Known(Part::Adapter(port)) => vec![port],
            _ => ends,
        };
        let victims = suffering
            .iter()
            .filter(|port| !context.ports.contains(port));

        let description = Description {
            details: vec![seen],
            victims: victims.map(|&port| topology.reference(port)).collect(),
            hosts: Some(hosts_of(topology, &suffering)),
            repairs: Some(self.repairs(topology)),
            ..Description::new(self.location(topology), summary, self.advice(topology))
        };
        self.with_numbers(description, topology)
    }
}

impl Culprit {
    fn ends(&self) -> Vec<PortId> {
        let ends = self.pairs.iter().flat_map(|&(from, to)| [from, to]);
        ends.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn location(&self, topology: &Topology) -> String {
        match &self.site {
            Site::Known(part) => name(topology, *part),
            Site::OneOf(parts) => {
                let names: Vec<String> = parts.iter().map(|&part| name(topology, part)).collect();
                names.join(" or ")
            }
            Site::Between(..) => {
                let ends = self.ends();
                let leaves: BTreeSet<_> = ends
                    .iter()
                    .filter_map(|&port| leaf(topology, port))
                    .collect();

                let names: Vec<String> = if self.symptom == Symptom::Slow && leaves.len() > 1 {
                    leaves
                        .into_iter()
                        .map(|leaf| topology[leaf].name())
                        .collect()
                } else {
                    ends.into_iter().map(|port| topology.label(port)).collect()
                };
                format!("between {}", listed(names, MAX_NAMED))
            }
        }
    }

    fn summary(&self, topology: &Topology) -> String {
        let worst = &self.measured[0];

        let mut summary = match self.symptom {
            Symptom::Corrupt => "Data arrived that differs from what was sent.".to_owned(),
            Symptom::Unreachable => "No data got through before the deadline.".to_owned(),
            Symptom::Refused => "The probe's requests were refused.".to_owned(),
            Symptom::Late => format!(
                "Messages take {}, and those of like pairs take {}.",
                microseconds(worst.value),
                microseconds(worst.usual)
            ),
            Symptom::Slow => {
                let measured = self.measured.iter();
                let mut flows: Vec<_> = measured.map(|one| flow(topology, one)).collect();
                // Directions cannot be told apart where the part is not known.
                if worst.part.is_none() {
                    flows.truncate(1);
                }

                format!(
                    "Data {}, where like pairs reach {}.",
                    flows.join(" and "),
                    bit_rate(worst.usual)
                )
            }
        };

        if !matches!(self.site, Site::Known(_)) {
            summary += " The pairs that were measured cannot tell which part is at fault.";
        }
        summary
    }

    /// A sentence on the cause that begins with a space, or nothing.
    fn reason(&self) -> String {
        match self.cause {
            Cause::OtherTraffic { peak_use } => format!(
                " The link ran at {} of its rate, so other traffic took the rest.",
                percent(peak_use)
            ),
            Cause::Pcie { limit } => {
                format!(" Its PCIe link carries only about {}.", bit_rate(limit))
            }
            Cause::Errors { count: errors } => {
                format!(" Its link counted {} meanwhile.", count(errors, "error"))
            }
            Cause::Host { peak_stall } => format!(
                " The switch waited for it for {} of the time, so the host is the limit.",
                percent(peak_stall)
            ),
            Cause::NoErrors => " Its link counted no errors.".into(),
            Cause::NoErrorsAtOneEnd => {
                " One end of its link counted no errors, and the other was not read.".into()
            }
            Cause::Unknown => String::new(),
        }
    }

    fn advice(&self, topology: &Topology) -> String {
        let part = match self.site {
            Site::Known(part) => Some(part),
            _ => None,
        };

        let advice = match (self.symptom, self.cause, part) {
            (Symptom::Corrupt, ..) => {
                "drain the hosts at once, and test their memory and PCIe; \
                 links have checksums, so suspect the adapter or the host."
            }
            (Symptom::Refused, ..) => {
                "read the kernel's log on the hosts, and check `ulimit -l` and the IOMMU there."
            }
            (_, Cause::OtherTraffic { .. }, _) => "probe again when no job uses the link.",
            (_, Cause::Pcie { .. }, _) => {
                "move the card to a faster slot, or reseat it; `lspci -vv` shows LnkCap and LnkSta."
            }
            (_, Cause::Host { .. }, _) => {
                "look at the host's load, memory and PCIe settings, and leave the cable alone."
            }
            (_, _, Some(Part::Cable(port))) => {
                let isolation = isolation(topology, port);
                return format!(
                    "reseat the cable, and replace it if that does not help.{isolation}"
                );
            }
            (_, Cause::Errors { .. }, _) => {
                "reseat the cable, and replace it if that does not help."
            }
            (Symptom::Unreachable, _, Some(Part::Adapter(_))) => {
                "check its cable and its switch port, and its address and partition or VLAN."
            }
            (Symptom::Late, _, Some(Part::Adapter(_))) => {
                "compare the host's load and power saving with its likes, and then swap the cable."
            }
            (_, _, Some(Part::Adapter(_))) => {
                "swap its cable with a neighbour's and probe again. If the fault stays, \
                 look at the adapter, its PCIe slot and rate limits on its switch port."
            }
            (_, _, Some(_)) => "look at the switch's uplinks, health and settings.",
            (Symptom::Unreachable, _, None) => {
                "check that the adapters are cabled, and share a partition or can route to each \
                 other. A probe with another adapter that works tells which is at fault."
            }
            (_, _, None) => {
                "probe again with more adapters, or where the fabric's routes can be read."
            }
        };

        advice.into()
    }

    fn repairs(&self, topology: &Topology) -> Vec<Repair> {
        let is_device = matches!(self.cause, Cause::Pcie { .. } | Cause::Host { .. })
            || matches!(self.symptom, Symptom::Corrupt | Symptom::Refused);

        let repair = |&part: &Part| {
            let node = match (port_of(part), part.switch()) {
                (Some(port), _) if is_device => topology[port].node,
                (Some(port), _) => return Some(Repair::of_cable(topology, port)),
                (None, switch) => switch?,
            };
            Some(Repair::at([Place::of_node(topology, node)]))
        };

        match (&self.site, self.cause) {
            (Site::Between(..), _) | (_, Cause::OtherTraffic { .. }) => Vec::new(),
            (Site::Known(part), _) => Vec::from_iter(repair(part)),
            (Site::OneOf(parts), _) => {
                let doubt = format!("One of {} is at fault.", count(parts.len(), "part"));
                let repairs = parts.iter().filter_map(repair);
                repairs.map(|repair| repair.because(&doubt)).collect()
            }
        }
    }

    fn with_numbers(&self, description: Description, topology: &Topology) -> Description {
        let worst = &self.measured[0];
        let mut description = description
            .with("kind", self.symptom_name())
            .with("cause", self.cause.name())
            .with("operation", self.kind.operation.name())
            .with("measurements", self.results);

        if let Site::OneOf(parts) = &self.site {
            let ports = parts.iter().filter_map(|&part| port_of(part));
            let ports: Vec<_> = ports.map(|port| topology.reference(port)).collect();
            description = description.with("candidates", ports);
        }
        if let Cause::Errors { count } = self.cause {
            description = description.with("errors", count);
        }

        match self.symptom {
            Symptom::Slow => description
                .with("direction", self.direction(topology))
                .with("size", self.kind.size)
                .with("bytes_per_second", worst.value)
                .with("usual_bytes_per_second", worst.usual),
            Symptom::Late => description
                .with("latency_seconds", worst.value)
                .with("usual_latency_seconds", worst.usual),
            _ => description,
        }
    }

    /// Which way data is slow, as seen from the first port at fault.
    fn direction(&self, topology: &Topology) -> Option<&'static str> {
        let direction = match self.measured[0].part? {
            _ if self.measured.len() > 1 => "both",
            Part::Send(_) | Part::OutOf(_) => "send",
            Part::Receive(_) | Part::Into(_) => "receive",
            Part::Trunk(port) if cable_ends(topology, port)[0] == port => "send",
            Part::Trunk(_) => "receive",
            Part::Adapter(_) | Part::Cable(_) | Part::Switch(_) => "both",
        };

        Some(direction)
    }
}

pub fn name(topology: &Topology, part: Part) -> String {
    match part {
        Part::Send(port) | Part::Receive(port) | Part::Adapter(port) => topology.label(port),
        Part::Trunk(port) | Part::Cable(port) => {
            topology.link_label(cable_ends(topology, port)[0], "<->")
        }
        Part::OutOf(leaf) | Part::Into(leaf) => format!("{} (uplinks)", topology[leaf].name()),
        Part::Switch(node) => topology[node].name(),
    }
}

/// How fast data goes in one direction, in words that follow "Data".
fn flow(topology: &Topology, measured: &Measured) -> String {
    let way = match measured.part {
        Some(Part::Send(_) | Part::OutOf(_)) => "leaves it".into(),
        Some(Part::Receive(_) | Part::Into(_)) => "reaches it".into(),
        Some(Part::Trunk(port)) => format!("crosses it from {}", topology.node_of(port).name()),
        Some(_) => "crosses it".into(),
        None => "flows".to_owned(),
    };

    format!("{way} at {}", bit_rate(measured.value))
}

fn microseconds(seconds: f64) -> String {
    if seconds < 1e-3 {
        format!("{:.1} us", seconds * 1e6)
    } else {
        format!("{} ms", scaled(seconds * 1e3, ""))
    }
}
