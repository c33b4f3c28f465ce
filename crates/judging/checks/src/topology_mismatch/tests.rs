use super::*;
use crate::auditing::{healthy, node, port, report, report_with};
use fabtop_engine::Options;
use fabtop_model::{CableEnd, Finding, Guid, PortKey, Rate};

fn compare(topology: Topology, plan: Vec<Cable>) -> Vec<Finding> {
    let options = Options {
        expected: Some(plan),
        ..Options::default()
    };

    report_with(&[CHECK], options, topology).findings
}

/// How the topology differs from the healthy fabric.
fn differences(topology: Topology) -> Vec<String> {
    let findings = compare(topology, healthy().cables()).into_iter();
    let line = |finding: Finding| format!("{}: {}", finding.location, finding.summary);
    findings.map(line).collect()
}

/// The healthy fabric's cables, and one more between two pairs of a node and a port.
fn plan_with(ends: [[&str; 2]; 2]) -> Vec<Cable> {
    let ends = ends.map(|[name, port]| CableEnd::new(name, port));

    let mut plan = healthy().cables();
    plan.push(Cable {
        ends,
        ..Cable::default()
    });
    plan
}

fn without_cable_of_node003() -> Topology {
    let mut topology = healthy();
    topology.disconnect(port(&topology, "node003"));
    topology
}

#[test]
fn a_fabric_that_is_as_planned_gives_nothing() {
    assert_eq!(differences(healthy()), [""; 0]);
}

#[test]
fn without_a_plan_it_is_skipped() {
    let report = report(&[CHECK], healthy());

    assert_eq!(report.skipped[0].reason, "it needs --expect");
}

#[test]
fn a_replaced_adapter_is_known_by_its_name() {
    let mut plan = healthy().cables();
    let [adapter, _leaf] = &mut plan[0].ends;
    adapter.names[0] = Guid(0xdead_0000_0000).to_string();

    assert_eq!(compare(healthy(), plan), []);
}

#[test]
fn a_missing_cable_blames_both_its_ends() {
    let found = compare(without_cable_of_node003(), healthy().cables());

    assert_eq!(found.len(), 1);
    assert_eq!(
        found[0].id,
        "topology-mismatch:missing:node003HCA-1[1]<->leaf02[1]"
    );
    assert_eq!(found[0].ports.len(), 2);
}

#[test]
fn what_a_damaged_dump_lacks_is_not_missing() {
    let mut topology = without_cable_of_node003();
    topology.damaged = true;

    assert_eq!(differences(topology), [""; 0]);
}

#[test]
fn a_missing_node_is_said_to_be_missing() {
    let found = compare(healthy(), plan_with([["leaf01", "9"], ["gpu99", "1"]]));

    assert!(found[0].summary.ends_with("gpu99[1] was not found."));
    assert_eq!(found[0].hosts, ["gpu99"]);
    assert_eq!(found[0].repairs[0].ends[0].port.as_deref(), Some("9"));
    assert_eq!(found[0].repairs[0].ends[1].device, "gpu99");
}

#[test]
fn narrowing_to_a_host_shows_its_missing_cables_and_no_others() {
    let mut plan = plan_with([["leaf01", "9"], ["node001 HCA-2", "1"]]);
    plan.extend(plan_with([["leaf01", "10"], ["node002 HCA-2", "1"]]).pop());
    let options = Options {
        expected: Some(plan),
        hosts: Some(["node001".to_owned()].into()),
        ..Options::default()
    };

    let found = report_with(&[CHECK], options, healthy()).findings;

    assert_eq!(found.len(), 1);
    assert_eq!(found[0].location, "leaf01[9] <-> node001 HCA-2[1]");
}

#[test]
fn a_moved_cable_is_one_finding() {
    let mut topology = without_cable_of_node003();
    let elsewhere = topology.port(node(&topology, "leaf01"), 9);
    topology.connect(port(&topology, "node003"), elsewhere);

    assert_eq!(
        differences(topology),
        ["leaf01[9] <-> node003 HCA-1 (4xHDR): \
          Moved: the plan has node003 HCA-1[1] <-> leaf02[1]."]
    );
}

#[test]
fn a_cable_that_the_plan_lacks_is_extra() {
    let found = compare(healthy(), without_cable_of_node003().cables());

    assert_eq!(found.len(), 1);
    assert_eq!(found[0].evidence["kind"], "extra");
    assert_eq!(found[0].hosts, ["node003"]);
}

#[test]
fn a_cable_at_another_rate_is_found() {
    let mut topology = healthy();
    let host = port(&topology, "node003");
    topology[host].rate = Rate::parse("4xEDR");

    assert_eq!(
        differences(topology),
        ["leaf02[1] <-> node003 HCA-1 (4xEDR): It runs at 4xEDR, and should run at 4xHDR."]
    );
}

#[test]
fn an_ethernet_cable_is_held_to_the_planned_gigabits() {
    let mut topology = crate::ethernet::small();
    let mut plan = topology.cables();
    for cable in &mut plan {
        cable.rate = Rate::parse("4xNDR");
    }
    assert_eq!(compare(topology.clone(), plan.clone()), []);

    let host = crate::watching::port(&topology, "node003");
    topology[host].stated_gbps = Some(100.0);

    let [finding] = <[Finding; 1]>::try_from(compare(topology, plan)).unwrap();
    assert_eq!(
        finding.summary,
        "It runs at 100 Gb/s, and should run at 400 Gb/s."
    );
}

#[test]
fn cables_between_switches_are_not_missing_where_only_hosts_list_their_neighbours() {
    let whole = crate::ethernet::small();
    let mut seen = Topology::default();
    for port in whole.host_ports() {
        let (host, interface) = whole.node_of(port).host_and_rail().unwrap();
        let socket = whole[port].peer.unwrap();
        let leaf = whole.node_of(socket).name();

        let near = seen.host_interface(host, interface);
        let far = seen.switch_interface(&leaf, &whole[socket].key().to_string());
        seen.connect(near, far);
    }

    let problems = plan_problems("plan", &Arc::new(seen.clone()), &whole.cables());

    assert!(format!("{problems:?}").contains("4 cables between switches cannot be judged"));
    assert_eq!(compare(seen, whole.cables()), []);
}

#[test]
fn an_adapter_is_the_same_with_and_without_its_hosts_domain() {
    let cabled = |host| {
        let mut topology = Topology::default();
        let near = topology.host_interface(host, "eth2");
        let far = topology.switch_interface("leaf01", "swp1");
        topology.connect(near, far);
        topology
    };
    let differences = |real, planned| compare(cabled(real), cabled(planned).cables()).len();

    assert_eq!(differences("gpu01", "gpu01.east"), 0);
    assert_eq!(differences("gpu01.east", "gpu01"), 0);
    assert_eq!(differences("gpu01.east", "gpu01.west"), 1);
}

#[test]
fn a_plan_may_name_a_port_by_interface_or_by_faceplate() {
    let mut topology = healthy();
    let near = topology.port(node(&topology, "leaf01"), 9);
    let far = topology.keyed_port(node(&topology, "node001"), &PortKey::parse("eth2"));
    topology[near].label = Some("1/5/1".into());
    topology.connect(near, far);

    let plan = plan_with([["LEAF01", "1/5/1"], ["node001", "eth2"]]);

    assert_eq!(compare(topology, plan), []);
}

#[test]
fn an_absent_switch_is_one_finding_with_all_its_cables() {
    let mut plan = healthy().cables();
    for number in ["1", "2", "3", "4"] {
        let adapter = format!("new{number} mlx5_0");
        plan.extend(plan_with([[&adapter, "1"], ["leaf99", number]]).pop());
    }

    let found = compare(healthy(), plan);

    assert_eq!(found.len(), 1);
    assert_eq!(found[0].location, "leaf99");
    assert_eq!(found[0].repairs.len(), 4);
}
