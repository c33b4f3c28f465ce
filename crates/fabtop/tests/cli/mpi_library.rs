//! The MPI library under real Open MPI jobs, in C and through Fortran's three bindings.

use crate::applications::{MPIRUN, mpi_program};
use crate::support::*;
use std::collections::BTreeMap;

const FORTRAN_BINDINGS: [&str; 3] = ["-DHEADER", "-DMODULE", "-DF08"];

/// The calls and bytes of each MPI function.
type Counts = BTreeMap<String, (u64, u64)>;

fn compile_fortran(folder: &Folder, binding: &str) {
    // mpif.h declares no interfaces, so its calls are bound to disagree in their types.
    folder.compile(&format!(
        "mpifort {binding} -o fortran $P/ranks.F90 -fallow-argument-mismatch -w"
    ));
}

/// Runs a job of two ranks, and returns what each of them counted.
fn counts_by_rank(folder: &Folder, job: &str) -> [Counts; 2] {
    folder.tool(&format!(
        "{MPIRUN} -x FABTOP_COUNTERS_KEEP=1 -x LD_PRELOAD=./libfabtop_mpi.so {job}"
    ));

    let pids = folder.sh("ls dev/shm | cut -d- -f2 | paste -sd,").out;
    let document = folder
        .fabtop(&format!("counters --json --pid {pids}"))
        .json();
    folder.fabtop("counters --remove-stale");

    let mut ranks = [Counts::new(), Counts::new()];
    for row in list(&document["counters"]) {
        let rank = row["process"]["rank"].as_u64().unwrap() as usize;
        let raw = row["raw"].as_u64().unwrap();

        let name: Vec<&str> = text(&row["name"]).split('.').collect();
        let counts = ranks[rank].entry(name[1].into()).or_default();
        match name[2] {
            "calls" => counts.0 = raw,
            "bytes" => counts.1 = raw,
            _ => assert!(raw > 0, "{row}"),
        }
    }
    ranks
}

fn counts(calls: &[(&str, u64, u64)]) -> Counts {
    let calls = calls.iter();
    calls
        .map(|&(name, calls, bytes)| (name.into(), (calls, bytes)))
        .collect()
}

#[test]
fn each_call_through_each_of_fortrans_bindings_is_counted_once() {
    let folder = mpi_program();
    let both = [
        ("allreduce", 10, 120),
        ("barrier", 1, 0),
        ("irecv", 10, 4000),
        ("isend", 10, 1000),
        ("sendrecv_replace", 1, 20),
        ("waitall", 10, 0),
    ];
    let sender = counts(&[&both[..], &[("send", 1, 100)]].concat());
    let receiver = counts(&[&both[..], &[("probe", 1, 0), ("recv", 1, 100)]].concat());

    for binding in FORTRAN_BINDINGS {
        compile_fortran(&folder, binding);

        let [first, second] = counts_by_rank(&folder, "./fortran 10 0 -1");

        assert_eq!(first, sender, "{binding}");
        assert_eq!(second, receiver, "{binding}");
    }
}

#[test]
fn the_rarer_waits_are_counted_under_the_true_rank() {
    let folder = mpi_program();
    folder.compile("mpicc -o waits $P/waits.c");

    let expected = counts(&[
        ("alltoallw", 1, 8),
        ("exscan", 1, 4),
        ("isend", 1, 12),
        ("mprobe", 1, 0),
        ("mrecv", 1, 12),
        ("neighbor_allgather", 1, 4),
        ("neighbor_allgatherv", 1, 4),
        ("neighbor_alltoall", 1, 8),
        ("neighbor_alltoallv", 1, 8),
        ("neighbor_alltoallw", 1, 8),
        ("reduce_scatter", 1, 8),
        ("waitsome", 1, 0),
        ("win_complete", 1, 0),
        ("win_fence", 1, 0),
        ("win_start", 1, 0),
        ("win_wait", 1, 0),
    ]);

    assert_eq!(
        counts_by_rank(&folder, "./waits"),
        [expected.clone(), expected]
    );
}

#[test]
fn a_slowed_rank_of_a_fortran_job_is_named_and_an_even_job_names_none() {
    let folder = mpi_program();
    folder.port("mlx5_0", 1, &[("counters/symbol_error", "0")]);
    compile_fortran(&folder, "-DF08");

    let diagnosis = |recording: &str, slow_rank: i32| {
        folder.tool(&format!(
            "{MPIRUN} --mca mpi_yield_when_idle 1 {BINARY} record --root . -o {recording} \
             --interval 200ms -- env LD_PRELOAD=./libfabtop_mpi.so ./fortran 25 30000 {slow_rank}"
        ));
        folder.fabtop(&format!("diagnose {recording} --only slow-rank --json"))
    };

    let slowed = diagnosis("slowed", 1);
    let findings = slowed.warnings();
    assert_eq!(findings.len(), 1, "{}", slowed.out);
    assert_eq!(findings[0]["evidence"]["rank"], 1);

    let even = diagnosis("even", -1);
    assert_eq!(even.status, 0, "{}{}", even.out, even.err);
}
