//! Slurm's `topology.conf`, as a true tree: every host and every switch has one parent.
//!
//! Each subnet is a branch of its own. One root joins them, since Slurm places no job across trees
//! that have none in common.

use fabtop_model::{NodeId, PortId, Topology, hostlist};
use fabtop_topology::shape::neighbours;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{Result, Write};

/// Writes the tree, in which a host goes under the leaf of its first `chosen` adapter.
///
/// Returns how many adapters were left out because they have no host name.
pub fn slurm(
    topology: &Topology,
    chosen: &dyn Fn(PortId) -> bool,
    out: &mut dyn Write,
) -> Result<usize> {
    if topology.simulated {
        writeln!(out, "# Written by fabtop from a simulated fabric")?;
    } else {
        writeln!(out, "# Written by fabtop")?;
    }

    let mut adapters = Vec::new();
    let mut unnamed = 0;
    for port in topology.host_ports() {
        if !chosen(port) || !topology.leads_to_switch(port) {
            continue;
        }

        match Adapter::of(topology, port) {
            Some(adapter) => adapters.push(adapter),
            None => unnamed += 1,
        }
    }

    let mut writer = TreeWriter {
        topology,
        out,
        used_names: HashSet::new(),
        placed: BTreeSet::new(),
    };

    let mut groups = writer.write_leaves(adapters)?;
    let mut level = 1;
    while groups.len() > 1 {
        level += 1;
        groups = writer.write_level(level, groups)?;
    }

    Ok(unnamed)
}

/// A host's adapter, and the switch that it is cabled to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Adapter<'a> {
    host: &'a str,
    rail: &'a str,
    leaf: NodeId,
}

impl Adapter<'_> {
    fn of(topology: &Topology, port: PortId) -> Option<Adapter<'_>> {
        let (host, rail) = topology.node_of(port).host_and_rail()?;
        let leaf = topology.far_node(port)?;

        Some(Adapter { host, rail, leaf })
    }
}

/// Switches that act as one, with the name that the file gives them.
struct Group {
    name: String,
    switches: BTreeSet<NodeId>,
}

/// A group that has no name yet, and the names of the groups under it.
#[derive(Default)]
struct Parent {
    switches: BTreeSet<NodeId>,
    children: Vec<String>,
}

impl Parent {
    fn absorb(&mut self, other: Parent) {
        self.switches.extend(other.switches);
        self.children.extend(other.children);
    }
}

struct TreeWriter<'a> {
    topology: &'a Topology,
    out: &'a mut dyn Write,
    used_names: HashSet<String>,
    /// The switches that are in a group already.
    placed: BTreeSet<NodeId>,
}

impl TreeWriter<'_> {
    fn write_leaves(&mut self, mut adapters: Vec<Adapter>) -> Result<Vec<Group>> {
        adapters.sort();
        adapters.dedup_by_key(|adapter| adapter.host);

        let mut hosts_by_leaf: BTreeMap<(String, NodeId), Vec<String>> = BTreeMap::new();
        for Adapter { host, leaf, .. } in adapters {
            let name = slurm_name(&self.topology[leaf].name());
            let hosts = hosts_by_leaf.entry((name, leaf)).or_default();
            hosts.push(slurm_name(host));
        }

        let mut groups = Vec::new();
        for ((name, leaf), hosts) in hosts_by_leaf {
            let name = self.unique_name(name);
            let hosts = hostlist::compress(hosts);
            writeln!(self.out, "SwitchName={name} Nodes={hosts}")?;

            self.placed.insert(leaf);
            let switches = BTreeSet::from([leaf]);
            groups.push(Group { name, switches });
        }

        Ok(groups)
    }

    /// Writes the parents of the groups, and returns them.
    fn write_level(&mut self, level: usize, children: Vec<Group>) -> Result<Vec<Group>> {
        let mut groups = Vec::new();

        for (index, parent) in self.find_parents(children).into_iter().enumerate() {
            let name = if let [only_child] = parent.children.as_slice() {
                only_child.clone()
            } else {
                let name = self.unique_name(format!("level{level}-{}", index + 1));
                let children = hostlist::compress(parent.children);
                writeln!(self.out, "SwitchName={name} Switches={children}")?;
                name
            };

            let switches = parent.switches;
            self.placed.extend(&switches);
            groups.push(Group { name, switches });
        }

        Ok(groups)
    }

    /// Groups that share a switch one level up get one parent.
    fn find_parents(&self, groups: Vec<Group>) -> Vec<Parent> {
        let mut parents: Vec<Parent> = Vec::new();

        for group in groups {
            let mut parent = Parent {
                switches: self.switches_above(&group),
                children: vec![group.name],
            };

            while let Some(index) = parents
                .iter()
                .position(|other| !other.switches.is_disjoint(&parent.switches))
            {
                parent.absorb(parents.remove(index));
            }
            parents.push(parent);
        }

        if parents.iter().any(|parent| !parent.switches.is_empty()) {
            return parents;
        }

        // No switch is left above them, so they meet at the root.
        let mut root = Parent::default();
        for parent in parents {
            root.absorb(parent);
        }
        vec![root]
    }

    fn switches_above(&self, group: &Group) -> BTreeSet<NodeId> {
        let switches = group.switches.iter();
        let adjacent = switches.flat_map(|&switch| neighbours(self.topology, switch));

        adjacent.filter(|far| !self.placed.contains(far)).collect()
    }

    fn unique_name(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        let mut repeats = 0;

        while self.used_names.contains(&name) {
            repeats += 1;
            name = format!("{wanted}_{repeats}");
        }

        self.used_names.insert(name.clone());
        name
    }
}

/// The name with an underscore for each character that Slurm does not allow.
fn slurm_name(name: &str) -> String {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    name.replace(|letter| !is_allowed(letter), "_")
}
