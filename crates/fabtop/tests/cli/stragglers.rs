//! `slow-rank`, on real jobs of Open MPI and on the simulator.

use crate::applications::{MPIRUN, mpi_program};
use crate::service::Agent;
use crate::support::*;
use fabtop_lab::{Daemon, eventually};
use serde_json::json;

const PRELOAD: &str = "env LD_PRELOAD=./libfabtop_mpi.so";

/// The number of a rank that no job has.
const NOBODY: i32 = -1;

fn program() -> Folder {
    let folder = mpi_program();
    folder.compile("mpicc -o straggler $P/straggler.c");
    folder
}

/// The launcher's command line, for ranks that leave the processor to others while they wait.
fn launcher(ranks: u32) -> String {
    let launcher = MPIRUN.trim_end_matches("-n 2");
    format!("{launcher} --mca mpi_yield_when_idle 1 -n {ranks}")
}

/// Records a job of 25 steps in the folder `job`.
fn record(folder: &Folder, ranks: u32, slow: i32, interval: &str) -> Run {
    record_with(folder, ranks, &format!("25 {slow}"), interval)
}

/// The same for a job that is given these arguments.
fn record_with(folder: &Folder, ranks: u32, arguments: &str, interval: &str) -> Run {
    let result = folder.sh(&format!(
        "{} {BINARY} record --root . -o job --interval {interval} -- \
         {PRELOAD} ./straggler {arguments}",
        launcher(ranks)
    ));

    assert_eq!(result.status, 0, "{}", result.err);
    result
}

#[test]
fn a_slowed_rank_is_named_with_its_adapter_by_the_summary_and_by_diagnose() {
    let folder = program();
    folder.port("mlx5_0", 1, &[("counters/symbol_error", "0")]);

    record(&folder, 4, 2, "200ms")
        .says("slow-rank")
        .says("rank 2 ");

    let result = folder.fabtop("diagnose job --only slow-rank --json");
    let findings = result.warnings();
    assert_eq!(findings.len(), 1, "{}", result.out);

    let evidence = &findings[0]["evidence"];
    assert_eq!(evidence["ranks"], json!([2]));
    assert_eq!(evidence["adapter"], "mlx5_0");
    assert_eq!(evidence["cause"], "unknown");
    assert!(evidence["lost_seconds"].as_f64().unwrap() > 1.0);
}

#[test]
fn a_slowed_rank_in_a_ring_of_blocking_messages_is_named() {
    let folder = program();

    record_with(&folder, 4, "40 2 ring", "200ms");

    let result = folder.fabtop("diagnose job --json");
    assert_eq!(result.checks(), ["slow-rank"], "{}", result.err);
    assert_eq!(result.warnings()[0]["evidence"]["ranks"], json!([2]));
}

#[test]
fn a_job_that_ends_before_its_second_reading_is_judged_without_any_port() {
    let folder = program();

    record(&folder, 2, 1, "1h");

    let result = folder.fabtop("diagnose job --json");
    assert_eq!(result.status, 1, "{}{}", result.out, result.err);
    assert_eq!(result.warnings()[0]["evidence"]["rank"], 1);
}

#[test]
fn an_even_job_names_nobody_and_a_lone_rank_gets_no_verdict() {
    let folder = program();

    let summary = record(&folder, 4, NOBODY, "200ms").err;

    let result = folder.fabtop("diagnose job --json");
    assert!(!summary.contains("slow-rank"), "{summary}");
    assert_eq!(result.status, 0, "{}{}", result.out, result.err);
    assert_eq!(result.json()["judged"], json!(["slow-rank"]));

    let host = folder.tool("uname -n");
    let of_host = folder.fabtop(&format!("diagnose job --nodes {}", host.trim()));
    assert_eq!(of_host.status, 0, "{}", of_host.err);
    of_host.says("No rank lagged behind the others.");

    let of_other_host = folder.fabtop("diagnose job --nodes elsewhere");
    of_other_host.refuses("elsewhere");
    assert!(!of_other_host.out.contains("No rank lagged"));

    folder.tool("rm -r job");
    record(&folder, 1, NOBODY, "200ms");
    folder.fabtop("diagnose job").refuses("no two ranks");
}

#[test]
fn serve_names_the_straggler_of_a_running_job() {
    let folder = program();
    folder.port("mlx5_0", 1, &[("counters/symbol_error", "0")]);
    let agent = Agent::start(&mut folder.command(BINARY), "--root . --interval 200ms");

    let line = format!("exec {} {PRELOAD} ./straggler 1200 1", launcher(2));
    let job = Daemon::start(folder.command("sh").args(["-c", &line]));

    eventually("the finding", || {
        agent.get("api/v1/findings").contains("waiting for rank 1")
    });
    job.stop();
    agent.stop();
}

#[test]
fn the_ranks_of_another_job_on_the_node_are_not_recorded() {
    let folder = program();
    let agent = Agent::start(&mut folder.command(BINARY), "--root . --interval 200ms");

    let program = format!("{PRELOAD} SLURM_JOB_ID=8 ./straggler 1200 1");
    let line = format!("exec {} {program}", launcher(2));
    let other = Daemon::start(folder.command("sh").args(["-c", &line]));
    eventually("the other job's ranks", || {
        agent.get("metrics").contains(r#"job_id="8""#)
    });

    let summary = |job: u32| {
        let line = format!("SLURM_JOB_ID={job} {BINARY} record --root . -o job{job} -- true");
        folder.sh(&line).err
    };
    assert!(summary(7).contains("No device or instrumented process"));
    assert!(summary(8).contains("mpi."));

    other.stop();
    agent.stop();
}

#[test]
fn a_simulated_straggler_stands_in_for_its_slow_rail() {
    let result = fabtop("diagnose --sim straggler --nodes gpu[001-016] --json");

    assert_eq!(result.checks(), ["slow-rank"]);
    assert!(text(&result.warnings()[0]["evidence"]["adapter"]).starts_with("mlx5_"));
}
