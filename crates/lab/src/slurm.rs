//! A real Slurm on loopback, with a munge key, ports and a folder of its own.

use crate::process::{Daemon, eventually, free_port};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Each node claims this many, whatever the machine has, so that jobs can share it.
const CPUS_OF_NODE: usize = 8;

const KEY_BYTES: usize = 128;

/// How long cancelled jobs may take to end before the daemons are stopped all the same.
const MAX_DRAINING: Duration = Duration::from_secs(30);

/// A cluster that lasts until it is dropped. Several can run at once, as root or as any user.
///
/// All its nodes are this machine. A task finds its node's name in `SLURMD_NODENAME`. There is no
/// slurmdbd, so `sacct` works only with `--completion`.
pub struct Slurm {
    /// In the order in which they are stopped.
    daemons: Vec<Daemon>,
    folder: TempDir,
}

impl Slurm {
    /// Starts a cluster with nodes of these names, and waits until all of them take jobs.
    pub fn up(nodes: &[&str]) -> Slurm {
        let mut slurm = Slurm {
            daemons: Vec::new(),
            folder: TempDir::with_prefix("fabtop-slurm-").unwrap(),
        };

        slurm.start_munge();

        fs::create_dir(slurm.path("state")).unwrap();
        fs::write(slurm.path("slurm.conf"), slurm.configuration(nodes)).unwrap();
        fs::write(slurm.path("completions"), "").unwrap();
        slurm.start("slurmctld", "controller", &["-D"]);

        for node in nodes {
            fs::create_dir(slurm.path(&format!("spool-{node}"))).unwrap();
            slurm.start("slurmd", node, &["-D", "-N", node]);
        }

        eventually("Slurm's nodes", || {
            slurm.assert_running();

            let states = slurm.answer("sinfo", &["--noheader", "--Node", "--format=%T"]);
            states.lines().filter(|&state| state == "idle").count() == nodes.len()
        });
        slurm
    }

    /// A command that sees this cluster and no other, such as `srun` or a program that runs it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);

        // The tests may themselves run in a job of a real cluster.
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let prefixes = ["SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SACCT_", "SCANCEL_"];
            if prefixes.iter().any(|prefix| text.starts_with(prefix)) {
                command.env_remove(&name);
            }
        }

        command.env("SLURM_CONF", self.path("slurm.conf"));
        command
    }

    /// Runs one of Slurm's commands, which must succeed, and returns its output without the ends.
    #[track_caller]
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        let mut command = self.command(program);
        command.args(arguments).current_dir(&self.folder);
        let output = command.output().unwrap();

        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{program} {arguments:?}: {said}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Submits a shell script with these options of `sbatch`, and returns the job's id.
    #[track_caller]
    pub fn submit(&self, options: &[&str], script: &str) -> String {
        let mut arguments = vec!["--parsable", "--output=/dev/null", "--wrap", script];
        arguments.extend(options);

        self.run("sbatch", &arguments)
    }

    /// Waits until a job is in a state, such as `RUNNING` or `COMPLETED`.
    pub fn wait_for(&self, job: &str, state: &str) {
        let arguments = ["--noheader", "--states=all", "--format=%T", "--jobs", job];

        eventually(&format!("job {job} to be {state}"), || {
            let states = self.answer("squeue", &arguments);
            !states.is_empty() && states.lines().all(|line| line == state)
        });
    }

    /// Makes the controller forget its jobs, as it does some minutes after each has ended.
    ///
    /// Only `sacct` knows them then. No job may be running, and new ones take the old ids again.
    pub fn forget_jobs(&mut self) {
        let controller = self.daemons.len() - 2;
        self.daemons.remove(controller).stop();

        self.start("slurmctld", "controller", &["-D", "-c"]);
        let restarted = self.daemons.remove(0);
        self.daemons.insert(controller, restarted);

        eventually("Slurm's controller", || {
            self.assert_running();
            self.answer("scontrol", &["ping"]).contains("is UP")
        });
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// What a command prints, which is nothing if it fails.
    fn answer(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program).args(arguments).output();
        let printed = output.map(|output| output.stdout).unwrap_or_default();

        String::from_utf8_lossy(&printed).into_owned()
    }

    fn start_munge(&mut self) {
        let mut key = [0; KEY_BYTES];
        let mut random = File::open("/dev/urandom").unwrap();
        random.read_exact(&mut key).unwrap();

        fs::write(self.path("key"), key).unwrap();
        fs::set_permissions(self.path("key"), Permissions::from_mode(0o600)).unwrap();

        let mut arguments = vec!["--foreground".to_owned()];
        for (option, name) in [
            ("socket", "munge"),
            ("key-file", "key"),
            ("pid-file", "munge.pid"),
            ("seed-file", "munge.seed"),
        ] {
            arguments.push(format!("--{option}={}", self.path(name).display()));
        }

        // munged wants every user to be able to reach its socket.
        fs::set_permissions(&self.folder, Permissions::from_mode(0o755)).unwrap();
        self.start("munged", "munge", &arguments);

        eventually("munge's socket", || {
            self.assert_running();
            self.path("munge").exists()
        });
    }

    fn start(&mut self, program: &str, log_name: &str, arguments: &[impl AsRef<OsStr>]) {
        let log = File::create(self.path(&format!("{log_name}.log"))).unwrap();

        // An ordinary user's search path lacks the daemons, and a daemon has no user's time zone.
        let mut command = self.command(format!("/usr/sbin/{program}"));
        command
            .args(arguments)
            .env_remove("TZ")
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log);

        self.daemons.insert(0, Daemon::start(&mut command));
    }

    fn assert_running(&mut self) {
        let has_ended = |daemon: &mut Daemon| daemon.0.try_wait().unwrap().is_some();
        if !self.daemons.iter_mut().any(has_ended) {
            return;
        }

        let mut logs = String::new();
        for entry in self.folder.path().read_dir().unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "log") {
                logs += &fs::read_to_string(path).unwrap_or_default();
            }
        }
        panic!("one of Slurm's daemons has ended:\n{logs}");
    }

    fn configuration(&self, nodes: &[&str]) -> String {
        let folder = self.folder.path().display();
        let user = self.run("id", &["--user", "--name"]);
        let port = free_port();

        let mut text = format!(
            "ClusterName=lab
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/completions
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MessageTimeout=30
KillWait=5
ReturnToService=2
PartitionName=all Nodes=ALL Default=YES State=UP
"
        );

        for node in nodes {
            let port = free_port();
            text += &format!(
                "NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} \
                 CPUs={CPUS_OF_NODE}\n"
            );
        }
        text
    }
}

impl Drop for Slurm {
    /// A job's processes would outlive the daemons, so the jobs end first.
    fn drop(&mut self) {
        let has_ended = |daemon: &mut Daemon| !matches!(daemon.0.try_wait(), Ok(None));
        if self.daemons.iter_mut().any(has_ended) || !self.path("slurm.conf").exists() {
            return;
        }

        self.answer("scancel", &["--partition=all"]);

        let start = Instant::now();
        while !self.answer("squeue", &["--noheader"]).is_empty() && start.elapsed() < MAX_DRAINING {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
