//! Several managers on one subnet: with itself, and with OpenSM.

use crate::fabric::Fabric;
use crate::support::{FIRST, Running, run, write};
use fabtop_lab::{Lab, eventually, net};

const LINKS: usize = 16;
const QUICK: [&str; 2] = ["-F", "quick.conf"];

fn lab() -> Lab {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    write(
        &lab,
        "quick.conf",
        "sminfo_polling_timeout 300\npolling_retry_number 3\n",
    );
    lab
}

fn start(lab: &Lab, host: &str, priority: u8) -> Running {
    Running::start(lab, host, &format!("-F quick.conf --priority {priority}"))
}

fn master(lab: &Lab, host: &str, priority: u8) -> Running {
    let manager = start(lab, host, priority);
    manager.await_links(lab, LINKS);
    manager
}

fn await_standby(lab: &Lab, manager: &Running) {
    manager.await_status(lab, "a standby", |status| status["state"] == "standby");
}

fn start_opensm(lab: &mut Lab, host: &str, priority: u8) -> String {
    let priority = priority.to_string();
    lab.start_manager(
        Some(host),
        &[&QUICK[..], &["-R", "ftree", "-p", &priority]].concat(),
    )
}

fn await_log(lab: &Lab, log: &str, text: &str) {
    eventually(text, || lab.read(log).contains(text));
}

fn await_sminfo(lab: &Lab, lid: u16, state: &str) {
    eventually(state, || lab.run(&format!("sminfo {lid}")).contains(state));
}

/// Checks that all ports obey this host, and that no LID has changed.
#[track_caller]
fn assert_ruled_by(lab: &Lab, host: &str, before: &Fabric) {
    let sm_lid = format!(".{}", before.node(host).lid);

    for lid in before.lids().values() {
        let info = lab.run(&format!("smpquery portinfo {lid}"));
        let line = info.lines().find(|line| line.starts_with("SMLid"));
        assert!(line.is_some_and(|line| line.ends_with(&sm_lid)), "{info}");
    }

    // OpenSM gives spines no routes to each other, so only those of hosts are judged.
    let fabric = Fabric::active(lab);
    assert!(!fabric.has_credit_loop(lab, ""));
    assert_eq!(fabric.lids(), before.lids());
}

#[test]
fn a_standby_takes_over_when_the_master_dies_and_moves_no_route() {
    let lab = lab();
    let first = master(&lab, "host5", 0);
    let before = Fabric::read(&lab);

    // Its lower GUID would win an election, but is no reason to disturb a master.
    let second = start(&lab, "host2", 0);
    await_standby(&lab, &second);
    first.reload(&lab);
    assert_eq!(first.status(&lab)["state"], "master");
    assert_ruled_by(&lab, "host5", &before);

    drop(first);
    second.await_links(&lab, LINKS);
    assert_ruled_by(&lab, "host2", &before);
    assert!(before.moved(&Fabric::read(&lab)).is_empty());
}

#[test]
fn a_higher_priority_is_handed_the_subnet() {
    let lab = lab();
    let low = master(&lab, "host2", 1);
    let before = Fabric::read(&lab);

    let high = master(&lab, "host5", 2);
    await_standby(&lab, &low);
    assert!(high.log(&lab).contains("has handed over"));
    assert_ruled_by(&lab, "host5", &before);

    high.daemon.stop();
    low.await_links(&lab, LINKS);
    assert_ruled_by(&lab, "host2", &before);
}

#[test]
fn of_managers_that_start_together_one_remains_master() {
    let lab = lab();
    let managers = ["host1", "host4", "host7"].map(|host| start(&lab, host, 0));

    let states = || managers.each_ref().map(|manager| manager.status(&lab));
    eventually("one master and two standbys", || {
        let states = states();
        let standbys = states.iter().filter(|status| status["state"] == "standby");
        standbys.count() == 2 && states.iter().any(|status| status["subnet_up"] == true)
    });

    Fabric::sound(&lab);
}

#[test]
fn when_two_subnets_are_joined_the_higher_priority_rules() {
    let mut lab = lab();
    lab.console("Unlink \"leaf3\"[3]");
    lab.console("Unlink \"leaf3\"[4]");
    let high = start(&lab, FIRST, 5);
    let low = start(&lab, "host7", 1);
    high.await_links(&lab, LINKS - 4);
    low.await_links(&lab, 2);
    let before = Fabric::read(&lab);

    lab.console("ReLink \"leaf3\"");
    await_standby(&lab, &low);
    high.await_links(&lab, LINKS);

    let joined = Fabric::sound(&lab);
    assert_ruled_by(&lab, "host0", &joined);
    assert!(
        before
            .lids()
            .iter()
            .all(|(guid, lid)| joined.lids()[guid] == *lid)
    );
}

#[test]
fn it_stands_by_for_opensm_and_takes_over_when_that_ends() {
    let mut lab = lab();
    let log = start_opensm(&mut lab, "host5", 0);
    await_log(&lab, &log, "SUBNET UP");
    let before = Fabric::read(&lab);

    let refused = run(&lab, "--once --priority 15");
    assert_eq!(refused.status, Some(2));
    assert!(
        refused.stderr.contains("the manager on host5"),
        "{refused:?}"
    );

    let ours = start(&lab, "host2", 0);
    await_standby(&lab, &ours);
    await_sminfo(&lab, before.node("host2").lid, "SMINFO_STANDBY");

    // OpenSM would hand over to a lower GUID in the sweep that this change starts.
    lab.console("Unlink \"host7\"");
    lab.console("ReLink \"host7\"");
    eventually("OpenSM's sweep", || {
        lab.run("iblinkinfo").matches("Active/").count() == 2 * LINKS
    });
    assert!(!ours.log(&lab).contains("is master"));
    assert_ruled_by(&lab, "host5", &before);

    lab.stop_first_manager();
    ours.await_links(&lab, LINKS);
    assert_ruled_by(&lab, "host2", &before);
}

#[test]
fn opensm_hands_over_to_a_higher_priority_and_takes_the_subnet_back() {
    let mut lab = lab();
    let log = start_opensm(&mut lab, "host2", 1);
    await_log(&lab, &log, "SUBNET UP");
    let before = Fabric::read(&lab);

    let ours = master(&lab, "host5", 2);
    await_sminfo(&lab, before.node("host2").lid, "SMINFO_STANDBY");
    assert!(ours.log(&lab).contains("has handed over"));
    assert_ruled_by(&lab, "host5", &before);

    ours.daemon.stop();
    eventually("OpenSM's return", || {
        lab.read(&log).matches("SUBNET UP").count() > 1
    });
    assert_ruled_by(&lab, "host2", &before);
}

#[test]
fn opensm_stands_by_and_takes_over_when_the_master_dies() {
    let mut lab = lab();
    let ours = master(&lab, "host5", 3);
    let before = Fabric::read(&lab);

    let log = start_opensm(&mut lab, "host2", 2);
    await_sminfo(&lab, before.node("host2").lid, "SMINFO_STANDBY");
    ours.reload(&lab);
    assert_eq!(ours.status(&lab)["state"], "master");
    assert_ruled_by(&lab, "host5", &before);

    drop(ours);
    await_log(&lab, &log, "SUBNET UP");
    assert_ruled_by(&lab, "host2", &before);
}

#[test]
fn opensm_is_handed_the_subnet_if_its_priority_is_higher() {
    let mut lab = lab();
    write(&lab, "quick.conf", "sminfo_polling_timeout 1000000\n");
    write(&lab, "ours.conf", "sweep_interval 0\nsm_priority 3\n");
    let ours = Running::start(&lab, "host5", "-F ours.conf");
    ours.await_links(&lab, LINKS);
    let before = Fabric::read(&lab);

    // OpenSM tells of its priority by a trap, and never sweeps again without the answer, which
    // ibsim drops. So the master has a LID without a route meanwhile, and the trap counts as lost.
    lab.console("Baselid \"host5\"[1] 999");
    let log = start_opensm(&mut lab, "host2", 4);
    await_log(&lab, &log, "(Notice)");
    lab.console(&format!(
        "Baselid \"host5\"[1] {}",
        before.node("host5").lid
    ));
    ours.reload(&lab);

    await_standby(&lab, &ours);
    await_log(&lab, &log, "SUBNET UP");
    assert_ruled_by(&lab, "host2", &before);
}

#[test]
fn the_master_notices_by_itself_that_opensm_outranks_it() {
    let mut lab = lab();
    write(&lab, "ours.conf", "sweep_interval 0\n");
    let ours = Running::start(&lab, "host5", "-F ours.conf");
    ours.await_links(&lab, LINKS);

    let log = lab.start_manager(Some("host7"), &["-p", "1"]);

    await_log(&lab, &log, "Entering MASTER");
    await_standby(&lab, &ours);
}

#[test]
fn a_second_manager_on_one_port_is_refused() {
    let lab = lab();
    let _first = master(&lab, "host0", 0);

    let second = run(&lab, "");

    assert_eq!(second.status, Some(2));
    assert!(
        second.stderr.contains("another subnet manager runs on"),
        "{second:?}"
    );
}

#[test]
fn a_master_that_hangs_is_replaced_and_yields_when_it_wakes() {
    let lab = lab();
    write(
        &lab,
        "quick.conf",
        "sminfo_polling_timeout 100\ntransaction_timeout 10\nsweep_interval 1\n",
    );
    let first = master(&lab, "host5", 0);
    let before = Fabric::read(&lab);
    let second = start(&lab, "host2", 0);
    await_standby(&lab, &second);

    first.daemon.signal(libc::SIGSTOP);
    second.await_links(&lab, LINKS);
    first.daemon.signal(libc::SIGCONT);

    await_standby(&lab, &first);
    second.await_links(&lab, LINKS);
    assert_ruled_by(&lab, "host2", &before);
}
