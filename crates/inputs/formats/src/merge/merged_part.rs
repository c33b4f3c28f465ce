//! A part whose nodes have been added to the topology of all files.

use crate::part::{Part, Place};
use fabtop_model::PortId;
use std::path::Path;

/// The id that each port of a part has in the merged topology.
#[derive(Default)]
pub struct PortMap {
    /// Indexed by the port's id within the part.
    pub ports: Vec<PortId>,
    /// Indexed as [`Part::lid_ports`] is. A port that could not be placed has none.
    pub lid_ports: Vec<Option<PortId>>,
}

impl PortMap {
    /// The port of the merged topology that the part means.
    pub fn get(&self, place: Place) -> Option<PortId> {
        match place {
            Place::Port(port) => Some(self.ports[port.index()]),
            Place::ByLid(index) => *self.lid_ports.get(index as usize)?,
        }
    }
}

/// A part that has given up its topology.
pub struct MergedPart {
    /// All else that it says.
    pub part: Part,
    /// Where its ports went.
    pub map: PortMap,
}

impl MergedPart {
    /// The path of the file that holds it.
    pub fn path(&self) -> &Path {
        Path::new(&self.part.file)
    }
}
