//! The command line.

mod bluefield;
mod counters;
mod decode;
mod diagnose;
mod discover;
mod manual;
mod ping;
mod plan;
mod ports;
mod record;
mod reset;
mod routes;
mod serve;
mod sim;
mod top;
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
    command: Option<Command>,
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
    /// Watch ports, findings and applications in the terminal (the default)
    #[command(after_help = "Example: fabtop top --fabric")]
    Top(top::Args),
    /// Save readings, for a while or around a job
    #[command(after_help = "Example: srun fabtop record -o run42 --interval 100ms -- ./solver")]
    Record(record::Args),
    /// Serve /metrics, a JSON API and a web page
    #[command(after_help = "Example: fabtop serve --fabric --listen 127.0.0.1:9683")]
    Serve(serve::Args),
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
    /// List, program and measure a BlueField's counters
    #[command(after_help = "Example: fabtop bluefield measure memory-bandwidth --duration 5s")]
    Bluefield(bluefield::Args),
    /// Write the man pages and shell completions, for packages
    #[command(hide = true)]
    Manual(manual::Args),
}

impl Cli {
    /// Returns the exit status.
    pub fn run(self) -> Result<u8> {
        let Some(command) = self.command else {
            let on_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
            return <Cli as clap::Parser>::parse_from([
                "fabtop",
                if on_terminal { "top" } else { "--help" },
            ])
            .run();
        };
        match command {
            Command::Record(args) => return record::run(args),
            Command::Top(args) => top::run(args),
            Command::Serve(args) => serve::run(args),
            Command::Manual(args) => manual::run(args),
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
            Command::Bluefield(args) => bluefield::run(args),
            Command::Decode(args) => decode::run(args),
        }
        .map(|()| 0)
    }
}
