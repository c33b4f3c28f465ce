//! Forwarding tables, SL2VL tables and the service levels of paths.

use super::values::{hex, number, number_after, word_after};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::text::listed;
use fabtop_model::{Guid, Lft, Lid, NO_ROUTE, NodeId, NodeKind, Sl2Vl};
use rustc_hash::FxHashMap;
use std::sync::Arc;

struct Dump {
    node: NodeId,
    table: Lft,
    /// The highest LID that the heading promises. An `.fdbs` promises none, but lists every LID in turn.
    top: Option<usize>,
    entries: usize,
    closed: bool,
}

#[derive(Default)]
pub struct Tables {
    dumps: Vec<Dump>,
    open: bool,
}

pub fn opens_tables(line: &str) -> bool {
    line.starts_with("Unicast lids [")
        || line.contains("dump_ucast_routes: Switch")
        || line.starts_with("osm_ucast_mgr_dump")
}

impl Tables {
    fn heading(&mut self, line: &str, content: &mut Content) -> Option<()> {
        self.open = false;
        let node = content.topology.node(
            Guid(number_after(line, " guid ").or_else(|| number_after(line, "Switch "))?),
            NodeKind::Switch,
        );
        let range = word_after(line, "lids [")
            .and_then(|range| range.trim_end_matches(']').split_once('-'));
        if let Some((_, description)) = line.split_once(" (") {
            content.describe(
                node,
                description
                    .trim_end_matches(':')
                    .strip_suffix(')')?
                    .trim_matches('\''),
            );
        }
        if let Some(lid) = number_after(line, "switch Lid ") {
            let own = content.topology.port(node, 0);
            content.set_lid(own, lid);
        }
        let table = Lft {
            ports: Vec::new(),
            damaged: range.is_some_and(|(first, _)| number::<u16>(first) > Some(1)),
        };
        self.dumps.push(Dump {
            node,
            table,
            top: range.and_then(|(_, top)| number(top)),
            entries: 0,
            closed: false,
        });
        self.open = true;
        Some(())
    }

    /// `0x0001 003 ...` or `0x0001 : 003 ...`.
    #[inline]
    fn entry(&mut self, rest: &str) -> Option<()> {
        let (lid, rest) = (
            Lid(hex(rest.get(..4)?).filter(|&lid| lid <= Lid::LAST_UNICAST)?),
            rest[4..].trim_start_matches([' ', ':', '\t']),
        );
        let port = if rest.starts_with("UNREACHABLE") {
            NO_ROUTE
        } else {
            rest.get(..3)?.parse().ok()?
        };
        // Entries under a damaged heading must not go to the table before.
        let dump = self
            .dumps
            .last_mut()
            .filter(|dump| self.open && dump.table.ports.len() <= lid.0.into())?;
        dump.table.set(lid, port);
        dump.entries += 1;
        Some(())
    }
}

impl Reader for Tables {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if let Some(rest) = line
            .strip_prefix("0x")
            .filter(|rest| !rest.as_bytes().get(4).is_some_and(u8::is_ascii_hexdigit))
        {
            return self.entry(rest).into();
        } else if opens_tables(line) {
            return self.heading(line, content).into();
        } else if let Some(dump) = self
            .dumps
            .last_mut()
            .filter(|_| line.ends_with("lids dumped"))
        {
            dump.table.damaged |= line.contains("valid")
                && line.split(' ').next().and_then(number) != Some(dump.entries);
            (dump.closed, self.open) = (true, false);
            return Line::Taken;
        }
        if ["Lid ", "Port ", "LID "]
            .iter()
            .any(|start| line.starts_with(start))
        {
            Line::Taken
        } else {
            Line::Foreign
        }
    }

    fn stray(&mut self, _: &mut Content) {
        self.dumps
            .last_mut()
            .into_iter()
            .filter(|_| self.open)
            .for_each(|dump| dump.table.damaged = true);
    }

    fn finish(&mut self, content: &mut Content) {
        let (longest, mut damaged) = (
            self.dumps
                .iter()
                .map(|dump| dump.table.ports.len())
                .max()
                .unwrap_or(0),
            Vec::new(),
        );
        for Dump {
            node,
            mut table,
            top,
            entries,
            closed,
        } in self.dumps.drain(..)
        {
            table.damaged |= top.map_or(entries + 1 < longest, |top| {
                !closed && table.ports.len() <= top
            });
            damaged.extend(table.damaged.then(|| content.topology[node].name()));
            table.ports.shrink_to_fit();
            content.topology[node].lft = Some(Arc::new(table));
        }
        if !damaged.is_empty() {
            content.complain(format!(
                "the dump is cut or damaged in the table of {}; the routes that it lacks are not judged",
                listed(damaged, 3)
            ));
        }
    }
}

#[derive(Default)]
pub struct Lanes {
    switch: Option<NodeId>,
}

pub fn opens_lanes(line: &str) -> bool {
    ["Switch 0x", "Channel Adapter 0x", "Router 0x"]
        .iter()
        .any(|start| line.starts_with(start))
        && line.contains(", base LID")
}

impl Reader for Lanes {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if opens_lanes(line) {
            self.switch = line
                .strip_prefix("Switch")
                .and_then(|rest| number_after(rest, " "))
                .map(|guid| content.topology.node(Guid(guid), NodeKind::Switch));
            return Line::Taken;
        }
        let numbers: Option<Vec<u8>> = line
            .split([' ', '\t', ':'])
            .filter(|word| !word.is_empty())
            .map(|word| word.parse().ok())
            .collect();
        let Some([input, output, lanes @ ..]) = numbers.as_deref() else {
            return Line::Foreign;
        };
        let Ok(lanes) = lanes.try_into() else {
            return Line::Damaged;
        };
        if let Some(switch) = self.switch {
            Arc::<Sl2Vl>::make_mut(content.topology[switch].sl2vl.get_or_insert_default())
                .set(*input, *output, lanes);
        }
        Line::Taken
    }
}

/// ibdmchk's path SL file: the source's node GUID, the destination's LID and the level.
#[derive(Default)]
pub struct Levels(FxHashMap<Guid, Vec<u8>>);

fn level(line: &str) -> Option<(Guid, Lid, u8)> {
    let mut words = line.strip_prefix("0x")?.split_ascii_whitespace();
    let entry = (
        Guid(hex(words.next().filter(|guid| guid.len() > 8)?)?),
        Lid::assigned(words.next()?.parse().ok()?)?,
        words.next()?.parse().ok()?,
    );
    (entry.2 < 16 && words.next().is_none()).then_some(entry)
}

pub fn is_level(line: &str) -> bool {
    level(line).is_some()
}

impl Reader for Levels {
    fn line(&mut self, line: &str, _: &mut Content) -> Line {
        let Some((guid, lid, level)) = level(line) else {
            return Line::Foreign;
        };
        let levels = self.0.entry(guid).or_default();
        levels.resize(levels.len().max(usize::from(lid.0) + 1), 0);
        levels[usize::from(lid.0)] = level;
        Line::Taken
    }

    fn finish(&mut self, content: &mut Content) {
        for (guid, levels) in self.0.drain() {
            let node = content.topology.node(guid, NodeKind::Adapter);
            content.topology[node].path_sls = Some(levels.into());
        }
    }
}
