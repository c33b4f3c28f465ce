//! OpenSM's `opensm-sl2vl.dump`. A row has an input port, an output port and sixteen lanes.
//!
//! ```text
//! Switch 0x00000000000000f0, base LID 2, "leaf01"
//! 0   1   : 0  0  0  0  0  0  0  0  1  1  1  1  1  1  1  1
//! ```

use crate::part::Part;
use crate::read::reader::{Outcome, Reader};
use crate::text::words::{number_after, starts_with_any};
use fabtop_model::{Guid, NodeId, NodeKind};
use std::sync::Arc;

/// Whether the line is the heading of a node's tables.
pub fn opens(line: &str) -> bool {
    starts_with_any(line, &["Switch 0x", "Channel Adapter 0x", "Router 0x"])
        && line.contains(", base LID")
}

/// Reads the SL2VL tables of switches, and passes over those of other nodes.
#[derive(Default)]
pub struct Sl2VlReader {
    switch: Option<NodeId>,
}

impl Reader for Sl2VlReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if opens(line) {
            self.switch = switch_of_heading(line, part);
            return Outcome::Taken;
        }

        let numbers = numbers_of_row(line);
        let Some([input, output, lanes @ ..]) = numbers.as_deref() else {
            return Outcome::Foreign;
        };
        let Ok(lanes) = lanes.try_into() else {
            return Outcome::Damaged;
        };

        if let Some(switch) = self.switch {
            let tables = part.topology[switch].sl2vl.get_or_insert_default();
            Arc::make_mut(tables).set(*input, *output, lanes);
        }
        Outcome::Taken
    }
}

fn switch_of_heading(line: &str, part: &mut Part) -> Option<NodeId> {
    let guid = number_after(line.strip_prefix("Switch")?, " ")?;
    Some(part.topology.node(Guid(guid), NodeKind::Switch))
}

fn numbers_of_row(line: &str) -> Option<Vec<u8>> {
    let words = line.split([' ', '\t', ':']).filter(|word| !word.is_empty());
    words.map(|word| word.parse().ok()).collect()
}
