//! The timings come from a job's mechanics: ranks compute, and a collective ends for all its
//! ranks a fixed time after the last has come.

use crate::auditing::{report, report_with};
use fabtop_engine::Options;
use fabtop_formats::Files;
use fabtop_model::{Collector, Report, Topology};
use serde_json::json;

const CHECKS: &[fabtop_engine::Definition] = &[super::CHECK];
const RANKS: usize = 8;
const WORLD: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7];

/// A job with two ranks on each host. Times are in microseconds.
struct Job {
    clocks: [u64; RANKS],
    logs: [String; RANKS],
    noise: fastrand::Rng,
    /// The share of its lines that each rank writes.
    written: f64,
}

impl Job {
    fn new(seed: u64) -> Job {
        Job {
            clocks: [0; RANKS],
            logs: Default::default(),
            noise: fastrand::Rng::with_seed(seed),
            written: 1.0,
        }
    }

    /// Every rank computes for 20 to 23 ms, and the slow ones for 10 ms more.
    fn compute(&mut self, slow: &[usize]) {
        for (rank, clock) in self.clocks.iter_mut().enumerate() {
            *clock += self.noise.u64(20_000..23_000) + 10_000 * u64::from(slow.contains(&rank));
        }
    }

    fn meet(&mut self, kind: &str, ranks: &[usize], sequence: u32) {
        let end = ranks.iter().map(|&rank| self.clocks[rank]).max().unwrap() + 3000;

        for (number, &rank) in ranks.iter().enumerate() {
            let line = json!({
                "header": {"id": format!("{ranks:?}"), "rank": number, "n_ranks": ranks.len()},
                "metadata": {"hostname": format!("gpu{}", rank / 2), "pid": 100 + rank},
                "coll_perf": {"coll": kind, "coll_sn": sequence, "coll_exec_time_us": end - self.clocks[rank]},
            });
            if self.noise.f64() < self.written {
                self.logs[rank] += &format!("{line}\n");
            }
            self.clocks[rank] = end;
        }
    }

    fn run(mut self, steps: u32, slow: &[usize]) -> Job {
        for step in 0..steps {
            self.compute(slow);
            self.meet("AllReduce", WORLD, step);
        }
        self
    }

    fn judge(&self, other_files: &[&str]) -> Report {
        report(CHECKS, self.topology(other_files))
    }

    fn topology(&self, other_files: &[&str]) -> Topology {
        let texts = self
            .logs
            .iter()
            .map(String::as_str)
            .chain(other_files.iter().copied());
        let contents =
            texts.filter_map(|text| fabtop_formats::parse("file", text.as_bytes()).unwrap());

        let files = Files::merge(contents.collect(), 0, &mut Vec::new());
        Topology::clone(&files.topology())
    }

    /// The location of each finding. The logs must suffice for a verdict.
    #[track_caller]
    fn named(&self) -> Vec<String> {
        let report = self.judge(&[]);

        assert_eq!(report.judged, ["slow-rank"]);
        assert_eq!(report.no_verdict, [""; 0]);
        report
            .findings
            .into_iter()
            .map(|one| one.location)
            .collect()
    }
}

#[test]
fn the_rank_that_runs_least_is_named_with_the_time_that_it_cost() {
    let report = Job::new(1).run(100, &[5]).judge(&[]);

    assert_eq!(report.findings.len(), 1);
    assert_eq!(report.findings[0].location, "rank 5 on gpu2");
    let lost = report.findings[0].evidence["lost_seconds"]
        .as_f64()
        .unwrap();
    assert!((0.9..1.1).contains(&lost), "{lost}");
}

#[test]
fn a_slow_host_is_one_finding() {
    assert_eq!(Job::new(1).run(40, &[2, 3]).named(), ["ranks 2, 3 on gpu1"]);
}

#[test]
fn an_even_job_names_none_even_in_pairs() {
    for seed in 0..10 {
        assert_eq!(Job::new(seed).run(30, &[]).named(), [""; 0]);

        let mut job = Job::new(seed);
        for step in 0..20 + 4 * seed as u32 {
            job.compute(&[]);
            for pair in WORLD.chunks(2) {
                job.meet("AllReduce", pair, step);
            }
        }
        assert_eq!(job.named(), [""; 0], "{seed}");
    }
}

#[test]
fn neither_a_checkpoint_nor_taking_turns_makes_a_straggler() {
    let mut job = Job::new(1);
    for step in 0..80 {
        job.compute(&[step as usize % RANKS]);
        job.clocks[0] += 30_000_000 * u64::from(step == 40);
        job.meet("AllReduce", WORLD, step);
    }

    assert_eq!(job.named(), [""; 0]);
}

#[test]
fn a_straggler_is_found_through_gaps_and_where_only_a_steps_first_collective_shows_it() {
    let mut job = Job::new(1);
    job.written = 0.4;
    job.clocks[0] = 30_000_000;

    for step in 0..60 {
        job.compute(&[6]);
        for bucket in 0..4 {
            job.meet("AllReduce", WORLD, step * 4 + bucket);
            job.meet("AllGather", WORLD, step * 4 + bucket);
        }
    }

    assert_eq!(job.named(), ["rank 6 on gpu3"]);
}

#[test]
fn ranks_that_wait_in_another_communicator_are_not_blamed() {
    let mut job = Job::new(1);
    job.meet("AllReduce", WORLD, 0);

    for step in 0..60 {
        job.compute(&[5]);
        for tensor_group in WORLD.chunks(4) {
            job.meet("AllGather", tensor_group, step);
        }
        for rank in 0..4 {
            job.meet("AllReduce", &[rank, rank + 4], step);
        }
    }

    assert_eq!(job.named(), ["rank 5 on gpu2"]);
}

#[test]
fn logs_that_leave_ranks_uncompared_give_no_verdict() {
    let mut without_straggler = Job::new(1).run(40, &[5]);
    without_straggler.logs[5].clear();

    let mut lone = Job::new(1).run(40, &[5]);
    lone.logs[1..].fill(String::new());

    let mut rooted = Job::new(1);
    for step in 0..40 {
        rooted.compute(&[0]);
        rooted.meet("Broadcast", WORLD, step);
    }

    let mut cut_short = Job::new(1).run(30, &[]);
    let first_lines = cut_short.logs[5].clone();
    for step in 30..400 {
        cut_short.compute(&[5]);
        cut_short.meet("AllReduce", WORLD, step);
    }
    cut_short.logs[5] = first_lines;

    let brief = Job::new(1).run(3, &[5]);
    for job in [without_straggler, lone, rooted, cut_short, brief] {
        let report = job.judge(&[]);
        assert_eq!(report.findings, []);
        assert_eq!(report.no_verdict.len(), 1);
    }
}

#[test]
fn the_jobs_log_names_the_adapter_and_the_topology_says_whether_its_link_explains_it() {
    let log = "gpu2:105:1 [1] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB ; OOB e:10.0.0.2<0>\n\
               gpu2:105:1 [1] NCCL INFO Channel 00/0 : 3[1] -> 5[1] [receive] via NET/IB/1/GDRDMA\n";
    let job = Job::new(1).run(40, &[5]);

    for (rates, cause) in [(["4x", "1x"], "link"), (["1x", "4x"], "unknown")] {
        let mut links = String::from("Switch 8 \"S-0000000000000100\" # \"leaf\" lid 100\n");
        for port in 1..=8 {
            let host = (port - 1) / 2;
            let rail = (port - 1) % 2;
            let width = if host == 2 { rates[rail] } else { "4x" };
            links += &format!(
                "[{port}] \"H-{port:016x}\"[1]({port:x}) # \"gpu{host} mlx5_{rail}\" lid {port} {width}NDR\n"
            );
        }

        let report = job.judge(&[log, &links]);
        assert_eq!(report.findings[0].location, "rank 5 on gpu2 mlx5_1");
        assert_eq!(report.findings[0].evidence["cause"], cause);
    }
}

#[test]
fn stragglers_that_follow_each_other_are_both_named() {
    let mut job = Job::new(1);
    for step in 0..120 {
        job.compute(&[if step < 50 { 1 } else { 6 }]);
        job.meet("AllReduce", WORLD, step);
    }

    assert_eq!(job.named(), ["rank 6 on gpu3", "rank 1 on gpu0"]);
    assert_eq!(Job::new(1).run(400, &[]).named(), [""; 0]);
}

#[test]
fn a_host_whose_ranks_take_turns_at_being_late_is_named() {
    let mut job = Job::new(1);
    for step in 0..100 {
        job.compute(&[2 + step as usize % 2]);
        job.meet("AllReduce", WORLD, step);
    }

    let report = job.judge(&[]);

    let lost = report.findings[0].evidence["lost_seconds"].as_f64();
    assert_eq!(job.named(), ["ranks 2, 3 on gpu1"]);
    assert!(report.findings[0].summary.contains("these ranks in turn"));
    assert!((0.8..1.1).contains(&lost.unwrap()), "{lost:?}");
}

#[test]
fn of_two_even_hosts_neither_is_late_though_one_has_more_ranks() {
    for seed in 0..20 {
        for ranks in [&[0, 1, 2, 3][..], &[0, 1, 2]] {
            let mut job = Job::new(seed);
            for step in 0..20 + 10 * seed as u32 {
                let late = ranks[job.noise.usize(..ranks.len())];
                job.compute(&[late]);
                job.meet("AllReduce", ranks, step);
            }

            assert_eq!(job.named(), [""; 0], "{seed}");
        }
    }
}

#[test]
fn a_straggler_on_a_host_that_the_topology_lacks_clears_no_chosen_host() {
    let links = "Switch 8 \"S-0000000000000100\" # \"leaf\" lid 100\n\
                 [1] \"H-0000000000000001\"[1](1) # \"node1 mlx5_0\" lid 1 4xNDR\n";
    let options = Options {
        hosts: Some(["node1".into()].into()),
        ..Options::default()
    };
    let topology = Job::new(1).run(40, &[5]).topology(&[links]);

    let report = report_with(CHECKS, options, topology);

    assert!(report.no_verdict[0].contains("calls hosts gpu2"));
}
