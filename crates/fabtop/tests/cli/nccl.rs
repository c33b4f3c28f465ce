//! A job's NCCL log and the logs of NCCL Inspector, as files that people give.

use crate::support::*;
use serde_json::json;
use std::fs;

/// A folder with a topology, and a log in which three hosts time out on `gpu05`.
fn failed_job() -> Folder {
    let folder = Folder::new();

    for name in ["topology.txt", "nccl.log"] {
        let text = fs::read(fixture("cases/files/nccl").join(name)).unwrap();
        folder.write(name, text);
    }
    folder
}

#[track_caller]
fn assert_names_the_cable(result: &Run) {
    let warnings = result.warnings();

    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_eq!(warnings[0]["check"], "rdma-errors");
    assert!(text(&warnings[0]["location"]).starts_with("leaf1[5] <-> gpu05 mlx5_1"));
    assert_eq!(result.status, 1);
}

#[test]
fn the_common_peers_cable_is_named_however_the_log_comes() {
    let folder = failed_job();
    folder.sh("mkdir ranks && split -l 1 nccl.log ranks/ && \
               (echo step,loss; sed 's/^/ 3: [rank3]:/' nccl.log; echo 'srun: error: gpu02: task 1: Killed') \
               | gzip > job.gz");

    for log in ["nccl.log", "ranks", "job.gz", "nccl.log --nodes gpu02"] {
        assert_names_the_cable(&folder.fabtop(&format!("diagnose topology.txt {log} --json")));
    }

    let alone = folder.fabtop("diagnose nccl.log --json");
    assert_eq!(alone.warnings()[0]["location"], "gpu05 mlx5_1");
    assert_eq!(
        folder
            .fabtop("diagnose topology.txt nccl.log --nodes gpu07")
            .status,
        0
    );
}

#[test]
fn a_log_is_judged_beside_a_recording() {
    let folder = failed_job();
    let log = folder.read("nccl.log").replace("gpu0", "node00");
    folder.write("nccl.log", log);

    folder.fabtop("sim healthy -o dumps");
    folder.fabtop("record dumps -o recording");

    let warnings = folder
        .fabtop("diagnose recording nccl.log --json")
        .warnings();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert!(text(&warnings[0]["location"]).contains("<-> node005"));
}

#[test]
fn a_log_that_shows_no_fault_or_is_cut_short_clears_nothing() {
    let folder = failed_job();
    folder.write("quiet.log", "NCCL version 2.21.5+cuda12.4\nstep 1\n");
    folder.sh("(cat quiet.log; seq 99999; cat nccl.log) | gzip | head -c 99999 > cut.gz");

    for input in ["quiet.log", "topology.txt cut.gz"] {
        let result = folder.fabtop(&format!("diagnose {input}"));
        assert_eq!(result.status, 2, "{input}");
    }
    folder
        .fabtop("diagnose topology.txt quiet.log")
        .says("says nothing of their speed");
}

#[test]
fn inspectors_folder_names_the_straggler_and_none_in_an_even_job() {
    let folder = Folder::new();

    for (name, lag) in [("slow", 9000), ("even", 0)] {
        for rank in 0..4 {
            let mut lines = String::new();
            for sequence in 0..20 {
                let waited = if rank == 2 { 0 } else { lag };
                let time = 3000 + waited + (sequence + rank) % 4 * 50;
                let line = json!({
                    "header": {"id": "0xab", "rank": rank, "n_ranks": 4, "nnodes": 4},
                    "metadata": {"hostname": format!("gpu0{rank}"), "pid": 41},
                    "coll_perf": {"coll": "AllReduce", "coll_sn": sequence, "coll_exec_time_us": time},
                });
                lines += &format!("{line}\n");
            }
            folder.write(&format!("{name}/gpu0{rank}-pid41.log"), lines);
        }
    }

    let warnings = folder.fabtop("diagnose slow --json").warnings();
    assert_eq!(warnings.len(), 1);
    assert_eq!(warnings[0]["location"], "rank 2 on gpu02");

    assert_eq!(folder.fabtop("diagnose even").status, 0);
    assert_eq!(folder.fabtop("diagnose slow/gpu02-pid41.log").status, 2);
}
