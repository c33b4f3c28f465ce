//! `lldpctl -f json` and `-f json0`, and `lldpcli show chassis`, which names the system.
//!
//! What is a switch can only be told from all files together, so the cables wait for the merge.

use super::json::{Documents, first_key};
use crate::part::{LldpTable, Part};
use crate::read::reader::{Outcome, Reader};
use fabtop_topology::lldp;
use serde_json::Value;

/// Whether the line holds the first key of such a document.
pub fn opens(line: &str) -> bool {
    matches!(first_key(line), Some("lldp" | "local-chassis"))
}

/// Reads the neighbours of any number of systems.
pub struct LldpReader {
    documents: Documents,
    /// The name in the latest `show chassis` that came before its neighbours.
    own_name: Option<String>,
}

impl Default for LldpReader {
    fn default() -> LldpReader {
        LldpReader {
            documents: Documents::new("lldpctl", "{", opens),
            own_name: None,
        }
    }
}

impl Reader for LldpReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        let own_name = &mut self.own_name;

        self.documents
            .read_line(line, part, |document, part| read(document, own_name, part))
    }

    fn follows_commands(&self) -> bool {
        true
    }

    fn finish(&mut self, part: &mut Part) {
        self.documents.finish(part);
    }
}

fn read(document: &Value, own_name: &mut Option<String>, part: &mut Part) {
    if let Some(name) = lldp::own_name(document) {
        match part.lldp_tables.last_mut() {
            Some(table) if table.system.is_none() => table.system = Some(name.into()),
            _ => *own_name = Some(name.into()),
        }
    }

    let Ok(announcements) = lldp::announcements(document) else {
        return;
    };
    if announcements.is_empty() {
        part.complain("lldpctl lists no neighbour; turn LLDP on at the far ends");
    }

    let system = own_name.take().or(part.named_host().map(Into::into));
    part.lldp_tables.push(LldpTable {
        system,
        announcements,
    });
}
