//! The part of `link-degraded` for Ethernet's cables, of which only a rate in Gb/s is known.
//!
//! Nothing tells the models of the devices, and one fabric often has several rates by design. So
//! a cable's place in the fabric decides which others are its likes.

use crate::like_links::{ends, stated_gbps, usual};
use crate::link_degraded::MIN_LINKS_OF_OLDER_SWITCH;
use fabtop_engine::{Context, Description, Detection, Evidence};
use fabtop_model::{Confidence, LinkLayer, NodeId, PortId, PortState, Severity, Topology};
use fabtop_topology::design::family;
use fabtop_topology::is_mac;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub const ADVICE: &str = "compare the speed, breakout and autonegotiation that are set at both \
                          ends. If they are right, reseat the cable, and then replace it.";

const MBPS_PER_GBPS: f64 = 1e3;

/// What cables must have in common to be alike.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// Storage servers and a host's front end may well be slower than the GPUs' rails.
    ToHost { family: String, rail: String },
    /// Each tier may have its own rate, and so may the links between a pair of leaves.
    BetweenSwitches { leaves: usize },
}

struct Link {
    port: PortId,
    switches: Vec<NodeId>,
    mbps: u64,
}

struct SlowLink {
    gbps: f64,
    expected_gbps: f64,
}

pub fn detect(topology: &Arc<Topology>) -> Vec<Detection> {
    let mut detections = Vec::new();

    for likes in by_place(topology).into_values() {
        let Some(usual_mbps) = usual(likes.iter().map(|link| link.mbps)) else {
            continue;
        };
        let older = older_switches(&likes, usual_mbps);

        for link in likes {
            let is_by_design = |switch| older.get(switch) == Some(&link.mbps);
            if link.mbps >= usual_mbps || link.switches.iter().any(is_by_design) {
                continue;
            }

            let evidence = SlowLink {
                gbps: link.mbps as f64 / MBPS_PER_GBPS,
                expected_gbps: usual_mbps as f64 / MBPS_PER_GBPS,
            };
            let slowness = -evidence.gbps;

            let detection = Detection::on_cable(topology, link.port, Severity::Warning, evidence);
            let detection = detection.with_confidence(Confidence::Medium);
            detections.push(detection.weighing(slowness));
        }
    }

    detections
}

fn by_place(topology: &Topology) -> BTreeMap<Place, Vec<Link>> {
    let leaves: BTreeSet<NodeId> = topology
        .host_ports()
        .filter_map(|port| topology.far_node(port))
        .collect();
    let mut places: BTreeMap<Place, Vec<Link>> = BTreeMap::new();

    for (port, peer) in topology.links() {
        let is_down = ends(topology, port).any(|end| end.state == Some(PortState::Down));
        if is_down || topology[port].link_layer != LinkLayer::Ethernet {
            continue;
        }
        let Some(gbps) = stated_gbps(topology, port) else {
            continue;
        };

        let (switches, adapters): (Vec<NodeId>, Vec<NodeId>) = [port, peer]
            .map(|end| topology[end].node)
            .into_iter()
            .partition(|&node| topology[node].is_switch());

        let place = match adapters.first() {
            Some(&adapter) => {
                let (host, rail) = topology[adapter].host_and_rail().unwrap_or_default();
                Place::ToHost {
                    family: family(host),
                    rail: if is_mac(rail) { "" } else { rail }.into(),
                }
            }
            None => Place::BetweenSwitches {
                leaves: switches.iter().filter(|one| leaves.contains(one)).count(),
            },
        };

        places.entry(place).or_default().push(Link {
            port,
            switches,
            mbps: (gbps * MBPS_PER_GBPS).round() as u64,
        });
    }

    places
}

/// The switches that have many of these links and none at the usual rate, with their best rate.
fn older_switches(likes: &[Link], usual_mbps: u64) -> BTreeMap<NodeId, u64> {
    let mut rates: BTreeMap<NodeId, Vec<u64>> = BTreeMap::new();
    for link in likes {
        for &switch in &link.switches {
            rates.entry(switch).or_default().push(link.mbps);
        }
    }

    let mut older = BTreeMap::new();
    for (switch, rates) in rates {
        if let Some(&best) = rates.iter().max()
            && best < usual_mbps
            && rates.len() >= MIN_LINKS_OF_OLDER_SWITCH
        {
            older.insert(switch, best);
        }
    }

    older
}

impl Evidence for SlowLink {
    fn describe(&self, context: &Context) -> Description {
        let rate = format!("{} Gb/s", self.gbps);
        let expected = format!("{} Gb/s", self.expected_gbps);

        let summary = format!("It runs at {rate}, and like links run at {expected}.");

        Description::new(context.cable(), summary, ADVICE)
            .with("rate", rate)
            .with("expected", expected)
    }
}

#[cfg(test)]
mod tests {
    use crate::auditing::findings;
    use crate::ethernet::fabric;
    use crate::link_degraded::CHECK;
    use crate::watching::port;
    use fabtop_model::{PortId, PortState, Topology};

    /// The summaries of the findings, once the chosen ports state 100 Gb/s.
    fn with_slow(is_slow: impl Fn(&Topology, PortId) -> bool) -> Vec<String> {
        let mut topology = fabric("fat-tree:8,4,4");
        for port in topology.port_ids() {
            if is_slow(&topology, port) {
                topology[port].stated_gbps = Some(100.0);
            }
        }

        let found = findings(&[CHECK], topology).into_iter();
        found.map(|finding| finding.summary).collect()
    }

    #[test]
    fn a_cable_below_its_likes_is_found_whichever_end_says_so() {
        for name in ["node003", "leaf02[swp1]", "leaf02[swp5]"] {
            assert_eq!(
                with_slow(|topology, one| one == port(topology, name)),
                ["It runs at 100 Gb/s, and like links run at 400 Gb/s."]
            );
        }
    }

    #[test]
    fn a_port_that_is_known_to_be_ethernet_is_not_sent_to_ibstat() {
        let mut topology = crate::ethernet::hosts();
        for number in 5..=8 {
            let port = topology.host_interface(&format!("node00{number}"), "mlx5_0");
            topology[port].stated_gbps = Some(if number == 8 { 100.0 } else { 400.0 });
        }

        let found = findings(&[CHECK], topology);

        assert_eq!(found.len(), 1);
        assert!(!found[0].advice.contains("ibstat"));
    }

    #[test]
    fn a_slower_tier_or_an_older_switch_is_by_design() {
        let of_hosts = with_slow(|topology, port| !topology.node_of(port).is_switch());
        let of_leaf = with_slow(|topology, port| topology.node_of(port).name() == "leaf02");

        assert_eq!(of_hosts, [""; 0]);
        assert_eq!(of_leaf, [""; 0]);
    }

    #[test]
    fn another_kind_of_host_a_front_end_and_a_port_that_is_down_may_be_slower() {
        let mut topology = fabric("fat-tree:8,4,4");
        let rail = topology.node_of(port(&topology, "node001")).host_and_rail();
        let rail = rail.unwrap().1.to_owned();

        for (socket, host, interface) in [("swp20", "nas1", &*rail), ("swp21", "node001", "eno1")] {
            let near = topology.switch_interface("leaf01", socket);
            let far = topology.host_interface(host, interface);
            topology.connect(near, far);
            topology[near].stated_gbps = Some(25.0);
        }

        let down = port(&topology, "leaf02[swp1]");
        topology[down].state = Some(PortState::Down);
        topology[down].stated_gbps = Some(10.0);

        assert_eq!(findings(&[CHECK], topology), []);
    }
}
