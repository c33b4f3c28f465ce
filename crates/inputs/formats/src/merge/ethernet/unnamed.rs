//! Naming the systems whose output does not say whose it is.

use crate::part::Part;
use crate::read::{UNKNOWN_HOST, unknown_identity};
use fabtop_model::{Identity, LocalDevice, NodeId, Problem};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::path::Path;

/// The endings of a file's name that say how it is stored.
const EXTENSIONS: [&str; 9] = [
    "json", "json0", "txt", "log", "out", "gz", "xz", "zst", "bz2",
];

/// The words of a file's name that say what it holds, and not whose that is.
const TOOLS: [&str; 11] = [
    "lldp",
    "lldpctl",
    "lldpcli",
    "neighbors",
    "neighbours",
    "ethtool",
    "rdma",
    "statistic",
    "pfc",
    "counters",
    "S",
];

/// The words of a file's name that say when it was saved.
const MOMENTS: [&str; 10] = [
    "before", "after", "pre", "post", "old", "new", "earlier", "later", "start", "end",
];

/// The system that a path stands for: `leaf01` for `leaf01.lldp.json` and for `leaf01/lldp.json`.
pub fn system_of_file(file: &str) -> Option<String> {
    let is_separator = |letter: char| "._-".contains(letter);
    let is_filler = |word: &str| EXTENSIONS.contains(&word) || TOOLS.contains(&word);

    for step in Path::new(file).iter().rev().take(2) {
        let mut name = step.to_str()?;

        while let Some((rest, _)) = name
            .rsplit_once(is_separator)
            .filter(|cut| is_filler(cut.1))
        {
            name = rest;
        }
        while let Some((_, rest)) = name.split_once(is_separator).filter(|cut| is_filler(cut.0)) {
            name = rest;
        }

        if !is_filler(name) && name.contains(char::is_alphanumeric) {
            return Some(name.into());
        }
    }

    None
}

/// Where several files have counters of one nameless device, each is taken for a system of its own.
pub fn separate(parts: &mut [Part], problems: &mut Vec<Problem>) {
    let mut files: FxHashMap<Identity, BTreeSet<String>> = FxHashMap::default();
    for part in parts.iter() {
        for node in nameless_nodes(part) {
            let identity = part.topology[node].id.clone();
            files.entry(identity).or_default().insert(part.file.clone());
        }
    }

    let mut names = FxHashMap::default();
    let mut of_moments = BTreeSet::new();
    for files in files.values().filter(|files| files.len() > 1) {
        let systems: FxHashSet<String> = files.iter().filter_map(|f| system_of_file(f)).collect();

        for file in files {
            let system = system_of_file(file).filter(|_| systems.len() == files.len());
            names.insert(file, system.unwrap_or_else(|| file.clone()));
        }
        of_moments.extend(files.iter().filter(|file| names_a_moment(file)));
    }

    if let Some(file) = of_moments.first() {
        let message = "it has no time and no host, so it is read as a host of its own; \
                       if the files are readings of one host, give the earlier as --baseline";
        problems.push(Problem::unusable(file, message));
    }

    for part in parts {
        if let Some(system) = names.get(&part.file) {
            for node in nameless_nodes(part) {
                rename(part, node, system);
            }
        }
    }
}

/// Whether a file is named like `before.txt`, and so is more likely a reading than a host.
fn names_a_moment(file: &str) -> bool {
    let name = system_of_file(file).unwrap_or_default().to_lowercase();
    let mut words = name.split(|letter: char| !letter.is_alphanumeric());

    words.any(|word| MOMENTS.contains(&word))
}

/// Those of the part's nodes that are on no named system, if it holds counters of these tools.
fn nameless_nodes(part: &Part) -> Vec<NodeId> {
    if !part.follows_commands || part.readings.is_empty() {
        return Vec::new();
    }

    let is_nameless = |&node: &NodeId| match &part.topology[node].id {
        Identity::Named(name) => name.split('/').next() == Some(UNKNOWN_HOST),
        Identity::Guid(_) => false,
    };
    part.topology.node_ids().filter(is_nameless).collect()
}

fn rename(part: &mut Part, node: NodeId, system: &str) {
    let topology = &mut part.topology;

    if topology[node].is_switch() {
        topology.identify(node, Identity::Named(system.into()));
        topology[node].description = system.into();
        return;
    }

    let device = match &topology[node].local {
        Some(local) => local.device.clone(),
        None => topology[node].description.clone(),
    };
    topology.identify(node, unknown_identity(Some(system), &device));
    topology[node].local = Some(LocalDevice {
        host: system.into(),
        device,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_its_system_without_the_tool() {
        for file in [
            "dump/leaf-01.json",
            "lldp-leaf-01.json.gz",
            "leaf-01_lldp.txt",
            "dump/leaf-01/lldpctl.json",
        ] {
            assert_eq!(system_of_file(file).unwrap(), "leaf-01", "{file}");
        }

        assert_eq!(system_of_file("lldp.json"), None);
    }

    #[test]
    fn a_moment_is_told_from_a_host() {
        assert!(names_a_moment("case/ethtool-Before.txt"));
        assert!(names_a_moment("after/ethtool.txt"));
        assert!(!names_a_moment("after/frontend1.txt"));
    }
}
