//! Topologies with a line for each cable: OpenSM's `.lst`, and `ibnetdiscover -p`.

use super::node_lists::node_kind;
use crate::part::{Part, addressed_port};
use crate::text::numbers::{hex, number};
use crate::text::words::{quoted, starts_with_any, word_after};
use fabtop_model::{Guid, Lid, NodeKind, PortId, PortState, Rate, Speed, Topology};

/// What separates the two ends in a line of an `.lst`.
const BETWEEN_ENDS: &str = "} {";

/// Old versions of OpenSM pad the device's id on the right, beyond these digits.
const DEVICE_ID_DIGITS: usize = 4;

/// The words of one end in `ibnetdiscover -p`: its kind, LID, port number and GUID.
const END_WORDS: usize = 4;

/// Reads the speed of a lane, given by name or in Gb/s.
pub fn lane_speed(text: &str) -> Speed {
    match text.parse() {
        Ok(gbps) => Speed::of_lane(gbps),
        Err(_) => Speed::named(text),
    }
}

/// Whether the line is one of an `.lst`.
pub fn is_lst_line(line: &str) -> bool {
    line.starts_with("{ ") && line.contains("NodeGUID:")
}

/// Reads `{ END } { END } PHY=4x LOG=ACT SPD=50`.
pub fn read_lst_line(line: &str, part: &mut Part) -> Option<()> {
    let (ends, link) = line.strip_prefix('{')?.rsplit_once("} PHY=")?;

    // A description may hold braces, so the first end goes on until it has its port number.
    let mut separators = ends.match_indices(BETWEEN_ENDS);
    let (middle, _) = separators.find(|&(index, _)| ends[..index].contains(" PN:"))?;
    let near = read_lst_end(&ends[..middle], part)?;
    let far = read_lst_end(&ends[middle + BETWEEN_ENDS.len()..], part)?;

    let width = link.split(' ').next()?;
    let speed = word_after(link, "SPD=").map_or(Speed::Unknown, lane_speed);
    let rate = Rate::parse(width).map(|rate| Rate { speed, ..rate });
    let state = word_after(link, "LOG=").and_then(PortState::named);

    for port in [near, far] {
        part.topology[port].rate = rate;
        part.topology[port].state = state;
    }
    part.connect(near, far);
    Some(())
}

/// Reads `SW Ports:24 NodeGUID:a0 ... {leaf01} LID:0001 PN:01`, whose numbers are hexadecimal.
fn read_lst_end(text: &str, part: &mut Part) -> Option<PortId> {
    let (fields, rest) = text.split_once('{')?;
    let (description, address) = rest.rsplit_once("} LID:")?;
    let field = |label| hex::<u64>(word_after(fields, label)?);

    let kind = node_kind(fields.trim_start())?;
    let number = hex(word_after(address, "PN:")?)?;
    let id = part.topology.node(Guid(field("NodeGUID:")?), kind);
    let port = part.topology.port(id, number);

    let addressed = addressed_port(&mut part.topology, port);
    let port_guid = Guid(field("PortGUID:")?);
    part.topology.set_port_guid(addressed, port_guid);

    let device_id = word_after(fields, "DevID:")?.get(..DEVICE_ID_DIGITS)?;
    let node = &mut part.topology[id];
    node.port_count = node.port_count.max(field("Ports:")? as u8);
    node.system = field("SystemGUID:").filter(|&guid| guid != 0).map(Guid);
    node.device_id = node.device_id.max(hex(device_id)?);
    node.vendor_id = node.vendor_id.max(field("VenID:")? as u32);

    let lid = hex(address.split(' ').next()?)?;
    part.describe(id, description);
    part.set_lid(port, Lid::assigned(lid));
    Some(port)
}

/// Whether the line is one of `ibnetdiscover -p`.
pub fn is_port_line(line: &str) -> bool {
    if !starts_with_any(line, &["SW ", "CA ", "RT "]) {
        return false;
    }

    let guid = line.split_ascii_whitespace().nth(END_WORDS - 1);
    guid.is_some_and(|guid| guid.starts_with("0x"))
}

/// Reads `SW 7 1 0xf0 4x QDR - CA 8 1 0xf9 ( 'leaf01' - 'io1 HCA-1' )`.
pub fn read_port_line(line: &str, part: &mut Part) -> Option<()> {
    let names = quoted(line, b'\'')?;
    let words: Vec<&str> = names.before.split_ascii_whitespace().collect();

    let Some(dash) = words.iter().position(|&word| word == "-") else {
        // A port without a cable shows a rate that means nothing.
        let port = read_port_end(&words, names.inside, part)?;
        part.topology[port].state = Some(PortState::Down);
        return Some(());
    };

    let (near_name, far_name) = names.inside.split_once("' - '")?;
    let near = read_port_end(&words, near_name, part)?;
    let mut far = read_port_end(&words[dash + 1..], far_name, part)?;

    // A port has one cable, so a GUID at the end of two cables is on two adapters.
    let topology = &mut part.topology;
    let has_other_cable = topology[near].peer.is_none() && topology[far].peer.is_some();
    if has_other_cable && topology.node_of(far).known_by_port {
        far = add_twin(topology, far, far_name);
    }

    topology[near].rate = Rate::parse(&words.get(END_WORDS..dash)?.concat());
    part.connect(near, far);
    Some(())
}

fn read_port_end(words: &[&str], description: &str, part: &mut Part) -> Option<PortId> {
    let &[kind, lid, port_number, guid] = words.first_chunk::<END_WORDS>()?;
    let lid = Lid::assigned(number(lid)?);

    let port = part.port_by_guid(node_kind(kind)?, Guid(number(guid)?), number(port_number)?);
    part.describe(part.topology[port].node, description);
    part.set_lid(port, lid);
    Some(port)
}

/// Adds a second adapter with the GUID of the port's, and returns the same port of it.
fn add_twin(topology: &mut Topology, port: PortId, description: &str) -> PortId {
    let identity = topology.node_of(port).id.clone();

    let twin = topology.add_node(identity, NodeKind::Adapter);
    topology[twin].description = description.into();
    topology.port(twin, topology[port].number)
}
