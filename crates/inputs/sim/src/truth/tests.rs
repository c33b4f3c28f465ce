use crate::{Scenario, Simulation};
use fabtop_model::{Collector, Frame, PortRef};
use std::collections::BTreeSet;

/// The truth of a scenario, with each port's label in its place.
struct Labels {
    causes: Vec<Vec<String>>,
    also_true: Vec<String>,
}

fn truth_of(toml: &str) -> Labels {
    let mut simulation = Simulation::new(&Scenario::parse(toml).unwrap(), None).unwrap();
    while simulation.read(&mut Frame::default(), &mut Vec::new()) {}

    let topology = simulation.topology();
    let labels = |ports: &BTreeSet<PortRef>| {
        let label = |port| topology.label(topology.find_port(port).unwrap());
        let mut labels: Vec<String> = ports.iter().map(label).collect();
        labels.sort();
        labels
    };

    let causes = simulation.truth.causes.iter();
    Labels {
        causes: causes.map(|cause| labels(&cause.ports)).collect(),
        also_true: labels(&simulation.truth.also_true),
    }
}

/// Two leaves of three hosts each, whose one uplink is port 4.
fn truth_on_two_leaves(toml: &str) -> Labels {
    truth_of(&format!("topology = 'fat-tree:2,3,1'\n{toml}"))
}

#[test]
fn an_incast_is_named_by_its_last_hop_and_by_where_its_flows_merge() {
    let truth = truth_on_two_leaves(
        "traffic = [{ pattern = 'incast', hosts = 'node[001-003]', to = 'node004' }]",
    );

    assert_eq!(truth.causes, [["leaf01[4]", "leaf02[1]"]]);
    assert_eq!(truth.also_true, [""; 0]);
}

#[test]
fn an_incast_that_fits_its_link_is_no_cause() {
    let truth = truth_on_two_leaves("traffic = [{ pattern = 'incast', count = 3, rate = 0.2 }]");

    assert_eq!(truth.causes.len(), 0);
    assert_eq!(truth.also_true, [""; 0]);
}

#[test]
fn a_burst_counts_although_its_link_is_mostly_idle() {
    let truth = truth_on_two_leaves(
        "traffic = [{ pattern = 'incast', hosts = 'node[001-003]', to = 'node001', duty = 0.2 }]",
    );

    assert_eq!(truth.causes, [["leaf01[1]"]]);
}

#[test]
fn a_slow_receiver_is_named_by_either_end_and_its_victims_are_not() {
    for switches in ["fifo_inputs = false", "fifo_inputs = true"] {
        let truth = truth_on_two_leaves(&format!(
            "{switches}
            traffic = [{{ pattern = 'incast', hosts = 'node001', to = 'node004' }}]
            fault = [{{ kind = 'slow-receiver', at = 'node004' }}]"
        ));

        assert_eq!(truth.causes, [["leaf02[1]", "node004 HCA-1"]]);
        assert_eq!(truth.also_true, [""; 0]);
    }
}

#[test]
fn a_narrow_link_is_named_by_either_end() {
    let truth = truth_on_two_leaves(
        "traffic = [{ pattern = 'incast', hosts = 'node001', to = 'node004' }]
        fault = [{ kind = 'narrow-link', at = 'leaf01[4]' }]",
    );

    assert_eq!(truth.causes, [["leaf01[4]", "spine01[1]"]]);
}

#[test]
fn a_bottleneck_that_nobody_planted_is_also_true() {
    let truth = truth_on_two_leaves("traffic = [{ pattern = 'shift', count = 3 }]");

    assert_eq!(truth.causes.len(), 0);
    assert_eq!(truth.also_true, ["leaf01[4]", "leaf02[4]"]);
}

#[test]
fn a_full_link_that_holds_nobody_up_is_no_bottleneck() {
    let truth = truth_on_two_leaves("bystanders = 'ring'");

    assert_eq!(truth.also_true, [""; 0]);
}

#[test]
fn a_slow_tofu_node_is_named_by_every_link_into_it() {
    let truth = truth_of("topology = 'tofu:1x1x1'\nfault = [{ kind = 'slow-receiver' }]");

    // A router of one cell has a link along each of the axes A and C, and two along B.
    assert_eq!(truth.causes.len(), 1);
    assert_eq!(truth.causes[0].len(), 4);
}
