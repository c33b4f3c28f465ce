//! The words for the transport's errors.

use super::blame::{Case, End, Trouble, resends};
use crate::advice::{MAX_NAMED_PORTS, hosts_of, labels};
use crate::tally::{fine_percent, share};
use fabtop_engine::{Context, Description, Evidence};
use fabtop_model::text::duration;
use fabtop_model::{Fault, PortId, Topology};
use serde_json::{Value, json};

/// Each kind of event, with its JSON field and its words.
const EVENTS: [(Fault, &str, &str); 7] = [
    (Fault::GaveUp, "retries_exhausted", "retries exhausted"),
    (Fault::TimedOut, "timeouts", "timeouts"),
    (Fault::Resent, "resends", "resends"),
    (Fault::OutOfOrder, "out_of_order", "out of order"),
    (Fault::Duplicate, "duplicates", "duplicates"),
    (Fault::NoReceive, "no_receive", "no receive posted"),
    (
        Fault::PeerNotReady,
        "peer_not_ready",
        "peer not ready (RNR)",
    ),
];

impl Case {
    fn summary(&self, topology: &Topology) -> String {
        let worst = &self.blamed[0].tally;
        let of_packets = |fault| match share(worst.faults(fault), worst.packets()) {
            Some(share) => format!("{} of the packets", fine_percent(share)),
            None => "many packets".into(),
        };

        match self.trouble {
            Trouble::RetriesExhausted => {
                "Retries ran out, which breaks a connection and usually kills its job.".into()
            }
            Trouble::DeadPath => {
                "Dead path: packets are sent again and again, and nothing comes back.".into()
            }
            Trouble::Loss => self.summary_of_loss(topology),
            Trouble::NoBuffers => format!(
                "Receiver without buffers: no receive was posted for {}.",
                of_packets(Fault::NoReceive)
            ),
            Trouble::PeerHasNoBuffers => format!(
                "A peer has no buffers: it had posted no receive for {}.",
                of_packets(Fault::PeerNotReady)
            ),
            Trouble::OutOfOrder => format!(
                "Out of order: {} came before their turn, and no sender in view resends.",
                of_packets(Fault::OutOfOrder)
            ),
            Trouble::Unweighed => {
                "Packets were sent again, and no traffic is counted to weigh that against.".into()
            }
        }
    }

    fn summary_of_loss(&self, topology: &Topology) -> String {
        let amount = match self.loss() {
            Some(share) => format!("for up to {} of the packets", fine_percent(share)),
            None => "often".into(),
        };

        let senders: Vec<PortId> = self.witnesses.iter().map(|end| end.port).collect();
        if senders.is_empty() {
            return format!("Packet loss: the transport has to send again {amount}.");
        }

        let own = &self.blamed[0].tally;
        let senders = labels(topology, &senders);

        if own.faults(Fault::OutOfOrder) > resends(own) {
            format!(
                "Packet loss on the way to this port: the transport of {senders} has to send \
                 again {amount}."
            )
        } else {
            format!(
                "Packet loss at this port: the transport has to send again {amount}. There is \
                 loss at {senders} too."
            )
        }
    }

    fn advice(&self, topology: &Topology) -> String {
        let advice = topology.fabric(self.blamed[0].port).advice();

        let remedy = match self.trouble {
            Trouble::RetriesExhausted if self.is_old() => {
                return "nothing, unless the count rises; a job that is killed leaves some.".into();
            }
            Trouble::RetriesExhausted | Trouble::DeadPath => advice.no_answer,
            Trouble::Loss => advice.loss,
            Trouble::NoBuffers => {
                "the fabric is not at fault. Have the application on this host post more \
                 receives, and see whether it is short of CPU."
            }
            Trouble::PeerHasNoBuffers => {
                "the fabric is not at fault. Run `fabtop diagnose` on the job's other hosts to \
                 find the receiver, and have it post more receives."
            }
            Trouble::OutOfOrder => {
                "nothing under adaptive routing. Otherwise packets are lost on the way here, \
                 so run `fabtop diagnose` on a sender."
            }
            Trouble::Unweighed => {
                return "add the ports' counters of packets or bytes, or run `fabtop diagnose` \
                        on the host."
                    .into();
            }
        };

        if self.is_old() {
            format!("compare a later dump with --baseline. If the counts still rise: {remedy}")
        } else {
            remedy.into()
        }
    }
}

impl End {
    fn sentence(&self, topology: &Topology) -> String {
        let mut counts = Vec::new();
        for (fault, _, words) in EVENTS {
            let count = self.tally.faults(fault);
            if count > 0.0 {
                counts.push(format!("{words} {count:.0}"));
            }
        }

        let mut sentence = format!("{}: {}", topology.label(self.port), counts.join(", "));
        if let Some(packets) = self.tally.packets() {
            sentence += &format!(", beside {packets:.0} packets");
        }
        if let Some(seconds) = self.tally.seconds.filter(|_| self.tally.is_timed) {
            sentence += &format!(" in {}", duration(seconds));
        }
        sentence + "."
    }

    fn as_json(&self, topology: &Topology) -> Value {
        let mut fields = json!({
            "port": topology.reference(self.port),
            "label": topology.label(self.port),
            "packets": self.tally.packets().map(|packets| packets as u64),
        });

        // A count that is absent is zero, or is one that the driver does not keep.
        for (fault, field, _) in EVENTS {
            let count = self.tally.faults(fault);
            if count > 0.0 {
                fields[field] = json!(count as u64);
            }
        }
        fields
    }
}

impl Evidence for Case {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;

        let mut summary = self.summary(topology);
        if self.is_old() {
            summary.insert_str(0, "Old totals, of unknown age. ");
        }
        let location = labels(topology, context.ports);
        let mut description = Description::new(location, summary, self.advice(topology));

        for end in self.involved().take(MAX_NAMED_PORTS) {
            description.details.push(end.sentence(topology));
        }
        if self.trouble == Trouble::Loss && self.witnesses.len() == 1 {
            let doubt = "With one sender, the loss may be anywhere between the two.";
            description.details.push(doubt.into());
        }
        if self.blamed.len() > 1 && self.trouble != Trouble::NoBuffers {
            let hint = "No one port stands out, so look for a peer or a path that they share.";
            description.details.push(hint.into());
        }

        let involved: Vec<PortId> = self.involved().map(|end| end.port).collect();
        description.hosts = Some(hosts_of(topology, &involved));
        for end in &self.witnesses {
            description.victims.push(topology.reference(end.port));
        }

        let counts: Vec<Value> = self.involved().map(|end| end.as_json(topology)).collect();
        description
            .with("kind", <&str>::from(self.trouble))
            .with("resent_fraction", self.loss())
            .with("seconds", self.blamed[0].tally.seconds)
            .with("counts", counts)
    }
}
