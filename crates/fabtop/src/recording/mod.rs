//! Writing a recording, alone or around a job.

pub mod job;
mod launch;
mod summary;

use anyhow::{Context, Result};
use fabtop_store::{Bounds, Manifest, Recorder};
use std::path::Path;
use std::time::Duration;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Recording")]
pub struct BoundArgs {
    /// Drop what is older than this, as in 7d
    #[arg(long, value_name = "TIME", value_parser = crate::pacing::duration)]
    keep: Option<Duration>,
    /// Drop the oldest readings to stay within this size on each host, as in 10G
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
}

pub fn size(text: &str) -> Result<u64, &'static str> {
    let upper = text.to_uppercase();
    let (base, digits) = upper
        .trim_end_matches('B')
        .strip_suffix('I')
        .map_or((1000f64, upper.trim_end_matches('B')), |digits| {
            (1024.0, digits)
        });
    let power = "KMGT"
        .find(digits.chars().last().unwrap_or(' '))
        .map_or(0, |at| at + 1);
    let number: f64 = digits[..digits.len() - power.min(1)]
        .trim()
        .parse()
        .unwrap_or(0.0);
    Some((number * base.powi(power as i32)) as u64)
        .filter(|&bytes| (100_000..1 << 60).contains(&bytes))
        .ok_or("expected a size of at least 100k, such as 500M or 10G")
}

pub fn create(
    folder: &Path,
    host: String,
    interval: Duration,
    bounds: &BoundArgs,
) -> Result<Recorder> {
    // With a handler, a file size limit gives an error as a full disk does, and does not kill.
    signal_hook::flag::register(libc::SIGXFSZ, Default::default())?;
    let manifest = Manifest {
        host,
        job: launch::first_set(&["SLURM_JOB_ID", "PJM_JOBID"]),
        interval_seconds: interval.as_secs_f64(),
        ..Manifest::default()
    };
    let bounds = Bounds {
        keep: bounds.keep.map(|keep| keep.as_nanos() as i64),
        bytes: bounds.max_size,
    };
    Recorder::create(folder, manifest, bounds)
        .with_context(|| format!("cannot record in {}", folder.display()))
}

pub fn cut_short(folder: &Path) -> String {
    format!(
        "the recording in {} ends here, and what came before can be read; free some space, or set --max-size",
        folder.display()
    )
}
