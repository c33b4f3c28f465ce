//! From a root and its tree to a detection, and from that to words.

use super::case::{Case, Tick};
use super::kind::Kind;
use super::sentences::Sentences;
use fabtop_engine::{Context, Description, Detection, Evidence, Pressure, View};
use fabtop_model::text::{bit_rate, count, duration, listed};
use fabtop_model::{Branch, Confidence, PortId, Severity, Topology, hostlist};
use serde_json::json;
use std::collections::BTreeSet;

/// Finding the hosts that are routed through a root walks every route, so few roots get that.
const MAX_ROUTED_ROOTS: usize = 32;

/// Longer lists of routed hosts are given only in JSON.
const MAX_ROUTED_TEXT: usize = 200;

/// A priority that is paused for less of the time than this is not named.
const MIN_NAMED_PAUSE: f64 = 0.01;

struct Congestion {
    case: Case,
    kind: Kind,
}

pub fn detection(view: &View, case: Case) -> Detection {
    let topology = view.topology;
    let root = case.root.clone();
    let kind = Kind::of(topology, &case, view.thresholds().stall);

    let mut confidence = root.confidence;
    if topology.fabric(root.port).caveat().is_some() {
        confidence = confidence.min(Confidence::Medium);
    }

    let severity = match kind {
        _ if confidence == Confidence::Low => Severity::Info,
        Kind::Qos { .. } => Severity::Info,
        Kind::OutOfView | Kind::Undecided => Severity::Warning,
        _ if case.peak_stall >= view.thresholds().critical_stall => Severity::Critical,
        _ => Severity::Warning,
    };

    let key = root.key(topology);
    let pressure = Pressure {
        peak_stall: case.peak_stall,
        victims: case.victims.len(),
    };
    let weight = case.lost_bandwidth;

    let blames_a_port = match kind {
        Kind::OutOfView | Kind::Standstill => false,
        Kind::Undecided => case.activity.used > Some(0.0),
        _ => true,
    };

    let mut detection = Detection::new(topology, key, severity, Congestion { case, kind })
        .with_confidence(confidence)
        .weighing(weight);
    detection.pressure = Some(pressure);

    if blames_a_port {
        detection.ports.extend(root.ports());
    }
    detection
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
        let mut receiver = self.case.sole_receiver.or(topology[root.port].peer);
        if kind == Kind::Collision
            && let Some(crossing) = &routed
            && let [destination] = crossing.destinations[..]
        {
            kind = Kind::Incast;
            receiver = Some(destination);
        }

        let sentences = Sentences {
            topology,
            case: &self.case,
            kind,
            receiver,
            sender: hosts.first(),
        };
        let location = self.location(topology);
        let mut description = Description::new(location, sentences.summary(), sentences.advice());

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

        if matches!(kind, Kind::Incast | Kind::SlowReceiver)
            && let Some(port) = receiver
        {
            description = description.with("receiver", topology.node_of(port).host());
        }

        self.with_figures(context, description.with("kind", <&str>::from(kind)))
    }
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
            Kind::Standstill => "the whole fabric".into(),
            Kind::Undecided => topology.node_of(root.port).name(),
            Kind::OutOfView => format!("beyond {}", listed(labels, 4)),
            _ => topology.link_label(root.port, "->"),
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

            // Without the links' rates, the loss is unknown.
            if self.case.lost_bandwidth > 0.0 {
                reach += &format!(". They lose up to {}", bit_rate(self.case.lost_bandwidth));
            }
            description.details.push(format!("{reach}."));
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

        let fabric = topology.fabric(case.root.port);
        let tick_seconds = match case.tick {
            _ if fabric.has_pauses() => None,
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
            } else if scale > 1.0 {
                "lengthened to fit the traffic"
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

        if fabric.has_pauses() {
            description.details.extend(paused_priority(case));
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
            .with("lost_gbps", case.lost_bandwidth * 8.0 / 1e9)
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

/// A sentence that names the priority on which the root is paused most, if it is paused at all.
fn paused_priority(case: &Case) -> Option<String> {
    let stalls = case.lane_stalls.iter();
    let &(queue, stall) = stalls.max_by(|(_, a), (_, b)| a.total_cmp(b))?;

    let priority = queue.class.filter(|_| stall >= MIN_NAMED_PAUSE)?;
    Some(format!("The pauses are on priority {priority}."))
}
