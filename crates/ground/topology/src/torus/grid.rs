//! The cells of a torus, and steps between them.

use fabtop_model::NodeId;
use std::fmt;

/// A coordinate along each of the three axes.
pub type Place = [usize; 3];

/// A ring, or a torus of two or three dimensions, with the switch in each cell.
pub struct Torus {
    /// The number of cells along each axis. An axis that is not used has size 1.
    pub size: Place,
    /// The switch in each cell, indexed by [`Torus::cell`]. A failed switch leaves `None`.
    pub cells: Vec<Option<NodeId>>,
    /// How many links it lacks, those of a failed switch included.
    pub missing_links: usize,
}

impl Torus {
    pub(super) fn empty(size: Place) -> Torus {
        Torus {
            size,
            cells: vec![None; size.iter().product()],
            missing_links: 0,
        }
    }

    /// The index in `cells` of a place.
    pub fn cell(&self, place: Place) -> usize {
        let [x, y, z] = place;
        let [_, y_size, z_size] = self.size;

        (x * y_size + y) * z_size + z
    }

    /// The place of an index in `cells`.
    pub fn place(&self, cell: usize) -> Place {
        let [_, y_size, z_size] = self.size;

        let x = cell / z_size / y_size;
        let y = cell / z_size % y_size;
        let z = cell % z_size;
        [x, y, z]
    }

    /// The next place along an axis, or the previous one if `forward` is false.
    pub fn step(&self, mut place: Place, axis: usize, forward: bool) -> Place {
        let size = self.size[axis];
        let offset = if forward { 1 } else { size - 1 };

        place[axis] = (place[axis] + offset) % size;
        place
    }

    /// The other cells that are one step away, once each.
    pub(super) fn adjacent_cells(&self, cell: usize) -> Vec<usize> {
        let place = self.place(cell);
        let mut cells = Vec::new();

        for axis in 0..place.len() {
            for forward in [true, false] {
                let next = self.cell(self.step(place, axis, forward));
                if next != cell && !cells.contains(&next) {
                    cells.push(next);
                }
            }
        }

        cells
    }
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
