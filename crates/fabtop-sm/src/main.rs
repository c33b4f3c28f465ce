//! `fabtop-sm`, a subnet manager for InfiniBand that audits its routes before it programs them.

mod administrator;
mod args;
mod config;
mod control;
mod election;
mod http;
mod log;
mod manager;
mod metrics;
mod port;
mod state;
mod status;
mod text_file;

use anyhow::Result;
use args::{Args, Command};
use config::Config;
use manager::Manager;
use status::Status;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

/// Some of the subnet could not be read or set, or the manager that was asked is not healthy.
const HAS_PROBLEMS: u8 = 1;

/// Nothing could be done, or it was refused.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    let args = Args::read(std::env::args_os()).unwrap_or_else(|error| error.exit());
    log::start(args.verbose);

    match run(args) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(HAS_PROBLEMS),
        Err(error) => {
            log::fatal(&error);
            ExitCode::from(FAILED)
        }
    }
}

/// Does what the command line asks, and returns whether all is well.
fn run(args: Args) -> Result<bool> {
    if let Some(command) = &args.command {
        return ask(&args.state, command);
    }

    let config = Config::load(&args)?;
    let listener = args.listen.as_deref().map(http::bind).transpose()?;
    let is_single_pass = args.once || args.dry_run;
    let mut manager = Manager::open(args, config)?;

    if is_single_pass {
        let outcome = manager.run_once()?;
        write!(io::stdout(), "{outcome}")?;
        return Ok(outcome.problems.is_empty());
    }

    if let Some(listener) = listener {
        http::serve(listener, manager.status())?;
    }

    manager.run()?;
    Ok(true)
}

fn ask(folder: &Path, command: &Command) -> Result<bool> {
    let mut answer = control::ask(folder, command)?;
    let mut is_well = true;

    if let Command::Status { json } = command {
        let status: Status = serde_json::from_str(&answer)?;
        is_well = status.healthy;

        if !json {
            answer = status.to_string();
        }
    }

    writeln!(io::stdout(), "{answer}")?;
    Ok(is_well)
}
