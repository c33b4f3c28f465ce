use super::*;
use crate::testing::Run;

/// Each difference as one line, between a run of 10 seconds and a good one of 30.
fn lines(run: &Run, good: &Run) -> Vec<String> {
    let found = differences(&run.usage("n[1-9]", 10), &good.usage("n[1-9]", 30)).unwrap();

    let line = |it: &Difference| {
        let now = it.quantity.show(it.value);
        let then = it.quantity.show(it.baseline);
        let what = it.quantity.label();
        let rails = it.rails.join(" ");
        format!("{what} {} {rails}: {now}, was {then}", it.hosts)
    };
    found.iter().map(line).collect()
}

#[test]
fn like_runs_do_not_differ_whatever_their_hosts_and_lengths() {
    let mut run = Run::of("n[1-4]");
    let mut good = Run::of("n[5-8]");

    // In both, one host sends twice as much as the others.
    run.links[2].sent = 0.8;
    good.links[0].sent = 0.82;

    assert_eq!(lines(&run, &good), [""; 0]);
}

#[test]
fn each_quantity_is_told_by_host_and_rail() {
    let mut run = Run::of("n[1-4]");
    run.links[1].stall = 0.3;
    run.links[2].errors = 1;
    run.links[7].rate = "4xEDR";
    run.links[7].sent = 0.8;
    run.in_mpi = vec![0.5, 0.5, 0.1, 0.5];

    let mut good = Run::of("n[5-8]");
    good.in_mpi = vec![0.1; 4];

    let expected = [
        "link rate n4 mlx5_1: 100 Gb/s, was 200 Gb/s",
        "errors n2 mlx5_0: 3.60 k/h, was 0/h",
        "stall n1 mlx5_1: 30%, was 0%",
        "time in MPI n[1-2,4] : 50%, was 10%",
    ];
    assert_eq!(lines(&run, &good), expected);
}

#[test]
fn a_job_that_slowed_as_a_whole_is_one_line() {
    let mut run = Run::of("n[1-4]");
    for link in &mut run.links {
        link.sent = 0.28;
    }

    assert_eq!(
        lines(&run, &Run::of("n[1-4]")),
        ["sent n[1-4] mlx5_0 mlx5_1: 56.0 Gb/s, was 80.0 Gb/s"]
    );
}

#[test]
fn on_the_same_hosts_a_link_is_held_against_itself() {
    let mut good = Run::of("n[1-4]");
    good.links[0].sent = 0.8;

    assert_eq!(
        lines(&Run::of("n[1-4]"), &good),
        ["sent n1 mlx5_0: 80.0 Gb/s, was 160 Gb/s"]
    );
}

#[test]
fn a_good_run_without_figures_is_not_said_to_be_alike() {
    let run = Run::of("n[1-4]");

    let found = differences(&run.usage("n1", 10), &run.usage("n9", 10));

    assert_eq!(found, None);
}
