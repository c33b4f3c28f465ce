//! The summary and the advice for each kind of root.

use super::case::Case;
use super::kind::Kind;
use crate::{like_links, slow_ethernet};
use fabtop_model::text::{count, listed, percent};
use fabtop_model::{PortId, Topology};

/// A link that carries less than this share of its rate on average is not called full.
const LOOKS_FULL: f64 = 0.9;

pub struct Sentences<'a> {
    pub topology: &'a Topology,
    pub case: &'a Case,
    pub kind: Kind,
    /// The port of the node that the traffic is for.
    pub receiver: Option<PortId>,
    /// One of the hosts that are slowed.
    pub sender: Option<&'a String>,
}

fn percent_or_unknown(share: Option<f64>) -> String {
    share.map_or("an unknown share".into(), percent)
}

impl Sentences<'_> {
    fn switch(&self) -> String {
        self.topology.node_of(self.case.root.port).name()
    }

    fn host(&self) -> String {
        match self.receiver {
            Some(port) => self.topology.node_of(port).host(),
            None => "the far end".into(),
        }
    }

    fn is_full(&self) -> bool {
        self.case.activity.used >= Some(LOOKS_FULL)
    }

    fn takes_nothing(&self) -> bool {
        self.case.activity.used.is_some_and(|used| used < 0.02)
    }

    pub fn summary(&self) -> String {
        let switch = self.switch();
        let host = self.host();
        let used = percent_or_unknown(self.case.activity.used);
        let stall = percent_or_unknown(self.case.activity.stall);
        let peak = percent(self.case.peak_stall);
        let terms = self.topology.fabric(self.case.root.port).terms();
        let waits = terms.waits;
        let ports = count(self.case.root.ports().count(), "port");

        match self.kind {
            Kind::SlowReceiver if self.takes_nothing() => format!(
                "Stuck receiver: {host} takes next to nothing, \
                 and the port {waits} {stall} of the time."
            ),
            Kind::SlowReceiver => format!(
                "Slow receiver: {host} takes {used} of the link's rate, \
                 and the port {waits} {stall} of the time."
            ),
            Kind::Deadlock => {
                format!(
                    "{}: {ports} wait for each other in a circle, and carry no traffic.",
                    terms.deadlock
                )
            }
            Kind::Standstill => {
                format!("Standstill: {ports} wait nearly all the time, and carry next to nothing.")
            }
            Kind::OutOfView => format!(
                "Stalled up to {peak} of the time. The root lies beyond this node's view: \
                 the stalls lead outside the nodes that were read."
            ),
            Kind::Uplinks => self.summary_of_uplinks(),
            Kind::Undecided => self.summary_of_undecided(),
            Kind::Unprovable => format!(
                "The link to {host} is {used} full. The {} of what feeds it are stuck \
                 or missing, so nothing shows whether it holds them up.",
                terms.stall_counters
            ),
            Kind::Qos { lane } => format!(
                "QoS at work: the link is {used} full, and lane {lane} yields to a lane of \
                 higher weight, as the arbitration table says."
            ),
            Kind::NarrowLink => format!(
                "Narrow link: it is slower than the other links of {switch}, runs at {used} of \
                 its rate, and stalls what feeds it up to {peak} of the time."
            ),
            Kind::Burst => format!(
                "Bursts, or a link that is slower than it says: the port averages {used} of its \
                 rate, well above its likes, and what feeds it waits up to {peak} of the time."
            ),
            Kind::Incast => format!(
                "Incast: more is sent to {host} than its link carries. \
                 The link is {used} full, and senders wait up to {peak} of the time."
            ),
            Kind::Collision => format!(
                "Routes collide: flows share this link, which is {used} full, \
                 and wait up to {peak} of the time."
            ),
        }
    }

    fn summary_of_uplinks(&self) -> String {
        let switch = self.switch();
        let peak = percent(self.case.peak_stall);
        let all = self.case.uplinks;
        let at_fault = self.case.root.ports().count();

        let state = if !self.is_full() {
            let used = percent_or_unknown(self.case.activity.used);
            format!(
                "the {all} uplinks of {switch} fill in bursts, or one is slower than it says, \
                     at {used} of their rate"
            )
        } else if at_fault == all {
            format!("all {all} uplinks of {switch} are full")
        } else {
            format!("{at_fault} of the {all} uplinks of {switch} are full")
        };

        format!(
            "Oversubscription: {state}, and traffic behind them waits up to {peak} of the time."
        )
    }

    fn summary_of_undecided(&self) -> String {
        let mut summary = format!(
            "Stalls of up to {} end at {}, and the counters cannot tell at which output.",
            percent(self.case.peak_stall),
            self.switch()
        );

        match self.case.activity.used {
            Some(used) if used > 0.0 => {
                let root = &self.case.root;
                let ports = root.ports().chain(root.other_candidates.iter().copied());
                let links = ports.map(|port| self.topology.label(port));

                summary += &format!(
                    " The candidates, likeliest first, are {}.",
                    listed(links, 4)
                );
            }
            Some(_) => summary += " None of them sends anything.",
            None if self.lacks_rate() => summary += " The rates of its links are not known.",
            None => summary += " Its traffic counters are stuck or missing.",
        }

        summary
    }

    fn lacks_rate(&self) -> bool {
        let port = self.case.root.port;
        let mut ends = like_links::ends(self.topology, port);

        self.topology.fabric(port).has_pauses() && ends.all(|end| end.capacity().is_none())
    }

    pub fn advice(&self) -> String {
        let fabric = self.topology.fabric(self.case.root.port);
        let switch = self.switch();
        let host = self.host();

        match self.kind {
            Kind::SlowReceiver if self.takes_nothing() => {
                format!("see whether {host} or its adapter's driver has hung, and restart it.")
            }
            Kind::SlowReceiver => {
                let advice = format!(
                    "check PCIe width and memory bandwidth on {host} (`fabtop ports` there)."
                );

                match self
                    .sender
                    .and_then(|sender| fabric.bandwidth_test(&[sender.clone(), host]))
                {
                    Some(line) => format!("{advice} Confirm with `{line}`."),
                    None => advice,
                }
            }
            Kind::Deadlock => fabric.advice().deadlock.into(),
            Kind::Standstill => format!(
                "look for what the hosts or switches share, such as a driver that has hung, or \
                 routes that deadlock; if jobs do run, {}.",
                fabric.terms().wrong_stalls
            ),
            Kind::OutOfView => fabric.advice().out_of_view.into(),
            Kind::Uplinks if self.case.root.ports().count() < self.case.uplinks => format!(
                "spread the routes over all uplinks of {switch}: {}",
                fabric.advice().spreading
            ),
            Kind::Uplinks => format!("keep jobs' traffic under {switch}, or give it more uplinks."),
            Kind::Undecided if self.case.activity.used.is_some() && fabric.has_pauses() => format!(
                "read the counters of {switch} more often; if nothing is ever full, measure its links."
            ),
            Kind::Undecided if self.case.activity.used.is_some() => format!(
                "look closer with `fabtop diagnose --interval 100ms`, adding `--routing static` if \
                 that is so; if nothing is ever full, measure the links of {switch}."
            ),
            Kind::Undecided if self.lacks_rate() => {
                "give the links' rates, as a column `gbps` or as a mapping's `speed`.".into()
            }
            Kind::Undecided | Kind::Unprovable => fabric.advice().blind_spot.into(),
            Kind::Qos { .. } => "nothing, unless that lane needs a larger share; \
                                 then change the weights in the subnet manager."
                .into(),
            Kind::NarrowLink if fabric.has_pauses() => slow_ethernet::ADVICE.into(),
            Kind::Burst if fabric.has_pauses() => format!(
                "read the counters of {switch} more often. If the link fills, stagger the \
                 senders, and if it never does, measure it."
            ),
            Kind::NarrowLink => "reseat or replace the cable; \
                                 `fabtop ports --fabric` shows the width and speed of both ends."
                .into(),
            Kind::Burst => {
                "look closer with `fabtop diagnose --interval 100ms`. If the link fills, \
                            stagger the senders, and if it never does, measure it."
                    .into()
            }
            Kind::Incast => format!(
                "find what converges on {host} (a file server, a reduction's root), \
                 then spread that load or limit the senders."
            ),
            Kind::Collision => fabric.advice().collision.into(),
        }
    }
}
