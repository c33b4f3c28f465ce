//! What one file says.

use crate::flows::FlowTable;
use crate::part::Part;
use fabtop_model::{Cable, Guid, Problem};

/// What one file says. [`Files`](crate::Files) gives its topology and its counters.
#[derive(Default)]
pub struct Content {
    /// The file's path, as messages name it.
    pub name: String,
    /// The formats that it holds, in the order in which they first appear.
    pub formats: Vec<&'static str>,
    /// The cables of a cabling plan.
    pub cables: Vec<Cable>,
    /// The entries of a node name map.
    pub names: Vec<(Guid, String)>,
    /// A table of flows for the simulator.
    pub flows: Option<FlowTable>,
    /// What could not be read.
    pub problems: Vec<Problem>,
    pub(crate) parts: Vec<Part>,
}

impl Content {
    /// Adds one tool's output, once all of it has been read.
    pub(crate) fn add(&mut self, mut part: Part) {
        self.cables.append(&mut part.planned_cables);
        self.names.append(&mut part.names);
        if part.flows.is_some() {
            self.flows = part.flows.take();
        }

        self.parts.push(part);
    }
}
