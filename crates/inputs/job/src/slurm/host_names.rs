//! The hosts that Slurm knows by another name than their own.

use super::command::{PATIENCE, output, slurm};
use fabtop_model::Topology;
use fabtop_model::text::printable;
use fabtop_topology::short_name;
use std::collections::{BTreeMap, BTreeSet};

/// A field with no width is never cut short.
const FIELDS: &str = "--Format=NodeList:|,NodeHost:|,StateComplete:";

/// A node in one of these states moves from host to host, so today's may not be the job's.
const MOVING: [&str; 2] = ["cloud", "dynamic"];

/// Each node's `NodeHostname` by its `NodeName`, where the two differ.
#[derive(Clone, Debug, Default)]
pub struct HostNames(BTreeMap<String, String>);

impl HostNames {
    /// Those that `sinfo` gives. Without its answer, every node is taken to have its own name.
    pub fn ask_slurm() -> HostNames {
        let mut sinfo = slurm("sinfo");
        sinfo.args(["--all", "--Node", FIELDS]);

        match output(&mut sinfo, PATIENCE) {
            Ok(text) => HostNames::parse(&text),
            Err(failure) => {
                tracing::info!(%failure, "the names of Slurm's hosts are unknown");
                HostNames::default()
            }
        }
    }

    fn parse(text: &str) -> HostNames {
        let mut names = BTreeMap::new();

        for line in text.lines() {
            let fields: Vec<&str> = line.split('|').map(str::trim).collect();
            let [node, host, state] = fields[..] else {
                continue;
            };

            let host = short_name(host);
            let moves = MOVING.iter().any(|flag| state.contains(flag));
            if host != short_name(node) && !moves {
                names.insert(node.to_owned(), printable(host).into_owned());
            }
        }

        HostNames(names)
    }

    /// Keeps the nodes that a topology knows by their hosts' names.
    ///
    /// Some sites give `NodeHostname` the name of an interface, which no adapter's host has.
    pub fn keep_used_by(&mut self, topology: &Topology) {
        if self.0.is_empty() {
            return;
        }

        let adapters = topology.nodes().iter();
        let hosts = adapters.filter_map(|node| node.host_and_rail());
        let known: BTreeSet<&str> = hosts.map(|(host, _)| short_name(host)).collect();

        self.0.retain(|_, host| known.contains(host.as_str()));
    }

    /// The hosts of these nodes.
    pub fn hosts_of(&self, nodes: &BTreeSet<String>) -> BTreeSet<String> {
        let host_of = |node| self.0.get(node).unwrap_or(node).clone();
        nodes.iter().map(host_of).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::hostlist;

    #[test]
    fn a_node_has_its_hosts_name_unless_it_moves_between_hosts() {
        let names = HostNames::parse(
            "cn1|gpu07.example.org|allocated\n\
             cn2|cn2.example.org|idle\n\
             cn3|ip-192-0-2-7|idle+cloud\n\
             a banner\n",
        );
        let nodes = hostlist::expand("cn[1-4]").unwrap();

        let hosts = names.hosts_of(&nodes.into_iter().collect());

        assert_eq!(hostlist::compress(hosts), "cn[2-4],gpu07");
    }
}
