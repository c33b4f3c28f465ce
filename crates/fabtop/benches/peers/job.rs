//! A job of 1,024 ranks and an hour, which must be judged in under 10 s.

use crate::measure::{BINARY, command_in, folder_size, in_turn, stdout_of, time};
use crate::recorded_job::{RecordedJob, STRAGGLING};
use fabtop_model::time::{SECOND, rfc3339};
use serde_json::{Value, json};

const SLOW_RANK: u32 = 613;
const SLOW_HOST: &str = "gpu077";

pub fn job() {
    let folder = tempfile::tempdir().unwrap();
    let job = RecordedJob {
        id: "4711".into(),
        hosts: 1..129,
        rails: 8,
        start: 1_797_843_600 * SECOND,
        seconds: 3600,
        slow_rank: Some(SLOW_RANK),
        congested: 1200..1800,
        neighbour: None,
    };
    let making = time(1, || job.record(&folder.path().join("run")));

    // These are the hosts and the times that --job would take from Slurm.
    let line = format!(
        "diagnose run --json --nodes gpu[001-128] --since {} --until {}",
        rfc3339(job.start),
        rfc3339(job.start + (job.seconds + 1) * SECOND)
    );
    let diagnose = || command_in(folder.path(), BINARY, &line);

    check_answer(&serde_json::from_slice(&stdout_of(diagnose())).unwrap());
    let [run] = in_turn(3, [diagnose()]);

    println!(
        "A job of 1,024 ranks and an hour ({:.0} MB, made in {making:.0} s): judged in {:.1} s \
         and {:.0} MB",
        folder_size(folder.path()) as f64 / 1e6,
        run.seconds,
        run.megabytes
    );
}

fn check_answer(diagnosis: &Value) {
    let verdict = &diagnosis["job"];
    assert_eq!(verdict["cause"], "host", "{verdict}");
    assert_eq!(verdict["slow_hosts"], json!([SLOW_HOST]));

    let lost = verdict["lost"]["share"].as_f64().unwrap();
    assert!((lost - STRAGGLING).abs() < 0.03, "{verdict}");

    let findings = diagnosis["findings"].as_array().unwrap();
    let of_check = |check: &'static str| findings.iter().filter(move |it| it["check"] == check);
    let ranks = of_check("slow-rank").map(|found| &found["evidence"]["rank"]);

    assert_eq!(Vec::from_iter(ranks), [SLOW_RANK]);
    assert!(of_check("congestion-root").count() > 0);
}
