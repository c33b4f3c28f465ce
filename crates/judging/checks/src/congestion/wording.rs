//! From a root and its tree to a finding.

use super::roots::Cause;
use super::tree::Case;
use crate::Options;
use fabtop_model::text::{count, duration, listed, percent, shell_word};
use fabtop_model::{
    Branch, Check, Confidence, Finding, PortId, Severity, Topology, hostlist, tofu,
};
use serde_json::json;
use std::collections::BTreeSet;

/// Finding the hosts that are routed through a root walks every route, so it is done for this many roots.
const ROUTED_ROOTS: usize = 32;

/// The lane that yields, if a lane of higher weight waits far less.
fn yielding_lane(case: &Case, threshold: f64) -> Option<u8> {
    let weights = case.topology[case.root.port].weights.as_ref()?;
    let weight = |lane: u8| weights.get(usize::from(lane)).copied().unwrap_or(0);
    let &(lane, stall) = case.lane_stalls.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let favoured = case
        .lane_stalls
        .iter()
        .any(|&(other, own)| weight(other) > weight(lane) && own < stall / 2.0);
    (stall >= threshold && favoured).then_some(lane)
}

fn is_narrow(topology: &Topology, port: PortId) -> bool {
    let Some(rate) = topology.link_rate(port) else {
        return false;
    };
    let others: Vec<_> = topology
        .node_of(port)
        .ports()
        .filter(|&other| topology[other].peer.is_some())
        .filter_map(|other| topology.link_rate(other))
        .collect();
    others
        .iter()
        .filter(|&&other| rate.slower_than(other))
        .count()
        * 2
        > others.len()
}

/// The kind, the summary and the advice.
fn explain(
    case: &Case,
    options: &Options,
    sender: Option<&String>,
    sole_destination: Option<PortId>,
) -> (&'static str, String, String) {
    let (topology, port) = (&*case.topology, case.root.port);
    let sole_destination = sole_destination.filter(|_| case.root.cause == Cause::Contention);
    let far = sole_destination
        .or(topology[port].peer)
        .map(|end| topology.node_of(end));
    let (host, switch) = (
        far.map_or("the far end".into(), |node| node.host()),
        topology.node_of(port).name(),
    );
    let (used, stall) = (
        case.activity
            .used
            .map_or("an unknown share".into(), percent),
        case.activity
            .stall
            .map_or("an unknown share".into(), percent),
    );
    let (peak, to_host) = (
        percent(case.peak_stall),
        far.is_some_and(|node| !node.is_switch()),
    );
    let confirm = sender
        .map(|sender| {
            format!(
                " Confirm with `ib_write_bw` on {host} and `ib_write_bw {}` on {sender}.",
                shell_word(&host)
            )
        })
        .unwrap_or_default();
    let yielding = yielding_lane(case, options.config.thresholds.stall);
    let lane = yielding.unwrap_or(0);
    match case.root.cause {
        Cause::SlowReceiver => (
            "slow-receiver",
            format!(
                "Slow receiver: {host} takes {used} of the link's rate, and the port waits for credit {stall} of the time."
            ),
            format!("check PCIe width and memory bandwidth on {host} (`fabtop ports` there).{confirm}"),
        ),
        Cause::Deadlock => (
            "deadlock",
            format!(
                "Deadlock: {} wait for each other in a circle, and carry no traffic.",
                count(case.root.fellows.len() + 1, "port")
            ),
            "change to a routing engine that is free of credit loops; `fabtop plan` ranks those that fit.".into(),
        ),
        Cause::OutOfView => (
            "out-of-view",
            format!(
                "Stalled up to {peak} of the time. The root lies beyond this node's view: the stalls lead outside the nodes that were read."
            ),
            if tofu::is_router(&topology.node_of(port).id) {
                "record the neighbouring nodes too, or ask who else runs there."
            } else {
                "run `fabtop diagnose --fabric`, or add the topology and the switches' counters."
            }
            .into(),
        ),
        Cause::Uplinks => (
            "uplinks",
            format!(
                "Oversubscription: all {} uplinks of {switch} are full, and traffic behind them waits up to {peak} of the time.",
                case.root.fellows.len() + 1
            ),
            format!("keep jobs' traffic under {switch}, or give it more uplinks."),
        ),
        Cause::Contention if yielding.is_some() => (
            "qos",
            format!(
                "QoS at work: the link is {used} full, and lane {lane} yields to a lane of higher weight, as the arbitration table says."
            ),
            "nothing, unless that lane needs a larger share; then change the weights in the subnet manager.".into(),
        ),
        _ if is_narrow(topology, port) => (
            "narrow-link",
            format!(
                "Narrow link: it is slower than the other links of {switch}, runs at {used} of its rate, and stalls what feeds it up to {peak} of the time."
            ),
            "reseat or replace the cable; `fabtop ports --fabric` shows the width and speed of both ends.".into(),
        ),
        Cause::Burst => (
            "burst",
            format!(
                "Bursts: the port averages {used} of its rate, the most of its switch, and what feeds it waits up to {peak} of the time."
            ),
            "look closer with `fabtop diagnose --interval 100ms`, and stagger the senders.".into(),
        ),
        Cause::Contention if to_host => (
            "incast",
            format!(
                "Incast: more is sent to {host} than its link carries. The link is {used} full, and senders wait up to {peak} of the time."
            ),
            format!(
                "find what converges on {host} (a file server, a reduction's root), then spread that load or limit the senders."
            ),
        ),
        Cause::Contention => (
            "collision",
            format!(
                "Routes collide: flows share this link, which is {used} full, and wait up to {peak} of the time."
            ),
            "compare routings with `fabtop plan`, turn on adaptive routing, or place the job on fewer switches."
                .into(),
        ),
    }
}

pub fn finding(case: &Case, options: &Options, rank: usize) -> Finding {
    let (topology, root) = (&*case.topology, &case.root);
    let on_tofu = tofu::is_router(&topology.node_of(root.port).id);
    let nodes = || {
        case.victims
            .iter()
            .map(|victim| topology.node_of(victim.port))
    };
    let hosts: BTreeSet<String> = nodes()
        .filter(|node| node.is_host_adapter() || on_tofu)
        .map(|node| node.host())
        .collect();
    let routed = (case.static_routes && rank < ROUTED_ROOTS && root.fellows.is_empty())
        .then(|| fabtop_routing::crossing(topology, root.port));
    // Flows to one host may meet before its own link, and that is an incast all the same.
    let sole_destination = routed.as_ref().and_then(|(_, destinations)| {
        destinations
            .first()
            .copied()
            .filter(|_| destinations.len() == 1)
    });
    let (kind, summary, advice) = explain(
        case,
        options,
        hosts.first().filter(|_| !on_tofu),
        sole_destination,
    );
    let severity = match kind {
        "qos" => Severity::Info,
        "out-of-view" => Severity::Warning,
        _ if case.peak_stall >= options.config.thresholds.critical_stall => Severity::Critical,
        _ => Severity::Warning,
    };
    let (key, ports) = (
        topology.reference(root.port),
        [root.port].into_iter().chain(root.fellows.iter().copied()),
    );
    let finding = match root.cause {
        Cause::Deadlock => Finding::new(
            Check::CreditLoop,
            severity,
            format!("deadlock:{key}"),
            ports
                .clone()
                .map(|port| topology.label(port))
                .collect::<Vec<_>>()
                .join(" -> "),
        ),
        Cause::Uplinks => Finding::new(
            Check::CongestionRoot,
            severity,
            key,
            format!("the uplinks of {}", topology.node_of(root.port).name()),
        ),
        Cause::OutOfView => Finding::new(
            Check::CongestionRoot,
            severity,
            key,
            format!(
                "beyond {}",
                listed(ports.clone().map(|port| topology.label(port)), 4)
            ),
        ),
        _ => Finding::new(
            Check::CongestionRoot,
            severity,
            key,
            topology.link_label(root.port, "->"),
        ),
    };
    let mut finding = finding
        .at(topology, ports.filter(|_| root.cause != Cause::OutOfView))
        .says(summary, advice)
        .weighing(case.weight);
    finding.confidence = if on_tofu {
        root.confidence.min(Confidence::Medium)
    } else {
        root.confidence
    };
    finding.tree = case
        .victims
        .iter()
        .map(|victim| Branch {
            port: topology.reference(victim.port),
            label: topology.label(victim.port),
            parent: victim.parent,
            stall: victim.stall,
        })
        .collect();
    finding.victims = finding
        .tree
        .iter()
        .filter(|branch| branch.stall.is_some())
        .map(|branch| branch.port.clone())
        .collect();
    if !finding.victims.is_empty() && root.cause != Cause::OutOfView {
        let switches = nodes()
            .filter(|node| node.is_switch())
            .map(|node| &node.id)
            .collect::<BTreeSet<_>>()
            .len();
        let on = if switches > 0 {
            format!(" on {}", count(switches, "switch"))
        } else {
            String::new()
        };
        let slowed = if hosts.is_empty() {
            String::new()
        } else {
            format!(
                " and slows {}: {}",
                count(hosts.len(), "host"),
                listed(hostlist::ranges(&hosts), 6)
            )
        };
        finding.details.push(format!(
            "Back-pressure reaches {}{on}{slowed}",
            count(finding.victims.len(), "port")
        ));
    }
    finding.hosts = hosts.into_iter().collect();
    finding.details.extend(on_tofu.then(|| {
        "Provisional: what TofuD's counters count, and how its ports are wired, is not verified on hardware.".into()
    }));
    if let Some((sources, destinations)) = routed {
        let [sources, destinations] = [sources, destinations].map(|ports| {
            hostlist::compress(ports.into_iter().map(|port| topology.node_of(port).host()))
        });
        if topology.leads_to_switch(root.port) && sources.len() + destinations.len() < 200 {
            finding.details.push(format!(
                "Routes through it lead from {sources} to {destinations}"
            ));
        }
        finding = finding
            .with("routed_from", sources)
            .with("routed_to", destinations);
    }
    let tick = options
        .tick
        .or_else(|| Some(topology.tick_seconds(root.port)? * case.tick_scale))
        .filter(|_| !on_tofu);
    let estimated = options.tick.is_none() && !on_tofu;
    if let Some(tick) = tick.filter(|_| estimated && rank == 0) {
        let how = if case.tick_scale < 1.0 {
            "shortened to fit the traffic"
        } else {
            "from the link's rate"
        };
        finding.details.push(format!(
            "Stall figures use an estimated tick of {} ({how}); --tick sets it.",
            duration(tick)
        ));
    }
    let rivals: Vec<_> = case.rivals.iter().map(|(port, activity)| json!({"port": topology.reference(*port), "label": topology.label(*port), "utilisation": activity.used})).collect();
    let lanes: Vec<_> = case
        .lane_stalls
        .iter()
        .map(|(lane, stall)| json!({"lane": lane, "stall_fraction": stall}))
        .collect();
    finding
        .with("kind", kind)
        .with("utilisation", case.activity.used)
        .with("stall_fraction", case.activity.stall)
        .with("peak_stall_fraction", case.peak_stall)
        .with("tick_seconds", tick)
        .with("tick_estimated", estimated)
        .with("lanes", lanes)
        .with("provisional", on_tofu)
        .with("other_candidates", rivals)
}
