//! `plan`, `routes` and `trace`: the engines against OpenSM's, and input with several subnets.

use crate::audit::ibdmchk_finds_loops;
use crate::support::{Folder, fabtop, list, on};
use fabtop_lab::{Lab, net, sample};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Each switch's GUID with each LID and port, from a dump in the form of `opensm-lfts.dump`.
fn entries(dump: &str) -> BTreeSet<String> {
    let mut entries = BTreeSet::new();
    let mut switch = "";

    for line in dump.lines() {
        if let Some((_, after)) = line.split_once(" guid ") {
            switch = after.split(' ').next().unwrap();
        } else if line.starts_with("0x") {
            let lid_and_port = line.split(" #").next().unwrap();
            entries.insert(format!("{switch} {lid_and_port}"));
        }
    }

    entries
}

fn assert_minhop_equals_opensm(fabric: &str) {
    let lab = Lab::up(fabric, "minhop", &[]);

    on(&lab, "plan --engine minhop --lfts ours").says("opensm -R file");

    let ours = entries(&lab.read("ours"));
    let theirs = entries(&on(&lab, "routes --format lfts").out);
    let differing = ours.symmetric_difference(&theirs).count();
    assert!(!ours.is_empty());
    assert_eq!(differing, 0, "among {} entries", theirs.len());
}

#[test]
fn minhop_equals_opensm() {
    assert_minhop_equals_opensm(&net::fat_tree(6, 3));
    assert_minhop_equals_opensm(&net::torus(5, 4));
    assert_minhop_equals_opensm(&net::dragonfly(3, 8));
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn minhop_equals_opensm_on_real_topologies() {
    let names = [
        "qdr-fdr10-two-level",
        "qdr-ddr-x5-unnamed-hosts",
        "ndr-aggregation-nodes",
    ];

    for name in names {
        let path = sample(&format!("public/ibnetdiscover/{name}.txt"));
        let command = format!("discover --format ibnetdiscover {}", path.display());

        assert_minhop_equals_opensm(&fabtop(&command).out);
    }
}

/// Lets OpenSM route the fabric with its engine, and compares our engine's plan with the result.
fn assert_no_worse_than_opensm(fabric: &str, ours: &str, theirs: &str, arguments: &[&str]) {
    let mut lab = Lab::unmanaged(fabric);

    let origin = net::FIRST_SWITCH;
    let next_in_x = origin + 5;
    let next_in_y = origin + 1;
    let torus_config = format!(
        "torus 5 5 1\nxp_link {origin:#x} {next_in_x:#x}\nyp_link {origin:#x} {next_in_y:#x}\n"
    );
    std::fs::write(lab.path("torus"), torus_config).unwrap();
    std::fs::write(lab.path("roots"), format!("{origin:#x}\n")).unwrap();
    lab.manage(theirs, arguments);

    let ranking = on(&lab, &format!("plan --json --engine {ours}")).json();

    let worst_load = |engine| plan_of(&ranking, engine)["worst_link_load"].as_u64();
    assert!(worst_load(ours) <= worst_load("current"), "{ranking}");
    assert_eq!(plan_of(&ranking, ours)["credit_loops"], 0, "{ranking}");
}

fn plan_of<'a>(ranking: &'a Value, engine: &str) -> &'a Value {
    let mut plans = list(&ranking["plans"]).iter();
    plans.find(|plan| plan["engine"] == engine).unwrap()
}

#[test]
fn no_engine_loads_a_link_more_than_its_counterpart() {
    let three_levels = net::fat_tree(6, 3);
    let two_levels = net::fat_tree(8, 2);
    let torus = net::torus(5, 5);
    let torus_arguments = ["-Q", "--torus_config", "torus"];

    assert_no_worse_than_opensm(&three_levels, "ftree", "ftree", &[]);
    assert_no_worse_than_opensm(&three_levels, "updn", "updn", &[]);
    assert_no_worse_than_opensm(&two_levels, "ftree", "ftree", &[]);
    assert_no_worse_than_opensm(&torus, "updn", "updn", &["-a", "roots"]);
    assert_no_worse_than_opensm(&torus, "torus", "torus-2QoS", &torus_arguments);
}

#[test]
fn opensm_loads_our_tables_and_ibdmchk_passes_them() {
    let cases = [
        (net::torus(6, 1), "updn"),
        (net::torus(5, 5), "updn"),
        (net::fat_tree(4, 3), "ftree"),
        (net::dragonfly(3, 4), "updn"),
    ];

    for (fabric, engine) in cases {
        let mut planning_lab = Lab::up(&fabric, "minhop", &[]);
        let command = format!("plan --engine {engine} --lfts ours");
        on(&planning_lab, &command);
        planning_lab.stop_first_manager();

        let tables = planning_lab.path("ours");
        let loading_lab = Lab::up(&fabric, "file", &["-U", tables.to_str().unwrap()]);
        assert!(!ibdmchk_finds_loops(&loading_lab), "{engine}");

        let loaded = on(&loading_lab, "routes --json").json();
        let planned = on(&planning_lab, "routes --json opensm-subnet.lst ours").json();
        assert_eq!(loaded["hops"], planned["hops"]);
        assert_eq!(loaded["links"][0]["pairs"], planned["links"][0]["pairs"]);
        assert_eq!(loaded["unreachable"], 0);
    }
}

#[test]
fn plans_without_credit_loops_rank_first() {
    let ranking = fabtop("plan --sim deadlock --json").json();

    let plans = list(&ranking["plans"]);
    let has_loops: Vec<bool> = plans.iter().map(|plan| plan["credit_loops"] != 0).collect();
    assert_eq!(plans[0]["engine"], "torus");
    assert_eq!(has_loops, [false, false, true, true]);
}

#[test]
fn a_plan_routes_round_failures_that_break_the_current_routes() {
    let command = "plan --sim healthy --engine ftree --without spine01,leaf02[8] --json";

    let ranking = fabtop(command).json();

    assert_eq!(ranking["plans"][0]["unreachable_pairs"], 0);
    assert_eq!(ranking["plans"][1]["engine"], "current");
    assert_ne!(ranking["plans"][1]["unreachable_pairs"], 0);
}

#[test]
fn a_plan_that_cannot_be_made_or_saved_is_refused() {
    fabtop("plan --sim deadlock --engine ftree").refuses("ring of 8");
    fabtop("plan --sim deadlock --engine torus --lfts /dev/null").refuses("torus-2QoS");
    fabtop("plan --sim healthy --topology ring:4 --without sw01,sw03").refuses("no cables lead");
}

/// The topology and the table of a subnet with one switch, whose two hosts have LIDs 2 and 3.
fn write_subnet(folder: &Folder, switch: &str, guid: u64, hosts: [&str; 2]) {
    let mut switch_block =
        format!("Switch\t8 \"S-{guid:016x}\"\t\t# \"{switch}\" base port 0 lid 1 lmc 0\n");
    let mut host_blocks = String::new();
    let mut table = format!("Unicast lids [0-3] of switch Lid 1 guid {guid:#018x} ('{switch}'):\n");
    table += "0x0001 000\n";

    for (port, host) in (1..).zip(hosts) {
        let adapter = guid + port;
        let lid = port + 1;

        switch_block += &format!(
            "[{port}]\t\"H-{adapter:016x}\"[1]({adapter:x}) \t\t# \"{host}\" lid {lid} 4xHDR\n"
        );
        host_blocks += &format!(
            "\nCa\t1 \"H-{adapter:016x}\"\t\t# \"{host}\"\n\
             [1]({adapter:x}) \t\"S-{guid:016x}\"[{port}]\t\t\
             # lid {lid} lmc 0 \"{switch}\" lid 1 4xHDR\n"
        );
        table += &format!("{lid:#06x} {port:03}\n");
    }
    table += "3 lids dumped\n";

    folder.write(&format!("in/{switch}.topo"), switch_block + &host_blocks);
    folder.write(&format!("in/{switch}.lfts"), table);
}

/// Two subnets that use the same LIDs, in the folder `in`. The host `both` has an adapter in each.
fn two_subnets() -> Folder {
    let folder = Folder::new();
    write_subnet(&folder, "east", 0x0200_0000_0000_0100, ["both a", "e1 a"]);
    write_subnet(&folder, "west", 0x0200_0000_0000_0200, ["w1 a", "both b"]);
    folder
}

#[test]
fn routes_audits_each_subnet_alone_and_adds_them_up() {
    let folder = two_subnets();

    let audit = folder.fabtop("routes in --json").json();

    assert_eq!(audit["hops"], json!({"1": 4}));
    assert_eq!(audit["unreachable"], 0);
    assert_eq!(audit["subnets"][1]["name"], "0x0200000000000200");
    assert_eq!(audit["subnets"][1]["pairs"], 2);
    folder.fabtop("routes in").says("SUBNET");
}

#[test]
fn a_subnet_without_tables_is_unknown_and_not_healthy() {
    let command = "routes in/east.topo in/east.lfts in/west.topo --json";

    let audit = two_subnets().fabtop(command).json();

    assert_eq!(audit["pairs"], 2);
    assert_eq!(audit["subnets"][1]["unknown"], 2);
}

#[test]
fn a_table_names_the_owners_of_lids_in_its_own_subnet() {
    let folder = two_subnets();

    let table = folder.fabtop("routes in --node east").out;
    let dump = folder.fabtop("routes in --format lfts").out;

    assert!(table.contains("e1 a") && !table.contains("w1"), "{table}");
    assert_eq!(dump.matches("'e1 a'").count(), 1, "{dump}");
}

#[test]
fn trace_follows_the_subnet_that_has_both_ends() {
    let folder = two_subnets();

    let trace = folder.fabtop("trace both w1 in --json").json();

    assert_eq!(trace["end"], "arrived");
    assert_eq!(trace["hops"][0]["to"]["node"], "0x0200000000000200");
    folder.fabtop("trace e1 w1 in").refuses("different subnets");
    folder.fabtop("trace 2 3 in").refuses("both in 2 subnets");
    folder.fabtop("trace e1 e2 in").refuses("no node has");
}

#[test]
fn plan_asks_which_subnet_to_route() {
    let folder = two_subnets();

    let unchosen = folder.fabtop("plan in");
    unchosen.refuses("--subnet and one of its switches: east");

    folder.fabtop("plan in --subnet west --engine updn --lfts ours");
    let tables = folder.read("ours");
    assert!(tables.contains("'west'"), "{tables}");
    assert!(!tables.contains("'east'"), "{tables}");
}
