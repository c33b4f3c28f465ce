//! The `fabtop` program. It holds the arguments, and wires the other crates together.

mod archive;
mod commands;
mod held;
mod input;
mod judging;
mod logging;
mod output;
mod pacing;
mod probed;
mod recording;

use std::process::ExitCode;

fn main() -> ExitCode {
    match commands::run() {
        Ok(status) => ExitCode::from(status),
        // A reader such as `head` has all that it wants.
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::warn(format_args!("{error:#}"));
            ExitCode::from(output::STATUS_FAILED)
        }
    }
}
