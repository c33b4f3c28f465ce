//! `fabtop mapping`: lists the presets of `--mapping`, or prints one.

use crate::output;
use anyhow::{Result, bail};
use fabtop_prometheus::{PRESETS, Preset};
use fabtop_terminal::Table;
use std::io::Write;

/// The arguments of `fabtop mapping`.
#[derive(clap::Args)]
pub struct Args {
    /// The preset to print as TOML [default: list them]
    preset: Option<String>,
}

/// Runs `fabtop mapping`.
pub fn run(args: Args) -> Result<()> {
    let mut out = output::stdout();

    if let Some(name) = &args.preset {
        let Some(preset) = Preset::named(name) else {
            bail!("there is no preset {name}; use one of {}", Preset::names());
        };
        out.write_all(preset.text.as_bytes())?;
    } else {
        let mut table = Table::new("PRESET|WHAT IT READS");
        for preset in PRESETS {
            table.row([preset.name.to_owned(), preset.summary.to_owned()]);
        }
        table.write(&mut out)?;
    }

    Ok(out.flush()?)
}
