//! Diagnosing large fabrics in which nearly all ports are stalled.
//!
//! They are too large to simulate, so their counters are written by rule. Traffic is conserved at
//! each switch, and every stall leads to a root.

use crate::inputs::topology_dump;
use crate::measure::{BINARY, command_in, in_turn, stdout_of};
use fabtop_formats::Files;
use fabtop_model::{Collector, NodeId, PortId, PortRef, Topology};
use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

/// The switches' radixes that give 4,394 and 43,904 hosts.
const RADIXES: [usize; 2] = [26, 56];

/// One host in so many is a root. Slow receivers and incasts take turns.
const HOSTS_PER_ROOT: usize = 33;

/// The share of its rate that every link carries, unless it leads to a host.
const USUAL_USE: f64 = 0.3;

/// The least share of the time that a victim waits.
const MIN_STALL: f64 = 0.3;

/// Victims' stalls differ by whole percents, in this many steps.
const STALL_STEPS: usize = 31;

const FIRST_READING: &str = "2026-12-21T09:00:00Z";
const SECOND_READING: &str = "2026-12-21T09:00:10Z";
const SECONDS_BETWEEN_READINGS: f64 = 10.0;

/// The bytes in one count of the data counters.
const WORD_BYTES: f64 = 4.0;

/// A fabric, and the last hops that are its roots.
struct Fabric {
    topology: Arc<Topology>,
    slow_receivers: HashSet<PortId>,
    incasts: HashSet<PortId>,
    /// The leaves that have no root, and so hold up nothing that comes down to them.
    clear_leaves: HashSet<NodeId>,
}

impl Fabric {
    fn of(dump: &[u8]) -> Fabric {
        let content = fabtop_formats::parse("topology", dump).unwrap().unwrap();
        let topology = Files::merge(vec![content], 0, &mut Vec::new()).topology();

        let hosts = topology.host_ports();
        let last_hops: Vec<PortId> = hosts.filter_map(|host| topology[host].peer).collect();
        let roots: Vec<PortId> = last_hops.iter().copied().step_by(HOSTS_PER_ROOT).collect();

        let mut clear_leaves: HashSet<NodeId> =
            last_hops.iter().map(|&port| topology[port].node).collect();
        for &root in &roots {
            clear_leaves.remove(&topology[root].node);
        }

        Fabric {
            slow_receivers: roots.iter().copied().step_by(2).collect(),
            incasts: roots.iter().copied().skip(1).step_by(2).collect(),
            clear_leaves,
            topology,
        }
    }

    fn used(&self, port: PortId) -> f64 {
        if self.incasts.contains(&port) {
            return 1.0;
        }
        if self.topology.leads_to_switch(port) {
            return USUAL_USE;
        }

        // The hosts of a leaf share what its incasts leave over.
        let mut hosts = 0.0;
        let mut incasts = 0.0;
        for own in self.topology.node_of(port).ports() {
            if self.incasts.contains(&own) {
                incasts += 1.0;
            } else if self.topology[own].peer.is_some() && !self.topology.leads_to_switch(own) {
                hosts += 1.0;
            }
        }

        (USUAL_USE * (hosts + incasts) - incasts) / hosts
    }

    fn stall(&self, port: PortId) -> f64 {
        if self.slow_receivers.contains(&port) {
            return 1.0 - self.used(port);
        }

        let far_node = self.topology.far_node(port).unwrap();
        let comes_from_switch = self.topology.node_of(port).is_switch();
        let enters_clear_leaf = comes_from_switch && self.clear_leaves.contains(&far_node);
        if enters_clear_leaf || !self.topology.leads_to_switch(port) {
            return 0.0;
        }

        MIN_STALL + (port.index() % STALL_STEPS) as f64 / 100.0
    }

    fn cabled_ports(&self) -> impl Iterator<Item = PortId> {
        self.topology.links().flat_map(|(near, far)| [near, far])
    }

    fn words_sent(&self, port: PortId) -> u64 {
        let bytes_per_second = self.used(port) * self.topology[port].capacity().unwrap();
        (bytes_per_second * SECONDS_BETWEEN_READINGS / WORD_BYTES) as u64
    }

    fn ticks_waited(&self, port: PortId) -> u64 {
        let tick = self.topology.tick_seconds(port).unwrap();
        (self.stall(port) * SECONDS_BETWEEN_READINGS / tick) as u64
    }

    fn write_counters(&self, path: &Path) {
        let mut table = BufWriter::new(File::create(path).unwrap());
        let counters = "PortXmitDataExtended,PortRcvDataExtended,PortXmitWaitExt";
        writeln!(table, "time,node_guid,port,{counters}").unwrap();

        for end in self.cabled_ports() {
            let PortRef { node, port } = self.topology.reference(end);
            writeln!(table, "{FIRST_READING},{node},{port},0,0,0").unwrap();
        }

        for end in self.cabled_ports() {
            let PortRef { node, port } = self.topology.reference(end);
            let sent = self.words_sent(end);
            let received = self.words_sent(self.topology[end].peer.unwrap());
            let waited = self.ticks_waited(end);

            let values = format!("{sent},{received},{waited}");
            writeln!(table, "{SECOND_READING},{node},{port},{values}").unwrap();
        }
    }

    fn print_size(&self) {
        let stalled = self.cabled_ports().filter(|&port| self.stall(port) > 0.0);

        println!(
            "{} hosts, {} roots, {} of {} ports stalled:",
            self.topology.host_ports().count(),
            self.slow_receivers.len() + self.incasts.len(),
            stalled.count(),
            self.cabled_ports().count()
        );
    }
}

pub fn stalled() {
    let folder = tempfile::tempdir().unwrap();

    for radix in RADIXES {
        let dump = topology_dump(radix);
        std::fs::write(folder.path().join("topology"), &dump).unwrap();

        let fabric = Fabric::of(&dump);
        fabric.write_counters(&folder.path().join("counters.csv"));
        fabric.print_size();

        for subcommand in ["diagnose", "diagnose --json"] {
            let line = format!("{subcommand} topology counters.csv");
            let [timing] = in_turn(3, [command_in(folder.path(), BINARY, &line)]);
            let output = stdout_of(command_in(folder.path(), BINARY, &line));

            println!(
                "  {subcommand}: {:.2} s and {:.0} MB, for {:.1} kB of output",
                timing.seconds,
                timing.megabytes,
                output.len() as f64 / 1e3
            );
        }
    }
}
