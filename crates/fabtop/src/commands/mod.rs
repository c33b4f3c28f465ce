//! The command line. Each command has a module, with its flags and a function that runs it.

mod bluefield;
mod cables;
mod counters;
mod decode;
pub mod diagnose;
mod diagnose_job;
mod diagnose_page;
mod diagnose_watchers;
mod discover;
mod events;
mod format;
mod help;
mod manual;
mod mapping;
mod ping;
mod plan;
mod ports;
mod probe;
mod record;
mod reset;
mod routes;
mod serve;
mod sim;
mod support;
mod top;
mod trace;
mod unknown_hosts;
mod unseen;

use crate::logging;
use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use std::io::IsTerminal;

const AFTER_HELP: &str = "\
Example: fabtop diagnose --sim incast

Exit status: 0 fine, 1 diagnose or probe found a warning or worse, or plan --without cuts hosts
off, 2 could not run or was interrupted.";

/// Tells why an HPC or AI cluster's interconnect is slow, and what to fix
#[derive(clap::Parser)]
#[command(name = "fabtop", version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    /// Log what fabtop does on standard error; -vv adds detail
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 100)]
    verbose: u8,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Find the roots of congestion, bad cables and routing faults
    #[command(after_help = "Example: fabtop diagnose --duration 10s --nodes 'gpu[001-040]'")]
    Diagnose(diagnose::Args),

    /// List what changed, and when: links, devices, managers, routes and findings
    #[command(after_help = "Example: fabtop events /var/lib/fabtop/week --since 2h")]
    Events(events::Args),

    /// List nodes, links and subnet managers
    #[command(after_help = "Example: fabtop discover --format ibnetdiscover > topology.txt")]
    Discover(discover::Args),

    /// Show the state of ports
    #[command(after_help = "Example: fabtop ports --fabric --node leaf07")]
    Ports(ports::Args),

    /// List cables with their parts, serials, temperatures, light and bit error ratios
    #[command(after_help = "Example: fabtop cables --node leaf07 --format csv")]
    Cables(cables::Args),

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

    /// Send RDMA traffic between adapters, and name the link that is slow
    #[command(after_help = "Example: srun --ntasks-per-node 1 fabtop probe -o probe42")]
    Probe(probe::Args),

    /// Compute and rank routes offline
    #[command(after_help = "Example: fabtop plan topology.txt --without 'leaf07[20]'")]
    Plan(plan::Args),

    /// List the simulator's scenarios, or write one's files
    #[command(after_help = "Example: fabtop sim incast+bad-cable -o case")]
    Sim(sim::Args),

    /// List the presets for other exporters' counters in Prometheus, or print one
    #[command(after_help = "Example: fabtop mapping snmp > switches.toml")]
    Mapping(mapping::Args),

    /// Decode packet captures
    #[command(after_help = "Example: fabtop decode --summary sniffer.pcap")]
    Decode(decode::Args),

    /// Clear ports' counters
    #[command(after_help = "Example: fabtop reset --fabric --saturated")]
    Reset(reset::Args),

    /// List, program and measure a BlueField's counters
    #[command(after_help = "Example: fabtop bluefield measure memory-bandwidth --duration 5s")]
    Bluefield(bluefield::Args),

    /// Write one archive for a bug report, without keys
    #[command(after_help = "Example: fabtop support -o report.tar.gz --anonymize")]
    Support(support::Args),

    /// Write the man pages and shell completions, for packages
    #[command(hide = true)]
    Manual(manual::Args),
}

/// Runs the command that this process's arguments name, and returns the exit status.
pub fn run() -> Result<u8> {
    let cli = Cli::from_arg_matches(&command_line().get_matches())?;
    logging::start(cli.verbose);

    if let Some(command) = cli.command {
        return command.run();
    }

    if std::io::stdout().is_terminal() {
        let matches = command_line().get_matches_from(["fabtop", "top"]);
        return Command::from_arg_matches(&matches)?.run();
    }

    command_line().print_help()?;
    Ok(0)
}

/// The definition of every command and flag.
fn command_line() -> clap::Command {
    Cli::command().mut_subcommands(help::tidy)
}

impl Command {
    fn run(self) -> Result<u8> {
        match self {
            // These have exit statuses of their own.
            Command::Diagnose(args) => return diagnose::run(args),
            Command::Plan(args) => return plan::run(args),
            Command::Probe(args) => return probe::run(args),
            Command::Record(args) => return record::run(args),

            Command::Bluefield(args) => bluefield::run(args)?,
            Command::Cables(args) => cables::run(args)?,
            Command::Counters(args) => counters::run(args)?,
            Command::Decode(args) => decode::run(args)?,
            Command::Discover(args) => discover::run(args)?,
            Command::Events(args) => events::run(args)?,
            Command::Manual(args) => manual::run(args, command_line())?,
            Command::Mapping(args) => mapping::run(args)?,
            Command::Ping(args) => ping::run(args)?,
            Command::Ports(args) => ports::run(args)?,
            Command::Reset(args) => reset::run(args)?,
            Command::Routes(args) => routes::run(args)?,
            Command::Serve(args) => serve::run(args)?,
            Command::Sim(args) => sim::run(args)?,
            Command::Support(args) => support::run(args, command_line())?,
            Command::Top(args) => top::run(args)?,
            Command::Trace(args) => trace::run(args)?,
        }

        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_flags_clash() {
        super::command_line().debug_assert();
    }
}
