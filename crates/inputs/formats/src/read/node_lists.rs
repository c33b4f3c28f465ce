//! Formats with a line for each node: `ibswitches` and its kin, `sminfo`, `guid2lid`, name maps.

use super::reader::{Outcome, Reader};
use crate::part::Part;
use crate::text::numbers::{GUID_DIGITS, hex, number, strip_0x};
use crate::text::words::{number_after, quoted};
use fabtop_model::{Guid, Lid, Manager, NodeKind};

const LID_DIGITS: usize = 4;

/// A name map may drop a GUID's leading zeros, but a shorter number than this is something else.
const MIN_GUID_DIGITS: usize = 12;

/// Reads the kind from the start of a word such as `SW`, `Switch` or `CA-SM`.
pub fn node_kind(word: &str) -> Option<NodeKind> {
    match word.get(..2)? {
        "SW" | "Sw" => Some(NodeKind::Switch),
        "CA" | "Ca" => Some(NodeKind::Adapter),
        "RT" | "Rt" => Some(NodeKind::Router),
        _ => None,
    }
}

/// Whether the line is one of `ibswitches`, `ibhosts`, `ibrouters` or `ibnodes`.
pub fn is_node(line: &str) -> bool {
    let Some((kind, rest)) = line.split_once(": 0x") else {
        return false;
    };

    let after_guid = rest.get(GUID_DIGITS..).unwrap_or("");
    matches!(kind.trim(), "Switch" | "Ca" | "Rt") && after_guid.starts_with(" ports ")
}

/// Reads `Switch : 0x00000000000000a0 ports 36 "leaf01" base port 0 lid 1 lmc 0`.
pub fn read_node(line: &str, part: &mut Part) -> Option<()> {
    let description = quoted(line, b'"')?;
    let guid = Guid(number_after(description.before, ":")?);
    let port_count = number_after(description.before, "ports ")?;

    let id = part.topology.node(guid, node_kind(line)?);
    let node = &mut part.topology[id];
    node.port_count = node.port_count.max(port_count);
    part.describe(id, description.inside);

    if let Some(lid) = number_after(description.after, "lid ") {
        let management_port = part.topology.port(id, 0);
        part.set_lid(management_port, Lid::assigned(lid));
    }

    Some(())
}

/// Whether the line is the output of `sminfo`.
pub fn is_sminfo(line: &str) -> bool {
    line.starts_with("sminfo: sm lid")
}

/// Reads `sminfo: sm lid 1 sm guid 0xb1, activity count 224 priority 0 state 3 SMINFO_MASTER`.
///
/// The manager is placed by its GUID, since its LID could be any subnet's.
pub fn read_sminfo(line: &str, part: &mut Part) -> Option<()> {
    part.add_manager(Manager {
        port_guid: Guid(number_after(line, "guid")?),
        priority: number_after(line, "priority")?,
        state: number_after(line, "state")?,
        activity: number_after(line, "count"),
        stalled: false,
    });

    Some(())
}

/// Whether the line is one of OpenSM's `guid2lid`: a port's GUID, and its first and last LIDs.
pub fn is_guid2lid(line: &str) -> bool {
    let words = line.split_ascii_whitespace();
    let digit_counts = words.map(|word| word.strip_prefix("0x").map(str::len));

    digit_counts.eq([Some(GUID_DIGITS), Some(LID_DIGITS), Some(LID_DIGITS)])
}

/// Reads `0x00000000000000b1 0x0002 0x0002`.
pub fn read_guid2lid(line: &str, part: &mut Part) -> Option<()> {
    let mut words = line.split_ascii_whitespace();
    let guid = Guid(number(words.next()?)?);
    let lid = Lid::assigned(number(words.next()?)?)?;

    part.assigned_lids.push((guid, lid));
    Some(())
}

/// Whether the line could be an entry of a node name map.
pub fn is_name(line: &str) -> bool {
    name_entry(line).is_some()
}

/// Reads `0x00000000000000a0 "leaf01" # a comment`, with or without the quotes.
fn name_entry(line: &str) -> Option<(Guid, &str)> {
    let text = strip_0x(line)?;
    let end = text.find(|letter: char| !letter.is_ascii_hexdigit());
    let (digits, rest) = text.split_at(end.unwrap_or(text.len()));
    if digits.len() < MIN_GUID_DIGITS {
        return None;
    }

    let name = match rest.trim().strip_prefix('"') {
        Some(opened) => quoted_name(opened)?,
        None => bare_name(rest)?,
    };
    Some((Guid(hex(digits)?), name))
}

fn quoted_name(after_opening_quote: &str) -> Option<&str> {
    let (name, rest) = after_opening_quote.split_once('"')?;
    let ends_the_line = rest.is_empty() || rest.trim().starts_with('#');

    ends_the_line.then_some(name)
}

fn bare_name(text: &str) -> Option<&str> {
    let name = text.split('#').next()?.trim();
    let is_row_of_table = name.contains("0x") || name.starts_with([':', ',', ';']);

    (!is_row_of_table).then_some(name)
}

/// Reads a node name map.
#[derive(Default)]
pub struct NameMapReader;

impl Reader for NameMapReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        let Some((guid, name)) = name_entry(line) else {
            return Outcome::Foreign;
        };

        if !name.is_empty() {
            part.names.push((guid, name.to_owned()));
        }
        Outcome::Taken
    }

    /// Anything may follow the GUID, such as a path's LID and service level.
    fn is_unsure_of(&self, line: &str) -> bool {
        !line.contains('"')
    }
}
