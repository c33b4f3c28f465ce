//! Whole passes, with M_Keys and with MADs that are lost or late.

use super::{Bench, Fabric};
use crate::routes::Drained;
use crate::sweep::SweepError;
use crate::{Changes, GroupMember, MulticastGroup, Programmer, Settings, Subnet};
use fabtop_infiniband::wire::{Field, port_info};
use fabtop_opensm::{Key, Partitions};

fn guarded(m_key: u64, protection: u8) -> Bench {
    let mut bench = Bench::new(Fabric::tree());
    bench.options.m_key = Key(m_key);
    bench.options.m_key_protection_level = protection;
    bench.options.m_key_lease_period = 60;

    bench.bring_up();
    bench
}

/// A field of each device's end port.
fn held(bench: &Bench, field: Field) -> Vec<u64> {
    let mut fabric = bench.fabric();
    fabric
        .devices
        .iter_mut()
        .map(|device| field.get(device.end_port()))
        .collect()
}

#[test]
fn every_port_gets_the_m_key_and_a_restart_changes_nothing() {
    for protection in 0..=3 {
        let mut bench = guarded(7, protection);

        assert_eq!(held(&bench, port_info::M_KEY), [7; 11]);
        assert_eq!(
            held(&bench, port_info::M_KEY_PROTECT_BITS),
            [u64::from(protection); 11]
        );
        assert_eq!(held(&bench, port_info::M_KEY_LEASE_PERIOD), [60; 11]);

        bench.subnet = Subnet::default();
        assert_eq!(bench.bring_up(), Changes::default());
    }
}

#[test]
fn the_m_key_is_changed_or_taken_away_by_means_of_the_earlier_one() {
    for protection in 0..=3 {
        for new_key in [9, 0] {
            let mut bench = guarded(7, protection);
            bench.options.m_key = Key(new_key);
            bench.earlier_m_keys = vec![5, 7, 6];

            bench.bring_up();

            assert_eq!(held(&bench, port_info::M_KEY), [new_key; 11]);
        }
    }
}

#[test]
fn an_unknown_m_key_is_learned_only_from_a_port_that_shows_it() {
    let pass = |protection| {
        let mut bench = guarded(7, protection);
        bench.options.m_key = Key(9);
        bench.pass().map(|(_, problems)| problems.len())
    };

    assert_eq!(pass(0).unwrap(), 0);
    assert!(pass(1).unwrap() >= 11);
    assert!(matches!(pass(2), Err(SweepError::OwnPortSilent(_))));
}

#[test]
fn a_host_with_a_foreign_m_key_costs_only_itself() {
    let mut fabric = Fabric::tree();
    port_info::M_KEY.set(fabric.device("host3").end_port(), 3);
    port_info::M_KEY_PROTECT_BITS.set(fabric.device("host3").end_port(), 2);
    let mut bench = Bench::new(fabric);

    let (_, problems) = bench.pass().unwrap();

    assert_eq!(problems.len(), 1);
    assert!(problems[0].subject.starts_with("leaf1 ("));
    assert_eq!(bench.fabric().path("host2", "host5").len(), 4);
}

#[test]
fn a_change_of_the_m_key_survives_lost_replies() {
    for protection in 0..=3 {
        let mut bench = guarded(7, protection);
        bench.options.m_key = Key(9);
        bench.earlier_m_keys = vec![7];
        bench.fabric().lost_replies = 30;

        bench.converge();

        assert_eq!(held(&bench, port_info::M_KEY), [9; 11]);
    }
}

#[test]
fn lost_and_late_mads_leave_nothing_undone() {
    for percent in [10, 15, 20, 22, 24] {
        let mut bench = Bench::new(Fabric::tree());
        let mut fabric = bench.fabric();
        fabric.lost_requests = percent;
        fabric.lost_replies = percent;
        fabric.late_replies = percent;
        drop(fabric);

        bench.subnet = Subnet::default();
        bench.converge();

        let mut fabric = bench.fabric();
        fabric.lost_requests = 0;
        fabric.lost_replies = 0;
        fabric.late_replies = 0;
        drop(fabric);

        bench.subnet = Subnet::default();
        assert_eq!(bench.bring_up(), Changes::default());
    }
}

#[test]
fn a_host_that_misses_one_sweep_keeps_its_routes() {
    let mut bench = guarded(7, 2);
    port_info::M_KEY.set(bench.fabric().device("host3").end_port(), 3);

    let (changes, problems) = bench.pass().unwrap();

    assert_eq!(problems.len(), 1);
    assert_eq!(changes, Changes::default());
}

#[test]
fn a_link_runs_what_its_weaker_end_can() {
    let mut fabric = Fabric::tree();
    port_info::MTU_CAP.set(fabric.device("host1").end_port(), 3);
    port_info::VL_CAP.set(fabric.device("host1").end_port(), 2);
    let mut bench = Bench::new(fabric);

    bench.bring_up();

    let ports = bench.fabric().device("leaf0").ports.clone();
    let link = |number: usize| {
        [port_info::NEIGHBOR_MTU, port_info::OPERATIONAL_VLS].map(|field| field.get(&ports[number]))
    };
    assert_eq!([link(1), link(2)], [[5, 4], [3, 2]]);
}

#[test]
fn two_nodes_with_one_port_guid_are_named() {
    let mut fabric = Fabric::tree();
    fabric.device("host4").port_guid = fabric.device("host2").port_guid;

    let (_, problems) = Bench::new(fabric).pass().unwrap();

    assert_eq!(problems.len(), 1);
    assert!(problems[0].subject.starts_with("host2 ("));
    assert!(
        problems[0]
            .message
            .starts_with("has the port GUID of host4 (")
    );
}

#[test]
fn no_host_loses_a_packet_while_a_link_or_a_switch_comes_back() {
    for leaves in [&["leaf1"][..], &["leaf2"], &["leaf0", "leaf1", "leaf2"]] {
        let mut bench = Bench::new(Fabric::tree());
        bench.bring_up();

        for leaf in leaves {
            bench.fabric().set_link(leaf, 4, false);
        }
        bench.pass().unwrap();

        for leaf in leaves {
            bench.fabric().set_link(leaf, 4, true);
        }
        bench.fabric().is_watched = true;

        assert!(bench.bring_up().moved_routes > 0);
    }
}

#[test]
fn a_multicast_tree_avoids_links_that_are_not_active() {
    for (spine, other) in [("spine0", "spine1"), ("spine1", "spine0")] {
        let mut bench = Bench::new(Fabric::tree());
        bench.bring_up();
        for is_up in [false, true] {
            bench.fabric().set_link(spine, 2, is_up);
        }
        bench.sweep().unwrap();

        let hosts = (0..6).map(|host| bench.port(&format!("host{host}")));
        let members = hosts.map(|host| GroupMember {
            port: bench.subnet[host].guid.unwrap(),
            receives: true,
        });
        let group = MulticastGroup {
            mlid: 0xc000,
            members: members.collect(),
        };
        let settings = Settings {
            options: &bench.options,
            partitions: &Partitions::default(),
            is_new_master: false,
            is_last_sweep: false,
            is_dry_run: false,
        };
        Programmer::new(&mut bench.client, settings)
            .write_multicast_tables(&mut bench.subnet, &[group]);

        assert_eq!(bench.fabric().device(spine).multicast_ports(), 0);
        assert_eq!(bench.fabric().device(other).multicast_ports(), 0b1110);
    }
}

#[test]
fn what_is_drained_stays_unused_when_a_sweep_loses_other_nodes() {
    let mut bench = Bench::new(Fabric::tree());
    let spine = Drained::named(&bench.subnet, "spine0").unwrap();
    bench.drained.insert(spine);
    bench.bring_up();

    bench.fabric().set_link("host1", 1, false);
    bench.sweep().unwrap();

    assert!(!spine.is_in_use(&bench.subnet));
}
