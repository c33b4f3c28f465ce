//! Placing switches on the grid of a torus by backtracking.
//!
//! A graph here lists the distinct neighbours of each switch, and is indexed by node.

use super::grid::Torus;
use fabtop_model::NodeId;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

/// How many neighbours a switch has, from a ring to a torus of three dimensions.
const TORUS_DEGREES: RangeInclusive<usize> = 2..=6;

/// The steps that any search may take. A limit keeps cabling that is no torus from taking for ever.
const BASE_STEPS: usize = 200_000;

/// The further steps that a search may take for each switch.
const STEPS_PER_SWITCH: usize = 200;

/// A switch that waits for its turn. The greatest, field by field, goes next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    /// How many of its neighbours have had their turn.
    earlier_neighbours: usize,
    /// The turn of the first of those.
    first_seen: Reverse<usize>,
    switch: NodeId,
}

/// The order in which to place the switches, or `None` if they cannot be one torus.
///
/// Each next switch is the one with the most neighbours before it, so a wrong guess fails soon.
pub(super) fn order(graph: &[Vec<NodeId>]) -> Option<Vec<NodeId>> {
    let start = best_connected(graph)?;
    if !TORUS_DEGREES.contains(&graph[start.index()].len()) {
        return None;
    }

    let mut order = Vec::new();
    let mut is_ordered = vec![false; graph.len()];
    let mut waiting: Vec<Option<Waiting>> = vec![None; graph.len()];
    let mut queue = BinaryHeap::from([newly_seen(start, 0)]);

    while let Some(Waiting { switch, .. }) = queue.pop() {
        if is_ordered[switch.index()] {
            continue;
        }

        is_ordered[switch.index()] = true;
        order.push(switch);

        for &neighbour in &graph[switch.index()] {
            let seen = newly_seen(neighbour, order.len());
            let entry = waiting[neighbour.index()].get_or_insert(seen);
            entry.earlier_neighbours += 1;
            queue.push(*entry);
        }
    }

    let cabled_switches = graph.iter().filter(|far| !far.is_empty()).count();
    (order.len() == cabled_switches).then_some(order)
}

fn newly_seen(switch: NodeId, turn: usize) -> Waiting {
    Waiting {
        earlier_neighbours: 0,
        first_seen: Reverse(turn),
        switch,
    }
}

/// The switch with the most neighbours, and among equals the one whose neighbours have the most.
fn best_connected(graph: &[Vec<NodeId>]) -> Option<NodeId> {
    let degree = |switch: &NodeId| graph[switch.index()].len();

    let nodes = (0..graph.len() as u32).map(NodeId);
    nodes.max_by_key(|switch| {
        let beyond: usize = graph[switch.index()].iter().map(degree).sum();
        (degree(switch), beyond)
    })
}

/// Places the switches in turn, each beside all its placed neighbours, and backs up at a dead end.
pub(super) fn embed(torus: Torus, graph: &[Vec<NodeId>], order: &[NodeId]) -> Option<Torus> {
    let mut placement = Placement::new(torus, graph);

    // For each switch so far, these are the cells that are left to try. All cells of a torus are
    // alike, so the first switch needs only one.
    let mut untried = vec![vec![0]];

    for _ in 0..BASE_STEPS + STEPS_PER_SWITCH * order.len() {
        let turn = untried.len().checked_sub(1)?;
        let switch = order[turn];
        placement.remove(switch);

        let Some(cell) = untried[turn].pop() else {
            untried.pop();
            continue;
        };
        placement.put(switch, cell);

        match order.get(turn + 1) {
            Some(&next) => untried.push(placement.possible_cells(next)),
            None => return Some(placement.torus),
        }
    }

    None
}

/// A torus on which some of the switches have been placed.
struct Placement<'a> {
    torus: Torus,
    graph: &'a [Vec<NodeId>],
    /// The cells around each cell.
    adjacent: Vec<Vec<usize>>,
    cell_of_node: Vec<Option<usize>>,
}

impl<'a> Placement<'a> {
    fn new(torus: Torus, graph: &'a [Vec<NodeId>]) -> Self {
        let cells = 0..torus.cells.len();

        Placement {
            adjacent: cells.map(|cell| torus.adjacent_cells(cell)).collect(),
            cell_of_node: vec![None; graph.len()],
            torus,
            graph,
        }
    }

    fn put(&mut self, switch: NodeId, cell: usize) {
        self.cell_of_node[switch.index()] = Some(cell);
        self.torus.cells[cell] = Some(switch);
    }

    fn remove(&mut self, switch: NodeId) {
        let vacated = self.cell_of_node[switch.index()].take();

        if let Some(cell) = vacated {
            self.torus.cells[cell] = None;
        }
    }

    /// The free cells beside all of the switch's placed neighbours, with the one to try first last.
    fn possible_cells(&self, switch: NodeId) -> Vec<usize> {
        let neighbours = self.graph[switch.index()].iter();
        let placed: Vec<usize> = neighbours
            .filter_map(|neighbour| self.cell_of_node[neighbour.index()])
            .collect();

        let fits = |&cell: &usize| {
            let is_free = self.torus.cells[cell].is_none();
            is_free && placed.iter().all(|far| self.adjacent[cell].contains(far))
        };

        // The order gives every switch but the first a neighbour before it.
        let beside_one = self.adjacent[placed[0]].iter().copied();
        beside_one.filter(fits).rev().collect()
    }
}
