//! Finding one shortest cycle in each strongly connected component of a directed graph.
//!
//! Edges are asked for and never stored, because a large fabric has millions of dependencies.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

/// Stands for a visiting order or a component that a vertex has not been given yet.
const UNASSIGNED: usize = usize::MAX;

/// For each component that has a cycle, a shortest one that starts at its lowest vertex.
///
/// The vertices are the numbers below `vertices`.
pub fn cycles<I>(vertices: usize, successors: impl Fn(usize) -> I) -> Vec<Vec<usize>>
where
    I: Iterator<Item = usize>,
{
    let components = components(vertices, &successors);
    let mut is_searched = vec![false; vertices];
    let mut cycles = Vec::new();

    for (start, &component) in components.iter().enumerate() {
        if is_searched[component] {
            continue;
        }
        is_searched[component] = true;

        if let Some(cycle) = shortest_cycle(start, &components, &successors) {
            cycles.push(cycle);
        }
    }

    cycles
}

/// Searches the component of `start` breadth first, until an edge leads back to `start`.
fn shortest_cycle<I>(
    start: usize,
    components: &[usize],
    successors: impl Fn(usize) -> I,
) -> Option<Vec<usize>>
where
    I: Iterator<Item = usize>,
{
    let mut predecessors = HashMap::new();
    let mut queue = VecDeque::from([start]);

    while let Some(vertex) = queue.pop_front() {
        for next in successors(vertex) {
            if next == start {
                return Some(path_to(vertex, &predecessors));
            }

            if components[next] == components[start]
                && let Entry::Vacant(entry) = predecessors.entry(next)
            {
                entry.insert(vertex);
                queue.push_back(next);
            }
        }
    }

    None
}

fn path_to(last: usize, predecessors: &HashMap<usize, usize>) -> Vec<usize> {
    let mut path = vec![last];
    let mut vertex = last;

    while let Some(&predecessor) = predecessors.get(&vertex) {
        path.push(predecessor);
        vertex = predecessor;
    }

    path.reverse();
    path
}

/// The component of each vertex, named by one of its members.
///
/// This is Tarjan's algorithm. It keeps its own stack of calls, since a chain of dependencies can
/// be far deeper than a thread's stack.
fn components<I>(vertices: usize, successors: impl Fn(usize) -> I) -> Vec<usize>
where
    I: Iterator<Item = usize>,
{
    let mut search = Tarjan::new(vertices);
    let mut calls = Vec::new();

    for root in 0..vertices {
        if search.is_visited(root) {
            continue;
        }
        search.enter(root);
        calls.push((root, successors(root)));

        while let Some((vertex, untried)) = calls.last_mut() {
            let vertex = *vertex;

            match untried.next() {
                Some(next) if search.is_visited(next) => search.note_edge(vertex, next),
                Some(next) => {
                    search.enter(next);
                    calls.push((next, successors(next)));
                }
                None => {
                    search.leave(vertex);
                    calls.pop();
                    if let Some((caller, _)) = calls.last() {
                        search.note_edge(*caller, vertex);
                    }
                }
            }
        }
    }

    search.components
}

/// What Tarjan's algorithm knows of each vertex.
struct Tarjan {
    /// How many vertices were visited before it.
    order: Vec<usize>,
    /// The lowest order of an open vertex that it is known to reach.
    low_link: Vec<usize>,
    components: Vec<usize>,
    /// The vertices that are visited and have no component yet, oldest first.
    open: Vec<usize>,
    visited: usize,
}

impl Tarjan {
    fn new(vertices: usize) -> Tarjan {
        Tarjan {
            order: vec![UNASSIGNED; vertices],
            low_link: vec![0; vertices],
            components: vec![UNASSIGNED; vertices],
            open: Vec::new(),
            visited: 0,
        }
    }

    #[inline]
    fn is_visited(&self, vertex: usize) -> bool {
        self.order[vertex] != UNASSIGNED
    }

    #[inline]
    fn enter(&mut self, vertex: usize) {
        self.order[vertex] = self.visited;
        self.low_link[vertex] = self.visited;
        self.visited += 1;
        self.open.push(vertex);
    }

    #[inline]
    fn note_edge(&mut self, from: usize, to: usize) {
        if self.components[to] == UNASSIGNED {
            self.low_link[from] = self.low_link[from].min(self.low_link[to]);
        }
    }

    /// A vertex that reaches nothing older closes a component: itself and all opened after it.
    #[inline]
    fn leave(&mut self, vertex: usize) {
        if self.low_link[vertex] != self.order[vertex] {
            return;
        }

        while let Some(member) = self.open.pop() {
            self.components[member] = vertex;
            if member == vertex {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles_of(successors: &[&[usize]]) -> Vec<Vec<usize>> {
        cycles(successors.len(), |vertex| {
            successors[vertex].iter().copied()
        })
    }

    #[test]
    fn paths_that_part_and_meet_again_are_no_cycle() {
        assert!(cycles_of(&[&[1, 2], &[3], &[3], &[]]).is_empty());
    }

    #[test]
    fn a_component_gives_only_its_shortest_cycle() {
        assert_eq!(cycles_of(&[&[1, 3], &[2], &[3], &[0]]), [[0, 3]]);
    }

    #[test]
    fn each_component_gives_a_cycle_that_starts_at_its_lowest_vertex() {
        let found = cycles_of(&[&[2], &[2], &[1, 3], &[3]]);

        assert_eq!(found, [vec![1, 2], vec![3]]);
    }

    #[test]
    fn a_long_chain_does_not_overflow_the_stack() {
        let length = 200_000;

        let found = cycles(length, |vertex| std::iter::once((vertex + 1) % length));

        assert_eq!(found, [Vec::from_iter(0..length)]);
    }
}
