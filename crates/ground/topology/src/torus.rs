//! Finding the coordinates of a torus from its cabling alone, with failed links and one failed switch.

use crate::shape::neighbours;
use fabtop_model::{NodeId, Topology};
use std::collections::BinaryHeap;
use std::fmt;

pub type Place = [usize; 3];

pub struct Torus {
    /// An axis that is not used has size 1.
    pub size: Place,
    /// The switch in each cell, by [`Torus::cell`].
    pub cells: Vec<Option<NodeId>>,
    pub missing_links: usize,
}

impl Torus {
    pub fn cell(&self, at: Place) -> usize {
        (at[0] * self.size[1] + at[1]) * self.size[2] + at[2]
    }

    pub fn place(&self, cell: usize) -> Place {
        [
            cell / self.size[2] / self.size[1],
            cell / self.size[2] % self.size[1],
            cell % self.size[2],
        ]
    }

    pub fn step(&self, mut at: Place, axis: usize, forward: bool) -> Place {
        at[axis] = (at[axis] + if forward { 1 } else { self.size[axis] - 1 }) % self.size[axis];
        at
    }

    fn around(&self, cell: usize) -> Vec<usize> {
        let steps = (0..6).map(|way| self.cell(self.step(self.place(cell), way / 2, way % 2 == 0)));
        let mut cells: Vec<usize> = steps.filter(|&next| next != cell).collect();
        cells.dedup();
        cells
    }

    pub fn recognise(topology: &Topology) -> Option<Torus> {
        let distinct = |node| {
            let mut far: Vec<usize> = neighbours(topology, node).map(NodeId::index).collect();
            far.sort();
            far.dedup();
            far
        };
        let graph: Vec<Vec<usize>> = topology
            .node_ids()
            .map(|node| {
                if topology[node].is_switch() {
                    distinct(node)
                } else {
                    Vec::new()
                }
            })
            .collect();
        let order = placing_order(&graph)?;
        let links = graph.iter().map(Vec::len).sum::<usize>() / 2;
        let mut fits = Vec::new();
        for cells in [order.len(), order.len() + 1] {
            for (z, y) in
                (1..=cells.isqrt()).flat_map(|z| (z..=(cells / z).isqrt()).map(move |y| (z, y)))
            {
                let mut torus = Torus {
                    size: [cells / y / z, y, z],
                    cells: Vec::new(),
                    missing_links: 0,
                };
                let degree = torus.around(0).len();
                let (full, of_failed_switch) = (cells * degree / 2, (cells - order.len()) * degree);
                if cells % (y * z) == 0
                    && torus.size[0] > 2
                    && links + of_failed_switch <= full
                    && (links + of_failed_switch) * 5 >= full * 4
                {
                    (torus.cells, torus.missing_links) = (vec![None; cells], full - links);
                    fits.push(torus);
                }
            }
        }
        fits.sort_by_key(|torus| (torus.missing_links, torus.size[0]));
        fits.into_iter()
            .find_map(|torus| torus.embed(&graph, &order))
    }

    /// Places the switches in turn, each beside all its placed neighbours, and backs up at a dead end.
    fn embed(mut self, graph: &[Vec<usize>], order: &[usize]) -> Option<Torus> {
        let around: Vec<Vec<usize>> = (0..self.cells.len())
            .map(|cell| self.around(cell))
            .collect();
        let mut cell_of: Vec<Option<usize>> = vec![None; graph.len()];
        let mut choices = vec![vec![0]];
        for _ in 0..200_000 + 200 * order.len() {
            let node = order[choices.len().checked_sub(1)?];
            if let Some(cell) = cell_of[node].take() {
                self.cells[cell] = None;
            }
            let Some(cell) = choices.last_mut()?.pop() else {
                choices.pop();
                continue;
            };
            (cell_of[node], self.cells[cell]) = (Some(cell), Some(NodeId(node as u32)));
            let Some(&next) = order.get(choices.len()) else {
                return Some(self);
            };
            let placed: Vec<usize> = graph[next].iter().filter_map(|&far| cell_of[far]).collect();
            let fits = |&cell: &usize| {
                self.cells[cell].is_none() && placed.iter().all(|far| around[cell].contains(far))
            };
            choices.push(
                around[placed[0]]
                    .iter()
                    .copied()
                    .filter(fits)
                    .rev()
                    .collect(),
            );
        }
        None
    }
}

/// The switches, each next being the one with the most neighbours before it, so that a wrong guess fails soon.
fn placing_order(graph: &[Vec<usize>]) -> Option<Vec<usize>> {
    let reach = |node: usize| {
        (
            graph[node].len(),
            graph[node]
                .iter()
                .map(|&far| graph[far].len())
                .sum::<usize>(),
        )
    };
    let start = (0..graph.len())
        .max_by_key(|&node| reach(node))
        .filter(|&node| (2..=6).contains(&graph[node].len()))?;
    let (mut order, mut done) = (Vec::new(), vec![false; graph.len()]);
    let (mut before, mut first_seen) = (vec![0; graph.len()], vec![usize::MAX; graph.len()]);
    let mut heap = BinaryHeap::from([(0, std::cmp::Reverse(0), start)]);
    while let Some((_, _, node)) = heap.pop() {
        if !std::mem::replace(&mut done[node], true) {
            order.push(node);
            for &far in &graph[node] {
                before[far] += 1;
                first_seen[far] = first_seen[far].min(order.len());
                heap.push((before[far], std::cmp::Reverse(first_seen[far]), far));
            }
        }
    }
    (order.len() == graph.iter().filter(|far| !far.is_empty()).count()).then_some(order)
}

impl fmt::Display for Torus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.size {
            [x, 1, _] => write!(f, "ring of {x}"),
            [x, y, 1] => write!(f, "{x}x{y} torus"),
            [x, y, z] => write!(f, "{x}x{y}x{z} torus"),
        }
    }
}
