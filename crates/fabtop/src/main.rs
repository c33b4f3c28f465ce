//! Arguments and wiring.

mod commands;
mod input;
mod judging;
mod monitor;
mod output;
mod pacing;
mod recording;

use clap::Parser;
use std::process::ExitCode;

fn main() -> ExitCode {
    let error = match commands::Cli::parse().run() {
        Ok(status) => return ExitCode::from(status),
        Err(error) => error,
    };
    if output::is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    output::warn(format_args!("{error:#}"));
    ExitCode::from(2)
}
