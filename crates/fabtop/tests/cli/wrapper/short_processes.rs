//! Jobs that are over quickly, and jobs of many processes that are.

use super::*;

/// The cells of the summary's row for the counter of `brief.c`.
fn hits(result: &Run) -> Vec<&str> {
    let row = result
        .err
        .lines()
        .find(|line| line.starts_with("test.hits"));
    row.expect(&result.err).split_whitespace().collect()
}

fn brief() -> Folder {
    let folder = Folder::new();
    folder.compile("cc -o brief $P/brief.c $FLAGS");
    folder
}

#[test]
fn thousands_of_short_processes_are_all_counted_and_cleared_away_as_they_end() {
    let folder = brief();
    let job = "for batch in 1 2 3; do ./brief 1000; \
               while [ -n \"$(ls dev/shm)\" ]; do sleep 0.05; done; done; ./brief 500";

    let result = folder.sh(&format!(
        "ulimit -n 64; {BINARY} record --root . --interval 100ms -o job -- sh -c '{job}'"
    ));

    assert_eq!(hits(&result), ["test.hits", "10500", "events", "3500"]);
    assert!(!result.err.contains("dev/shm"), "{}", result.err);
    assert_eq!(folder.tool("ls dev/shm"), "");

    let size = folder.tool("du --summarize --bytes job");
    let bytes: u64 = size.split('\t').next().unwrap().parse().unwrap();
    assert!(bytes < 3500 * 200, "{bytes}");
}

#[test]
fn a_summary_is_of_its_own_run_and_gives_the_jobs_duration() {
    let folder = brief();
    folder.sh(&format!("{} ./brief 5", record()));

    let result = folder.sh(&format!("{} sh -c 'sleep 0.6; ./brief 2'", record()));

    assert_eq!(hits(&result), ["test.hits", "6", "events", "2"]);

    let (_, heading) = result.err.split_once("summary of ").unwrap();
    let (duration, _) = heading.split_once(',').unwrap();
    let seconds = fabtop_model::time::parse_seconds(&duration.replace(' ', ""));
    assert!(seconds.unwrap() >= 0.6, "{duration}");
}

#[test]
fn a_rank_that_outlasts_a_failed_sampling_rank_leaves_no_segment() {
    let folder = brief();
    let script = format!(
        "export PMI_SIZE=2; {0} false; {0} ./brief 5; ls dev/shm",
        record()
    );

    assert_eq!(folder.sh(&script).out, "");
}
