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
