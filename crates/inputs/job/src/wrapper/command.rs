//! Starting the command, and standing in for it until it ends.
#![allow(unsafe_code)]

use super::inherited;
use super::relay::{GRACE, Post, Reach, Relay};
use super::signals::{self, Arrival, Pid, SignalSet};
use super::witness::{self, Witness};
use std::ffi::c_int;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

// The statuses that a shell gives in the same cases.
const STATUS_NOT_EXECUTABLE: u8 = 126;
const STATUS_NOT_FOUND: u8 = 127;
const STATUS_SIGNAL_BASE: i32 = 128;

/// The errors which say that the job's limits leave no room for a wrapper.
const SHORTAGES: [c_int; 4] = [libc::EAGAIN, libc::ENOMEM, libc::EMFILE, libc::ENFILE];

/// The signals that a terminal sends to its foreground group.
const TERMINAL_SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP, libc::SIGWINCH];

/// A command that could not be started or awaited.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {program}: {cause}")]
pub struct CommandError {
    program: String,
    cause: io::Error,
}

impl CommandError {
    /// How a shell would have it end.
    pub fn ending(&self) -> Ending {
        if self.cause.kind() == io::ErrorKind::NotFound {
            Ending::Status(STATUS_NOT_FOUND)
        } else {
            Ending::Status(STATUS_NOT_EXECUTABLE)
        }
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// Its exit status. Death by a signal gives 128 plus the signal's number.
    Status(u8),
    /// Ctrl-C killed it.
    CtrlC,
}

impl Ending {
    /// Returns the status with which the wrapper is to exit.
    ///
    /// After Ctrl-C it dies of SIGINT instead, since only that ends a shell's loop or script.
    pub fn imitate(self) -> u8 {
        match self {
            Ending::Status(status) => status,
            Ending::CtrlC => {
                signals::suffer(libc::SIGINT);
                (STATUS_SIGNAL_BASE + libc::SIGINT) as u8
            }
        }
    }
}

/// Runs a command to its end. It is for a process with one thread, and only once.
///
/// Afterwards all signals are blocked, and of the streams only standard error is left.
pub fn run_command(command: &mut Command) -> Result<Ending, CommandError> {
    let wrapper = signals::own_pid();
    let inherited = inherited::at_birth();

    // SAFETY: none of these calls allocates or takes a lock.
    unsafe {
        command.pre_exec(move || {
            if signals::own_pid() != wrapper {
                signals::die_with(wrapper);
            }
            inherited.restore();
            Ok(())
        })
    };

    let outcome = match Supervisor::start(command) {
        Ok(supervisor) => supervisor.run(),
        Err(error) if is_shortage(&error) => Err(command.exec()),
        Err(error) => Err(error),
    };

    outcome.map_err(|cause| CommandError {
        program: command.get_program().display().to_string(),
        cause,
    })
}

fn is_shortage(error: &io::Error) -> bool {
    let code = error.raw_os_error();
    code.is_some_and(|code| SHORTAGES.contains(&code))
}

struct Supervisor {
    command: Pid,
    /// The signal that holds the command stopped.
    stopped_by: Option<c_int>,
    has_ended: bool,
    has_had_ctrl_c: bool,
    pending: OwnedFd,
    witnesses: Vec<Witness>,
    /// The last waker, whose SIGCONT is not for the command.
    waker: Option<Pid>,
    relay: Relay,
}

impl Supervisor {
    fn start(command: &mut Command) -> io::Result<Supervisor> {
        let pending = SignalSet::all().descriptor()?;
        signals::use_default_action(libc::SIGCHLD);

        let usual_mask = SignalSet::blocked();
        SignalSet::all().block_only();

        let mut posts = vec![Post::Inside];
        if leads_its_group() {
            posts.push(Post::Outside);
        }

        let mut witnesses = Vec::new();
        for post in posts {
            match Witness::start(post, 1 + command.get_args().len()) {
                Ok(witness) => witnesses.push(witness),
                Err(error) => tracing::warn!(%error, "a signal may reach the command twice"),
            }
        }

        // What has come so far has missed the command. It acts on the wrapper, as it would have on
        // a command that had only just started.
        usual_mask.block_only();
        SignalSet::all().block_only();

        let command = command.spawn()?.id().cast_signed();
        inherited::at_birth().release_descriptors();

        Ok(Supervisor {
            command,
            stopped_by: None,
            has_ended: false,
            has_had_ctrl_c: false,
            pending,
            witnesses,
            waker: None,
            relay: Relay::default(),
        })
    }

    fn run(mut self) -> io::Result<Ending> {
        loop {
            let now = Instant::now();
            self.take_signals();
            self.pass_on_due_signals(now);
            self.relay.expire(now);

            if let Some(status) = self.follow_command()? {
                // Its last act may have been a signal to its parent.
                self.has_ended = true;
                self.take_signals();
                self.pass_on_due_signals(Instant::now() + GRACE);

                return Ok(self.ending(status));
            }

            match self.stopped_by {
                Some(signal) if !self.relay.holds_any() => self.stop_too(signal),
                _ => self.sleep(),
            }
        }
    }

    fn take_signals(&mut self) {
        while let Some(arrival) = SignalSet::all().take(Some(Duration::ZERO)) {
            self.has_had_ctrl_c |= arrival.signal == libc::SIGINT && arrival.code > 0;

            if !self.concerns_only_the_wrapper(&arrival) {
                self.relay.hold(arrival, Instant::now());
            }
        }

        for witness in &mut self.witnesses {
            witness.listen(&mut self.relay);
        }
    }

    fn concerns_only_the_wrapper(&self, arrival: &Arrival) -> bool {
        if arrival.code > 0 {
            return [libc::SIGCHLD, libc::SIGXCPU].contains(&arrival.signal);
        }

        // The SIGPIPE or SIGXFSZ of a write names the writer as its sender.
        arrival.sender == signals::own_pid() || Some(arrival.sender) == self.waker
    }

    fn pass_on_due_signals(&mut self, now: Instant) {
        while let Some(arrival) = self.relay.due(now) {
            for witness in &mut self.witnesses {
                if arrival.signal == libc::SIGCONT {
                    witness.resume();
                }
                witness.catch_up(&mut self.relay);
            }

            let reach = self.relay.decide();
            if let Some(target) = reach.and_then(|reach| self.target(&arrival, reach)) {
                signals::pass_on(target, &arrival);
            }
        }
    }

    /// Who would have had this signal without the wrapper, and has not had it.
    fn target(&self, arrival: &Arrival, mut reach: Reach) -> Option<Pid> {
        // This holds even where no witness could be started.
        if arrival.code > 0 && TERMINAL_SIGNALS.contains(&arrival.signal) {
            reach = Reach::Group;
        }

        match reach {
            Reach::Wrapper if arrival.sender == self.command => {
                Some(signals::parent_pid()).filter(|&parent| parent > 0)
            }
            // Its id may be another process's by now.
            _ if self.has_ended => None,
            Reach::Wrapper => Some(self.command),

            // In the wrapper's place the command would have led this group, and not a new one.
            Reach::Group => {
                let has_left = signals::group_of(self.command) == self.command;
                (has_left && leads_its_group()).then_some(-self.command)
            }
            Reach::EveryProcess => None,
        }
    }

    /// Notes whether the command has stopped or gone on, and returns its status once it has ended.
    fn follow_command(&mut self) -> io::Result<Option<ExitStatus>> {
        let flags = libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED;
        let mut raw = 0;

        // SAFETY: the call only fills the status.
        match unsafe { libc::waitpid(self.command, &mut raw, flags) } {
            -1 => return Err(io::Error::last_os_error()),
            0 => return Ok(None),
            _ => {}
        }

        let status = ExitStatus::from_raw(raw);
        self.stopped_by = status.stopped_signal();

        let is_alive = self.stopped_by.is_some() || status.continued();
        Ok((!is_alive).then_some(status))
    }

    /// Stops as the command has, since that is all that a shell sees, until either is continued.
    fn stop_too(&mut self, signal: c_int) {
        let Ok(waker) = witness::start_waker(self.command) else {
            return self.sleep();
        };
        self.waker = Some(waker.pid);

        // Stopping would drop a SIGCONT that has come meanwhile.
        self.take_signals();
        if self.relay.holds_any() {
            return;
        }

        signals::suffer(signal);

        // The kernel does not let a terminal's signals stop a group that has no shell.
        if !signals::is_pending(libc::SIGCONT) {
            self.stopped_by = None;
        }
    }

    fn sleep(&self) {
        let mut descriptors = vec![self.pending.as_fd()];
        descriptors.extend(self.witnesses.iter().filter_map(Witness::descriptor));

        let deadline = self.relay.next_deadline();
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        signals::wait_for_input(&descriptors, timeout);
    }

    fn ending(&self, status: ExitStatus) -> Ending {
        match status.signal() {
            Some(libc::SIGINT) if self.has_had_ctrl_c => Ending::CtrlC,
            Some(signal) => Ending::Status((STATUS_SIGNAL_BASE + signal) as u8),
            None => Ending::Status(status.code().unwrap_or(1) as u8),
        }
    }
}

fn leads_its_group() -> bool {
    signals::group_of(signals::own_pid()) == signals::own_pid()
}
