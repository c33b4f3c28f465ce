//! `perfquery` and `ibqueryerrors`: counters without a time.

use super::values::{number, number_after, quoted};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::{Guid, Lid, NodeId, NodeKind};

/// The port number that asks for the sum of all ports.
const ALL_PORTS: u8 = 255;
/// How many ports of a topology in the same file are searched for a record's LID.
const SAME_LOG_PORTS: usize = 10_000;

#[derive(Default)]
pub struct Records {
    wide: bool,
    skipping: bool,
}

pub fn opens(line: &str) -> bool {
    line.starts_with("# Port") && line.contains(": Lid ")
}

impl Reader for Records {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if opens(line) {
            (self.wide, self.skipping) = (line.contains("extended"), true);
            let (Some(lid), Some(port)) = (
                number_after(line, "Lid ").and_then(Lid::assigned),
                number_after(line, " port "),
            ) else {
                return Line::Damaged;
            };
            if port == ALL_PORTS {
                return Line::Bad("the sum of all ports belongs to no link".into());
            }
            let holder = content
                .topology
                .ports()
                .iter()
                .take(SAME_LOG_PORTS)
                .find(|port| port.lid == Some(lid));
            let node = holder
                .map(|port| port.node)
                .unwrap_or_else(|| content.node_by_lid(lid));
            let port = content.topology.port(node, port);
            content.readings.start_row(port, None);
            self.skipping = false;
            return Line::Taken;
        }
        let Some((name, value)) = line.split_once(":.") else {
            return Line::Foreign;
        };
        let Some(raw) = number(value.trim_start_matches('.').trim()) else {
            return Line::Damaged;
        };
        if !self.skipping && !name.contains("Select") {
            let extended = format!("{name}Extended");
            let column = content.readings.column(
                if self.wide && fabtop_model::catalogue::find(name).is_some() {
                    &extended
                } else {
                    name
                },
            );
            content.readings.add(column, raw);
        }
        Line::Taken
    }
}

#[derive(Default)]
pub struct Errors(Option<NodeId>);

pub fn opens_errors(line: &str) -> bool {
    ["Errors for ", "Data Counters for ", "## Summary:"]
        .iter()
        .any(|start| line.starts_with(start))
        || line.starts_with("GUID 0x") && line.contains(" port ")
}

impl Errors {
    fn row(&mut self, line: &str, content: &mut Content) -> Option<()> {
        let (head, cells) = line.split_once(':')?;
        let guid = Guid(number_after(head, "GUID")?);
        if head.ends_with("ALL") {
            return Some(());
        }
        let port = match self.0 {
            Some(node) => content.topology.port(node, number_after(head, "port")?),
            None => content.port_by_guid(NodeKind::Adapter, guid, number_after(head, "port")?),
        };
        content.readings.start_row(port, None);
        for cell in cells.split('[').skip(1) {
            let (name, value) = cell.split_once(']')?.0.split_once("==")?;
            let column = content.readings.column(name.trim());
            content
                .readings
                .add(column, number(value.split_ascii_whitespace().next()?)?);
        }
        Some(())
    }
}

impl Reader for Errors {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if line.starts_with("GUID 0x") {
            return self.row(line, content).into();
        } else if !opens_errors(line) {
            return if line.starts_with("Link info:") {
                Line::Taken
            } else {
                Line::Foreign
            };
        }
        // Some versions give an adapter's heading no GUID; its rows then have the port's.
        self.0 = number_after(line, " for ")
            .map(|guid| content.topology.node(Guid(guid), NodeKind::Adapter));
        self.0
            .zip(quoted(line, '"'))
            .into_iter()
            .for_each(|(node, (_, description, _))| content.describe(node, description));
        Line::Taken
    }
}
