//! Recording, wrapping and replay.

use crate::applications::{MPIRUN, mpi_program};
use crate::devices::tofu_node;
use crate::support::*;
use fabtop_lab::{Daemon, eventually};
use serde_json::{Value, json};
use std::process::Stdio;

fn node() -> Folder {
    let folder = Folder::new();
    folder.port(
        "mlx5_0",
        1,
        &[
            ("counters/port_xmit_data", "1000"),
            ("counters/symbol_error", "7"),
        ],
    );
    folder
}

fn readings(folder: &Folder, recording: &str) -> usize {
    folder
        .fabtop(&format!("counters {recording} --format csv"))
        .out
        .lines()
        .skip(1)
        .count()
}

fn files(folder: &Folder, kind: &str) -> Vec<std::path::PathBuf> {
    let mut paths: Vec<_> = folder
        .path(kind)
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() != "unfinished")
        .collect();
    paths.sort();
    paths
}

pub fn duckdb(folder: &Folder, query: &str) -> String {
    let result = Run::from(folder.command("python3").args(["-c", "import duckdb, sys; print(* duckdb.sql(f'select columns(*)::varchar from ({sys.argv[1]})').fetchall())", query]).output().unwrap());
    assert_eq!(result.status, 0, "{query}: {}", result.err);
    result.out.trim().into()
}

#[test]
fn findings_are_the_same_live_recorded_and_exported() {
    for scenario in ["burst+slow-receiver+bad-cable", "tofu"] {
        let (folder, essence) = (Folder::new(), |result: Run| {
            result
                .warnings()
                .iter()
                .map(|finding| {
                    json!([
                        finding["id"],
                        finding["summary"],
                        finding["victims"],
                        list(&finding["episodes"]).len()
                    ])
                })
                .collect::<Vec<Value>>()
        });
        folder
            .fabtop(&format!("record --sim {scenario} -o run"))
            .says("missed 0 deadlines");
        folder.write(
            "export/counters.csv",
            folder.fabtop("counters run --format csv").out,
        );
        if scenario != "tofu" {
            folder
                .write(
                    "export/topology",
                    folder.fabtop("discover run --format ibnetdiscover").out,
                )
                .write(
                    "export/routes",
                    folder.fabtop("routes run --format lfts").out,
                );
        }
        let live = essence(folder.fabtop(&format!("diagnose --sim {scenario} --json")));
        assert!(!live.is_empty());
        assert_eq!(essence(folder.fabtop("diagnose run --json")), live);
        assert_eq!(
            essence(folder.fabtop("diagnose export --json"))
                .iter()
                .map(|finding| &finding[0])
                .collect::<Vec<_>>(),
            live.iter().map(|finding| &finding[0]).collect::<Vec<_>>()
        );
        folder
            .fabtop(&format!("record --sim {scenario} -o run"))
            .refuses("already holds a recording");
    }
}

#[test]
fn duckdb_reads_the_same_values_and_time_can_be_bounded() {
    let folder = Folder::new();
    folder.fabtop("record --sim burst -o run");
    let row = folder
        .fabtop("counters run --node leaf06[5] --json")
        .row(json!({"name": "PortXmitData"}));
    let query = format!(
        "select max(PortXmitData), count(*) from 'run/ports/*.parquet' p join 'run/topology/*.parquet' t using (node, port) where t.name = 'leaf06[5]' and node = '{}'",
        text(&row["node"])
    );
    assert_eq!(duckdb(&folder, &query), format!("('{}', '11')", row["raw"]));
    let episode = folder.fabtop("diagnose run --json").warnings()[0]["episodes"][0].clone();
    let status = |flag: &str, bound: &str| {
        folder
            .fabtop(&format!("diagnose run {flag} {}", text(&episode[bound])))
            .status
    };
    assert_eq!(
        [
            status("--until", "start"),
            status("--since", "start"),
            status("--since", "end")
        ],
        [0, 1, 0]
    );
}

#[test]
fn a_recording_of_format_1_opens() {
    let result = fabtop("diagnose format-1 --json");
    assert_eq!(
        (result.checks(), &result.json()["problems"]),
        (vec!["congestion-root incast".into()], &json!([]))
    );
    assert_eq!(
        fabtop("counters format-1 --json").row(json!({"name": "solver.balance"}))["raw"],
        -8000
    );
    let folder = Folder::new();
    folder
        .write("newer/n1.recording.json", "{\"format\": 2}")
        .fabtop("diagnose newer")
        .refuses("newer fabtop");
}

#[test]
fn a_kill_or_damage_costs_only_the_last_of_a_recording() {
    let (folder, mut rng) = (node(), fastrand::Rng::with_seed(5));
    for round in 0..6 {
        let name = format!("run{round}");
        let recorder = Daemon::start(folder.command(BINARY).args([
            "record",
            "--root",
            ".",
            "--interval",
            "1ms",
            "--keep",
            "2s",
            "-o",
            &name,
        ]));
        eventually("readings", || readings(&folder, &name) > 20);
        std::thread::sleep(std::time::Duration::from_millis(rng.u64(..700)));
        let seen = folder
            .fabtop(&format!("counters {name} --json"))
            .row(json!({}))["time"]
            .clone();
        drop(recorder);
        let (after, whole) = (
            folder.fabtop(&format!("counters {name} --json")),
            readings(&folder, &name),
        );
        assert!(
            after.err.is_empty()
                && fabtop_formats::parse_time(text(&after.row(json!({"raw": 7}))["time"]))
                    >= fabtop_formats::parse_time(text(&seen)),
            "{}",
            after.err
        );
        if let Some(journal) = files(&folder, &format!("{name}/journal"))
            .pop()
            .filter(|path| path.metadata().unwrap().len() > 9)
        {
            let mut bytes = std::fs::read(&journal).unwrap();
            let at = rng.usize(..bytes.len());
            if round % 2 == 0 {
                bytes[at] ^= 1
            } else {
                bytes.truncate(bytes.len() - 9)
            }
            std::fs::write(journal, bytes).unwrap();
            assert_eq!(readings(&folder, &name), whole - 1);
        }
    }
    folder.fabtop("record --sim healthy --duration 30s --keep 40s -o parts");
    let last = files(&folder, "parts/ports").pop().unwrap();
    std::fs::write(&last, &std::fs::read(&last).unwrap()[..999]).unwrap();
    assert_eq!(
        folder
            .fabtop("diagnose parts --json")
            .says("is cut or damaged")
            .json()["coverage"]["readings"],
        30
    );
}

#[test]
fn bounds_hold_and_a_full_disk_leaves_a_readable_recording() {
    let folder = node();
    folder.fabtop("record --sim healthy --duration 100s --keep 20s -o kept");
    assert!(
        (20..=35).contains(
            &folder.fabtop("diagnose kept --json").json()["coverage"]["readings"]
                .as_u64()
                .unwrap()
        )
    );
    folder.fabtop("record --sim healthy --duration 200s --max-size 300k -o capped");
    assert!(
        folder
            .tool("du -sb capped/ports")
            .split('\t')
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
            < 300_000
            && readings(&folder, "capped") > 1000
    );
    // A limit on files' size fails a write as a full disk does.
    let limited = |line: &str| {
        Run::from(
            folder
                .command("sh")
                .args([
                    "-c",
                    &format!("ulimit -f 20; exec {BINARY} record --root . --interval 1ms {line}"),
                ])
                .output()
                .unwrap(),
        )
    };
    limited("-o full").refuses("what came before can be read");
    assert!(readings(&folder, "full") > 100);
    assert_eq!(
        limited("-o job -- sh -c 'until [ $(cat job/journal/* | wc -c) -ge 10240 ]; do sleep 0.1; done; exit 7'")
            .says("goes on unrecorded")
            .status,
        7
    );
}

#[test]
fn a_wrapped_command_keeps_its_streams_signals_and_status() {
    let folder = node();
    let result = folder
        .compile("cc prefix/share/fabtop/solver.c $FLAGS")
        .fabtop("record --root . -o short -- ./a.out");
    assert_eq!(
        (
            &*result
                .says("solver.balance")
                .says("-8000")
                .says("mlx5_0")
                .out,
            result.status
        ),
        ("1000 iterations\n", 0)
    );
    assert_eq!(
        (
            duckdb(
                &folder,
                "select raw from 'short/values/*.parquet' where name = 'solver.iterations' order by time desc limit 1"
            ),
            folder.tool("ls dev/shm")
        ),
        ("('1000',)".into(), "".into())
    );
    assert_eq!(
        [
            "-o short -- false",
            "-o /dev/null/x -- false",
            "-o absent -- ./nothing"
        ]
        .map(|line| folder.fabtop(&format!("record --root . {line}")).status),
        [1, 1, 127]
    );
    let wrapper = Daemon::start(
        folder
            .command(BINARY)
            .args([
                "record",
                "-o",
                "signalled",
                "--",
                "sh",
                "-c",
                "trap 'exit 9' TERM; touch ready; while sleep 0.1; do :; done",
            ])
            .stderr(Stdio::null()),
    );
    eventually("the command", || folder.path("ready").exists());
    assert_eq!(wrapper.stop().code(), Some(9));
}

#[test]
fn two_ranks_share_one_sampler_and_one_summary() {
    let folder = mpi_program();
    folder.port("mlx5_0", 1, &[("counters/port_xmit_data", "1")]);
    let (program, arguments) = MPIRUN.split_once(' ').unwrap();
    let result = run(
        folder.command(program).env("PJM_JOBID", "4711"),
        &format!(
            "{arguments} {BINARY} record --root . -o job -- env LD_PRELOAD=./libfabtop_mpi.so ./ranks"
        ),
    );
    let calls = result
        .err
        .lines()
        .find(|line| line.starts_with("mpi.allreduce.calls"))
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    assert_eq!(
        (
            result.status,
            result.err.matches("fabtop summary").count(),
            calls
        ),
        (0, 1, Some(vec!["mpi.allreduce.calls", "20", "events", "2"])),
        "{}",
        result.err
    );
    let manifests: Vec<String> = folder
        .tool("ls -A job")
        .lines()
        .filter(|name| name.contains('.'))
        .map(|name| folder.read(&format!("job/{name}")))
        .collect();
    assert!(
        manifests.len() == 1 && manifests[0].contains("4711"),
        "{manifests:?}"
    );
}

/// Three nodes along X. The first stalls towards the second, whose link onwards is full; the third stalls outwards.
pub fn tofu_row(folder: &Folder) {
    for (name, position, port, line) in [
        ("n1", "0 0 0 0 0 0", 5, "0 255000000 0 0 0 1 170000000 0 0"),
        ("n2", "1 0 0 0 0 0", 5, "0 0 0 0 0 1 425000000 0 0"),
        ("n3", "2 0 0 0 0 0", 9, "0 0 212500000 0 0 1 1000 0 0"),
    ] {
        let mut lines = vec!["0 0 0 0 0 0 0 0 0".to_owned(); 10];
        lines[port] = line.into();
        tofu_node(folder, name, position, &lines);
    }
}

#[test]
fn tofu_nodes_merge_into_one_timeline_and_one_summary() {
    let folder = Folder::new();
    tofu_row(&folder);
    let rank = |node: &str| {
        let mut command = folder.command(BINARY);
        command
            .envs([
                ("LD_PRELOAD", "./tofu.so"),
                ("TOFU_RATES", "1"),
                ("PMI_SIZE", "3"),
            ])
            .stderr(Stdio::piped());
        command
            .args(format!("record --root {node} --interval 300ms -o job -- sleep 2").split(' '))
            .spawn()
            .unwrap()
    };
    let said: String = ["n1", "n2", "n3"]
        .map(rank)
        .map(|rank| Run::from(rank.wait_with_output().unwrap()).err)
        .concat();
    assert!(
        said.matches("fabtop summary").count() == 1
            && said.contains("TofuD axis X")
            && said.contains("VC1"),
        "{said}"
    );
    let result = folder.fabtop("diagnose job --json");
    let root = result
        .warnings()
        .into_iter()
        .find(|finding| finding["evidence"]["kind"] == "collision")
        .unwrap();
    assert_eq!(
        (
            &root["ports"],
            &root["evidence"]["provisional"],
            &root["hosts"]
        ),
        (
            &json!([{"node": "tofu:1.0.0.0.0.0", "port": 6}]),
            &json!(true),
            &json!(["n1"])
        )
    );
    result.says("beyond n3 tofu[Z+]");
}
