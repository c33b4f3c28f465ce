//! An InfiniBand management stack without hardware, for tests and benchmarks: ibsim answers MADs, OpenSM manages it.

pub mod net;
mod process;

pub use process::{Daemon, Timing, eventually, free_port, median, timed};

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const PROMPT: &str = "sim> ";

pub struct Lab {
    // Managers stop before the simulator that they talk to, and both before their folder goes.
    managers: Vec<Daemon>,
    simulator: Daemon,
    folder: tempfile::TempDir,
}

fn shim() -> PathBuf {
    let candidates = fs::read_dir("/usr/lib")
        .unwrap()
        .flatten()
        .map(|entry| entry.path().join("umad2sim/libumad2sim.so"));
    candidates
        .into_iter()
        .find(|path| path.exists())
        .expect("libumad2sim0 is not installed; run scripts/test")
}

impl Lab {
    /// A fabric with no subnet manager.
    pub fn unmanaged(net: &str) -> Lab {
        let folder = tempfile::Builder::new()
            .prefix("fabtop-lab-")
            .tempdir()
            .unwrap();
        fs::write(folder.path().join("net"), net).unwrap();
        let ports = |line: &str| {
            ["Switch", "Ca", "Hca", "Rt"].iter().find_map(|kind| {
                line.strip_prefix(kind)?
                    .split_whitespace()
                    .next()?
                    .parse::<usize>()
                    .ok()
            })
        };
        let sizes: Vec<usize> = net.lines().filter_map(ports).collect();
        let mut command = Command::new("ibsim");
        command.args([
            "-s",
            &format!("-N{}", sizes.len() + 1),
            &format!("-S{}", net.matches("\nSwitch").count() + 2),
            &format!("-P{}", sizes.iter().sum::<usize>() + sizes.len() + 1),
            "net",
        ]);
        command
            .current_dir(folder.path())
            .env("IBSIM_SOCKNAME", folder.path().file_name().unwrap())
            .stdin(Stdio::piped());
        command
            .stdout(File::create(folder.path().join("ibsim.out")).unwrap())
            .stderr(File::create(folder.path().join("ibsim.err")).unwrap());
        let mut lab = Lab {
            managers: Vec::new(),
            simulator: Daemon::start(&mut command),
            folder,
        };
        eventually("ibsim's prompt", || lab.read("ibsim.out").ends_with(PROMPT));
        // It answers only once its sockets are bound.
        lab.console("");
        lab
    }

    /// With OpenSM on the first node. Its dumps are in the lab's folder.
    pub fn up(net: &str, engine: &str, arguments: &[&str]) -> Lab {
        let mut lab = Lab::unmanaged(net);
        lab.manage(engine, arguments);
        lab
    }

    pub fn manage(&mut self, engine: &str, arguments: &[&str]) {
        let log = self.start_manager(
            None,
            &[
                &["-R", &format!("{engine},no_fallback"), "-D", "0x43"],
                arguments,
            ]
            .concat(),
        );
        eventually("SUBNET UP", || {
            assert!(
                !self.read(&log).contains("No routing engine able"),
                "{engine} refused the fabric"
            );
            self.read(&log).contains("SUBNET UP")
        });
    }

    /// Returns the name of its log.
    pub fn start_manager(&mut self, host: Option<&str>, arguments: &[&str]) -> String {
        let (log, cache) = (
            format!("opensm-{}.log", host.unwrap_or("first")),
            format!("cache-{}", host.unwrap_or("first")),
        );
        fs::create_dir_all(self.path(&cache)).unwrap();
        fs::write(self.path(&log), "").unwrap();
        let mut command = self.command("opensm");
        command
            .args([
                "-F",
                "/dev/null",
                "-f",
                &log,
                "-d2",
                "-s0",
                "--dump_files_dir",
                ".",
            ])
            .args(arguments);
        command
            .env("OSM_TMP_DIR", ".")
            .env("OSM_CACHE_DIR", cache)
            .envs(host.map(|host| ("SIM_HOST", host)));
        self.managers.push(Daemon::start(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        ));
        log
    }

    pub fn stop_first_manager(&mut self) {
        self.managers.remove(0).stop();
    }

    /// A command that sees this fabric and no other.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env("LD_PRELOAD", shim())
            .env("IBSIM_SOCKNAME", self.folder.path().file_name().unwrap());
        command
    }

    /// The standard output of a peer's command line, whatever its status.
    pub fn run(&self, line: &str) -> String {
        let mut words = line.split(' ');
        let output = self
            .command(words.next().unwrap())
            .args(words)
            .output()
            .unwrap_or_else(|error| panic!("{line}: {error}; run scripts/test"));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn console(&mut self, line: &str) {
        let before = self.read("ibsim.out").len();
        writeln!(self.simulator.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        eventually(line, || self.read("ibsim.out")[before..].ends_with(PROMPT));
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }
}

/// A path among the sample files that lie beside the project. Says that the test is skipped if they are absent.
pub fn sample(path: &str) -> Option<PathBuf> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples");
    if !samples.is_dir() {
        // Written past the harness, which hides what passing tests print.
        let _ = writeln!(std::io::stderr(), "skipped: the sample {path} is absent");
    }
    samples.is_dir().then(|| samples.join(path))
}
