//! Running one of Slurm's commands, so that neither a user's settings nor a hang can spoil it.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// Slurm's own commands give up on a dead server before this, and wait for ever on a stuck one.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// Variables that begin so change what is listed, or how.
const PREFERENCES: [&str; 3] = ["SQUEUE_", "SACCT_", "SINFO_"];

/// Why a command gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0} cannot be run: {1}")]
    NotRun(String, std::io::Error),
    #[error("{0} did not answer within {seconds} s", seconds = .1.as_secs())]
    Hung(String, Duration),
    #[error("{0} said \"{1}\"")]
    Refused(String, String),
}

/// A command that prints no heading, and prints times as seconds since 1970.
pub fn slurm(program: &str) -> Command {
    let mut command = Command::new(program);

    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if PREFERENCES.iter().any(|prefix| text.starts_with(prefix)) {
            command.env_remove(&name);
        }
    }

    command.arg("--noheader").env("SLURM_TIME_FORMAT", "%s");
    command
}

/// What the command prints, if it succeeds in time.
pub fn output(command: &mut Command, patience: Duration) -> Result<String, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let deadline = Instant::now() + patience;
    tracing::debug!(?command, "asking Slurm");

    command.stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Err(Failure::NotRun(program, error)),
    };

    let streams = [read_all(child.stdout.take()), read_all(child.stderr.take())];
    let texts = streams.map(|stream| {
        let remaining = deadline.saturating_duration_since(Instant::now());
        stream.recv_timeout(remaining)
    });

    let [Ok(printed), Ok(complaints)] = texts else {
        // It may have ended at this very moment.
        let _ = child.kill();
        let _ = child.wait();
        return Err(Failure::Hung(program, patience));
    };

    if child.wait().is_ok_and(|status| status.success()) {
        return Ok(printed);
    }

    let last_words = complaints.trim().lines().last().unwrap_or_default();
    Err(Failure::Refused(program, last_words.into()))
}

fn read_all(stream: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();

    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut stream) = stream {
            // The command's status tells whether the answer is whole.
            let _ = stream.read_to_end(&mut bytes);
        }
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });

    receiver
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_hangs_is_given_up() {
        let failure = output(Command::new("sleep").arg("1000"), Duration::from_millis(10));

        assert!(matches!(failure, Err(Failure::Hung(..))), "{failure:?}");
    }

    #[test]
    fn a_refusal_is_told_in_the_commands_last_words() {
        let script = "echo 1; echo first >&2; echo last >&2; exit 1";

        let failure = output(Command::new("sh").args(["-c", script]), PATIENCE).unwrap_err();

        assert_eq!(failure.to_string(), "sh said \"last\"");
    }
}
