//! `fabtop-sm`, a subnet manager for InfiniBand that audits its routes before it programs them.

mod administrator;
mod args;
mod config;
mod control;
mod election;
mod manager;
mod port;
mod state;
mod status;
mod text_file;

use anyhow::Result;
use args::Args;
use clap::Parser;
use config::Config;
use manager::Manager;
use std::io::{self, Write};
use std::process::ExitCode;
use tracing::Level;

/// The subnet is up, but some of it could not be read or set.
const PARTLY_UP: u8 = 1;

/// Nothing could be done, or it was refused.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    let args = Args::parse();
    start_log(args.verbose);

    run(args).unwrap_or_else(|error| {
        // There is nowhere left to report a closed standard error.
        let _ = writeln!(io::stderr(), "fabtop-sm: {error:#}");
        ExitCode::from(FAILED)
    })
}

fn run(args: Args) -> Result<ExitCode> {
    if let Some(command) = &args.command {
        let answer = control::ask(&args.state, command)?;
        writeln!(io::stdout(), "{answer}")?;
        return Ok(ExitCode::SUCCESS);
    }

    let config = Config::load(&args)?;
    let is_single_pass = args.once || args.dry_run;
    let mut manager = Manager::open(args, config)?;

    if !is_single_pass {
        manager.run()?;
        return Ok(ExitCode::SUCCESS);
    }

    let outcome = manager.run_once()?;
    write!(io::stdout(), "{outcome}")?;

    if outcome.problems.is_empty() {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::from(PARTLY_UP))
    }
}

fn start_log(is_verbose: bool) {
    let level = if is_verbose {
        Level::DEBUG
    } else {
        Level::INFO
    };

    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .with_writer(io::stderr)
        // Its report of a closed standard error would go to that same stream, and panic.
        .log_internal_errors(false)
        .init();
}
