//! Telling which design one subnet follows.

use super::levels::Levels;
use super::tiers::{self, Tier};
use crate::switches::neighbours;
use crate::torus::Torus;
use fabtop_model::text::count;
use fabtop_model::{Family, Shape, Topology};

/// The subnet's shape, or `None` where no switches are cabled to each other.
pub(super) fn recognise(topology: &Topology) -> Option<Shape> {
    let has_neighbour = |switch| neighbours(topology, switch).next().is_some();
    if !topology.switches().any(has_neighbour) {
        return None;
    }

    for switch in topology.switches() {
        if let Some(fixed) = topology.node_fabric(switch).fixed_shape() {
            return Some(without_levels(fixed.family, fixed.summary.into()));
        }
    }

    let shape = as_tree(topology)
        .or_else(|| as_torus(topology))
        .unwrap_or_else(|| without_levels(Family::Other, "irregular topology".into()));
    Some(shape)
}

/// Recognises a fat-tree, and Dragonfly+, which is several that are joined at their spines.
fn as_tree(topology: &Topology) -> Option<Shape> {
    let levels = Levels::of(topology);
    let tiers = tiers::of(topology, &levels);

    if tiers.len() > 1 && !tiers.iter().any(Tier::has_lateral_links) {
        let design = format!("fat-tree of {} levels", tiers.len());
        return Some(with_levels(Family::FatTree, &design, &tiers));
    }

    let [leaves, _spines] = tiers.as_slice() else {
        return None;
    };

    let last_group = levels.groups(topology).into_iter().flatten().max()?;
    let group_count = last_group + 1;
    if leaves.has_lateral_links() || group_count < 2 {
        return None;
    }

    let design = format!("Dragonfly+ of {group_count} groups");
    Some(with_levels(Family::Dragonfly, &design, &tiers))
}

fn as_torus(topology: &Topology) -> Option<Shape> {
    let torus = Torus::recognise(topology)?;
    let mut shape = without_levels(Family::Torus, torus.to_string());

    if torus.missing_links > 0 {
        let links = count(torus.missing_links, "link");
        shape.asymmetry.push(format!("the torus lacks {links}"));
    }

    Some(shape)
}

/// Describes a design of two levels or more.
fn with_levels(kind: Family, design: &str, tiers: &[Tier]) -> Shape {
    let with_uplinks = &tiers[..tiers.len() - 1];
    let oversubscription: Vec<f64> = with_uplinks.iter().map(Tier::oversubscription).collect();

    Shape {
        kind,
        summary: format!("{design}, {}:1 at the leaves", oversubscription[0]),
        levels: tiers.iter().map(Tier::switch_count).collect(),
        oversubscription,
        asymmetry: with_uplinks.iter().flat_map(Tier::asymmetry).collect(),
    }
}

fn without_levels(kind: Family, summary: String) -> Shape {
    Shape {
        kind,
        summary,
        levels: Vec::new(),
        oversubscription: Vec::new(),
        asymmetry: Vec::new(),
    }
}
