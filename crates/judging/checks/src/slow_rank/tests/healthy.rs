use super::*;

#[test]
fn noise_names_nobody() {
    for ranks in [2, 4, 16] {
        let mut rng = fastrand::Rng::with_seed(ranks.into());
        let mut cluster = Cluster::with_job(ranks);

        for _ in 0..600 {
            let waits: Vec<f64> = (0..ranks).map(|_| 0.4 * rng.f64()).collect();
            cluster.run(1, &waits);
        }

        cluster.assert_fine();
    }
}

#[test]
fn a_job_that_hardly_waits_has_no_straggler() {
    let mut cluster = Cluster::with_job(4);

    cluster.run(600, &[0.04, 0.04, 0.001, 0.04]);

    cluster.assert_fine();
}

#[test]
fn a_late_start_and_checkpoints_are_no_steady_lag() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..5 {
        cluster.all_reduce(0, 3, &[0.0, 30.0, 30.0, 30.0]);
        cluster.read_after(30.0);
        cluster.run(5, &EVEN);
    }

    cluster.assert_fine();
}

#[test]
fn the_one_barrier_that_starts_a_short_job_is_left_out() {
    let mut cluster = Cluster::with_job(2);

    cluster.call(0, "barrier", 1, 0.0, 0);
    cluster.call(1, "barrier", 1, 0.6, 0);
    cluster.run(1, &[0.01, 0.02]);

    cluster.assert_fine();
}

#[test]
fn a_rank_outside_the_collectives_is_not_compared_and_the_report_says_so() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..20 {
        cluster.call(0, "waitall", 10, 0.0, 0);
        cluster.run(1, &[0.5; 3]);
    }

    let notes = cluster.assert_fine().coverage.notes.join("\n");
    assert!(notes.contains("1 rank (0 on node001.example)"), "{notes}");
}

#[test]
fn a_master_that_only_waits_does_not_make_the_workers_slow() {
    let mut cluster = Cluster::with_job(4);

    cluster.run(20, &[0.99, 0.02, 0.03, 0.01]);

    cluster.assert_fine();
}

#[test]
fn a_broadcasts_root_is_excused() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..20 {
        cluster.call(0, "bcast", 10, 0.0, 1000);
        for rank in 1..4 {
            cluster.call(rank, "bcast", 10, 0.5, 0);
        }
        cluster.run(1, &EVEN);
    }

    let notes = cluster.assert_fine().coverage.notes.join("\n");
    assert!(
        notes.contains("broadcasts or scatters of 1 rank (0 on"),
        "{notes}"
    );
}

#[test]
fn ranks_of_other_jobs_launches_or_communicators_set_no_standard() {
    let mut cluster = Cluster::with_job(2);
    cluster.launch("7", 2, 1);
    cluster.launch("8", 4, 1);

    for _ in 0..20 {
        cluster.all_reduce(0, 10, &[0.0, 0.0, 0.5, 0.5]);
        cluster.all_reduce(4, 10, &[0.0, 0.0]);
        cluster.all_reduce(6, 40, &[0.5, 0.5]);
        cluster.read_after(1.0);
    }

    cluster.assert_fine();
}

#[test]
fn ranks_that_cannot_be_compared_get_no_verdict() {
    let mut cluster = Cluster::on(Topology::default(), Outlook::WholeSpan);
    cluster.launch("7", 1, 1);

    cluster.run(5, &[0.5]);

    let report = cluster.engine.report();
    assert!(report.judged.is_empty());
    assert!(report.no_verdict[0].contains("no two ranks"));
}

#[test]
fn an_even_ring_of_messages_is_fine() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..10 {
        cluster.pass_messages(&[10; 4], &EVEN);
    }

    cluster.assert_fine();
}

/// A job with no ports in view, which makes collectives for `start` seconds and then runs `work`.
#[track_caller]
fn assert_no_verdict(ranks: usize, start: usize, work: impl Fn(&mut Cluster)) {
    for has_ended in [false, true] {
        let mut cluster = Cluster::on(Topology::default(), Outlook::WholeSpan);
        cluster.launch("7", ranks as u32, 1);

        cluster.run(start, &vec![0.02; ranks]);
        work(&mut cluster);
        if has_ended {
            cluster.ranks.clear();
            cluster.read_after(1.0);
        }

        let report = cluster.engine.report();
        assert_eq!(report.findings, []);
        assert!(report.no_verdict[0].contains("a barrier"), "{report:#?}");
    }
}

#[test]
fn messages_that_do_not_hold_all_ranks_together_get_no_verdict() {
    let task_farm = (vec![30, 10, 10, 10], SLOW.to_vec());
    let pipeline = (vec![0, 10, 10, 10], SLOW.to_vec());
    let open_chain = (vec![10, 20, 20, 10], SLOW.to_vec());
    let client_and_server = (vec![10, 10], vec![0.9, 0.0]);
    let pairs = (vec![10; 4], vec![0.0, 0.0, 0.0, 0.6]);
    let token_ring = (vec![10; 4], vec![0.9, 0.9, 0.75, 0.9]);

    for (receives, waits) in [
        task_farm,
        pipeline,
        open_chain,
        client_and_server,
        pairs,
        token_ring,
    ] {
        for start in [0, 2] {
            assert_no_verdict(waits.len(), start, |cluster| {
                for _ in 0..20 {
                    cluster.pass_messages(&receives, &waits);
                }
            });
        }
    }
}

#[test]
fn a_ring_whose_straggler_stands_apart_only_at_times_is_not_cleared() {
    assert_no_verdict(4, 0, |cluster| {
        for _ in 0..10 {
            cluster.pass_messages(&[10; 4], &[0.9, 0.9, 0.65, 0.9]);
            cluster.pass_messages(&[10; 4], &[0.9, 0.9, 0.75, 0.9]);
        }
    });
}

#[test]
fn a_last_stage_that_ends_late_is_not_cleared_though_nobody_waits() {
    assert_no_verdict(4, 0, |cluster| {
        for _ in 0..5 {
            cluster.pass_messages(&[30, 30, 30, 10], &[0.0; 4]);
        }
        for _ in 0..10 {
            cluster.call(3, "recv", 10, 0.0, 1000);
            cluster.read_after(1.0);
        }
    });
}

#[test]
fn a_long_silence_before_the_last_barrier_takes_no_verdict_away() {
    let mut cluster = Cluster::with_job(4);

    cluster.run(5, &EVEN);
    cluster.read_after(60.0);
    cluster.all_reduce(0, 1, &EVEN);
    cluster.read_after(1.0);

    cluster.assert_fine();
}

#[test]
fn without_ranks_the_check_is_not_even_listed() {
    let mut cluster = Cluster::with_job(0);

    cluster.read_after(1.0);

    let report = cluster.engine.report();
    assert!(report.judged.is_empty() && report.skipped.is_empty());
    assert!(report.no_verdict.is_empty());
}
