//! Lost MADs, crashes, and nodes that claim what is another's.

use crate::fabric::{End, Fabric};
use crate::support::{FIRST, Running, bring_up, run, write};
use fabtop_lab::{Lab, eventually, net};
use std::collections::BTreeSet;

/// Has each port drop this share of the MADs that enter it, so that far more are lost on a path.
fn drop_mads(lab: &mut Lab, fabric: &Fabric, percent: u8) {
    for name in fabric.ends().map(|end| &end.name).collect::<BTreeSet<_>>() {
        lab.console(&format!("Error \"{name}\" {percent}"));
    }
}

fn healthy(net: &str) -> Fabric {
    let lab = Lab::unmanaged(net);
    bring_up(&lab, "");
    Fabric::read(&lab)
}

#[test]
fn one_run_brings_up_a_subnet_whose_every_port_drops_a_tenth() {
    let net = net::fat_tree(4, 2);
    let expected = healthy(&net);
    let mut lab = Lab::unmanaged(&net);

    drop_mads(&mut lab, &expected, 10);
    bring_up(&lab, "");
    drop_mads(&mut lab, &expected, 0);

    assert_eq!(Fabric::sound(&lab).cables.len(), expected.cables.len());
}

#[test]
fn a_manager_follows_changes_while_every_port_drops_a_tenth() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    write(&lab, "opensm.conf", "sweep_interval 1\n");
    let manager = Running::master(&lab, "--config opensm.conf");
    let before = Fabric::read(&lab);

    drop_mads(&mut lab, &before, 10);
    lab.console("Clear \"leaf2\"");
    manager.await_links(&lab, 12);
    lab.console("ReLink \"leaf2\"");
    manager.await_links(&lab, 16);

    drop_mads(&mut lab, &before, 0);
    assert_eq!(Fabric::sound(&lab).lids(), before.lids());
}

#[test]
fn a_host_that_does_not_answer_costs_only_itself() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    lab.console("Error \"host5\" 100");

    let partial = run(&lab, "--once");

    assert_eq!(partial.status, Some(1));
    assert!(partial.stdout.contains("Problem: leaf2 ("), "{partial:?}");
    assert_eq!(Fabric::sound(&lab).hosts().count(), 7);
}

#[test]
fn a_switch_that_takes_no_table_gets_no_traffic_until_it_does() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    lab.console("Error \"leaf2\" 100 25");

    let manager = Running::start(&lab, FIRST, "");
    manager.await_status(&lab, "the problem", |status| {
        status["problems"].to_string().contains("forwarding table")
    });
    assert_eq!(manager.status(&lab)["active_links"], 12);

    lab.console("Error \"leaf2\" 0");
    manager.await_links(&lab, 16);
    Fabric::sound(&lab);
}

#[test]
fn routes_go_round_a_spine_that_cannot_be_set_until_it_can() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    lab.console("Error \"spine1\" 100 25");
    let passes_spine = |fabric: &Fabric| {
        let path = |host: &End| fabric.path((fabric.node("leaf0").guid, host.lid));
        fabric
            .hosts()
            .flat_map(path)
            .any(|cable| cable.1.name == "spine1")
    };

    assert_eq!(run(&lab, "--once").status, Some(1));
    let partial = Fabric::read(&lab);
    assert!(!partial.has_credit_loop(&lab, "") && !passes_spine(&partial));

    let manager = Running::start(&lab, FIRST, "");
    eventually("a detour", || {
        manager.log(&lab).contains("cannot be made active")
    });
    lab.console("Error \"spine1\" 0");
    manager.await_links(&lab, 16);

    assert!(passes_spine(&Fabric::sound(&lab)));
}

#[test]
fn a_manager_that_is_killed_in_mid_sweep_finishes_after_a_restart() {
    let net = net::fat_tree(6, 3);
    let expected = healthy(&net);
    let lab = Lab::unmanaged(&net);

    for step in ["swept", "chose and audited", "sent the tables"] {
        let manager = Running::start(&lab, FIRST, "--verbose");
        eventually(step, || manager.log(&lab).contains(step));
        drop(manager);

        let lids = Fabric::read(&lab).lids();
        assert!(
            lids.iter()
                .all(|(guid, lid)| [0, expected.lids()[guid]].contains(lid))
        );
    }

    let _manager = Running::master(&lab, "");
    let fabric = Fabric::sound(&lab);
    assert_eq!(fabric.lids(), expected.lids());
    assert!(expected.moved(&fabric).is_empty());
}

#[test]
fn a_host_that_is_off_during_a_restart_gets_its_lid_back() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    lab.console("Clear \"host7\"");
    bring_up(&lab, "");
    let first_lid = Fabric::read(&lab).node("host2").lid;

    for line in ["Clear \"host2\"", "ReLink \"host7\""] {
        lab.console(line);
    }
    bring_up(&lab, "");
    lab.console("ReLink \"host2\"");
    bring_up(&lab, "");

    assert_eq!(Fabric::sound(&lab).node("host2").lid, first_lid);
}

#[test]
fn a_lid_that_two_ports_have_stays_with_the_one_that_had_it_first() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    bring_up(&lab, "");
    let before = Fabric::read(&lab);

    for (thief, owner) in [("host2", "host6"), ("host6", "host2")] {
        lab.console(&format!(
            "Baselid \"{thief}\"[1] {}",
            before.node(owner).lid
        ));

        assert!(bring_up(&lab, "").contains("another LID for 1 port"));
        assert_eq!(Fabric::sound(&lab).lids(), before.lids());
    }
}

#[test]
fn a_guid_that_two_nodes_have_stays_with_the_one_that_had_it_first() {
    for (thief, owner, guid, place) in [
        ("host1", "host6", 12, "leaf0 ("),
        ("host6", "host1", 2, "leaf3 ("),
    ] {
        let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
        let manager = Running::master(&lab, "");
        let lid = Fabric::read(&lab).node(owner).lid;

        lab.console(&format!("Guid \"{thief}\" {:#x}", net::FIRST_HOST + guid));
        manager.reload(&lab);

        let problems = manager.status(&lab)["problems"].to_string();
        assert!(
            problems.contains(place) && problems.contains("a second node with the GUID"),
            "{problems}"
        );
        assert!(lab.run(&format!("smpquery nodedesc {lid}")).contains(owner));
    }
}

#[test]
fn a_new_switch_with_the_guid_of_a_running_one_is_left_out() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    lab.console("Clear \"leaf1\"");
    bring_up(&lab, "");
    let before = Fabric::read(&lab);

    lab.console(&format!("Guid \"leaf1\" {:#x}", before.node("leaf3").guid));
    lab.console("ReLink \"leaf1\"");
    let partial = run(&lab, "--once");
    assert_eq!(partial.status, Some(1));
    assert!(
        partial.stdout.contains("a second node with the GUID"),
        "{partial:?}"
    );

    lab.console("Unlink \"leaf1\"");
    assert!(before.moved(&Fabric::sound(&lab)).is_empty());
}

#[test]
fn links_that_the_engine_cannot_avoid_are_tried_until_they_come_up() {
    let mut lab = Lab::unmanaged(&net::torus(6, 1));
    for switch in ["sw2-0", "sw4-0"] {
        lab.console(&format!("Error \"{switch}\" 100 25"));
    }
    let manager = Running::start(&lab, FIRST, "--engine torus,no_fallback");
    manager.await_status(&lab, "some attempts", |status| {
        status["heavy_sweeps"].as_u64() > Some(3)
    });

    for switch in ["sw2-0", "sw4-0"] {
        lab.console(&format!("Error \"{switch}\" 0"));
    }
    manager.await_links(&lab, 12);
    Fabric::active(&lab);
}

#[test]
fn the_status_tells_while_a_drained_switch_is_in_use_again() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let manager = Running::master(&lab, "");
    let is_in_use = |lab: &Lab| manager.ask(lab, "status").stdout.contains("IN USE");

    assert_eq!(manager.ask(&lab, "drain spine0").status, Some(0));
    assert!(!is_in_use(&lab));

    lab.console("Unlink \"spine1\"");
    eventually("the warning", || is_in_use(&lab));

    lab.console("ReLink \"spine1\"");
    eventually("its end", || !is_in_use(&lab));
}

#[test]
fn roots_and_drains_that_name_nothing_get_warnings() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    write(&lab, "roots", "0x0200000000100001\n0x1234\n");
    let sound = run(&lab, "--once --roots roots");
    assert!(!sound.stderr.contains("WARN"), "{sound:?}");

    write(&lab, "roots", "0x1234\n");
    write(
        &lab,
        "state-first/drained",
        "0x99\n0x0200000000100001[77]\n",
    );
    let log = run(&lab, "--once --roots roots").stderr;

    assert!(log.contains("none of the given roots"), "{log}");
    assert_eq!(log.matches("is not in the subnet now").count(), 2, "{log}");
}

#[test]
fn a_drain_tells_when_it_costs_the_engine() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let manager = Running::master(&lab, "");

    let first = manager.ask(&lab, "drain leaf0[3]");
    let second = manager.ask(&lab, "drain leaf1[4]");

    assert!(first.stdout.trim().ends_with(" routes."), "{first:?}");
    assert!(second.stdout.contains("now by updn"), "{second:?}");
}

#[test]
fn lids_that_cannot_be_saved_are_a_problem_until_they_are() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    lab.console("Unlink \"host7\"");
    let manager = Running::master(&lab, "");
    let file = lab.path("state-first/guid2lid");
    std::fs::remove_file(&file).unwrap();
    std::fs::create_dir(&file).unwrap();

    lab.console("ReLink \"host7\"");
    manager.await_status(&lab, "the problem", |status| {
        status["problems"].to_string().contains("cannot write") && status["active_links"] == 16
    });
    assert_eq!(manager.ask(&lab, "status").status, Some(1));

    std::fs::remove_dir(&file).unwrap();
    manager.await_links(&lab, 16);
    assert_eq!(lab.read("state-first/guid2lid").matches("\n\n").count(), 14);
}
