//! `link-degraded`: a link, or an adapter's PCIe link, runs slower than it could.

use crate::advice::at_both_ends;
use crate::like_links::{self, ends, usual};
use crate::{lost_planes, node_health, slow_ethernet};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::fabric::PortCommand;
use fabtop_model::{Confidence, Needs, Node, PortId, Rate, Severity, Speed, Topology};
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("link-degraded", Needs::TOPOLOGY, judge);

/// So many links of one switch are not all slow by accident.
pub const MIN_LINKS_OF_OLDER_SWITCH: usize = 4;

struct SlowLink {
    port: PortId,
    rate: Rate,
    expected: Rate,
    grounds: Grounds,
}

/// Why a higher rate is expected.
#[derive(Clone, Copy)]
enum Grounds {
    /// Both ends support it.
    Supported,
    /// Both ends support it, but like links do not reach it either.
    SupportedButUnusual,
    /// Like links reach it, and one end is set not to accept it.
    UsualButNotEnabled,
    /// Like links reach it, and what the ends support is not known.
    Usual,
}

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let has_rates = topology
        .ports()
        .iter()
        .any(|port| port.rate.is_some() || port.stated_gbps.is_some());
    let has_pcie = topology.nodes().iter().any(|node| node.pcie.is_some());
    require(has_rates || has_pcie, "the input has no link rates")?;

    let mut detections = slow_links(view);
    detections.extend(node_health::slow_pcie_links(view));

    Ok(detections.into())
}

/// The links of the fabric that run slower than they could.
pub fn slow_links(view: &View) -> Vec<Detection> {
    let topology = view.topology;
    let mut detections = Vec::new();

    for mut links in like_links::groups(view) {
        // A host knows better which of its own ports are alike.
        links.retain(|&port| {
            let is_own = node_health::is_seen_from_host(topology, topology.node_of(port));
            !is_own || topology[port].peer.is_some()
        });

        let usual_rate = usual(links.iter().filter_map(|&port| topology.link_rate(port)));

        for port in links {
            if let Some(slow) = SlowLink::at(topology, port, usual_rate) {
                detections.push(slow.into_detection(topology));
            }
        }
    }

    detections.extend(slow_ethernet::detect(topology));
    detections.extend(lost_planes::detect(topology));
    detections.extend(node_health::slow_ports(view));

    detections
}

impl SlowLink {
    /// Returns `None` if the link runs as fast as its ends and its likes suggest.
    fn at(topology: &Topology, port: PortId, usual_rate: Option<Rate>) -> Option<SlowLink> {
        let rate = topology.link_rate(port)?;
        let supported = supported_rate(topology, port, rate);

        let slow = |expected, grounds| SlowLink {
            port,
            rate,
            expected,
            grounds,
        };

        if let Some(supported) = supported
            && rate.slower_than(supported)
        {
            if usual_rate == Some(rate) {
                return Some(slow(supported, Grounds::SupportedButUnusual));
            }
            return Some(slow(supported, Grounds::Supported));
        }

        let usual_rate = usual_rate.filter(|&usual| rate.slower_than(usual))?;
        match supported {
            Some(_) => Some(slow(usual_rate, Grounds::UsualButNotEnabled)),
            None if is_at_older_switch(topology, port, usual_rate) => None,
            None => Some(slow(usual_rate, Grounds::Usual)),
        }
    }

    fn into_detection(self, topology: &Arc<Topology>) -> Detection {
        // Cables are often the limit, and by design when they all are.
        let severity = match self.grounds {
            Grounds::SupportedButUnusual => Severity::Info,
            _ => Severity::Warning,
        };
        let confidence = match self.grounds {
            Grounds::Supported | Grounds::SupportedButUnusual => Confidence::High,
            Grounds::UsualButNotEnabled | Grounds::Usual => Confidence::Medium,
        };
        let slowness = -self.rate.bytes_per_second().unwrap_or(0.0);

        Detection::on_cable(topology, self.port, severity, self)
            .with_confidence(confidence)
            .weighing(slowness)
    }
}

/// Whether the link runs as fast as any at a switch of unknown model that reaches no usual speed.
fn is_at_older_switch(topology: &Topology, port: PortId, usual: Rate) -> bool {
    let Some(rate) = topology.link_rate(port) else {
        return false;
    };

    let is_older = |node: &Node| {
        let cabled = node.ports().filter(|&port| topology[port].peer.is_some());
        let rates: Vec<Rate> = cabled.filter_map(|port| topology.link_rate(port)).collect();

        let is_model_unknown = node.is_switch() && node.device_id == 0 && node.model.is_none();
        is_model_unknown
            && rates.len() >= MIN_LINKS_OF_OLDER_SWITCH
            && rates.iter().all(|&other| !rate.slower_than(other))
    };

    rate.width == usual.width && ends(topology, port).any(|end| is_older(&topology[end.node]))
}

/// The best rate that both ends of a link are known to accept.
fn supported_rate(topology: &Topology, port: PortId, rate: Rate) -> Option<Rate> {
    if let Some(near) = topology[port].max_enabled_rate
        && let Some(peer) = topology[port].peer
        && let Some(far) = topology[peer].max_enabled_rate
    {
        // A plane has only its share of the lanes that the whole port accepts.
        let width = if like_links::is_plane(topology, port) {
            rate.width
        } else {
            near.width.min(far.width)
        };

        return Some(Rate {
            width,
            speed: near.speed.min(far.speed),
        });
    }

    // A dump's two ends may disagree, and the faster shows what the link can do.
    let mut stated_rates = ends(topology, port).filter_map(|end| end.rate);
    stated_rates.find(|&stated| rate.slower_than(stated))
}

impl Evidence for SlowLink {
    fn describe(&self, context: &Context) -> Description {
        let SlowLink { rate, expected, .. } = self;

        let summary = match self.grounds {
            Grounds::Supported => format!("It runs at {rate}, and both ends support {expected}."),
            Grounds::SupportedButUnusual => {
                format!("It runs at {rate} as like links do, though both ends support {expected}.")
            }
            Grounds::UsualButNotEnabled => format!(
                "It runs at {rate}, all that one end is set to accept, \
                 and like links run at {expected}."
            ),
            Grounds::Usual => format!("It runs at {rate}, and like links run at {expected}."),
        };

        let mut advice = String::from(
            "reseat the cable and let the link train again; if it stays slow, replace the cable.",
        );

        // Two lanes are also what a narrow adapter or one leg of a split cable has.
        if rate.width == 2 && rate.speed == expected.speed && rate.speed >= Speed::Hdr {
            advice = format!(
                "if this is an HDR100 or NDR200 adapter or a split cable, two lanes are by design, \
                 so silence the finding. Otherwise {advice}"
            );
        }
        if let Some(queries) = at_both_ends(context.topology, self.port, PortCommand::ShowRates) {
            advice += &format!(" See what it accepts with {queries}.");
        }

        Description::new(context.cable(), summary, advice)
            .with("rate", rate.to_string())
            .with("expected", expected.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{findings, healthy, node, only_warning, port, routed, together};
    use fabtop_model::Pcie;
    use fabtop_routing::engine::Engine;

    /// The healthy fabric, where the link of `node003` runs at 1xHDR.
    fn with_narrow_link(max_enabled_rate: Option<&str>) -> Topology {
        let mut topology = healthy();
        let host = port(&topology, "node003");

        for end in [host, topology[host].peer.unwrap()] {
            topology[end].rate = Rate::parse("1xHDR");
            topology[end].max_enabled_rate = max_enabled_rate.and_then(Rate::parse);
        }

        topology
    }

    #[test]
    fn a_healthy_fabric_gives_nothing() {
        assert_eq!(findings(&[CHECK], healthy()), []);
    }

    #[test]
    fn a_link_below_what_both_ends_support_is_surely_degraded() {
        let finding = only_warning(with_narrow_link(Some("4xHDR")));

        assert_eq!(finding.location, "leaf02[1] <-> node003 HCA-1 (1xHDR)");
        assert_eq!(finding.confidence, Confidence::High);
        assert_eq!(finding.evidence["expected"], "4xHDR");
    }

    #[test]
    fn a_link_below_its_likes_is_probably_degraded() {
        let finding = only_warning(with_narrow_link(None));

        assert_eq!(finding.confidence, Confidence::Medium);
        assert_eq!(
            finding.summary,
            "It runs at 1xHDR, and like links run at 4xHDR."
        );
    }

    #[test]
    fn a_port_that_is_set_to_a_lower_rate_is_said_to_be() {
        let finding = only_warning(with_narrow_link(Some("1xHDR")));

        assert!(finding.summary.contains("one end is set to accept"));
    }

    #[test]
    fn a_switch_of_unknown_model_whose_links_are_all_slower_is_an_older_one() {
        let mut topology = routed("fat-tree:8,2,6", Engine::FatTree);
        let older = node(&topology, "spine01");
        for port in topology[older].ports().collect::<Vec<_>>() {
            let peer = topology[port].peer.unwrap();
            topology[port].rate = Rate::parse("4xEDR");
            topology[peer].rate = Rate::parse("4xEDR");
        }
        for port in topology.port_ids() {
            topology[port].max_enabled_rate = None;
        }
        assert_eq!(findings(&[CHECK], topology.clone()).len(), 8);

        for node in topology.node_ids() {
            topology[node].device_id = 0;
        }
        assert_eq!(findings(&[CHECK], topology), []);
    }

    #[test]
    fn links_that_are_all_equally_slow_are_only_info() {
        let mut topology = healthy();
        for port in topology.port_ids() {
            topology[port].rate = Rate::parse("4xEDR");
        }

        let found = findings(&[CHECK], topology);

        assert_eq!(found.len(), 8);
        assert!(found.iter().all(|each| each.severity == Severity::Info));
    }

    #[test]
    fn a_slower_subnet_is_not_held_to_the_rate_of_a_larger_one() {
        let compute = routed("fat-tree:8,4,4", Engine::FatTree);
        let mut storage = healthy();
        for port in storage.port_ids() {
            storage[port].rate = Rate::parse("4xEDR");
            storage[port].max_enabled_rate = None;
        }

        assert_eq!(findings(&[CHECK], together(compute, storage)), []);
    }

    #[test]
    fn a_narrow_pcie_link_is_found() {
        let mut topology = healthy();
        let adapter = node(&topology, "node003");
        topology[adapter].pcie = Some(Pcie {
            width: 8,
            max_width: 16,
            speed: 16.0,
            max_speed: 16.0,
        });

        let finding = only_warning(topology);

        assert_eq!(finding.location, "node003 HCA-1 (PCIe)");
        assert_eq!(finding.evidence["pcie"]["width"], 8);
    }
}
