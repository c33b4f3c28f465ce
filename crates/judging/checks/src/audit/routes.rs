//! Dead ends, credit loops and uneven load in the forwarding tables.

use super::{Check, Finding};
use fabtop_model::Family;
use fabtop_model::text::{count, listed, shell_word};
use fabtop_model::{Confidence, Coverage, PortId, Severity, Topology, hostlist};
use fabtop_routing::{Audit, End};
use fabtop_topology::shape::{Levels, neighbours};
use std::collections::BTreeMap;

/// Naming the hosts on a link walks every route, so it is done for this many links.
const DESCRIBED_LINKS: usize = 16;

pub struct Routes<'a> {
    topology: &'a Topology,
    audit: Audit,
    is_fat_tree: bool,
}

impl Routes<'_> {
    pub fn of<'a>(
        topology: &'a Topology,
        coverage: &mut Coverage,
    ) -> Result<Routes<'a>, &'static str> {
        super::needs(topology.has_routes(), "the input has no forwarding tables")?;
        super::needs(
            topology
                .host_ports()
                .any(|port| topology[port].lid.is_some()),
            "the tables need a topology with LIDs beside them",
        )?;
        let audit = Audit::of(topology);
        let unknown: u64 = audit
            .breaks
            .iter()
            .filter(|((_, end), _)| *end == End::Unknown)
            .map(|(_, broken)| broken.pairs)
            .sum();
        coverage.notes.extend((unknown > 0).then(|| {
            format!(
                "{} could not be followed, since a table is missing or damaged.",
                count(unknown, "route")
            )
        }));
        coverage
            .notes
            .extend((topology.adaptive == Some(true)).then(|| {
                "Routing is adaptive, so the static tables are only part of the truth.".into()
            }));
        coverage.routes = Some(audit.histogram.clone());
        Ok(Routes {
            topology,
            audit,
            is_fat_tree: coverage
                .shape
                .as_ref()
                .is_some_and(|shape| shape.kind == Family::FatTree),
        })
    }

    fn hosts(&self, ports: &[PortId]) -> String {
        listed(
            hostlist::ranges(ports.iter().map(|&port| self.topology.node_of(port).host())),
            4,
        )
    }
}

pub fn loops(
    Routes {
        topology, audit, ..
    }: &Routes,
) -> Vec<Finding> {
    let finding = |cycle: &fabtop_routing::Loop| {
        let ports = || cycle.hops.iter().map(|hop| hop.port);
        let assumed = match (audit.lanes_known, audit.levels_known) {
            (true, true) => None,
            (true, false) => Some(
                "Assumed: every path has service level 0. If the routing engine sets levels, give a file of them.",
            ),
            (false, _) => Some(
                "Assumed: all traffic shares one virtual lane. If the routing engine uses several, give opensm-sl2vl.dump and the paths' service levels.",
            ),
        };
        let doubtful = assumed.is_some()
            && (audit.lanes_known || ports().all(|port| topology[port].operational_vls > Some(1)));
        let key = ports()
            .map(|port| topology.reference(port))
            .min()
            .map(|port| format!("{port}:vl{}", cycle.hops[0].lane))
            .unwrap_or_default();
        let hops: Vec<String> = cycle
            .hops
            .iter()
            .map(|&fabtop_routing::Hop { port, lane }| {
                if audit.lanes_known {
                    format!("{} VL{lane}", topology.label(port))
                } else {
                    topology.label(port)
                }
            })
            .collect();
        let finding = Finding::new(
            Check::CreditLoop,
            if doubtful {
                Severity::Warning
            } else {
                Severity::Critical
            },
            key,
            hops.join(" -> "),
        )
        .at(topology, ports());
        let summary = format!(
            "The routes make {} wait for each other in a circle, which can deadlock under load.",
            count(hops.len(), "link")
        );
        let finding = finding.says(
            summary,
            "change to a routing engine that is free of credit loops; `fabtop plan` ranks those that fit.",
        );
        let confidence = if assumed.is_some() {
            Confidence::Medium
        } else {
            Confidence::High
        };
        Finding {
            confidence,
            details: assumed.into_iter().map(Into::into).collect(),
            ..finding
        }
        .with(
            "lanes",
            cycle.hops.iter().map(|hop| hop.lane).collect::<Vec<_>>(),
        )
        .with("assumed", assumed)
    };
    audit.loops.iter().map(finding).collect()
}

pub fn unreachable(routes: &Routes) -> Vec<Finding> {
    let topology = routes.topology;
    let mut findings = Vec::new();
    for (&(switch, end), broken) in routes
        .audit
        .breaks
        .iter()
        .filter(|((_, end), _)| *end != End::Unknown)
    {
        let node = &topology[switch];
        let summary = format!(
            "It {} for {}, which breaks {}.",
            end.describe(),
            routes.hosts(&broken.destinations),
            count(broken.pairs, "pair")
        );
        let target = broken
            .destinations
            .first()
            .map(|&port| topology.node_of(port).id.to_string())
            .unwrap_or_default();
        let advice = format!(
            "make the subnet manager sweep again, and read its log; `fabtop trace {} {}` shows the fault.",
            shell_word(&node.id.to_string()),
            shell_word(&target)
        );
        let mut finding = Finding::new(
            Check::RouteUnreachable,
            Severity::Critical,
            format!("{}:{end:?}", node.id).to_lowercase(),
            node.name(),
        )
        .at(topology, node.port(0))
        .says(summary, advice);
        finding.victims = broken
            .destinations
            .iter()
            .map(|&port| topology.reference(port))
            .collect();
        finding.hosts = broken
            .destinations
            .iter()
            .map(|&port| topology.node_of(port).host())
            .collect();
        findings.push(
            finding
                .with("kind", end)
                .with("pairs", broken.pairs)
                .weighing(broken.pairs as f64),
        );
    }
    findings
}

pub fn imbalance(routes: &Routes) -> Vec<Finding> {
    let (topology, audit, levels) = (routes.topology, &routes.audit, Levels::of(routes.topology));
    let (mut findings, load) = (Vec::new(), |port: &PortId| audit.destinations[port.index()]);
    // Missing tables leave links without load, which says nothing of the fabric.
    for switch in topology.switches().filter(|_| audit.breaks.is_empty()) {
        // Links can stand in for each other if they are a fat-tree's uplinks, or join the same two switches.
        let mut groups: BTreeMap<_, Vec<PortId>> = BTreeMap::new();
        for (port, far) in topology[switch]
            .ports()
            .filter_map(|port| Some((port, topology.far_node(port)?)))
            .filter(|&(_, far)| far != switch && topology[far].is_switch())
        {
            let uplink = routes.is_fat_tree
                && levels.goes_up(topology, port)
                && neighbours(topology, far).any(|beyond| beyond != switch);
            groups
                .entry((!uplink).then_some(far))
                .or_default()
                .push(port);
        }
        for (far, ports) in groups.iter().filter(|(_, ports)| ports.len() > 1) {
            let (Some(&busiest), Some(&idlest)) = (
                ports.iter().max_by_key(|port| load(port)),
                ports.iter().min_by_key(|port| load(port)),
            ) else {
                continue;
            };
            let (most, least, all) = (
                load(&busiest),
                load(&idlest),
                ports.iter().map(load).sum::<u32>(),
            );
            if most < least + 2 || (most as usize * ports.len()) < 2 * all as usize {
                continue;
            }
            let serious = least == 0
                && far.is_none()
                && levels.level(switch) == 1
                && topology.adaptive != Some(true);
            let summary = format!(
                "It carries the traffic for {}, while {} carries it for {least}.",
                count(most, "destination"),
                topology.label(idlest)
            );
            let mut finding = Finding::new(
                Check::RouteImbalance,
                if serious {
                    Severity::Warning
                } else {
                    Severity::Info
                },
                topology.reference(busiest),
                topology.link_label(busiest, "->"),
            );
            if findings.len() < DESCRIBED_LINKS {
                let fabtop_routing::Crossing {
                    sources,
                    destinations,
                } = fabtop_routing::crossing(topology, busiest);
                finding.details.push(format!(
                    "Routes through it lead from {} to {}",
                    routes.hosts(&sources),
                    routes.hosts(&destinations)
                ));
            }
            findings.push(
                finding
                    .at(topology, [busiest])
                    .says(summary, "compare routing engines with `fabtop plan`.")
                    .with("destinations", most)
                    .with("pairs", audit.pairs[busiest.index()])
                    .weighing(most.into()),
            );
        }
    }
    if audit.detours > 0 {
        let summary = format!(
            "{} of {} take a longer way than the shortest.",
            audit.detours,
            count(audit.arrived(), "pair")
        );
        let finding = Finding::new(
            Check::RouteImbalance,
            Severity::Info,
            "detours",
            "the routes",
        )
        .with("detours", audit.detours);
        findings.push(finding.says(
            summary,
            "nothing if the engine avoids credit loops this way; `fabtop plan` compares engines.",
        ));
    }
    findings
}
