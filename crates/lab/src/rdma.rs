//! Soft-RoCE under a real kernel, in the guest that `scripts/rdma-lab` boots.
//!
//! Device I is `rxeI` on `ethI`, and its cable ends at `swpI` of one switch. A boot is costly, so a
//! test queues many steps, boots once, and then looks at what each step did.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/rdma-lab");

/// After this long a step is killed, so that one that hangs leaves the others their turn.
const STEP_TIMEOUT_SECONDS: u32 = 240;

/// What every step can call. A server may take seconds to start, so its port is awaited.
const FUNCTIONS: &str = r#"
await_port() { until ss -ltn | grep -q ":$1 "; do sleep 0.2; done; }
"#;

/// A guest that has not booted yet, and what it will do.
pub struct RdmaLab {
    devices: usize,
    folder: TempDir,
    script: Vec<String>,
}

/// What the steps of one boot left behind.
pub struct RdmaRun {
    folder: TempDir,
}

/// What one step did.
#[derive(Clone, Debug)]
pub struct RdmaStep {
    /// Its output.
    pub stdout: String,
    /// Its errors.
    pub stderr: String,
    /// The status of its last command, or 137 if it was killed for taking too long.
    pub status: i32,
}

impl RdmaLab {
    /// A lab with this many devices.
    pub fn new(devices: usize) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        fs::create_dir(folder.path().join("steps")).expect("a folder for the steps");

        Self {
            devices,
            folder,
            script: vec!["set -e".to_owned()],
        }
    }

    /// The folder that both sides can write, at the same path. Each step starts in it.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Lets the steps call a program by its file's name, here and under `mpirun`.
    pub fn program(&mut self, path: impl AsRef<Path>) -> &mut Self {
        let folder = path.as_ref().parent().expect("a program's folder");
        let quoted = folder.display().to_string().replace('\'', r"'\''");
        self.set_up(&format!("export PATH='{quoted}':\"$PATH\""))
    }

    /// Queues a command that must succeed, and whose output does not matter.
    pub fn set_up(&mut self, command: &str) -> &mut Self {
        self.script.push(command.to_owned());
        self
    }

    /// Queues a bash script, which may fail. It can call `await_port PORT`.
    pub fn step(&mut self, name: &str, script: &str) -> &mut Self {
        let is_plain = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        assert!(is_plain, "the step {name:?} needs a name that suits a file");

        let path = step_file(self.folder(), name, "sh");
        assert!(!path.exists(), "two steps are called {name}");
        fs::write(path, format!("{FUNCTIONS}{script}\n")).expect("a step's script");

        let file = format!("steps/{name}");
        self.set_up(&format!(
            "status=0
            timeout --signal KILL {STEP_TIMEOUT_SECONDS} bash {file}.sh >{file}.out 2>{file}.err || status=$?
            echo $status >{file}.status"
        ))
    }

    /// Limits what flows to a device. A rate above a few Mbit/s does not hold on a busy machine.
    pub fn limit_rate(&mut self, device: usize, kilobits_per_second: u32) -> &mut Self {
        self.shape(
            device,
            &format!("tbf rate {kilobits_per_second}kbit burst 16k limit 2m"),
        )
    }

    /// Limits what flows to each device.
    pub fn limit_all_rates(&mut self, kilobits_per_second: u32) -> &mut Self {
        for device in 0..self.devices {
            self.limit_rate(device, kilobits_per_second);
        }
        self
    }

    /// Delays what flows to a device.
    pub fn delay(&mut self, device: usize, milliseconds: u32) -> &mut Self {
        self.shape(device, &format!("netem delay {milliseconds}ms"))
    }

    /// Drops a share of what flows to a device. At 100 the path is dead, though the link stays up.
    pub fn lose(&mut self, device: usize, percent: u32) -> &mut Self {
        self.shape(device, &format!("netem loss {percent}%"))
    }

    /// Takes a device's link down.
    pub fn unplug(&mut self, device: usize) -> &mut Self {
        self.set_up(&format!("ip -n switch link set swp{device} down"));
        self.await_state(device, "DOWN")
    }

    /// Brings a device's link up, with no limit, delay or loss.
    pub fn mend(&mut self, device: usize) -> &mut Self {
        self.shape(device, "pfifo limit 10000");
        self.set_up(&format!("ip -n switch link set swp{device} up"));
        self.await_state(device, "ACTIVE")
    }

    /// Boots the guest, and does all that was queued, in order.
    pub fn run(self) -> RdmaRun {
        fs::write(self.folder().join("steps/all"), self.script.join("\n"))
            .expect("the lab's script");

        // Guests that share the processors cannot hold their shaped rates, so they take turns.
        let turn = File::create(std::env::temp_dir().join(lock_name())).expect("the lab's lock");
        turn.lock().expect("the lab's lock");

        let output = Command::new(LAUNCHER)
            .args([
                "--devices",
                &self.devices.to_string(),
                "--timeout",
                "1800",
                "--share",
            ])
            .arg(self.folder())
            .args(["--", "bash", "steps/all"])
            .current_dir(self.folder())
            .output()
            .expect("scripts/rdma-lab starts");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "the RDMA lab failed ({}): {errors}",
            output.status
        );

        RdmaRun {
            folder: self.folder,
        }
    }

    /// A device has one discipline at a time, so this undoes any earlier one.
    fn shape(&mut self, device: usize, discipline: &str) -> &mut Self {
        self.set_up(&format!(
            "tc -n switch qdisc del dev swp{device} root 2>/dev/null || true"
        ));
        self.set_up(&format!(
            "tc -n switch qdisc add dev swp{device} root {discipline}"
        ))
    }

    fn await_state(&mut self, device: usize, state: &str) -> &mut Self {
        let file = format!("/sys/class/infiniband/rxe{device}/ports/1/state");
        self.set_up(&format!("until grep -q {state} {file}; do sleep 0.1; done"))
    }
}

impl RdmaRun {
    /// The shared folder, with whatever the steps wrote there.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What the step of this name did.
    pub fn step(&self, name: &str) -> RdmaStep {
        let read = |extension| match fs::read(step_file(self.folder(), name, extension)) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => panic!("the step {name} did not run: {error}"),
        };

        RdmaStep {
            stdout: read("out"),
            stderr: read("err"),
            status: read("status").trim().parse().expect("a status"),
        }
    }
}

/// A boot takes minutes, so a test that fails shows every step, and not only the first bad one.
impl Drop for RdmaRun {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }

        let entries = fs::read_dir(self.folder().join("steps"));
        let mut files = Vec::new();
        for entry in entries.into_iter().flatten().flatten() {
            files.push(entry.path());
        }
        files.sort();

        for file in files {
            let text = fs::read_to_string(&file).unwrap_or_default();
            println!("--- {}\n{text}", file.display());
        }
    }
}

fn step_file(folder: &Path, name: &str, extension: &str) -> PathBuf {
    folder.join(format!("steps/{name}.{extension}"))
}

/// Each user has a lock, since one user cannot open another's file.
fn lock_name() -> String {
    format!(
        "fabtop-rdma-lab-{}.lock",
        std::env::var("USER").unwrap_or_default()
    )
}
