//! The live subnet as an input.

use anyhow::{Context, Result, bail};
use fabtop_infiniband::capture::Tap;
use fabtop_infiniband::client::{Client, Settings, Transport};
use fabtop_infiniband::umad::{self, Umad};
use fabtop_infiniband::{DiscoveryOptions, Fabric};

/// Where launchers state how many ranks they started, and which one this is.
const LAUNCH_SIZES: [&str; 4] = [
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "SLURM_STEP_NUM_TASKS",
    "MV2_COMM_WORLD_SIZE",
];
const LAUNCH_RANKS: [&str; 3] = ["PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Fabric")]
pub struct FabricArgs {
    /// The local adapter to use
    #[arg(short = 'C', long, value_name = "NAME")]
    pub ca: Option<String>,
    /// Its port
    #[arg(short = 'P', long, value_name = "N")]
    pub port: Option<u8>,
    /// Send at most this many management datagrams a second
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub mad_rate: Option<u32>,
    /// Keep at most this many in flight [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub in_flight: Option<u8>,
    /// Wait this long for a reply before the first retry [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = crate::pacing::duration)]
    pub timeout: Option<std::time::Duration>,
    /// Save the datagrams, without their keys, for Wireshark or `fabtop decode`
    #[arg(long, value_name = "FILE")]
    pub capture: Option<std::path::PathBuf>,
}

fn in_parallel_launch() -> bool {
    let number = |name: &&str| std::env::var(name).ok()?.parse::<u64>().ok();
    LAUNCH_SIZES.iter().filter_map(number).any(|size| size > 1)
        || LAUNCH_RANKS.iter().filter_map(number).any(|rank| rank > 0)
}

/// From the environment, since arguments are visible to every user.
fn m_key() -> Result<u64> {
    let Ok(text) = std::env::var("FABTOP_M_KEY") else {
        return Ok(0);
    };
    text.strip_prefix("0x")
        .map_or(text.parse(), |digits| u64::from_str_radix(digits, 16))
        .ok()
        .context("FABTOP_M_KEY is not a 64-bit number such as 0x1234")
}

impl FabricArgs {
    /// Also returns the input's name.
    pub fn open(&self, survey: DiscoveryOptions, asked_for: bool) -> Result<(Fabric, String)> {
        if !asked_for && in_parallel_launch() {
            bail!(
                "every rank of this parallel launch would sweep the whole fabric; run it once, or insist with --fabric"
            );
        }
        let usual = Settings::default();
        let settings = Settings {
            per_second: self.mad_rate,
            m_key: m_key()?,
            in_flight: self.in_flight.map_or(usual.in_flight, usize::from),
            timeout: self.timeout.unwrap_or(usual.timeout),
            ..usual
        };
        let port = umad::choose(
            &umad::local_ports()?,
            self.ca.as_deref(),
            self.port,
            |port| umad::manager_of(port, settings),
        )?;
        let mut transport: Box<dyn Transport> = Box::new(Umad::open(&port)?);
        if let Some(path) = &self.capture {
            let failed =
                |error| crate::output::warn(format_args!("the capture ends here: {error}"));
            transport = Box::new(
                std::fs::File::create(path)
                    .and_then(|file| Tap::new(transport, file, failed))
                    .with_context(|| format!("cannot write {}", path.display()))?,
            );
        }
        Ok((
            Fabric::discover(Client::new(transport, settings), survey)?,
            format!("the fabric at {port}"),
        ))
    }
}
