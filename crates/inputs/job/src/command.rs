//! Running a job's command as if nothing stood between it and its launcher.

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use signal_hook::low_level::siginfo::{Cause, Origin};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};

const FORWARDED_SIGNALS: [i32; 6] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];

// The statuses that a shell gives in the same cases.
const STATUS_NOT_EXECUTABLE: u8 = 126;
const STATUS_NOT_FOUND: u8 = 127;
const STATUS_SIGNAL_BASE: i32 = 128;

/// A command that could not be started or awaited.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {program}: {cause}")]
pub struct CommandError {
    program: String,
    cause: io::Error,
}

impl CommandError {
    /// The exit status that a shell would give.
    pub fn status(&self) -> u8 {
        if self.cause.kind() == io::ErrorKind::NotFound {
            STATUS_NOT_FOUND
        } else {
            STATUS_NOT_EXECUTABLE
        }
    }
}

/// Runs a command to its end, passes signals on to it, and returns its exit status.
///
/// Death by a signal gives 128 plus the signal's number.
pub fn run_command(command: &mut Command) -> Result<u8, CommandError> {
    match supervise(command) {
        Ok(status) => Ok(shell_status(status)),
        Err(cause) => Err(CommandError {
            program: command.get_program().display().to_string(),
            cause,
        }),
    }
}

fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    // The handlers come first, so that no signal falls between the start and the wait.
    let mut signals = SignalsInfo::<WithOrigin>::new(FORWARDED_SIGNALS)?;
    signals.add_signal(SIGCHLD)?;

    let mut child = command.spawn()?;

    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }

        for origin in signals.wait() {
            forward(&origin, &child);
        }
    }
}

fn forward(origin: &Origin, child: &Child) {
    // What the terminal sends has reached the command already.
    if origin.signal == SIGCHLD || origin.cause == Cause::Kernel {
        return;
    }

    if let Some(signal) = Signal::from_named_raw(origin.signal) {
        let outcome = kill_process(Pid::from_child(child), signal);
        tracing::debug!(?signal, ?outcome, "passed a signal on to the command");
    }
}

fn shell_status(status: ExitStatus) -> u8 {
    let code = match status.signal() {
        Some(signal) => STATUS_SIGNAL_BASE + signal,
        None => status.code().unwrap_or(1),
    };

    code as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> u8 {
        run_command(Command::new("sh").args(["-c", script])).unwrap()
    }

    #[test]
    fn the_commands_status_is_returned() {
        assert_eq!(shell("exit 7"), 7);
    }

    #[test]
    fn death_by_a_signal_is_128_plus_its_number() {
        assert_eq!(shell("kill -KILL $$"), 137);
    }

    #[test]
    fn a_command_that_cannot_start_has_a_shells_status() {
        let absent = run_command(&mut Command::new("./no-such-program")).unwrap_err();
        let not_a_program = run_command(&mut Command::new("/dev/null")).unwrap_err();

        assert_eq!(absent.status(), 127);
        assert_eq!(not_a_program.status(), 126);
        assert!(absent.to_string().contains("./no-such-program"));
    }
}
