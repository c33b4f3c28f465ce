//! `ibqueryerrors`: counters without a time.
//!
//! ```text
//! Errors for 0xf0 "leaf01"
//!    GUID 0xf0 port 1: [PortRcvErrors == 65535] [PortXmitData == 4176 (16.312KB)]
//! ```

use super::reader::{Outcome, Reader};
use crate::part::{Part, Place};
use crate::text::numbers::number;
use crate::text::words::{number_after, quoted, starts_with_any};
use fabtop_model::{Guid, NodeId, NodeKind};

const HEADINGS: &[&str] = &["Errors for ", "Data Counters for ", "## Summary:"];
const ROW_START: &str = "GUID 0x";

/// Whether the line is a heading, or a port's row.
pub fn opens(line: &str) -> bool {
    let is_row = line.starts_with(ROW_START) && line.contains(" port ");

    is_row || starts_with_any(line, HEADINGS)
}

/// Reads the output of `ibqueryerrors`.
#[derive(Default)]
pub struct IbqueryerrorsReader {
    /// Some versions give an adapter's heading no GUID. Its rows then have the port's.
    node: Option<NodeId>,
}

impl Reader for IbqueryerrorsReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if line.starts_with(ROW_START) {
            Outcome::of(self.read_row(line, part))
        } else if starts_with_any(line, HEADINGS) {
            self.read_heading(line, part);
            Outcome::Taken
        } else if line.starts_with("Link info:") {
            Outcome::Taken
        } else {
            Outcome::Foreign
        }
    }
}

impl IbqueryerrorsReader {
    fn read_heading(&mut self, line: &str, part: &mut Part) {
        self.node = None;
        let Some(guid) = number_after(line, " for ") else {
            return;
        };

        let node = part.topology.node(Guid(guid), NodeKind::Adapter);
        if let Some(description) = quoted(line, b'"') {
            part.describe(node, description.inside);
        }
        self.node = Some(node);
    }

    fn read_row(&self, line: &str, part: &mut Part) -> Option<()> {
        let (head, cells) = line.split_once(':')?;
        let guid = Guid(number_after(head, "GUID")?);

        // The sum of a switch's ports belongs to no link.
        if head.ends_with("ALL") {
            return Some(());
        }

        let port_number = number_after(head, "port")?;
        let port = match self.node {
            Some(node) => part.topology.port(node, port_number),
            None => part.port_by_guid(NodeKind::Adapter, guid, port_number),
        };

        part.readings.start_row(Place::Port(port), None);
        for cell in cells.split('[').skip(1) {
            let (cell, _) = cell.split_once(']')?;
            let (name, value) = cell.split_once("==")?;
            let value = number(value.split_ascii_whitespace().next()?)?;

            let column = part.readings.column(name.trim());
            part.readings.add(column, value);
        }

        Some(())
    }
}
