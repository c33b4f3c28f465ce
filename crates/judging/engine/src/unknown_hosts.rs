//! The hosts that were asked for, and that an input lacks or spells in another way.

use fabtop_model::text::listed;
use fabtop_model::{Topology, hostlist};
use fabtop_topology::short_name;
use std::collections::{BTreeMap, BTreeSet};

const MAX_NAMED_RANGES: usize = 4;

/// The chosen names that fit no host of an input.
#[derive(Debug, Default)]
pub struct UnknownHosts {
    /// Those that are like none of its hosts.
    absent: BTreeSet<String>,
    /// Those that differ from one of its hosts only in case or domain, each with that host.
    misspelt: BTreeMap<String, String>,
}

impl UnknownHosts {
    /// Those of `chosen` that are not among the `known` hosts.
    pub fn among(
        chosen: &BTreeSet<String>,
        known: impl IntoIterator<Item = String>,
    ) -> UnknownHosts {
        let plain_form = |host: &str| short_name(host).to_lowercase();

        let mut lacking = chosen.clone();
        let mut by_plain_form = BTreeMap::new();
        for host in known {
            lacking.remove(&host);
            lacking.remove(short_name(&host));
            by_plain_form.insert(plain_form(&host), host);
        }

        let mut unknown = UnknownHosts::default();
        for name in lacking {
            if let Some(host) = by_plain_form.get(&plain_form(&name)) {
                unknown.misspelt.insert(name, host.clone());
            } else {
                unknown.absent.insert(name);
            }
        }
        unknown
    }

    /// Those of `chosen` that have no adapter in a topology.
    pub fn in_topology(chosen: &BTreeSet<String>, topology: &Topology) -> UnknownHosts {
        let is_on_host = |&node: &_| topology.is_on_host(node) || topology[node].local.is_some();
        let nodes = topology.node_ids().filter(is_on_host);

        UnknownHosts::among(chosen, nodes.map(|node| topology[node].host()))
    }

    /// Whether the input knows this host by another spelling.
    pub fn is_misspelt(&self, name: &str) -> bool {
        self.misspelt.contains_key(name)
    }

    /// Those that are like none of the input's hosts, as a list.
    pub fn absent(&self) -> Option<String> {
        (!self.absent.is_empty()).then(|| named(&self.absent))
    }

    /// A clause that gives the input's own spelling, where that differs.
    pub fn misspelling(&self) -> Option<String> {
        (!self.misspelt.is_empty()).then(|| {
            format!(
                "the input knows {} as {}; give that spelling with --nodes",
                named(self.misspelt.keys()),
                named(self.misspelt.values())
            )
        })
    }
}

fn named<'a>(hosts: impl IntoIterator<Item = &'a String>) -> String {
    listed(hostlist::ranges(hosts), MAX_NAMED_RANGES)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unknown(chosen: &str) -> UnknownHosts {
        let chosen = hostlist::expand(chosen).unwrap().into_iter().collect();
        UnknownHosts::among(&chosen, ["n1", "n2", "n3.site"].map(String::from))
    }

    #[test]
    fn a_host_is_known_with_or_without_its_own_domain() {
        let unknown = unknown("n[1-3],n3.site");

        assert_eq!(unknown.absent(), None);
        assert_eq!(unknown.misspelling(), None);
    }

    #[test]
    fn another_case_or_domain_is_a_misspelling_and_another_name_is_absent() {
        let unknown = unknown("N1,n2.site,n[4-5]");

        assert_eq!(unknown.absent().unwrap(), "n[4-5]");
        assert!(unknown.misspelling().unwrap().contains(" as n[1-2];"));
    }
}
