//! From a root and its tree to a detection, and from that to words.

use super::case::{Case, Tick};
use super::kind::Kind;
use fabtop_engine::{Context, Description, Detection, Evidence, Pressure, View};
use fabtop_model::text::{count, duration, listed, percent};
use fabtop_model::{Branch, Confidence, PortId, Severity, Topology, hostlist};
use serde_json::json;
use std::collections::BTreeSet;

/// Finding the hosts that are routed through a root walks every route, so few roots get that.
const MAX_ROUTED_ROOTS: usize = 32;

/// Longer lists of routed hosts are given only in JSON.
const MAX_ROUTED_TEXT: usize = 200;

struct Congestion {
    case: Case,
    kind: Kind,
}

/// What a finding says first and last.
struct Explanation {
    summary: String,
    advice: String,
}

pub fn detection(view: &View, case: Case) -> Detection {
    let topology = view.topology;
    let root = case.root.clone();
    let kind = Kind::of(topology, &case, view.thresholds().stall);

    let severity = match kind {
        Kind::Qos { .. } => Severity::Info,
        Kind::OutOfView => Severity::Warning,
        _ if case.peak_stall >= view.thresholds().critical_stall => Severity::Critical,
        _ => Severity::Warning,
    };

    let mut confidence = root.confidence;
    if topology.fabric(root.port).caveat().is_some() {
        confidence = confidence.min(Confidence::Medium);
    }

    let key = match kind {
        Kind::Deadlock => format!("deadlock:{}", topology.reference(root.port)),
        _ => topology.reference(root.port).to_string(),
    };
    let pressure = Pressure {
        peak_stall: case.peak_stall,
        victims: case.victims.len(),
    };
    let weight = case.total_stall;

    let mut detection = Detection::new(topology, key, severity, Congestion { case, kind })
        .with_confidence(confidence)
        .weighing(weight);
    detection.pressure = Some(pressure);

    if kind == Kind::OutOfView {
        detection
    } else {
        detection.blaming(root.ports())
    }
}

impl Evidence for Congestion {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let root = &self.case.root;
        let hosts = self.slowed_hosts(topology);

        let knows_routes = self.case.has_static_routes && root.group_ports.is_empty();
        let routed = (knows_routes && context.rank < MAX_ROUTED_ROOTS)
            .then(|| fabtop_routing::crossing(topology, root.port));

        // Flows to one host may meet before its own link, and that is an incast all the same.
        let mut kind = self.kind;
        let mut receiver = topology[root.port].peer;
        if kind == Kind::Collision
            && let Some(crossing) = &routed
            && let [destination] = crossing.destinations[..]
        {
            kind = Kind::Incast;
            receiver = Some(destination);
        }

        let explanation = self.explain(topology, kind, receiver, hosts.first());
        let location = self.location(topology);
        let mut description = Description::new(location, explanation.summary, explanation.advice);

        self.add_victims(topology, hosts, &mut description);
        if let Some(caveat) = topology.fabric(root.port).caveat() {
            description.details.push(caveat.into());
        }
        if let Some(fabtop_routing::Crossing {
            sources,
            destinations,
        }) = routed
        {
            description = self.with_routes(topology, &sources, &destinations, description);
        }

        self.with_figures(context, description.with("kind", <&str>::from(kind)))
    }
}

fn percent_or_unknown(share: Option<f64>) -> String {
    share.map_or("an unknown share".into(), percent)
}

impl Congestion {
    fn slowed_hosts(&self, topology: &Topology) -> BTreeSet<String> {
        let nodes = self
            .case
            .victims
            .iter()
            .map(|victim| topology[victim.port].node);

        nodes
            .filter(|&node| topology.is_on_host(node))
            .map(|node| topology[node].host())
            .collect()
    }

    fn location(&self, topology: &Topology) -> String {
        let root = &self.case.root;
        let labels = root.ports().map(|port| topology.label(port));

        match self.kind {
            Kind::Deadlock => labels.collect::<Vec<_>>().join(" -> "),
            Kind::Uplinks => format!("the uplinks of {}", topology.node_of(root.port).name()),
            Kind::OutOfView => format!("beyond {}", listed(labels, 4)),
            _ => topology.link_label(root.port, "->"),
        }
    }

    fn explain(
        &self,
        topology: &Topology,
        kind: Kind,
        receiver: Option<PortId>,
        sender: Option<&String>,
    ) -> Explanation {
        let port = self.case.root.port;
        let switch = topology.node_of(port).name();
        let host = receiver.map_or("the far end".into(), |end| topology.node_of(end).host());

        let advice = match kind {
            Kind::SlowReceiver => {
                let mut advice = format!(
                    "check PCIe width and memory bandwidth on {host} (`fabtop ports` there)."
                );
                if let Some(sender) = sender
                    && let Some(test) = topology.fabric(port).bandwidth_test(sender, &host)
                {
                    advice = format!("{advice} {test}");
                }
                advice
            }
            Kind::Deadlock => "change to a routing engine that is free of credit loops; \
                               `fabtop plan` ranks those that fit."
                .into(),
            Kind::OutOfView => topology.fabric(port).advice().out_of_view.into(),
            Kind::Uplinks => format!("keep jobs' traffic under {switch}, or give it more uplinks."),
            Kind::Qos { .. } => "nothing, unless that lane needs a larger share; \
                                 then change the weights in the subnet manager."
                .into(),
            Kind::NarrowLink => "reseat or replace the cable; \
                                 `fabtop ports --fabric` shows the width and speed of both ends."
                .into(),
            Kind::Burst => "look closer with `fabtop diagnose --interval 100ms`, \
                            and stagger the senders."
                .into(),
            Kind::Incast => format!(
                "find what converges on {host} (a file server, a reduction's root), \
                 then spread that load or limit the senders."
            ),
            Kind::Collision => "compare routings with `fabtop plan`, turn on adaptive routing, \
                                or place the job on fewer switches."
                .into(),
        };

        Explanation {
            summary: self.summary(kind, &switch, &host),
            advice,
        }
    }

    fn summary(&self, kind: Kind, switch: &str, host: &str) -> String {
        let used = percent_or_unknown(self.case.activity.used);
        let stall = percent_or_unknown(self.case.activity.stall);
        let peak = percent(self.case.peak_stall);
        let ports = self.case.root.ports().count();

        match kind {
            Kind::SlowReceiver => format!(
                "Slow receiver: {host} takes {used} of the link's rate, \
                 and the port waits for credit {stall} of the time."
            ),
            Kind::Deadlock => format!(
                "Deadlock: {} wait for each other in a circle, and carry no traffic.",
                count(ports, "port")
            ),
            Kind::OutOfView => format!(
                "Stalled up to {peak} of the time. The root lies beyond this node's view: \
                 the stalls lead outside the nodes that were read."
            ),
            Kind::Uplinks => format!(
                "Oversubscription: all {ports} uplinks of {switch} are full, \
                 and traffic behind them waits up to {peak} of the time."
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
                "Bursts: the port averages {used} of its rate, the most of its switch, \
                 and what feeds it waits up to {peak} of the time."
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

    fn add_victims(
        &self,
        topology: &Topology,
        hosts: BTreeSet<String>,
        description: &mut Description,
    ) {
        let mut switches = BTreeSet::new();

        for victim in &self.case.victims {
            let port = topology.reference(victim.port);
            if victim.stall.is_some() {
                description.victims.push(port.clone());
            }
            if topology.node_of(victim.port).is_switch() {
                switches.insert(topology[victim.port].node);
            }

            description.tree.push(Branch {
                port,
                label: topology.label(victim.port),
                parent: victim.parent,
                stall: victim.stall,
            });
        }

        if !description.victims.is_empty() && self.kind != Kind::OutOfView {
            let ports = count(description.victims.len(), "port");
            let mut reach = format!("Back-pressure reaches {ports}");

            if !switches.is_empty() {
                reach += &format!(" on {}", count(switches.len(), "switch"));
            }
            if !hosts.is_empty() {
                let names = listed(hostlist::ranges(&hosts), 6);
                reach += &format!(" and slows {}: {names}", count(hosts.len(), "host"));
            }
            description.details.push(reach);
        }

        description.hosts = Some(hosts.into_iter().collect());
    }

    fn with_routes(
        &self,
        topology: &Topology,
        sources: &[PortId],
        destinations: &[PortId],
        mut description: Description,
    ) -> Description {
        let host_list = |ports: &[PortId]| {
            hostlist::compress(ports.iter().map(|&port| topology.node_of(port).host()))
        };
        let from = host_list(sources);
        let to = host_list(destinations);

        if topology.leads_to_switch(self.case.root.port) && from.len() + to.len() < MAX_ROUTED_TEXT
        {
            let detail = format!("Routes through it lead from {from} to {to}");
            description.details.push(detail);
        }

        description.with("routed_from", from).with("routed_to", to)
    }

    fn with_figures(&self, context: &Context, mut description: Description) -> Description {
        let topology = context.topology;
        let case = &self.case;

        let tick_seconds = match case.tick {
            Tick::Given(seconds) => Some(seconds),
            Tick::Estimated { scale } => topology
                .tick_seconds(case.root.port)
                .map(|tick| tick * scale),
        };
        let is_estimated = tick_seconds.is_some() && matches!(case.tick, Tick::Estimated { .. });

        // The same holds for every finding, so it is said once.
        if let (Tick::Estimated { scale }, Some(seconds), 0) =
            (case.tick, tick_seconds, context.rank)
        {
            let method = if scale < 1.0 {
                "shortened to fit the traffic"
            } else {
                "from the link's rate"
            };
            description.details.push(format!(
                "Stall figures use an estimated tick of {} ({method}); --tick sets it.",
                duration(seconds)
            ));
        }

        let mut lanes = Vec::new();
        for (queue, stall) in &case.lane_stalls {
            lanes.push(json!({"lane": queue.class, "stall_fraction": stall}));
        }

        let mut candidates = Vec::new();
        for &(port, used) in &case.candidates_used {
            candidates.push(json!({
                "port": topology.reference(port),
                "label": topology.label(port),
                "utilisation": used,
            }));
        }

        description
            .with("utilisation", case.activity.used)
            .with("stall_fraction", case.activity.stall)
            .with("peak_stall_fraction", case.peak_stall)
            .with("tick_seconds", tick_seconds)
            .with("tick_estimated", is_estimated)
            .with("lanes", lanes)
            .with(
                "provisional",
                topology.fabric(case.root.port).caveat().is_some(),
            )
            .with("other_candidates", candidates)
    }
}
