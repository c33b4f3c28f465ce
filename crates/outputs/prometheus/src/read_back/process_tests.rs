//! Processes on their way through Prometheus.

use super::agent::Agent;
use super::tests::{round_trip, store};
use crate::fixtures::{LEAF_PORT, one_link, port_reading, reading};
use fabtop_model::catalogue::mpi;
use fabtop_model::{
    Collector, Counter, Frame, Layout, Process, SeriesKind, Subject, Topology, Unit, time,
};
use std::sync::Arc;

fn rank(job: &str, rank: u32, started: u64) -> Subject {
    Subject::Process(Box::new(Process {
        host: "gpu01.site".into(),
        pid: 100 + rank,
        started,
        command: "a\"b\\c{d}, e=\"ü".into(),
        job: Some(job.into()),
        rank: Some(rank),
    }))
}

/// A reading in which each counter of these calls has the same raw value.
fn in_mpi(ranks: &[Subject], calls: &[&str], raw: u64) -> Frame {
    let counters = calls.iter().flat_map(|call| mpi::counters(call));
    let values: Vec<_> = counters.map(|counter| (counter, raw)).collect();

    reading(Topology::default(), ranks, &values)
}

fn subjects(frame: &Frame) -> Vec<Subject> {
    let owners = frame.layout.owners.iter();
    owners.map(|owner| owner.subject.clone()).collect()
}

#[test]
fn a_rank_comes_back_with_its_job_its_time_and_each_kind_of_counter() {
    let of = |name: &str, unit, scale, kind| Counter {
        unit,
        scale,
        kind,
        ..Counter::plain(name)
    };
    let mut values = vec![
        (of("a\"}", Unit::Packets, 1.0, SeriesKind::Count), 4),
        (
            of("balance", Unit::Bytes, 1.0, SeriesKind::IntegerGauge),
            (-8i64).cast_unsigned(),
        ),
        (of("lag", Unit::Seconds, 1e-9, SeriesKind::IntegerGauge), 25),
    ];
    for counter in mpi::counters("allreduce") {
        values.push((counter, 3_600_123_456_789));
    }
    let ranks = [rank("7", 0, 55), rank("7", 1, 56)];

    let [frame] = round_trip([reading(Topology::default(), &ranks, &values)]);

    assert_eq!(subjects(&frame), ranks);
    assert_eq!(frame.times, [10 * time::SECOND; 2]);

    let owner = &frame.layout.owners[1];
    assert_eq!(owner.set.counters.len(), values.len());
    for (counter, raw) in values {
        let position = owner.set.position(&counter.name).unwrap();
        assert_eq!(owner.set.counters[position], counter);
        assert_eq!(frame.get(owner.first + position), Some(raw));
    }
}

#[test]
fn a_process_is_there_from_its_start_to_its_end_and_a_pid_may_be_used_again() {
    let first = [rank("7", 0, 55)];
    let next_step = [rank("7", 0, 99)];
    let next_job = [rank("8", 0, 150)];

    let frames = round_trip([
        in_mpi(&[], &["barrier"], 0),
        in_mpi(&first, &["barrier"], 5),
        in_mpi(&next_step, &["barrier"], 9),
        in_mpi(&next_job, &["barrier"], 2),
        in_mpi(&[], &["barrier"], 0),
    ]);

    let expected: [&[Subject]; 5] = [&[], &first, &next_step, &next_job, &[]];
    assert_eq!(frames.each_ref().map(subjects), expected);
    assert_eq!(frames[2].values, [9; 3]);
}

#[test]
fn a_counter_is_there_once_it_is_made_and_a_missed_reading_ends_no_process() {
    let ranks = [rank("7", 0, 55)];
    let mut missed = in_mpi(&ranks, &["wait"], 0);
    missed.present.fill(false);

    let [early, missed, late] = round_trip([
        in_mpi(&ranks, &["wait"], 1),
        missed,
        in_mpi(&ranks, &["wait", "barrier"], 2),
    ]);

    assert_eq!(early.values, [1; 3]);
    assert_eq!(missed.present, [false; 3]);
    assert_eq!(late.values, [2; 6]);
}

#[test]
fn processes_that_come_leave_the_ports_and_their_topology_alone() {
    let alone = port_reading(&[("PortXmitWait", 7)]);
    let set = alone.layout.owners[0].set.clone();
    let of_rank = in_mpi(&[rank("7", 0, 55)], &["wait"], 0).layout.owners[0].clone();
    let owners = [
        (of_rank.subject, of_rank.set),
        (Subject::Port(LEAF_PORT), set),
    ];
    let mut both = Frame::empty(Layout::new(one_link("3").into(), owners), 0);
    both.values = vec![1, 1, 1, 8];
    both.present.fill(true);

    let [before, after] = round_trip([alone, both]);

    assert_eq!(before.values, [7]);
    assert_eq!(after.values, [8, 1, 1, 1]);
    assert!(Arc::ptr_eq(&before.layout.topology, &after.layout.topology));
}

#[test]
fn a_database_may_keep_nothing_but_the_counters_of_applications() {
    let ranks = [rank("7", 0, 0)];
    let mut stored = store([in_mpi(&ranks, &["wait"], 4)], usize::MAX);
    stored.retain(|labels, _| labels.get("counter").is_some());

    let mut frame = Frame::default();
    assert!(Agent::new(stored).unwrap().read(&mut frame, &mut vec![]));

    assert_eq!(subjects(&frame), ranks);
    assert_eq!(frame.values, [4; 3]);
}

#[test]
fn the_limit_takes_other_counters_first_and_then_whole_ranks_which_voids_the_verdict() {
    let ranks = [rank("7", 0, 55), rank("7", 1, 56)];
    let counters = [vec![Counter::plain("steps")], mpi::counters("barrier")].concat();
    let values: Vec<_> = counters.into_iter().map(|counter| (counter, 1)).collect();

    let read_within = |limit| {
        let stored = store([reading(Topology::default(), &ranks, &values)], limit);
        let mut frame = Frame::default();
        let mut problems = Vec::new();
        Agent::new(stored).unwrap().read(&mut frame, &mut problems);

        let owners = frame.layout.owners.iter();
        let sizes: Vec<usize> = owners.map(|owner| owner.set.counters.len()).collect();
        (sizes, problems)
    };

    assert_eq!(read_within(6), (vec![3, 3], Vec::new()));

    let (sizes, problems) = read_within(5);
    assert_eq!(sizes, [4]);
    assert_eq!(problems[0].subject, "gpu01.site");
    assert!(problems[0].voids_verdict);
}
