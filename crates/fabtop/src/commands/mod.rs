//! The command line.

mod counters;
mod decode;
mod diagnose;
mod discover;
mod ping;
mod plan;
mod ports;
mod reset;
mod routes;
mod sim;
mod trace;

use anyhow::Result;

/// Tells why an HPC or AI cluster's interconnect is slow, and what to fix
#[derive(clap::Parser)]
#[command(
    name = "fabtop",
    version,
    max_term_width = 110,
    after_help = "Example: fabtop diagnose --sim incast\n\nExit status: 0 fine, 1 diagnose found a warning or worse, 2 could not run."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Find the roots of congestion, bad cables and routing faults
    #[command(after_help = "Example: fabtop diagnose --duration 10s --nodes 'gpu[001-040]'")]
    Diagnose(diagnose::Args),
    /// List nodes, links and subnet managers
    #[command(after_help = "Example: fabtop discover --format ibnetdiscover > topology.txt")]
    Discover(discover::Args),
    /// Show the state of ports
    #[command(after_help = "Example: fabtop ports --fabric --node leaf07")]
    Ports(ports::Args),
    /// Read counters once, or show their rates
    #[command(after_help = "Example: fabtop counters --interval 1s --counter 'PortXmit*'")]
    Counters(counters::Args),
    /// Check the forwarding tables, or list a switch's
    #[command(after_help = "Example: fabtop routes --node leaf07")]
    Routes(routes::Args),
    /// Follow the route between two nodes, with each hop's load
    #[command(after_help = "Example: fabtop trace gpu001 gpu112")]
    Trace(trace::Args),
    /// Time round trips to a node
    #[command(after_help = "Example: fabtop ping gpu112 --count 10")]
    Ping(ping::Args),
    /// Compute and rank routes offline
    #[command(after_help = "Example: fabtop plan topology.txt --without 'leaf07[20]'")]
    Plan(plan::Args),
    /// List the simulator's scenarios, or write one's files
    #[command(after_help = "Example: fabtop sim incast+bad-cable -o case")]
    Sim(sim::Args),
    /// Decode packet captures
    #[command(after_help = "Example: fabtop decode --summary sniffer.pcap")]
    Decode(decode::Args),
    /// Clear ports' counters
    #[command(after_help = "Example: fabtop reset --fabric --saturated")]
    Reset(reset::Args),
}

impl Cli {
    /// Returns the exit status.
    pub fn run(self) -> Result<u8> {
        match self.command {
            Command::Diagnose(args) => return diagnose::run(args),
            Command::Ping(args) => ping::run(args),
            Command::Discover(args) => discover::run(args),
            Command::Ports(args) => ports::run(args),
            Command::Counters(args) => counters::run(args),
            Command::Routes(args) => routes::run(args),
            Command::Trace(args) => trace::run(args),
            Command::Plan(args) => plan::run(args),
            Command::Sim(args) => sim::run(args),
            Command::Reset(args) => reset::run(args),
            Command::Decode(args) => decode::run(args),
        }
        .map(|()| 0)
    }
}
