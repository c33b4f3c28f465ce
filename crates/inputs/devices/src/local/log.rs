//! Logs of the devices and processes that were found or lost.

use fabtop_model::{Layout, Process, Subject};
use std::collections::{BTreeMap, BTreeSet};

/// What tells a process from every other on this node.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ProcessKey {
    pid: u32,
    started: u64,
}

/// Logs each device and process that only one of two layouts has.
pub fn changes(before: &Layout, after: &Layout) {
    device_changes(&devices(before), &devices(after));
    process_changes(&processes(before), &processes(after));
}

fn device_changes(before: &BTreeSet<&str>, after: &BTreeSet<&str>) {
    for device in before.difference(after) {
        tracing::info!(?device, "lost a device");
    }

    for device in after.difference(before) {
        tracing::info!(?device, "found a device");
    }
}

fn process_changes(
    before: &BTreeMap<ProcessKey, &Process>,
    after: &BTreeMap<ProcessKey, &Process>,
) {
    for (key, process) in before {
        if !after.contains_key(key) {
            tracing::info!(pid = key.pid, command = ?process.command, "lost a process");
        }
    }

    for (key, process) in after {
        if !before.contains_key(key) {
            tracing::info!(pid = key.pid, command = ?process.command, "found a process");
        }
    }
}

/// The names of the adapters, the router and the BlueField blocks.
fn devices(layout: &Layout) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();

    for node in layout.topology.nodes() {
        if let Some(local) = &node.local {
            names.insert(local.device.as_str());
        }
    }

    for owner in &layout.owners {
        if let Subject::Block { name, .. } = &owner.subject {
            names.insert(name.as_str());
        }
    }

    names
}

fn processes(layout: &Layout) -> BTreeMap<ProcessKey, &Process> {
    let mut processes = BTreeMap::new();

    for owner in &layout.owners {
        if let Subject::Process(process) = &owner.subject {
            let key = ProcessKey {
                pid: process.pid,
                started: process.started,
            };
            processes.insert(key, process.as_ref());
        }
    }

    processes
}
