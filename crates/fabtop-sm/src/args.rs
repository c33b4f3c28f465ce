//! The command line.

use clap::{Parser, Subcommand, value_parser};
use serde::{Deserialize, Serialize};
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

    /// Log each step with its time
    #[arg(long, short, global = true)]
    pub verbose: bool,

    #[command(subcommand)]
    pub command: Option<Command>,
}

/// What a running manager can be asked.
#[derive(Clone, Debug, Subcommand, Serialize, Deserialize)]
pub enum Command {
    /// Show what the running manager is doing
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
