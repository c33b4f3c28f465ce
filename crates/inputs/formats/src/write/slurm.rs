//! Slurm's `topology.conf`, as a true tree: every host and every switch has one parent.

use fabtop_model::{NodeId, PortId, Topology, hostlist};
use fabtop_topology::shape::neighbours;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{Result, Write};

/// Switches that act as one, with the name that the file gives them.
struct Group {
    name: String,
    switches: Vec<NodeId>,
}

fn plain(name: &str) -> String {
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c),
        "_",
    )
}

/// A host goes under the leaf of its first chosen adapter. Returns how many adapters had no host name.
pub fn slurm(
    topology: &Topology,
    chosen: &dyn Fn(PortId) -> bool,
    out: &mut dyn Write,
) -> Result<usize> {
    let ports: Vec<PortId> = topology
        .host_ports()
        .filter(|&port| chosen(port) && topology.leads_to_switch(port))
        .collect();
    let mut named: Vec<_> = ports
        .iter()
        .filter_map(|&port| {
            Some((
                topology.node_of(port).host_and_rail()?,
                topology.far_node(port)?,
            ))
        })
        .collect();
    let unnamed = ports.len() - named.len();
    named.sort();
    named.dedup_by_key(|((host, _), _)| *host);
    let mut leaves: BTreeMap<(String, NodeId), Vec<String>> = BTreeMap::new();
    named.into_iter().for_each(|((host, _), leaf)| {
        leaves
            .entry((plain(&topology[leaf].name()), leaf))
            .or_default()
            .push(plain(host))
    });
    let mut names = HashSet::new();
    let mut unique = |name: String| {
        (0..)
            .map(|n| {
                if n == 0 {
                    name.clone()
                } else {
                    format!("{name}_{n}")
                }
            })
            .find(|name| names.insert(name.clone()))
            .unwrap_or_default()
    };
    writeln!(
        out,
        "# Written by fabtop{}",
        if topology.simulated {
            " from a simulated fabric"
        } else {
            ""
        }
    )?;
    let (mut groups, mut seen) = (Vec::new(), BTreeSet::new());
    for ((name, leaf), hosts) in leaves {
        groups.push(Group {
            name: unique(name),
            switches: vec![leaf],
        });
        seen.insert(leaf);
        writeln!(
            out,
            "SwitchName={} Nodes={}",
            groups[groups.len() - 1].name,
            hostlist::compress(hosts)
        )?;
    }
    // Groups that share a switch one level up get one parent.
    for level in 2.. {
        if groups.len() < 2 {
            break;
        }
        let mut parents: Vec<(BTreeSet<NodeId>, Vec<String>)> = Vec::new();
        for group in groups.drain(..) {
            let above: BTreeSet<NodeId> = group
                .switches
                .iter()
                .flat_map(|&switch| neighbours(topology, switch))
                .filter(|far| !seen.contains(far))
                .collect();
            let mut parent = (above, vec![group.name]);
            while let Some(at) = parents
                .iter()
                .position(|other| !other.0.is_disjoint(&parent.0))
            {
                let (switches, children) = parents.remove(at);
                parent.0.extend(switches);
                parent.1.extend(children);
            }
            parents.push(parent);
        }
        if parents.iter().all(|(above, _)| above.is_empty()) {
            parents = vec![(
                BTreeSet::new(),
                parents
                    .into_iter()
                    .flat_map(|(_, children)| children)
                    .collect(),
            )];
        }
        for (at, (above, mut children)) in parents.into_iter().enumerate() {
            let name = if children.len() == 1 {
                children.remove(0)
            } else {
                unique(format!("level{level}-{}", at + 1))
            };
            if !children.is_empty() {
                writeln!(
                    out,
                    "SwitchName={name} Switches={}",
                    hostlist::compress(children)
                )?;
            }
            seen.extend(&above);
            groups.push(Group {
                name,
                switches: above.into_iter().collect(),
            });
        }
    }
    Ok(unnamed)
}
