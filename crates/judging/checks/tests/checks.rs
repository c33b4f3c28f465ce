//! Faults that the lab cannot make. Each check must fire on its fault, and stay quiet without it.

use fabtop_engine::{Options, Outlook};
use fabtop_model::{Finding, Lid, Manager, PortId, Severity, Topology};
use fabtop_routing::engine::{Engine, route};
use fabtop_topology::Lookup;
use std::sync::Arc;

fn routed(form: &str, engine: Engine) -> Topology {
    let mut topology = fabtop_sim::build::topology(form).unwrap();
    route(&mut topology, engine, &Default::default()).unwrap();
    topology
}

fn port(topology: &Topology, name: &str) -> PortId {
    topology.resolve_part(name).unwrap().port.unwrap()
}

fn warnings(topology: &Topology) -> Vec<Finding> {
    let mut engine = fabtop_engine::Engine::new(
        fabtop_checks::REGISTRY,
        Options::default(),
        Outlook::WholeSpan,
    );
    engine.set_topology(&Arc::new(topology.clone()));
    engine
        .report()
        .findings
        .into_iter()
        .filter(|finding| finding.severity > Severity::Info)
        .collect()
}

fn healthy() -> Topology {
    let mut topology = routed("fat-tree:2,2,2", Engine::FatTree);
    for id in topology.port_ids() {
        (
            topology[id].mtu,
            topology[id].operational_vls,
            topology[id].pkeys,
        ) = (Some(4096), Some(4), Some([0xffff].into()));
    }
    topology
        .node_ids()
        .for_each(|node| topology[node].firmware = Some("1.2".into()));
    let manager = |name, priority, state| Manager {
        port_guid: topology[port(&topology, name)].guid.unwrap(),
        priority,
        state,
        activity: Some(9),
        stalled: false,
    };
    topology.managers = Some(vec![
        manager("node001[1]", 5, Manager::MASTER),
        manager("node002[1]", 1, Manager::STANDBY),
    ]);
    topology
}

#[test]
fn each_fault_gives_its_one_finding() {
    type Spoil = fn(&mut Topology, PortId);
    let cases: [(&str, &str, Spoil); 9] = [
        ("link-mismatch", "MTU is", |topology, host| {
            topology[host].mtu = Some(2048)
        }),
        ("link-mismatch", "virtual lanes", |topology, host| {
            topology[host].operational_vls = Some(1)
        }),
        ("partition", "0x0012", |topology, host| {
            topology[host].pkeys = Some([0xffff, 0x8012].into())
        }),
        ("subnet-manager", "would elect node002", |topology, _| {
            topology.managers.as_mut().unwrap()[1].priority = 9
        }),
        ("subnet-manager", "stands still", |topology, _| {
            topology.managers.as_mut().unwrap()[0].stalled = true
        }),
        ("firmware-mismatch", "1.1 on node003", |topology, host| {
            let node = topology[host].node;
            topology[node].firmware = Some("1.1".into());
        }),
        (
            "route-unreachable",
            "in a circle for node003",
            |topology, host| {
                let (lid, leaf) = (
                    topology[host].lid.unwrap(),
                    topology.far_node(host).unwrap(),
                );
                Arc::make_mut(topology[leaf].lft.as_mut().unwrap()).set(lid, 3);
            },
        ),
        (
            "route-imbalance",
            "2 destinations, while leaf01[4] carries it for 0",
            |topology, _| {
                let (leaf, lids) = (
                    topology.resolve("leaf01").unwrap(),
                    ["node003[1]", "node004[1]"]
                        .map(|name| topology[port(topology, name)].lid.unwrap()),
                );
                lids.into_iter().for_each(|lid| {
                    Arc::make_mut(topology[leaf].lft.as_mut().unwrap()).set(lid, 3)
                });
            },
        ),
        ("duplicate-lid", "2 ports answer", |topology, host| {
            topology
                .node_ids()
                .for_each(|node| topology[node].lft = None);
            topology[host].lmc = 1;
        }),
    ];
    assert!(warnings(&healthy()).is_empty());
    for (check, words, spoil) in cases {
        let mut topology = healthy();
        let host = port(&topology, "node003[1]");
        spoil(&mut topology, host);
        let found = warnings(&topology);
        assert!(
            !found.is_empty()
                && found
                    .iter()
                    .all(|finding| finding.check == check && finding.summary.contains(words)),
            "{words}: {found:?}"
        );
    }
}

#[test]
fn a_clockwise_ring_is_one_loop_of_four_links() {
    let mut topology = routed("ring:4", Engine::UpDown);
    assert!(warnings(&topology).is_empty());
    let switches: Vec<_> = topology.switches().collect();
    for (at, &switch) in switches.iter().enumerate() {
        let onward = topology[switch]
            .ports()
            .find(|&port| topology.far_node(port) == Some(switches[(at + 1) % 4]))
            .map(|port| topology[port].number)
            .unwrap();
        let lids: Vec<Lid> = topology
            .host_ports()
            .filter(|&host| topology.far_node(host) != Some(switch))
            .filter_map(|host| topology[host].lid)
            .collect();
        lids.into_iter()
            .for_each(|lid| Arc::make_mut(topology[switch].lft.as_mut().unwrap()).set(lid, onward));
    }
    assert_eq!(
        warnings(&topology)
            .iter()
            .map(|finding| (finding.check.as_str(), finding.ports.len()))
            .collect::<Vec<_>>(),
        [("credit-loop", 4)]
    );
}
