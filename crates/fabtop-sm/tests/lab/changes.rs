//! Links and switches that go and come back, or are drained, under a running manager.

use crate::fabric::{End, Fabric};
use crate::support::{Running, write};
use fabtop_lab::{Lab, net};
use std::collections::BTreeSet;

/// Two levels of switches with 8 ports have as many uplinks as hosts.
const LINKS: usize = 64;

fn managed(net: &str, arguments: &str) -> (Lab, Running, Fabric) {
    let lab = Lab::unmanaged(net);

    // A trap is lost if its route crosses what has failed.
    write(&lab, "opensm.conf", "sweep_interval 1\n");
    let manager = Running::master(&lab, &format!("--config opensm.conf {arguments}"));
    let fabric = Fabric::read(&lab);

    (lab, manager, fabric)
}

/// How many of the leaves' routes to hosts pass a port of this kind.
fn load(fabric: &Fabric, is_meant: impl Fn(&End) -> bool) -> usize {
    let leaves = fabric.cables.iter().filter(|cable| !cable.0.is_switch);
    let leaves: BTreeSet<u64> = leaves.map(|cable| cable.1.guid).collect();

    let entries = leaves
        .iter()
        .flat_map(|&leaf| fabric.hosts().map(move |host| (leaf, host.lid)));
    entries
        .filter(|&entry| passes(fabric, entry, &is_meant))
        .count()
}

fn passes(fabric: &Fabric, entry: (u64, u16), is_meant: impl Fn(&End) -> bool) -> bool {
    let path = fabric.path(entry);
    path.iter()
        .any(|(near, far)| is_meant(near) || is_meant(far))
}

/// Checks that the routes to hosts that moved are those that passed what has gone.
#[track_caller]
fn assert_only_needed_moves(before: &Fabric, after: &Fabric, has_gone: impl Fn(&End) -> bool) {
    let moved = before.moved(after);
    assert!(!moved.is_empty());

    for entry in moved {
        let is_to_host = before.hosts().any(|host| host.lid == entry.1);
        assert!(
            !is_to_host || passes(before, entry, &has_gone),
            "{entry:x?} has moved"
        );
    }
    assert!(
        after
            .lids()
            .iter()
            .all(|(guid, lid)| before.lids()[guid] == *lid)
    );
}

#[test]
fn a_pulled_link_moves_only_its_routes_and_gets_its_load_back() {
    let (mut lab, manager, before) = managed(&net::fat_tree(8, 2), "--lmc 3");
    let is_link = |end: &End| end.name == "leaf3" && end.port == 6;
    let blocks_before = manager.total(&lab, "forwarding_blocks_sent");

    lab.console("Unlink \"leaf3\"[6]");
    manager.await_links(&lab, LINKS - 1);

    let after = Fabric::sound(&lab);
    assert_only_needed_moves(&before, &after, is_link);

    let moved = before.moved(&after);
    let blocks: BTreeSet<_> = moved
        .iter()
        .map(|(switch, lid)| (switch, lid / 64))
        .collect();
    let sent = manager.total(&lab, "forwarding_blocks_sent") - blocks_before;
    assert_eq!(sent, blocks.len() as u64);
    assert_eq!(manager.total(&lab, "routes_moved"), moved.len() as u64);

    lab.console("ReLink \"leaf3\"[6]");
    manager.await_links(&lab, LINKS);

    let mended = Fabric::sound(&lab);
    assert_eq!(mended.lids(), before.lids());
    assert_eq!(load(&mended, is_link), load(&before, is_link));
}

#[test]
fn any_node_of_three_levels_can_be_switched_off_and_on() {
    let (mut lab, manager, first) = managed(&net::fat_tree(4, 3), "");

    for (node, lost_links) in [
        ("core0-0", 4),
        ("spine0-0", 4),
        ("spine2-1", 4),
        ("leaf1-1", 4),
        ("host9", 1),
    ] {
        let before = Fabric::read(&lab);

        lab.console(&format!("Clear \"{node}\""));
        manager.await_links(&lab, 48 - lost_links);
        assert_only_needed_moves(&before, &Fabric::sound(&lab), |end| end.name == node);

        lab.console(&format!("ReLink \"{node}\""));
        manager.await_links(&lab, 48);

        let mended = Fabric::sound(&lab);
        assert_eq!(mended.lids(), first.lids(), "{node}");
        assert!(load(&mended, |end| end.name == node) > 0, "{node}");
        assert_eq!(manager.status(&lab)["engine"], "ftree");
    }
}

#[test]
fn a_rack_whose_hosts_are_all_off_moves_no_other_route() {
    for (levels, links) in [(2, 16), (3, 48)] {
        let (mut lab, manager, before) = managed(&net::fat_tree(4, levels), "");

        lab.console("Unlink \"host6\"");
        lab.console("Unlink \"host7\"");
        manager.await_links(&lab, links - 2);

        let is_off = |end: &End| ["host6", "host7"].contains(&end.name.as_str());
        assert_only_needed_moves(&before, &Fabric::sound(&lab), is_off);
    }
}

#[test]
fn hosts_that_swap_their_cables_keep_their_lids() {
    let (mut lab, manager, before) = managed(&net::fat_tree(8, 2), "");

    // The manager sees only the outcome.
    manager.daemon.signal(libc::SIGSTOP);
    for line in [
        "Clear \"host4\"",
        "Clear \"host8\"",
        "Link \"host4\"[1] \"leaf2\"[1]",
        "Link \"host8\"[1] \"leaf1\"[1]",
    ] {
        lab.console(line);
    }
    manager.daemon.signal(libc::SIGCONT);

    manager.await_status(&lab, "the new routes", |status| status["routes_moved"] != 0);
    manager.await_links(&lab, LINKS);
    assert_eq!(Fabric::sound(&lab).lids(), before.lids());
}

#[test]
fn the_manager_outlasts_the_loss_of_its_own_link() {
    let (mut lab, manager, before) = managed(&net::fat_tree(8, 2), "");

    lab.console("Unlink \"host0\"");
    manager.await_status(&lab, "the loss", |status| {
        status["problems"].to_string().contains("own link is down")
    });
    lab.console("ReLink \"host0\"");
    manager.await_links(&lab, LINKS);

    let after = Fabric::sound(&lab);
    assert_eq!(after.lids(), before.lids());
    assert!(before.moved(&after).is_empty());
}

#[test]
fn what_is_drained_stays_up_and_carries_no_hosts_traffic() {
    let (lab, mut manager, first) = managed(&net::fat_tree(8, 2), "");

    for (name, switch, port) in [("leaf3[6]", "leaf3", Some(6)), ("spine0", "spine0", None)] {
        let is_drained = |end: &End| end.name == switch && port.is_none_or(|port| port == end.port);
        let before = Fabric::read(&lab);

        let answer = manager.ask(&lab, &format!("drain {name}"));
        assert_eq!(answer.status, Some(0), "{answer:?}");

        let drained = Fabric::sound(&lab);
        assert_eq!(load(&drained, is_drained), 0);
        assert_only_needed_moves(&before, &drained, is_drained);
        assert!(
            lab.run(&format!("smpquery nodedesc {}", first.node(switch).lid))
                .contains(switch)
        );

        manager.daemon.stop();
        manager = Running::master(&lab, "");
        assert!(drained.moved(&Fabric::read(&lab)).is_empty());

        assert_eq!(
            manager.ask(&lab, &format!("undrain {name}")).status,
            Some(0)
        );
        assert_eq!(
            load(&Fabric::sound(&lab), is_drained),
            load(&first, is_drained)
        );
    }
}

#[test]
fn no_drain_cuts_hosts_off() {
    let (mut lab, manager, _) = managed(&net::fat_tree(4, 2), "");
    assert_eq!(manager.ask(&lab, "drain leaf1[3]").status, Some(0));

    for name in ["leaf1[4]", "spine1", "leaf2", "leaf2[1]"] {
        let answer = manager.ask(&lab, &format!("drain {name}"));
        assert_eq!(answer.status, Some(2));
        assert!(answer.stderr.contains("no other path"), "{answer:?}");
    }

    lab.console("Unlink \"leaf1\"[4]");
    manager.await_links(&lab, 15);
    Fabric::sound(&lab);
    assert!(
        manager
            .log(&lab)
            .contains("what is drained is in use again")
    );
}

#[test]
fn a_drained_link_is_used_when_the_engine_cannot_do_without() {
    let (mut lab, manager, _) = managed(&net::torus(5, 5), "--engine torus,no_fallback");
    assert_eq!(manager.ask(&lab, "drain sw1-2[3]").status, Some(0));

    // A second gap would part the ring.
    let refused = manager.ask(&lab, "drain sw3-2[3]");
    assert!(refused.stderr.contains("torus does not fit"), "{refused:?}");
    assert_eq!(manager.status(&lab)["drained"].as_array().unwrap().len(), 1);

    lab.console("Unlink \"sw3-2\"[3]");
    manager.await_links(&lab, 74);
    assert!(
        manager
            .log(&lab)
            .contains("what is drained is in use again")
    );
}
