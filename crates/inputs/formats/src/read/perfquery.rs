//! `perfquery`: one port's counters, without a time, and with only a LID to name the node.
//!
//! ```text
//! # Port counters: Lid 2 port 3 (CapMask: 0x1300)
//! SymbolErrorCounter:..............65535
//! ```

use super::reader::{Outcome, Reader};
use crate::part::Part;
use crate::text::numbers::number;
use crate::text::words::number_after;
use fabtop_model::{Lid, catalogue};

/// The port number that asks for the sum of all ports.
const ALL_PORTS: u8 = 255;

/// Whether the line is the heading of a record.
pub fn opens(line: &str) -> bool {
    line.starts_with("# Port") && line.contains(": Lid ")
}

/// Reads records of `perfquery`.
#[derive(Default)]
pub struct PerfqueryReader {
    /// The record holds the 64-bit forms, under the names of the narrow ones.
    is_extended: bool,
    /// The record's heading named a port, so its values have a row to go to.
    has_port: bool,
}

impl Reader for PerfqueryReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if opens(line) {
            return self.read_heading(line, part);
        }

        match line.split_once(":.") {
            Some((name, value)) => Outcome::of(self.read_counter(name, value, part)),
            None => Outcome::Foreign,
        }
    }
}

impl PerfqueryReader {
    fn read_heading(&mut self, line: &str, part: &mut Part) -> Outcome {
        self.is_extended = line.contains("extended");
        self.has_port = false;

        let Some(lid) = number_after(line, "Lid ").and_then(Lid::assigned) else {
            return Outcome::Damaged;
        };
        let Some(port_number) = number_after(line, " port ") else {
            return Outcome::Damaged;
        };
        if port_number == ALL_PORTS {
            return Outcome::Invalid("the sum of all ports belongs to no link".into());
        }

        let port = part.port_by_lid(lid, port_number, None);
        part.readings.start_row(port, None);
        self.has_port = true;
        Outcome::Taken
    }

    fn read_counter(&self, name: &str, value: &str, part: &mut Part) -> Option<()> {
        let value = number(value.trim_start_matches('.').trim())?;

        // `PortSelect` and `CounterSelect` only repeat the question.
        if !self.has_port || name.contains("Select") {
            return Some(());
        }

        let column = if self.is_extended && catalogue::find(name).is_some() {
            part.readings.column(&format!("{name}Extended"))
        } else {
            part.readings.column(name)
        };
        part.readings.add(column, value);
        Some(())
    }
}
