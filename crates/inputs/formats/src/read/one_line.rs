//! Formats in which each line stands alone.

use super::values::{hex, number, number_after, quoted, word_after};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::{Guid, Lid, Manager, NodeKind, PortId, PortState, Rate, Speed};

/// Whether a line is of the format, and how to read it.
pub struct Each(
    pub fn(&str) -> bool,
    pub fn(&str, &mut Content) -> Option<()>,
);

impl Reader for Each {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if self.0(line) {
            self.1(line, content).into()
        } else {
            Line::Foreign
        }
    }

    fn stray(&mut self, content: &mut Content) {
        content.topology.damaged |= content
            .topology
            .ports()
            .iter()
            .any(|port| port.peer.is_some());
    }
}

fn kind(word: &str) -> Option<NodeKind> {
    match word.get(..2)? {
        "SW" | "Sw" => Some(NodeKind::Switch),
        "CA" | "Ca" => Some(NodeKind::Adapter),
        "RT" | "Rt" => Some(NodeKind::Router),
        _ => None,
    }
}

pub fn is_lst(line: &str) -> bool {
    line.starts_with("{ ") && line.contains("NodeGUID:")
}

/// OpenSM's and ibdiagnet's `.lst`: both ends of a cable, with numbers in hexadecimal.
pub fn lst(line: &str, content: &mut Content) -> Option<()> {
    let mut end = |text: &str| -> Option<PortId> {
        let (head, rest) = text.split_once('{')?;
        let (description, tail) = rest.rsplit_once("} LID:")?;
        let field = |label| hex::<u64>(word_after(head, label)?);
        let (kind, number, topology) = (
            kind(head.trim_start())?,
            hex(word_after(tail, "PN:")?)?,
            &mut content.topology,
        );
        let id = topology.node(Guid(field("NodeGUID:")?), kind);
        let port = topology.port(id, number);
        let addressed = if kind == NodeKind::Switch {
            topology.port(id, 0)
        } else {
            port
        };
        topology.set_port_guid(addressed, Guid(field("PortGUID:")?));
        let node = &mut topology[id];
        (node.port_count, node.system) = (
            node.port_count.max(field("Ports:")? as u8),
            field("SystemGUID:").filter(|&guid| guid != 0).map(Guid),
        );
        // Old versions pad the device's id on the right.
        node.device_id = node
            .device_id
            .max(hex(word_after(head, "DevID:")?.get(..4)?)?);
        node.vendor_id = node.vendor_id.max(field("VenID:")? as u32);
        content.describe(id, description);
        content.set_lid(port, hex(tail.split(' ').next()?)?);
        Some(port)
    };
    let (ends, link) = line.strip_prefix('{')?.rsplit_once("} PHY=")?;
    let middle = ends
        .match_indices("} {")
        .map(|(at, _)| at)
        .find(|&at| ends[..at].contains(" PN:"))?;
    let (a, b) = (end(&ends[..middle])?, end(&ends[middle + 3..])?);
    let speed = word_after(link, "SPD=").map_or(Speed::Unknown, |speed| {
        speed.parse().map_or(Speed::named(speed), Speed::of_lane)
    });
    for port in [a, b] {
        content.topology[port].rate =
            Rate::parse(link.split(' ').next()?).map(|rate| Rate { speed, ..rate });
        content.topology[port].state = word_after(link, "LOG=").and_then(PortState::named);
    }
    content.cable(a, b);
    Some(())
}

pub fn is_node(line: &str) -> bool {
    line.split_once(": 0x").is_some_and(|(word, rest)| {
        ["Switch", "Ca", "Rt"].contains(&word.trim())
            && rest
                .get(16..)
                .is_some_and(|rest| rest.starts_with(" ports "))
    })
}

/// `ibswitches`, `ibhosts`, `ibrouters` and `ibnodes`.
pub fn node(line: &str, content: &mut Content) -> Option<()> {
    let (head, description, tail) = quoted(line, '"')?;
    let node = content
        .topology
        .node(Guid(number_after(head, ":")?), kind(head)?);
    content.topology[node].port_count = content.topology[node]
        .port_count
        .max(number_after(head, "ports ")?);
    content.describe(node, description);
    if let Some(lid) = number_after(tail, "lid ") {
        let port = content.topology.port(node, 0);
        content.set_lid(port, lid);
    }
    Some(())
}

pub fn is_port(line: &str) -> bool {
    ["SW ", "CA ", "RT "]
        .iter()
        .any(|start| line.starts_with(start))
        && line
            .split_ascii_whitespace()
            .nth(3)
            .is_some_and(|guid| guid.starts_with("0x"))
}

/// `ibnetdiscover -p`.
pub fn port(line: &str, content: &mut Content) -> Option<()> {
    let (head, names, _) = quoted(line, '\'')?;
    let words: Vec<&str> = head.split_ascii_whitespace().collect();
    let mut end = |words: &[&str], description: &str| {
        let (lid, port) = (number(words.get(1)?)?, number(words.get(2)?)?);
        let port = content.port_by_guid(kind(words[0])?, Guid(number(words.get(3)?)?), port);
        content.describe(content.topology[port].node, description);
        content.set_lid(port, lid);
        Some(port)
    };
    // A port without a cable shows a rate that means nothing.
    let Some(dash) = words.iter().position(|&word| word == "-") else {
        let port = end(&words, names)?;
        content.topology[port].state = Some(PortState::Down);
        return Some(());
    };
    let names = names.split_once("' - '")?;
    let (near, mut far) = (end(&words, names.0)?, end(&words[dash + 1..], names.1)?);
    // A port has one cable, so one GUID at the end of two is on two adapters.
    let topology = &mut content.topology;
    if topology[near].peer.is_none()
        && topology[far].peer.is_some()
        && topology.node_of(far).known_by_port
    {
        let (id, number) = (topology.node_of(far).id.clone(), topology[far].number);
        let twin = topology.add_node(id, NodeKind::Adapter);
        topology[twin].description = names.1.into();
        far = topology.port(twin, number);
    }
    content.topology[near].rate = Rate::parse(&words.get(4..dash)?.concat());
    content.cable(near, far);
    Some(())
}

pub fn is_manager(line: &str) -> bool {
    line.starts_with("sminfo: sm lid")
}

pub fn manager(line: &str, content: &mut Content) -> Option<()> {
    let (priority, state, activity) = (
        number_after(line, "priority")?,
        number_after(line, "state")?,
        number_after(line, "count"),
    );
    let manager = Manager {
        port_guid: Guid(number_after(line, "guid")?),
        priority,
        state,
        activity,
        stalled: false,
    };
    let managers = content.topology.managers.get_or_insert_default();
    managers.retain(|known| known.port_guid != manager.port_guid);
    managers.push(manager);
    Some(())
}

pub fn is_lid(line: &str) -> bool {
    line.split_ascii_whitespace()
        .map(|word| {
            if word.starts_with("0x") {
                word.len()
            } else {
                0
            }
        })
        .eq([18, 6, 6])
}

/// OpenSM's `guid2lid`.
pub fn lid(line: &str, content: &mut Content) -> Option<()> {
    let mut numbers = line.split_ascii_whitespace().map(number::<u64>);
    content
        .lids
        .push((Guid(numbers.next()??), Lid::assigned(numbers.next()??)?));
    Some(())
}

fn name_entry(line: &str) -> Option<(Guid, &str)> {
    let digits = line.strip_prefix("0x").or(line.strip_prefix("0X"))?;
    let (digits, rest) = digits.split_at(
        digits
            .find(|c: char| !c.is_ascii_hexdigit())
            .unwrap_or(digits.len()),
    );
    let name = match rest.trim().strip_prefix('"') {
        Some(inside) => {
            inside
                .split_once('"')
                .filter(|(_, after)| after.is_empty() || after.trim().starts_with('#'))?
                .0
        }
        None => Some(rest.split('#').next()?.trim())
            .filter(|name| !name.contains("0x") && !name.starts_with([':', ',', ';']))?,
    };
    Some((Guid(hex(digits).filter(|_| digits.len() >= 12)?), name))
}

pub fn is_name(line: &str) -> bool {
    name_entry(line).is_some()
}

pub fn name(line: &str, content: &mut Content) -> Option<()> {
    let (guid, name) = name_entry(line)?;
    content
        .names
        .extend((!name.is_empty()).then(|| (guid, name.to_owned())));
    Some(())
}
