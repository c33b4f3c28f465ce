use super::*;
use crate::testing::{adapter, cable, fat_tree, find, master, merged, run_master, switch};
use fabtop_model::{Guid, Lid, NodeKind, PortKey, tofu};

fn split(topology: Topology) -> Vec<Subnet> {
    subnets(&Arc::new(topology))
}

fn two_subnets() -> Topology {
    merged(&[fat_tree("a-"), fat_tree("b-")])
}

fn managers_by_subnet(topology: Topology) -> Vec<Option<Vec<Manager>>> {
    let subnets = split(topology);
    let managers = |subnet: &Subnet| subnet.topology.managers.clone();
    subnets.iter().map(managers).collect()
}

/// Cables the first port of `node` to one of [`two_subnets`], and the second to the other.
fn cable_to_both(topology: &mut Topology, node: NodeId) -> [PortId; 2] {
    ["a-leaf0", "b-leaf0"].map(|leaf| cable(topology, node, find(topology, leaf)))
}

#[test]
fn a_lone_subnet_is_the_topology_itself_and_has_no_name() {
    let topology = Arc::new(fat_tree(""));

    let subnets = subnets(&topology);

    assert_eq!(subnets.len(), 1);
    assert_eq!(subnets[0].name, None);
    assert!(Arc::ptr_eq(&subnets[0].topology, &topology));
}

#[test]
fn each_subnet_has_its_own_nodes_and_is_named_by_its_lowest_switch() {
    let subnets = split(two_subnets());

    let names: Vec<_> = subnets.iter().map(|each| each.name.as_deref()).collect();
    assert_eq!(names, [Some("a-leaf0"), Some("b-leaf0")]);
    for subnet in &subnets {
        assert_eq!(subnet.topology.nodes().len(), 17);
        assert_eq!(subnet.topology.links().count(), 18);
    }
}

#[test]
fn a_shared_adapter_brings_one_port_to_each_subnet() {
    let mut whole = two_subnets();
    let shared = adapter(&mut whole, "shared");
    let [first, second] = cable_to_both(&mut whole, shared);
    whole[first].lid = Some(Lid(7));
    whole[second].lid = Some(Lid(9));

    let subnets = split(whole);

    for (subnet, lid) in subnets.iter().zip([Lid(7), Lid(9)]) {
        let topology = &subnet.topology;
        let ports = topology[find(topology, "shared")].ports();
        let lids: Vec<_> = ports.map(|port| topology[port].lid).collect();
        assert_eq!(lids, [Some(lid)]);
    }
}

#[test]
fn a_router_does_not_join_its_subnets() {
    let mut whole = two_subnets();
    let router = whole.node(Guid(1), NodeKind::Router);
    cable_to_both(&mut whole, router);

    assert_eq!(split(whole).len(), 2);
}

#[test]
fn a_manager_on_a_shared_adapter_belongs_only_to_the_subnet_of_its_port() {
    let mut whole = two_subnets();
    let shared = whole.node(Guid(1), NodeKind::Adapter);
    let [first, second] = cable_to_both(&mut whole, shared);
    whole.set_port_guid(first, Guid(1));
    whole.set_port_guid(second, Guid(2));
    whole.managers = Some(vec![master(1), master(2)]);

    assert_eq!(
        managers_by_subnet(whole),
        [Some(vec![master(1)]), Some(vec![master(2)])]
    );
}

#[test]
fn a_subnet_whose_input_said_nothing_of_managers_is_not_said_to_lack_one() {
    let mut managed = fat_tree("a-");
    run_master(&mut managed, "a-host00", 1);

    let managers = managers_by_subnet(merged(&[managed, fat_tree("b-")]));

    assert_eq!(managers, [Some(vec![master(1)]), None]);
}

#[test]
fn the_lack_of_a_manager_stays_with_its_own_subnet_in_any_order() {
    let mut managed = fat_tree("a-");
    run_master(&mut managed, "a-host00", 1);
    let mut unmanaged = fat_tree("b-");
    unmanaged.managers = Some(Vec::new());

    let mut parts = [managed, unmanaged, fat_tree("c-")];
    let mut expected = [Some(vec![master(1)]), Some(Vec::new()), None];

    for _ in 0..parts.len() {
        assert_eq!(managers_by_subnet(merged(&parts)), expected);
        parts.rotate_left(1);
        expected.rotate_left(1);
    }
}

#[test]
fn one_input_that_found_no_manager_speaks_for_all_its_subnets() {
    let mut whole = two_subnets();
    whole.managers = Some(Vec::new());
    let expected = [Some(Vec::new()), Some(Vec::new())];

    assert_eq!(managers_by_subnet(merged(&[whole.clone()])), expected);
    assert_eq!(managers_by_subnet(whole), expected);
}

#[test]
fn named_ports_keep_their_names_and_cables() {
    let mut whole = fat_tree("a-");
    let leaf = switch(&mut whole, "roce-leaf");
    let host = adapter(&mut whole, "gpu01");
    let near = whole.keyed_port(leaf, &PortKey::parse("Ethernet12"));
    let far = whole.keyed_port(host, &PortKey::parse("eth2"));
    whole.connect(near, far);

    let subnet = &split(whole)[1].topology;

    let (near, _) = subnet.links().next().unwrap();
    assert_eq!(
        subnet.link_label(near, "->"),
        "roce-leaf[Ethernet12] -> gpu01[eth2]"
    );
}

#[test]
fn a_damaged_dump_is_not_split() {
    let mut whole = two_subnets();
    whole.damaged = true;

    assert_eq!(split(whole).len(), 1);
}

#[test]
fn a_switch_without_cables_is_no_subnet() {
    let mut whole = fat_tree("");
    switch(&mut whole, "spare");

    assert_eq!(split(whole).len(), 1);
}

#[test]
fn distant_parts_of_a_machine_of_fixed_shape_are_one_subnet() {
    let mut whole = Topology::default();
    for x in [0, 1, 5, 6] {
        tofu::add_router(&mut whole, tofu::identity([x, 0, 0, 0, 0, 0]));
    }
    whole.add_implied_cables();

    assert_eq!(whole.links().count(), 2);
    assert_eq!(split(whole).len(), 1);
}
