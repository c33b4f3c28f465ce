//! `fabtop manual` writes the man pages and the shells' completions, for packages.

use anyhow::{Context, Result};
use clap_complete::Shell;
use std::path::{Path, PathBuf};

/// The arguments of `fabtop manual`.
#[derive(clap::Args)]
pub struct Args {
    /// Where to write man1/ and completions/
    folder: PathBuf,
}

/// Writes the pages and completions of this command line.
pub fn run(args: Args, command: clap::Command) -> Result<()> {
    write(&args.folder, command)
        .with_context(|| format!("cannot write the manual in {}", args.folder.display()))
}

fn write(folder: &Path, mut command: clap::Command) -> std::io::Result<()> {
    let pages = folder.join("man1");
    std::fs::create_dir_all(&pages)?;
    clap_mangen::generate_to(command.clone(), pages)?;

    let completions = folder.join("completions");
    std::fs::create_dir_all(&completions)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, "fabtop", &completions)?;
    }

    Ok(())
}
