//! Links that are slow, not up, mismatched or silent.

use super::{Check, Finding};
use super::{Outcome, needs, usual};
use fabtop_model::text::shell_word;
use fabtop_model::{Confidence, PortId, PortState, Rate, Severity, Topology, physical_state};
use std::collections::BTreeMap;

/// One end of each cable, and the ports whose far end is not known.
fn one_end_each(topology: &Topology) -> impl Iterator<Item = PortId> + '_ {
    topology.port_ids().filter(|&port| {
        topology[port].number > 0 && topology[port].peer.is_none_or(|peer| port < peer)
    })
}

fn ends(topology: &Topology, port: PortId) -> impl Iterator<Item = &fabtop_model::Port> {
    [port]
        .into_iter()
        .chain(topology[port].peer)
        .map(|end| &topology[end])
}

/// Links are alike if they join the same kinds and models of device.
fn like_links(topology: &Topology) -> impl Iterator<Item = Vec<PortId>> {
    let mut classes: BTreeMap<_, Vec<PortId>> = BTreeMap::new();
    for port in one_end_each(topology).filter(|&port| {
        topology.link_rate(port).is_some() && topology[port].state != Some(PortState::Down)
    }) {
        let mut class: Vec<_> = ends(topology, port)
            .map(|end| &topology[end.node])
            .map(|node| {
                (
                    node.kind,
                    node.is_aggregation(),
                    node.device_id,
                    &node.model,
                )
            })
            .collect();
        class.sort();
        classes.entry(class).or_default().push(port);
    }
    classes.into_values()
}

pub fn degraded(topology: &Topology) -> Outcome {
    needs(
        topology.ports().iter().any(|port| port.rate.is_some())
            || topology.nodes().iter().any(|node| node.pcie.is_some()),
        "the input has no link rates",
    )?;
    let mut findings = Vec::new();
    for links in like_links(topology) {
        let common = usual(links.iter().filter_map(|&port| topology.link_rate(port)));
        for (port, rate) in links
            .iter()
            .filter_map(|&port| Some((port, topology.link_rate(port)?)))
        {
            let both = topology[port].max_enabled_rate.zip(
                topology[port]
                    .peer
                    .and_then(|peer| topology[peer].max_enabled_rate),
            );
            let best = both.map(|(a, b)| Rate {
                width: a.width.min(b.width),
                speed: a.speed.min(b.speed),
            });
            // A dump's two ends may disagree, and the faster shows what the link can do.
            let best = best.or(ends(topology, port)
                .filter_map(|end| end.rate)
                .find(|&own| rate.slower_than(own)));
            let (severity, confidence, summary, expected) = match (
                best.filter(|&best| rate.slower_than(best)),
                common.filter(|&common| rate.slower_than(common)),
            ) {
                // Cables are often the limit, and by design when they all are.
                (Some(best), _) if common == Some(rate) => (
                    Severity::Info,
                    Confidence::High,
                    format!("It runs at {rate} as like links do, though both ends support {best}."),
                    best,
                ),
                (Some(best), _) => (
                    Severity::Warning,
                    Confidence::High,
                    format!("It runs at {rate}, and both ends support {best}."),
                    best,
                ),
                (None, Some(common)) if best.is_some() => (
                    Severity::Warning,
                    Confidence::Medium,
                    format!(
                        "It runs at {rate}, all that one end is set to accept, and like links run at {common}."
                    ),
                    common,
                ),
                (None, Some(common)) => (
                    Severity::Warning,
                    Confidence::Medium,
                    format!("It runs at {rate}, and like links run at {common}."),
                    common,
                ),
                (None, None) => continue,
            };
            let query = topology.lid(port).map(|lid| {
                format!(
                    " `ibportstate {lid} {}` shows what the port accepts.",
                    topology[port].number
                )
            });
            let advice = format!(
                "reseat the cable and let the link train again; if it stays slow, replace the cable.{}",
                query.unwrap_or_default()
            );
            let finding = Finding {
                confidence,
                ..Finding::on_cable(Check::LinkDegraded, severity, topology, port)
            }
            .says(summary, advice);
            findings.push(
                finding
                    .with("rate", rate.to_string())
                    .with("expected", expected.to_string())
                    .weighing(-rate.bytes_per_second().unwrap_or(0.0)),
            );
        }
    }
    for (node, pcie) in topology
        .nodes()
        .iter()
        .filter_map(|node| Some((node, node.pcie.filter(|pcie| pcie.degraded())?)))
    {
        let summary = format!(
            "Its PCIe link runs x{} at {} GT/s, and the device supports x{} at {} GT/s.",
            pcie.width, pcie.speed, pcie.max_width, pcie.max_speed
        );
        let finding = Finding::new(
            Check::LinkDegraded,
            Severity::Warning,
            format!("pcie:{}", node.id),
            format!("{} (PCIe)", node.name()),
        )
        .at(topology, node.ports());
        findings.push(
            finding
                .says(summary, "reseat the card or move it to a better slot; `lspci -vv` shows LnkCap and LnkSta.")
                .with("pcie", pcie),
        );
    }
    Ok(findings)
}

pub fn not_active(topology: &Topology) -> Outcome {
    needs(
        topology.ports().iter().any(|port| port.state.is_some()),
        "the input has no port states",
    )?;
    let judge = |port: PortId| {
        let (state, physical) = ends(topology, port)
            .filter_map(|end| Some((end.state?, end.physical_state)))
            .min()
            .filter(|&(state, _)| state != PortState::Active)?;
        let physical = physical.map_or("unknown", physical_state);
        let (severity, summary, advice) = match state {
            PortState::Down if topology.node_of(port).is_switch() => return None,
            PortState::Down => (
                Severity::Info,
                format!("The port is down ({physical})."),
                "nothing if it is unused; otherwise check its cable and the switch's port.",
            ),
            _ => (
                Severity::Warning,
                format!(
                    "The link is up but left in {}, so it carries no traffic.",
                    state.name().to_uppercase()
                ),
                "check that a subnet manager runs and reaches it (`fabtop discover --managers`), and read its log.",
            ),
        };
        Some(
            Finding::on_cable(Check::LinkNotActive, severity, topology, port)
                .says(summary, advice)
                .with("state", state)
                .with("physical_state", physical),
        )
    };
    Ok(one_end_each(topology).filter_map(judge).collect())
}

pub fn mismatched(topology: &Topology) -> Outcome {
    needs(
        topology.links().any(|(a, _)| topology[a].mtu.is_some()),
        "the input has no MTUs or lanes",
    )?;
    let mut findings = Vec::new();
    for links in like_links(topology) {
        let settings = |port: PortId| {
            [
                topology[port].mtu,
                topology[port].operational_vls.map(u16::from),
            ]
        };
        let common = [0, 1].map(|at| usual(links.iter().filter_map(|&port| settings(port)[at])));
        for (a, b) in links
            .iter()
            .filter_map(|&port| Some((port, topology[port].peer?)))
            .filter(|&(a, b)| {
                [a, b]
                    .iter()
                    .all(|&end| topology[end].state == Some(PortState::Active))
            })
        {
            let differences = ["MTU", "number of virtual lanes"]
                .into_iter()
                .enumerate()
                .filter_map(
                    |(at, what)| match (settings(a)[at]?, settings(b)[at]?, common[at]) {
                        (near, far, _) if near != far => Some((
                            Severity::Warning,
                            format!(
                                "The {what} is {near} at {} and {far} at {}.",
                                topology.label(a),
                                topology.label(b)
                            ),
                        )),
                        (own, _, Some(common)) if own < common => Some((
                            Severity::Info,
                            format!("The {what} is {own}, where like links have {common}."),
                        )),
                        _ => None,
                    },
                );
            findings.extend(
                differences
                    .reduce(|first, second| (first.0.max(second.0), format!("{} {}", first.1, second.1)))
                    .map(|(severity, summary)| {
                        Finding::on_cable(Check::LinkMismatch, severity, topology, a).says(
                            summary,
                            "compare both ends with `smpquery portinfo`, and let the subnet manager sweep again.",
                        )
                    }),
            );
        }
    }
    Ok(findings)
}

pub fn silent(topology: &Topology) -> Outcome {
    needs(
        topology
            .ports()
            .iter()
            .any(|port| port.peer.is_some() || port.silent_peer),
        "the input has no links",
    )?;
    let finding = |port: PortId| {
        let finding = Finding::new(
            Check::UnresponsiveNode,
            Severity::Warning,
            topology.reference(port),
            format!("beyond {}", topology.label(port)),
        )
        .at(topology, [port]);
        let advice = format!(
            "see what is cabled there, and check its driver and firmware; `fabtop ports --fabric --node {}` shows this side.",
            shell_word(&topology.node_of(port).id.to_string())
        );
        finding.says(
            "The link is up, but the node at its far end does not answer.",
            advice,
        )
    };
    Ok(topology
        .port_ids()
        .filter(|&port| topology[port].silent_peer)
        .map(finding)
        .collect())
}
