//! Finding the coordinates of a torus from its cabling alone.
//!
//! Each size that fits the numbers of switches and links is tried, by placing the switches on its
//! grid. Links may have failed, and so may one switch.

mod grid;
mod placing;

pub use grid::{Place, Torus};

use crate::switches::distinct_neighbours;
use fabtop_model::{NodeId, Topology};

/// A shorter ring is only a pair of switches.
const MIN_LONGEST_AXIS: usize = 3;

/// Cabling with fewer of a torus's links than this, in percent, is not taken for it.
const MIN_PERCENT_OF_LINKS: usize = 80;

impl Torus {
    /// The torus that the switches form, with the fewest missing links, if they form any.
    pub fn recognise(topology: &Topology) -> Option<Torus> {
        let mut graph = switch_graph(topology);
        let torus = Torus::embedding(&graph)?;
        if torus.missing_links == 0 || torus.cells.contains(&None) {
            return Some(torus);
        }

        // The mended torus gives the coordinates, so that no failed link changes them.
        for (cell, switch) in torus.cells.iter().flatten().enumerate() {
            let adjacent = torus.adjacent_cells(cell).into_iter();
            graph[switch.index()] = adjacent.filter_map(|cell| torus.cells[cell]).collect();
            graph[switch.index()].sort();
        }

        match Torus::embedding(&graph) {
            Some(mended) if mended.size == torus.size => Some(Torus {
                cells: mended.cells,
                ..torus
            }),
            _ => Some(torus),
        }
    }

    fn embedding(graph: &[Vec<NodeId>]) -> Option<Torus> {
        let order = placing::order(graph)?;

        let cable_ends: usize = graph.iter().map(Vec::len).sum();
        let mut candidates = candidates(order.len(), cable_ends / 2);
        candidates.sort_by_key(|torus| (torus.missing_links, torus.size[0]));

        candidates
            .into_iter()
            .find_map(|torus| placing::embed(torus, graph, &order))
    }
}

/// The neighbours of each switch, indexed by node. Parallel cables count as one.
fn switch_graph(topology: &Topology) -> Vec<Vec<NodeId>> {
    let mut graph = vec![Vec::new(); topology.nodes().len()];

    for switch in topology.switches() {
        graph[switch.index()] = distinct_neighbours(topology, switch);
    }

    graph
}

/// An empty torus of each size that could have this many switches and links.
fn candidates(switches: usize, links: usize) -> Vec<Torus> {
    let mut candidates = Vec::new();

    for failed_switches in [0, 1] {
        let cells = switches + failed_switches;

        for size in sizes(cells) {
            let mut torus = Torus::empty(size);
            let degree = torus.adjacent_cells(0).len();
            let all_links = cells * degree / 2;
            let explained_links = links + failed_switches * degree;

            let has_most_links = explained_links * 100 >= all_links * MIN_PERCENT_OF_LINKS;
            if has_most_links && explained_links <= all_links {
                torus.missing_links = all_links - links;
                candidates.push(torus);
            }
        }
    }

    candidates
}

/// Every way to arrange the cells along three axes, with the longest axis first.
fn sizes(cells: usize) -> Vec<Place> {
    let mut sizes = Vec::new();

    for z in 1..=cells.isqrt() {
        for y in z..=(cells / z).isqrt() {
            let x = cells / (y * z);
            if x * y * z == cells && x >= MIN_LONGEST_AXIS {
                sizes.push([x, y, z]);
            }
        }
    }

    sizes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cable, find, switch, torus};

    #[test]
    fn cabled_switches_are_placed_side_by_side() {
        let topology = torus("", 6, 5);

        let torus = Torus::recognise(&topology).unwrap();

        assert_eq!(torus.size, [6, 5, 1]);
        for (cell, switch) in torus.cells.iter().enumerate() {
            let adjacent = torus.adjacent_cells(cell).into_iter();
            let mut beside: Vec<NodeId> = adjacent.filter_map(|cell| torus.cells[cell]).collect();
            beside.sort();

            assert_eq!(beside, distinct_neighbours(&topology, switch.unwrap()));
        }
    }

    #[test]
    fn a_failed_switch_leaves_an_empty_cell() {
        let mut topology = torus("", 6, 5);
        let ports: Vec<_> = topology[find(&topology, "2-2")].ports().collect();
        for port in ports {
            topology.disconnect(port);
        }

        let torus = Torus::recognise(&topology).unwrap();

        assert_eq!(torus.to_string(), "6x5 torus");
        assert_eq!(torus.cells.iter().flatten().count(), 29);
        assert_eq!(torus.missing_links, 4);
    }

    #[test]
    fn a_star_is_no_torus() {
        let mut topology = Topology::default();
        let hub = switch(&mut topology, "hub");
        for number in 0..5 {
            let spoke = switch(&mut topology, &format!("spoke{number}"));
            cable(&mut topology, hub, spoke);
        }

        assert!(Torus::recognise(&topology).is_none());
    }

    #[test]
    fn a_step_wraps_around_its_axis() {
        let torus = Torus::empty([4, 3, 2]);

        assert_eq!(torus.step([3, 0, 0], 0, true), [0, 0, 0]);
        assert_eq!(torus.step([3, 0, 0], 1, false), [3, 2, 0]);
        assert_eq!(torus.place(torus.cell([3, 2, 1])), [3, 2, 1]);
    }
}
