//! `link-degraded`, for a port whose far end is not in view and that is slower than its likes.

use super::hosts::{self, CLEAR_MAJORITY, Host, PortKind, is_down};
use fabtop_engine::{Context, Description, Detection, Evidence, View};
use fabtop_model::{Confidence, LinkLayer, PortId, Severity, Topology};
use std::collections::BTreeMap;

/// A port that is up, with its rate.
#[derive(Clone)]
struct RatedPort<'a> {
    id: PortId,
    gbps: f64,
    host: &'a Host,
}

struct SlowPort {
    /// A like port that runs at the usual rate.
    example: PortId,
    hosts: Vec<String>,
}

/// Finds the slow ports. Where several hosts are read, each is also held to the others.
pub fn slow_ports(view: &View) -> Vec<Detection> {
    let topology = view.topology;
    let hosts = hosts::of(view);
    let mut detections = Vec::new();

    for mut likes in rated_ports(topology, &hosts).into_values() {
        likes.sort_by(|a, b| a.gbps.total_cmp(&b.gbps));
        let by_rate: Vec<&[RatedPort]> = likes.chunk_by(|a, b| a.gbps == b.gbps).collect();
        let Some(&usual) = by_rate.iter().max_by_key(|ports| ports.len()) else {
            continue;
        };

        let usual_by_name = usual_by_name(topology, &likes);
        let is_usual_for_name = |port: &RatedPort| {
            let name = scraped_name(topology, port.id);
            name.and_then(|name| usual_by_name.get(name)) == Some(&port.gbps)
        };

        let mut slow = Vec::new();
        for ports in &by_rate {
            let mut odd = ports.to_vec();
            odd.retain(|port| !is_usual_for_name(port));

            if !odd.is_empty() && are_degraded(topology, &odd, usual) {
                slow.append(&mut odd);
            }
        }

        for port in slow {
            let evidence = SlowPort {
                example: usual[0].id,
                hosts: port.host.names(),
            };

            let detection = Detection::on_cable(topology, port.id, Severity::Warning, evidence);
            let detection = detection.with_confidence(Confidence::Medium);
            detections.push(detection.weighing(-port.gbps));
        }
    }

    detections
}

/// The name of a device that is known only from a scrape, which does not give its link layer.
fn scraped_name(topology: &Topology, port: PortId) -> Option<&str> {
    let node = topology.node_of(port);
    let local = node.local.as_ref().filter(|_| node.id.guid().is_none())?;

    Some(&local.device)
}

/// The rate that a scraped device has on most of several hosts, where it may well be Ethernet.
///
/// The ports must be in order of rate.
fn usual_by_name<'a>(topology: &'a Topology, likes: &[RatedPort]) -> BTreeMap<&'a str, f64> {
    let mut rates: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for port in likes {
        if let Some(name) = scraped_name(topology, port.id) {
            rates.entry(name).or_default().push(port.gbps);
        }
    }

    let mut usual = BTreeMap::new();
    for (name, rates) in rates {
        for same in rates.chunk_by(|a, b| a == b) {
            if same.len() > 1 && same.len() * 2 > rates.len() {
                usual.insert(name, same[0]);
            }
        }
    }

    usual
}

/// Whether ports at one rate are held back, and are not simply on another network.
fn are_degraded(topology: &Topology, ports: &[RatedPort], usual: &[RatedPort]) -> bool {
    let first = &ports[0];
    if first.gbps >= usual[0].gbps {
        return false;
    }

    // No network is built of single lanes beside wider links.
    let width = |port: &RatedPort| topology[port.id].rate.map(|rate| rate.width);
    let has_one_lane = width(first) == Some(1) && width(&usual[0]) > Some(1);

    // A model may be a virtual function of any chip, but a board's number leaves no doubt.
    let knows_board = topology.node_of(first.id).board.is_some();
    let is_alone = knows_board && ports.len() == 1 && usual.len() > 1;

    has_one_lane || is_alone || ports.len() * CLEAR_MAJORITY <= usual.len()
}

fn rated_ports<'a>(
    topology: &Topology,
    hosts: &'a [Host],
) -> BTreeMap<&'a PortKind, Vec<RatedPort<'a>>> {
    let mut by_kind: BTreeMap<_, Vec<RatedPort>> = BTreeMap::new();

    for host in hosts {
        for host_port in &host.ports {
            let id = host_port.id;
            let port = &topology[id];

            // A link whose far end is known is judged with the fabric's.
            if port.peer.is_none()
                && !is_down(port)
                && let Some(gbps) = port.nominal_gbps()
            {
                let likes = by_kind.entry(&host_port.kind).or_default();
                likes.push(RatedPort { id, gbps, host });
            }
        }
    }

    by_kind
}

impl Evidence for SlowPort {
    fn describe(&self, context: &Context) -> Description {
        let rate_of = |port: PortId| context.topology[port].rate_name().unwrap_or_default();
        let rate = rate_of(context.ports[0]);
        let expected = rate_of(self.example);

        let location = context.topology.label(context.ports[0]);
        let summary = format!("It runs at {rate}, and like links run at {expected}.");

        let mut advice = String::from(
            "reseat the cable and let the link train again; if it stays slow, replace the cable.",
        );
        let is_ethernet = context.topology[context.ports[0]].link_layer == LinkLayer::Ethernet;
        if !is_ethernet && scraped_name(context.topology, context.ports[0]).is_some() {
            advice +=
                " First see with `ibstat` that it is not Ethernet, which a scrape does not say.";
        }

        Description {
            hosts: Some(self.hosts.clone()),
            ..Description::new(location, summary, advice)
        }
        .with("rate", rate)
        .with("expected", expected)
    }
}
