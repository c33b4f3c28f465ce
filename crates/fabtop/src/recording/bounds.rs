//! Starting a recording within the bounds that the flags set.

use crate::pacing;
use anyhow::{Context, Result};
use bytesize::ByteSize;
use fabtop_job::LaunchEnvironment;
use fabtop_model::Nanos;
use fabtop_store::{Bounds, Manifest, Recorder};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const VALID_SIZES: Range<u64> = 100 * bytesize::KB..bytesize::EIB;

/// How much of a recording to keep.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Recording")]
pub struct BoundArgs {
    /// Drop what is older than this, as in 7d
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    keep: Option<Duration>,

    /// Drop the oldest readings to stay within this size on each host, as in 10G
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
}

/// Reads a flag's size in bytes, such as `500M`, `2GiB` or `1e9`.
pub fn size(text: &str) -> Result<u64, &'static str> {
    match parse_size(text) {
        Some(bytes) if VALID_SIZES.contains(&bytes) => Ok(bytes),
        _ => Err("expected a size of at least 100k, such as 500M or 10G"),
    }
}

fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = &text[number.len()..];

    // bytesize takes no exponent or sign, so the number is written out for it.
    let number: f64 = number.trim().parse().ok()?;
    let unit = if unit.is_empty() { "B" } else { unit };

    let size: ByteSize = format!("{number}{unit}").parse().ok()?;
    Some(size.as_u64())
}

/// Starts this host's recording in a folder, or carries on with the one that is there.
pub fn create(
    folder: &Path,
    host: String,
    interval: Duration,
    bounds: &BoundArgs,
) -> Result<Recorder> {
    // With a handler, a file size limit gives an error as a full disk does, and does not kill.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;

    let manifest = Manifest {
        host,
        job: LaunchEnvironment::detect().job,
        interval_seconds: interval.as_secs_f64(),
        ..Manifest::default()
    };
    let bounds = Bounds {
        keep: bounds.keep.map(|keep| keep.as_nanos() as Nanos),
        bytes: bounds.max_size,
    };

    Recorder::create(folder, manifest, bounds)
        .with_context(|| format!("cannot record in {}", folder.display()))
}

/// What to tell the user when a write to the recording fails.
pub fn cut_short(folder: &Path) -> String {
    format!(
        "the recording in {} ends here, and what came before can be read; free some space, or \
         set --max-size",
        folder.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_decimal_unless_they_say_otherwise() {
        for text in [
            "2M", "2mb", "2 MB", "2000k", "2000000", "2e6", "2e3K", "0.002G",
        ] {
            assert_eq!(size(text), Ok(2_000_000), "{text}");
        }
        for text in ["2Mi", "2MiB", "2048kib"] {
            assert_eq!(size(text), Ok(2 << 20), "{text}");
        }
    }

    #[test]
    fn what_is_no_usable_size_is_refused() {
        for text in ["", "G", "99k", "-1G", "1e30", "5 parsecs", "1é"] {
            assert_eq!(size(text).ok(), None, "{text}");
        }
    }
}
