//! Live subnets as an input.

use crate::{output, pacing};
use anyhow::{Context, Result, bail};
use fabtop_infiniband::client::{Client, KeyFiles, Settings};
use fabtop_infiniband::umad::{self, LocalPort};
use fabtop_infiniband::{DiscoveryOptions, Error, Fabric};
use fabtop_model::{Collector, Problem};
use fabtop_packets::Capture;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// The variables in which launchers state how many ranks they started.
const LAUNCH_SIZES: [&str; 4] = [
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "SLURM_STEP_NUM_TASKS",
    "MV2_COMM_WORLD_SIZE",
];

/// The variables in which they state which rank this is.
const LAUNCH_RANKS: [&str; 3] = ["PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

/// How to reach the live fabric, and how gently to treat it.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Fabric")]
pub struct FabricArgs {
    /// The local adapter to use; repeat it to read several subnets
    #[arg(short = 'C', long, value_name = "NAME")]
    pub ca: Vec<String>,

    /// Its port: once for all adapters, or once for each
    #[arg(short = 'P', long, value_name = "N")]
    pub port: Vec<u8>,

    /// Send at most this many management datagrams a second
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub mad_rate: Option<u32>,

    /// Keep at most this many in flight, and fewer SMPs [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub in_flight: Option<u8>,

    /// Wait this long for a reply before the first retry [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    pub timeout: Option<Duration>,

    /// Save the datagrams, without their keys, for Wireshark or `fabtop decode`
    #[arg(long, value_name = "FILE")]
    pub capture: Option<PathBuf>,
}

/// What the user said of the local port that leads into one subnet.
#[derive(Debug, PartialEq)]
struct PortChoice<'a> {
    adapter: Option<&'a str>,
    number: Option<u8>,
}

impl FabricArgs {
    /// Opens the subnet of a command that works on one, and gives its name.
    pub fn open(&self, options: DiscoveryOptions, asked_for: bool) -> Result<(Fabric, String)> {
        if self.ca.len() > 1 {
            bail!("this command works on one subnet at a time; give -C once");
        }

        let mut subnets = self.open_all(options, asked_for)?;
        subnets.pop().context("no subnet was opened")
    }

    /// Opens each subnet that the flags lead to, once, and gives its name.
    ///
    /// An adapter that fails becomes a problem of the first subnet, unless all fail. `asked_for`
    /// tells that the user named the fabric, so that it is not merely the default input.
    pub fn open_all(
        &self,
        options: DiscoveryOptions,
        asked_for: bool,
    ) -> Result<Vec<(Fabric, String)>> {
        if !asked_for && in_parallel_launch() {
            bail!(
                "every rank of this parallel launch would sweep the whole fabric; \
                 run it once, or insist with --fabric"
            );
        }

        let choices = self.port_choices()?;
        let mut opener = Opener {
            options,
            settings: self.settings()?,
            local_ports: umad::local_ports()?,
            capture: None,
            subnets: Vec::new(),
        };

        let mut chosen = Vec::new();
        let mut failures = Vec::new();

        for choice in &choices {
            match opener.choose(choice) {
                Ok(port) if chosen.contains(&port) => {}
                Ok(port) => chosen.push(port),
                Err(error) => failures.push(Problem::new(choice.adapter.unwrap_or(""), error)),
            }
        }

        if !chosen.is_empty() {
            opener.capture = self.start_capture()?;
        }

        for port in &chosen {
            match opener.open(port) {
                Ok(()) => {}
                Err(Error::Interrupted) => bail!(Error::Interrupted),
                Err(error) => failures.push(Problem::new(&port.device, error)),
            }
        }

        let Some((first, _)) = opener.subnets.first_mut() else {
            bail!(describe_failures(&failures));
        };
        for failure in failures {
            first.add_problem(failure);
        }

        Ok(opener.subnets)
    }

    /// The port's number, if the same one is meant on every adapter.
    pub fn common_port(&self) -> Option<u8> {
        let first = *self.port.first()?;
        let is_common = self.port.iter().all(|&number| number == first);

        is_common.then_some(first)
    }

    /// Pairs each `-C` with its `-P`.
    fn port_choices(&self) -> Result<Vec<PortChoice<'_>>> {
        if self.port.len() > 1 && self.port.len() != self.ca.len() {
            bail!("give -P once for all adapters, or once for each -C");
        }

        let mut choices = Vec::new();
        for index in 0..self.ca.len().max(1) {
            choices.push(PortChoice {
                adapter: self.ca.get(index).map(String::as_str),
                number: self.port.get(index).or(self.port.first()).copied(),
            });
        }

        Ok(choices)
    }

    fn settings(&self) -> Result<Settings> {
        let usual = Settings::default();

        Ok(Settings {
            in_flight: self.in_flight.map_or(usual.in_flight, usize::from),
            timeout: self.timeout.unwrap_or(usual.timeout),
            per_second: self.mad_rate,
            m_key: subnet_key("FABTOP_M_KEY")?,
            vs_key: subnet_key("FABTOP_VS_KEY")?,
            key_files: key_files()?,
            stop: Some(pacing::stop_flag()),
            ..usual
        })
    }

    fn start_capture(&self) -> Result<Option<Capture>> {
        let Some(path) = &self.capture else {
            return Ok(None);
        };

        let on_failure = |error| output::warn(format_args!("the capture ends here: {error}"));

        File::create(path)
            .and_then(|file| Capture::new(file, on_failure))
            .map(Some)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Opens one subnet after another.
struct Opener {
    options: DiscoveryOptions,
    settings: Settings,
    local_ports: Vec<LocalPort>,
    capture: Option<Capture>,
    /// Those that are open, each with its name.
    subnets: Vec<(Fabric, String)>,
}

impl Opener {
    fn choose(&self, choice: &PortChoice) -> Result<LocalPort, Error> {
        umad::choose(&self.local_ports, choice.adapter, choice.number, |port| {
            umad::manager_of(port, &self.settings)
        })
    }

    /// Discovers the subnet at `port`, unless that is open already.
    fn open(&mut self, port: &LocalPort) -> Result<(), Error> {
        let mut transport = umad::open(port)?;
        if let Some(capture) = &self.capture {
            transport = capture.tap(transport);
        }
        let mut client = Client::new(transport, self.settings.clone());
        if let Some(guid) = port.guid {
            client.set_own_port(guid);
        }

        if self.is_in_open_subnet(&mut client)? {
            tracing::info!(%port, "its subnet is already read through another port");
            return Ok(());
        }

        tracing::info!(%port, "discovering the subnet");
        let fabric = Fabric::discover(client, self.options)?;
        self.subnets.push((fabric, format!("the fabric at {port}")));
        Ok(())
    }

    /// Whether an earlier discovery came across the port through which `client` sends.
    fn is_in_open_subnet(&self, client: &mut Client) -> Result<bool, Error> {
        if self.subnets.is_empty() {
            return Ok(false);
        }

        let guid = fabtop_infiniband::own_port_guid(client)?;
        let mut topologies = self.subnets.iter().map(|(fabric, _)| fabric.topology());

        Ok(topologies.any(|topology| topology.find_port_guid(guid).is_some()))
    }
}

/// Says why no subnet could be opened, with the adapters' names if there were several.
fn describe_failures(failures: &[Problem]) -> String {
    if let [only] = failures {
        return only.message.clone();
    }

    let each: Vec<String> = failures.iter().map(Problem::to_string).collect();
    format!("no adapter can be used. {}", each.join(". "))
}

fn in_parallel_launch() -> bool {
    if fabtop_job::LaunchEnvironment::detect().has_terminal {
        return false;
    }

    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok();

    let mut sizes = LAUNCH_SIZES.into_iter().filter_map(number);
    let mut ranks = LAUNCH_RANKS.into_iter().filter_map(number);

    sizes.any(|size| size > 1) || ranks.any(|rank| rank > 0)
}

/// The key comes from the environment, since arguments are visible to every user.
fn subnet_key(variable: &str) -> Result<u64> {
    let Ok(text) = std::env::var(variable) else {
        return Ok(0);
    };

    let key = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };

    key.ok()
        .with_context(|| format!("{variable} is not a 64-bit number such as 0x1234"))
}

fn key_files() -> Result<Option<Arc<KeyFiles>>> {
    let Some(folder) = std::env::var_os("FABTOP_KEY_DIR").filter(|name| !name.is_empty()) else {
        return Ok(None);
    };

    let files = KeyFiles::read(folder.as_ref()).context("FABTOP_KEY_DIR")?;
    Ok(Some(Arc::new(files)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(adapters: &[&str], ports: &[u8]) -> FabricArgs {
        FabricArgs {
            ca: adapters.iter().map(ToString::to_string).collect(),
            port: ports.to_vec(),
            ..FabricArgs::default()
        }
    }

    fn numbers(args: &FabricArgs) -> Vec<Option<u8>> {
        let choices = args.port_choices().unwrap();
        choices.iter().map(|choice| choice.number).collect()
    }

    #[test]
    fn without_flags_one_port_is_left_to_be_chosen() {
        let anything = PortChoice {
            adapter: None,
            number: None,
        };

        assert_eq!(args(&[], &[]).port_choices().unwrap(), [anything]);
    }

    #[test]
    fn a_port_is_given_once_for_all_adapters_or_once_for_each() {
        assert_eq!(numbers(&args(&["a", "b"], &[2])), [Some(2), Some(2)]);
        assert_eq!(numbers(&args(&["a", "b"], &[2, 1])), [Some(2), Some(1)]);
        assert!(args(&["a", "b", "c"], &[2, 1]).port_choices().is_err());
    }
}
