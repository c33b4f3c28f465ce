//! A frame as metrics. All that depends only on the layout is worked out once for it.

use crate::families::{self, Family, Text, label, labels};
use fabtop_model::{Frame, Layout, PortId, PortRef, PortState, Subject, Topology, limits};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

/// The owners that share a set of counters, and that set's counters in one family, each with its label.
type Group = (Arc<[usize]>, Vec<(usize, String)>);

#[derive(Default)]
pub struct Exporter {
    pub most_app_series: usize,
    layout: Option<Arc<Layout>>,
    /// By owner.
    labels: Vec<String>,
    families: BTreeMap<Family, Vec<Group>>,
    about: String,
    /// The info labels of each port that has ever been up, so that its link keeps its name while it is down.
    remembered: BTreeMap<PortRef, String>,
    last_size: usize,
}

fn port_labels(port: &PortRef) -> String {
    format!("{},port=\"{}\"", label("node", &port.node), port.port)
}

fn info(topology: &Topology, id: PortId) -> String {
    let (port, node, peer) = (&topology[id], topology.node_of(id), topology[id].peer);
    labels([
        ("name", Some(topology.label(id))),
        (
            "description",
            Some(node.alias.clone().unwrap_or(node.description.clone())),
        ),
        ("kind", Some(node.kind.name().into())),
        ("host", node.host_and_rail().map(|(host, _)| host.into())),
        (
            "device",
            node.local.as_ref().map(|local| local.device.clone()),
        ),
        (
            "device_id",
            Some(node.device_id)
                .filter(|&id| id != 0)
                .map(|id| id.to_string()),
        ),
        ("link_layer", Some(port.link_layer.name().into())),
        ("rate", port.rate_name()),
        ("tick_field", port.tick.map(|tick| tick.to_string())),
        (
            "peer_node",
            peer.map(|peer| topology.node_of(peer).id.to_string()),
        ),
        (
            "peer_port",
            peer.map(|peer| topology[peer].number.to_string()),
        ),
        ("peer_name", peer.map(|peer| topology.label(peer))),
    ])
}

impl Exporter {
    fn describe(&mut self, topology: &Topology, dropped: usize) {
        let (mut text, mut ports) = (Text::default(), BTreeMap::new());
        for port in topology
            .port_ids()
            .filter(|&port| topology[port].number > 0)
        {
            let up = topology[port]
                .state
                .map_or(topology[port].peer.is_some(), |state| {
                    state == PortState::Active
                });
            if up && self.remembered.len() < limits::PORTS {
                self.remembered
                    .insert(topology.reference(port), info(topology, port));
            }
            ports.insert(topology.reference(port), (Some(port), up));
        }
        self.remembered
            .keys()
            .for_each(|gone| _ = ports.entry(gone.clone()).or_insert((None, false)));
        let ports: Vec<_> = ports
            .into_iter()
            .map(|(reference, (port, up))| {
                (
                    port_labels(&reference),
                    self.remembered.get(&reference),
                    port,
                    up,
                )
            })
            .collect();
        let described = ports.iter().filter_map(|(own, remembered, port, _)| {
            Some((
                format!(
                    "{own},{}",
                    remembered
                        .cloned()
                        .or_else(|| Some(info(topology, (*port)?)))?
                ),
                1,
            ))
        });
        text.family(families::INFO, described);
        text.family(
            ("port_up", "Whether the port's link is active."),
            ports.iter().map(|(own, _, _, up)| (own, u8::from(*up))),
        );
        text.family(
            ("port_capacity_bytes_per_second", "The link's data rate."),
            ports
                .iter()
                .filter_map(|(own, _, port, _)| Some((own, topology[(*port)?].capacity()?))),
        );
        let ticking = ports.iter().filter(|(_, _, port, _)| {
            port.is_some_and(|port| {
                topology[port].link_layer == fabtop_model::LinkLayer::Infiniband
            })
        });
        text.family(
            (
                "port_tick_seconds",
                "The estimated length of a tick of waiting.",
            ),
            ticking.filter_map(|(own, _, port, _)| {
                Some((own, format!("{:e}", topology.tick_seconds((*port)?)?)))
            }),
        );
        let manager = |manager: &fabtop_model::Manager| {
            (
                format!(
                    "port_guid=\"{}\",state=\"{}\"",
                    manager.port_guid,
                    manager.state_name()
                ),
                manager.priority,
            )
        };
        text.family(
            (
                "subnet_manager_priority",
                "Each subnet manager, with its state.",
            ),
            topology
                .managers
                .iter()
                .flatten()
                .map(manager)
                .collect::<BTreeMap<_, _>>(),
        );
        text.family(
            ("agent_info", "This agent."),
            [(
                format!(
                    "version=\"{}\",simulated=\"{}\"",
                    env!("CARGO_PKG_VERSION"),
                    topology.simulated
                ),
                1,
            )],
        );
        text.family(
            (
                "app_series_dropped",
                "Applications' series that were left out, to stay within the limit.",
            ),
            [("", dropped)],
        );
        self.about = text.0;
    }

    fn arrange(&mut self, layout: &Arc<Layout>) {
        let owner_labels = |owner: &fabtop_model::Owner| match &owner.subject {
            Subject::Port(port) => port_labels(&layout.topology.reference(*port)),
            Subject::Device { host, name } | Subject::Block { host, name } => {
                format!("{},{}", label("host", host), label("device", name))
            }
            Subject::Process(process) => labels([
                ("host", Some(process.host.clone())),
                ("pid", Some(process.pid.to_string())),
                ("command", Some(process.command.clone())),
                ("job_id", process.job.clone()),
                ("rank", process.rank.map(|rank| rank.to_string())),
            ]),
        };
        (self.layout, self.labels, self.families) = (
            Some(layout.clone()),
            layout.owners.iter().map(owner_labels).collect(),
            BTreeMap::new(),
        );
        // A repeated GUID must not repeat a series, which would spoil the whole scrape.
        let (mut kinds, mut places, mut seen) =
            (Vec::<Vec<usize>>::new(), HashMap::new(), HashSet::new());
        for (at, owner) in layout
            .owners
            .iter()
            .enumerate()
            .filter(|(at, _)| seen.insert(&self.labels[*at]))
        {
            let alone = owner.port().is_none().then_some(at);
            let kind = *places
                .entry((Arc::as_ptr(&owner.set), alone))
                .or_insert(kinds.len());
            kinds.resize_with(kinds.len().max(kind + 1), Vec::new);
            kinds[kind].push(at);
        }
        let (mut room, mut dropped) = (self.most_app_series, 0);
        for owners in kinds.into_iter().map(Arc::<[usize]>::from) {
            let (owner, mut by_family, mut seen) = (
                &layout.owners[owners[0]],
                BTreeMap::<Family, Vec<_>>::new(),
                HashSet::new(),
            );
            let mut count = owner.set.counters.len();
            if let Subject::Process(_) = owner.subject {
                (count, dropped, room) = (
                    count.min(room),
                    dropped + count.saturating_sub(room),
                    room.saturating_sub(count),
                );
            }
            for (at, (family, label)) in owner.set.counters[..count]
                .iter()
                .map(|counter| families::of(&owner.subject, counter))
                .enumerate()
                .filter(|(_, named)| seen.insert(named.clone()))
            {
                by_family.entry(family).or_default().push((at, label));
            }
            by_family.into_iter().for_each(|(family, counters)| {
                self.families
                    .entry(family)
                    .or_default()
                    .push((owners.clone(), counters))
            });
        }
        self.describe(&layout.topology, dropped);
    }

    pub fn render(&mut self, frame: &Frame) -> Text {
        if !self
            .layout
            .as_ref()
            .is_some_and(|layout| Arc::ptr_eq(layout, &frame.layout))
        {
            self.arrange(&frame.layout);
        }
        let (mut text, mut digits, mut stuck) = (
            Text(String::with_capacity(self.last_size + self.last_size / 16)),
            itoa::Buffer::new(),
            Vec::new(),
        );
        text.0.push_str(&self.about);
        for (&family, groups) in &self.families {
            text.heading(family);
            for (at, counters) in groups
                .iter()
                .flat_map(|(owners, counters)| owners.iter().map(move |&at| (at, counters)))
            {
                let (owner, labels) = (&frame.layout.owners[at], self.labels[at].as_str());
                for (counter, raw, extra) in counters.iter().filter_map(|(place, extra)| {
                    Some((
                        &owner.set.counters[*place],
                        frame.get(owner.first + place)?,
                        extra.as_str(),
                    ))
                }) {
                    match raw
                        .checked_mul(counter.scale as u64)
                        .filter(|_| !counter.is_gauge() && counter.scale >= 1.0)
                    {
                        _ if counter.is_saturated(raw) => {
                            stuck.extend(owner.port().map(|_| {
                                (format!("{labels},{}", label("counter", &counter.name)), 1)
                            }))
                        }
                        Some(whole) => text.line(family.0, [labels, extra], digits.format(whole)),
                        None => {
                            text.line(family.0, [labels, extra], &counter.value(raw).to_string())
                        }
                    }
                }
            }
        }
        text.family(families::SATURATED, stuck);
        let mut seen = HashSet::new();
        let read = frame
            .layout
            .ports()
            .filter(|&(at, _)| frame.was_read(at) && seen.insert(&self.labels[at]));
        text.family(
            families::READ_TIME,
            read.map(|(at, _)| (&self.labels[at], (frame.times[at] / 1000) as f64 / 1e6)),
        );
        self.last_size = text.0.len();
        text
    }
}
