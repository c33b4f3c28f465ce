//! The words for marks and congestion notifications.

use super::{Congestion, Part, Sign};
use crate::advice::{host_in_words, hosts_of, labels};
use crate::tally::fine_percent;
use fabtop_engine::{Context, Description, Evidence};
use fabtop_model::text::scaled;
use fabtop_model::{Signal, Topology};

impl Sign {
    fn amount(&self) -> String {
        let events = match self.signal {
            Signal::MarksSet | Signal::MarksReceived => "ECN marks",
            _ => "congestion notifications (CNPs)",
        };

        let mut amount = match self.per_second {
            Some(rate) => format!("{} {events} a second", scaled(rate.round(), "")),
            None => format!("{} {events} since the baseline", scaled(self.events, "")),
        };
        if let Some(share) = self.share {
            amount += &format!(", for {} of its packets", fine_percent(share));
        }
        amount
    }

    fn summary(&self) -> String {
        let amount = self.amount();

        match (self.part, self.signal) {
            (Part::Marking, _) => format!("Congested queue: the port sets {amount}."),
            (Part::Receiving, Signal::CnpsSent) => {
                format!("Congestion on the way here: the port sends {amount}.")
            }
            (Part::Receiving, _) => format!("Congestion on the way here: the port gets {amount}."),
            (Part::Slowed, _) => format!("Held back by congestion: the port gets {amount}."),
            (Part::Ignoring, _) => {
                format!("The sender does not slow down: the port ignores {amount}.")
            }
        }
    }

    fn advice(&self, topology: &Topology) -> String {
        let host = host_in_words(topology, self.port);
        let is_switch = topology.node_of(self.port).is_switch();

        match self.part {
            Part::Marking if !is_switch => {
                format!("check PCIe width and memory bandwidth on {host}, which does not keep up.")
            }
            Part::Marking if topology.leads_to_switch(self.port) => {
                topology.fabric(self.port).advice().collision.into()
            }
            Part::Marking => "find what converges on this link, and spread that load. If the link \
                              is far from full, raise the switch's ECN thresholds."
                .into(),
            Part::Receiving => format!(
                "find what converges on {host}, and spread that load. If its link is far from \
                 full, the queue is further up or the ECN thresholds are too low: the switches' \
                 ECN counters tell which."
            ),
            Part::Slowed => "run `fabtop diagnose` on the job's other hosts to find the receiver \
                             that gets the marks, or read the switches' ECN counters."
                .into(),
            Part::Ignoring => "turn on congestion control (DCQCN's reaction point) for RoCE's \
                               priority on the adapter. Until then only PFC holds it back, which \
                               stalls others too."
                .into(),
        }
    }
}

impl Evidence for Congestion {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let worst = &self.blamed[0];

        let location = match context.ports {
            [port] if topology.node_of(*port).is_switch() => topology.link_label(*port, "->"),
            ports => labels(topology, ports),
        };
        let mut description = Description::new(location, worst.summary(), worst.advice(topology));

        if self.blamed.len() > 1 {
            let first = topology.label(worst.port);
            description
                .details
                .push(format!("The figures are those of {first}."));
        }
        if !self.victims.is_empty() {
            let victims = labels(topology, &self.victims);
            description
                .details
                .push(format!("The congestion also shows at {victims}."));
        }

        let far_ends = context.ports.iter().filter_map(|&port| topology[port].peer);
        let mut involved = [context.ports, &self.victims].concat();
        involved.extend(far_ends);

        description.hosts = Some(hosts_of(topology, &involved));
        description.victims = self
            .victims
            .iter()
            .map(|&port| topology.reference(port))
            .collect();

        description
            .with("kind", <&str>::from(worst.part))
            .with("per_second", worst.per_second)
            .with("fraction_of_packets", worst.share)
    }
}
