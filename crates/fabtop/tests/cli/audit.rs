//! The daily health check, on faults made in the lab.

use crate::support::*;
use fabtop_lab::{Lab, eventually, net};

fn checks(lab: &Lab, flags: &str) -> Vec<String> {
    on(lab, &format!("diagnose --duration 10ms --json {flags}")).checks()
}

#[test]
fn faults_of_identity_and_of_links_are_found() {
    let plain = net::fat_tree(4, 2);
    let narrow = plain
        .replace("\"spine1\"[3] # lid 0 4x", "\"spine1\"[3] # lid 0 1x")
        .replace("\"leaf2\"[4] # lid 0 4x", "\"leaf2\"[4] # lid 0 1x");
    assert_eq!(
        checks(&Lab::up(&narrow, "minhop", &[]), ""),
        ["link-degraded"]
    );
    assert_eq!(
        checks(
            &Lab::up(
                &plain.replace("Ca 1 \"host5\"", "Ca 1 \"host5\" # \"host4\""),
                "minhop",
                &[]
            ),
            ""
        ),
        ["duplicate-description"]
    );
    assert_eq!(
        checks(&Lab::unmanaged(&plain), ""),
        ["link-not-active", "subnet-manager no-master"]
    );
    let faults = [
        ("Baselid \"host7\"[1] 1".to_owned(), "duplicate-lid"),
        (
            format!("Guid \"host7\" {:#x}", net::FIRST_HOST + 4),
            "duplicate-guid",
        ),
        (
            format!("Guid \"leaf3\" {:#x}", net::FIRST_SWITCH),
            "duplicate-guid",
        ),
        ("Error \"host7\"[1] 100".into(), "unresponsive-node"),
        ("Unlink \"leaf3\"[3]".into(), "route-unreachable"),
    ];
    for (fault, check) in faults {
        let mut lab = Lab::up(&plain, "minhop", &[]);
        assert_eq!(checks(&lab, "--skip link-errors"), [""; 0]);
        // A manager would mend the fault.
        lab.stop_first_manager();
        lab.console(&fault);
        assert!(
            checks(&lab, "")
                .iter()
                .any(|found| found.starts_with(check)),
            "{fault}"
        );
        assert_eq!(
            on(&lab, "discover --json").json()["nodes"]
                .as_array()
                .unwrap()
                .len(),
            14 - usize::from(check == "unresponsive-node"),
            "{fault}"
        );
    }
}

#[test]
fn a_second_manager_is_a_standby_or_a_rival() {
    let kinds = |lab: &Lab| {
        list(&on(lab, "diagnose --only subnet-manager --json").json()["findings"])
            .iter()
            .map(|finding| text(&finding["evidence"]["kind"]).to_owned())
            .collect::<Vec<_>>()
    };
    for (arguments, expected) in [
        (&[][..], &[][..]),
        (&["--smkey", "2", "--stay_on_fatal"], &["several-masters"]),
    ] {
        let mut lab = Lab::up(
            &net::fat_tree(4, 2),
            "minhop",
            &["-p", "9", "--stay_on_fatal"],
        );
        assert_eq!(kinds(&lab), ["no-standby"]);
        lab.start_manager(Some("host5"), arguments);
        eventually("the second manager", || kinds(&lab) == expected);
    }
}

#[test]
fn a_partition_of_limited_members_is_found() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let (one, two) = (net::FIRST_HOST + 3, net::FIRST_HOST + 5);
    std::fs::write(lab.path("partitions"), format!("Default=0x7fff : ALL=full;\nGood=0x11 : {one:#x}=full, {two:#x}=limited;\nBad=0x12 : {one:#x}=limited, {two:#x}=limited;\n")).unwrap();
    lab.manage("minhop", &["-P", "partitions"]);
    assert_eq!(
        on(&lab, "diagnose --only partition --json")
            .warnings()
            .iter()
            .map(|finding| text(&finding["id"]))
            .collect::<Vec<_>>(),
        ["partition:0x0012"]
    );
}

#[test]
fn cabling_is_compared_with_a_saved_topology_or_a_plan() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    std::fs::write(
        lab.path("saved"),
        on(&lab, "discover --format ibnetdiscover").out,
    )
    .unwrap();
    assert_eq!(
        on(&lab, "diagnose --only topology-mismatch --expect saved").status,
        0
    );
    std::fs::write(
        lab.path("plan.csv"),
        "From;From port;To;To port;Rate\nleaf0;1;host0;1;4xNDR\nleaf0;2;host1;1;4xHDR\n",
    )
    .unwrap();
    assert_eq!(
        checks(&lab, "--only topology-mismatch --expect plan.csv"),
        ["topology-mismatch extra", "topology-mismatch wrong-rate"]
    );
    [
        "Unlink \"leaf3\"[1]",
        "Unlink \"leaf3\"[2]",
        "Link \"leaf3\"[1] \"host7\"[1]",
    ]
    .iter()
    .for_each(|line| lab.console(line));
    assert_eq!(
        checks(&lab, "--only topology-mismatch --expect saved"),
        ["topology-mismatch missing", "topology-mismatch moved"]
    );
    on(&lab, "diagnose --only topology-mismatch").refuses("it needs --expect");
}

pub fn ibdmchk_finds_loops(lab: &Lab) -> bool {
    eventually("OpenSM's dumps", || lab.path("opensm.mcfdbs").exists());
    let verdict = lab.run(
        "stdbuf -oL env -u LD_PRELOAD ibdmchk -s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs",
    );
    assert_ne!(
        verdict.contains("-E- credit loops in routing"),
        verdict.contains("-I- no credit loops found"),
        "{verdict}"
    );
    verdict.contains("-E- credit loops in routing")
}

#[test]
fn credit_loop_verdicts_equal_ibdmchk() {
    let fabrics = [
        (net::torus(6, 1), "minhop updn"),
        (net::torus(3, 3), "minhop dor"),
        (net::torus(5, 5), "minhop updn dor"),
        (net::fat_tree(4, 3), "minhop ftree dnup"),
        (net::dragonfly(3, 4), "minhop updn sssp"),
    ];
    let mut verdicts = Vec::new();
    for (fabric, engine) in fabrics
        .iter()
        .flat_map(|(fabric, engines)| engines.split(' ').map(move |engine| (fabric, engine)))
    {
        let mut lab = Lab::unmanaged(fabric);
        std::fs::write(lab.path("roots"), format!("{:#x}\n", net::FIRST_SWITCH)).unwrap();
        lab.manage(
            engine,
            if engine == "updn" {
                &["-a", "roots"]
            } else {
                &[]
            },
        );
        verdicts.push(ibdmchk_finds_loops(&lab));
        std::fs::write(lab.path("fts"), lab.run("dump_fts")).unwrap();
        for input in [
            "--fabric",
            "opensm-subnet.lst opensm.fdbs",
            "opensm-lfts.dump opensm-subnet.lst",
            "net fts opensm-subnet.lst",
        ] {
            let result = on(
                &lab,
                &format!("diagnose {input} --only credit-loop,route-unreachable --json"),
            );
            assert_eq!(
                result.checks(),
                Vec::from_iter(verdicts.last().unwrap().then_some("credit-loop")),
                "{engine} {input}"
            );
        }
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}
