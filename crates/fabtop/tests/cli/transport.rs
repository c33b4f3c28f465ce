//! `rdma-errors` on real loss over Soft-RoCE.

use crate::support::*;
use fabtop_lab::{RdmaLab, RdmaRun};

/// Writes from `rxe0` to `rxe1`, and returns when packets flow. `rxe2` stays idle.
const START_TRAFFIC: &str = "
    received() { cat /sys/class/infiniband/rxe1/ports/1/hw_counters/rcvd_pkts; }
    before=$(received)
    options=\"-x 1 -p $PORT -s 4096 -t 16 -n 5000000\"
    ib_write_bw -d rxe1 $options >&2 &
    server=$!
    await_port $PORT
    ib_write_bw -d rxe0 $options 127.0.0.1 >&2 &
    client=$!
    trap 'kill -9 $server $client; wait' EXIT
    until (( $(received) > before + 100 )); do sleep 0.2; done";

/// Total loss would keep the connection from forming, so the loss begins once it has.
fn watch(lab: &mut RdmaLab, name: &str, port: u16, loss_percent: u32) {
    lab.mend(1).step(
        name,
        &format!(
            "PORT={port} {START_TRAFFIC}
            tc -n switch qdisc replace dev swp1 root netem loss {loss_percent}%
            fabtop diagnose --local --duration 8s --json"
        ),
    );
}

fn report(run: &RdmaRun, name: &str) -> Run {
    let step = run.step(name);

    Run {
        status: step.status,
        out: step.stdout,
        err: step.stderr,
    }
}

#[track_caller]
fn assert_names(report: &Run, kind: &str, device: &str) {
    assert_eq!(report.checks(), [format!("rdma-errors {kind}")]);
    assert!(text(&report.warnings()[0]["location"]).ends_with(device));
    assert_eq!(report.status, 1);
}

#[test]
fn loss_and_a_dead_path_are_named_and_a_clean_link_is_fine() {
    let mut lab = RdmaLab::new(3);
    lab.program(BINARY);
    watch(&mut lab, "clean", 18515, 0);
    watch(&mut lab, "loss", 18516, 5);
    watch(&mut lab, "dead", 18517, 100);
    let run = lab.run();

    let clean = report(&run, "clean");
    assert_eq!(clean.status, 0, "{}", clean.out);
    assert!(list(&clean.json()["judged"]).contains(&"rdma-errors".into()));

    assert_names(&report(&run, "loss"), "loss", "rxe1");

    // Nothing reaches the receiver, so only the sender can tell.
    assert_names(&report(&run, "dead"), "dead-path", "rxe0");
}
