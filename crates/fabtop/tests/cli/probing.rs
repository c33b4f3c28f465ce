//! `fabtop probe` with real traffic over Soft-RoCE, alone and under Open MPI.

use crate::support::*;
use fabtop_lab::{RdmaLab, RdmaRun};
use serde_json::Value;
use std::collections::BTreeSet;

/// A rate in kbit/s that holds on a busy machine.
const RATE: u32 = 4000;

const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n";

/// Starts a long probe, and returns when its traffic flows.
const START_LONG_PROBE: &str = "
    set -m
    fabtop probe --local --json --duration 3s -o $FOLDER &
    until rdma resource show qp | grep -q 'RC.*RTS'; do sleep 0.2; done";

fn lab(devices: usize) -> RdmaLab {
    let mut lab = RdmaLab::new(devices);
    lab.program(BINARY).limit_all_rates(RATE);
    lab
}

/// What a step of the lab did.
pub fn step(run: &RdmaRun, name: &str) -> Run {
    let step = run.step(name);

    Run {
        status: step.status,
        out: step.stdout,
        err: step.stderr,
    }
}

/// The devices whose data arrived.
fn senders(run: &Run) -> BTreeSet<String> {
    let report = run.json();
    let pairs = report["pairs"].as_array().unwrap().iter();
    let measured = pairs.filter(|pair| pair["bandwidth_gbps"].is_number());

    measured
        .map(|pair| pair["from"]["device"].as_str().unwrap().to_owned())
        .collect()
}

fn assert_is_fine(run: &Run, devices: usize) {
    assert_eq!(run.warnings(), [] as [Value; 0]);
    assert_eq!(run.status, 0, "{}", run.err);
    assert_eq!(senders(run).len(), devices);
}

/// Every warning must be about this device.
fn assert_names(run: &Run, device: &str) {
    assert_eq!(run.status, 1, "{}", run.err);

    for warning in run.warnings() {
        let location = warning["location"].as_str().unwrap();
        assert!(location.contains(device), "{warning}");
    }
}

fn assert_is_one_line(run: &Run, words: &str) {
    assert_eq!(run.status, 2, "{}", run.err);
    assert_eq!(run.out, "");
    assert_eq!(run.err.lines().count(), 1, "{}", run.err);
    assert!(run.err.contains(words), "{}", run.err);
}

#[test]
fn a_hosts_slow_or_cut_link_is_named_and_an_even_fabric_is_fine() {
    let mut lab = lab(4);
    lab.step("even", "fabtop probe --local --json -o even");
    lab.limit_rate(2, RATE / 4)
        .step("slow", "fabtop probe --local --json -o slow")
        .step("stored", "fabtop diagnose slow --json --only slow-path")
        .limit_all_rates(RATE / 4)
        .step("worse", "fabtop probe --local --json --baseline even")
        .limit_all_rates(RATE);
    lab.lose(1, 100)
        .step("dead", "fabtop probe --local --json")
        .limit_all_rates(RATE);
    lab.step(
        "cut",
        &format!("FOLDER=cut {START_LONG_PROBE}\nip -n switch link set swp0 down; wait $!"),
    );
    lab.step("down", "fabtop probe --local --json").step(
        "one-of-two",
        "fabtop probe --local --device rxe0,rxe1 --json",
    );
    let run = lab.run();

    let even = step(&run, "even");
    assert_is_fine(&even, 4);
    assert!(even.err.starts_with("fabtop: loading 4 ports at full rate"));

    let slow = step(&run, "slow");
    let stored = step(&run, "stored");
    for report in [&slow, &stored] {
        assert_names(report, "rxe2");
        assert_eq!(report.checks(), ["slow-path bandwidth"]);
    }
    assert_eq!(stored.json()["pairs"], slow.json()["pairs"]);
    assert_eq!(step(&run, "worse").status, 1);

    assert_names(&step(&run, "dead"), "rxe1");
    assert_names(&step(&run, "cut"), "rxe0");
    assert_names(&step(&run, "one-of-two"), "rxe0");

    let down = step(&run, "down");
    assert_names(&down, "rxe0");
    assert_eq!(senders(&down).len(), 3);
    down.says("rxe0 (the link is not active)");
}

#[test]
fn ranks_meet_and_measure_and_none_hangs_or_leaves_anything_behind() {
    let rank = |number| format!("PMI_SIZE=2 PMI_RANK={number} fabtop probe --timeout 25s");
    let mut lab = lab(2);

    lab.step("two", &format!("{MPIRUN} 2 fabtop probe -o two --json"))
        .step("stored", "fabtop diagnose two --json --only slow-path")
        .step("spare", &format!("{MPIRUN} 3 fabtop probe -o two"))
        .step("absent", &format!("{} -o absent --json", rank(0)));
    lab.step(
        "interrupted",
        &format!("FOLDER=kept {START_LONG_PROBE}\nsleep 8; kill -INT $!; wait $!"),
    )
    .step("resources", "rdma resource show qp; rdma resource show mr")
    .step("kept", "fabtop diagnose kept --json --only slow-path");
    lab.step(
        "memlock",
        "ulimit -l 64; setpriv --reuid 65534 fabtop probe --local",
    )
    .step("lone", "fabtop probe --local --device rxe0");
    let run = lab.run();

    let two = step(&run, "two");
    let stored = step(&run, "stored");
    let spare = step(&run, "spare");
    assert_is_fine(&two, 2);
    assert_is_fine(&stored, 2);
    assert_eq!(spare.status, 0, "{}", spare.err);
    assert!(!run.folder().join("two/.probe").exists());

    let absent = step(&run, "absent");
    assert_eq!(absent.status, 1, "{}", absent.err);
    assert_eq!(absent.checks(), ["slow-path absent"]);
    assert_eq!(senders(&absent).len(), 2);

    let interrupted = step(&run, "interrupted");
    let kept = step(&run, "kept");
    let resources = step(&run, "resources");
    assert_eq!(interrupted.status, 2);
    assert!(interrupted.err.contains("interrupted"));
    assert!(!interrupted.out.contains("unreachable"));
    assert_eq!(kept.json()["pairs"], interrupted.json()["pairs"]);
    let is_the_kernels = |line: &str| line.contains("[ib_core]");
    assert!(resources.out.lines().all(is_the_kernels));

    let memlock = step(&run, "memlock");
    let lone = step(&run, "lone");
    assert_is_one_line(&memlock, "ulimit -l");
    assert_eq!(lone.status, 2);
    assert!(lone.err.contains("nothing was measured"));
}

#[test]
fn every_kind_of_traffic_is_measured_and_a_delay_is_named() {
    let kinds = [
        ("read", "--operation read"),
        ("send", "--operation send --both-ways"),
        ("sweep", "--sweep --duration 300ms"),
    ];

    let mut lab = lab(3);
    for (name, flags) in kinds {
        let command = format!("fabtop probe --local --json --device rxe0,rxe1 {flags}");
        lab.step(name, &command);
    }
    lab.step(
        "all-pairs",
        "setpriv --reuid 65534 fabtop probe --local --json --all-pairs",
    );
    lab.set_up("tc -n switch qdisc replace dev swp1 root netem delay 100ms rate 4mbit")
        .step("late", "fabtop probe --local --json");
    let run = lab.run();

    for (name, _) in kinds {
        assert_is_fine(&step(&run, name), 2);
    }
    assert_is_fine(&step(&run, "all-pairs"), 3);
    assert_names(&step(&run, "late"), "rxe1");
}

#[test]
fn a_host_without_a_device_or_the_library_gets_one_line() {
    let folder = Folder::new();
    folder.write("libibverbs.so.1", "");

    let no_device = fabtop("probe --local --device none-such");
    let no_library = folder.sh(&format!("LD_LIBRARY_PATH=$PWD {BINARY} probe --local"));

    assert_is_one_line(&no_device, "no RDMA device");
    assert_is_one_line(&no_library, "install rdma-core");
}

#[test]
fn a_launch_that_cannot_work_is_refused() {
    let folder = Folder::new();
    let second_rank = |flags| folder.sh(&format!("PMI_SIZE=2 PMI_RANK=1 {BINARY} probe {flags}"));

    assert_is_one_line(&folder.fabtop("probe -o out"), "add --local");
    assert_is_one_line(&second_rank(""), "add -o DIR");
    assert_is_one_line(&second_rank("-o out --timeout 1s"), "rank 0 did not come");
}
