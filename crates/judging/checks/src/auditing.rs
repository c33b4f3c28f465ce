//! Routed fabrics for the tests of the checks that need no counters.

use fabtop_engine::{Definition, Engine, Options, Outlook};
use fabtop_model::{Finding, Guid, Manager, NodeId, Report, Severity, Topology};
use fabtop_routing::engine as routing;
use fabtop_topology::{Lookup, merge};
use std::sync::Arc;

pub use crate::watching::port;

/// What sets the GUIDs of a second subnet apart from those of the first.
const SECOND_SUBNET_OFFSET: u64 = 0x1_0000;

/// One of the simulator's topologies, with LIDs and tables.
pub fn routed(form: &str, engine: routing::Engine) -> Topology {
    let mut topology = fabtop_sim::build::topology(form).unwrap();
    routing::route(&mut topology, engine, &Default::default()).unwrap();
    topology
}

/// A fabric that every check of a topology can judge, and in which none finds anything.
///
/// Each of two leaves has hosts on ports 1 and 2, and spines on ports 3 and 4. The master manager
/// runs on `node001`, and the standby on `node002`.
pub fn healthy() -> Topology {
    let mut topology = routed("fat-tree:2,2,2", routing::Engine::FatTree);

    for port in topology.port_ids() {
        topology[port].mtu = Some(4096);
        topology[port].operational_vls = Some(4);
        topology[port].pkeys = Some([0xffff].into());
    }
    for node in topology.node_ids() {
        topology[node].firmware = Some("1.2".into());
    }

    let manager = |host, priority, state| Manager {
        port_guid: topology[port(&topology, host)].guid.unwrap(),
        priority,
        state,
        activity: Some(9),
        stalled: false,
    };
    topology.managers = Some(vec![
        manager("node001", 5, Manager::MASTER),
        manager("node002", 1, Manager::STANDBY),
    ]);

    topology
}

/// Two subnets read together. The second gets other GUIDs, and names that start with `b-`.
pub fn together(mut first: Topology, mut second: Topology) -> Topology {
    let shifted = |Guid(guid)| Guid(guid + SECOND_SUBNET_OFFSET);

    for node in second.node_ids() {
        let guid = second[node].id.guid().unwrap();
        second.identify(node, shifted(guid).into());
        second[node].description.insert_str(0, "b-");
    }
    for port in second.port_ids() {
        if let Some(guid) = second[port].guid {
            second.set_port_guid(port, shifted(guid));
        }
    }
    for manager in second.managers.iter_mut().flatten() {
        manager.port_guid = shifted(manager.port_guid);
    }

    merge(&mut first, &second, &mut Vec::new());
    first
}

/// Finds a node by its name.
pub fn node(topology: &Topology, name: &str) -> NodeId {
    topology.resolve(name).unwrap()
}

/// Makes a switch send the packets for a host out of port `output`.
pub fn misroute(topology: &mut Topology, switch: &str, host: &str, output: u8) {
    let switch = node(topology, switch);
    let lid = topology[port(topology, host)].lid.unwrap();

    let lft = topology[switch].lft.as_mut().unwrap();
    Arc::make_mut(lft).set(lid, output);
}

/// What the checks report of a topology, with these options.
pub fn report_with(checks: &'static [Definition], options: Options, topology: Topology) -> Report {
    let mut engine = Engine::new(checks, options, Outlook::WholeSpan);
    engine.set_topology(&Arc::new(topology));
    engine.report()
}

/// What the checks report of a topology.
pub fn report(checks: &'static [Definition], topology: Topology) -> Report {
    report_with(checks, Options::default(), topology)
}

/// What the checks find. One of them must have judged, so that no finding means no fault.
#[track_caller]
pub fn findings(checks: &'static [Definition], topology: Topology) -> Vec<Finding> {
    let report = report(checks, topology);

    assert!(!report.judged.is_empty(), "{:?}", report.skipped);
    report.findings
}

/// The one finding of these checks.
#[track_caller]
pub fn only_finding(checks: &'static [Definition], topology: Topology) -> Finding {
    only(findings(checks, topology))
}

/// The findings of all checks together that are a warning or worse.
pub fn warnings(topology: Topology) -> Vec<Finding> {
    let mut findings = findings(crate::REGISTRY, topology);
    findings.retain(|finding| finding.severity > Severity::Info);
    findings
}

/// The one warning of all checks together, which shows that a fault sets off no other check.
#[track_caller]
pub fn only_warning(topology: Topology) -> Finding {
    only(warnings(topology))
}

#[track_caller]
fn only(mut findings: Vec<Finding>) -> Finding {
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

#[test]
fn no_check_finds_anything_in_one_healthy_subnet_or_in_two() {
    let two_subnets = together(healthy(), healthy());

    assert_eq!(findings(crate::REGISTRY, healthy()), []);
    assert_eq!(findings(crate::REGISTRY, two_subnets), []);
}
