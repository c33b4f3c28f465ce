//! ibdiagnet2's text dumps: `.pm`, `.net_dump`, `.sm` and `.pkey`.

use super::values::{number, number_after, quoted};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::{Guid, Manager, NodeId, NodeKind, PortId, PortState, Rate, Speed};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Counters {
    open: bool,
}

pub fn opens_pm(line: &str) -> bool {
    line.starts_with("Port=") && line.contains("GUID=")
}

impl Reader for Counters {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if opens_pm(line) {
            let named = number_after(line, "GUID=").zip(number_after(line, "Port="));
            self.open = named.is_some();
            let Some((guid, number)) = named else {
                return Line::Damaged;
            };
            let port = content.port_by_guid(NodeKind::Adapter, Guid(guid), number);
            // One GUID on several ports is a switch's.
            let node = content.topology[port].node;
            if content.topology[node].ports().count() > 1 {
                (
                    content.topology[node].kind,
                    content.topology[node].known_by_port,
                ) = (NodeKind::Switch, false);
                content.topology[node]
                    .ports()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|port| content.topology[port].guid = None);
            }
            content.readings.start_row(port, content.stamp);
            return Line::Taken;
        }
        let Some((name, value)) = line
            .split_once('=')
            .filter(|(name, _)| self.open && !name.is_empty() && !name.contains(' '))
        else {
            return Line::Foreign;
        };
        let column = content.readings.column(name);
        match number(value) {
            Some(raw) => content.readings.add(column, raw),
            None if value.starts_with("0x") => return Line::Damaged,
            None => {}
        }
        Line::Taken
    }
}

#[derive(Default)]
pub struct NetDump {
    switch: Option<NodeId>,
    /// Each cable's near port, and its far end's GUID, label, LID and description.
    cables: Vec<(PortId, Guid, String, u64, String)>,
}

pub fn opens_net_dump(line: &str) -> bool {
    line.starts_with('"')
        && quoted(line, '"')
            .is_some_and(|(_, _, tail)| tail.contains(", 0x") && tail.contains("LID"))
}

impl NetDump {
    fn row(&mut self, cells: &[&str], content: &mut Content) -> Option<()> {
        let id = content.topology.port(self.switch?, number(cells[1])?);
        let port = &mut content.topology[id];
        (port.label, port.state) = (
            Some(cells[0])
                .filter(|label| *label != cells[1])
                .map(Into::into),
            PortState::named(cells[2]),
        );
        if let Some(guid) = cells
            .get(9)
            .and_then(|guid| number(guid))
            .filter(|_| port.state > Some(PortState::Down))
        {
            port.rate = Rate::parse(cells[5]).map(|rate| Rate {
                speed: cells[6]
                    .parse()
                    .map_or(Speed::named(cells[6]), Speed::of_lane),
                ..rate
            });
            self.cables.push((
                id,
                Guid(guid),
                cells.get(10)?.to_string(),
                number(cells.get(11)?).unwrap_or(0),
                quoted(cells.get(12)?, '"')?.1.into(),
            ));
        }
        Some(())
    }
}

impl Reader for NetDump {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if let Some((_, description, tail)) = quoted(line, '"').filter(|_| opens_net_dump(line)) {
            let own = tail
                .split(',')
                .find_map(|part| number(part.trim()))
                .map(|guid| content.port_by_guid(NodeKind::Switch, Guid(guid), 0));
            self.switch = own.map(|port| content.topology[port].node);
            let Some(port) = own else {
                return Line::Damaged;
            };
            content.describe(content.topology[port].node, description);
            content.set_lid(port, number_after(tail, "LID").unwrap_or(0));
            return Line::Taken;
        }
        let cells: Vec<&str> = line.splitn(13, ':').map(str::trim).collect();
        if cells.len() < 7 || line.starts_with('#') {
            Line::Foreign
        } else {
            self.row(&cells, content).into()
        }
    }

    fn stray(&mut self, content: &mut Content) {
        content.topology.damaged = true;
    }

    fn finish(&mut self, content: &mut Content) {
        let ports = content.topology.ports().iter();
        let labelled: FxHashMap<(NodeId, String), u8> = ports
            .map(|port| {
                (
                    (
                        port.node,
                        port.label
                            .as_deref()
                            .map_or(port.number.to_string(), Into::into),
                    ),
                    port.number,
                )
            })
            .collect();
        for (near, guid, label, lid, description) in self.cables.drain(..) {
            let of_switch = content
                .topology
                .find_guid(guid)
                .and_then(|node| labelled.get(&(node, label.clone())).copied());
            let far = content.port_by_guid(
                NodeKind::Adapter,
                guid,
                of_switch.or(number(&label)).unwrap_or(1),
            );
            content.describe(content.topology[far].node, &description);
            content.set_lid(far, lid);
            content.cable(near, far);
        }
    }
}

/// Lists of ports under a heading: a manager's state, or a partition's key.
#[derive(Default)]
pub struct Members {
    state: Option<u8>,
    partition: Option<u16>,
}

pub fn opens_members(line: &str) -> bool {
    line.starts_with("SM - ") || line.starts_with("GROUP PKey:")
}

impl Members {
    fn member(&mut self, line: &str, content: &mut Content) -> Option<()> {
        let port_guid = Guid(number_after(line, "guid=")?);
        if let Some(state) = self.state {
            let manager = Manager {
                port_guid,
                priority: number_after(line, "priority:")?,
                state,
                activity: None,
                stalled: false,
            };
            content
                .topology
                .managers
                .get_or_insert_default()
                .push(manager);
            return Some(());
        }
        let number = number_after(line, "Port=")
            .or_else(|| number_after(line.get(line.rfind("/P")?..)?, "/P"))
            .unwrap_or(1);
        let port = content.port_by_guid(NodeKind::Adapter, port_guid, number);
        let limited = line
            .split_ascii_whitespace()
            .any(|word| word.eq_ignore_ascii_case("limited") || word.eq_ignore_ascii_case("part"));
        let keys = &mut content.topology[port].pkeys;
        *keys = Some(
            keys.iter()
                .flatten()
                .copied()
                .chain([self.partition? & 0x7fff | if limited { 0 } else { 0x8000 }])
                .collect(),
        );
        Some(())
    }
}

impl Reader for Members {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if !opens_members(line) {
            return if line.contains("guid=") {
                self.member(line, content).into()
            } else {
                Line::Foreign
            };
        }
        let state = |name: &str| {
            ["discover", "standby", "master"]
                .iter()
                .position(|known| name.to_lowercase().starts_with(known))
                .map_or(0, |at| at as u8 + 1)
        };
        (self.state, self.partition) = (
            line.strip_prefix("SM - ").map(state),
            number_after(line, "PKey:"),
        );
        Line::Taken
    }
}
