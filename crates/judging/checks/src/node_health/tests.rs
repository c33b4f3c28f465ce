//! Hosts that are unfit, and the healthy ones that are most like them.

use crate::REGISTRY;
use crate::auditing::{only_warning, report_with, warnings};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{
    Attachment, Finding, Guid, Lid, LinkLayer, LocalDevice, NodeId, NodeKind, Port, PortId,
    PortState, Purpose, Rate, Severity, Topology,
};

const POLLING: u8 = 2;
const DISABLED: u8 = 3;

/// A host with this many like cards, each with one port at 400 Gb/s.
fn host(cards: u32) -> Topology {
    let mut topology = Topology::default();
    topology.local_hosts.insert("gpu01".into(), Vec::new());

    for index in 0..cards {
        let node = topology.node(Guid(u64::from(index) + 1), NodeKind::Adapter);
        topology[node].model = Some("MT4129".into());
        topology[node].attachment = Some(Box::default());
        topology[node].local = Some(LocalDevice {
            host: "gpu01".into(),
            device: format!("mlx5_{index}"),
        });

        let port = topology.port(node, 1);
        topology[port].state = Some(PortState::Active);
        topology[port].rate = Rate::parse("4xNDR");
        topology[port].lid = Some(Lid(index as u16 + 1));
    }

    topology
}

fn port(topology: &mut Topology, index: u32) -> &mut Port {
    &mut topology[PortId(index)]
}

fn attachment(topology: &mut Topology, index: u32) -> &mut Attachment {
    topology[NodeId(index)].attachment.as_mut().unwrap()
}

fn take_down(topology: &mut Topology, indices: impl IntoIterator<Item = u32>, physical: u8) {
    for index in indices {
        port(topology, index).state = Some(PortState::Down);
        port(topology, index).physical_state = Some(physical);
    }
}

fn make_ethernet(topology: &mut Topology, indices: impl IntoIterator<Item = u32>) {
    for index in indices {
        port(topology, index).link_layer = LinkLayer::Ethernet;
        port(topology, index).lid = None;
    }
}

/// Makes the devices from `first` on the two functions of one card after another.
fn pair_up(topology: &mut Topology, first: u32) {
    for index in first..topology.nodes().len() as u32 {
        let address = format!("0000:{:02x}:00.{}", index / 2, index % 2);
        attachment(topology, index).pci_address = Some(address);
    }
}

fn expecting(ports: &str, topology: Topology) -> Vec<Finding> {
    let options = Options {
        expected_ports: ports.split(',').map(|text| text.parse().unwrap()).collect(),
        only: vec!["adapter-missing"],
        ..Options::default()
    };

    report_with(REGISTRY, options, topology).findings
}

#[test]
fn any_number_of_lost_rails_is_one_finding() {
    for lost in 1..=8 {
        let mut topology = host(8);
        take_down(&mut topology, 0..lost, POLLING);

        let finding = only_warning(topology);

        assert_eq!(finding.check, "adapter-missing");
        assert_eq!(finding.hosts, ["gpu01"]);
        assert_eq!(finding.repairs.len(), lost as usize);
        assert_eq!(finding.severity == Severity::Critical, lost == 8);
    }
}

#[test]
fn unused_second_ports_are_quiet_and_hide_no_lost_first_port() {
    let mut topology = host(8);
    take_down(&mut topology, [1, 3, 5, 7], POLLING);
    assert_eq!(warnings(topology.clone()), []);

    pair_up(&mut topology, 0);
    assert_eq!(warnings(topology.clone()), []);

    take_down(&mut topology, [2], POLLING);
    assert_eq!(only_warning(topology).location, "gpu01 mlx5_2");
}

#[test]
fn one_of_two_cards_is_missed_only_if_it_has_been_up() {
    let mut topology = host(2);
    attachment(&mut topology, 0).pci_address = Some("0000:17:00.0".into());
    attachment(&mut topology, 1).pci_address = Some("0000:31:00.0".into());
    take_down(&mut topology, [1], POLLING);
    assert_eq!(only_warning(topology.clone()).location, "gpu01 mlx5_1");

    port(&mut topology, 1).lid = None;
    assert_eq!(warnings(topology), []);
}

#[test]
fn a_spare_card_for_storage_is_not_like_the_rails() {
    let mut topology = host(10);
    pair_up(&mut topology, 8);
    take_down(&mut topology, [8, 9], POLLING);

    assert_eq!(warnings(topology), []);
}

#[test]
fn a_disabled_port_is_quiet_unless_its_interface_is_switched_on() {
    let mut topology = host(8);
    make_ethernet(&mut topology, 0..8);
    take_down(&mut topology, [3], DISABLED);
    assert_eq!(warnings(topology.clone()), []);

    port(&mut topology, 3).is_switched_on = Some(true);
    assert_eq!(only_warning(topology).location, "gpu01 mlx5_3");
}

#[test]
fn a_port_for_ethernet_does_not_stand_in_for_infiniband() {
    for rails in [1, 8] {
        let mut topology = host(rails + 1);
        make_ethernet(&mut topology, [rails]);
        take_down(&mut topology, 0..rails, POLLING);

        assert_eq!(only_warning(topology).ports.len(), rails as usize);
    }
}

#[test]
fn unused_ethernet_ports_are_quiet() {
    let mut beside_infiniband = host(3);
    make_ethernet(&mut beside_infiniband, [1, 2]);
    take_down(&mut beside_infiniband, [1, 2], POLLING);
    assert_eq!(warnings(beside_infiniband), []);

    let mut alone = host(2);
    make_ethernet(&mut alone, [0, 1]);
    take_down(&mut alone, [0, 1], DISABLED);
    assert_eq!(warnings(alone), []);
}

#[test]
fn virtual_and_management_ports_are_neither_judged_nor_counted() {
    for purpose in [Purpose::Virtual, Purpose::Management] {
        let mut topology = host(8);
        for index in 4..8 {
            attachment(&mut topology, index).purpose = purpose;
        }
        take_down(&mut topology, [4], POLLING);
        port(&mut topology, 5).rate = Rate::parse("4xEDR");
        port(&mut topology, 6).state = Some(PortState::Init);

        assert_eq!(warnings(topology.clone()), []);
        assert_eq!(expecting("5", topology).len(), 1);
    }
}

#[test]
fn a_guests_virtual_functions_are_its_adapters() {
    let mut topology = host(8);
    for node in topology.node_ids() {
        topology[node].model = Some("MT4126".into());
    }
    assert_eq!(expecting("8@400", topology.clone()), []);

    take_down(&mut topology, [3], POLLING);
    assert_eq!(only_warning(topology).location, "gpu01 mlx5_3");
}

#[test]
fn a_few_slow_ports_are_degraded_and_many_are_another_network() {
    let with_slow = |slow| {
        let mut topology = host(8);
        for index in 0..slow {
            port(&mut topology, index).rate = Rate::parse("2xNDR");
        }
        warnings(topology)
    };

    assert_eq!(with_slow(1)[0].evidence["expected"], "4xNDR");
    assert_eq!(with_slow(2).len(), 2);
    assert_eq!(with_slow(4), []);
}

#[test]
fn a_slower_board_is_not_degraded() {
    let mut topology = host(9);
    topology[NodeId(8)].board = Some("MT_0000000834".into());
    port(&mut topology, 8).rate = Rate::parse("4xHDR");

    assert_eq!(warnings(topology), []);
}

#[test]
fn an_expectation_names_what_keeps_it_from_being_met() {
    let mut topology = host(8);
    take_down(&mut topology, [2], DISABLED);
    port(&mut topology, 5).rate = Rate::parse("4xHDR");

    let found = expecting("8@400", topology.clone());

    assert_eq!(found.len(), 1);
    assert_eq!(
        found[0].summary,
        "It has 6 of 8 active ports at 400 Gb/s: mlx5_2 is down, mlx5_5 runs at 200 Gb/s."
    );
    assert_eq!(expecting("7", topology.clone()), []);
    assert_eq!(expecting("1@200,6@400", topology), []);
}

#[test]
fn an_ethernet_port_does_not_make_up_the_expected_number() {
    let mut topology = host(8);
    make_ethernet(&mut topology, [7]);

    assert_eq!(expecting("8", topology.clone())[0].evidence["found"], 7);
    assert_eq!(expecting("7,1", topology), []);
}

#[test]
fn older_rates_are_expected_by_the_figure_on_the_box() {
    let mut topology = host(1);
    port(&mut topology, 0).rate = Rate::parse("4xFDR");

    assert_eq!(expecting("1@56", topology), []);
}

fn with_keys(keys_of: impl Fn(u32) -> Vec<u16>) -> Topology {
    let mut topology = host(4);
    for index in 0..4 {
        port(&mut topology, index).pkeys = Some(keys_of(index).into());
    }
    topology
}

#[test]
fn a_tenant_may_be_a_limited_member_and_each_rail_may_have_a_partition() {
    assert_eq!(warnings(with_keys(|_| vec![0x7fff, 0x8012])), []);
    assert_eq!(warnings(with_keys(|_| vec![0xffff, 0x0012])), []);
    assert_eq!(warnings(with_keys(|rail| vec![0x8010 + rail as u16])), []);
}

#[test]
fn a_port_that_was_left_out_of_its_partition_is_found() {
    let one_left_out = with_keys(|rail| match rail {
        2 => vec![0x7fff],
        _ => vec![0x7fff, 0x8012],
    });
    let finding = only_warning(one_left_out);
    assert_eq!(finding.location, "gpu01 mlx5_2");
    assert_eq!(finding.evidence["pkey"], "0x8012");

    for keys in [vec![0x7fff], vec![]] {
        let finding = only_warning(with_keys(|_| keys.clone()));
        assert_eq!(finding.check, "host-setup");
        assert_eq!(finding.repairs.len(), 4);
    }
}

#[test]
fn a_second_port_is_missed_if_it_was_in_service() {
    let mut topology = host(2);
    pair_up(&mut topology, 0);
    take_down(&mut topology, [1], POLLING);
    port(&mut topology, 1).has_dropped = Some(false);
    assert_eq!(warnings(topology.clone()), []);

    port(&mut topology, 1).has_dropped = Some(true);
    assert_eq!(only_warning(topology).location, "gpu01 mlx5_1");
}

#[test]
fn a_second_roce_port_is_missed_if_it_has_an_address() {
    let mut topology = host(2);
    take_down(&mut topology, [1], POLLING);
    for index in 0..2 {
        let port = port(&mut topology, index);
        port.link_layer = fabtop_model::LinkLayer::Ethernet;
        port.lid = None;
        port.is_switched_on = Some(true);
        port.gids = ["fe80::1".to_owned()].into();
    }
    assert_eq!(warnings(topology.clone()), []);

    port(&mut topology, 1).gids = ["::ffff:192.0.2.2".to_owned()].into();
    assert_eq!(only_warning(topology).location, "gpu01 mlx5_1");
}

#[test]
fn one_of_two_ports_is_degraded_only_if_it_has_a_single_lane() {
    let mut topology = host(2);
    port(&mut topology, 1).rate = Rate::parse("2xNDR");
    assert_eq!(warnings(topology.clone()), []);

    port(&mut topology, 1).rate = Rate::parse("1xNDR");
    assert_eq!(only_warning(topology).check, "link-degraded");
}

/// What `rdma link` shows of hosts with these devices, whose ports are all up.
fn listed(hosts: &[(&str, &[&str])]) -> Topology {
    let mut topology = Topology::default();

    for (host, devices) in hosts {
        for device in *devices {
            let port = topology.host_interface(host, device);
            topology[port].state = Some(PortState::Active);
            topology[port].netdev.as_mut().unwrap().name = "eth2".into();
        }
    }

    topology
}

const TWO: &[&str] = &["bnxt_re0", "bnxt_re1"];

fn since(baseline: Topology, now: Topology) -> fabtop_model::Report {
    let layout = fabtop_model::Layout::new(baseline.into(), []);

    let mut engine = Engine::new(REGISTRY, Options::default(), Outlook::WholeSpan);
    engine.set_baseline(fabtop_model::Frame::empty(layout, 0));
    engine.set_topology(&now.into());
    engine.report()
}

#[test]
fn a_roce_port_that_says_disabled_is_missed_if_other_hosts_have_it_up() {
    let mut topology = listed(&["a", "b", "c", "d"].map(|host| (host, TWO)));
    take_down(&mut topology, [3], DISABLED);

    let finding = only_warning(topology.clone());
    assert_eq!(finding.location, "b bnxt_re1");
    assert!(finding.advice.contains("`ethtool eth2`"));

    take_down(&mut topology, [1, 5, 7], DISABLED);
    assert_eq!(warnings(topology.clone()), []);

    let report = report_with(REGISTRY, Options::default(), topology);
    assert_eq!(report.findings[0].check, "link-not-active");
}

#[test]
fn a_roce_port_that_was_up_in_the_baseline_is_down_and_not_disabled() {
    let mut now = listed(&[("a", TWO)]);
    take_down(&mut now, [1], DISABLED);

    let finding = since(listed(&[("a", TWO)]), now).findings.remove(0);

    assert_eq!(finding.check, "link-down");
    assert_eq!(finding.severity, Severity::Warning);
    assert_eq!(finding.evidence["disabled"], false);
}

#[test]
fn a_device_or_a_host_that_only_the_baseline_lists_is_told_of() {
    let whole = listed(&[("a", TWO), ("b", TWO)]);

    let report = since(whole.clone(), listed(&[("a", &TWO[..1])]));

    assert_eq!(report.findings.len(), 1);
    assert_eq!(report.findings[0].location, "a bnxt_re1");
    assert!(report.coverage.notes.join(" ").contains("also has b,"));
    assert_eq!(since(whole.clone(), whole).findings, []);
}
