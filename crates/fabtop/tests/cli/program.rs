//! What all commands share: the log, the end by a signal, and the engine under `record`.

use crate::recordings::duckdb;
use crate::support::*;
use fabtop_lab::{Daemon, Lab, net};
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

/// Runs fabtop with `-v`, and sends it a signal once it has printed `cue` on standard error.
fn interrupt(folder: &Folder, line: &str, cue: &str, signal: i32) -> Run {
    let mut command = folder.command(BINARY);
    command.arg("-v").args(line.split_whitespace());
    command.stdin(Stdio::piped());
    command.stdout(std::fs::File::create(folder.path("out")).unwrap());
    let mut fabtop = Daemon::start(command.stderr(Stdio::piped()));

    // Standard input stays open, so that a reader of it has to wait.
    let _stdin = fabtop.0.stdin.take();
    let mut stderr = BufReader::new(fabtop.0.stderr.take().unwrap());
    let mut err = String::new();
    while !err.contains(cue) {
        assert_ne!(stderr.read_line(&mut err).unwrap(), 0, "no cue in: {err}");
    }

    fabtop.signal(signal);
    stderr.read_to_string(&mut err).unwrap();

    Run {
        status: fabtop.0.wait().unwrap().code().unwrap_or(-1),
        out: folder.read("out"),
        err,
    }
}

fn node() -> Folder {
    let folder = Folder::new();
    folder.port("mlx5_0", 1, &[("counters/link_downed", "0")]);
    folder
}

#[test]
fn there_is_a_log_only_on_request_and_it_leaves_the_output_alone() {
    let line = "discover cases/tables/topology.txt --json";
    let silent = fabtop(line);

    for verbose in [
        fabtop(&format!("-v {line}")),
        fabtop(&format!("{line} -vv")),
    ] {
        assert!(verbose.err.contains("opened the input"), "{}", verbose.err);
        assert_eq!(verbose.out, silent.out);
    }
    assert_eq!(silent.err, "");
}

#[test]
fn a_signal_while_stored_readings_are_judged_gives_no_result() {
    for command in [
        "diagnose",
        "counters --interval 1s --node leaf01[1]",
        "record -o run",
    ] {
        let line = format!("{command} --sim healthy --duration 5d");

        let result = interrupt(&Folder::new(), &line, "reading begins", libc::SIGINT);

        result.refuses("interrupted");
        assert!(!result.out.contains("0 critical"), "{}", result.out);
    }
}

#[test]
fn a_signal_while_a_file_is_awaited_gives_no_result() {
    let result = interrupt(&Folder::new(), "diagnose -", "reading files", libc::SIGTERM);

    result.refuses("interrupted");
    assert_eq!(result.out, "");
}

#[test]
fn a_signal_is_the_clean_end_of_a_live_watch() {
    for command in ["counters", "record -o run"] {
        let line = format!("{command} --root . --interval 10ms");

        let result = interrupt(&node(), &line, "reading begins", libc::SIGTERM);

        assert_eq!(result.status, 0, "{}", result.err);
    }
}

/// The checks of the findings that a recording's events open.
fn opened(folder: &Folder, recording: &str) -> String {
    let query = format!(
        "select distinct split_part(finding, ':', 1) from '{recording}/events/*.parquet' \
         where kind = 'finding-opened' order by 1"
    );
    duckdb(folder, &query)
}

#[test]
fn record_stores_the_events_of_the_chosen_checks_and_judges_a_copy_again() {
    let folder = Folder::new();

    folder.fabtop("record --sim incast+bad-cable --only link-errors -o first");
    folder.fabtop("record first --only congestion-root -o second");

    assert_eq!(opened(&folder, "first"), "('link-errors',)");
    assert_eq!(opened(&folder, "second"), "('congestion-root',)");
}

#[test]
fn record_stores_events_around_a_job() {
    let folder = node();
    let counter = "sys/class/infiniband/mlx5_0/ports/1/counters/link_downed";
    folder.write("job.sh", format!("echo 9 > {counter}"));

    folder.fabtop("record --root . --only link-flapping -o job -- sh job.sh");

    assert_eq!(opened(&folder, "job"), "('link-flapping',)");
}

#[test]
fn a_recording_of_a_live_fabric_has_its_forwarding_tables() {
    let lab = Lab::up(&net::fat_tree(4, 2), "ftree", &[]);
    let recording = lab.path("run").display().to_string();

    on(
        &lab,
        &format!("record --fabric --duration 1s -o {recording}"),
    );

    let live = on(&lab, "routes --json").json();
    let recorded = fabtop(&format!("routes {recording} --json")).json();
    assert_eq!(recorded["pairs"], live["pairs"]);
    assert_ne!(recorded["pairs"], 0);
}
