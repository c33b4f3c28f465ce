//! The port that a row of counters names by its node cell and its port cell.

use super::columns;
use super::header::Header;
use crate::labels;
use crate::part::{Part, Place};
use crate::read::plan::rates::gbps;
use crate::text::numbers::{GUID_DIGITS, exact_count, strip_0x};
use fabtop_model::{Guid, Identity, Lid, LinkLayer, NodeId, NodeKind, PortKey, Topology, tofu};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Linux allows 15 bytes, and switches' systems somewhat more.
const MAX_INTERFACE_BYTES: usize = 64;

/// Spreadsheets put this in place of a hyphen.
const MINUS_SIGN: char = '\u{2212}';

/// What stands before an InfiniBand port's number. A small `p0` is an Ethernet interface.
const PORT_PREFIXES: [&str; 5] = ["Port ", "port ", "P", "IB1/", "ib1/"];

/// A cell that names no port.
#[derive(Debug, thiserror::Error)]
pub enum PortError {
    /// The port cell is junk.
    #[error("\"{0}\" is no port number, and no interface's name such as Ethernet12")]
    Port(String),
    /// The node cell is junk.
    #[error("\"{0}\" is no GUID")]
    Node(String),
}

/// What a port cell holds.
enum PortCell<'a> {
    Number(u8),
    /// The name of a TofuD port, such as `X+`, as its number.
    TofuName(u8),
    Interface(&'a str),
}

impl PortCell<'_> {
    fn parse(cell: &str) -> Option<PortCell<'_>> {
        if let Some(number) = exact_count(cell) {
            return number.try_into().ok().map(PortCell::Number);
        }

        if let Some(number) = amber_number(cell) {
            return Some(PortCell::Number(number));
        }

        let name = cell.replace(MINUS_SIGN, "-");
        for (number, known) in (1..).zip(tofu::PORT_NAMES) {
            if known.eq_ignore_ascii_case(&name) {
                return Some(PortCell::TofuName(number));
            }
        }

        is_interface_name(cell).then_some(PortCell::Interface(cell))
    }
}

/// amBER gives a port's label and then the chip's own number, as in `3/2(34)`.
fn amber_number(cell: &str) -> Option<u8> {
    let (label, _) = cell.strip_suffix(')')?.split_once('(')?;
    if !label.contains('/') {
        return label.parse().ok();
    }

    // ibdiagnet2's labels begin with the chip.
    let label = format!("1/{label}");
    labels::is_label(&label).then(|| labels::numbers(&[&label])[label.as_str()])
}

/// Whether the cell is like `swp1`, `Ethernet1/12` or `et-0/0/1:2`, and unlike `N/A` or `Err:502`.
fn is_interface_name(cell: &str) -> bool {
    let Some(first_digit) = cell.find(|letter: char| letter.is_ascii_digit()) else {
        return false;
    };
    let (kind, position) = cell.split_at(first_digit);

    let is_in_kind = |letter: char| letter.is_ascii_alphabetic() || "-_".contains(letter);
    let is_in_position = |letter: char| letter.is_ascii_alphanumeric() || "-_./:".contains(letter);

    cell.len() <= MAX_INTERFACE_BYTES
        && kind.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && kind.chars().all(is_in_kind)
        && position.chars().all(is_in_position)
}

/// The column that states the rates of Ethernet's ports.
pub struct RateColumn {
    index: usize,
    is_in_mbps: bool,
}

impl RateColumn {
    /// Finds it, if the table has one.
    pub fn find(header: &Header) -> Option<RateColumn> {
        let in_mbps = header.find(columns::MBPS);

        Some(RateColumn {
            index: in_mbps.or(header.find(columns::GBPS))?,
            is_in_mbps: in_mbps.is_some(),
        })
    }

    /// Gives the port the row's rate. A port that is down may show 0.
    pub fn read(&self, row: &[Cow<str>], port: Place, part: &mut Part) {
        let Place::Port(port) = port else {
            return;
        };

        let cell = &row[self.index];
        let rate = if self.is_in_mbps {
            exact_count(cell).map(|mbps| mbps as f64 / 1e3)
        } else {
            gbps(cell)
        };

        let port = &mut part.topology[port];
        if let Some(rate) = rate.filter(|&rate| rate > 0.0 && port.interface.is_some()) {
            port.stated_gbps = Some(rate as f32);
        }
    }
}

/// Finds the ports of one table's rows.
#[derive(Default)]
pub struct PortFinder {
    /// The place of each LID and port number, so that later rows reuse it.
    by_lid: FxHashMap<(Lid, u8), Place>,
}

impl PortFinder {
    /// The port that the cells name, added if it is new. A table may have no node column.
    pub fn find(
        &mut self,
        node_cell: Option<&str>,
        port_cell: &str,
        part: &mut Part,
    ) -> Result<Place, PortError> {
        let port_cell = infiniband_number(node_cell, port_cell).unwrap_or(port_cell);
        let port = PortCell::parse(port_cell).ok_or_else(|| PortError::Port(port_cell.into()))?;

        if let Some(lid) = node_cell.and_then(lid_alone)
            && let PortCell::Number(number) = port
        {
            let place = self.by_lid.entry((lid, number));
            return Ok(*place.or_insert_with(|| part.port_by_lid(lid, number, None)));
        }

        let Some(identity) = identity(node_cell, &port) else {
            return Err(PortError::Node(node_cell.unwrap_or("").into()));
        };

        let topology = &mut part.topology;
        let node = find_or_add_node(topology, identity);
        let port = match port {
            PortCell::Number(number) | PortCell::TofuName(number) => topology.port(node, number),
            PortCell::Interface(name) => {
                let port = topology.keyed_port(node, &PortKey::Interface(name.into()));
                topology[port].link_layer = LinkLayer::Ethernet;
                port
            }
        };

        Ok(Place::Port(port))
    }
}

/// The rest of `P12` or `IB1/12` on a node with a GUID, which must not pass for an Ethernet port.
fn infiniband_number<'a>(node_cell: Option<&str>, port_cell: &'a str) -> Option<&'a str> {
    let mut prefixes = PORT_PREFIXES.iter();
    let rest = prefixes.find_map(|prefix| port_cell.strip_prefix(prefix))?;

    let is_number = rest.starts_with(|first: char| first.is_ascii_digit());
    let has_guid = matches!(ethernet_node(node_cell?)?, Identity::Guid(_));
    (is_number && has_guid).then_some(rest)
}

/// Reads `lid:7`, as fabtop writes a node that `perfquery` named.
fn lid_alone(cell: &str) -> Option<Lid> {
    Lid::assigned(cell.strip_prefix("lid:")?.parse().ok()?)
}

fn identity(node_cell: Option<&str>, port: &PortCell) -> Option<Identity> {
    // These are the names that fabtop itself gives to nodes without a GUID.
    if let Some(name) = node_cell
        && (name.contains('/') || name.starts_with("tofu:") || name.starts_with("lid:"))
    {
        return Some(Identity::Named(name.into()));
    }

    match port {
        PortCell::Number(_) => guid(node_cell?).map(Identity::Guid),
        PortCell::Interface(_) => ethernet_node(node_cell?),
        PortCell::TofuName(_) => Some(Identity::Named(match node_cell {
            Some(rank) => format!("rank{rank}/tofu"),
            None => "node/tofu".into(),
        })),
    }
}

/// Up to sixteen digits are hexadecimal, but some collectors write a GUID in decimal.
fn guid(cell: &str) -> Option<Guid> {
    Guid::parse(cell).or_else(|| cell.parse().ok().map(Guid))
}

/// An Ethernet switch has no GUID, and a name such as `cab1` must not be taken for one.
fn ethernet_node(cell: &str) -> Option<Identity> {
    if cell.is_empty() {
        return None;
    }

    let may_be_guid = strip_0x(cell).is_some() || cell.len() >= GUID_DIGITS;
    match guid(cell) {
        Some(guid) if may_be_guid => Some(Identity::Guid(guid)),
        _ => Some(Identity::Named(cell.into())),
    }
}

fn find_or_add_node(topology: &mut Topology, identity: Identity) -> NodeId {
    if let Some(node) = topology.find(&identity) {
        return node;
    }

    if tofu::is_router(&identity) {
        let (router, _) = tofu::add_router(topology, identity);
        router
    } else {
        topology.add_node(identity, NodeKind::Adapter)
    }
}
