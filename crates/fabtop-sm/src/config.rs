//! The site's files and the command line, resolved into what the manager obeys.

use crate::args::{Args, MAX_SMPS};
use crate::text_file;
use anyhow::{Result, bail, ensure};
use fabtop_model::Guid;
use fabtop_model::text::{listed, printable};
use fabtop_opensm::{Options, Partitions, SITE_FOLDERS};
use fabtop_routing::engine::Engine;
use fabtop_subnet::routes::Policy;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// SMPs have no flow control, and a switch has been seen to drop them beyond 20 in flight.
const DEFAULT_SMPS: u16 = 16;

const DEFAULT_POLL_INTERVAL_MS: u32 = 2000;
const DEFAULT_MISSED_POLLS: u32 = 3;

/// OpenSM obeys these files if they are there, though no option names them.
const UNREAD_FILES: [&str; 3] = ["qos-policy.conf", "torus-2QoS.conf", "prefix-routes.conf"];

/// No manager has this many, so a longer list comes from another kind of file.
const MAX_LISTED_OPTIONS: usize = 500;

const NO_FALLBACK: &str = "no_fallback";

/// All that the manager was told.
pub struct Config {
    pub options: Arc<Options>,
    pub partitions: Arc<Partitions>,
    /// The file that the partitions came from.
    pub partition_file: Option<PathBuf>,
    pub policy: Policy,
    /// The most SMPs in flight.
    pub smps: usize,
}

impl Config {
    /// Reads the files. The command line goes before them.
    pub fn load(args: &Args) -> Result<Config> {
        let mut options = match args.config.clone().or_else(|| site_file("opensm.conf")) {
            Some(path) => read_options(&path)?,
            None => Options::default(),
        };
        options.lmc = args.lmc.unwrap_or(options.lmc);
        options.sm_priority = args.priority.unwrap_or(options.sm_priority);

        for path in UNREAD_FILES.into_iter().filter_map(site_file) {
            tracing::warn!("{} is not honoured", path.display());
        }

        let partition_file = partition_file(args, &options);
        let partitions = match &partition_file {
            Some(path) => {
                tracing::info!("reading the partitions in {}", path.display());
                text_file::parse(path, Partitions::parse)?
            }
            None => Partitions::default(),
        };

        let smps = match options.max_wire_smps {
            None => DEFAULT_SMPS,
            Some(0) => MAX_SMPS,
            Some(stated) => stated.min(MAX_SMPS.into()) as u16,
        };

        Ok(Config {
            policy: policy(args, &options)?,
            smps: args.smps.unwrap_or(smps).into(),
            options: Arc::new(options),
            partitions: Arc::new(partitions),
            partition_file,
        })
    }

    /// The time between a standby's polls of the master.
    pub fn poll_interval(&self) -> Duration {
        let stated = self.options.sminfo_polling_timeout;
        Duration::from_millis(stated.unwrap_or(DEFAULT_POLL_INTERVAL_MS).into())
    }

    /// The missed polls after which a standby looks for another master.
    pub fn missed_polls(&self) -> u32 {
        let stated = self.options.polling_retry_number;
        stated.unwrap_or(DEFAULT_MISSED_POLLS)
    }
}

fn site_paths(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders = SITE_FOLDERS.iter();
    folders.map(move |folder| Path::new(folder).join(name))
}

/// OpenSM's files are read unasked, since a site's partitions must not be undone by an oversight.
fn site_file(name: &str) -> Option<PathBuf> {
    site_paths(name).find(|path| path.exists())
}

fn read_options(path: &Path) -> Result<Options> {
    tracing::info!("reading the options in {}", path.display());
    let options = text_file::parse(path, Options::parse)?;

    if !options.unhonoured.is_empty() {
        let names = listed(&options.unhonoured, MAX_LISTED_OPTIONS);
        tracing::warn!(
            "{}: these options are not honoured: {names}",
            path.display()
        );
    }

    Ok(options)
}

fn partition_file(args: &Args, options: &Options) -> Option<PathBuf> {
    if args.partitions.is_some() {
        return args.partitions.clone();
    }

    let Some(named) = &options.partition_config_file else {
        return site_file("partitions.conf");
    };

    // The file that `opensm --create-config` writes names one whether or not it is there.
    if matches!(named.try_exists(), Ok(false)) {
        let name = named.display();
        let note = format!("there is no {name}, so all ports are full members of one partition");

        if site_paths("partitions.conf").any(|usual| usual == *named) {
            tracing::info!("{note}");
        } else {
            tracing::warn!("{note}");
        }
        return None;
    }

    Some(named.clone())
}

fn policy(args: &Args, options: &Options) -> Result<Policy> {
    let is_from_file = args.engine.is_empty();
    let names = if is_from_file {
        &options.routing_engine
    } else {
        &args.engine
    };

    let mut engines = Vec::new();
    for name in names.iter().filter(|&name| name != NO_FALLBACK) {
        let shown = printable(name);

        match engine_called(name) {
            Ok(engine) => engines.push(engine),
            Err(_) if is_from_file => tracing::warn!("the routing_engine {shown} is not honoured"),
            Err(known) => bail!("there is no engine {shown}; {known}"),
        }
    }

    let falls_back = !names.iter().any(|name| name == NO_FALLBACK);
    if engines.is_empty() {
        ensure!(
            falls_back,
            "no_fallback leaves no routing engine; name one with --engine"
        );
        engines.push(Engine::FatTree);
    }

    let mut roots = Vec::new();
    if let Some(path) = args.roots.as_ref().or(options.root_guid_file.as_ref()) {
        roots = text_file::parse(path, fabtop_opensm::guid_list)?;
    }

    Ok(Policy {
        engines,
        falls_back,
        roots: roots.into_iter().map(Guid).collect(),
        force: args.force,
    })
}

/// The engine with this name, or the one that stands in for OpenSM's of that name.
fn engine_called(name: &str) -> Result<Engine, fabtop_routing::engine::UnknownEngine> {
    if name == "torus-2QoS" {
        return Ok(Engine::Torus);
    }

    let adaptive = match name {
        "ar_ftree" => Engine::FatTree,
        "ar_updn" => Engine::UpDown,
        "ar_torus" => Engine::Torus,
        "dfp" | "dfp2" => Engine::Dragonfly,
        _ => return name.parse(),
    };

    tracing::warn!(
        "there is no adaptive routing, so {} stands in for {name}",
        adaptive.name()
    );
    Ok(adaptive)
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Parser;

    fn policy_of(line: &str, conf: &str) -> Result<Policy> {
        policy(
            &Args::parse_from(line.split(' ')),
            &Options::parse(conf).value,
        )
    }

    #[test]
    fn a_files_unknown_engine_is_passed_over_and_a_typed_one_refused() {
        let policy = policy_of("sm", "routing_engine dfsssp,ar_updn,no_fallback").unwrap();

        assert_eq!(policy.engines, [Engine::UpDown]);
        assert!(!policy.falls_back);
        assert!(policy_of("sm --engine dfsssp", "").is_err());
    }

    #[test]
    fn the_command_line_goes_before_the_file() {
        let policy = policy_of("sm --engine torus,updn", "routing_engine minhop").unwrap();

        assert_eq!(policy.engines, [Engine::Torus, Engine::UpDown]);
    }
}
