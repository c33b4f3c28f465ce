//! The wrapper's small children, which see for it what it cannot see itself.
#![allow(unsafe_code)]

use super::inherited;
use super::relay::{Post, Relay, Sighting};
use super::signals::{self, Pid, SignalSet};
use std::ffi::CStr;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// It has no "fabtop" in it, since `pkill fabtop` reaches the wrapper and not the command.
const NAME: &CStr = c"job-witness";

/// How long a witness that someone has stopped may hold a signal up.
const MAX_ANSWER_TIME: Duration = Duration::from_secs(2);

/// How often the waker looks at a stopped command.
const WAKER_INTERVAL: Duration = Duration::from_millis(100);

/// A copy of this process, which ends when this is dropped or this process is killed.
pub struct Fork {
    pub pid: Pid,
}

impl Fork {
    fn start(post: Post, work: impl FnOnce()) -> io::Result<Fork> {
        let parent = signals::own_pid();

        // SAFETY: the wrapper has one thread, and the child never returns to its code.
        let pid = unsafe { libc::fork() };
        if pid < 0 {
            return Err(io::Error::last_os_error());
        }

        if pid == 0 {
            signals::die_with(parent);

            // SAFETY: the name ends with a NUL.
            unsafe { libc::prctl(libc::PR_SET_NAME, NAME.as_ptr()) };
            work();

            // SAFETY: this ends the child, and runs none of its parent's handlers.
            unsafe { libc::_exit(0) };
        }

        if post == Post::Outside {
            // SAFETY: the call touches no memory.
            unsafe { libc::setpgid(pid, pid) };
        }
        Ok(Fork { pid })
    }
}

impl Drop for Fork {
    fn drop(&mut self) {
        signals::send(self.pid, libc::SIGKILL);

        // SAFETY: no status is asked for.
        unsafe { libc::waitpid(self.pid, std::ptr::null_mut(), 0) };
    }
}

/// A process that tells of each signal that it gets. Nobody means it alone, so the command has
/// had those signals too.
pub struct Witness {
    post: Post,
    process: Fork,
    /// Each report is a signal's number and its sender.
    reports: UnixStream,
    /// The reports that it owes, for the wrapper's own signals.
    unanswered: usize,
    has_ended: bool,
}

impl Witness {
    /// Starts one for a command of this many words. All signals must be blocked.
    pub fn start(post: Post, command_words: usize) -> io::Result<Witness> {
        let (reports, far_end) = UnixStream::pair()?;
        reports.set_nonblocking(true)?;

        let process = Fork::start(post, || {
            let inherited = inherited::at_birth();
            inherited.release_descriptors();

            // So `pkill -f` takes the witness when it takes the command.
            // SAFETY: a forked child has one thread.
            unsafe { inherited.replace_arguments(&NAME.to_string_lossy(), command_words) };
            report_signals(far_end);
        })?;

        Ok(Witness {
            post,
            process,
            reports,
            unanswered: 0,
            has_ended: false,
        })
    }

    /// What to wait on for its next report, unless someone has killed it.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        (!self.has_ended).then(|| self.reports.as_fd())
    }

    /// Hands the reports that have come to the relay.
    pub fn listen(&mut self, relay: &mut Relay) {
        let mut report = [[0; 4]; 2];

        while !self.has_ended {
            match self.reports.read_exact(report.as_flattened_mut()) {
                Ok(()) => self.take_report(report.map(i32::from_ne_bytes), relay),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => self.has_ended = true,
            }
        }
    }

    fn take_report(&mut self, [signal, sender]: [i32; 2], relay: &mut Relay) {
        if sender != signals::own_pid() {
            let sighting = Sighting {
                post: self.post,
                signal,
                sender,
            };
            relay.note(sighting, Instant::now());
        } else if signal == libc::SIGRTMAX() {
            self.unanswered = self.unanswered.saturating_sub(1);
        }
    }

    /// Waits until it has reported all that it has had, however busy the machine is.
    pub fn catch_up(&mut self, relay: &mut Relay) {
        let deadline = Instant::now() + MAX_ANSWER_TIME;

        // The highest signal is the last to be taken from a queue.
        if signals::send(self.process.pid, libc::SIGRTMAX()) {
            self.unanswered += 1;
        }

        while self.unanswered > 0
            && let Some(descriptor) = self.descriptor()
            && let Some(remaining) = deadline.checked_duration_since(Instant::now())
        {
            signals::wait_for_input(&[descriptor], Some(remaining));
            self.listen(relay);
        }
    }

    /// Lets it go on, in case it was stopped along with the command.
    pub fn resume(&self) {
        signals::send(self.process.pid, libc::SIGCONT);
    }
}

fn report_signals(mut wrapper: UnixStream) {
    loop {
        let Some(arrival) = SignalSet::all().take(None) else {
            continue;
        };

        let report = [arrival.signal, arrival.sender].map(i32::to_ne_bytes);
        if wrapper.write_all(report.as_flattened()).is_err() {
            return;
        }
    }
}

/// Starts a process that continues the wrapper once the command is no longer stopped.
///
/// Without it, a command that is continued or killed by its own id would leave its wrapper stopped.
pub fn start_waker(command: Pid) -> io::Result<Fork> {
    Fork::start(Post::Outside, || {
        loop {
            std::thread::sleep(WAKER_INTERVAL);

            if !is_stopped(command) {
                signals::send(signals::parent_pid(), libc::SIGCONT);
            }
        }
    })
}

fn is_stopped(process: Pid) -> bool {
    let stat = std::fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);

    let fields = stat.rsplit_once(") ");
    fields.is_some_and(|(_command, fields)| fields.starts_with('T'))
}
