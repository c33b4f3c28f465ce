//! From a cable that is pulled under a running manager to routes that avoid it.

use crate::{BINARY, host_count};
use fabtop_lab::{Daemon, Lab, eventually, net};
use std::fs::{self, File};
use std::time::{Duration, Instant};

const LEAF: &str = "leaf5-3";
const ROOTS_FILE: &str = "roots";
const OWN_LOG: &str = "fabtop-sm.log";

const POLL_STEP: Duration = Duration::from_millis(1);
const MAX_WAIT: Duration = Duration::from_secs(600);

/// A manager's log, and the words by which it says that new routes are out.
struct Log {
    name: String,
    rerouted: &'static str,
}

struct Recovery {
    seconds: f64,
    changed_entries: usize,
}

pub fn compare(radix: usize) {
    let net = net::fat_tree(radix, 3);
    let uplink = radix / 2 + 1;

    for engine in ["ftree", "minhop"] {
        let ours = under_fabtop_sm(&net, engine, uplink);
        let theirs = under_opensm(&net, engine, uplink);

        println!(
            "{} hosts, {engine}: {:.3} s and {} entries against {:.3} s and {}: {:.1}x sooner",
            host_count(radix),
            ours.seconds,
            ours.changed_entries,
            theirs.seconds,
            theirs.changed_entries,
            theirs.seconds / ours.seconds
        );
    }
}

fn under_fabtop_sm(net: &str, engine: &str, uplink: usize) -> Recovery {
    let mut lab = Lab::unmanaged(net);

    let mut command = lab.command(BINARY);
    command
        .args(["--config", "/dev/null", "--state", "state"])
        .args(["--engine", &format!("{engine},no_fallback")])
        .stderr(File::create(lab.path(OWN_LOG)).unwrap());
    let manager = Daemon::start(&mut command);
    eventually("the subnet up", || {
        lab.read(OWN_LOG).contains("the subnet is up")
    });

    let log = Log {
        name: OWN_LOG.to_owned(),
        rerouted: "set in",
    };
    let recovery = pull_link(&mut lab, &log, uplink);

    manager.stop();
    recovery
}

fn under_opensm(net: &str, engine: &str, uplink: usize) -> Recovery {
    let mut lab = Lab::unmanaged(net);

    // Without its roots, OpenSM's ftree refuses a tree that lacks a link.
    fs::write(lab.path(ROOTS_FILE), core_guids(net)).unwrap();
    let engines = format!("{engine},no_fallback");
    let arguments = ["-R", &engines, "-a", ROOTS_FILE, "--maxsmps", "16"];

    let name = lab.start_manager(None, &arguments);
    eventually("SUBNET UP", || lab.read(&name).contains("SUBNET UP"));

    // It logs this once the blocks are queued, so the time to send them is not held against it.
    let rerouted = "tables configured on all switches";
    pull_link(&mut lab, &Log { name, rerouted }, uplink)
}

/// The GUIDs of the top switches. In a net file each stands on the line before its switch.
fn core_guids(net: &str) -> String {
    let mut guids = String::new();

    for (before, line) in net.lines().zip(net.lines().skip(1)) {
        if let Some(guid) = before.strip_prefix("switchguid=")
            && line.contains("\"core")
        {
            guids.push_str(guid);
            guids.push('\n');
        }
    }

    guids
}

fn pull_link(lab: &mut Lab, log: &Log, uplink: usize) -> Recovery {
    let before = entries(lab);
    let logged_bytes = lab.read(&log.name).len();

    let start = Instant::now();
    lab.console(&format!("Unlink \"{LEAF}\"[{uplink}]"));
    while !lab.read(&log.name)[logged_bytes..].contains(log.rerouted) {
        assert!(start.elapsed() < MAX_WAIT, "no new routes were sent");
        std::thread::sleep(POLL_STEP);
    }
    let seconds = start.elapsed().as_secs_f64();

    let mut after = Vec::new();
    eventually("tables that avoid the link", || {
        after = entries(lab);
        let uses_link = |table: &Table| table.is_leaf && table.ports.contains(&uplink);
        !after.iter().any(uses_link)
    });

    let mut changed_entries = 0;
    for (old, new) in before.iter().zip(&after) {
        let pairs = old.ports.iter().zip(&new.ports);
        changed_entries += pairs.filter(|(old, new)| old != new).count();
    }

    Recovery {
        seconds,
        changed_entries,
    }
}

/// A forwarding table, as a switch holds it.
struct Table {
    switch: String,
    /// Whether this is the leaf that loses its link.
    is_leaf: bool,
    /// The output port for each LID in turn.
    ports: Vec<usize>,
}

/// Reads all tables from the switches, and sorts them by their switches' names.
fn entries(lab: &Lab) -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();

    for line in lab.run("dump_fts -n -a").lines() {
        if let Some((_, switch)) = line.split_once(" guid ") {
            tables.push(Table {
                switch: switch.to_owned(),
                is_leaf: switch.contains(&format!("({LEAF})")),
                ports: Vec::new(),
            });
        } else if line.starts_with("0x") {
            let port = line.split_whitespace().nth(1).unwrap();
            tables.last_mut().unwrap().ports.push(port.parse().unwrap());
        }
    }

    assert!(tables.iter().any(|table| table.is_leaf));
    tables.sort_by(|first, second| first.switch.cmp(&second.switch));
    tables
}
