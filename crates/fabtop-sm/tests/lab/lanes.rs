//! The engines that need service levels and lanes to be free of credit loops.

use crate::fabric::{End, Fabric};
use crate::support::{Running, write};
use fabtop_lab::{Lab, net};
use std::collections::BTreeMap;

/// The service level that the administrator gives each pair of hosts' LIDs.
type Levels = BTreeMap<(u16, u16), u8>;

fn levels(lab: &Lab, fabric: &Fabric) -> Levels {
    let mut levels = Levels::new();

    for from in fabric.hosts() {
        for to in fabric.hosts().filter(|&to| to != from) {
            let record = lab.run(&format!("saquery -p --slid {} --dlid {}", from.lid, to.lid));
            let line = record
                .lines()
                .find(|line| line.trim_start().starts_with("sl."));
            let (_, level) = line.and_then(|line| line.split_once("0x")).expect(&record);

            levels.insert((from.lid, to.lid), u8::from_str_radix(level, 16).unwrap());
        }
    }

    levels
}

/// Has ibdmchk judge the switches' routes and SL2VL tables, for hosts that use these levels.
fn has_credit_loop(lab: &Lab, fabric: &Fabric, levels: &Levels) -> bool {
    let mut paths = String::new();
    for from in fabric.hosts() {
        for to in fabric.hosts().filter(|&to| to != from) {
            let level = levels.get(&(from.lid, to.lid)).unwrap_or(&0);
            paths += &format!("{:#018x} {} {level}\n", from.guid, to.lid);
        }
    }

    let mut tables = String::new();
    for output in fabric.ends().filter(|end| end.is_switch) {
        let answer = lab.run(&format!("smpquery sl2vl {} {}", output.lid, output.port));

        for row in answer
            .lines()
            .filter_map(|line| line.strip_prefix("ports: in"))
        {
            let numbers = row.split(|letter: char| !letter.is_ascii_digit());
            let numbers: Vec<u8> = numbers.filter_map(|number| number.parse().ok()).collect();

            // ibdmchk crashes on a port that it does not know.
            let is_input = |end: &End| (end.guid, end.port) == (output.guid, numbers[0]);
            if !fabric.ends().any(is_input) {
                continue;
            }

            tables += &format!("{:#018x} {} {}", output.guid, numbers[0], numbers[1]);
            for pair in numbers[2..].chunks(2) {
                tables += &format!(" 0x{:x}{:x}", pair[0], pair[1]);
            }
            tables += "\n";
        }
    }

    write(lab, "read.psl", &paths);
    write(lab, "read.slvl", &tables);
    fabric.has_credit_loop(lab, "-c read.psl -d read.slvl")
}

#[test]
fn a_ring_is_safe_by_its_lanes_and_each_level_serves_both_directions() {
    let lab = Lab::unmanaged(&net::torus(6, 1));
    let _manager = Running::master(&lab, "--engine torus");
    let fabric = Fabric::active(&lab);

    let levels = levels(&lab, &fabric);

    assert!(
        levels
            .iter()
            .all(|(&(from, to), level)| levels[&(to, from)] == *level)
    );
    assert!(!has_credit_loop(&lab, &fabric, &levels));
    assert!(has_credit_loop(&lab, &fabric, &Levels::new()));
}

#[test]
fn the_levels_that_hosts_have_stay_safe_through_failures_and_a_restart() {
    let mut lab = Lab::unmanaged(&net::torus(4, 3));
    write(
        &lab,
        "opensm.conf",
        "sweep_interval 1\nrouting_engine torus,no_fallback\n",
    );
    let manager = Running::master(&lab, "--config opensm.conf");
    let first = levels(&lab, &Fabric::read(&lab));

    lab.console("Unlink \"sw3-2\"");
    manager.await_links(&lab, 31);
    manager.daemon.stop();
    let _manager = Running::master(&lab, "--config opensm.conf");

    let fabric = Fabric::active(&lab);
    assert!(!has_credit_loop(&lab, &fabric, &first));
    assert!(
        levels(&lab, &fabric)
            .iter()
            .all(|(pair, level)| first[pair] == *level)
    );
}

#[test]
fn a_dragonfly_is_safe_with_and_without_a_global_link() {
    let mut lab = Lab::unmanaged(&net::dragonfly(3, 4));
    let manager = Running::master(&lab, "--engine dragonfly+,no_fallback");
    let whole = Fabric::active(&lab);
    assert!(!has_credit_loop(&lab, &whole, &Levels::new()));

    lab.console("Unlink \"spine0-0\"[3]");
    manager.await_links(&lab, whole.cables.len() / 2 - 1);

    assert!(!has_credit_loop(
        &lab,
        &Fabric::active(&lab),
        &Levels::new()
    ));
}
