use super::*;
use fabtop_model::{Confidence, FindingState};

#[test]
fn the_rank_that_waits_least_is_named_with_its_host_and_adapter() {
    let mut cluster = Cluster::with_job(4);

    cluster.run(20, &SLOW);

    let finding = cluster.only_finding();
    assert_eq!(finding.location, "rank 2 of job 7 on node003.example HCA-1");
    assert_eq!(finding.evidence["adapter"], "HCA-1");
    assert_eq!(finding.confidence, Confidence::High);
    assert_lost(&finding, 9.6);
}

#[test]
fn a_job_of_two_ranks_that_is_shorter_than_one_interval_is_judged_by_its_totals() {
    let mut cluster = Cluster::with_job(2);

    cluster.run(1, &[0.7, 0.05]);

    let finding = cluster.only_finding();
    assert_eq!(finding.evidence["rank"], 1);
    assert_eq!(finding.confidence, Confidence::Medium);
    assert_lost(&finding, 0.65);
}

#[test]
fn steps_may_be_far_longer_than_the_interval_and_end_between_two_hosts_readings() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..15 {
        for _ in 0..8 {
            cluster.read_after(1.0);
        }
        cluster.all_reduce(1, 1, &[4.0, 0.1, 4.0]);
        cluster.read_after(1.0);
        cluster.all_reduce(0, 1, &[4.0]);
        cluster.read_after(1.0);
    }

    let finding = cluster.only_finding();
    assert_eq!(finding.evidence["rank"], 2);
    assert_lost(&finding, 58.5);
}

#[test]
fn the_stragglers_of_one_host_make_one_finding() {
    let mut cluster = Cluster::on(small_fabric(), Outlook::WholeSpan);
    cluster.launch("7", 8, 2);

    cluster.run(20, &[0.5, 0.5, 0.0, 0.1, 0.5, 0.5, 0.5, 0.05]);

    assert_eq!(cluster.named(), [vec![2, 3], vec![7]]);
}

#[test]
fn spells_in_a_long_run_add_up_and_are_over() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..2 {
        cluster.run(300, &EVEN);
        cluster.run(50, &SLOW);
    }
    cluster.run(300, &EVEN);

    let finding = cluster.only_finding();
    assert_eq!(finding.state, FindingState::Cleared);
    assert_eq!(finding.evidence["since"], "2027-01-15T08:05:00Z");
    assert_lost(&finding, 48.0);
}

#[test]
fn steps_that_follow_each_other_have_stragglers_of_their_own() {
    let mut cluster = Cluster::with_job(4);

    cluster.run(4, &SLOW);
    cluster.launch("7", 2, 1);
    cluster.run(4, &[0.0, 0.6]);

    assert_eq!(cluster.named(), [[0], [2]]);
}

#[test]
fn the_losses_of_a_rank_that_is_slow_in_launch_after_launch_add_up() {
    for (launches, seconds, old_ones_stay) in [(2, 20, false), (40, 5, false), (3, 5, true)] {
        let mut cluster = Cluster::with_job(0);

        for _ in 0..launches {
            if !old_ones_stay {
                cluster.ranks.clear();
            }
            cluster.launch("7", 4, 1);
            cluster.run(seconds, &SLOW);
        }

        // A second report counts nothing again.
        for _ in 0..2 {
            assert_lost(&cluster.only_finding(), 0.48 * (launches * seconds) as f64);
        }
    }
}

#[test]
fn launches_that_run_side_by_side_lose_their_time_once() {
    let mut cluster = Cluster::with_job(4);
    cluster.launch("7", 4, 1);

    cluster.run(20, &[SLOW, SLOW].concat());

    assert_lost(&cluster.only_finding(), 9.6);
}

#[test]
fn hosts_that_are_read_out_of_phase_do_not_lengthen_the_job() {
    let mut cluster = Cluster::with_job(4);
    cluster.phase = SECOND * 8 / 10;

    cluster.run(40, &[0.14, 0.14, 0.0, 0.14]);

    let summary = cluster.only_finding().summary;
    assert!(summary.contains("lost 5.6 s of 40.0 s"), "{summary}");
}

#[test]
fn a_rank_that_ends_early_or_comes_late_hides_nothing() {
    let mut cluster = Cluster::with_job(5);

    for _ in 0..5 {
        cluster.all_reduce(0, 10, &SLOW);
        cluster.read_after(1.0);
    }
    cluster.ranks.remove(0);
    cluster.run(10, &[0.5, 0.02, 0.5, 0.5]);

    assert_eq!(cluster.named(), [[2]]);
}

#[test]
fn a_ring_of_exchanges_is_judged_without_any_collective() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..5 {
        for (rank, seconds) in SLOW.into_iter().enumerate() {
            cluster.call(rank, "sendrecv", 10, seconds, 0);
        }
        cluster.read_after(1.0);
    }

    assert_eq!(cluster.named(), [[2]]);
}

#[test]
fn a_ring_of_blocking_sends_and_receives_is_judged() {
    let mut cluster = Cluster::with_job(4);

    for _ in 0..10 {
        cluster.pass_messages(&[10; 4], &SLOW);
    }

    assert_eq!(cluster.named(), [[2]]);
    assert_lost(&cluster.only_finding(), 4.8);
}

#[test]
fn collectives_at_the_start_do_not_hide_the_straggler_of_a_ring() {
    let mut cluster = Cluster::with_job(4);

    cluster.run(1, &EVEN);
    for _ in 0..20 {
        cluster.pass_messages(&[10; 4], &SLOW);
    }

    assert_eq!(cluster.named(), [[2]]);
    assert_lost(&cluster.only_finding(), 9.6);
}

#[test]
fn frequent_messages_do_not_hide_the_wait_in_rare_collectives() {
    let mut cluster = Cluster::with_job(4);

    for second in 1..=200 {
        if second % 5 == 0 {
            cluster.all_reduce(0, 1, &SLOW.map(|wait| 4.0 * wait));
        }
        cluster.pass_messages(&[10; 4], &[0.0; 4]);
    }

    assert_eq!(cluster.named(), [[2]]);
}

#[test]
fn a_live_view_names_a_straggler_while_it_runs_and_clears_it_afterwards() {
    let mut cluster = Cluster::on(small_fabric(), Outlook::Now);
    cluster.launch("7", 4, 1);

    cluster.run(2, &SLOW);
    cluster.assert_fine();

    cluster.run(8, &SLOW);
    assert_eq!(cluster.named(), [[2]]);

    cluster.ranks.clear();
    for _ in 0..70 {
        cluster.read_after(1.0);
    }
    cluster.assert_fine();
}
