//! `ibnetdiscover`, plain and with `-g`, and ibsim's net files: a record for each node, then a line for each cable.

use super::values::{cut, hex, quoted};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::text::count;
use fabtop_model::{Guid, Identity, Lid, NodeId, NodeKind, PortId, Rate};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Records {
    /// Nodes by the quoted name in the file: a kind and a GUID, as nearly all are, or anything else.
    by_guid: FxHashMap<(NodeKind, Guid), NodeId>,
    by_name: FxHashMap<Box<str>, NodeId>,
    defined: usize,
    current: Option<NodeId>,
    preamble: Preamble,
}

#[derive(Default)]
struct Preamble {
    vendor: u32,
    device: u16,
    system: Option<Guid>,
    guid: Option<Guid>,
    port_guid: Option<Guid>,
}

/// The node's kind, its number of ports, and the rest from its name on.
fn header(line: &str) -> Option<(NodeKind, u8, &str)> {
    let kinds = [
        ("Switch", NodeKind::Switch),
        ("Ca", NodeKind::Adapter),
        ("Hca", NodeKind::Adapter),
        ("Rt", NodeKind::Router),
    ];
    let (kind, rest) = kinds
        .iter()
        .find_map(|&(word, kind)| Some((kind, line.strip_prefix(word)?)))?;
    let (ports, rest) = cut(rest, b'"')?;
    Some((kind, ports.trim_ascii().parse().ok()?, rest))
}

pub fn opens(line: &str) -> bool {
    ["vendid=", "caguid=", "switchguid="]
        .iter()
        .any(|start| line.starts_with(start))
        || header(line).is_some()
}

/// Reads `[3]`, then perhaps `[ext 2]`, a port GUID or a label in brackets.
fn port<'a>(text: &'a str, node: NodeId, content: &mut Content) -> Option<(PortId, &'a str)> {
    let (number, mut rest) = cut(text.strip_prefix('[')?, b']')?;
    let port = content
        .topology
        .port(node, number.parse().ok().filter(|&number| number > 0)?);
    while let Some(inside) = rest.strip_prefix(['[', '(']) {
        let (inside, after) = cut(inside, if rest.starts_with('[') { b']' } else { b')' })?;
        match hex(inside) {
            Some(guid) if !content.topology[node].is_switch() => {
                content.topology.set_port_guid(port, Guid(guid))
            }
            _ => content.topology[port].label = Some(inside.trim_start_matches("ext ").into()),
        }
        rest = after;
    }
    Some((port, rest))
}

/// From `lid 5 lmc 0`.
fn address(text: &str) -> (Option<Lid>, u8) {
    let mut numbers = text
        .split_ascii_whitespace()
        .skip_while(|word| !word.ends_with("lid"))
        .skip(1)
        .step_by(2)
        .map(|word| word.parse::<u64>().unwrap_or(0));
    (
        numbers.next().and_then(Lid::assigned),
        numbers.next().unwrap_or(0).min(7) as u8,
    )
}

impl Records {
    fn node(&mut self, name: &str, content: &mut Content) -> NodeId {
        let kinds = [
            ("S-", NodeKind::Switch),
            ("H-", NodeKind::Adapter),
            ("R-", NodeKind::Router),
        ];
        let spelled = kinds.iter().find_map(|&(start, kind)| {
            Some((kind, Guid(hex(name.strip_prefix(start)?.get(..16)?)?)))
        });
        let add = || match spelled {
            Some((kind, guid)) => content.topology.add_node(guid.into(), kind),
            None => content
                .topology
                .add_node(Identity::Named(name.into()), NodeKind::Adapter),
        };
        match spelled.filter(|_| name.len() == "S-".len() + 16) {
            Some(key) => *self.by_guid.entry(key).or_insert_with(add),
            None => *self.by_name.entry(name.into()).or_insert_with(add),
        }
    }

    fn define(
        &mut self,
        (kind, ports, rest): (NodeKind, u8, &str),
        content: &mut Content,
    ) -> Option<()> {
        let (name, comment) = cut(rest, b'"')?;
        let (id, preamble) = (self.node(name, content), std::mem::take(&mut self.preamble));
        let (_, description, tail) = quoted(comment, '"').unwrap_or((
            "",
            if name.get(1..2) == Some("-") {
                ""
            } else {
                name
            },
            "",
        ));
        let topology = &mut content.topology;
        if let (Identity::Named(_), Some(guid)) = (&topology[id].id, preamble.guid) {
            topology.identify(id, guid.into());
        }
        let node = &mut topology[id];
        (node.kind, node.port_count) = (kind, node.port_count.max(ports));
        description.clone_into(&mut node.description);
        (node.vendor_id, node.device_id, node.system) =
            (preamble.vendor, preamble.device, preamble.system);
        if kind == NodeKind::Switch {
            node.enhanced_port0 = tail.contains("enhanced");
            let own = topology.port(id, 0);
            (topology[own].lid, topology[own].lmc) = address(tail);
            preamble
                .port_guid
                .into_iter()
                .for_each(|guid| topology.set_port_guid(own, guid));
        }
        (self.current, self.defined) = (Some(id), self.defined + 1);
        Some(())
    }

    fn cable(&mut self, line: &str, content: &mut Content) -> Option<()> {
        let (near, rest) = port(line, self.current?, content)?;
        let (name, rest) = cut(rest.trim_ascii_start().strip_prefix('"')?, b'"')?;
        let far_node = self.node(name, content);
        let (far, comment) = port(rest, far_node, content)?;
        let (own, description, tail) = quoted(comment, '"').unwrap_or(("", "", comment));
        if !content.topology.node_of(near).is_switch() {
            (content.topology[near].lid, content.topology[near].lmc) = address(own);
        }
        content.describe(far_node, description);
        content.topology[near].rate = tail.split_ascii_whitespace().rev().find_map(Rate::parse);
        content.cable(near, far);
        Some(())
    }
}

impl Reader for Records {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if line.starts_with('[') {
            return self.cable(line, content).map_or_else(
                || {
                    if super::is_debris(line) && !line.contains('"') {
                        Line::Foreign
                    } else {
                        Line::Damaged
                    }
                },
                |()| Line::Taken,
            );
        } else if let Some(header) = header(line) {
            return self.define(header, content).into();
        }
        let Some((name, value)) =
            cut(line, b'=').and_then(|(name, value)| Some((name, value.strip_prefix("0x")?)))
        else {
            return if ["Chassis ", "Non-Chassis", "Hostname:"]
                .iter()
                .any(|start| line.starts_with(start))
            {
                Line::Taken
            } else {
                Line::Foreign
            };
        };
        let (value, rest) = value.split_at(
            value
                .bytes()
                .position(|byte| b"(# \t".contains(&byte))
                .unwrap_or(value.len()),
        );
        let Some(value) = hex::<u64>(value) else {
            return Line::Damaged;
        };
        match name {
            "vendid" => self.preamble.vendor = value as u32,
            "devid" => self.preamble.device = value as u16,
            "sysimgguid" => self.preamble.system = Some(Guid(value)).filter(|_| value != 0),
            "switchguid" | "caguid" | "rtguid" => {
                (self.preamble.guid, self.preamble.port_guid) = (
                    Some(Guid(value)),
                    rest.strip_prefix('(')
                        .and_then(|rest| hex(cut(rest, b')')?.0))
                        .map(Guid),
                )
            }
            _ => return Line::Foreign,
        }
        // If this record's header is damaged, its cables must not go to the node before.
        self.current = None;
        Line::Taken
    }

    fn stray(&mut self, content: &mut Content) {
        content.topology.damaged = true;
    }

    fn finish(&mut self, content: &mut Content) {
        if let Some(missing @ 1..) =
            (self.by_guid.len() + self.by_name.len()).checked_sub(self.defined)
        {
            content.complain(format!(
                "the dump is cut or damaged: it lacks the records of {} that its cables lead to",
                count(missing, "node")
            ));
            content.topology.damaged = true;
        }
    }
}
