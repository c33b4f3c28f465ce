//! Running the commands whose output the archive holds.
//!
//! Each is a process of its own, so that even a crash ends up in the log.

use super::{CAPTURE, DIAGNOSIS, LOG, TOPOLOGY};
use crate::input::FabricArgs;
use crate::{output, pacing};
use anyhow::{Context, Result};
use clap::Args;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// The MADs of the first step. They stay out of the archive, and only tell which names it saw.
pub const DISCOVERY_CAPTURE: &str = "discovery.pcap";

/// How a line of standard error begins that is a message, and no part of the log.
const MESSAGE_PREFIX: &str = "fabtop: ";

struct Step {
    arguments: &'static [&'static str],
    output: &'static str,
    capture: &'static str,
}

const STEPS: [Step; 2] = [
    Step {
        arguments: &["discover", "--format", "ibnetdiscover"],
        output: TOPOLOGY,
        capture: DISCOVERY_CAPTURE,
    },
    Step {
        arguments: &[
            "diagnose",
            // A diagnosis of this node could name neighbours, for which there are no pseudonyms.
            "--fabric",
            "--json",
            "--duration",
            "3s",
            "--fail-on",
            "never",
        ],
        output: DIAGNOSIS,
        capture: CAPTURE,
    },
];

/// The flags about the fabric that this process was given, to be handed on as they are.
pub fn fabric_flags(command_line: clap::Command) -> Vec<OsString> {
    let matches = command_line.get_matches();
    let mut flags = Vec::new();

    let Some((_, given)) = matches.subcommand() else {
        return flags;
    };

    for arg in FabricArgs::augment_args(clap::Command::default()).get_arguments() {
        if let Some(long) = arg.get_long()
            && let Some(values) = given.get_raw(arg.get_id().as_str())
        {
            for value in values {
                let mut flag = OsString::from(format!("--{long}="));
                flag.push(value);
                flags.push(flag);
            }
        }
    }

    flags
}

/// Runs every step, whether or not the earlier ones succeed, and leaves their files in `folder`.
pub fn run_all(folder: &Path, flags: &[OsString]) -> Result<()> {
    let program = std::env::current_exe().context("cannot find fabtop's own program")?;
    let mut log = File::create(folder.join(LOG))?;

    for step in STEPS {
        if pacing::stopped() {
            break;
        }

        let shown_flags = flags.join(" ".as_ref());
        writeln!(
            log,
            "$ fabtop {} -vv {}",
            step.arguments.join(" "),
            shown_flags.display()
        )?;

        let status = Command::new(&program)
            .args(step.arguments)
            .arg("-vv")
            .args(flags)
            .arg("--capture")
            .arg(folder.join(step.capture))
            .env("RUST_BACKTRACE", "1")
            .stdin(Stdio::null())
            .stdout(File::create(folder.join(step.output))?)
            .stderr(log.try_clone()?)
            .status()
            .with_context(|| format!("cannot run {}", program.display()))?;

        writeln!(log, "{status}\n")?;

        if !status.success() {
            let cause = last_message(folder).unwrap_or_else(|| status.to_string());
            let command = step.arguments[0];
            output::warn(format_args!(
                "{command} failed, which {LOG} records: {cause}"
            ));
        }
    }

    Ok(())
}

/// The last message of the latest step.
fn last_message(folder: &Path) -> Option<String> {
    let log = fs::read(folder.join(LOG)).ok()?;
    let log = String::from_utf8_lossy(&log);

    let mut latest = log.lines().rev().take_while(|line| !line.starts_with("$ "));
    latest.find_map(|line| Some(line.strip_prefix(MESSAGE_PREFIX)?.to_owned()))
}
