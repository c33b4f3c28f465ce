//! The logs of devices and processes that come and go.
//!
//! This is a program of its own, since a subscriber changes the whole process.

use fabtop_devices::{Local, Selection};
use fabtop_model::{Collector, Frame, Process};
use std::fs;
use std::path::Path;
use tempfile::{NamedTempFile, TempDir};

fabtop_counters::counter!(SENDS, "mpi", "sends", "Messages sent");

fn add_adapter(root: &Path, device: &str) {
    let port = root.join(format!("sys/class/infiniband/{device}/ports/1"));
    fs::create_dir_all(port).unwrap();
}

/// Puts a copy of this process's segment under the root, and shows the process as running there.
fn add_this_process(root: &Path) {
    SENDS.inc();
    let this_process = Selection {
        pids: vec![std::process::id()],
        ..Selection::default()
    };
    let segments = fabtop_devices::apps::segments(&this_process, &mut Vec::new());
    let own = segments.iter().find(|segment| segment.live).unwrap();

    let folder = root.join("dev/shm");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(&own.path, folder.join(own.path.file_name().unwrap())).unwrap();

    let Process { pid, started, .. } = own.process;
    let folder = root.join(format!("proc/{pid}"));
    let stat = format!("{pid} (logs) S {}{started}", "0 ".repeat(18));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("stat"), stat).unwrap();
}

#[test]
fn what_is_found_and_lost_is_logged_once() {
    let log = NamedTempFile::new().unwrap();
    tracing_subscriber::fmt()
        .with_writer(log.reopen().unwrap())
        .without_time()
        .with_target(false)
        .init();

    let root = TempDir::new().unwrap();
    add_adapter(root.path(), "mlx5_0");
    add_adapter(root.path(), "mlx5_1");
    add_this_process(root.path());
    let mut local = Local::open(Selection {
        root: Some(root.path().into()),
        ..Selection::default()
    });

    fs::remove_dir_all(root.path().join("sys/class/infiniband/mlx5_0")).unwrap();
    fs::remove_dir_all(root.path().join("dev/shm")).unwrap();
    local.conclude();
    local.read(&mut Frame::default(), &mut Vec::new());

    let pid = std::process::id();
    let expected = [
        "found a device device=\"mlx5_0\"".into(),
        "found a device device=\"mlx5_1\"".into(),
        format!("found a process pid={pid} "),
        "lost a device device=\"mlx5_0\"".into(),
        format!("lost a process pid={pid} "),
    ];
    let log = fs::read_to_string(log).unwrap();
    assert_eq!(log.lines().count(), expected.len(), "{log}");
    for (line, words) in log.lines().zip(&expected) {
        assert!(line.contains(words), "{log}");
    }
}
