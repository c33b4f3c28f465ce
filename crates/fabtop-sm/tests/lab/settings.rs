//! What ports and switches are set to, beside what OpenSM sets from the same files.

use crate::fabric::Fabric;
use crate::support::{Running, bring_up, write};
use fabtop_lab::{Lab, net};
use std::collections::BTreeSet;

const OPTIONS: &str = "\
subnet_prefix 0xfe80000000000007
partition_config_file partitions.conf
packet_life_time 0x10
head_of_queue_lifetime 0x11
leaf_head_of_queue_lifetime 0x0e
max_op_vls 3
qos TRUE
qos_max_vls 4
qos_high_limit 6
qos_sl2vl 0,1,2,3,4,5,6,7,3,2,1,0,15,15,1,1
qos_vlarb_high 0:4,1:0,2:8
qos_vlarb_low 0:0,1:64,2:128,3:192
qos_ca_sl2vl 0,1,1,1,2,2,2,2,3,3,3,3,0,0,0,0
qos_swe_vlarb_low 1:16,3:32
";

const PARTITIONS: &str = "\
Default=0x7fff, ipoib : ALL=limited, SELF=full, ALL_SWITCHES=full ;
storage=0x0002 : 0x0200000000200003=full, 0x0200000000200005, 0x0200000000200007=limited ;
compute=0x0011, defmember=full : ALL_CAS ;
";

fn lab_with(options: &str) -> Lab {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    write(&lab, "opensm.conf", options);
    write(&lab, "partitions.conf", PARTITIONS);
    lab
}

/// OpenSM fits SL2VL tables to the lanes that links had before it set them, so it runs twice.
fn settle_by_opensm(lab: &mut Lab) {
    for _ in 0..2 {
        lab.manage("ftree", &["-F", "opensm.conf"]);
        lab.stop_first_manager();
    }
}

/// What `smpquery` says of a host, a leaf and a spine, with each query before its answer.
fn queried(lab: &Lab) -> Vec<String> {
    let fabric = Fabric::active(lab);
    let mut queries = Vec::new();

    for (name, ports) in [
        ("host0", 1..=1),
        ("host1", 1..=1),
        ("host2", 1..=1),
        ("leaf0", 0..=3),
        ("spine1", 0..=1),
    ] {
        let node = fabric.node(name);
        if node.is_switch {
            queries.push(format!("switchinfo {}", node.lid));
        }

        for port in ports {
            for attribute in ["portinfo", "pkeys", "sl2vl", "vlarb"] {
                queries.push(format!("{attribute} {} {port}", node.lid));
            }
        }
    }

    let mut lines = Vec::new();
    for query in queries {
        let answer = lab.run(&format!("smpquery {query}"));
        lines.extend(answer.lines().map(|line| format!("{query}: {line}")));
    }
    lines
}

#[track_caller]
fn assert_as_under_opensm(options: &str) {
    let mut theirs = lab_with(options);
    settle_by_opensm(&mut theirs);

    let ours = lab_with(options);
    bring_up(&ours, "--config opensm.conf");

    let expected = queried(&theirs);
    let found = queried(&ours);
    let differences: Vec<_> = expected
        .iter()
        .zip(&found)
        .filter(|(theirs, ours)| theirs != ours)
        .collect();

    assert!(differences.is_empty(), "{differences:#?}");
    assert_eq!(found.len(), expected.len());
    assert!(found.len() > 500);
    assert_eq!(Fabric::read(&ours).lids(), Fabric::read(&theirs).lids());
}

#[test]
fn the_defaults_are_those_of_opensm() {
    assert_as_under_opensm("partition_config_file absent.conf\n");
}

#[test]
fn a_sites_files_give_what_they_give_under_opensm() {
    assert_as_under_opensm(OPTIONS);
}

#[test]
fn so_does_qos_without_tables() {
    assert_as_under_opensm("partition_config_file partitions.conf\nqos TRUE\n");
}

#[test]
fn with_an_lmc_each_lid_of_a_host_takes_another_path() {
    let lab = Lab::unmanaged(&net::fat_tree(8, 2));

    bring_up(&lab, "--lmc 2");

    let fabric = Fabric::sound(&lab);
    let leaf = fabric.node("leaf7").guid;
    for host in ["host0", "host5"].map(|name| fabric.node(name)) {
        let paths: Vec<_> = (0..4)
            .map(|offset| fabric.path((leaf, host.lid + offset)))
            .collect();
        let spines: BTreeSet<_> = paths.iter().map(|path| path[0].1.guid).collect();

        assert_eq!(host.lid % 4, 0);
        assert_eq!(spines.len(), 4);
        assert!(paths.iter().all(|path| path[2].1 == *host));
        assert!(
            lab.run(&format!("smpquery nodedesc {}", host.lid + 3))
                .contains(&host.name)
        );
    }
}

#[test]
fn a_subnet_that_opensm_brought_up_is_taken_over_as_it_is() {
    let mut lab = lab_with(OPTIONS);
    lab.console("Baselid \"host3\"[1] 700");
    settle_by_opensm(&mut lab);
    let before = Fabric::read(&lab);

    // The running fabric goes before a file that is out of date.
    write(&lab, "old-lids", "0x0200000000200007 0x0030 0x0030\n");
    let report = bring_up(&lab, "--config opensm.conf --guid2lid old-lids");

    let after = Fabric::sound(&lab);
    assert_eq!(after.node("host3").lid, 700);
    assert_eq!(after.lids(), before.lids());
    assert!(
        before
            .moved(&after)
            .iter()
            .all(|entry| after.hosts().all(|host| host.lid != entry.1))
    );
    assert!(
        !report.contains("partitions") && !report.contains("SL2VL"),
        "{report}"
    );
}

#[test]
fn sighup_loads_new_partitions_and_keeps_them_through_a_mistake() {
    let lab = lab_with(OPTIONS);
    let manager = Running::master(&lab, "--config opensm.conf");
    let before = Fabric::read(&lab);
    let pkeys = || lab.run(&format!("smpquery pkeys {}", before.node("host1").lid));
    assert!(
        pkeys().contains("0x7fff 0x8002 0x8011 0x0000"),
        "{}",
        pkeys()
    );

    write(
        &lab,
        "partitions.conf",
        &PARTITIONS.replace("0x0002 :", "0x0005 :"),
    );
    manager.reload(&lab);
    assert!(
        pkeys().contains("0x7fff 0x0000 0x8011 0x8005"),
        "{}",
        pkeys()
    );

    write(&lab, "partitions.conf", "Default=0x7fff : EVERYONE");
    manager.reload(&lab);
    assert!(
        manager
            .log(&lab)
            .contains("the configuration stays as it was")
    );
    assert!(pkeys().contains("0x7fff 0x0000 0x8011 0x8005"));
    assert!(before.moved(&Fabric::sound(&lab)).is_empty());
}
