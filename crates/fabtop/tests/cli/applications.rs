//! Application counters, written by real programs and read by the binary.

use crate::support::*;
use fabtop_lab::Daemon;
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const LINK_STATICALLY: &str = "-Iprefix/include prefix/lib/libfabtop_counters.a -lpthread -ldl -lm";

/// Starts two ranks that talk through shared memory alone.
pub const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader \
                          --mca pml ob1 --mca oob_tcp_if_include lo --bind-to none -n 2";

/// A program that has printed its first line, and runs until its standard input ends.
struct Program {
    daemon: Daemon,
    first_line: String,
}

impl Program {
    fn start(command: &mut Command) -> Program {
        let mut daemon = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));

        let mut first_line = String::new();
        let mut output = BufReader::new(daemon.0.stdout.as_mut().unwrap());
        output.read_line(&mut first_line).unwrap();

        Program { daemon, first_line }
    }

    fn pid(&self) -> u32 {
        self.daemon.0.id()
    }

    /// The process that a writer says has counted, which is its child if it has forked.
    fn reported_pid(&self) -> u32 {
        let (pid, _count) = self.first_line.split_once(' ').unwrap();
        pid.parse().unwrap()
    }

    /// The value that a writer has read from its own counter.
    fn reported_count(&self) -> u64 {
        let (_pid, count) = self.first_line.split_once(' ').unwrap();
        count.trim().parse().unwrap()
    }

    #[track_caller]
    fn finish(mut self) {
        assert!(self.daemon.0.wait().unwrap().success());
    }
}

fn segments(folder: &Folder) -> Vec<PathBuf> {
    let entries = folder.path("dev/shm").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// A folder in which `writer.c` has been built.
fn writer() -> Folder {
    let folder = Folder::new();
    folder.compile("cc -o writer $P/writer.c $FLAGS -rdynamic -pthread -ldl");
    folder
}

/// A folder with the MPI profiler, and a program that knows nothing of it.
pub fn mpi_program() -> Folder {
    let folder = Folder::new();
    folder
        .compile("mpicc -shared -fPIC -o libfabtop_mpi.so prefix/share/fabtop/fabtop_mpi.c $FLAGS")
        .compile("mpicc -o ranks $P/ranks.c");
    folder
}

/// A writer's count, as fabtop reads it.
fn hits(folder: &Folder, pid: u32) -> u64 {
    let result = folder.fabtop(&format!("counters --pid {pid} --counter test.hits --json"));
    result.row(json!({}))["raw"].as_u64().unwrap()
}

fn check_the_example(folder: &Folder) {
    let mut command = folder.command("./a.out");
    let program = Program::start(command.env("SLURM_JOB_ID", "77").env("PMIX_RANK", "3"));
    assert_eq!(program.first_line, "1000 iterations\n");

    let result = folder.fabtop("counters --local --json");
    let row = |name: &str| result.row(json!({"source": "app", "pid": program.pid(), "name": name}));
    assert_eq!(row("solver.iterations")["raw"], 1000);
    assert_eq!(row("solver.restarts")["raw"], 0);

    let balance = row("solver.balance");
    assert_eq!(balance["raw"], -8000);
    assert_eq!(balance["unit"], "bytes");
    assert_eq!(balance["process"]["job"], "77");
    assert_eq!(balance["process"]["rank"], 3);

    let mode = segments(folder)[0].metadata().unwrap().mode();
    assert_eq!(mode & 0o777, 0o600);

    program.finish();
    assert!(segments(folder).is_empty());
}

#[test]
fn the_example_runs_from_c_and_cpp_shared_and_static() {
    let folder = Folder::new();
    let source = "prefix/share/fabtop/solver.c";

    for line in [
        format!("cc -std=c99 -pedantic {source} $FLAGS"),
        format!("c++ -x c++ {source} $FLAGS"),
        format!("cc {source} {LINK_STATICALLY}"),
    ] {
        check_the_example(folder.compile(&line));
    }
}

#[test]
fn counts_stay_exact_across_forks_libraries_and_any_cpu() {
    let folder = writer();
    folder.compile(&format!(
        "cc -shared -fPIC -Wl,-Bsymbolic -o plugin.so $P/writer.c {LINK_STATICALLY}"
    ));

    for (way, total) in [("fork", 100), ("cpus", 2006), ("plugin", 8)] {
        for tunables in ["", "glibc.pthread.rseq=0"] {
            let mut command = folder.command("./writer");
            let program = Program::start(command.arg(way).env("GLIBC_TUNABLES", tunables));

            assert_eq!(hits(&folder, program.reported_pid()), total, "{way}");
            if way == "fork" {
                assert_eq!(hits(&folder, program.pid()), 5);
            }

            program.finish();
            assert!(segments(&folder).is_empty(), "{way}");
        }
    }
}

#[test]
fn a_segment_grows_and_takes_memory_only_where_it_is_touched() {
    let folder = writer();
    let program = Program::start(folder.command("./writer").arg("many"));

    let result = folder.fabtop(&format!("counters --pid {} --json", program.pid()));
    assert_eq!(result.row(json!({"name": "many.n65535"}))["raw"], 65535);

    // The records alone are 17 MB, and all rows would be 1 GB.
    let used_bytes = segments(&folder)[0].metadata().unwrap().blocks() * 512;
    assert!(used_bytes < 24 << 20);
}

#[test]
fn another_process_never_sees_a_counter_fall() {
    let folder = writer();
    let program = Program::start(folder.command("./writer").arg("spin"));
    let pid = program.pid();

    let result = folder.fabtop(&format!(
        "counters --pid {pid} --interval 1ms --count 300 --json"
    ));

    let mut values = Vec::new();
    for line in result.out.lines() {
        let reading: Value = serde_json::from_str(line).unwrap();
        values.push(reading["counters"][0]["raw"].as_u64().unwrap());
    }
    assert_eq!(values.len(), 300);
    assert!(values.is_sorted());
    assert!(values.first() < values.last());
}

#[test]
fn without_shared_memory_it_counts_privately() {
    let folder = writer();

    for script in [
        "FABTOP_COUNTERS_DISABLE=1 exec ./writer",
        "FABTOP_COUNTERS_DIR=absent exec ./writer",
        "ulimit -f 0; exec ./writer",
        "ulimit -f 200; exec ./writer",
    ] {
        let program = Program::start(folder.command("sh").args(["-c", script]));
        assert_eq!(program.reported_count(), 5, "{script}");

        program.finish();
        assert!(segments(&folder).is_empty(), "{script}");
    }
}

#[test]
fn a_link_under_the_segments_name_is_passed_over() {
    let folder = writer();
    let script = "started=$(cut -d' ' -f22 /proc/$$/stat); \
                  ln -s ../../victim dev/shm/fabtop-$$-$started-0; exec ./writer";

    let program = Program::start(folder.command("sh").args(["-c", script]));
    assert_eq!(program.reported_count(), 5);
    assert_eq!(hits(&folder, program.pid()), 5);

    program.finish();
    assert_eq!(segments(&folder).len(), 1);
    assert!(!folder.path("victim").exists());
}

#[test]
fn rows_that_cannot_be_had_raise_no_signal() {
    let folder = writer();
    let program = Program::start(folder.command("./writer").arg("late"));

    // Untouched rows beyond the file's end fault just as those on a full file system do.
    let start_of_rows = 128 << 10;
    let segment = fs::File::options().write(true).open(&segments(&folder)[0]);
    segment.unwrap().set_len(start_of_rows).unwrap();

    program.finish();
}

#[test]
fn stale_and_kept_segments_are_told_from_live_ones() {
    let folder = writer();
    let killed = Program::start(&mut folder.command("./writer"));
    let kept = Program::start(folder.command("./writer").env("FABTOP_COUNTERS_KEEP", "1"));
    let _live = Program::start(&mut folder.command("./writer"));
    let kept_pid = kept.pid();
    drop(killed);
    kept.finish();

    let result = folder.fabtop("counters --local --json");
    result.says("is stale");
    assert_eq!(list(&result.json()["counters"]).len(), 1);
    assert_eq!(hits(&folder, kept_pid), 5);

    folder.fabtop("counters --remove-stale");
    assert_eq!(segments(&folder).len(), 1);

    let uninstrumented = folder.fabtop("counters --pid 1");
    uninstrumented.refuses("process 1 has no counters");
}

/// What libdazzle's own reader prints for a process.
fn dazzle_listing(folder: &Folder, pid: u32) -> String {
    let path = |pid| format!("/dev/shm/DzlCounters-{pid}");

    // That reader takes only small pids, so it is given a second name for the same segment.
    for alias in 60_000..65_000 {
        if fs::hard_link(path(pid), path(alias)).is_ok() {
            let listing = folder.tool(&format!("dazzle-list-counters {alias}"));
            fs::remove_file(path(alias)).unwrap();
            return listing;
        }
    }

    panic!("no second name could be made for {}", path(pid));
}

#[test]
fn libdazzle_counters_equal_its_own_reader() {
    let folder = Folder::new();
    folder.compile("cc $P/dazzle.c $(pkg-config --cflags --libs libdazzle-1.0)");
    let program = Program::start(folder.command("./a.out").arg("8"));

    let theirs = dazzle_listing(&folder, program.pid());
    let ours = fabtop(&format!("counters --pid {} --json", program.pid()));

    let mut compared = 0;
    for line in theirs.lines() {
        let cells: Vec<&str> = line.split(" : ").map(str::trim).collect();
        if let ["demo", name, value, ..] = cells[..] {
            let row = ours.row(json!({"name": format!("demo.{name}")}));
            assert_eq!(row["raw"].to_string(), value);
            compared += 1;
        }
    }
    assert_eq!(compared, 8);
    assert_eq!(list(&ours.json()["counters"]).len(), 8);

    program.finish();
}

#[test]
fn the_profiler_counts_an_unmodified_mpi_program() {
    let folder = mpi_program();
    folder.tool(&format!(
        "{MPIRUN} -x FABTOP_COUNTERS_KEEP=1 -x LD_PRELOAD=./libfabtop_mpi.so ./ranks"
    ));

    let mut pids = Vec::new();
    for segment in segments(&folder) {
        let name = segment.file_name().unwrap().to_str().unwrap();
        pids.push(name.split('-').nth(1).unwrap().to_owned());
    }
    assert_eq!(pids.len(), 2);

    let result = folder.fabtop(&format!("counters --json --pid {}", pids.join(",")));
    let row = |name: &str| result.row(json!({"name": name}));
    assert_eq!(row("mpi.send.calls")["raw"], 10);
    assert_eq!(row("mpi.send.bytes")["raw"], 1000);
    assert_eq!(row("mpi.recv.bytes")["raw"], 1000);
    assert_eq!(row("mpi.allreduce.bytes")["raw"], 120);

    let time = row("mpi.allreduce.time");
    assert_eq!(time["unit"], "seconds");
    assert!(time["value"].as_f64().unwrap() > 0.0);
}
