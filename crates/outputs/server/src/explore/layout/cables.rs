//! The course of each cable, which keeps it off the switches between its ends.

use super::Nodes;
use fabtop_model::{NodeId, Topology};
use fabtop_topology::torus::Place;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use utoipa::ToSchema;

/// How a cable runs from its first end to its second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Course {
    Line,
    /// From a switch to an adapter.
    Drop,
    /// Around the switches that lie between its ends, to the left of its direction.
    Arc,
    /// Around the back of a row: a stub to the left of the first end, and right of the second.
    X,
    /// Around the back of a column: a stub above the first end, and below the second.
    Y,
    /// To the next plane: a slanted stub at each end.
    Z,
}

/// A cable's course, and whether its ends must be swapped for it.
pub struct Run {
    pub course: Course,
    pub is_reversed: bool,
}

pub struct Router<'a> {
    topology: &'a Topology,
    nodes: &'a Nodes,
    /// Each node's index in `nodes`.
    index_of: &'a [usize],
    places: &'a BTreeMap<NodeId, Place>,
    /// The place of each switch as `[y, x]`, and as `[x, y]`.
    by_row: BTreeSet<[i32; 2]>,
    by_column: BTreeSet<[i32; 2]>,
    /// Half of the map's height.
    middle: i32,
}

impl<'a> Router<'a> {
    pub fn new(
        topology: &'a Topology,
        nodes: &'a Nodes,
        index_of: &'a [usize],
        places: &'a BTreeMap<NodeId, Place>,
    ) -> Router<'a> {
        let switches = || topology.switches().map(|switch| index_of[switch.index()]);

        Router {
            middle: nodes.y.iter().max().map_or(0, |lowest| lowest / 2),
            by_row: switches().map(|at| [nodes.y[at], nodes.x[at]]).collect(),
            by_column: switches().map(|at| [nodes.x[at], nodes.y[at]]).collect(),
            topology,
            nodes,
            index_of,
            places,
        }
    }

    pub fn run(&self, near: NodeId, far: NodeId) -> Run {
        let run = |course, is_reversed| Run {
            course,
            is_reversed,
        };

        let far_is_switch = self.topology[far].is_switch();
        if self.topology[near].is_switch() != far_is_switch {
            return run(Course::Drop, far_is_switch);
        }

        if let (Some(from), Some(to)) = (self.places.get(&near), self.places.get(&far)) {
            if from[2] != to[2] {
                let wraps = from[2].abs_diff(to[2]) > 1;
                return run(Course::Z, (from[2] > to[2]) != wraps);
            }

            for (axis, course) in [Course::X, Course::Y].into_iter().enumerate() {
                if from[axis].abs_diff(to[axis]) > 1 {
                    return run(course, from[axis] > to[axis]);
                }
            }

            return run(Course::Line, false);
        }

        let [[x1, y1], [x2, y2]] = [near, far].map(|node| {
            let index = self.index_of[node.index()];
            [self.nodes.x[index], self.nodes.y[index]]
        });

        let is_blocked = any_between(&self.by_row, [y1, x1], [y2, x2])
            || any_between(&self.by_column, [x1, y1], [x2, y2]) && self.is_one_level(near, far);
        if is_blocked || near == far {
            // An arc bends to the left of its direction, which is to be towards the map's middle.
            return run(Course::Arc, ([x1, y1] > [x2, y2]) != (y1 < self.middle));
        }

        run(Course::Line, false)
    }

    /// Cables between levels stay straight, so that they fan out evenly.
    fn is_one_level(&self, near: NodeId, far: NodeId) -> bool {
        let tier = |node: NodeId| self.nodes.tier[self.index_of[node.index()]];
        tier(near) == tier(far)
    }
}

/// Whether two places are on one line, with a third between them.
fn any_between(places: &BTreeSet<[i32; 2]>, a: [i32; 2], b: [i32; 2]) -> bool {
    a[0] == b[0] && places.range(a.min(b)..a.max(b)).nth(1).is_some()
}
