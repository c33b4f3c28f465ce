//! The coordinates of a torus's switches, which must outlast failures.
//!
//! A path's service level follows from the coordinates, and hosts keep it for as long as they like.

use crate::graph::Graph;
use fabtop_model::{Guid, Topology};
use fabtop_topology::torus::{Place, Torus};
use std::fmt;

/// The text of a cell whose switch has never been seen.
const VACANT: &str = "-";

/// The switch that belongs in each cell of a torus, whether or not it is there.
#[derive(Clone, Debug, PartialEq)]
pub struct TorusLayout {
    size: Place,
    cells: Vec<Option<Guid>>,
}

impl TorusLayout {
    /// Reads the text that it prints: three sizes, and then a line for each cell.
    pub fn parse(text: &str) -> Option<TorusLayout> {
        let mut words = text.split_whitespace();
        let mut length = || words.next()?.parse::<u16>().ok().map(usize::from);
        let size = [length()?, length()?, length()?];

        let cell = |word| match word {
            VACANT => Some(None),
            _ => Guid::parse(word).map(Some),
        };
        let cells: Vec<_> = words.map(cell).collect::<Option<_>>()?;

        let is_whole = !cells.is_empty() && cells.len() == size.iter().product::<usize>();
        is_whole.then_some(TorusLayout { size, cells })
    }

    pub(super) fn of(torus: &Torus, topology: &Topology) -> TorusLayout {
        let cells = torus.cells.iter();

        TorusLayout {
            size: torus.size,
            cells: cells.map(|&node| topology[node?].id.guid()).collect(),
        }
    }

    /// Gives each new switch the cell of the one that it replaces, and returns the torus.
    ///
    /// There is none if the cabling contradicts the layout.
    pub(super) fn fit(&mut self, topology: &Topology, graph: &Graph) -> Option<Torus> {
        let mut torus = Torus {
            size: self.size,
            cells: vec![None; self.cells.len()],
            missing_links: 0,
        };

        let is_cabled = |&switch: &usize| !graph.edges[switch].is_empty();
        let mut places = vec![None; graph.len()];

        for (cell, guid) in self.cells.iter().enumerate() {
            let node = guid.and_then(|guid| topology.find_guid(guid));

            if let Some(switch) = node.and_then(|node| graph.switch(node)).filter(is_cabled) {
                places[switch] = Some(torus.place(cell));
                torus.cells[cell] = node;
            }
        }

        for switch in (0..graph.len()).filter(is_cabled) {
            let edges = graph.edges[switch].iter().filter(|edge| edge.far != switch);
            let around: Vec<Place> = edges.filter_map(|edge| places[edge.far]).collect();
            let fits = |place| around.iter().all(|&far| are_adjacent(&torus, place, far));

            if let Some(place) = places[switch] {
                if !fits(place) {
                    return None;
                }
                continue;
            }

            let is_open = |&cell: &usize| torus.cells[cell].is_none() && fits(torus.place(cell));
            let open: Vec<usize> = (0..self.cells.len()).filter(is_open).collect();
            let [cell] = open[..] else {
                return None;
            };

            let node = graph.switches[switch];
            places[switch] = Some(torus.place(cell));
            torus.cells[cell] = Some(node);
            self.cells[cell] = topology[node].id.guid();
        }

        torus.cells.iter().any(Option::is_some).then_some(torus)
    }
}

fn are_adjacent(torus: &Torus, near: Place, far: Place) -> bool {
    let is_step = |axis| torus.step(near, axis, true) == far || torus.step(far, axis, true) == near;
    (0..near.len()).any(is_step)
}

impl fmt::Display for TorusLayout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = self.size;
        writeln!(f, "{x} {y} {z}")?;

        for cell in &self.cells {
            match cell {
                Some(guid) => writeln!(f, "{guid}")?,
                None => writeln!(f, "{VACANT}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_text_is_read_back_only_if_it_is_whole() {
        let layout = TorusLayout {
            size: [3, 1, 1],
            cells: vec![Some(Guid(7)), None, Some(Guid(9))],
        };

        assert_eq!(TorusLayout::parse(&layout.to_string()), Some(layout));
        for damaged in ["", "0 0 0", "3 1 1\n-\n", "1 1 1\nswitch\n"] {
            assert_eq!(TorusLayout::parse(damaged), None);
        }
    }
}
