use super::*;
use crate::explore::things::Things;
use crate::explore::{Scene, When};
use crate::fixtures::leaf_with_hosts;
use fabtop_engine::RecentHistory;
use fabtop_model::catalogue::mpi;
use fabtop_model::time::SECOND;
use fabtop_model::{CounterSet, Frame, Layout, Subject, Windower};
use serde_json::json;

const MILLISECOND: u64 = 1_000_000;

fn rank(job: &str, rank: u32, host: &str) -> Process {
    Process {
        host: host.into(),
        pid: 100 + rank,
        started: job.parse().unwrap(),
        command: "solver".into(),
        job: Some(job.into()),
        rank: Some(rank),
    }
}

/// Jobs of three ranks run one after another, each for as many seconds.
///
/// Rank 1 waits a tenth of the time and the others 80%. From halfway on they have another counter.
fn history(jobs: &[&str], seconds: u64) -> RecentHistory {
    let topology = Arc::new(leaf_with_hosts(1));
    let mut windower = Windower::default();
    let mut history = RecentHistory {
        whole_past: true,
        ..RecentHistory::default()
    };
    let mut now = 0;

    for job in jobs {
        let layout_with = |calls: &[&str]| {
            let set = CounterSet::new(calls.iter().flat_map(|call| mpi::counters(call)).collect());
            let hosts = (0..).zip(["gpu1.site", "gpu1.site", "bare"]);
            let processes = hosts.map(|(number, host)| Box::new(rank(job, number, host)));
            let owners = processes.map(|process| (Subject::Process(process), set.clone()));
            Layout::new(topology.clone(), owners)
        };
        let early = layout_with(&["allreduce"]);
        let late = layout_with(&["bcast", "allreduce"]);

        for second in 0..=seconds {
            let layout = if second < seconds / 2 { &early } else { &late };
            now += SECOND;
            let mut frame = Frame::empty(layout.clone(), now);
            frame.present.fill(true);

            for (owner, waits) in layout.owners.iter().zip([800, 100, 800]) {
                let end = owner.slots().end;
                let values = [10, 4096, waits * MILLISECOND].map(|rate| rate * second);
                frame.values[end - 3..end].copy_from_slice(&values);
            }

            if let Some(window) = windower.push(&frame) {
                history.push(window, None);
            }
        }
    }

    history
}

fn slow_rank(evidence: Value) -> Finding {
    let finding = json!({
        "id": "slow-rank:1", "check": "slow-rank", "severity": "warning", "confidence": "high",
        "location": "", "summary": "", "details": [], "ports": [], "victims": [], "hosts": [],
        "tree": [], "episodes": [], "evidence": evidence, "advice": "", "state": "cleared",
        "first_seen": null, "last_seen": null,
    });

    serde_json::from_value(finding).unwrap()
}

fn is_near(value: Option<f32>, expected: f32) -> bool {
    value.is_some_and(|value| (value - expected).abs() < expected * 1e-4)
}

#[test]
fn each_rank_keeps_its_own_totals_when_steps_are_joined() {
    let history = history(&["7"], 1000);
    let scene = Scene::of(&history, Arc::default());
    let things = Things::of(&scene);

    let rows = Vec::from_iter(scene.ranks.iter().map(|rank| things.rank_row(rank)));

    assert!(history.past.steps.len() < 1000);
    assert_eq!(
        Vec::from_iter(rows.iter().flat_map(|row| row.rank)),
        [0, 1, 2]
    );
    assert!(is_near(rows[0].mpi_share, 0.8) && is_near(rows[1].mpi_share, 0.1));
    assert!(is_near(rows[1].mpi_seconds, 100.0));
    assert_eq!(rows[1].mpi_bytes, Some(4_096_000));
    assert_eq!(rows[1].mpi_calls, Some(10_000));
}

#[test]
fn a_ranks_charts_have_its_own_rates_beside_the_others_median() {
    let history = history(&["7"], 1000);

    let series = RankSeries::of(&history, "gpu1.site/101@7", When::default());

    let all_near = |values: &[Option<f32>], expected| {
        values.len() == series.steps.len() && values.iter().all(|&value| is_near(value, expected))
    };
    assert!(all_near(&series.mpi_share, 0.1) && all_near(&series.others_mpi_share, 0.8));

    let [bytes, _calls, _time] = &series.counters[..] else {
        panic!("only the counters of allreduce have moved");
    };
    assert_eq!(bytes.unit, "bytes/s");
    assert!(bytes.values.iter().all(|&value| value == Some(4096.0)));

    let stranger = RankSeries::of(&history, "gpu1.site/101@8", When::default());
    assert!(stranger.mpi_share.iter().all(Option::is_none));
}

#[test]
fn a_host_lists_its_ranks_under_its_adapters_name_or_even_without_one() {
    let scene = Scene::of(&history(&["7"], 4), Arc::default());
    let things = Things::of(&scene);

    let bare = things.host("bare").unwrap();

    assert_eq!(Vec::from_iter(things.host_names()), ["bare", "gpu1"]);
    assert_eq!(things.host("gpu1").unwrap().rank_count, 2);
    assert!(bare.present && bare.ports.is_empty());
    assert_eq!(bare.ranks[0].name, "rank 2 on bare");
}

#[test]
fn a_finding_marks_its_rank_in_its_own_job_alone() {
    let scene = Scene::of(&history(&["7", "8"], 10), Arc::default());
    let named_by = |evidence| {
        let finding = slow_rank(evidence);
        let named = scene.ranks.iter().filter(|rank| rank.is_named_by(&finding));
        Vec::from_iter(named.map(Rank::id))
    };

    let one = json!({"rank": 1, "host": "gpu1.site", "job": "7"});
    let two = json!({"rank": 1, "ranks": [0, 1], "host": "gpu1.site", "job": "8"});
    let elsewhere = json!({"rank": 1, "host": "bare", "job": "7"});
    let until = time::rfc3339(5 * SECOND);
    let earlier = json!({"rank": 1, "host": "gpu1.site", "job": "8", "until": until});

    assert_eq!(named_by(one), ["gpu1.site/101@7"]);
    assert_eq!(named_by(two), ["gpu1.site/100@8", "gpu1.site/101@8"]);
    assert_eq!(named_by(elsewhere), [""; 0]);
    assert_eq!(named_by(earlier), [""; 0]);
}
