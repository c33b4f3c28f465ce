//! OpenSM's settings, log and multicast tables, as a real OpenSM writes and obeys them.

use crate::support::*;
use fabtop_lab::{Lab, eventually, net};
use std::fs;

const NONE: [&str; 0] = [];

/// The GUID of a host's port.
fn guid(host: u64) -> u64 {
    net::FIRST_HOST + 2 * host + 1
}

/// A fat-tree of eight hosts, whose OpenSM has these files.
fn managed(files: &[(&str, &str)], arguments: &[&str]) -> Lab {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    for (name, text) in files {
        fs::write(lab.path(name), text).unwrap();
    }

    lab.manage("minhop", arguments);
    fs::write(lab.path("links"), lab.run("ibnetdiscover")).unwrap();
    lab
}

fn checks(lab: &Lab, input: &str) -> Vec<String> {
    let result = on(lab, &format!("diagnose {input} --json"));

    assert!(!result.err.contains("fabtop:"), "{}", result.err);
    result.checks()
}

const LIVE: &str = "--fabric --duration 0s --only subnet-manager,partition";

#[test]
fn the_stock_options_and_a_healthy_log_raise_nothing() {
    let lab = managed(&[], &[]);
    lab.run("opensm -F /dev/null -c stock");

    for input in ["stock", "opensm-first.log", "stock opensm-first.log links"] {
        assert_eq!(checks(&lab, input), NONE);
        assert_eq!(on(&lab, &format!("diagnose {input}")).status, 0);
    }
    assert_eq!(checks(&lab, &format!("stock {LIVE}")), NONE);
}

#[test]
fn only_files_that_the_manager_does_not_obey_differ_from_the_fabric() {
    let partitions = |membership| {
        format!(
            "Default=0x7fff, ipoib : ALL=limited, SELF=full;\n\
             team=0x12 : {:#x}=full, {:#x}={membership};\n",
            guid(2),
            guid(5)
        )
    };
    let files = [
        ("obeyed", &*partitions("limited")),
        ("edited", &partitions("full")),
        ("same", "lmc 1\nm_key 0x5ec2e7\n"),
        (
            "other",
            "lmc 2\nsubnet_prefix 0xfec0000000000001\nm_key=0x5ec2e7\n",
        ),
    ];
    let lab = managed(&files, &["-P", "obeyed", "--lmc", "1"]);

    assert_eq!(checks(&lab, &format!("obeyed same {LIVE}")), NONE);
    assert_eq!(
        checks(&lab, &format!("edited other {LIVE}")),
        [
            "partition table-differs",
            "subnet-manager lmc-differs",
            "subnet-manager mistake",
            "subnet-manager prefix-differs"
        ]
    );

    let result = on(&lab, &format!("diagnose edited other {LIVE} --all"));
    result.says("edited:2").says("host5").says("other:3");
    assert!(!result.out.contains("5ec2e7"));
}

#[test]
fn a_host_that_keeps_leaving_is_found_in_the_log() {
    let mut lab = managed(&[], &[]);

    for round in 1..=4 {
        for (command, words) in [
            ("Unlink", "Removed port"),
            ("ReLink", "Discovered new port"),
        ] {
            lab.console(&format!("{command} \"host5\"[1]"));
            eventually(words, || {
                lab.read("opensm-first.log").matches(words).count() == round
            });
        }
    }

    let report = on(
        &lab,
        "diagnose links opensm-first.log --only link-flapping --json",
    );
    assert_eq!(report.warnings().len(), 1);
    assert_eq!(report.warnings()[0]["hosts"][0], "host5");

    let events = on(&lab, "events links opensm-first.log");
    events.says("leaf2: Trap 128");
    assert_eq!(events.out.matches("adapter-gone").count(), 4);

    // What differs between two dumps is listed beside the log's events.
    lab.stop_first_manager();
    lab.console("Unlink \"leaf3\"[3]");
    fs::write(lab.path("later"), lab.run("ibnetdiscover")).unwrap();

    let events = on(&lab, "events links later opensm-first.log");
    events.says("link-down").says("leaf2: Trap 128");
}

/// OpenSM's record of a multicast group with three members, which it restores as it starts.
fn group_database() -> String {
    let mut text = String::from(
        "MC Group 0xc001 : mgid=0xff12000000000000:0x0000000000000001 port_gid=0x0:0x0 qkey=0x1 \
         mlid=0xc001 mtu=0x84 tclass=0x00 pkey=0xffff rate=0x83 pkt_life=0x80 sl_flow_hop=0x0 \
         scope_state=0x21 proxy_join=0x0\n",
    );
    for host in [1, 2, 7] {
        text += &format!(
            "mcm_port: port_gid=0xfe80000000000000:{:#018x} scope_state=0x21 proxy_join=0x0\n",
            guid(host)
        );
    }
    text
}

#[test]
fn multicast_trees_are_judged_as_ibdmchk_judges_them() {
    let mut lab = managed(&[("groups", &group_database())], &["-S", "groups"]);
    eventually("the tree", || {
        lab.read("opensm.mcfdbs").matches("0xC001").count() == 4
    });
    lab.stop_first_manager();

    fs::write(lab.path("grid"), lab.run("dump_fts -M")).unwrap();
    fs::write(lab.path("masks"), lab.run("dump_fts -M -n")).unwrap();
    let whole = lab.read("opensm.mcfdbs");
    let last_leaf = format!("Switch {:#018x}", net::FIRST_SWITCH + 5);
    let (before, after) = whole.split_once(&last_leaf).unwrap();
    let one_way = after.replacen(" 0x003 ", "", 1).replacen(" 0x004 ", "", 1);
    fs::write(lab.path("one-way"), format!("{before}{last_leaf}{one_way}")).unwrap();

    let second_spine = format!("Switch {:#018x}", net::FIRST_SWITCH + 2);
    let looping = whole.replace("0x002  0x003", "0x002  0x003  0x004");
    let looping =
        format!("{looping}\n{second_spine}\nLID    : Out Port(s)\n0xC001 : 0x001  0x004\n");
    fs::write(lab.path("loop"), looping).unwrap();

    let ibdmchk_objects = |tables: &str| {
        let dumps = format!("-s opensm-subnet.lst -f opensm.fdbs -m {tables}");
        let said = lab.run(&format!("stdbuf -oL env -u LD_PRELOAD ibdmchk {dumps}"));
        let (_, of_multicast) = said.split_once("Scanning all multicast groups").unwrap();
        of_multicast.contains("-E-")
    };
    let faults = |lab: &Lab, input: &str| checks(lab, &format!("{input} --only multicast"));

    assert!(!ibdmchk_objects("opensm.mcfdbs"));
    assert!(ibdmchk_objects("loop"));
    assert_eq!(faults(&lab, "links loop"), ["multicast loop"]);
    assert!(ibdmchk_objects("one-way"));
    assert_eq!(faults(&lab, "links one-way"), ["multicast one-way"]);
    for input in [
        "links opensm.mcfdbs",
        "links grid",
        "links masks",
        "--duration 0s",
    ] {
        assert_eq!(faults(&lab, input), NONE, "{input}");
    }

    lab.console("Unlink \"host7\"[1]");
    fs::write(lab.path("links"), lab.run("ibnetdiscover")).unwrap();
    for input in [
        "links opensm.mcfdbs",
        "links grid",
        "links masks",
        "--duration 0s",
    ] {
        assert_eq!(faults(&lab, input), ["multicast dead-port"], "{input}");
    }
}
