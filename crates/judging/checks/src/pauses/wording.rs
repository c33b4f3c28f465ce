//! The words for a storm.

use super::links::Pauses;
use super::storm::{Proof, Storm};
use crate::advice::{host_in_words, hosts_of, labels};
use fabtop_engine::{Context, Description, Evidence};
use fabtop_model::text::{count, listed, percent, scaled};
use fabtop_model::{PortId, Topology, hostlist};
use fabtop_topology::UNKNOWN_HOST;

/// A sentence names this many ranges of hosts.
const MAX_HOST_RANGES: usize = 6;

impl Pauses {
    /// The words that follow "pauses", which name the priority if it is known.
    pub fn on_priority(&self) -> String {
        match self.priority {
            Some(priority) => format!(" on priority {priority}"),
            None => String::new(),
        }
    }
}

impl Storm {
    fn location(&self, topology: &Topology, ports: &[PortId]) -> String {
        match (self.links[0].pauser, ports) {
            (None, _) => format!("beyond {}", labels(topology, ports)),
            (Some(_), &[port]) => topology.link_label(port, "->"),
            (Some(_), _) => labels(topology, ports),
        }
    }

    fn summary(&self, topology: &Topology) -> String {
        let worst = &self.links[0];
        let pauser = match worst.pauser {
            Some(port) if topology.node_of(port).host() == UNKNOWN_HOST => "the host".into(),
            Some(port) => topology.node_of(port).name(),
            None => "the far end".into(),
        };
        let priority = worst.on_priority();

        match self.proof {
            Proof::Duration => format!(
                "Pause storm: {pauser} pauses the link{priority} for {} of the time.",
                percent(worst.at_most())
            ),
            Proof::StormEvents => format!(
                "Pause storm: {pauser} paused the link without end {}, by its own count.",
                count(worst.storms, "time")
            ),
            Proof::Watchdog => format!(
                "Pause storm: {pauser} paused the link until the PFC watchdog tripped {}, \
                 which drops traffic.",
                count(worst.watchdog_trips, "time")
            ),
            Proof::StormWarnings => format!(
                "Near a pause storm: {pauser} paused the link for almost as long as it allows \
                 itself, {}.",
                count(worst.storm_warnings, "time")
            ),
            Proof::Frames => format!(
                "Likely pause storm: {pauser} sends {} pause frames a second{priority}, enough to \
                 stop the link for good, and nothing crosses it.",
                scaled(worst.frames.round(), "")
            ),
        }
    }

    fn advice(&self, topology: &Topology) -> String {
        let worst = &self.links[0];
        let node = topology.node_of(worst.port());

        if worst.is_from_host(topology) {
            format!(
                "see whether {} or its adapter's driver has hung, or its PCIe stalls, and restart \
                 it. Until then, shut its switch port down. Turn on the PFC watchdog, so that one \
                 host cannot stop the fabric.",
                host_in_words(topology, worst.port())
            )
        } else if self.may_start_further {
            "follow the pause counters from switch to switch to the port that begins the storm, \
             or to a circle, which is a PFC deadlock. Turn on the PFC watchdog where it is off."
                .into()
        } else {
            format!(
                "no output of {} is seen to be full or paused, so check its buffers and its log, \
                 and shut the port down if it goes on.",
                node.name()
            )
        }
    }
}

impl Evidence for Storm {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let worst = &self.links[0];

        let location = self.location(topology, context.ports);
        let mut description =
            Description::new(location, self.summary(topology), self.advice(topology));

        if self.proof == Proof::Frames {
            let limit = "Frame counts bound the time paused, and do not give it.";
            description.details.push(limit.into());
        }
        if self.may_start_further {
            let limit = "Where the storm begins is not in view, so these may only pass it on.";
            description.details.push(limit.into());
        }

        let stopped = hosts_of(topology, &self.victims);
        if self.victims.len() > 1 {
            let mut reach = format!("Pauses reach {}", count(self.victims.len(), "port"));
            if !stopped.is_empty() {
                let names = listed(hostlist::ranges(&stopped), MAX_HOST_RANGES);
                reach += &format!(" and slow {}: {names}", count(stopped.len(), "host"));
            }
            description.details.push(reach + ".");
        }

        description.hosts = Some(hosts_of(topology, &[context.ports, &self.victims].concat()));
        description.victims = self
            .victims
            .iter()
            .map(|&port| topology.reference(port))
            .collect();

        description
            .with("kind", <&str>::from(self.proof))
            .with("priority", worst.priority)
            .with("paused_fraction", worst.time.map(|time| time.min(1.0)))
            .with(
                "frames_per_second",
                (worst.frames > 0.0).then_some(worst.frames),
            )
            .with("storms", (worst.storms > 0).then_some(worst.storms))
            .with(
                "watchdog_trips",
                (worst.watchdog_trips > 0).then_some(worst.watchdog_trips),
            )
    }
}
