//! Recording around a command, alone and as the ranks of a job.

use crate::applications::{MPIRUN, mpi_program};
use crate::recordings::{duckdb, node, tofu_row};
use crate::support::*;
use fabtop_lab::{Daemon, eventually};
use serde_json::{Value, json};
use std::process::{Child, Stdio};

#[test]
fn a_wrapped_command_keeps_its_output_and_its_last_counts_are_stored() {
    let folder = node();
    folder.compile("cc prefix/share/fabtop/solver.c $FLAGS");

    let result = folder.fabtop("record --root . -o short -- ./a.out");

    result.says("solver.balance").says("-8000").says("mlx5_0");
    assert_eq!(result.out, "1000 iterations\n");
    assert_eq!(result.status, 0);

    let query = "select raw from 'short/values/*.parquet' \
                 where name = 'solver.iterations' order by time desc limit 1";
    assert_eq!(duckdb(&folder, query), "('1000',)");
    assert_eq!(folder.tool("ls dev/shm"), "");
}

#[test]
fn a_wrapped_command_keeps_its_status_whatever_becomes_of_the_recording() {
    let folder = node();
    let status = |line: &str| folder.fabtop(&format!("record --root . {line}")).status;

    assert_eq!(status("-o short -- false"), 1);
    assert_eq!(status("-o /dev/null/x -- false"), 1);
    assert_eq!(status("-o absent -- ./nothing"), 127);
}

#[test]
fn a_wrapped_command_gets_the_signals() {
    let folder = node();
    let script = "trap 'exit 9' TERM; touch ready; while sleep 0.1; do :; done";
    let mut command = folder.command(BINARY);
    command.args(["record", "-o", "signalled", "--", "sh", "-c", script]);

    let wrapper = Daemon::start(command.stderr(Stdio::null()));
    eventually("the command", || folder.path("ready").exists());

    assert_eq!(wrapper.stop().code(), Some(9));
}

#[test]
fn two_ranks_share_one_sampler_and_one_summary() {
    let folder = mpi_program();
    folder.port("mlx5_0", 1, &[("counters/port_xmit_data", "1")]);
    let (launcher, arguments) = MPIRUN.split_once(' ').unwrap();
    let line = format!(
        "{arguments} {BINARY} record --root . -o job -- env LD_PRELOAD=./libfabtop_mpi.so ./ranks"
    );

    let result = run(folder.command(launcher).env("PJM_JOBID", "4711"), &line);

    assert_eq!(result.status, 0, "{}", result.err);
    assert_eq!(result.err.matches("fabtop summary").count(), 1);

    let mut lines = result.err.lines();
    let calls = lines.find(|line| line.starts_with("mpi.allreduce.calls"));
    let calls: Vec<&str> = calls.expect(&result.err).split_whitespace().collect();
    assert_eq!(calls, ["mpi.allreduce.calls", "20", "events", "2"]);

    // Nothing is left beside the folders but the one manifest.
    let listing = folder.tool("ls -A job");
    let names: Vec<&str> = listing.lines().filter(|name| name.contains('.')).collect();
    assert_eq!(names.len(), 1, "{names:?}");
    assert!(folder.read(&format!("job/{}", names[0])).contains("4711"));
}

fn start_tofu_rank(folder: &Folder, node: &str) -> Child {
    let line = format!("record --root {node} --interval 300ms -o job -- sleep 2");

    let mut command = folder.command(BINARY);
    command.args(line.split(' '));
    command.env("LD_PRELOAD", "./tofu.so");
    command.env("TOFU_RATES", "1");
    command.env("PMI_SIZE", "3");
    command.stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn tofu_nodes_merge_into_one_timeline_and_one_summary() {
    let folder = Folder::new();
    tofu_row(&folder);

    let mut said = String::new();
    for rank in ["n1", "n2", "n3"].map(|node| start_tofu_rank(&folder, node)) {
        said += &Run::from(rank.wait_with_output().unwrap()).err;
    }

    assert_eq!(said.matches("fabtop summary").count(), 1, "{said}");
    assert!(said.contains("TofuD axis X"), "{said}");
    assert!(said.contains("VC1"), "{said}");

    let diagnosis = folder.fabtop("diagnose job --json");
    let is_collision = |finding: &Value| finding["evidence"]["kind"] == "collision";
    let root = diagnosis.warnings().into_iter().find(is_collision).unwrap();

    let busy_port = json!({"node": "tofu:1.0.0.0.0.0", "port": 6});
    assert_eq!(root["ports"], json!([busy_port]));
    assert_eq!(root["evidence"]["provisional"], true);
    assert_eq!(root["hosts"], json!(["n1"]));
    diagnosis.says("beyond n3 tofu[Z+]");
}
