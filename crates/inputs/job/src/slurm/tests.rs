//! The lines are as Slurm 22.05 prints them with slurmdbd, but for the shorter times.

use super::*;
use fabtop_model::time::SECOND;

const ANY_TIME: Span = Span {
    start: Nanos::MIN,
    end: Nanos::MAX,
};

const REQUEUED: &str = "10|10|REQUEUED|495|520|node[01-02]|ann|solve
10|10|COMPLETED|527|600|node03|ann|solve";

const ARRAY: &str = "14|9_1|COMPLETED|495|499|node01|ann|scan
9|9_2|COMPLETED|495|499|node02|ann|scan";

const HETEROGENEOUS: &str = "12|12+0|COMPLETED|522|528|node01|ann|coupled
13|12+1|COMPLETED|522|530|node02|ann|coupled";

fn find(id: &str, lines: &str) -> Result<Option<Job>, SlurmError> {
    choose_run(id, &records::parse(lines), ANY_TIME)
}

fn hosts(id: &str, lines: &str) -> String {
    hostlist::compress(find(id, lines).unwrap().unwrap().hosts)
}

#[test]
fn of_several_runs_the_last_counts_unless_a_time_chooses_another() {
    let early = Span {
        start: Nanos::MIN,
        end: 510 * SECOND,
    };

    let last = find("10", REQUEUED).unwrap().unwrap();
    let first = choose_run("10", &records::parse(REQUEUED), early);

    assert_eq!(last.start, 527 * SECOND);
    assert_eq!(last.other_starts, [495 * SECOND]);
    assert_eq!(hostlist::compress(last.hosts), "node03");
    assert_eq!(first.unwrap().unwrap().end, Some(521 * SECOND));
}

#[test]
fn a_requeued_job_that_waits_is_judged_by_its_last_run() {
    let lines = format!("{REQUEUED}\n10|10|PENDING|900|NONE||ann|solve");

    assert_eq!(hosts("10", &lines), "node03");
}

#[test]
fn a_task_of_an_array_goes_by_either_id_and_the_whole_array_is_refused() {
    let error = find("9", ARRAY).unwrap_err().to_string();

    assert_eq!(hosts("9_1", ARRAY), "node01");
    assert_eq!(hosts("14", ARRAY), "node01");
    assert!(error.ends_with("such as 9_2"), "{error}");
}

#[test]
fn an_old_array_does_not_hide_a_job_that_reuses_its_id() {
    let lines = format!("{ARRAY}\n9|9|COMPLETED|9000|9100|node07|bob|new");

    assert_eq!(hosts("9", &lines), "node07");
}

#[test]
fn a_heterogeneous_job_has_all_its_components_unless_one_is_named() {
    let whole = find("12", HETEROGENEOUS).unwrap().unwrap();

    assert_eq!(Vec::from_iter(&whole.numbers), ["12", "13"]);
    assert_eq!(whole.end, Some(531 * SECOND));
    assert!(whole.other_starts.is_empty());
    assert_eq!(hosts("12", HETEROGENEOUS), "node[01-02]");
    assert_eq!(hosts("12+1", HETEROGENEOUS), "node02");
}

#[test]
fn a_job_that_never_ran_is_told_from_one_that_is_unknown() {
    let cancelled = "11|11|CANCELLED by 0|None|520|None assigned|ann|wrap";

    let never_ran = find("11", cancelled);

    assert!(matches!(never_ran, Err(SlurmError::NotStarted(_))));
    assert!(matches!(find("1", cancelled), Ok(None)));
}

#[test]
fn only_the_id_of_one_job_or_step_is_passed_to_slurm() {
    assert_eq!(split_id("12_3.0").unwrap(), ("12_3", Some("0")));
    assert_eq!(split_id("12+1").unwrap(), ("12+1", None));

    for id in ["", "1,2", "12_[1-3]", "12.", "solve", "1_2_3", "-1"] {
        assert!(split_id(id).is_err(), "{id}");
    }
}
