//! Starting, awaiting and timing other programs.
#![allow(unsafe_code)]

use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// A child that ends with the test.
pub struct Daemon(pub Child);

impl Daemon {
    pub fn start(command: &mut Command) -> Daemon {
        Daemon(command.spawn().unwrap_or_else(|error| {
            panic!("{:?}: {error}; run scripts/test", command.get_program())
        }))
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(self.0.id() as i32, signal) };
    }

    /// Asks it to end, and waits until it has.
    pub fn stop(mut self) -> ExitStatus {
        self.signal(libc::SIGTERM);
        self.0.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The limit is far above any real wait, so that a slow machine passes and a hang still fails.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(240),
            "gave up waiting for {what}"
        );
        std::thread::sleep(
            (start.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(250)),
        );
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub megabytes: f64,
}

/// Runs a command with its output thrown away, under GNU time, whose small size does not count as the command's.
pub fn timed(command: &Command) -> Timing {
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut outer = Command::new("/usr/bin/time");
    outer
        .args(["-q", "-f", "%U %S %M", "-o"])
        .arg(report.path())
        .arg("env");
    outer.args(
        command
            .get_envs()
            .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display()))),
    );
    outer
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    let start = Instant::now();
    let status = outer
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .unwrap();
    let seconds = start.elapsed().as_secs_f64();
    assert!(
        ![Some(2), Some(101), Some(127)].contains(&status.code()),
        "{command:?} failed"
    );
    let figures: Vec<f64> = std::fs::read_to_string(report.path())
        .unwrap()
        .split_whitespace()
        .filter_map(|word| word.parse().ok())
        .collect();
    Timing {
        seconds,
        cpu_seconds: figures[0] + figures[1],
        megabytes: figures[2] * 1024.0 / 1e6,
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
