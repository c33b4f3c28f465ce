//! `route-unreachable`: a route from one host to another ends early, or runs in a circle.

use crate::advice::{SWEEP_AGAIN, hosts_of};
use crate::overlap;
use crate::route_audit::{self, host_ranges};
use fabtop_engine::{Context, Definition, Description, Detection, Evidence, Verdict, View};
use fabtop_model::text::{count, shell_word};
use fabtop_model::{Finding, NodeId, Place, PortId, Repair, Severity};
use fabtop_routing::{Audit, End};
use fabtop_topology::Subnet;

pub const CHECK: Definition =
    Definition::of_topology("route-unreachable", route_audit::NEEDS, judge);

/// The routes that fail at one switch in one way.
struct BrokenRoutes {
    switch: NodeId,
    end: End,
    pairs: u64,
    destinations: Vec<PortId>,
}

/// Whether a finding is of a node that is silent only because the routes to it are broken.
pub fn is_cut_off(silent: &Finding, others: &[Finding]) -> bool {
    let cuts_it_off = |other: &Finding| {
        other.check == CHECK.name
            && overlap::is_as_pressing(other, silent)
            && silent.ports.iter().all(|port| other.victims.contains(port))
    };

    !silent.ports.is_empty() && others.iter().any(cuts_it_off)
}

fn judge(view: &View) -> Verdict {
    route_audit::judge(view, detect)
}

fn detect(subnet: &Subnet, audit: &Audit) -> Vec<Detection> {
    let topology = &subnet.topology;
    let mut detections = Vec::new();

    for (&(switch, end), broken) in &audit.breaks {
        // A table that could not be read says nothing of the fabric.
        if end == End::Unknown {
            continue;
        }

        let key = format!("{}:{end:?}", topology[switch].id).to_lowercase();
        let evidence = BrokenRoutes {
            switch,
            end,
            pairs: broken.pairs,
            destinations: broken.destinations.clone(),
        };

        let detection = Detection::new(topology, key, Severity::Critical, evidence)
            .blaming(topology[switch].port(0))
            .weighing(broken.pairs as f64);
        detections.push(detection);
    }

    detections
}

impl Evidence for BrokenRoutes {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let switch = &topology[self.switch];

        let summary = format!(
            "For {} it {}, which breaks {}.",
            host_ranges(topology, &self.destinations),
            self.end.describe(),
            count(self.pairs, "pair")
        );

        let example = match self.destinations.first() {
            Some(&port) => topology.node_of(port).id.to_string(),
            None => String::new(),
        };
        let advice = format!(
            "{SWEEP_AGAIN}, and read its log; \
             `fabtop trace {} {}` shows the fault.",
            shell_word(&switch.id.to_string()),
            shell_word(&example)
        );

        let mut description = Description::new(switch.name(), summary, advice);
        for &port in &self.destinations {
            description.victims.push(topology.reference(port));
        }
        description.hosts = Some(hosts_of(topology, &self.destinations));
        description.repairs = Some(vec![Repair::at([Place::of_node(topology, self.switch)])]);

        description.with("kind", self.end).with("pairs", self.pairs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{findings, healthy, misroute, node, only_warning, together, warnings};
    use fabtop_model::{NO_ROUTE, Topology};

    fn without_an_entry() -> Topology {
        let mut topology = healthy();
        misroute(&mut topology, "leaf01", "node003", NO_ROUTE);
        topology
    }

    #[test]
    fn a_healthy_fabric_gives_nothing() {
        assert_eq!(findings(&[CHECK], healthy()), []);
    }

    #[test]
    fn a_route_that_runs_in_a_circle_is_found() {
        let mut topology = healthy();
        misroute(&mut topology, "leaf02", "node003", 3);

        let found = warnings(topology);

        assert!(!found.is_empty());
        for finding in found {
            assert_eq!(finding.check, "route-unreachable");
            assert!(
                finding
                    .summary
                    .starts_with("For node003 it routes in a circle")
            );
        }
    }

    #[test]
    fn a_missing_entry_names_the_switch_and_the_host_that_is_cut_off() {
        let finding = only_warning(without_an_entry());

        assert_eq!(finding.id, "route-unreachable:0x02fab70000000010:noentry");
        assert_eq!(finding.location, "leaf01");
        assert_eq!(finding.hosts, ["node003"]);
        assert_eq!(finding.evidence["pairs"], 2);
    }

    #[test]
    fn a_host_that_is_cut_off_is_not_blamed_for_its_silence() {
        let broken = only_warning(without_an_entry());
        let silence_of = |ports| Finding {
            check: "unresponsive-node".into(),
            severity: Severity::Warning,
            ports,
            ..broken.clone()
        };
        let others = [broken.clone()];

        assert!(is_cut_off(&silence_of(broken.victims.clone()), &others));

        let topology = healthy();
        let elsewhere = topology.reference(topology.host_ports().next().unwrap());
        assert!(!is_cut_off(&silence_of(vec![elsewhere]), &others));
    }

    #[test]
    fn a_table_that_was_not_read_is_not_held_against_the_fabric() {
        let mut topology = healthy();
        let spine = node(&topology, "spine01");
        topology[spine].lft = None;

        assert_eq!(findings(&[CHECK], topology), []);
    }

    #[test]
    fn a_fault_in_the_second_subnet_names_that_subnets_hosts() {
        let finding = only_warning(together(healthy(), without_an_entry()));

        assert_eq!(finding.location, "b-leaf01");
        assert_eq!(finding.hosts, ["b-node003"]);
    }
}
