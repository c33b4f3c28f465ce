//! Recognising fat-trees, tori and Dragonfly+.

use crate::torus::Torus;
use fabtop_model::text::{count, listed};
use fabtop_model::{Family, NodeId, PortId, Shape, Topology};
use std::collections::{BTreeMap, VecDeque};

/// Each switch's place above the hosts.
pub struct Levels {
    /// By node: 1 for a leaf, 0 for what is not a switch or cannot reach a host.
    level: Vec<u32>,
}

impl Levels {
    pub fn of(topology: &Topology) -> Levels {
        let mut hosts = vec![0usize; topology.nodes().len()];
        for node in topology
            .host_ports()
            .filter_map(|port| topology.far_node(port))
            .filter(|&node| topology[node].is_switch())
        {
            hosts[node.index()] += 1;
        }
        // A manager or a storage server on a spine does not make that spine a leaf.
        let is_leaf = |&node: &NodeId| {
            let own = hosts[node.index()];
            own > 0 && !neighbours(topology, node).any(|far| hosts[far.index()] > 3 * own)
        };
        let mut queue: VecDeque<NodeId> = topology.switches().filter(is_leaf).collect();
        let mut level = vec![0; hosts.len()];
        queue.iter().for_each(|node| level[node.index()] = 1);
        while let Some(node) = queue.pop_front() {
            for far in neighbours(topology, node) {
                if level[far.index()] == 0 {
                    level[far.index()] = level[node.index()] + 1;
                    queue.push_back(far);
                }
            }
        }
        // A core joins different pods. A switch whose spines all serve the same leaves is a leaf without hosts.
        let leaves_below = |node: NodeId, level: &[u32]| {
            neighbours(topology, node)
                .filter(|far| level[far.index()] == 1)
                .min()
        };
        for node in topology
            .switches()
            .filter(|node| level[node.index()] == 3)
            .collect::<Vec<_>>()
        {
            let mut spines: Vec<NodeId> = neighbours(topology, node).collect();
            spines.sort();
            spines.dedup();
            let first = leaves_below(spines[0], &level);
            if spines.len() > 1
                && first.is_some()
                && spines
                    .iter()
                    .all(|&spine| leaves_below(spine, &level) == first)
            {
                level[node.index()] = 1;
            }
        }
        Levels { level }
    }

    #[inline]
    pub fn level(&self, node: NodeId) -> u32 {
        self.level[node.index()]
    }

    pub fn top(&self) -> u32 {
        self.level.iter().copied().max().unwrap_or(0)
    }

    pub fn goes_up(&self, topology: &Topology, port: PortId) -> bool {
        topology
            .far_node(port)
            .is_some_and(|far| self.level(far) > self.level(topology[port].node))
    }

    /// Numbers the parts that are joined by cables between the two lowest levels: pods, or Dragonfly+ groups.
    pub fn groups(&self, topology: &Topology) -> (Vec<Option<usize>>, usize) {
        let (mut group, mut groups) = (vec![None; self.level.len()], 0);
        for start in topology.switches().filter(|&node| self.level(node) == 1) {
            if group[start.index()].is_some() {
                continue;
            }
            let mut stack = vec![start];
            while let Some(node) = stack.pop() {
                if group[node.index()].replace(groups).is_none() {
                    stack.extend(
                        neighbours(topology, node)
                            .filter(|&far| self.level(far) + self.level(node) == 3),
                    );
                }
            }
            groups += 1;
        }
        (group, groups)
    }
}

/// The other switches at the far ends of a node's cables, once for each cable.
pub fn neighbours(topology: &Topology, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
    topology[node]
        .ports()
        .filter_map(|port| topology.far_node(port))
        .filter(move |&far| far != node && topology[far].is_switch())
}

/// `None` where no switches are cabled to each other.
pub fn recognise(topology: &Topology) -> Option<Shape> {
    topology
        .switches()
        .find(|&node| neighbours(topology, node).next().is_some())?;
    let levels = Levels::of(topology);
    let on = |level| {
        topology
            .switches()
            .filter(|&node| levels.level(node) == level)
            .collect::<Vec<_>>()
    };
    let tiers: Vec<Vec<NodeId>> = (1..=levels.top()).map(on).collect();
    let lateral = |tier: &Vec<NodeId>| {
        tier.iter().any(|&node| {
            neighbours(topology, node).any(|far| levels.level(far) == levels.level(node))
        })
    };
    let groups = levels.groups(topology).1;
    let flat = |kind, summary| {
        Some(Shape {
            kind,
            summary,
            levels: Vec::new(),
            oversubscription: Vec::new(),
            asymmetry: Vec::new(),
        })
    };
    let (kind, mut summary) = if let Some(fixed) = topology
        .switches()
        .find_map(|node| topology.node_fabric(node).fixed_shape())
    {
        return flat(fixed.family, fixed.summary.into());
    } else if tiers.len() > 1 && !tiers.iter().any(lateral) {
        (
            Family::FatTree,
            format!("fat-tree of {} levels", tiers.len()),
        )
    } else if tiers.len() == 2 && !lateral(&tiers[0]) && groups > 1 {
        (Family::Dragonfly, format!("Dragonfly+ of {groups} groups"))
    } else if let Some(torus) = Torus::recognise(topology) {
        let mut shape = flat(Family::Torus, torus.to_string())?;
        shape.asymmetry.extend(
            (torus.missing_links > 0)
                .then(|| format!("the torus lacks {}", count(torus.missing_links, "link"))),
        );
        return Some(shape);
    } else {
        return flat(Family::Other, "irregular topology".into());
    };
    let (mut oversubscription, mut asymmetry) = (Vec::new(), Vec::new());
    for tier in &tiers[..tiers.len() - 1] {
        let (mut down, mut up) = (0.0, 0.0);
        let mut by_uplinks: BTreeMap<usize, Vec<NodeId>> = BTreeMap::new();
        for &node in tier {
            let mut uplinks = 0;
            for port in topology[node].ports().filter(|&port| {
                topology
                    .far_node(port)
                    .is_some_and(|far| far != node && !topology[far].is_aggregation())
            }) {
                let rises = levels.goes_up(topology, port);
                uplinks += usize::from(rises);
                *(if rises { &mut up } else { &mut down }) +=
                    topology[port].capacity().unwrap_or(1.0);
            }
            by_uplinks.entry(uplinks).or_default().push(node);
        }
        oversubscription.push((down / up * 100.0).round() / 100.0);
        let usual = by_uplinks
            .iter()
            .max_by_key(|(_, nodes)| nodes.len())
            .map_or(0, |(&uplinks, _)| uplinks);
        for (&uplinks, nodes) in by_uplinks.iter().filter(|(uplinks, _)| **uplinks != usual) {
            let names = listed(nodes.iter().map(|&node| topology[node].name()), 4);
            asymmetry.push(format!(
                "{names}: {}, where most have {usual}",
                count(uplinks, "uplink")
            ));
        }
    }
    summary += &format!(", {}:1 at the leaves", oversubscription[0]);
    Some(Shape {
        kind,
        summary,
        levels: tiers.iter().map(Vec::len).collect(),
        oversubscription,
        asymmetry,
    })
}
