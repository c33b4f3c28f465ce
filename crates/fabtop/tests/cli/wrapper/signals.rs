//! Signals from other processes.

use super::*;
use fabtop_lab::{Daemon, Slurm};
use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

/// Starts a wrapper as the leader of a process group, as shells and launchers do.
fn start(folder: &Folder, job: &str) -> Daemon {
    let mut shell = with_default_signals(folder, "sh");
    shell.args(["-c", &format!("exec {} {job}", record())]);

    Daemon::start(shell.process_group(0).stderr(Stdio::null()))
}

/// All that can be caught, but for the mark, glibc's own two and SIGCONT, which cancels stops.
fn catchable_signals() -> Vec<String> {
    let left_out = [SIGKILL, SIGSTOP, SIGCONT, 32, 33];
    let signals = (1..64).filter(|signal| !left_out.contains(signal));

    signals.map(|signal| signal.to_string()).collect()
}

fn send(folder: &Folder, signals: &[String], targets: &str) {
    let signals = signals.join(" ");
    let script = format!("for signal in {signals}; do kill -$signal {targets} || exit; done");

    assert_eq!(folder.sh(&script).status, 0);
}

#[test]
fn every_signal_arrives_once_to_whomever_it_is_sent() {
    let folder = signal_logger();

    for (log, job) in [
        ("stayed", "./signals stayed"),
        ("left", "./signals left own-group"),
    ] {
        let mut wrapper = start(&folder, job);
        let pid = wrapper.0.id();
        pid_in(&folder, log);

        let children = folder.tool(&format!("pgrep -P {pid}"));
        let every_process = format!("{pid} {}", children.replace('\n', " "));

        for targets in [pid.to_string(), format!("-{pid}"), every_process] {
            for signals in [catchable_signals(), vec![SIGCONT.to_string()]] {
                send(&folder, &signals, &targets);
                assert_eq!(
                    logged_signals(&folder, log, pid),
                    signals,
                    "{job}: {targets}"
                );
            }
        }

        folder.tool(&format!("./signals --queue {pid} 42"));
        assert_eq!(logged_signals(&folder, log, pid), ["34=42"]);

        fs::remove_file(folder.path(log)).unwrap();
        assert_eq!(wrapper.0.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn slurms_signals_reach_each_task_once_and_the_step_has_one_summary() {
    let slurm = Slurm::up(&["n1"]);
    let folder = signal_logger();
    let task = format!(
        "echo $$ > wrapper$SLURM_PROCID; exec {} ./signals log$SLURM_PROCID",
        record()
    );

    let mut srun = slurm.command("srun");
    srun.args(["-n2", "sh", "-c", &task]);
    srun.current_dir(folder.path("")).stdin(Stdio::null());
    let mut srun = Daemon::start(srun.stderr(fs::File::create(folder.path("said")).unwrap()));
    pid_in(&folder, "log0");
    pid_in(&folder, "log1");

    for signal in ["USR1", "40"] {
        slurm.run("scancel", &["--signal", signal, "1.0"]);
    }

    for task in 0..2 {
        let log = format!("log{task}");
        wait_for_words(&folder, &log, "\n40\n");
        wait_for_words(&folder, &log, "\n10\n");

        let wrapper = pid_in(&folder, &format!("wrapper{task}"));
        assert_eq!(logged_signals(&folder, &log, wrapper), ["10", "40"]);
        fs::remove_file(folder.path(&log)).unwrap();
    }

    assert!(srun.0.wait().unwrap().success());
    assert_eq!(folder.read("said").matches("fabtop summary").count(), 1);
}

#[test]
fn a_hang_up_does_not_end_a_job_under_nohup() {
    let folder = Folder::new();
    let script = format!(
        "exec nohup {} sh -c 'echo $$ > pid; read line; exit 7'",
        record()
    );

    let mut shell = folder.command("sh");
    shell.args(["-c", &script]).process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null());
    let mut wrapper = Daemon::start(shell.stderr(Stdio::null()));
    pid_in(&folder, "pid");

    send(&folder, &["HUP".into()], &format!("-{}", wrapper.0.id()));

    // This also closes its standard input.
    assert_eq!(wrapper.0.wait().unwrap().code(), Some(7));
}

#[test]
fn death_by_a_signal_is_128_plus_its_number_and_the_recording_is_whole() {
    for signal in [libc::SIGINT, libc::SIGALRM, libc::SIGXCPU, 40] {
        let folder = Folder::new();
        let mut wrapper = start(
            &folder,
            "sh -c 'ulimit -c 0; echo $$ > pid; exec sleep 1000'",
        );
        pid_in(&folder, "pid");

        wrapper.signal(signal);

        assert_eq!(wrapper.0.wait().unwrap().code(), Some(128 + signal));
        assert!(is_finished(&folder));
    }
}

fn is_finished(folder: &Folder) -> bool {
    let manifest = folder.sh("cat job/*.recording.json").out;
    serde_json::from_str::<serde_json::Value>(&manifest).unwrap()["finished"] == true
}

#[test]
fn a_killed_wrapper_takes_the_job_along_and_leaves_no_segment() {
    let folder = Folder::new();
    folder.compile("cc -o brief $P/brief.c $FLAGS");
    let wrapper = start(&folder, "sh -c './brief 3; echo $$ > pid; exec sleep 1000'");
    let job = pid_in(&folder, "pid");

    wrapper.signal(SIGKILL);

    wait_for_state(job, 'Z');
    eventually("the recording's end", || is_finished(&folder));
    assert_eq!(folder.tool("ls dev/shm"), "");
}

#[test]
fn the_wrapper_stops_and_goes_on_with_its_job() {
    let folder = Folder::new();
    let mut daemon = start(&folder, "sh -c 'echo $$ > pid; exec sleep 1000'");
    let wrapper = daemon.0.id();
    let job = pid_in(&folder, "pid");
    let group = format!("-{wrapper}");

    for (stop, stopped, continued) in [
        (SIGTSTP, wrapper.to_string(), wrapper.to_string()),
        (SIGTTIN, group.clone(), group.clone()),
        (SIGTTOU, wrapper.to_string(), job.to_string()),
        (SIGSTOP, job.to_string(), job.to_string()),
        (SIGSTOP, group, wrapper.to_string()),
    ] {
        send(&folder, &[stop.to_string()], &stopped);
        wait_for_state(job, 'T');
        wait_for_state(wrapper, 'T');

        send(&folder, &[SIGCONT.to_string()], &continued);
        wait_for_state(job, 'S');
        wait_for_state(wrapper, 'S');
    }

    daemon.signal(SIGTSTP);
    wait_for_state(wrapper, 'T');
    send(&folder, &[SIGKILL.to_string()], &job.to_string());
    assert_eq!(daemon.0.wait().unwrap().code(), Some(137));
}

#[test]
fn a_signal_to_the_jobs_parent_goes_to_whoever_started_it() {
    let folder = Folder::new();

    for afterwards in ["until [ -e told ]; do sleep 0.05; done", "exit"] {
        let script = format!(
            "trap 'touch told' USR1; {} sh -c 'kill -USR1 $PPID; {afterwards}' & \
             wait; wait; rm told",
            record()
        );

        assert_eq!(folder.sh(&script).status, 0, "{afterwards}");
    }
}
