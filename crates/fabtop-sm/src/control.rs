//! The socket in the state folder, through which `status` and `drain` reach a running manager.
//!
//! A connection carries one command and one answer, both as JSON.

use crate::args::Command;
use crate::status::SharedStatus;
use anyhow::{Context, Result, anyhow};
use std::fs::{self, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

const SOCKET: &str = "control";
const ONLY_OWNER: u32 = 0o600;
const MAX_COMMAND_BYTES: u64 = 4096;
const PATIENCE_WITH_CLIENT: Duration = Duration::from_secs(5);
const PATIENCE_WITH_MANAGER: Duration = Duration::from_secs(30);

/// What is printed, or why the command failed. The answer to `status` is always JSON.
pub type Answer = Result<String, String>;

/// A command that waits for the manager.
pub struct Request {
    pub command: Command,
    pub answer: Sender<Answer>,
}

/// The listening socket, which is removed when this is dropped.
pub struct Control {
    path: PathBuf,
    pub requests: Receiver<Request>,
}

impl Control {
    /// Listens in a state folder that this process has locked.
    pub fn listen(folder: &Path, status: SharedStatus) -> Result<Control> {
        let path = folder.join(SOCKET);
        let cannot = || {
            format!(
                "cannot listen on {}; choose another --state",
                path.display()
            )
        };

        // A manager that was killed has left its socket behind.
        let _ = fs::remove_file(&path);
        let listener = UnixListener::bind(&path).with_context(cannot)?;
        fs::set_permissions(&path, Permissions::from_mode(ONLY_OWNER)).with_context(cannot)?;

        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let status = status.clone();
                let sender = sender.clone();

                // A drain waits for its sweep, and must not hold up a question.
                thread::spawn(move || {
                    if let Err(error) = serve(stream, &status, &sender) {
                        tracing::debug!(%error, "a command was not answered");
                    }
                });
            }
        });

        Ok(Control { path, requests })
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn serve(mut stream: UnixStream, status: &SharedStatus, manager: &Sender<Request>) -> Result<()> {
    stream.set_read_timeout(Some(PATIENCE_WITH_CLIENT))?;
    let command = serde_json::from_reader((&stream).take(MAX_COMMAND_BYTES))?;

    let answer: Answer = match command {
        Command::Status { .. } => Ok(serde_json::to_string_pretty(&status.snapshot())?),
        command => {
            let (answer, answers) = mpsc::channel();
            manager.send(Request { command, answer })?;
            answers.recv()?
        }
    };

    Ok(stream.write_all(&serde_json::to_vec(&answer)?)?)
}

/// Gives the manager that runs with this state folder a command, and waits until that is done.
pub fn ask(folder: &Path, command: &Command) -> Result<String> {
    let mut stream = UnixStream::connect(folder.join(SOCKET)).map_err(|error| {
        let remedy = match error.kind() {
            ErrorKind::PermissionDenied => "run this as the manager's user, which is usually root",
            _ => "start one, or name its folder with --state",
        };

        anyhow!(
            "no manager answers in {}: {error}; {remedy}",
            folder.display()
        )
    })?;

    // Other commands wait for a sweep, but a question is answered at once by a process that runs.
    if matches!(command, Command::Status { .. }) {
        stream.set_read_timeout(Some(PATIENCE_WITH_MANAGER))?;
    }

    stream.write_all(&serde_json::to_vec(command)?)?;
    stream.shutdown(Shutdown::Write)?;

    let answer: Answer =
        serde_json::from_reader(stream).context("the manager gave no answer; see its log")?;
    answer.map_err(|message| anyhow!(message))
}
