//! `credit-loop`: the routes make links wait for each other in a circle, which can deadlock.
//!
//! A deadlock that the counters show is reported under the same name by the congestion check.

use crate::advice::about_the_manager;
use crate::route_audit;
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, require,
};
use fabtop_model::text::count;
use fabtop_model::{Confidence, Severity, Topology};
use fabtop_routing::{Audit, Hop};
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("credit-loop", route_audit::NEEDS, judge);

struct CreditLoop {
    hops: Vec<Hop>,
    assumption: Option<Assumption>,
}

/// What had to be assumed, since the input does not tell which lane each route takes.
#[derive(Clone, Copy, PartialEq)]
enum Assumption {
    /// There are no SL2VL tables.
    OneLane,
    /// There are SL2VL tables, but the paths' service levels are not known.
    ServiceLevelZero,
}

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let has_pauses = |port| topology.fabric(port).has_pauses();
    let is_ethernet = !topology.ports().is_empty() && topology.port_ids().all(has_pauses);
    require(
        !is_ethernet,
        "ECMP's routes are not known, so only a deadlock that pause durations show is found",
    )?;

    route_audit::judge(view, |subnet, audit| {
        let loops = audit.loops.iter();
        loops
            .filter_map(|found| detect(&subnet.topology, &found.hops, assumption(audit)))
            .collect()
    })
}

fn assumption(audit: &Audit) -> Option<Assumption> {
    if !audit.lanes_known {
        Some(Assumption::OneLane)
    } else if !audit.levels_known {
        Some(Assumption::ServiceLevelZero)
    } else {
        None
    }
}

fn detect(
    topology: &Arc<Topology>,
    hops: &[Hop],
    assumption: Option<Assumption>,
) -> Option<Detection> {
    let ports = hops.iter().map(|hop| hop.port);

    let lowest_port = ports.clone().map(|port| topology.reference(port)).min()?;
    let key = format!("{lowest_port}:vl{}", hops[0].lane);

    // The routing engine may break the loop with lanes that the input does not show.
    let has_several_lanes = |hop: &Hop| topology[hop.port].operational_vls > Some(1);
    let may_be_broken = match assumption {
        Some(Assumption::OneLane) => hops.iter().all(has_several_lanes),
        Some(Assumption::ServiceLevelZero) => true,
        None => false,
    };

    let severity = if may_be_broken {
        Severity::Warning
    } else {
        Severity::Critical
    };
    let confidence = match assumption {
        Some(_) => Confidence::Medium,
        None => Confidence::High,
    };

    let evidence = CreditLoop {
        hops: hops.to_vec(),
        assumption,
    };
    let detection = Detection::new(topology, key, severity, evidence);
    Some(detection.blaming(ports).with_confidence(confidence))
}

impl Assumption {
    fn sentence(self) -> &'static str {
        match self {
            Assumption::OneLane => {
                "Assumed: all traffic shares one virtual lane. If the routing engine uses several, \
                 give opensm-sl2vl.dump and the paths' service levels."
            }
            Assumption::ServiceLevelZero => {
                "Assumed: every path has service level 0. If the routing engine sets levels, \
                 give a file of them."
            }
        }
    }
}

impl Evidence for CreditLoop {
    fn describe(&self, context: &Context) -> Description {
        let mut hops = Vec::new();
        for hop in &self.hops {
            let mut label = context.topology.label(hop.port);
            if self.assumption != Some(Assumption::OneLane) {
                label += &format!(" VL{}", hop.lane);
            }
            hops.push(label);
        }

        let summary = format!(
            "The routes make {} wait for each other in a circle, which can deadlock under load.",
            count(hops.len(), "link")
        );
        let advice = "change to a routing engine that is free of credit loops; \
                      `fabtop plan` ranks those that fit.";
        let mut description = Description::new(hops.join(" -> "), summary, advice);

        let assumed = self.assumption.map(Assumption::sentence);
        if let Some(sentence) = assumed {
            description.details.push(sentence.into());
        }

        let lanes: Vec<u8> = self.hops.iter().map(|hop| hop.lane).collect();
        about_the_manager(description)
            .with("lanes", lanes)
            .with("assumed", assumed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{findings, healthy, only_finding, routed, together, warnings};
    use fabtop_routing::engine::Engine;

    fn ring() -> Topology {
        routed("ring:4", Engine::UpDown)
    }

    /// A ring in which every packet goes the same way round.
    fn clockwise_ring() -> Topology {
        let mut topology = ring();
        let switches: Vec<_> = topology.switches().collect();

        for (index, &switch) in switches.iter().enumerate() {
            let next = switches[(index + 1) % switches.len()];
            let onward = topology[switch]
                .ports()
                .find(|&port| topology.far_node(port) == Some(next));
            let onward = topology[onward.unwrap()].number;

            let mut lft = topology[switch].lft.clone().unwrap();
            for host in topology.host_ports() {
                if topology.far_node(host) != Some(switch) {
                    Arc::make_mut(&mut lft).set(topology[host].lid.unwrap(), onward);
                }
            }
            topology[switch].lft = Some(lft);
        }

        topology
    }

    #[test]
    fn a_fat_tree_and_a_ring_that_is_routed_up_and_down_have_no_loop() {
        assert_eq!(findings(&[CHECK], healthy()), []);
        assert_eq!(warnings(ring()), []);
    }

    #[test]
    fn a_clockwise_ring_is_one_loop_of_four_links_and_nothing_worse() {
        let found = warnings(clockwise_ring());

        assert_eq!(found.len(), 1);
        assert_eq!(found[0].check, "credit-loop");
        assert_eq!(found[0].severity, Severity::Critical);
        assert_eq!(found[0].ports.len(), 4);
    }

    #[test]
    fn a_loop_that_unseen_lanes_may_break_is_only_a_warning() {
        let mut topology = clockwise_ring();
        for node in topology.node_ids() {
            topology[node].sl2vl = None;
        }
        for port in topology.port_ids() {
            topology[port].operational_vls = Some(4);
        }

        let finding = only_finding(&[CHECK], topology);

        assert_eq!(finding.severity, Severity::Warning);
        assert_eq!(finding.confidence, Confidence::Medium);
        assert!(finding.details[0].starts_with("Assumed: all traffic shares one virtual lane."));
    }

    #[test]
    fn a_loop_keeps_its_id_when_another_subnet_is_read_with_it() {
        let alone = only_finding(&[CHECK], clockwise_ring());

        let beside_another = only_finding(&[CHECK], together(clockwise_ring(), healthy()));

        assert_eq!(beside_another.id, alone.id);
        assert_eq!(beside_another.evidence["subnet"], "0x02fab70000000010");
    }
}
