//! Running `fabtop-sm` in a lab.

use fabtop_lab::{Daemon, Lab, eventually};
use serde_json::Value;
use std::fs::File;
use std::process::{Command, Output, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_fabtop-sm");

/// What a run printed, and its status.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        Run {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// The program on a host of the lab, with that host's state folder.
pub fn command(lab: &Lab, host: &str, arguments: &str) -> Command {
    let mut command = lab.command(BINARY);
    command
        .args(arguments.split_whitespace())
        .args(["--state", &format!("state-{host}")])
        .stdin(Stdio::null());

    if host != FIRST {
        command.env("SIM_HOST", host);
    }
    command
}

/// Stands for the first node of the net file, whatever its name.
pub const FIRST: &str = "first";

/// Runs the program on the first node until it exits.
pub fn run(lab: &Lab, arguments: &str) -> Run {
    command(lab, FIRST, arguments).output().unwrap().into()
}

/// A manager that runs until it is stopped or dropped.
pub struct Running {
    pub daemon: Daemon,
    host: String,
}

impl Running {
    /// Starts a manager, and does not wait for it.
    pub fn start(lab: &Lab, host: &str, arguments: &str) -> Running {
        let log = File::create(lab.path(format!("fabtop-sm-{host}.log"))).unwrap();

        Running {
            daemon: Daemon::start(command(lab, host, arguments).stderr(log)),
            host: host.to_owned(),
        }
    }

    /// Starts a manager on the first node, and waits until the subnet is up.
    pub fn master(lab: &Lab, arguments: &str) -> Running {
        let manager = Running::start(lab, FIRST, arguments);
        manager.await_status(lab, "the subnet up", |status| status["subnet_up"] == true);
        manager
    }

    pub fn log(&self, lab: &Lab) -> String {
        lab.read(&format!("fabtop-sm-{}.log", self.host))
    }

    /// Gives it a command, such as `drain spine0`.
    pub fn ask(&self, lab: &Lab, arguments: &str) -> Run {
        command(lab, &self.host, arguments).output().unwrap().into()
    }

    /// Its status, which is null until it listens.
    pub fn status(&self, lab: &Lab) -> Value {
        serde_json::from_str(&self.ask(lab, "status --json").stdout).unwrap_or_default()
    }

    pub fn await_status(&self, lab: &Lab, what: &str, holds: impl Fn(&Value) -> bool) {
        eventually(what, || holds(&self.status(lab)));
    }
}

/// Runs `--once`, which must bring the whole subnet up, and returns what it printed.
#[track_caller]
pub fn bring_up(lab: &Lab, arguments: &str) -> String {
    let run = run(lab, &format!("--once {arguments}"));

    assert_eq!(run.status, Some(0), "{run:?}");
    run.stdout
}

/// Writes a file in the lab's folder.
pub fn write(lab: &Lab, name: &str, text: &str) {
    std::fs::write(lab.path(name), text).unwrap();
}

impl Running {
    /// One of the totals in its status.
    pub fn total(&self, lab: &Lab, name: &str) -> u64 {
        self.status(lab)[name].as_u64().unwrap()
    }

    /// Waits until the subnet is up with this many links.
    pub fn await_links(&self, lab: &Lab, links: usize) {
        self.await_status(lab, &format!("{links} active links"), |status| {
            status["subnet_up"] == true && status["active_links"] == links
        });
    }

    /// Has it read its files again, and waits until it has swept and set everything.
    pub fn reload(&self, lab: &Lab) {
        let sweeps = self.total(lab, "heavy_sweeps");
        self.daemon.signal(libc::SIGHUP);
        eventually("a heavy sweep", || self.total(lab, "heavy_sweeps") > sweeps);

        // A command waits for the sweep, even one that is refused.
        self.ask(lab, "undrain nothing");
    }
}
