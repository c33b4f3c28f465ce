use super::*;
use crate::auditing::node;
use fabtop_engine::cable_ends;
use fabtop_model::{Pcie, Rate};

const SENT: usize = 0;
const STALLED: usize = 1;
const ERRORS: usize = 2;

/// The finding about rank 2, which runs on `node003`. `each_second` makes the ports count.
fn straggler_on(topology: Topology, each_second: impl Fn(&mut Cluster)) -> Finding {
    let mut cluster = Cluster::on(topology, Outlook::WholeSpan);
    cluster.launch("7", 4, 1);

    for _ in 0..10 {
        each_second(&mut cluster);
        cluster.run(1, &SLOW);
    }
    cluster.only_finding()
}

fn with_pcie_width(width: u8) -> Topology {
    let mut topology = small_fabric();
    let adapter = node(&topology, "node003");

    topology[adapter].pcie = Some(Pcie {
        width,
        max_width: 16,
        speed: 16.0,
        max_speed: 16.0,
    });
    topology
}

#[test]
fn only_what_was_seen_is_ruled_out() {
    let all_seen = straggler_on(with_pcie_width(16), |_| {});
    let no_pcie = straggler_on(small_fabric(), |_| {});
    let no_ports = straggler_on(Topology::default(), |_| {});

    assert_eq!(all_seen.evidence["cause"], "neither");
    assert_eq!(all_seen.ports, []);
    assert_eq!(no_pcie.evidence["cause"], "unknown");
    assert!(no_pcie.summary.ends_with("its PCIe path was not seen."));
    assert_eq!(no_ports.evidence["cause"], "unknown");
    assert!(no_ports.evidence["adapter"].is_null());
}

#[test]
fn a_narrow_pcie_link_explains_it() {
    let finding = straggler_on(with_pcie_width(4), |_| {});

    assert_eq!(finding.evidence["cause"], "pcie");
}

#[test]
fn a_narrow_link_explains_it() {
    let mut topology = small_fabric();
    for end in cable_ends(&topology, port(&topology, "node003")) {
        topology[end].rate = Rate::parse("1xHDR");
    }

    let finding = straggler_on(topology, |_| {});

    assert_eq!(finding.evidence["cause"], "link");
    assert_eq!(finding.ports.len(), 1);
}

#[test]
fn errors_at_the_far_end_explain_it_but_those_of_another_link_do_not() {
    let with_errors = |name| straggler_on(with_pcie_width(16), |it| it.count(name, ERRORS, 50));

    assert_eq!(with_errors("leaf02[1]").evidence["cause"], "link");
    assert_eq!(with_errors("leaf02[2]").evidence["cause"], "neither");
}

#[test]
fn a_stall_explains_it_unless_all_hosts_have_it() {
    let with_stalls = |hosts: &[&str]| {
        straggler_on(with_pcie_width(16), |cluster| {
            for host in hosts {
                cluster.count(host, STALLED, 300_000_000);
            }
        })
    };
    let all = ["node001", "node002", "node003", "node004"];

    assert_eq!(with_stalls(&["node003"]).evidence["cause"], "link");
    assert_eq!(with_stalls(&all).evidence["cause"], "neither");
}

#[test]
fn of_several_adapters_one_is_named_only_if_the_traffic_tells() {
    let mut topology = small_fabric();
    let second = node(&topology, "node004");
    topology[second].description = "node003 HCA-2".into();

    let sending = |names: &[&str]| {
        straggler_on(topology.clone(), |cluster| {
            for name in names {
                cluster.count(name, SENT, 1_000_000);
            }
        })
    };
    let both = sending(&["node003 HCA-1", "node003 HCA-2"]);

    assert_eq!(sending(&["node003 HCA-2"]).evidence["adapter"], "HCA-2");
    assert!(both.evidence["adapter"].is_null());
    assert!(both.details[0].ends_with("HCA-1, HCA-2."));
}
