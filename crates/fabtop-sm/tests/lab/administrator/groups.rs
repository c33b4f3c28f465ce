//! Joins, leaves and subscriptions, with the trees and reports that follow from them.

use super::{ONE_PARTITION, lid_of, port_gid, side_by_side};
use crate::support::{Running, write};
use fabtop_lab::{Daemon, Lab, eventually, net};
use std::collections::BTreeSet;
use std::fs::File;
use std::process::Command;

const SET: u8 = 0x02;
const DELETE: u8 = 0x15;
const BROADCAST: u128 = 0xff12_401b_ffff_0000_0000_0000_ffff_ffff;
const GROUP: u128 = 0xff12_0000_0000_0000_0000_0000_0000_1234;

/// Where a reply has its status and its record, in hex digits.
const STATUS: std::ops::Range<usize> = 8..12;
const RECORD: usize = 112;

/// The lengths of a notice and of parts of a member record, in hex digits.
const NOTICE: usize = 160;
const BOTH_GIDS: usize = 64;
const UP_TO_RATE: usize = 86;

/// A client that has any request sent from a host. The manager is on the first.
struct Client {
    manager_lid: u64,
}

impl Client {
    fn build(lab: &Lab) -> Client {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/sa_client.c");
        let mut compiler = Command::new("cc");
        compiler
            .args([source, "-Wall", "-Werror", "-l:libibumad.so.3", "-o"])
            .arg(lab.path("sa_client"));
        assert!(compiler.status().unwrap().success());

        Client {
            manager_lid: lid_of(lab, 0),
        }
    }

    fn command(&self, lab: &Lab, host: usize, reports: usize, mad: &str) -> Command {
        let mut command = lab.command(lab.path("sa_client"));
        command
            .args([&self.manager_lid.to_string(), &reports.to_string(), mad])
            .env("SIM_HOST", format!("host{host}"));
        command
    }

    /// Joins as a full member or leaves, and gives the reply's status and record.
    fn membership(&self, lab: &Lab, host: usize, method: u8, mgid: u128) -> (String, String) {
        let record = format!(
            "{mgid:032x}{:032x}00000b1b00000000ffff00000000000001",
            port_gid(host)
        );
        let mad = request(method, 0x38, 0x1_30c7, &record);

        let output = self.command(lab, host, 0, &mad).output().unwrap();
        assert!(output.status.success(), "{output:?}");

        let reply = String::from_utf8(output.stdout).unwrap();
        (reply[STATUS].to_owned(), reply[RECORD..][..104].to_owned())
    }

    fn succeed(&self, lab: &Lab, host: usize, method: u8, mgid: u128) {
        assert_eq!(self.membership(lab, host, method, mgid).0, "0000");
    }
}

fn request(method: u8, attribute: u16, mask: u64, record: &str) -> String {
    let unused = "00".repeat(30);
    format!(
        "010302{method:02x}00000000{:016x}{attribute:04x}{unused}{mask:016x}{record}",
        1
    )
}

#[test]
fn joins_and_leaves_get_the_replies_that_opensm_gives() {
    let (labs, _manager) = side_by_side(&net::fat_tree(4, 2), "", ONE_PARTITION);
    let of_another_partition = 0xff12_601b_8009 << 80;

    let steps = [
        (1, SET, BROADCAST),
        (1, SET, GROUP),
        (2, SET, GROUP),
        (1, DELETE, GROUP),
        (1, DELETE, GROUP),
        (1, SET, of_another_partition),
        (1, SET, 1),
    ];

    let [theirs, ours] = labs.each_ref().map(|lab| {
        let client = Client::build(lab);
        steps.map(|(host, method, mgid)| client.membership(lab, host, method, mgid))
    });

    assert_eq!(ours[0], theirs[0]);

    // OpenSM leaves the lifetime and scope of a new group 0, and repeats the record of a leave.
    for ((ours, theirs), (_, method, _)) in ours.iter().zip(&theirs).zip(steps) {
        let compared = if method == SET { UP_TO_RATE } else { BOTH_GIDS };

        assert_eq!(ours.0, theirs.0);
        assert_eq!(ours.1[..compared], theirs.1[..compared]);
    }
}

/// For each switch that forwards a multicast LID, its name and how many ports do.
fn tree(lab: &Lab, mlid: &str) -> BTreeSet<(String, usize)> {
    let mut tree = BTreeSet::new();

    for line in lab.run("ibswitches").lines() {
        let name = line.split('"').nth(1).unwrap();
        let lid = line
            .split(" lid ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap();

        let table = lab.run(&format!("ibroute -M {lid}"));
        if let Some(ports) = table.lines().find_map(|row| row.strip_prefix(mlid)) {
            let kind = if name.starts_with("spine") {
                "spine"
            } else {
                name
            };
            assert!(tree.insert((kind.to_owned(), ports.matches('x').count())));
        }
    }

    tree
}

fn await_tree(lab: &Lab, mlid: &str, expected: &[(&str, usize)]) {
    let expected = expected
        .iter()
        .map(|&(name, ports)| (name.to_owned(), ports));
    let expected: BTreeSet<_> = expected.collect();

    eventually(&format!("{expected:?}"), || tree(lab, mlid) == expected);
}

#[test]
fn joins_grow_a_tree_in_the_switches_and_leaves_and_losses_prune_it() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let manager = Running::master(&lab, "");
    let client = Client::build(&lab);

    for host in [2, 3, 4, 6] {
        client.succeed(&lab, host, SET, GROUP);
    }
    await_tree(
        &lab,
        "0xc001",
        &[("leaf1", 3), ("leaf2", 2), ("leaf3", 2), ("spine", 3)],
    );

    lab.console("Unlink \"host6\"");
    await_tree(&lab, "0xc001", &[("leaf1", 3), ("leaf2", 2), ("spine", 2)]);

    client.succeed(&lab, 4, DELETE, GROUP);
    await_tree(&lab, "0xc001", &[("leaf1", 2)]);

    client.succeed(&lab, 2, DELETE, GROUP);
    client.succeed(&lab, 3, DELETE, GROUP);
    await_tree(&lab, "0xc001", &[]);

    manager.await_status(&lab, "the totals", |status| {
        let totals = &status["administrator"];
        totals["groups"] == 1 && totals["requests"]["MCMemberRecord"]["ok"] == 7
    });
}

#[test]
fn a_tree_moves_off_a_switch_that_fails() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let _manager = Running::master(&lab, "");
    let client = Client::build(&lab);
    let whole = [("leaf1", 2), ("leaf2", 2), ("spine", 2)];

    client.succeed(&lab, 2, SET, BROADCAST);
    client.succeed(&lab, 4, SET, BROADCAST);
    await_tree(&lab, "0xc000", &whole);

    // One of the two is the root.
    for spine in ["spine0", "spine1"] {
        lab.console(&format!("Unlink \"{spine}\""));
        await_tree(&lab, "0xc000", &whole);

        lab.console(&format!("ReLink \"{spine}\""));
        eventually("active links", || {
            !lab.run("iblinkinfo").contains("Initialize")
        });
    }
}

#[test]
fn joins_are_programmed_while_a_routing_is_refused() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    write(&lab, "opensm.conf", "routing_engine ftree\n");
    let manager = Running::master(&lab, "--config opensm.conf");
    let client = Client::build(&lab);

    write(&lab, "opensm.conf", "routing_engine torus,no_fallback\n");
    manager.reload(&lab);
    client.succeed(&lab, 2, SET, BROADCAST);
    client.succeed(&lab, 4, SET, BROADCAST);

    await_tree(&lab, "0xc000", &[("leaf1", 2), ("leaf2", 2), ("spine", 2)]);
    let problems = manager.status(&lab)["problems"].to_string();
    assert!(problems.contains("no routes were sent"), "{problems}");
}

#[test]
fn a_subscriber_gets_a_report_until_it_acknowledges_it() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let manager = Running::master(&lab, "");
    let client = Client::build(&lab);

    let of_new_groups = format!("{:032x}ffff000000000101ffff00420000000000ffffff", 0);
    let mut subscriber = client.command(&lab, 5, 2, &request(SET, 0x03, 0, &of_new_groups));
    let _subscriber = Daemon::start(subscriber.stdout(File::create(lab.path("reports")).unwrap()));
    eventually("the subscription", || lab.read("reports").ends_with('\n'));

    client.succeed(&lab, 2, SET, GROUP);
    manager.await_status(&lab, "the acknowledgement", |status| {
        status["administrator"]["reports_delivered"] == 1
    });

    let reports = lab.read("reports");
    let [_, first, second] = reports.lines().collect::<Vec<_>>()[..] else {
        panic!("{reports}");
    };
    assert_eq!(first[..RECORD + NOTICE], second[..RECORD + NOTICE]);
    assert!(first[RECORD..].starts_with("830000040042"), "{first}");
    assert_eq!(first[RECORD + 32..][..32], format!("{GROUP:032x}"));
}
