//! The command line.

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::PathBuf;

/// Switches have been seen to drop SMPs long before this many are in flight.
pub const MAX_SMPS: u16 = 256;

/// An InfiniBand subnet manager that audits its routes before it programs them.
///
/// It has managed only simulated fabrics. It has no adaptive routing, no SHARP and no routers.
#[derive(Parser)]
#[command(name = "fabtop-sm", version)]
pub struct Args {
    /// Bring the subnet up and exit, which leaves it without an administrator
    #[arg(long)]
    pub once: bool,

    /// Print what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// The routing engines to try in turn: ftree, updn, minhop, torus or dragonfly+
    ///
    /// If none fits, updn is used, unless the list has no_fallback. The default is ftree.
    #[arg(long, value_name = "E,...", value_delimiter = ',')]
    pub engine: Vec<String>,

    /// Send tables with a credit loop or a dead end, if no engine gives better ones
    #[arg(long)]
    pub force: bool,

    /// Choose all routes afresh at the start, and keep none that the switches have
    #[arg(long)]
    pub reroute: bool,

    /// The folder that keeps LIDs and what is drained, and holds the control socket
    #[arg(
        long,
        value_name = "DIR",
        global = true,
        default_value = "/var/lib/fabtop-sm"
    )]
    pub state: PathBuf,

    /// An opensm.conf [default: that in /etc/opensm or /etc/rdma]
    #[arg(long, short = 'F', value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// A partitions.conf [default: the one that opensm.conf names, or that in /etc/opensm or /etc/rdma]
    #[arg(long, value_name = "FILE")]
    pub partitions: Option<PathBuf>,

    /// A file with the GUIDs of the root switches, for ftree and updn
    #[arg(long, value_name = "FILE")]
    pub roots: Option<PathBuf>,

    /// OpenSM's guid2lid, whose LIDs go before those in the state folder
    #[arg(long, value_name = "FILE")]
    pub guid2lid: Option<PathBuf>,

    /// Give each adapter's port 2^N LIDs [default: 0]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(0..=7))]
    pub lmc: Option<u8>,

    /// The priority in elections, from 0 to 15. Only a higher one takes over from a master [default: 0]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(0..=15))]
    pub priority: Option<u8>,

    /// The most SMPs in flight [default: 16]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=i64::from(MAX_SMPS)))]
    pub smps: Option<u16>,

    /// The local adapter, such as mlx5_0
    #[arg(long, short = 'C', value_name = "NAME")]
    pub ca: Option<String>,

    /// The local port's number
    #[arg(long, short = 'P', value_name = "N")]
    pub port: Option<u8>,

    /// Serve /metrics and /healthz on this address, such as 127.0.0.1:9684
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["once", "dry_run"])]
    pub listen: Option<String>,

    /// Log each step with its time
    #[arg(long, short)]
    pub verbose: bool,

    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Args {
    /// Reads a command line. A flag that a subcommand would ignore is refused.
    pub fn read(words: impl IntoIterator<Item = OsString>) -> Result<Args, clap::Error> {
        let mut command = Args::command();
        let matches = command.try_get_matches_from_mut(words)?;

        let is_typed = |flag: &&clap::Arg| {
            matches.ids().any(|id| id == flag.get_id())
                && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        let own_flags = command.get_arguments().filter(|flag| !flag.is_global_set());
        let typed = own_flags.filter(is_typed).find_map(clap::Arg::get_long);

        if let (Some(flag), Some(subcommand)) = (typed, matches.subcommand_name()) {
            let message = format!(
                "--{flag} means nothing with `{subcommand}`, which asks a manager that already runs"
            );
            return Err(command.error(ErrorKind::ArgumentConflict, message));
        }

        Args::from_arg_matches(&matches)
    }
}

/// What a running manager can be asked.
#[derive(Clone, Debug, Subcommand, Serialize, Deserialize)]
pub enum Command {
    /// Show what the running manager is doing, and exit with 1 unless all is well
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Move all routes off a switch or a link, which stays up
    Drain {
        /// A switch's description or GUID, with [PORT] after it for one link
        #[arg(value_name = "SWITCH[PORT]")]
        name: String,
    },
    /// Take a drained switch or link back into use
    Undrain {
        /// A switch's description or GUID, with [PORT] after it for one link
        #[arg(value_name = "SWITCH[PORT]")]
        name: String,
    },
    /// Choose all routes afresh, which evens them out after many changes
    Reroute,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Args, clap::Error> {
        Args::read(line.split(' ').map(OsString::from))
    }

    #[test]
    fn a_flag_that_would_be_ignored_is_refused() {
        for line in [
            "sm --dry-run drain spine0",
            "sm drain spine0 --dry-run",
            "sm --engine updn reroute",
            "sm -C mlx5_1 status",
            "sm --once --listen 127.0.0.1:9684",
        ] {
            assert!(read(line).is_err(), "{line}");
        }
    }

    #[test]
    fn the_state_folder_may_stand_on_either_side_of_a_subcommand() {
        for line in ["sm --state rail1 status", "sm status --state rail1"] {
            assert_eq!(read(line).unwrap().state, PathBuf::from("rail1"));
        }
    }
}
