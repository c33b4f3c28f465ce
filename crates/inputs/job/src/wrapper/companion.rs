//! Further runs of this program, which do the wrapper's heavy work.
//!
//! A companion has the same arguments, and a variable that names its task. It blocks all signals
//! and has a process group of its own, so it finishes its work even if the job's group is killed.
#![allow(unsafe_code)]

use super::inherited;
use super::signals::{self, SignalSet};
use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

const TASK_VARIABLE: &str = "FABTOP_COMPANION";

const ENDING_SIGNALS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A companion, as its wrapper holds it.
pub struct Companion {
    child: Child,
    /// Its standard input. It sends one byte when it is ready, and stops when this is closed.
    line: UnixStream,
}

impl Companion {
    /// Starts one for this task.
    pub fn start(task: &str) -> io::Result<Companion> {
        let (line, far_end) = UnixStream::pair()?;

        // While SIGCHLD is ignored, the kernel keeps no child's status.
        signals::use_default_action(libc::SIGCHLD);

        // This path still leads to this program after an upgrade has replaced it.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("fabtop").args(std::env::args_os().skip(1));
        command.env(TASK_VARIABLE, task).process_group(0);
        command.stdin(OwnedFd::from(far_end)).stdout(Stdio::null());

        // SAFETY: the calls neither allocate nor take a lock.
        unsafe {
            command.pre_exec(|| {
                SignalSet::all().block_only();
                Ok(())
            })
        };

        let child = command.spawn()?;
        Ok(Companion { child, line })
    }

    /// Waits until it is ready, or has ended.
    pub fn wait_until_ready(&mut self) {
        // Either way, the command is to start now.
        let _ = self.line.read_exact(&mut [0]);
    }

    /// Asks it to finish, and waits until it has. A second interruption kills it.
    pub fn finish(mut self, interruptions: &mut Interruptions) -> io::Result<ExitStatus> {
        // It may have ended already.
        let _ = self.line.shutdown(Shutdown::Both);

        if !interruptions.wait_bearing(1, || !matches!(self.child.try_wait(), Ok(None))) {
            self.child.kill()?;
        }
        self.child.wait()
    }
}

/// A companion's own end of the line to its wrapper.
pub struct Tether {
    /// What it is to do.
    pub task: String,
    line: UnixStream,
}

impl Tether {
    /// It is `None` unless this process is a companion.
    pub fn take_up() -> Option<io::Result<Tether>> {
        let task = std::env::var(TASK_VARIABLE).ok()?;

        // SAFETY: the name ends with a NUL.
        unsafe { libc::prctl(libc::PR_SET_NAME, c"fabtop-recorder".as_ptr()) };

        let line = io::stdin().as_fd().try_clone_to_owned();
        Some(line.map(|line| Tether {
            task,
            line: line.into(),
        }))
    }

    /// Lets go of the job's descriptors, and has the command started. It is called only once.
    pub fn report_ready(&self) {
        inherited::at_birth().release_descriptors();

        // A wrapper that has gone is noticed by the wait.
        let _ = (&self.line).write_all(&[1]);
    }

    /// Waits until the wrapper asks for the end, or is killed.
    pub fn wait_for_end(&self) {
        // An error, too, means that the wrapper has gone.
        let _ = (&self.line).read_exact(&mut [0]);
    }
}

/// The signals that have asked the wrapper to end since its command did.
#[derive(Default)]
pub struct Interruptions {
    count: usize,
}

impl Interruptions {
    /// Waits until `is_done`, unless there is an interruption. All signals must be blocked.
    pub fn wait_until(&mut self, is_done: impl FnMut() -> bool) {
        self.wait_bearing(0, is_done);
    }

    /// Returns false if it gave up, after more interruptions than that.
    fn wait_bearing(&mut self, interruptions: usize, mut is_done: impl FnMut() -> bool) -> bool {
        let mut awaited = ENDING_SIGNALS.to_vec();
        awaited.retain(|&signal| !inherited::at_birth().ignores(signal));
        awaited.push(libc::SIGCHLD);
        let awaited = SignalSet::of(&awaited);

        while !is_done() {
            if self.count > interruptions {
                return false;
            }

            let arrival = awaited.take(Some(POLL_INTERVAL));
            if arrival.is_some_and(|arrival| arrival.signal != libc::SIGCHLD) {
                self.count += 1;
            }
        }

        true
    }
}
