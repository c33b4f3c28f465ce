//! Application counters, written by real programs and read by the binary.

use crate::support::*;
use fabtop_lab::Daemon;
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Waits for the program's first line, which starts with two words.
fn start(command: &mut Command) -> (Daemon, [String; 2]) {
    let (mut program, mut line) = (
        Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped())),
        String::new(),
    );
    BufReader::new(program.0.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    let (first, second) = line.trim().split_once(' ').unwrap();
    (program, [first.into(), second.into()])
}

fn finish(mut program: Daemon) {
    assert!(program.0.wait().unwrap().success());
}

fn segments(folder: &Folder) -> Vec<PathBuf> {
    folder
        .path("dev/shm")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn writer() -> Folder {
    let folder = Folder::new();
    folder.compile("cc -o writer $P/writer.c $FLAGS -rdynamic -pthread -ldl");
    folder
}

fn hits(folder: &Folder, pid: &str) -> u64 {
    folder
        .fabtop(&format!("counters --pid {pid} --counter test.hits --json"))
        .row(json!({}))["raw"]
        .as_u64()
        .unwrap()
}

#[test]
fn the_example_runs_from_c_and_cpp_shared_and_static() {
    let (folder, source) = (Folder::new(), "prefix/share/fabtop/solver.c");
    let statically = "-Iprefix/include prefix/lib/libfabtop_counters.a -lpthread -ldl -lm";
    for line in [
        format!("cc -std=c99 -pedantic {source} $FLAGS"),
        format!("c++ -x c++ {source} $FLAGS"),
        format!("cc {source} {statically}"),
    ] {
        let (program, said) = start(
            folder
                .compile(&line)
                .command("./a.out")
                .env("SLURM_JOB_ID", "77")
                .env("PMIX_RANK", "3"),
        );
        let result = folder.fabtop("counters --local --json");
        let values = ["iterations", "restarts", "balance"].map(|name| {
            result.row(
                json!({"source": "app", "pid": program.0.id(), "name": format!("solver.{name}")}),
            )["raw"]
                .as_i64()
        });
        assert_eq!(
            (&*said[0], values),
            ("1000", [Some(1000), Some(0), Some(-8000)])
        );
        let row = result.row(json!({"unit": "bytes"}));
        assert_eq!(
            (
                &row["process"]["job"],
                &row["process"]["rank"],
                segments(&folder)[0].metadata().unwrap().mode() & 0o777
            ),
            (&json!("77"), &json!(3), 0o600)
        );
        finish(program);
        assert!(segments(&folder).is_empty());
    }
}

#[test]
fn counts_stay_exact_across_forks_libraries_and_any_cpu() {
    let folder = writer();
    folder.compile("cc -shared -fPIC -Wl,-Bsymbolic -o plugin.so $P/writer.c -Iprefix/include prefix/lib/libfabtop_counters.a -pthread -ldl -lm");
    for ((way, total), tunables) in [("fork", 100), ("cpus", 2006), ("plugin", 8)]
        .into_iter()
        .flat_map(|case| [(case, ""), (case, "glibc.pthread.rseq=0")])
    {
        let (program, [pid, _]) = start(
            folder
                .command("./writer")
                .arg(way)
                .env("GLIBC_TUNABLES", tunables),
        );
        assert_eq!(hits(&folder, &pid), total, "{way}");
        assert!(way != "fork" || hits(&folder, &program.0.id().to_string()) == 5);
        finish(program);
        assert!(segments(&folder).is_empty(), "{way}");
    }
}

#[test]
fn a_segment_grows_and_takes_memory_only_where_it_is_touched() {
    let folder = writer();
    let (_program, [pid, _]) = start(folder.command("./writer").arg("many"));
    assert_eq!(
        folder
            .fabtop(&format!("counters --pid {pid} --json"))
            .row(json!({"name": "many.n65535"}))["raw"],
        65535
    );
    // The records alone are 17 MB, and all rows would be 1 GB.
    assert!(segments(&folder)[0].metadata().unwrap().blocks() * 512 < 24 << 20);
}

#[test]
fn another_process_never_sees_a_counter_fall() {
    let folder = writer();
    let (_program, [pid, _]) = start(folder.command("./writer").arg("spin"));
    let result = folder.fabtop(&format!(
        "counters --pid {pid} --interval 1ms --count 300 --json"
    ));
    let values: Vec<u64> = result
        .out
        .lines()
        .map(|line| {
            serde_json::from_str::<serde_json::Value>(line).unwrap()["counters"][0]["raw"]
                .as_u64()
                .unwrap()
        })
        .collect();
    assert!(values.len() == 300 && values.is_sorted() && values[0] < values[299]);
}

#[test]
fn without_shared_memory_it_counts_privately() {
    let folder = writer();
    let planted =
        "ln -s ../../victim dev/shm/fabtop-$$-$(cut -d' ' -f22 /proc/$$/stat)-0; exec ./writer";
    for script in [
        "FABTOP_COUNTERS_DISABLE=1 exec ./writer",
        "FABTOP_COUNTERS_DIR=absent exec ./writer",
        "ulimit -f 0; exec ./writer",
        "ulimit -f 200; exec ./writer",
        planted,
    ] {
        let (program, [pid, count]) = start(folder.command("sh").args(["-c", script]));
        assert!(
            count == "5" && (script != planted || hits(&folder, &pid) == 5),
            "{script}"
        );
        finish(program);
        assert!(
            segments(&folder).len() == usize::from(script == planted)
                && !folder.path("victim").exists(),
            "{script}"
        );
    }
    // Untouched rows beyond the file's end fault just as those on a full file system do.
    let (program, _) = start(folder.command("./writer").arg("late"));
    let file = segments(&folder)
        .into_iter()
        .find(|path| path.is_file())
        .unwrap();
    std::fs::File::options()
        .write(true)
        .open(file)
        .unwrap()
        .set_len(2 << 16)
        .unwrap();
    finish(program);
}

#[test]
fn stale_and_kept_segments_are_told_from_live_ones() {
    let folder = writer();
    let ((killed, _), (kept, [pid, _]), _live) = (
        start(&mut folder.command("./writer")),
        start(folder.command("./writer").env("FABTOP_COUNTERS_KEEP", "1")),
        start(&mut folder.command("./writer")),
    );
    drop(killed);
    finish(kept);
    let result = folder.fabtop("counters --local --json");
    assert_eq!(
        (
            list(&result.says("is stale").json()["counters"]).len(),
            hits(&folder, &pid)
        ),
        (1, 5)
    );
    folder.fabtop("counters --remove-stale");
    assert_eq!(segments(&folder).len(), 1);
    folder
        .fabtop("counters --pid 1")
        .refuses("process 1 has no counters");
}

#[test]
fn libdazzle_counters_equal_its_own_reader() {
    let folder = Folder::new();
    let (program, [pid, _]) = start(
        folder
            .compile("cc $P/dazzle.c $(pkg-config --cflags --libs libdazzle-1.0)")
            .command("./a.out")
            .arg("8"),
    );
    // That reader takes only small pids, so it is given a second name for the same segment.
    let alias = (60_000..65_000)
        .find(|alias| {
            std::fs::hard_link(
                format!("/dev/shm/DzlCounters-{pid}"),
                format!("/dev/shm/DzlCounters-{alias}"),
            )
            .is_ok()
        })
        .unwrap();
    let theirs = folder.tool(&format!("dazzle-list-counters {alias}"));
    std::fs::remove_file(format!("/dev/shm/DzlCounters-{alias}")).unwrap();
    let ours = fabtop(&format!("counters --pid {pid} --json"));
    let rows: Vec<Vec<&str>> = theirs
        .lines()
        .map(|line| line.split(" : ").map(str::trim).collect::<Vec<_>>())
        .filter(|cells| cells[0] == "demo")
        .collect();
    assert_eq!((rows.len(), list(&ours.json()["counters"]).len()), (8, 8));
    rows.iter().for_each(|cells| {
        assert_eq!(
            ours.row(json!({"name": format!("demo.{}", cells[1])}))["raw"].to_string(),
            cells[2]
        )
    });
    finish(program);
}

pub const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo --bind-to none -n 2";

pub fn mpi_program() -> Folder {
    let folder = Folder::new();
    folder
        .compile("mpicc -shared -fPIC -o libfabtop_mpi.so prefix/share/fabtop/fabtop_mpi.c $FLAGS")
        .compile("mpicc -o ranks $P/ranks.c");
    folder
}

#[test]
fn the_profiler_counts_an_unmodified_mpi_program() {
    let folder = mpi_program();
    folder.tool(&format!(
        "{MPIRUN} -x FABTOP_COUNTERS_KEEP=1 -x LD_PRELOAD=./libfabtop_mpi.so ./ranks"
    ));
    let pids: Vec<String> = segments(&folder)
        .iter()
        .map(|path| {
            path.file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .split('-')
                .nth(1)
                .unwrap()
                .into()
        })
        .collect();
    let result = folder.fabtop(&format!("counters --json --pid {}", pids.join(",")));
    let values = ["send.calls", "send.bytes", "recv.bytes", "allreduce.bytes"].map(|name| {
        result.row(json!({"name": format!("mpi.{name}")}))["raw"]
            .as_u64()
            .unwrap()
    });
    assert_eq!((pids.len(), values), (2, [10, 1000, 1000, 120]));
    assert!(
        result.row(json!({"name": "mpi.allreduce.time", "unit": "seconds"}))["value"].as_f64()
            > Some(0.0)
    );
}
